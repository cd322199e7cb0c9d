/* Just enough of the CUDA driver for programs that must also start without it. A failure is fatal. */
#pragma once

#include <cuda.h>

#include <gpubaton/cuda.h>

#include "support/app.h"
#include "support/embedded.h"

/* clang-format off */
#define CU_FUNCTIONS(X) \
    X(cuArray3DCreate) X(cuArrayDestroy) X(cuCtxCreate_v2) X(cuCtxDestroy) X(cuCtxGetCurrent) \
    X(cuCtxGetDevice) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSetCurrent) X(cuCtxSynchronize) \
    X(cuDestroyExternalMemory) X(cuDestroyExternalSemaphore) X(cuEventCreate) X(cuEventDestroy) \
    X(cuEventRecord) X(cuExternalMemoryGetMappedBuffer) X(cuGetErrorName) X(cuGraphDestroy) \
    X(cuGraphExecDestroy) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphicsMapResources) \
    X(cuGraphicsResourceGetMappedPointer) X(cuGraphicsUnmapResources) X(cuGraphicsUnregisterResource) \
    X(cuImportExternalMemory) X(cuImportExternalSemaphore) X(cuLaunchKernel) X(cuMemAddressFree) \
    X(cuMemAddressReserve) X(cuMemAlloc) X(cuMemCreate) X(cuMemFree) X(cuMemFreeHost) \
    X(cuMemGetAllocationGranularity) X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemMap) X(cuMemRelease) \
    X(cuMemSetAccess) X(cuMemUnmap) X(cuMemcpy2DAsync) X(cuMemcpy3DAsync) X(cuMemcpyAsync) X(cuMemcpyDtoH) \
    X(cuMemsetD32Async) X(cuMipmappedArrayGetLevel) X(cuModuleGetFunction) X(cuModuleLoadData) \
    X(cuModuleUnload) X(cuSignalExternalSemaphoresAsync) X(cuStreamBeginCapture) X(cuStreamCreate) \
    X(cuStreamDestroy) X(cuStreamEndCapture) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuWaitExternalSemaphoresAsync) X(cuDeviceGetCount)
/* clang-format on */

/* Every driver has it, but each toolkit declares only its own newest form. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device); /* NOLINT */

#define CU_DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
extern struct cu_functions { CU_FUNCTIONS(CU_DECLARE) } cu;

void cu_load(void);
void cu_must(CUresult result, const char *call);
#define CU(name, ...) cu_must(cu.name(__VA_ARGS__), #name)

/* Pushes the port's context; cu_leave pops it. */
void cu_enter(gbt_port *port);
void cu_leave(void);
CUmodule cu_module(const blob *code);
CUfunction cu_function(CUmodule module, const char *name);
/* For kernels that take one struct. */
void cu_launch(CUfunction function, CUstream stream, uint32_t groups_x, uint32_t groups_y, uint32_t threads_x,
               uint32_t threads_y, const void *argument);
