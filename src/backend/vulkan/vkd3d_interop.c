/* Vulkan beneath another API, which makes the instance and the device. Its loader is ours, so that they come
 * out as Vulkan 1.2 with timeline semaphores. */
#include "vulkan_backend.h"

#include <string.h>

static gbti_vk_functions loaded;
static PFN_vkCreateDevice real_create_device; /* the loader's, which is the same for every instance */
static gbti_mutex lock;

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *given,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *instance) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
    VkInstanceCreateInfo info = *given;
    if (given->pApplicationInfo)
        application = *given->pApplicationInfo;
    if (application.apiVersion < VK_API_VERSION_1_2)
        application.apiVersion = VK_API_VERSION_1_2;
    info.pApplicationInfo = &application;
    return ((PFN_vkCreateInstance)loaded.GetInstanceProcAddr(NULL, "vkCreateInstance"))(&info, allocator,
                                                                                        instance);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                                    const VkDeviceCreateInfo *given,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkDevice *device) {
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, (void *)given->pNext, VK_TRUE};
    VkDeviceCreateInfo info = *given;
    info.pNext = &timelines;
    for (const VkBaseInStructure *each = given->pNext; each; each = each->pNext)
        if (each->sType == timelines.sType) /* a newer guest asks for them itself */
            info.pNext = given->pNext;
    gbti_mutex_lock(&lock);
    PFN_vkCreateDevice create = real_create_device;
    gbti_mutex_unlock(&lock);
    return create(physical, &info, allocator, device);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find(VkInstance instance, const char *name) {
    if (strcmp(name, "vkCreateInstance") == 0)
        return (PFN_vkVoidFunction)create_instance;
    PFN_vkVoidFunction real = loaded.GetInstanceProcAddr(instance, name);
    if (!real || strcmp(name, "vkCreateDevice") != 0)
        return real;
    gbti_mutex_lock(&lock);
    real_create_device = (PFN_vkCreateDevice)real;
    gbti_mutex_unlock(&lock);
    return (PFN_vkVoidFunction)create_device;
}

static void start(void) {
    gbti_mutex_init(&lock, 0);
    gbti_vk_load_global(&loaded, NULL);
}

static gbt_status get_loader(gbti_function *loader) {
    static gbti_once once = GBTI_ONCE_INIT;
    uint32_t none;
    GBTI_TRY(gbti_vk_list_devices(NULL, 0, &none));
    gbti_run_once(&once, start);
    *loader = (gbti_function)find;
    return GBT_OK;
}

static gbt_status choose_device(void *instance, const gbti_device_choice *choice, void **device,
                                void *requirements) {
    gbti_vk_context context = {.vk = loaded, .instance = instance};
    GBTI_TRY(gbti_vk_load_instance(&context.vk, context.instance));
    GBTI_TRY(gbti_vk_choose_device(&context, choice));
    *device = context.physical;
    return gbti_vk_requirements(&context.vk, context.physical, requirements);
}

static void *image_of(const gbti_view *view) {
    return ((const gbti_vk_view *)view)->image;
}

const gbti_vkd3d_interop gbti_vk_vkd3d_interop = {.get_loader = get_loader,
                                                  .choose_device = choose_device,
                                                  .open = gbti_vk_open_for_guest,
                                                  .image_of = image_of};
