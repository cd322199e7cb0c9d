/* Physical devices and what they can do; instances and devices that the library makes. */
#include "vulkan_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_EXTENSIONS = 128,
    MOST_FAMILIES = 32,
    UNIVERSAL = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT
};

typedef struct extension_list {
    const char *names[MOST_EXTENSIONS];
    uint32_t count;
} extension_list;

typedef struct device_list {
    VkPhysicalDevice handles[GBTI_MAX_DEVICES];
    gbt_device_info infos[GBTI_MAX_DEVICES];
    uint32_t count;
} device_list;

static bool is_listed(const char *const *names, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static gbt_status add_extensions(extension_list *list, const char *const *names, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (list->count == MOST_EXTENSIONS)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "more than %d extensions were asked for",
                             MOST_EXTENSIONS);
        if (!is_listed(list->names, list->count, names[i]))
            list->names[list->count++] = names[i];
    }
    return GBT_OK;
}

static uint32_t api_version(const gbti_vk_functions *vk, VkPhysicalDevice physical) {
    VkPhysicalDeviceProperties properties;
    vk->GetPhysicalDeviceProperties(physical, &properties);
    return properties.apiVersion;
}

static VkDriverId describe(const gbti_vk_functions *vk, VkPhysicalDevice physical, gbt_device_info *info) {
    VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &ids};
    if (api_version(vk, physical) >= VK_API_VERSION_1_2)
        ids.pNext = &driver;
    vk->GetPhysicalDeviceProperties2(physical, &all);

    VkPhysicalDeviceType type = all.properties.deviceType;
    *info =
        (gbt_device_info){.flags = (type == VK_PHYSICAL_DEVICE_TYPE_CPU ? GBT_DEVICE_SOFTWARE : 0) |
                                   (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? GBT_DEVICE_DISCRETE : 0)};
    gbti_copy_text(info->name, sizeof info->name, all.properties.deviceName);
    snprintf(info->driver, sizeof info->driver, "Vulkan %u.%u, %.30s %.70s",
             VK_VERSION_MAJOR(all.properties.apiVersion), VK_VERSION_MINOR(all.properties.apiVersion),
             driver.driverName, driver.driverInfo);
    memcpy(info->uuid, ids.deviceUUID, sizeof info->uuid);
    memcpy(info->driver_uuid, ids.driverUUID, sizeof info->driver_uuid);
    return driver.driverID;
}

static gbt_status enumerate(const gbti_vk_context *context, device_list *list) {
    list->count = GBTI_MAX_DEVICES;
    VkResult result = context->vk.EnumeratePhysicalDevices(context->instance, &list->count, list->handles);
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && !list->count))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "no Vulkan driver found a device; install the GPU's driver");
    GBTI_TRY(gbti_vk_check(result, "vkEnumeratePhysicalDevices"));
    for (uint32_t i = 0; i < list->count; i++)
        describe(&context->vk, list->handles[i], &list->infos[i]);
    return GBT_OK;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL log_validation(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                     VkDebugUtilsMessageTypeFlagsEXT types,
                                                     const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                     void *hub) {
    (void)severity, (void)types;
    /* The layer never sees an external semaphore's signal complete, so it takes a fence's next for too early.
     */
    if (data->pMessageIdName && strcmp(data->pMessageIdName, "VUID-VkSemaphoreSignalInfo-value-03259") == 0)
        return VK_FALSE;
    gbti_log(hub, GBT_LOG_ERROR, "%s", data->pMessage);
    return VK_FALSE;
}

static gbt_status listen_to_validation(gbti_vk_context *context, gbt_hub *hub) {
    VkDebugUtilsMessengerCreateInfoEXT info = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = log_validation,
        .pUserData = hub,
    };
    PFN_vkCreateDebugUtilsMessengerEXT create =
        (PFN_vkCreateDebugUtilsMessengerEXT)context->vk.GetInstanceProcAddr(context->instance,
                                                                            "vkCreateDebugUtilsMessengerEXT");
    return gbti_vk_check(create(context->instance, &info, NULL, &context->messenger),
                         "vkCreateDebugUtilsMessengerEXT");
}

