/* Devices, and what each can share. */
#include "opencl_backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define HANDLE_SUFFIX "win32"
#define HANDLE_NAME "opaque NT or KMT handle"
#else
#define HANDLE_SUFFIX "opaque_fd"
#define HANDLE_NAME "opaque fd"
#endif

enum {
    MOST_PLATFORMS = 16,
    MOST_EXTENSIONS = 256,
    MOST_HANDLE_TYPES = 32,
    NVIDIA = 0x10DE
};

typedef struct device_list {
    cl_device_id handles[GBTI_MAX_DEVICES];
    gbt_device_info infos[GBTI_MAX_DEVICES];
    uint32_t count;
} device_list;

/* Leaves zeros if the answer is too long, or the device has none. */
static gbt_status ask_if_known(cl_device_id device, cl_device_info name, void *value, size_t size) {
    memset(value, 0, size);
    cl_int result = gbti_cl.GetDeviceInfo(device, name, size, value, NULL);
    if (result != CL_SUCCESS) /* it may have written a part */
        memset(value, 0, size);
    return gbti_cl_check_memory(result, "clGetDeviceInfo");
}
#define ASK_IF_KNOWN(device, name, value) GBTI_TRY(ask_if_known(device, name, &(value), sizeof(value)))

/* From "OpenCL 3.0 ...", 30. */
static unsigned parse_version(const char *text) {
    char *rest;
    if (strncmp(text, "OpenCL ", 7) != 0)
        return 0;
    unsigned long major = strtoul(text + 7, &rest, 10);
    return (unsigned)(10 * major + (*rest == '.' ? strtoul(rest + 1, NULL, 10) : 0));
}

static gbt_status identify(cl_device_id device, gbt_device_info *info) {
    cl_bool has_luid;
    ASK_IF_KNOWN(device, GBTI_CL_DEVICE_UUID, info->uuid);
    ASK_IF_KNOWN(device, GBTI_CL_DRIVER_UUID, info->driver_uuid);
    ASK_IF_KNOWN(device, GBTI_CL_HAS_LUID, has_luid);
    if (has_luid)
        ASK_IF_KNOWN(device, GBTI_CL_LUID, info->luid);
    if (memcmp(info->uuid, info->driver_uuid, sizeof info->uuid) == 0) /* NVIDIA's repeats the device's */
        memset(info->driver_uuid, 0, sizeof info->driver_uuid);
    return GBT_OK;
}

static gbt_status describe(cl_device_id device, gbt_device_info *info) {
    cl_device_type type;
    cl_bool unified = CL_TRUE;
    char name[256], standard[256], driver[256];
    GBTI_TRY(GBTI_CL_ASK(device, CL_DEVICE_TYPE, type));
    GBTI_TRY(gbti_cl_check_memory(
        gbti_cl.GetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL),
        "clGetDeviceInfo"));
    ASK_IF_KNOWN(device, CL_DEVICE_NAME, name);
    ASK_IF_KNOWN(device, CL_DEVICE_VERSION, standard);
    ASK_IF_KNOWN(device, CL_DRIVER_VERSION, driver);
    *info = (gbt_device_info){.flags = type & CL_DEVICE_TYPE_CPU ? GBT_DEVICE_SOFTWARE
                                       : unified                 ? 0
                                                                 : GBT_DEVICE_DISCRETE};
    gbti_copy_text(info->name, sizeof info->name, name);
    unsigned version = parse_version(standard);
    snprintf(info->driver, sizeof info->driver, "OpenCL %u.%u, %.90s", version / 10, version % 10, driver);
    /* A CPU shares by address, with no regard to identity. */
    return type & CL_DEVICE_TYPE_CPU ? GBT_OK : identify(device, info);
}

