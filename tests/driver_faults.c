#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "driver_faults.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "backend/opencl/opencl_backend.h"
#include "backend/opengl/opengl_backend.h"
#include "backend/vulkan/vulkan_backend.h"
#include "support/app.h"

enum {
    CU = 2,            /* CUDA_ERROR_OUT_OF_MEMORY */
    COM = -0x7FF8FFF2, /* E_OUTOFMEMORY */
    EGL = 0x3003,      /* EGL_BAD_ALLOC */
    CL = CL_OUT_OF_HOST_MEMORY,
    VK = VK_ERROR_OUT_OF_HOST_MEMORY
};

bool vulkan_has_thunks;
function (*find_stand_in)(const char *name, function real);

/* The first that matches holds. Each API's last is for all the rest, so a new call cannot be forgotten. What
 * frees is spared, and so is what only reads or sets the thread's state. */
static const struct {
    const char *patterns; /* of a shell, with spaces between them */
    call_rule rule;
} rules[] = {
    {"cuGetErrorName cuCtxGetCurrent cuCtxGetId cuThreadExchangeStreamCaptureMode", {0}},
    {"cuCtxPushCurrent", {.objects = 1}},
    {"cu*Destroy* cu*Free* cu*Release cu*Unregister* cuModuleUnload cuCtxPopCurrent cuvidUnmap*",
     {.objects = -1}},
    {"cu*Create* cu*Alloc cu*Register* cu*Retain* cuImport* cuExternalMemoryGet* cuModuleLoad* cuvidMap*",
     {CU, 1}},
    {"cu*Query", {CU, .is_poll = true}},
    {"cu*", {CU}},

    {"clRelease* clEnqueueUnmapMemObject", {.objects = -1}},
    {"clRetain* clEnqueueAcquireExternal*", {CL, 1}},
    {"clEnqueueReleaseExternal*", {CL, -1}},
    {"clCreateSemaphoreWithPropertiesKHR", {CL, 1, .gives_object = true, 3}},
    {"clCreateCommandQueue", {CL, 1, .gives_object = true, 4}},
    {"clCreateBuffer clCreateSubBuffer", {CL, 1, .gives_object = true, 5}},
    {"clCreateBufferWithProperties clCreateContext clCreateImage", {CL, 1, .gives_object = true, 6}},
    {"clCreateImageWithProperties", {CL, 1, .gives_object = true, 7}},
    {"clEnqueueMapBuffer", {CL, 1, .gives_object = true, 10}},
    {"clEnqueueMarkerWithWaitList", {CL, .event_word = 4}},
    {"clEnqueueSignalSemaphoresKHR", {CL, .event_word = 7}},
    {"clGetMemObjectInfo", {0}},
    {"clGetEventInfo", {CL, .is_poll = true}},
    {"clFinish", {CL, .fails_late = true}},
    {"cl*", {CL}},

    {"eglDestroyContext", {.objects = -1}},
    {"eglCreateContext", {EGL, 1, .gives_object = true}},
    {"eglBindAPI eglGetPlatformDisplay eglInitialize eglMakeCurrent", {EGL, .gives_object = true}},

    {"glGenSemaphoresEXT glCreateSemaphoresNV", {.objects = 1, .has_no_result = true}},
    {"glFenceSync", {.objects = 1, .gives_object = true}},
    {"glDeleteSemaphoresEXT glDeleteSync", {.objects = -1}},

    {"vkd3d_create_*", {COM}},
    {"vkd3d_*", {0}},

    {"vkDestroyInstance vkDestroyDevice", {.objects = -1}},
    {"vkDestroy* vkFreeMemory", {.objects = -1, .handle_word = 2}},
    {"vkCreate* vkAllocateMemory", {VK, 1}},
    {"vkGetPhysicalDeviceImageFormatProperties2", {VK}},
    /* Most of these have no result. */
    {"vkCmd* vkFree* vkUpdate* vkGetPhysicalDevice* vkGet*Requirements vkGetDeviceQueue "
     "vkGetImageSubresourceLayout vkGetBufferDeviceAddress vkGetImageViewHandleNVX vkResetDescriptorPool",
     {0}},
    {"vkWaitSemaphores vkGetSemaphoreCounterValue", {VK, .is_poll = true}},
    {"vkEndCommandBuffer", {VK, .fails_late = true}},
    {"vk*", {VK}},
};

