/* Finds Vulkan's entry points, and turns its results into ours. */
#include "vulkan_backend.h"

#define LIBRARY GBTI_LIBRARY("libvulkan.so.1", "vulkan-1.dll")

static PFN_vkGetInstanceProcAddr system_loader;

static void open_system_loader(void) {
    void *library = gbti_library_open(LIBRARY);
    if (library)
        system_loader = (PFN_vkGetInstanceProcAddr)gbti_library_function(library, "vkGetInstanceProcAddr");
}

gbt_status gbti_vk_load_global(gbti_vk_functions *vk, gbt_vulkan_loader loader) {
    static gbti_once once = GBTI_ONCE_INIT;
    GBTI_TRY(gbti_driver_expect_unforked(GBT_API_VULKAN));
    if (!loader)
        gbti_run_once(&once, open_system_loader);
    vk->GetInstanceProcAddr = loader ? loader : system_loader;
    if (!vk->GetInstanceProcAddr)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, LIBRARY " is missing; install the Vulkan loader");
    return GBT_OK;
}

static PFN_vkVoidFunction note_missing(PFN_vkVoidFunction function, const char *name, const char **missing) {
    if (!function && !*missing)
        *missing = name;
    return function;
}

static gbt_status report_missing(const char *missing) {
    if (!missing)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "%s is missing; the instance needs apiVersion 1.2, and the device all that "
                     "gbt_vulkan_get_requirements lists",
                     missing);
}

#define LOAD(name) vk->name = (PFN_vk##name)note_missing(find(parent, "vk" #name), "vk" #name, &missing);

gbt_status gbti_vk_load_instance(gbti_vk_functions *vk, VkInstance instance) {
    PFN_vkGetInstanceProcAddr find = vk->GetInstanceProcAddr;
    VkInstance parent = instance;
    const char *missing = NULL;
    GBTI_VK_INSTANCE_FUNCTIONS(LOAD)
    return report_missing(missing);
}

gbt_status gbti_vk_load_device(gbti_vk_functions *vk, VkDevice device, bool semaphores, bool kernels) {
    PFN_vkGetDeviceProcAddr find = vk->GetDeviceProcAddr;
    VkDevice parent = device;
    const char *missing = NULL;
    GBTI_VK_DEVICE_FUNCTIONS(LOAD)
    if (semaphores) {
        GBTI_VK_SEMAPHORE_FUNCTIONS(LOAD)
    }
    if (kernels) {
        GBTI_VK_KERNEL_FUNCTIONS(LOAD)
    }
    return report_missing(missing);
}

gbt_status gbti_vk_check(VkResult result, const char *call) {
#define KNOWN(name, status) \
    { name, status, #name }
    static const struct {
        VkResult result;
        gbt_status status;
        const char *name;
    } known[] = {
        KNOWN(VK_ERROR_OUT_OF_HOST_MEMORY, GBT_ERROR_OUT_OF_MEMORY),
        KNOWN(VK_ERROR_OUT_OF_DEVICE_MEMORY, GBT_ERROR_OUT_OF_MEMORY),
        KNOWN(VK_ERROR_TOO_MANY_OBJECTS, GBT_ERROR_OUT_OF_MEMORY),
        KNOWN(VK_ERROR_LAYER_NOT_PRESENT, GBT_ERROR_UNSUPPORTED),
        KNOWN(VK_ERROR_EXTENSION_NOT_PRESENT, GBT_ERROR_UNSUPPORTED),
        KNOWN(VK_ERROR_FEATURE_NOT_PRESENT, GBT_ERROR_UNSUPPORTED),
        KNOWN(VK_ERROR_INCOMPATIBLE_DRIVER, GBT_ERROR_UNSUPPORTED),
        KNOWN(VK_ERROR_FORMAT_NOT_SUPPORTED, GBT_ERROR_INCOMPATIBLE_FORMAT),
        KNOWN(VK_ERROR_INITIALIZATION_FAILED, GBT_ERROR_DRIVER),
        KNOWN(VK_ERROR_DEVICE_LOST, GBT_ERROR_DRIVER),
        KNOWN(VK_ERROR_MEMORY_MAP_FAILED, GBT_ERROR_DRIVER),
        KNOWN(VK_ERROR_INVALID_EXTERNAL_HANDLE, GBT_ERROR_DRIVER),
    };
    if (result == VK_SUCCESS || result == VK_INCOMPLETE)
        return GBT_OK;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].result == result)
            return GBTI_FAIL_DRIVER(known[i].status, GBT_API_VULKAN, result, "%s gave %s", call,
                                    known[i].name);
    return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, GBT_API_VULKAN, result, "%s gave VkResult %d", call, result);
}
