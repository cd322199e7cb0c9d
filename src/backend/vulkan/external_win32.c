/* External memory and semaphores on Windows: Direct3D's, which Vulkan only imports. */
#include "vulkan_backend.h"

const char *const gbti_vk_external_extensions[2] = {VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME,
                                                    VK_KHR_EXTERNAL_SEMAPHORE_WIN32_EXTENSION_NAME};

VkExternalMemoryHandleTypeFlagBits gbti_vk_memory_handle(const gbti_allocation *allocation) {
    static const VkExternalMemoryHandleTypeFlagBits types[] = {
        [GBTI_MEMORY_USUAL] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
        [GBTI_MEMORY_D3D12_HEAP] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT,
        [GBTI_MEMORY_D3D11_TEXTURE] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT,
        [GBTI_MEMORY_D3D11_KMT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT};
    return types[allocation->os_memory];
}

gbt_status gbti_vk_describe_import(const gbti_vk_context *context, const gbti_allocation *allocation,
                                   gbti_os_handle handle, gbti_vk_import *import, uint32_t *types) {
    VkMemoryWin32HandlePropertiesKHR properties = {VK_STRUCTURE_TYPE_MEMORY_WIN32_HANDLE_PROPERTIES_KHR};
    *import = (gbti_vk_import){VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR, NULL,
                               gbti_vk_memory_handle(allocation), gbti_os_handle_native(handle)};
    GBTI_VK_TRY(context, GetMemoryWin32HandlePropertiesKHR, context->device, import->handleType,
                import->handle, &properties);
    *types = properties.memoryTypeBits;
    return GBT_OK;
}

static gbt_status refuse_export(gbti_os_handle *handle) {
    *handle = -1;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D cannot import what Vulkan exports");
}

gbt_status gbti_vk_export(gbti_vk_context *context, VkDeviceMemory memory, gbti_os_handle *handle) {
    (void)context, (void)memory;
    return refuse_export(handle);
}

gbt_status gbti_vk_semaphore_export(gbti_context *base, void *semaphore, gbti_os_handle *handle) {
    (void)base, (void)semaphore;
    return refuse_export(handle);
}

gbt_status gbti_vk_import_payload(const gbti_vk_context *context, VkSemaphore semaphore,
                                  gbti_os_handle handle) {
    VkImportSemaphoreWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_WIN32_HANDLE_INFO_KHR,
                                                NULL,
                                                semaphore,
                                                0,
                                                GBTI_VK_SEMAPHORE_HANDLE,
                                                gbti_os_handle_native(handle)};
    GBTI_VK_TRY(context, ImportSemaphoreWin32HandleKHR, context->device, &info);
    return GBT_OK;
}
