/* The CUDA driver, loaded at run time. */
#pragma once

#include "cuda_services.h"

#include "cuda_driver/cuda_driver.h"

extern cuda_driver driver;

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

#define RETURN_IN_CONTEXT(port, call)                   \
    CUstreamCaptureMode before;                         \
    TRY(driver_enter(gbt_cuda_context(port), &before)); \
    return driver_leave(&before, call)
