#include "driver.h"

#include <pthread.h>

#include "support/library.h"

cuda_driver driver;
static const char *missing;

static void load_once(void) {
    void *library = library_open(CUDA_DRIVER_LIBRARY);
    missing = library ? cuda_driver_find_all(&driver, library, library_find) : CUDA_DRIVER_LIBRARY;
}

gbt_status driver_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return missing ? fail(GBT_ERROR_UNSUPPORTED, 0, "the NVIDIA driver lacks %s; update it", missing)
                   : GBT_OK;
}

gbt_status driver_check(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return GBT_OK;

    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GBT_ERROR_OUT_OF_MEMORY : GBT_ERROR_DRIVER, result,
                "%s gave %s", call, cuda_driver_error_name(&driver, result));
}

gbt_status driver_enter(CUcontext context, CUstreamCaptureMode *before) {
    TRY(driver_load());
    TRY(CU(cuCtxPushCurrent, context));
    *before = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(before);
    return GBT_OK;
}

gbt_status driver_leave(CUstreamCaptureMode *before, gbt_status status) {
    CUcontext popped;
    driver.cuThreadExchangeStreamCaptureMode(before);
    driver.cuCtxPopCurrent(&popped);
    return status;
}
