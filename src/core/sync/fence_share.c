/* This file passes fences between processes, as an OS handle and a description. */
#include "core/sync/fence_share.h"

#include <string.h>

#include "core/state/context.h"
#include "core/state/external_memory.h"
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"
#include "core/sync/queue.h"
#include "core/sync/timeline.h"

_Static_assert(sizeof(gbt_shared_fence) == 64 && sizeof(gbti_presence_address) == sizeof(uint32_t[4]),
               "the description's layout is fixed");

static gbt_status lack_handle(void) {
    return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the process has no file descriptor left");
}

gbt_status gbti_fence_export_unwatched(gbt_fence *fence, gbt_shared_fence *description,
                                       gbt_os_handle *handle) {
    gbti_os_handle exported;
    GBTI_TRY(gbti_handle_duplicate(fence->handle, &exported));
    *handle = exported;
    *description = (gbt_shared_fence){.version = GBT_SHARED_FENCE_VERSION};
    if (fence->private_device->caps.is_fallback)
        description->handle_type = GBTI_COUNTER_HANDLE;
    if (GBTI_IS_WINDOWS) {
        description->handle_type =
            gbti_private_api_of(fence->hub)->has_d3d12_handles ? GBT_HANDLE_DEFAULT : GBT_HANDLE_VULKAN;
        memcpy(description->device_luid, fence->private_device->device.luid, sizeof description->device_luid);
    }
    memcpy(description->device_uuid, fence->private_device->device.uuid, sizeof description->device_uuid);
    memcpy(description->driver_uuid, fence->private_device->device.driver_uuid,
           sizeof description->driver_uuid);
    gbti_mutex_lock(&fence->hub->lock);
    fence->is_external = true;
    gbti_mutex_unlock(&fence->hub->lock);
    return GBT_OK;
}

gbt_status gbt_fence_export(gbt_fence *fence, gbt_shared_fence *description, gbt_os_handle *handle) {
    GBTI_REQUIRE(handle);
    *handle = -1;
    GBTI_REQUIRE_IN_HUB(fence);
    GBTI_REQUIRE(description);
    if (!fence->semaphore)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "fence '%s' was made without GBT_FENCE_EXPORTABLE",
                         fence->label);
    gbti_mutex_lock(&fence->hub->lock);
    bool has_room = fence->is_external || fence->presence.kind || gbti_presence_create(&fence->presence);
    gbti_presence_address address = fence->presence.address;
    gbti_mutex_unlock(&fence->hub->lock);
    GBTI_TRY(has_room ? gbti_fence_export_unwatched(fence, description, handle) : lack_handle());
    memcpy(description->exporter, &address, sizeof address);
    return GBT_OK;
}

/* This function consumes the handle. */
static gbt_status open_external(gbti_context *private_device, gbti_os_handle kept, const char *label,
                                gbt_fence **fence) {
    gbti_os_handle given;
    void *semaphore;
    gbt_status status = gbti_handle_duplicate(kept, &given);
    if (status == GBT_OK)
        status = gbti_timeline_import(private_device, private_device, false, given, &semaphore);
    if (status != GBT_OK) {
        gbti_os_handle_close(kept);
        return status;
    }
    GBTI_TRY(gbti_fence_new(private_device->hub, label, private_device, semaphore, kept, fence));
    (*fence)->is_external = true;
    return GBT_OK;
}

gbt_status gbti_fence_adopt(gbt_port *port, gbti_os_handle handle, const char *label, gbt_fence **fence) {
    if (port->context->private_device)
        return open_external(port->context->private_device, handle, label, fence);
    gbti_os_handle_close(handle);
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "adopting a fence needs a private %s device: %s",
                     gbti_private_api_of(port->hub)->title, port->context->private_device_reason);
}

static gbt_status accept_handle(gbt_hub *hub, const gbt_fence_import_desc *desc,
                                gbti_context **private_device, gbti_os_handle *kept) {
    GBTI_TRY(gbti_private_device_for_import(hub, GBTI_ORIGIN_OF_FENCE(desc->description), private_device));
    if (!(*private_device)->caps.shares_timelines)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a fence cannot be imported on %s: %s",
                         (*private_device)->device.name, (*private_device)->caps.sync_reason);
    GBTI_TRY(gbti_utility_queue_open(*private_device));
    return gbti_handle_accept(*private_device, desc->handle, true, kept);
}

gbt_status gbt_fence_import(gbt_hub *hub, const gbt_fence_import_desc *desc, gbt_fence **fence) {
    GBTI_REQUIRE(fence);
    *fence = NULL;
    GBTI_REQUIRE_HUB(hub);
    gbt_fence_import_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_fence_import_desc"));
    GBTI_TRY(gbti_check_flags(given.reserved, 0, "gbt_fence_import_desc.reserved"));
    const gbt_shared_fence *description = given.description;
    GBTI_REQUIRE(description);
    if (description->version != GBT_SHARED_FENCE_VERSION)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the fence's description is of version %u, and gpubaton %s reads version %d",
                         description->version, gbt_version(), GBT_SHARED_FENCE_VERSION);
    gbti_context *private_device;
    gbti_os_handle kept;
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = accept_handle(hub, &given, &private_device, &kept);
    gbti_mutex_unlock(&hub->structure_lock);
    GBTI_TRY(status);
    GBTI_TRY(open_external(private_device, kept, given.label, fence));
    gbti_presence_address address;
    memcpy(&address, description->exporter, sizeof address);
    if (gbti_presence_join(&(*fence)->presence, address))
        return GBT_OK;
    gbt_fence_destroy(*fence);
    *fence = NULL;
    return lack_handle();
}

gbt_status gbt_fence_watch_peer(gbt_fence *fence, gbt_os_handle connection) {
    GBTI_REQUIRE_IN_HUB(fence);
    if (!fence->semaphore)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "fence '%s' is local, so it has no peer", fence->label);
    gbti_os_handle own;
    GBTI_TRY(gbti_handle_duplicate(connection, &own));
    if (!gbti_os_handle_is_connection(own)) {
        gbti_os_handle_close(own);
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%lld is not a socket or a pipe", (long long)connection);
    }
    gbti_os_handle_keep_from_children(own);
    gbti_mutex_lock(&fence->hub->lock);
    if (fence->has_connection)
        gbti_os_handle_close(fence->connection);
    fence->has_connection = true;
    fence->connection = own;
    gbti_mutex_unlock(&fence->hub->lock);
    return GBT_OK;
}
