/* Puts a thunk in the library's tables for each function that can fail. One signature serves for all, as each
 * parameter is an integer or a pointer, and has a register or a stack word to itself. */
#include "driver_faults.h"

#include "backend/opencl/opencl_backend.h"
#include "backend/opengl/opengl_backend.h"
#include "backend/vulkan/vulkan_backend.h"
#ifdef HAVE_CUDA
#include "backend/cuda/cuda_backend.h"
#endif
#include "call_paths.h"
#include "support/app.h"

_Thread_local unsigned long driver_calls, failing_driver_call;
_Thread_local const char *failed_driver_call;
_Atomic long driver_objects;
static bool are_on, counts_events;

__attribute__((always_inline)) static inline bool fails(const char *name) {
    if (!fault_strikes(++driver_calls, &failing_driver_call))
        return false;
    failed_driver_call = name;
    return true;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier) */
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k
typedef intptr_t any_function(WORDS(intptr_t));
#define REAL(name) real_##name(WORDS())
#define THUNK(name, expression) \
    static any_function *real_##name; \
    static intptr_t thunk_##name(WORDS(intptr_t)) { return expression; }
#define SWAP(slot, name) \
    if (slot) { \
        real_##name = (any_function *)(gbti_function)(slot); \
        slot = (__typeof__(slot))(gbti_function)thunk_##name; \
    }

#define VULKAN_INSTANCE(X) \
    X(CreateDevice) X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices) \
    X(GetPhysicalDeviceImageFormatProperties2)
#define VULKAN_DEVICE(X) \
    X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) X(BeginCommandBuffer) \
    X(BindBufferMemory) X(BindImageMemory) X(CreateBuffer) X(CreateCommandPool) X(CreateComputePipelines) \
    X(CreateCuFunctionNVX) X(CreateCuModuleNVX) X(CreateDescriptorPool) X(CreateDescriptorSetLayout) \
    X(CreateImage) X(CreateImageView) X(CreatePipelineLayout) X(CreateSemaphore) X(CreateShaderModule) \
    X(GetMemoryFdKHR) X(GetSemaphoreCounterValue) X(GetSemaphoreFdKHR) X(ImportSemaphoreFdKHR) X(MapMemory) \
    X(QueueSubmit) X(WaitSemaphores)
#define VULKAN_THUNK(name) THUNK(vk##name, fails("vk" #name) ? VK_ERROR_OUT_OF_HOST_MEMORY : REAL(vk##name))
#define VULKAN_SWAP(name) SWAP(vk->name, vk##name)
VULKAN_INSTANCE(VULKAN_THUNK)
VULKAN_DEVICE(VULKAN_THUNK)
/* A recording that has failed is over all the same. */
THUNK(vkEndCommandBuffer, (REAL(vkEndCommandBuffer), fails("vkEndCommandBuffer") ? VK_ERROR_OUT_OF_HOST_MEMORY : 0))

static intptr_t refuse_object(intptr_t result) {
    if (result)
        *(cl_int *)as_pointer(result) = CL_OUT_OF_HOST_MEMORY;
    return 0;
}

static intptr_t count_object(intptr_t object, int objects) {
    driver_objects += object ? objects : 0;
    return object;
}

static intptr_t count_success(intptr_t result, int objects) {
    driver_objects += (int32_t)result ? 0 : objects;
    return result;
}

/* Those that give a pointer have their result's parameter, and the objects that they make. */
#define OPENCL_MAKERS(X) \
    X(CreateBuffer, e, 1) X(CreateBufferWithProperties, f, 1) X(CreateCommandQueue, d, 1) X(CreateContext, f, 1) \
    X(CreateImage, f, 1) X(CreateImageWithProperties, g, 1) X(CreateSubBuffer, e, 1) X(EnqueueMapBuffer, j, 0)
/* These have the parameter for their event. */
#define OPENCL_CALLS(X) \
    X(EnqueueBarrierWithWaitList, d) X(EnqueueFillBuffer, i) X(EnqueueFillImage, h) X(EnqueueMarkerWithWaitList, d) \
    X(EnqueueReadBuffer, i) X(EnqueueReadImage, k) X(EnqueueWriteBuffer, i) X(EnqueueWriteImage, k) X(Flush, 0) \
    X(GetEventInfo, 0) X(GetSupportedImageFormats, 0)
#define OPENCL_COUNTERS(X) \
    X(ReleaseCommandQueue, -1) X(ReleaseContext, -1) X(ReleaseEvent, -counts_events) X(ReleaseMemObject, -1) \
    X(RetainCommandQueue, 1) X(RetainContext, 1)
