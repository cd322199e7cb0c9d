/* Once NVIDIA's driver has refused device memory, it refuses that size to the whole process until Vulkan
 * frees some, whatever CUDA frees meanwhile. So a private device keeps an allocation of one byte, which it
 * frees and makes anew before a second try. The byte is allocated ahead, since a full GPU might refuse it. */
#include "vulkan_backend.h"

void gbti_vk_reserve_allocation_free(gbti_vk_context *private_device) {
    if (private_device->reserve_allocation)
        private_device->vk.FreeMemory(private_device->device, private_device->reserve_allocation, NULL);
    private_device->reserve_allocation = VK_NULL_HANDLE;
}

void gbti_vk_reserve_allocation_renew(gbti_vk_context *private_device) {
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, 1};
    VkDeviceMemory made;
    gbti_mutex_lock(&private_device->reserve_lock);
    gbti_vk_reserve_allocation_free(private_device);
    if (gbti_vk_memory_type(private_device, UINT32_MAX, false, &info.memoryTypeIndex) == GBT_OK &&
        gbti_os_has_handle_left() &&
        private_device->vk.AllocateMemory(private_device->device, &info, NULL, &made) == VK_SUCCESS)
        private_device->reserve_allocation = made;
    gbti_mutex_unlock(&private_device->reserve_lock);
}

VkResult gbti_vk_allocate_memory(gbti_vk_context *context, const VkMemoryAllocateInfo *info,
                                 VkDeviceMemory *memory) {
    gbti_context *private_device =
        context->base.is_private_device ? &context->base : context->base.private_device;
    VkResult result = context->vk.AllocateMemory(context->device, info, NULL, memory);
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY || !private_device ||
        private_device->backend != context->base.backend)
        return result;
    if (private_device->device.flags & GBT_DEVICE_SOFTWARE) /* lavapipe has closed what it could not import */
        return result;
    gbti_vk_reserve_allocation_renew(gbti_vk_context_of(private_device));
    return context->vk.AllocateMemory(context->device, info, NULL, memory);
}
