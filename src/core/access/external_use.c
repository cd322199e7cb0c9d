/* This file joins the access rule to another process's use of a resource, which a fence orders. */
#include "core/access/external_use.h"

#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/fence_semaphore.h"
#include "core/sync/handoff.h"
#include "core/sync/progress.h"

/* The wait is recorded as a write, so that readers follow it. Writers still follow the previous writer. */
static void record_wait(gbt_port *port, gbti_replica *replica) {
    replica->readers |= replica->writer;
    replica->users |= replica->writer = GBTI_PORT_BIT(port);
    replica->write_value = replica->last_use[port->slot] = port->signalled;
}

gbt_status gbti_outside_enter(gbt_port *port, gbt_resource handle, gbt_fence *fence, uint64_t value) {
    GBTI_TRY(gbt_fence_wait(port, fence, value));
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_resource_find_locked(port->hub, port, handle, &resource);
    if (status == GBT_OK && gbti_fence_is_on_gpu(fence, port))
        record_wait(port, resource->replicas);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

/* The call drops hub.lock temporarily. */
static gbt_status follow_locked(gbt_hub *hub, gbt_port *port, gbti_sync_point use) {
    gbt_port *producer = gbti_port_by_serial_locked(hub, use.serial);
    if (!producer || producer == port || use.value <= producer->completed)
        return GBT_OK;
    if (port)
        return gbti_handoff_enter_locked(
            port, &(gbti_batch){.after = &(gbti_wait){.producer = producer, .value = use.value}}, NULL);
    producer->pins++;
    gbti_mutex_unlock(&hub->lock);
    gbt_status status = gbti_wait_on_host(producer, use.value, producer->timeout_ns);
    gbti_mutex_lock(&hub->lock);
    producer->pins--;
    return status;
}

gbt_status gbti_outside_leave(gbt_hub *hub, gbt_port *port, gbt_resource handle) {
    if (port)
        GBTI_TRY(gbti_port_check(port));
    gbti_sync_point uses[GBT_MAX_PORTS];
    uint32_t count = 0;
    gbti_resource *resource;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find_locked(hub, NULL, handle, &resource);
    /* An exported or imported resource has only one replica. */
    const gbti_replica *replica = status == GBT_OK ? resource->replicas : NULL;
    GBTI_EACH_SLOT (slot, replica ? replica->writer | replica->readers : 0)
        uses[count++] =
            (gbti_sync_point){.serial = hub->ports[slot]->serial, .value = replica->last_use[slot]};
    for (uint32_t i = 0; status == GBT_OK && i < count; i++)
        status = follow_locked(hub, port, uses[i]);
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbti_outside_import(gbt_port *port, const gbt_resource_import_desc *desc, gbt_resource *handle) {
    gbt_resource_import_desc for_port = *desc;
    for_port.ports = &port;
    for_port.port_count = 1;
    GBTI_TRY(gbt_resource_import(port->hub, &for_port, handle));
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_resource_find_locked(port->hub, NULL, *handle, &resource);
    if (status == GBT_OK) {
        resource->lists_ports = false;
        resource->is_read_only = true;
    }
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}