static gbt_status enumerate(device_list *list) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    GBTI_TRY(gbti_cl_load());
    cl_int result = gbti_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    GBTI_TRY(gbti_cl_check_memory(result, "clGetPlatformIDs"));
    platform_count = result == CL_SUCCESS ? platform_count : 0;
    list->count = 0;
    gbt_status failure = GBT_OK; /* one platform's does not hide another's devices */
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS && list->count < GBTI_MAX_DEVICES; i++) {
        cl_uint room = GBTI_MAX_DEVICES - list->count, found;
        result =
            gbti_cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, list->handles + list->count, &found);
        if (result == CL_SUCCESS)
            list->count += found < room ? found : room;
        else if (failure == GBT_OK)
            failure = gbti_cl_check_memory(result, "clGetDeviceIDs");
    }
    if (!list->count && failure != GBT_OK)
        return failure;
    if (!list->count)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL has no %s; install the GPU's OpenCL driver or PoCL, with its .icd file in "
                         "/etc/OpenCL/vendors",
                         platform_count ? "device" : "platform");
    for (uint32_t i = 0; i < list->count; i++)
        GBTI_TRY(describe(list->handles[i], &list->infos[i]));
    return GBT_OK;
}

gbt_status gbti_cl_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    device_list list;
    GBTI_TRY(enumerate(&list));
    for (*count = 0; *count < list.count && *count < capacity; ++*count)
        devices[*count] = list.infos[*count];
    return GBT_OK;
}

gbt_status gbti_cl_choose_device(const gbti_device_choice *choice, cl_device_id *device) {
    device_list list;
    uint32_t index;
    GBTI_TRY(enumerate(&list));
    gbt_status status = gbti_device_choose(GBT_API_OPENCL, choice, list.infos, list.count, &index);
    /* A software device is the CPU under another name. */
    bool or_cpu = !choice->text && choice->like && choice->like->flags & GBT_DEVICE_SOFTWARE;
    for (uint32_t i = 0; status != GBT_OK && or_cpu && i < list.count; i++) {
        index = i;
        status = list.infos[i].flags & GBT_DEVICE_SOFTWARE ? GBT_OK : status;
    }
    if (status == GBT_OK)
        *device = list.handles[index];
    for (uint32_t i = 0; status == GBT_ERROR_DEVICE_MISMATCH && i < list.count; i++)
        if (!(list.infos[i].flags & GBT_DEVICE_SOFTWARE) && !gbti_device_has_identity(&list.infos[i]))
            gbti_error_append("; %s (%s) lacks cl_khr_device_uuid, and sharing needs that and OpenCL 3.0",
                              list.infos[i].name, list.infos[i].driver);
    return status;
}

typedef struct extensions {
    cl_name_version all[MOST_EXTENSIONS];
    size_t count;
} extensions;

/* 0 if the device lacks it. */
static cl_version extension_version(const extensions *offered, const char *name) {
    for (size_t i = 0; i < offered->count; i++)
        if (strncmp(offered->all[i].name, name, sizeof offered->all[i].name) == 0)
            return offered->all[i].version;
    return 0;
}

typedef cl_uint handle_types[MOST_HANDLE_TYPES];

static bool lists_handle(const handle_types listed, cl_uint handle) {
    for (size_t i = 0; i < MOST_HANDLE_TYPES; i++)
        if (listed[i] == handle)
            return true;
    return false;
}

/* Fills `reason` unless the device has each extension, at a version whose calls are known, and lists the
 * handle.
 */
static bool can_import(const gbti_cl_context *context, const extensions *offered, const char *const *names,
                       const handle_types types, cl_uint handle, char *reason) {
    const char *device = context->base.device.name;
    for (; *names; names++) {
        cl_version version = extension_version(offered, *names);
        if (!version)
            snprintf(reason, GBTI_REASON_SIZE, "OpenCL on %.100s lacks %s", device, *names);
        else if (version < CL_MAKE_VERSION(0, 9, 0) || CL_VERSION_MAJOR(version) > 1)
            snprintf(reason, GBTI_REASON_SIZE, "OpenCL on %.100s has %s %u.%u, and gpubaton knows 0.9 to 1.x",
                     device, *names, CL_VERSION_MAJOR(version), CL_VERSION_MINOR(version));
        if (*reason)
            return false;
    }
    if (lists_handle(types, handle))
        return true;
    snprintf(reason, GBTI_REASON_SIZE, "OpenCL on %.100s does not list the " HANDLE_NAME " for %s", device,
             names[-2]);
    return false;
}

