#include "own_vulkan.h"

#include <string.h>

struct faults faults;

static VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                             VkDebugUtilsMessageTypeFlagsEXT types,
                                             const VkDebugUtilsMessengerCallbackDataEXT *data, void *user) {
    (void)severity, (void)types, (void)user;
    count_problem(data->pMessage);
    return VK_FALSE;
}

static void create_instance(own_device *own) {
    const char *layer = "VK_LAYER_KHRONOS_validation", *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, NULL, 0, &application, 1, &layer, 1, &extension};
    VK(CreateInstance, &info, NULL, &own->desc.instance);
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = report};
    PFN_vkCreateDebugUtilsMessengerEXT create = (PFN_vkCreateDebugUtilsMessengerEXT)vk.GetInstanceProcAddr(
        own->desc.instance, "vkCreateDebugUtilsMessengerEXT");
    assert_int_equal(create(own->desc.instance, &listener, NULL, &own->messenger), VK_SUCCESS);
}

/* The one that the library would choose too. */
static VkPhysicalDevice fastest_device(VkInstance instance) {
    VkPhysicalDevice devices[32];
    uint32_t count = 0;
    VK(EnumeratePhysicalDevices, instance, &count, NULL);
    assert_in_range(count, 1, COUNT_OF(devices));
    VK(EnumeratePhysicalDevices, instance, &count, devices);
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vk.GetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
            return devices[i];
    }
    return devices[0];
}

void own_device_open(own_device *own) {
    vk_load();
    faults = (struct faults){0};
    *own = (own_device){.desc.struct_size = sizeof own->desc,
                        .requirements.struct_size = sizeof own->requirements};
    gbt_vulkan_desc *desc = &own->desc;
    create_instance(own);
    desc->physical_device = fastest_device(desc->instance);
    OK(gbt_vulkan_get_requirements_for(NULL, desc->instance, desc->physical_device, GBT_VULKAN_INLINE_KERNELS,
                                       &own->requirements));
    desc->extensions = own->requirements.extensions;
    desc->extension_count = own->requirements.extension_count;
    desc->features = own->requirements.features;
    desc->label = "engine";

    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &priority};
    VkPhysicalDeviceVulkan12Features features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = !!(desc->features & GBT_VULKAN_FEATURE_TIMELINE_SEMAPHORE),
        .bufferDeviceAddress = !!(desc->features & GBT_VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS)};
    VkPhysicalDeviceFeatures for_actors = {.shaderStorageImageWriteWithoutFormat = VK_TRUE};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &features,
                               0,
                               1,
                               &queue,
                               0,
                               NULL,
                               desc->extension_count,
                               desc->extensions,
                               &for_actors};
    VK(CreateDevice, desc->physical_device, &info, NULL, &desc->device);
    vk.GetDeviceQueue(desc->device, 0, 0, &desc->queue);
}

void own_device_close(own_device *own) {
    vk.DestroyDevice(own->desc.device, NULL); /* the layer reports anything that the library left */
    ((PFN_vkDestroyDebugUtilsMessengerEXT)vk.GetInstanceProcAddr(
        own->desc.instance, "vkDestroyDebugUtilsMessengerEXT"))(own->desc.instance, own->messenger, NULL);
    vk.DestroyInstance(own->desc.instance, NULL);
}

static VkResult faulty_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence) {
    return faults.submit ? faults.submit : vk.QueueSubmit(queue, count, submits, fence);
}

static VkResult faulty_allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                                const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
    return faults.allocate ? faults.allocate : vk.AllocateMemory(device, info, allocator, memory);
}

static PFN_vkVoidFunction faulty_device_loader(VkDevice device, const char *name) {
    if (strcmp(name, "vkQueueSubmit") == 0)
        return (PFN_vkVoidFunction)faulty_submit;
    return strcmp(name, "vkAllocateMemory") == 0 ? (PFN_vkVoidFunction)faulty_allocate
                                                 : vk.GetDeviceProcAddr(device, name);
}

static void faulty_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    ((PFN_vkGetPhysicalDeviceProperties2)load_function("libvulkan.so.1", "vkGetPhysicalDeviceProperties2"))(
        device, properties);
    VkPhysicalDeviceIDProperties *ids = properties->pNext;
    if (faults.other_uuid && ids->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
        memset(ids->deviceUUID, 0xAB, sizeof ids->deviceUUID);
        memcpy(properties->properties.deviceName, "Other GPU", sizeof "Other GPU");
    }
}

/* Two more places are offered, and hold the extensions for kernels. */
static VkResult faulty_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                  VkExtensionProperties *list) {
    VkResult result = ((PFN_vkEnumerateDeviceExtensionProperties)load_function(
        "libvulkan.so.1", "vkEnumerateDeviceExtensionProperties"))(device, layer, count, list);
    if (list) {
        list[*count] = (VkExtensionProperties){VK_NVX_BINARY_IMPORT_EXTENSION_NAME, 1};
        list[*count + 1] = (VkExtensionProperties){VK_NVX_IMAGE_VIEW_HANDLE_EXTENSION_NAME, 1};
    }
    *count += 2;
    return result;
}

gbt_vulkan_function faulty_loader(VkInstance instance, const char *name) {
    if (faults.offers_kernels && strcmp(name, "vkEnumerateDeviceExtensionProperties") == 0)
        return (gbt_vulkan_function)faulty_extensions;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (gbt_vulkan_function)faulty_device_loader;
    return strcmp(name, "vkGetPhysicalDeviceProperties2") == 0 ? (gbt_vulkan_function)faulty_properties
                                                               : vk.GetInstanceProcAddr(instance, name);
}

gate gate_close(gbt_port *port) {
    gate closed;
    vk_gpu_open(&closed.gpu, port);
    VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                          VK_SEMAPHORE_TYPE_TIMELINE};
    closed.semaphore = vk_semaphore(&closed.gpu, &timeline);
    gbt_vulkan_semaphore wait = {closed.semaphore, 1};
    OK(gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, .waits = &wait, .wait_count = 1)));
    return closed;
}

void gate_open(gate *closed) {
    VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, closed->semaphore, 1};
    VK(SignalSemaphore, closed->gpu.device, &signal);
    vk_gpu_close(&closed->gpu);
    vk.DestroySemaphore(closed->gpu.device, closed->semaphore, NULL);
}
