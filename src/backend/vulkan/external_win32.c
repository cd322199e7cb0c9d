/* External memory and semaphores on Windows: Direct3D's, which Vulkan only imports, or else opaque ones. */
#include "vulkan_backend.h"

#include <stdlib.h>

const char *const gbti_vk_external_extensions[2] = {VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME,
                                                    VK_KHR_EXTERNAL_SEMAPHORE_WIN32_EXTENSION_NAME};

VkExternalMemoryHandleTypeFlagBits gbti_vk_memory_handle(const gbti_allocation *allocation) {
    static const VkExternalMemoryHandleTypeFlagBits types[] = {
        [GBTI_MEMORY_USUAL] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
        [GBTI_MEMORY_D3D12_HEAP] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT,
        [GBTI_MEMORY_D3D11_TEXTURE] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT,
        [GBTI_MEMORY_D3D11_KMT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT,
        [GBTI_MEMORY_OPAQUE_NT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT,
        [GBTI_MEMORY_OPAQUE_KMT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT_BIT};
    return types[allocation->os_memory];
}

VkExternalSemaphoreHandleTypeFlagBits gbti_vk_semaphore_handle(bool of_direct3d, bool is_kmt) {
    return of_direct3d ? VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT
           : is_kmt    ? VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT_BIT
                       : VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT;
}

gbt_status gbti_vk_describe_import(const gbti_vk_context *context, const gbti_allocation *allocation,
                                   gbti_os_handle handle, gbti_vk_import *import, uint32_t *types) {
    VkMemoryWin32HandlePropertiesKHR properties = {VK_STRUCTURE_TYPE_MEMORY_WIN32_HANDLE_PROPERTIES_KHR, NULL,
                                                   UINT32_MAX};
    *import = (gbti_vk_import){VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR, NULL,
                               gbti_vk_memory_handle(allocation), gbti_os_handle_native(handle)};
    if (gbti_is_direct3d_memory(allocation)) /* an opaque handle cannot be asked */
        GBTI_VK_TRY(context, GetMemoryWin32HandlePropertiesKHR, context->device, import->handleType,
                    import->handle, &properties);
    *types = properties.memoryTypeBits;
    return GBT_OK;
}

gbt_status gbti_vk_import_payload(const gbti_vk_context *context, VkSemaphore semaphore,
                                  gbti_os_handle handle) {
    VkImportSemaphoreWin32HandleInfoKHR info = {
        VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_WIN32_HANDLE_INFO_KHR, .semaphore = semaphore,
        .handleType = gbti_vk_semaphore_handle(gbti_private_api_of(context->base.hub)->has_d3d12_handles,
                                               gbti_os_handle_is_kmt(handle)),
        .handle = gbti_os_handle_native(handle)};
    GBTI_VK_TRY(context, ImportSemaphoreWin32HandleKHR, context->device, &info);
    return GBT_OK;
}

/* An object gives its NT handle only once, so that is taken when it is made, and duplicated. */
struct gbti_vk_kept_handle {
    struct gbti_vk_kept_handle *next;
    VkObjectType kind;
    const void *object;
    gbti_os_handle handle;
};

static gbt_status get_handle(gbti_vk_context *context, VkObjectType kind, void *object, uint32_t type,
                             HANDLE *handle) {
    if (kind == VK_OBJECT_TYPE_SEMAPHORE) {
        VkSemaphoreGetWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_WIN32_HANDLE_INFO_KHR, NULL,
                                                 object, type};
        GBTI_VK_TRY(context, GetSemaphoreWin32HandleKHR, context->device, &info, handle);
    } else {
        VkMemoryGetWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR, NULL,
                                              object, type};
        GBTI_VK_TRY(context, GetMemoryWin32HandleKHR, context->device, &info, handle);
    }
    return GBT_OK;
}

_Static_assert((int)VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT ==
                   (int)VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT,
               "one test serves both");

gbt_status gbti_vk_begin_exports(gbti_vk_context *context, VkObjectType kind, void *object, uint32_t type) {
    HANDLE handle;
    struct gbti_vk_kept_handle *made = malloc(sizeof *made);
    gbt_status status = made ? get_handle(context, kind, object, type, &handle) : GBTI_NO_MEMORY();
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    gbti_mutex_lock(&context->export_lock);
    *made = (struct gbti_vk_kept_handle){
        context->exports, kind, object,
        gbti_os_handle_of(handle, type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT)};
    context->exports = made;
    gbti_mutex_unlock(&context->export_lock);
    return GBT_OK;
}

/* Under export_lock. */
static struct gbti_vk_kept_handle **link_to(gbti_vk_context *context, VkObjectType kind, const void *object) {
    struct gbti_vk_kept_handle **link = &context->exports;
    while (*link && ((*link)->kind != kind || (*link)->object != object))
        link = &(*link)->next;
    return link;
}

void gbti_vk_end_exports(gbti_vk_context *context, VkObjectType kind, const void *object) {
    gbti_mutex_lock(&context->export_lock);
    struct gbti_vk_kept_handle **link = link_to(context, kind, object), *found = *link;
    if (found) {
        *link = found->next;
        gbti_os_handle_close(found->handle);
        free(found);
    }
    gbti_mutex_unlock(&context->export_lock);
}

static gbt_status export(gbti_vk_context *context, VkObjectType kind, const void *object,
                         gbti_os_handle *handle) {
    gbti_mutex_lock(&context->export_lock);
    const struct gbti_vk_kept_handle *found = *link_to(context, kind, object);
    gbt_status status =
        found ? gbti_handle_duplicate(found->handle, handle)
              : GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "on Windows, only the library's own objects are exported");
    gbti_mutex_unlock(&context->export_lock);
    return status;
}

gbt_status gbti_vk_export(gbti_vk_context *context, VkDeviceMemory memory, gbti_os_handle *handle) {
    return export(context, VK_OBJECT_TYPE_DEVICE_MEMORY, memory, handle);
}

gbt_status gbti_vk_semaphore_export(gbti_context *base, void *semaphore, gbti_os_handle *handle) {
    return export(gbti_vk_context_of(base), VK_OBJECT_TYPE_SEMAPHORE, semaphore, handle);
}