#define MAKER_THUNK(name, result, objects) \
    THUNK(cl##name, fails("cl" #name) ? refuse_object(result) : count_object(REAL(cl##name), objects))
#define OPENCL_THUNK(name, event) \
    THUNK(cl##name, fails("cl" #name) ? CL_OUT_OF_HOST_MEMORY : count_success(REAL(cl##name), (event) && counts_events))
#define COUNTER_THUNK(name, objects) THUNK(cl##name, (count_object(a, objects), REAL(cl##name)))
#define OPENCL_SWAP(name, ...) SWAP(gbti_cl.name, cl##name)
OPENCL_MAKERS(MAKER_THUNK)
OPENCL_CALLS(OPENCL_THUNK)
OPENCL_COUNTERS(COUNTER_THUNK)

#ifdef HAVE_CUDA
/* Each has the objects that it makes. */
#define CUDA_CALLS(X) \
    X(cuDevicePrimaryCtxRetain, 0) X(cuEventCreate, 1) X(cuEventRecord, 0) X(cuExternalMemoryGetMappedBuffer, 1) \
    X(cuExternalMemoryGetMappedMipmappedArray, 1) X(cuGraphicsMapResources, 0) X(cuImportExternalMemory, 1) \
    X(cuImportExternalSemaphore, 1) X(cuLaunchKernel, 0) X(cuMemAlloc, 1) X(cuMemHostAlloc, 1) X(cuMemHostRegister, 0) \
    X(cuMemcpy3DAsync, 0) X(cuMemcpyAsync, 0) X(cuMipmappedArrayCreate, 1) X(cuModuleGetFunction, 0) \
    X(cuModuleLoadDataEx, 1) X(cuSignalExternalSemaphoresAsync, 0) X(cuStreamCreate, 1) X(cuStreamWaitEvent, 0) \
    X(cuSurfObjectCreate, 1) X(cuTexObjectCreate, 1) X(cuWaitExternalSemaphoresAsync, 0)
#define CUDA_DESTROYERS(X) \
    X(cuDestroyExternalMemory, -1) X(cuDestroyExternalSemaphore, -1) X(cuEventDestroy, -1) X(cuMemFree, -1) \
    X(cuMemFreeHost, -1) X(cuMipmappedArrayDestroy, -1) X(cuModuleUnload, -1) X(cuStreamDestroy, -1) \
    X(cuSurfObjectDestroy, -1) X(cuTexObjectDestroy, -1)
#define CUDA_THUNK(name, objects) \
    THUNK(name, fails(#name) ? CUDA_ERROR_OUT_OF_MEMORY : count_success(REAL(name), objects))
#define DESTROYER_THUNK(name, objects) THUNK(name, count_success(REAL(name), objects))
#define CUDA_SWAP(name, objects) SWAP(gbti_cu.name, name)
CUDA_CALLS(CUDA_THUNK)
CUDA_DESTROYERS(DESTROYER_THUNK)
static gbti_cu_functions real_cuda;
#endif
static gbti_cl_functions real_opencl;

void driver_faults_begin(bool is_on_cpu) {
    counts_events = is_on_cpu; /* on a GPU, they come from an extension's function */
    are_on = true;
    driver_objects = 0;
    gbti_cl_load();
    real_opencl = gbti_cl;
    OPENCL_MAKERS(OPENCL_SWAP) OPENCL_CALLS(OPENCL_SWAP) OPENCL_COUNTERS(OPENCL_SWAP)
#ifdef HAVE_CUDA
    gbti_cu_load();
    real_cuda = gbti_cu;
    CUDA_CALLS(CUDA_SWAP) CUDA_DESTROYERS(CUDA_SWAP)
#endif
}

void driver_faults_end(void) {
    are_on = false;
    gbti_cl = real_opencl;
#ifdef HAVE_CUDA
    gbti_cu = real_cuda;
#endif
}

__typeof__(gbti_vk_load_instance) __real_gbti_vk_load_instance;
__typeof__(gbti_vk_load_device) __real_gbti_vk_load_device;
__typeof__(gbti_gl_check) __real_gbti_gl_check;

gbt_status __wrap_gbti_vk_load_instance(gbti_vk_functions *vk, VkInstance instance) {
    GBTI_TRY(__real_gbti_vk_load_instance(vk, instance));
    if (are_on) {
        VULKAN_INSTANCE(VULKAN_SWAP)
    }
    return GBT_OK;
}

/* The devices of one driver, under the same layers, have the same functions. */
gbt_status __wrap_gbti_vk_load_device(gbti_vk_functions *vk, VkDevice device, bool semaphores, bool kernels) {
    GBTI_TRY(__real_gbti_vk_load_device(vk, device, semaphores, kernels));
    if (are_on) {
        VULKAN_DEVICE(VULKAN_SWAP) VULKAN_SWAP(EndCommandBuffer)
    }
    return GBT_OK;
}
/* clang-format on */

/* OpenGL tells of a failure only afterwards. */
gbt_status __wrap_gbti_gl_check(gbti_gl_context *context, const char *call) {
    GBTI_TRY(__real_gbti_gl_check(context, call));
    if (!are_on || !fails(call))
        return GBT_OK;
    return GBTI_FAIL_DRIVER(GBT_ERROR_OUT_OF_MEMORY, GBT_API_OPENGL, GL_OUT_OF_MEMORY,
                            "%s gave GL_OUT_OF_MEMORY", call);
}
/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier) */
