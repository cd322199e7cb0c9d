/* Once NVIDIA's driver has refused device memory, it refuses that size to the whole process until Vulkan
 * frees some, whatever CUDA frees meanwhile. So a service keeps one byte to free: with the GPU full, none
 * could be had. */
#include "vulkan_backend.h"

void gbti_vk_token_free(gbti_vk_context *service) {
    if (service->token)
        service->vk.FreeMemory(service->device, service->token, NULL);
    service->token = VK_NULL_HANDLE;
}

void gbti_vk_token_renew(gbti_vk_context *service) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 1};
    VkDeviceMemory made;
    gbti_mutex_lock(&service->token_lock);
    gbti_vk_token_free(service);
    if (gbti_vk_memory_type(service, UINT32_MAX, false, &info.memoryTypeIndex) == GBT_OK &&
        gbti_os_has_handle_left() &&
        service->vk.AllocateMemory(service->device, &info, NULL, &made) == VK_SUCCESS)
        service->token = made;
    gbti_mutex_unlock(&service->token_lock);
}

VkResult gbti_vk_allocate_memory(gbti_vk_context *context, const VkMemoryAllocateInfo *info,
                                 VkDeviceMemory *memory) {
    gbti_context *service = context->base.is_service ? &context->base : context->base.service;
    VkResult result = context->vk.AllocateMemory(context->device, info, NULL, memory);
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY || !service || service->backend != context->base.backend)
        return result;
    if (service->device.flags & GBT_DEVICE_SOFTWARE) /* lavapipe has closed what it could not import */
        return result;
    gbti_vk_token_renew(gbti_vk_context_of(service));
    return context->vk.AllocateMemory(context->device, info, NULL, memory);
}
