/* This file has the public calls that local and semaphore fences have in common. */
#include "core/sync/fence.h"

#include "core/state/context.h"
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/sync/fence_local.h"
#include "core/sync/fence_semaphore.h"
#include "core/sync/fence_state.h"
#include "core/sync/queue.h"
#include "core/sync/timeline.h"

gbt_status gbti_fence_create_on(gbti_context *private_device, const char *label, gbt_fence **fence) {
    const gbti_backend *backend = private_device->backend;
    void *semaphore;
    gbti_os_handle handle;
    GBTI_TRY(backend->private_device->semaphore_create(private_device, false, &semaphore));
    gbt_status status = backend->private_device->semaphore_export(private_device, semaphore, &handle);
    if (status == GBT_OK)
        return gbti_fence_new(private_device->hub, label, private_device, semaphore, handle, fence);
    backend->semaphores->destroy(private_device, semaphore);
    return status;
}

static gbt_status find_private_device(gbt_hub *hub, const gbt_port *port, gbti_context **private_device) {
    gbt_device_info storage;
    gbti_device_choice choice = port && !port->context->caps.is_host
                                    ? (gbti_device_choice){.like = &port->context->device}
                                    : gbti_hub_device_choice(hub, NULL, &storage);
    GBTI_TRY(gbti_private_device_get(hub, &choice, private_device));
    if (!(*private_device)->caps.shares_timelines)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a fence on %s cannot be exportable: %s",
                         (*private_device)->device.name, (*private_device)->caps.sync_reason);
    return gbti_utility_queue_open(*private_device);
}

gbt_status gbt_fence_create(gbt_hub *hub, const gbt_fence_desc *desc, gbt_fence **fence) {
    GBTI_REQUIRE(fence);
    *fence = NULL;
    GBTI_REQUIRE_HUB(hub);
    gbt_fence_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_fence_desc"));
    GBTI_TRY(gbti_check_flags(given.flags, GBT_FENCE_EXPORTABLE, "gbt_fence_desc.flags"));
    if (given.port && given.port->hub != hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "port '%s' is not a port of this hub", given.port->label);
    if (!(given.flags & GBT_FENCE_EXPORTABLE))
        return gbti_fence_new(hub, given.label, NULL, NULL, (gbti_os_handle){0}, fence);
    gbti_context *private_device;
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = find_private_device(hub, given.port, &private_device);
    gbti_mutex_unlock(&hub->structure_lock);
    GBTI_TRY(status);
    return gbti_fence_create_on(private_device, given.label, fence);
}

gbt_status gbt_fence_destroy(gbt_fence *fence) {
    if (!fence)
        return GBT_OK;
    gbt_hub *hub = fence->hub;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    gbti_mutex_lock(&hub->lock);
    fence->destroyed = true;
    GBTI_EACH_SLOT (slot, hub->port_slots)
        gbti_timeline_forget_fence_locked(hub->ports[slot], fence);
    if (fence->semaphore) {
        gbti_semaphore_fence_update_locked(fence);
        gbti_semaphore_fence_settle_locked(fence);
    } else {
        gbti_fence_free_locked(fence);
    }
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

typedef gbt_status fence_step(gbt_port *port, gbt_fence *fence, uint64_t value);

static gbt_status run(fence_step *step, gbt_port *port, gbt_fence *fence, uint64_t value) {
    gbt_status status = port->hub == fence->hub
                            ? gbti_port_check(port)
                            : GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the two belong to different hubs");
    if (status == GBT_OK) {
        gbti_mutex_lock(&port->hub->lock);
        status = step(port, fence, value);
        gbti_mutex_unlock(&port->hub->lock);
    }
    if (status != GBT_OK)
        gbti_error_prefix("fence '%s' on port '%s': ", fence->label, port->label);
    return status;
}

gbt_status gbt_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE_IN_HUB(fence);
    gbti_mutex_lock(&fence->signal_lock);
    gbt_status status =
        run(fence->semaphore ? gbti_semaphore_fence_signal_locked : gbti_local_fence_signal_locked, port,
            fence, value);
    gbti_mutex_unlock(&fence->signal_lock);
    return status;
}

gbt_status gbt_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE_IN_HUB(fence);
    return run(fence->semaphore ? gbti_semaphore_fence_wait_locked : gbti_local_fence_wait_locked, port,
               fence, value);
}

gbt_status gbt_fence_get_value(gbt_fence *fence, uint64_t *value) {
    GBTI_REQUIRE_IN_HUB(fence);
    GBTI_REQUIRE(value);
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&fence->hub->lock);
    if (fence->semaphore)
        status = gbti_semaphore_fence_update_locked(fence);
    else
        gbti_local_fence_update_locked(fence);
    *value = fence->reached;
    gbti_mutex_unlock(&fence->hub->lock);
    return status;
}
