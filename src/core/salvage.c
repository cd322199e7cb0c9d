/* Saves contents that are only in memory which is about to go with its context. */
#include "core/core.h"

/* Locked. A copy that is to outlive the only ones that are current, or NULL. */
static gbti_replica *stale_survivor(const gbti_resource *resource, const gbti_context *leaving) {
    gbti_replica *survivor = NULL;
    for (gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        if (replica->keeper == leaving)
            continue;
        if (replica->version == resource->version)
            return NULL;
        if (!survivor && !replica->keeper->gone && gbti_context_is_current(replica->allocator))
            survivor = replica;
    }
    return gbti_replica_current(resource) ? survivor : NULL;
}

/* Under a hold, as other ports go on meanwhile. */
static gbt_status save_contents(gbt_port *port, gbt_resource handle, gbti_resource *resource,
                                gbti_replica *survivor) {
    if (gbt_acquire(port, &handle, 1, GBT_READ) != GBT_OK)
        return GBT_OK; /* another port has it, or has destroyed it; or this one is lost, or may not use it */
    gbt_status status = gbti_access_return(port, &handle, 1, gbti_refresh(port, resource, survivor));
    return status == GBT_ERROR_DRIVER || status == GBT_ERROR_PORT_LOST ? GBT_OK : status;
}

gbt_status gbti_salvage(gbt_port *port) {
    gbt_hub *hub = port->hub;
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&hub->lock);
    for (uint32_t index = 0; status == GBT_OK && index < hub->table_size; index++) {
        gbti_resource *resource = hub->table[index].resource;
        gbti_replica *survivor = resource && gbti_view_find(resource, port->context)
                                     ? stale_survivor(resource, port->context)
                                     : NULL;
        if (!survivor)
            continue;
        gbt_resource handle = resource->handle;
        resource->salvager = port;
        gbti_mutex_unlock(&hub->lock);
        status = save_contents(port, handle, resource, survivor);
        gbti_mutex_lock(&hub->lock);
        resource->salvager = NULL;
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbti_find_after_salvage(const gbt_port *port, gbt_resource handle, gbti_resource **resource) {
    gbt_hub *hub = port->hub;
    for (uint64_t start = 0;;) {
        GBTI_TRY(gbti_resource_find(hub, port, handle, resource));
        if (!(*resource)->salvager || (*resource)->salvager == port)
            return GBT_OK;
        hub->counters.host_waits += !start;
        start = start ? start : gbti_now_ns();
        if (gbti_now_ns() - start >= port->timeout_ns)
            return GBT_OK;
        gbti_mutex_unlock(&hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&hub->lock);
    }
}
