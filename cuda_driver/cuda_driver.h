/* The CUDA driver's entry points, found at run time. The library, the programs and the Python extension each
 * compile this, and keep a table of their own. */
#pragma once

#include <cuda.h>

#ifdef _WIN32
#define CUDA_DRIVER_LIBRARY "nvcuda.dll"
#else
#define CUDA_DRIVER_LIBRARY "libcuda.so.1"
#endif

/* Every driver has it, but each toolkit declares only its own newest form. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device); /* NOLINT */

/* Driver 525 has all of these. cuda.h renames some to their current versions, here and in the calls alike. */
/* clang-format off */
#define CUDA_DRIVER_FUNCTIONS(X) \
    X(cuArray3DCreate) X(cuArrayDestroy) X(cuCtxCreate_v2) X(cuCtxDestroy) X(cuCtxEnablePeerAccess) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
    X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuDestroyExternalMemory) X(cuDestroyExternalSemaphore) \
    X(cuDeviceCanAccessPeer) X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetName) \
    X(cuDeviceGetUuid_v2) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) X(cuDriverGetVersion) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventQuery) X(cuEventRecord) X(cuExternalMemoryGetMappedBuffer) \
    X(cuExternalMemoryGetMappedMipmappedArray) X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuGetErrorName) \
    X(cuGraphChildGraphNodeGetGraph) X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphGetNodes) \
    X(cuGraphInstantiateWithFlags) X(cuGraphKernelNodeGetAttribute) X(cuGraphKernelNodeGetParams) \
    X(cuGraphLaunch) X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams) X(cuGraphNodeGetType) \
    X(cuGraphicsMapResources) X(cuGraphicsResourceGetMappedMipmappedArray) \
    X(cuGraphicsResourceGetMappedPointer) X(cuGraphicsResourceSetMapFlags) \
    X(cuGraphicsSubResourceGetMappedArray) X(cuGraphicsUnmapResources) X(cuGraphicsUnregisterResource) \
    X(cuImportExternalMemory) X(cuImportExternalSemaphore) X(cuInit) X(cuKernelGetFunction) \
    X(cuLaunchKernel) X(cuLinkAddData) X(cuLinkComplete) X(cuLinkCreate) X(cuLinkDestroy) \
    X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemAlloc) X(cuMemCreate) X(cuMemExportToShareableHandle) \
    X(cuMemFree) X(cuMemFreeHost) X(cuMemGetAddressRange) X(cuMemGetAllocationGranularity) \
    X(cuMemGetAllocationPropertiesFromHandle) X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemMap) X(cuMemRelease) X(cuMemRetainAllocationHandle) \
    X(cuMemSetAccess) X(cuMemUnmap) X(cuMemcpy2DAsync) X(cuMemcpy3DAsync) X(cuMemcpy3DPeerAsync) \
    X(cuMemcpyAsync) X(cuMemcpyDtoH) X(cuMemcpyPeerAsync) X(cuMemsetD32Async) X(cuMemsetD8Async) \
    X(cuMipmappedArrayCreate) X(cuMipmappedArrayDestroy) X(cuMipmappedArrayGetLevel) X(cuModuleGetFunction) \
    X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleLoadDataEx) X(cuModuleUnload) \
    X(cuPointerGetAttribute) X(cuPointerGetAttributes) X(cuSignalExternalSemaphoresAsync) \
    X(cuStreamBeginCapture) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamEndCapture) X(cuStreamGetCtx) \
    X(cuStreamIsCapturing) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy) \
    X(cuThreadExchangeStreamCaptureMode) X(cuWaitExternalSemaphoresAsync) \
    X(cuMemImportFromShareableHandle) X(cuStreamWaitValue64) X(cuStreamWriteValue64)
/* clang-format on */

#define CUDA_DRIVER_DECLARE(name) __typeof__(&name) name; /* NOLINT(bugprone-macro-parentheses) */
typedef struct cuda_driver {
    CUDA_DRIVER_FUNCTIONS(CUDA_DRIVER_DECLARE)
} cuda_driver;

typedef void (*cuda_driver_function)(void);
/* Gives NULL if the library has no such function. */
typedef cuda_driver_function cuda_driver_finder(void *library, const char *name);

#define CUDA_DRIVER_TEXT(name) #name
#define CUDA_DRIVER_FIND(name)                                                             \
    if (!(driver->name = (__typeof__(driver->name))find(library, CUDA_DRIVER_TEXT(name)))) \
        return #name;

/* Fills the table. Gives the name of a function that the driver lacks, or NULL. */
static inline const char *cuda_driver_find_all(cuda_driver *driver, void *library, cuda_driver_finder *find) {
    CUDA_DRIVER_FUNCTIONS(CUDA_DRIVER_FIND)
    return NULL;
}

static inline const char *cuda_driver_error_name(const cuda_driver *driver, CUresult result) {
    const char *name = NULL;
    driver->cuGetErrorName(result, &name);
    return name ? name : "an unknown CUresult";
}