bool is_the_librarys(const void *address) {
    extern const char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier) */
    return (uintptr_t)address >= (uintptr_t)__executable_start && (uintptr_t)address < (uintptr_t)etext;
}

static call_rule rule_for(const char *name) {
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        char pattern[64];
        int length;
        for (const char *at = rules[i].patterns; sscanf(at, "%63s%n", pattern, &length) == 1; at += length)
            if (fnmatch(pattern, name, 0) == 0)
                return rules[i].rule;
    }
    return (call_rule){0};
}

static function intercept(const char *symbol, function real);

static function (*real_find_in_opencl)(cl_platform_id platform, const char *name);
static PFN_vkGetInstanceProcAddr real_find_in_instance;
static _Atomic PFN_vkGetDeviceProcAddr real_find_in_device;

static int32_t (*real_egl_error)(void);

static int32_t egl_error(void) {
    int32_t real = real_egl_error();
    return failed_call && strncmp(failed_call, "egl", 3) == 0 ? EGL : real;
}

static function (*real_find_in_egl)(const char *name);

static function find_in_egl(const char *name) {
    return intercept(name, real_find_in_egl(name));
}

static function find_in_opencl(cl_platform_id platform, const char *name) {
    return intercept(name, real_find_in_opencl(platform, name));
}

static function find_in_instance(VkInstance instance, const char *name) {
    function found = real_find_in_instance(instance, name);
    return vulkan_has_thunks ? intercept(name, found) : found;
}

static function find_in_device(VkDevice device, const char *name) {
    return intercept(name, real_find_in_device(device, name));
}

/* A layer that was loaded anew for each instance would need new thunks each time. */
static void keep_loaded(function real) {
    Dl_info found;
    void *address;
    memcpy(&address, &real, sizeof address);
    if (dladdr(address, &found))
        dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static function intercept(const char *symbol, function real) {
#define STAND_IN(name, own)                    \
    if (real && strcmp(symbol, name) == 0) {   \
        real_##own = (__typeof__(&(own)))real; \
        return (function)(own);                \
    }
    STAND_IN("clGetExtensionFunctionAddressForPlatform", find_in_opencl)
    STAND_IN("eglGetError", egl_error)
    STAND_IN("eglGetProcAddress", find_in_egl)
    STAND_IN("vkGetInstanceProcAddr", find_in_instance)
    STAND_IN("vkGetDeviceProcAddr", find_in_device)
    function stand_in = real && find_stand_in ? find_stand_in(symbol, real) : NULL;
    if (stand_in)
        return stand_in;
    char name[64];
    const char *version = strstr(symbol, "_v");
    snprintf(name, sizeof name, "%.*s", version && *symbol == 'c' ? (int)(version - symbol) : INT32_MAX,
             symbol);
    call_rule rule = rule_for(name);
    if (!real || !(rule.refusal || rule.objects))
        return real;
    keep_loaded(real);
    return thunk_for(name, real, rule);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(gbti_library_function) __real_gbti_library_function;
__typeof__(gbti_gl_check) __real_gbti_gl_check;

gbti_function __wrap_gbti_library_function(void *library, const char *name) {
    return intercept(name, __real_gbti_library_function(library, name));
}

/* OpenGL tells of a failure only afterwards. */
gbt_status __wrap_gbti_gl_check(gbti_gl_context *context, const char *call) {
    GBTI_TRY(__real_gbti_gl_check(context, call));
    if (!call_fails(call))
        return GBT_OK;
    return GBTI_FAIL_DRIVER(GBT_ERROR_OUT_OF_MEMORY, GBT_API_OPENGL, GL_OUT_OF_MEMORY,
                            "%s gave GL_OUT_OF_MEMORY", call);
}
/* NOLINTEND(bugprone-reserved-identifier) */