static gbti_function find_function(cl_platform_id platform, const char *name, char *reason) {
    void *address = gbti_cl.GetExtensionFunctionAddressForPlatform(platform, name);
    gbti_function function;
    memcpy(&function, &address, sizeof function);
    if (!function)
        snprintf(reason, GBTI_REASON_SIZE, "the OpenCL driver lacks %s; update it", name);
    return function;
}

static gbt_status state_external(gbti_cl_context *context) {
    static const char *const for_memory[] = {"cl_khr_device_uuid", "cl_khr_external_memory",
                                             ("cl_khr_external_memory_" HANDLE_SUFFIX), NULL};
    static const char *const for_sync[] = {"cl_khr_semaphore", "cl_khr_external_semaphore",
                                           ("cl_khr_external_semaphore_" HANDLE_SUFFIX), NULL};
    char *memory_reason = context->memory_reason, *sync_reason = context->sync_reason;
    unsigned version = parse_version(context->base.device.driver);
    if (gbti_private_api_of(context->base.hub)->has_d3d12_handles) {
        snprintf(memory_reason, GBTI_REASON_SIZE,
                 "OpenCL has no handle type for Direct3D's memory; with Direct3D 12 in the hub's "
                 "disabled_apis, it is Vulkan's");
        memcpy(sync_reason, memory_reason, GBTI_REASON_SIZE);
        return GBT_OK;
    }
    if (version < 30 || !gbti_cl.CreateBufferWithProperties || !gbti_cl.CreateImageWithProperties) {
        snprintf(memory_reason, GBTI_REASON_SIZE,
                 "external memory needs OpenCL 3.0, and %.100s has %u.%u; update its %s",
                 context->base.device.name, version / 10, version % 10, version < 30 ? "driver" : "loader");
        memcpy(sync_reason, memory_reason, GBTI_REASON_SIZE);
        return GBT_OK;
    }
    extensions offered;
    cl_platform_id platform;
    cl_uint vendor, devices;
    GBTI_TRY(GBTI_CL(GetDeviceInfo, context->device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof offered.all,
                     offered.all, &offered.count));
    offered.count /= sizeof *offered.all;
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_PLATFORM, platform));
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_VENDOR_ID, vendor));
    GBTI_TRY(
        GBTI_CL(GetContextInfo, context->handle, CL_CONTEXT_NUM_DEVICES, sizeof devices, &devices, NULL));
    handle_types memory_types, semaphore_types, linear_types;
    ASK_IF_KNOWN(context->device, GBTI_CL_MEMORY_IMPORT_TYPES, memory_types);
    ASK_IF_KNOWN(context->device, GBTI_CL_SEMAPHORE_IMPORT_TYPES, semaphore_types);
    ASK_IF_KNOWN(context->device, GBTI_CL_LINEAR_IMAGE_TYPES, linear_types);
    context->takes_kmt = GBTI_IS_WINDOWS && lists_handle(memory_types, GBTI_CL_MEMORY_KMT);
    bool by_kmt = context->takes_kmt && !lists_handle(memory_types, GBTI_CL_MEMORY_HANDLE);
    cl_uint memory_handle = by_kmt ? GBTI_CL_MEMORY_KMT : GBTI_CL_MEMORY_HANDLE;