/* `validated` is the hub whose log gets validation messages, or NULL for none. */
static gbt_status make_instance(gbti_vk_context *context, gbt_hub *validated, const gbt_vulkan_desc *desc) {
    static const char *const layer = "VK_LAYER_KHRONOS_validation";
    static const char *const debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    GBTI_TRY(gbti_vk_load_global(&context->vk, desc ? desc->loader : NULL));
    extension_list extensions = {0};
    GBTI_TRY(add_extensions(&extensions, &debug_utils, validated ? 1 : 0));
    if (desc)
        GBTI_TRY(add_extensions(&extensions, desc->instance_extensions, desc->instance_extension_count));

    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = "gpubaton",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application,
                                 .enabledLayerCount = validated ? 1 : 0,
                                 .ppEnabledLayerNames = &layer,
                                 .enabledExtensionCount = extensions.count,
                                 .ppEnabledExtensionNames = extensions.names};
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)context->vk.GetInstanceProcAddr(NULL, "vkCreateInstance");
    VkInstance instance;
    VkResult result = create(&info, NULL, &instance);
    gbt_status status = gbti_vk_check(result, "vkCreateInstance");
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        gbti_error_append(": no Vulkan driver is installed; install the GPU's, or Mesa's");
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        gbti_error_append(": validation needs %s", layer);
    for (uint32_t i = 0; result == VK_ERROR_EXTENSION_NOT_PRESENT && i < extensions.count; i++)
        gbti_error_append("%s %s", i ? "," : " for one of", extensions.names[i]);
    GBTI_TRY(status);
    context->instance = instance;
    GBTI_TRY(gbti_vk_load_instance(&context->vk, instance));
    return validated ? listen_to_validation(context, validated) : GBT_OK;
}

/* One instance lasts as long as the process. Without it the loader unloads the drivers after each device
 * that we make, and reloading them is slow and uses up static thread-local storage. */
static gbti_vk_context anchor;
static gbti_saved_error anchor_error;

static void make_anchor(void) {
    if (make_instance(&anchor, NULL, NULL) != GBT_OK)
        gbti_error_save(&anchor_error);
}

static gbt_status need_anchor(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, make_anchor);
    if (anchor_error.error.status != GBT_OK)
        gbti_error_restore(&anchor_error);
    return anchor_error.error.status;
}

gbt_status gbti_vk_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    GBTI_TRY(need_anchor());
    device_list list;
    GBTI_TRY(enumerate(&anchor, &list));
    for (*count = 0; *count < list.count && *count < capacity; ++*count)
        devices[*count] = list.infos[*count];
    return GBT_OK;
}

/* Sets *missing to the first of the extensions that the device lacks, or NULL. */
static gbt_status find_missing(const gbti_vk_functions *vk, VkPhysicalDevice physical,
                               const char *const *names, uint32_t count, const char **missing) {
    uint32_t offered_count = 0;
    vk->EnumerateDeviceExtensionProperties(physical, NULL, &offered_count, NULL);
    VkExtensionProperties *offered = calloc(offered_count + 1, sizeof *offered);
    if (!offered)
        return GBTI_NO_MEMORY();
    VkResult result = vk->EnumerateDeviceExtensionProperties(physical, NULL, &offered_count, offered);
    *missing = NULL;
    for (uint32_t i = 0; i < count && !*missing; i++) {
        *missing = names[i];
        for (uint32_t j = 0; j < offered_count; j++)
            if (strcmp(offered[j].extensionName, names[i]) == 0)
                *missing = NULL;
    }
    free(offered);
    return gbti_vk_check(result, "vkEnumerateDeviceExtensionProperties");
}

static bool can_share_timelines(const gbti_vk_functions *vk, VkPhysicalDevice physical) {
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkPhysicalDeviceExternalSemaphoreInfo info = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
                                                  &type, GBTI_VK_SEMAPHORE_HANDLE};
    VkExternalSemaphoreProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    vk->GetPhysicalDeviceExternalSemaphoreProperties(physical, &info, &properties);
    const VkFlags both =
        VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
    return (properties.externalSemaphoreFeatures & both) == both;
}

gbt_status gbti_vk_requirements(const gbti_vk_functions *vk, VkPhysicalDevice physical,
                                gbt_vulkan_requirements *requirements) {
    *requirements = (gbt_vulkan_requirements){
        .api_version = VK_API_VERSION_1_2,
        .features = GBT_VULKAN_FEATURE_TIMELINE_SEMAPHORE,
        .extensions = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME},
        .extension_count = 2,
    };
    const char *missing;
    GBTI_TRY(find_missing(vk, physical, requirements->extensions, 2, &missing));
    bool too_old = api_version(vk, physical) < VK_API_VERSION_1_2;
    if (too_old || missing == requirements->extensions[0]) {
        gbt_device_info info;
        describe(vk, physical, &info);
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s lacks %s; update its driver", info.name,
                         too_old ? "Vulkan 1.2" : missing);
    }
    if (missing || !can_share_timelines(vk, physical))
        requirements->extensions[--requirements->extension_count] = NULL;
    return GBT_OK;
}

