/* This file asks how far the devices have come. Only gbti_sync_point_await blocks. */
#include "core/sync/progress.h"

#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/handoff.h"
#include "core/sync/last_use.h"
#include "core/sync/timeline.h"

bool gbti_sync_point_is_reached(gbt_hub *hub, gbti_sync_point point) {
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&hub->lock);
    gbt_port *port = gbti_port_by_serial_locked(hub, point.serial);
    if (port && point.value > port->signalled) {
        status = GBT_ERROR_TIMEOUT;
    } else if (port && point.value > port->completed) {
        port->pins++;
        gbti_mutex_unlock(&hub->lock);
        status = gbti_poll(port, point.value);
        gbti_mutex_lock(&hub->lock);
        port->pins--;
    }
    gbti_mutex_unlock(&hub->lock);
    return status == GBT_OK || status == GBT_ERROR_DRIVER;
}

bool gbti_sync_point_await(gbt_hub *hub, gbti_sync_point point, uint64_t timeout_ns) {
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&hub->lock);
    gbt_port *port = gbti_port_by_serial_locked(hub, point.serial);
    if (port && point.value > port->completed && point.value <= port->signalled) {
        port->pins++;
        gbti_mutex_unlock(&hub->lock);
        status = gbti_poll(port, point.value);
        if (status == GBT_ERROR_TIMEOUT && timeout_ns)
            status = gbti_wait_on_host(port, point.value,
                                       timeout_ns < port->timeout_ns ? timeout_ns : port->timeout_ns);
        gbti_mutex_lock(&hub->lock);
        port->pins--;
    }
    gbti_mutex_unlock(&hub->lock);
    return status != GBT_ERROR_TIMEOUT;
}

gbti_sync_point gbti_last_write(gbt_hub *hub, gbt_resource handle) {
    gbti_sync_point point = {0};
    gbti_resource *resource;
    gbti_mutex_lock(&hub->lock);
    const gbti_replica *replica = gbti_resource_find_locked(hub, NULL, handle, &resource) == GBT_OK
                                      ? gbti_replica_current_locked(resource)
                                      : NULL;
    if (replica && replica->writer)
        point = (gbti_sync_point){.serial = hub->ports[gbti_lowest_bit(replica->writer)]->serial,
                                  .value = replica->write_value};
    gbti_mutex_unlock(&hub->lock);
    return point;
}

bool gbti_uses_are_done(gbt_hub *hub, gbt_resource handle, gbti_sync_point except) {
    gbti_last_uses uses = {0};
    uint64_t serials[GBT_MAX_PORTS];
    gbti_resource *resource;
    gbti_mutex_lock(&hub->lock);
    bool exists = gbti_resource_find_locked(hub, NULL, handle, &resource) == GBT_OK;
    bool done = !exists || !resource->holders;
    for (const gbti_replica *replica = exists ? resource->replicas : NULL; replica; replica = replica->next)
        if (replica->version == resource->version)
            gbti_last_uses_add_locked(&uses, replica, replica->writer | replica->readers);
    GBTI_EACH_SLOT (slot, uses.pending) {
        serials[slot] = hub->ports[slot]->serial;
        /* The port that the kernel stream serves has already waited for the stream. */
        if (hub->ports[slot]->context->is_kernel_context)
            uses.pending &= ~GBTI_SLOT_BIT(slot);
    }
    gbti_mutex_unlock(&hub->lock);
    /* Every port is asked, since some can answer only on their own thread, and the answer is remembered. */
    GBTI_EACH_SLOT (slot, uses.pending)
        if (serials[slot] != except.serial || uses.values[slot] != except.value)
            done &= gbti_sync_point_is_reached(
                hub, (gbti_sync_point){.serial = serials[slot], .value = uses.values[slot]});
    return done;
}