#define FIND(field, name, reason) \
    context->field = (__typeof__(context->field))find_function(platform, name, reason)
    if (can_import(context, &offered, for_memory, memory_types, memory_handle, memory_reason)) {
        FIND(acquire_memory, "clEnqueueAcquireExternalMemObjectsKHR", memory_reason);
        FIND(release_memory, "clEnqueueReleaseExternalMemObjectsKHR", memory_reason);
    }
    if (can_import(context, &offered, for_sync, semaphore_types,
                   by_kmt ? GBTI_CL_SEMAPHORE_KMT : GBTI_CL_SEMAPHORE_HANDLE, sync_reason)) {
        FIND(create_semaphore, "clCreateSemaphoreWithPropertiesKHR", sync_reason);
        FIND(release_semaphore, "clReleaseSemaphoreKHR", sync_reason);
        FIND(wait, "clEnqueueWaitSemaphoresKHR", sync_reason);
        FIND(signal, "clEnqueueSignalSemaphoresKHR", sync_reason);
    }
    bool is_final = extension_version(&offered, "cl_khr_semaphore") >= CL_MAKE_VERSION(1, 0, 0);
    context->semaphore_devices = is_final      ? GBTI_CL_SEMAPHORE_DEVICES
                                 : devices > 1 ? GBTI_CL_MEMORY_DEVICES
                                               : 0;
    context->assumes_linear = lists_handle(linear_types, memory_handle);
    /* The specification leaves the tiling of an imported image open. Only NVIDIA's driver is known to find
     * Vulkan's tiling, so other vendors' GPUs share only buffers. */
    context->knows_tiling = vendor == NVIDIA;
    context->needs_placeholders = vendor == NVIDIA && !GBTI_IS_WINDOWS;
    context->base.caps.needs_kmt = by_kmt;
    context->base.caps.imports = *memory_reason ? 0 : GBTI_HANDLE_OPAQUE;
    context->base.caps.shares_binaries = !*memory_reason && !*sync_reason;
    if (!*sync_reason)
        memcpy(sync_reason, memory_reason, GBTI_REASON_SIZE);
    return GBT_OK;
}

static gbt_status state_cpu(gbti_cl_context *context) {
    gbti_cl_aliasing aliasing;
    GBTI_TRY(gbti_cl_probe_aliasing(context->device, context->alignment, &aliasing));
    context->base.caps.is_cpu = true;
    context->base.caps.imports = aliasing.buffers ? GBTI_HANDLE_CPU_MEMORY : 0;
    context->aliases_images = aliasing.images;
    snprintf(context->memory_reason, GBTI_REASON_SIZE,
             "%.100s works on a copy of the memory that it is given; use PoCL", context->base.device.name);
    snprintf(context->sync_reason, GBTI_REASON_SIZE, "OpenCL runs on the CPU; a GPU's driver has one");
    return GBT_OK;
}

static gbt_status state_images(gbti_cl_context *context, bool is_3d) {
    cl_uint *count = &context->format_counts[is_3d];
    GBTI_TRY(GBTI_CL(GetSupportedImageFormats, context->handle, CL_MEM_READ_WRITE,
                     is_3d ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D, GBTI_CL_MOST_FORMATS,
                     context->formats[is_3d], count));
    *count = *count < GBTI_CL_MOST_FORMATS ? *count : GBTI_CL_MOST_FORMATS;
    context->largest_image[is_3d][2] = 1;
    for (cl_uint i = 0; i < 2U + is_3d; i++) /* the queries for width, height and depth follow each other */
        GBTI_TRY(GBTI_CL_ASK(context->device,
                             (is_3d ? CL_DEVICE_IMAGE3D_MAX_WIDTH : CL_DEVICE_IMAGE2D_MAX_WIDTH) + i,
                             context->largest_image[is_3d][i]));
    return GBT_OK;
}

gbt_status gbti_cl_state_capabilities(gbti_cl_context *context) {
    gbti_context *base = &context->base;
    cl_bool has_images;
    GBTI_TRY(describe(context->device, &base->device));
    if (parse_version(base->device.driver) < 12)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s has %s, and gpubaton needs 1.2; update its driver",
                         base->device.name, base->device.driver);
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, context->largest_buffer));
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, context->alignment));
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_IMAGE_SUPPORT, has_images));
    context->alignment = context->alignment > 32 ? context->alignment / 8 : 4;
    for (size_t i = 0; has_images && i < 2; i++)
        GBTI_TRY(state_images(context, i));
    GBTI_CL_MAKE(context->own_queue, CreateCommandQueue, context->handle, context->device, 0);
    base->caps.allocates = base->caps.library_made =
        true; /* it is retained, so the caller cannot have destroyed it */
    base->caps.memory_reason = context->memory_reason;
    base->caps.sync_reason = context->sync_reason;
    return base->device.flags & GBT_DEVICE_SOFTWARE ? state_cpu(context) : state_external(context);
}