/* 0 for a family that the device does not have. */
static VkQueueFlags family_flags(const gbti_vk_context *context, uint32_t family) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    context->vk.GetPhysicalDeviceQueueFamilyProperties(context->physical, &count, families);
    return family < count ? families[family].queueFlags : 0;
}

static void read_limits(gbti_vk_context *context) {
    VkPhysicalDeviceMaintenance4Properties four = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceMaintenance3Properties three = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &three};
    /* The caller's instance may be too old for this query. */
    if (context->base.library_made && api_version(&context->vk, context->physical) >= VK_API_VERSION_1_3)
        three.pNext = &four;
    context->vk.GetPhysicalDeviceProperties2(context->physical, &all);
    context->largest_allocation = three.maxMemoryAllocationSize;
    context->largest_buffer = four.maxBufferSize;
    context->vk.GetPhysicalDeviceMemoryProperties(context->physical, &context->memory);
}

gbt_status gbti_vk_state_capabilities(gbti_vk_context *context, const char *const *extensions,
                                      uint32_t count) {
    gbt_vulkan_requirements wanted;
    GBTI_TRY(gbti_vk_requirements(&context->vk, context->physical, &wanted));
    if (!is_listed(extensions, count, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME))
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "%s is not in gbt_vulkan_desc.extensions; make the device with it, and list it there",
            VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    bool offered =
        is_listed(wanted.extensions, wanted.extension_count, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);

    VkQueueFlags queue = family_flags(context, context->family);
    if (!(queue & (UNIVERSAL | VK_QUEUE_TRANSFER_BIT)))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the device has no queue_family %u that can draw, compute or copy", context->family);
    context->is_universal = (queue & UNIVERSAL) == UNIVERSAL;

    gbti_context *base = &context->base;
    VkDriverId driver = describe(&context->vk, context->physical, &base->device);
    base->identity[0] = context->device;
    base->identity[1] = (const void *)(uintptr_t)context->family; /* NOLINT(performance-no-int-to-ptr) */
    base->imports = GBTI_HANDLE_OPAQUE;
    base->shares_timelines =
        offered && is_listed(extensions, count, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME);
    base->shares_binaries = base->shares_timelines;
    base->sync_gap = offered ? "make the device with VK_KHR_external_semaphore_fd, and list it at attach"
                             : "the Vulkan driver cannot share timeline semaphores; a GPU's driver can";
    /* Taking an image over, or into the layout for copying, may rewrite it where a driver keeps it
     * compressed. `gpubaton verify` has shown that these two drivers do not. */
    base->texture_reads_are_exclusive =
        driver != VK_DRIVER_ID_NVIDIA_PROPRIETARY && driver != VK_DRIVER_ID_MESA_LLVMPIPE;
    read_limits(context);
    return gbti_vk_load_device(&context->vk, context->device, base->shares_timelines);
}

static uint32_t choose_carrier_family(const gbti_vk_context *context) {
    const VkQueueFlags kinds = UNIVERSAL | VK_QUEUE_TRANSFER_BIT;
    for (uint32_t family = 0; family < MOST_FAMILIES; family++)
        if ((family_flags(context, family) & kinds) == VK_QUEUE_TRANSFER_BIT)
            return family;
    return context->family;
}

/* Adds what a service's carrier can use. */
static gbt_status prepare_carrier(gbti_vk_context *context, extension_list *extensions) {
    static const char *const pinning = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &host};
    const char *missing;
    GBTI_TRY(find_missing(&context->vk, context->physical, &pinning, 1, &missing));
    if (!missing)
        context->vk.GetPhysicalDeviceProperties2(context->physical, &all);
    context->carrier_family = choose_carrier_family(context);
    context->base.carries = true;
    context->base.carries_depth = family_flags(context, context->carrier_family) & VK_QUEUE_GRAPHICS_BIT;
    context->base.pins_pages = !missing && host.minImportedHostPointerAlignment <= GBTI_PAGES_ALIGNMENT;
    return add_extensions(extensions, &pinning, context->base.pins_pages);
}

