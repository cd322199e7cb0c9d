/* The CUDA driver, loaded at run time. */
#pragma once

#include "cuda_services.h"

#include <cuda.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSynchronize) X(cuDeviceGet) X(cuDevicePrimaryCtxRelease) \
    X(cuDevicePrimaryCtxRetain) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) \
    X(cuGetErrorName) X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemCreate) \
    X(cuMemGetAllocationGranularity) X(cuMemMap) X(cuMemRelease) X(cuMemSetAccess) X(cuMemUnmap) \
    X(cuStreamIsCapturing) X(cuStreamWaitEvent) X(cuThreadExchangeStreamCaptureMode)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
extern struct driver_functions { DRIVER_FUNCTIONS(DECLARE) } driver;
#undef DECLARE

#define CU(name, ...) driver_check(driver.name(__VA_ARGS__), #name)
#define TRY(call)                  \
    do {                           \
        gbt_status tried = (call); \
        if (tried != GBT_OK)       \
            return tried;          \
    } while (0)

gbt_status driver_load(void);
gbt_status driver_check(CUresult result, const char *call);

/* Between these two the context is current, and a graph capture elsewhere forbids nothing. */
gbt_status driver_enter(CUcontext context, CUstreamCaptureMode *before);
/* Returns `status`. */
gbt_status driver_leave(CUstreamCaptureMode *before, gbt_status status);
