/* External memory is an allocation that was adopted or imported, and is kept as an OS handle. A context
 * imports the allocation once, however many resources lie in it. */
#include "core/state/external_memory.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/device.h"
#include "core/state/context.h"
#include "core/state/discard.h"
#include "core/state/objects.h"

gbt_status gbti_external_memory_create(gbti_os_handle handle, gbti_external_memory **external) {
    *external = malloc(sizeof **external);
    if (!*external) {
        gbti_os_handle_close(handle);
        return GBTI_NO_MEMORY();
    }
    gbti_os_handle_keep_from_children(handle);
    **external = (gbti_external_memory){.handle = handle, .references = 1};
    return GBT_OK;
}

void gbti_external_memory_drop(gbt_hub *hub, gbti_external_memory *external) {
    gbti_mutex_lock(&hub->lock);
    bool is_last = --external->references == 0;
    gbti_mutex_unlock(&hub->lock);
    if (!is_last)
        return;
    gbti_os_handle_close(external->handle);
    free(external);
}

gbt_status gbti_external_memory_enter_locked(gbti_external_memory *external, gbti_context *context,
                                             uint64_t size, gbti_external_import **out) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    gbti_external_import *import = external->imports;
    while (import && import->context != context)
        import = import->next;
    if (!import) {
        import = malloc(sizeof *import);
        if (!import)
            return GBTI_NO_MEMORY();
        *import = (gbti_external_import){
            .next = external->imports, .external = external, .context = context, .size = size};
        external->imports = import;
    }
    import->views++;
    *out = import;
    return GBT_OK;
}

void gbti_external_memory_leave_locked(gbti_external_import *import) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    if (--import->views)
        return;
    gbti_external_import **link = &import->external->imports;
    while (*link != import)
        link = &(*link)->next;
    *link = import->next;
    if (import->native)
        gbti_discard_locked(import->context, import->context->backend->memory->external_memory_destroy,
                            import->native, import->size);
    free(import);
}

gbt_status gbti_private_device_for_import(gbt_hub *hub, const gbti_origin *origin,
                                          gbti_context **private_device) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    GBTI_TRY(gbti_private_api_choose(hub));
    gbt_handle_type type = origin->handle_type;
    gbt_handle_type last = GBTI_IS_WINDOWS ? GBT_HANDLE_VULKAN_KMT : GBT_HANDLE_DEFAULT;
    bool is_counter = !GBTI_IS_WINDOWS && type == GBTI_COUNTER_HANDLE && origin->is_of_fence;
    if ((type > last && !is_counter) || type == GBTI_MEMORY_D3D12_HEAP)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the description is damaged: this system has no handle type %u", type);
    bool is_direct3d = GBTI_IS_WINDOWS && type < GBT_HANDLE_VULKAN;
    if (is_direct3d != gbti_private_api_of(hub)->has_d3d12_handles)
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "the handle is %s's, and this hub shares through %s; give both hubs the same disabled_apis",
            is_direct3d ? "Direct3D" : "Vulkan", gbti_private_api_of(hub)->title);
    gbt_device_info device = {.name = "the exporter's device"};
    memcpy(device.uuid, origin->device_uuid, sizeof device.uuid);
    memcpy(device.driver_uuid, origin->driver_uuid, sizeof device.driver_uuid);
    memcpy(device.luid, origin->device_luid, sizeof device.luid);
    gbti_device_choice choice = {.like = &device};
    if (is_direct3d && !gbti_device_has_identity(&device))
        choice = (gbti_device_choice){.text = hub->desc.device};
    if (is_counter)
        return gbti_fallback_device_get(hub, &choice, private_device);
    return origin->suits_fallback ? gbti_private_or_fallback_device_get(hub, &choice, private_device)
                                  : gbti_private_device_get(hub, &choice, private_device);
}

static gbt_status export_sample(gbti_context *private_device, bool of_semaphore, gbti_handle *sample) {
    const gbti_backend *backend = private_device->backend;
    gbt_status status;
    if (of_semaphore) {
        void *semaphore;
        GBTI_TRY(backend->private_device->semaphore_create(private_device, false, &semaphore));
        status = backend->private_device->semaphore_export(private_device, semaphore, &sample->os);
        backend->semaphores->destroy(private_device, semaphore);
        return status;
    }
    gbti_view *view;
    GBTI_TRY(backend->memory->allocate(private_device,
                                       &(gbti_spec){.kind = GBT_KIND_BUFFER, .size = 4, .padded_size = 4},
                                       &(gbti_allocation){0}, &view));
    status = backend->memory->export_memory(view, sample);
    backend->memory->view_destroy(view);
    return status;
}

/* Once NVIDIA's driver is given a handle that it did not make, it allocates nothing more on that device. */
gbt_status gbti_handle_accept(gbti_context *private_device, gbt_os_handle handle, bool of_semaphore,
                              gbti_os_handle *own) {
    GBTI_ASSERT_HELD(&private_device->hub->structure_lock);
    if (GBTI_IS_WINDOWS) /* Windows checks a handle's kind itself. */
        return gbti_handle_duplicate(handle, own);
    uint64_t *kind = &private_device->handle_kinds[of_semaphore];
    if (!*kind) {
        gbti_handle sample = {.kind = GBTI_HANDLE_OPAQUE};
        GBTI_TRY(export_sample(private_device, of_semaphore, &sample));
        *kind = gbti_os_handle_kind(sample.os);
        gbti_os_handle_close(sample.os);
    }
    GBTI_TRY(gbti_handle_duplicate(handle, own));
    if (gbti_os_handle_kind(*own) == *kind)
        return GBT_OK;
    gbti_os_handle_close(*own);
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                     "file descriptor %lld is not one that the driver of %s exported; "
                     "a number from another process has to be sent with SCM_RIGHTS",
                     (long long)handle, private_device->device.name);
}