static gbt_status choose_family(gbti_vk_context *context) {
    const VkQueueFlags choices[] = {UNIVERSAL, VK_QUEUE_COMPUTE_BIT};
    for (size_t i = 0; i < 2; i++)
        for (context->family = 0; context->family < MOST_FAMILIES; context->family++)
            if ((family_flags(context, context->family) & choices[i]) == choices[i])
                return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the Vulkan device has no compute queue");
}

static gbt_status create_device(gbti_vk_context *context, const extension_list *extensions) {
    VkPhysicalDeviceVulkan13Features has13 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features has12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 has = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &has12};
    if (api_version(&context->vk, context->physical) >= VK_API_VERSION_1_3)
        has12.pNext = &has13;
    context->vk.GetPhysicalDeviceFeatures2(context->physical, &has);
    has.features.robustBufferAccess = VK_FALSE;

    VkPhysicalDeviceVulkan13Features want13 = {.sType = has13.sType,
                                               .synchronization2 = has13.synchronization2,
                                               .dynamicRendering = has13.dynamicRendering};
    VkPhysicalDeviceVulkan12Features want12 = {.sType = has12.sType,
                                               .pNext = has12.pNext ? &want13 : NULL,
                                               .timelineSemaphore = VK_TRUE,
                                               .bufferDeviceAddress = has12.bufferDeviceAddress};
    const float priority = 1;
    VkDeviceQueueCreateInfo queues[] = {
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, context->family, 1, &priority},
        {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, context->carrier_family, 1, &priority}};
    VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &want12,
        .queueCreateInfoCount = context->base.carries && context->carrier_family != context->family ? 2 : 1,
        .pQueueCreateInfos = queues,
        .enabledExtensionCount = extensions->count,
        .ppEnabledExtensionNames = extensions->names,
        .pEnabledFeatures = &has.features};
    VkDevice device;
    GBTI_VK_TRY(context, CreateDevice, context->physical, &info, NULL, &device);
    context->device = device;
    context->vk.DestroyDevice = (PFN_vkDestroyDevice)context->vk.GetDeviceProcAddr(device, "vkDestroyDevice");
    context->vk.GetMemoryHostPointerPropertiesEXT =
        (PFN_vkGetMemoryHostPointerPropertiesEXT)context->vk.GetDeviceProcAddr(
            device, "vkGetMemoryHostPointerPropertiesEXT");
    return GBT_OK;
}

gbt_status gbti_vk_make_device(gbti_vk_context *context, gbt_hub *hub, const gbti_device_choice *choice,
                               const gbt_vulkan_desc *desc) {
    context->base.library_made = true;
    if (!desc || !desc->loader)
        GBTI_TRY(need_anchor());
    GBTI_TRY(make_instance(context, gbti_hub_validates(hub) ? hub : NULL, desc));
    device_list list;
    uint32_t index;
    GBTI_TRY(enumerate(context, &list));
    GBTI_TRY(gbti_device_choose(GBT_API_VULKAN, choice, list.infos, list.count, &index));
    context->physical = list.handles[index];

    gbt_vulkan_requirements wanted;
    extension_list extensions = {0};
    const char *missing;
    GBTI_TRY(gbti_vk_requirements(&context->vk, context->physical, &wanted));
    GBTI_TRY(add_extensions(&extensions, wanted.extensions, wanted.extension_count));
    if (desc)
        GBTI_TRY(add_extensions(&extensions, desc->extensions, desc->extension_count));
    GBTI_TRY(find_missing(&context->vk, context->physical, extensions.names, extensions.count, &missing));
    if (missing)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s lacks %s", list.infos[index].name, missing);

    GBTI_TRY(choose_family(context));
    if (!desc)
        GBTI_TRY(prepare_carrier(context, &extensions));
    GBTI_TRY(create_device(context, &extensions));
    GBTI_TRY(gbti_vk_state_capabilities(context, extensions.names, extensions.count));
    context->vk.GetDeviceQueue(context->device, context->family, 0, &context->own_queue);
    return GBT_OK;
}

void gbti_vk_unmake_device(gbti_vk_context *context) {
    if (context->device)
        context->vk.DestroyDevice(context->device, NULL);
    if (context->messenger)
        ((PFN_vkDestroyDebugUtilsMessengerEXT)context->vk.GetInstanceProcAddr(
            context->instance, "vkDestroyDebugUtilsMessengerEXT"))(context->instance, context->messenger,
                                                                   NULL);
    if (context->instance)
        context->vk.DestroyInstance(context->instance, NULL);
}
