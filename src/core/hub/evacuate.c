/* This file saves contents that exist only in memory which is about to go with its context. */
#include "core/hub/evacuate.h"

#include "core/access/access.h"
#include "core/memory/refresh.h"
#include "core/state/context.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/resource.h"

/* If only the leaving context's replicas are current, this function gives a stale replica that will outlive
 * them. Otherwise it gives NULL. */
static gbti_replica *stale_survivor_locked(const gbti_resource *resource, const gbti_context *leaving) {
    gbti_replica *survivor = NULL;
    for (gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        if (replica->owner == leaving)
            continue;
        if (replica->version == resource->version)
            return NULL;
        if (!survivor && !replica->owner->gone && gbti_context_is_current(replica->allocator))
            survivor = replica;
    }
    return gbti_replica_current_locked(resource) ? survivor : NULL;
}

/* hub.lock is dropped during the copy. The hold exists only for other ports to see, so even a lost port can
 * take it. */
static gbt_status save_contents_locked(gbt_port *port, gbti_resource *resource, gbti_replica *survivor) {
    resource->holders |= GBTI_PORT_BIT(port);
    resource->access = GBT_READ;
    resource->exclusive = false;
    resource->is_being_saved = true;
    gbti_mutex_unlock(&port->hub->lock);
    gbt_status status = gbti_refresh(port, resource, survivor);
    bool is_hopeless = status == GBT_ERROR_DRIVER || status == GBT_ERROR_PORT_LOST;
    if (is_hopeless)
        gbti_log(port->hub, GBT_LOG_WARNING, "contents cannot be saved: %s", gbt_last_error()->message);
    gbti_mutex_lock(&port->hub->lock);
    resource->is_being_saved = false;
    gbti_access_drop_locked(port, resource);
    return is_hopeless ? GBT_OK : status;
}

gbt_status gbti_evacuate(gbt_port *port) {
    GBTI_ASSERT_HELD(&port->hub->structure_lock);
    gbt_hub *hub = port->hub;
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&hub->lock);
    for (uint32_t index = 0; status == GBT_OK && index < hub->table_size; index++) {
        gbti_resource *resource = hub->table[index].resource;
        if (!resource || !resource->references || (resource->holders && resource->exclusive) ||
            !gbti_view_find(resource, port->context))
            continue;
        gbti_replica *survivor = stale_survivor_locked(resource, port->context);
        if (survivor)
            status = save_contents_locked(port, resource, survivor);
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}
