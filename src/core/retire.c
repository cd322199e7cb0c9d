/* Frees destroyed resources once the devices are done with them. */
#include "core/core.h"

#include <stdlib.h>

/* Asks every port, since some can answer only on their own thread, and the answer is remembered. */
bool gbti_resource_is_idle(gbt_hub *hub, const gbti_resource *resource) {
    bool idle = true;
    for (const gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        GBTI_EACH_SLOT (slot, replica->users) {
            /* A device that has failed will not touch the memory again. */
            gbt_status status = gbti_poll(hub->ports[slot], replica->last_use[slot]);
            idle &= status == GBT_OK || status == GBT_ERROR_DRIVER;
        }
    }
    return idle;
}

/* Freeing would wait for a queue that waits for another process, which may be waiting for this thread. */
static bool would_block(gbt_hub *hub, const gbti_context *context) {
    GBTI_EACH_SLOT (slot, context->backend->frees_when_idle && !context->gone ? hub->user_slots : 0) {
        gbt_port *port = hub->ports[slot];
        gbti_mutex_lock(&hub->lock);
        uint64_t value = port->context == context ? port->blocked_until : 0;
        gbti_mutex_unlock(&hub->lock);
        if (value && gbti_poll(port, value) == GBT_ERROR_TIMEOUT)
            return true;
    }
    return false;
}

/* A view whose context is another thread's stays, and keeps the allocators' views with it. */
static void free_views(gbt_hub *hub, gbti_resource *resource) {
    for (const gbti_view *view = resource->views; view; view = view->next)
        if (would_block(hub, view->context))
            return;
    gbti_shuttles_free(resource->shuttles);
    resource->shuttles = NULL;
    bool any_stays = false;
    for (gbti_view *view = resource->views, *next; view; view = next) {
        next = view->next;
        bool is_origin = view->replica && view->replica->origin == view;
        if ((is_origin && any_stays) || gbti_view_expect_current(view) != GBT_OK) {
            any_stays = true;
            continue;
        }
        gbti_view_unlink(resource, view);
        gbti_view_free(hub, view);
    }
}

void gbti_collect_locked(gbt_hub *hub, bool all) {
    gbti_mutex_lock(&hub->lock);
    gbti_resource *waiting = hub->retired;
    hub->retired = NULL;
    gbti_mutex_unlock(&hub->lock);

    while (waiting) {
        gbti_resource *resource = waiting;
        waiting = resource->next;
        if (all || gbti_resource_is_idle(hub, resource))
            free_views(hub, resource);
        gbti_mutex_lock(&hub->lock);
        if (resource->views) {
            resource->next = hub->retired;
            hub->retired = resource;
        } else {
            hub->counters.retired--;
            free(resource);
        }
        gbti_mutex_unlock(&hub->lock);
    }
}

void gbti_collect(gbt_hub *hub) {
    if (!gbti_mutex_try_lock(&hub->structure_lock))
        return;
    gbti_collect_locked(hub, false);
    gbti_mutex_unlock(&hub->structure_lock);
}
