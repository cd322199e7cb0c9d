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

void gbti_last_uses_add(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots) {
    GBTI_EACH_SLOT (slot, replica->users & slots) {
        if (replica->last_use[slot] <= uses->values[slot])
            continue;
        uses->values[slot] = replica->last_use[slot];
        uses->pending |= GBTI_SLOT_BIT(slot);
    }
}

gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses) {
    GBTI_EACH_SLOT (slot, uses->pending)
        GBTI_TRY(gbti_wait_until_harmless(waiter->hub->ports[slot], uses->values[slot], waiter->timeout_ns));
    uses->pending = 0;
    return GBT_OK;
}

/* Freeing may wait for a queue that waits for another process, which may be waiting for this thread. */
static bool could_block(const gbti_resource *resource) {
    for (const gbti_view *view = resource->views; view; view = view->next)
        if (view->context->backend->frees_when_idle && !view->context->gone)
            return true;
    return false;
}

/* A view whose context is another thread's stays, and keeps the allocators' views with it. */
static void free_views(gbt_hub *hub, gbti_resource *resource) {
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
    bool held_up = gbti_fences_hold_up(hub);
    gbti_fences_collect(hub, false);
    gbti_mutex_unlock(&hub->lock);

    gbti_tenants_collect(hub, all);
    while (waiting) {
        gbti_resource *resource = waiting;
        waiting = resource->next;
        if (all || (!(held_up && could_block(resource)) && gbti_resource_is_idle(hub, resource)))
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

gbt_status gbti_collect_for(gbt_port *port) {
    gbt_hub *hub = port->hub;
    gbti_last_uses own_work = {0};
    gbti_mutex_lock(&hub->structure_lock);
    gbti_mutex_lock(&hub->lock);
    for (const gbti_resource *resource = hub->retired; resource; resource = resource->next) {
        const gbti_view *view = gbti_view_find(resource, port->context);
        for (const gbti_replica *replica = resource->replicas; view && view->adoption && replica;
             replica = replica->next)
            gbti_last_uses_add(&own_work, replica, ~hub->user_slots);
    }
    gbti_mutex_unlock(&hub->lock);
    gbt_status status = gbti_last_uses_await(port, &own_work);
    if (status == GBT_OK)
        gbti_collect_locked(hub, false);
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}
