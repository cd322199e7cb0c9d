/* Frees destroyed resources once the devices are done with them. */
#include "core/core.h"

#include <stdlib.h>

static bool can_free(gbt_hub *hub, const gbti_resource *resource) {
    for (const gbti_view *view = resource->views; view; view = view->next)
        if (gbti_view_expect_current(view) != GBT_OK)
            return false;
    for (const gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        GBTI_EACH_SLOT (slot, replica->users) {
            /* A device that has failed will not touch the memory again. */
            gbt_status status = gbti_poll(hub->ports[slot], replica->last_use[slot]);
            if (status != GBT_OK && status != GBT_ERROR_DRIVER)
                return false;
        }
    }
    return true;
}

static void free_resource(gbt_hub *hub, gbti_resource *resource) {
    while (resource->views) {
        gbti_view *view = resource->views;
        resource->views = view->next;
        gbti_view_free(hub, view);
    }
    free(resource);
}

void gbti_collect_locked(gbt_hub *hub, bool all) {
    gbti_mutex_lock(&hub->lock);
    gbti_resource *waiting = hub->retired;
    hub->retired = NULL;
    gbti_mutex_unlock(&hub->lock);

    while (waiting) {
        gbti_resource *resource = waiting;
        waiting = resource->next;
        bool done = all || can_free(hub, resource);
        if (done)
            free_resource(hub, resource);
        gbti_mutex_lock(&hub->lock);
        if (done) {
            hub->counters.retired--;
        } else {
            resource->next = hub->retired;
            hub->retired = resource;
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
