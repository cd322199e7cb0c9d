#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>

struct driver_functions driver;
static const char *missing;

#define TEXT_OF(name) #name
#define LOAD(name)                                                               \
    if (!(driver.name = (__typeof__(driver.name))dlsym(library, TEXT_OF(name)))) \
        missing = #name;

static void load_once(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        missing = "libcuda.so.1";
        return;
    }
    DRIVER_FUNCTIONS(LOAD)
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
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    return fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GBT_ERROR_OUT_OF_MEMORY : GBT_ERROR_DRIVER, result,
                "%s gave %s", call, name ? name : "an unknown CUresult");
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
