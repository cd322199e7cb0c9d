/* Orders a framework's streams with a port's. */
#include "driver.h"

static gbt_status create(bool is_blocking, CUstream *stream) {
    CUdevice device;
    CUcontext primary;
    TRY(CU(cuCtxGetDevice, &device));
    TRY(CU(cuDevicePrimaryCtxRetain, &primary, device));
    return CU(cuStreamCreate, stream, is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
}

gbt_status stream_create(gbt_port *port, bool is_blocking, CUstream *stream) {
    RETURN_IN_CONTEXT(port, create(is_blocking, stream));
}

gbt_status context_make_current(gbt_port *port) {
    TRY(driver_load());
    /* A graph capture on another thread would otherwise forbid that library's allocations. */
    driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    return CU(cuCtxSetCurrent, gbt_cuda_context(port));
}

static gbt_status expect_no_capture(CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = driver.cuStreamIsCapturing(stream, &capture);
    if (result != CUDA_ERROR_STREAM_CAPTURE_IMPLICIT && capture == CU_STREAM_CAPTURE_STATUS_NONE)
        return driver_check(result, "cuStreamIsCapturing");
    return fail(GBT_ERROR_UNSUPPORTED, 0,
                "stream %p is part of a graph capture, and a hand-off cannot be replayed; make the arrays "
                "before the capture, and put the `with` block around the graph's replay",
                (void *)stream);
}

gbt_status stream_expect_no_capture(gbt_port *port, CUstream stream) {
    RETURN_IN_CONTEXT(port, expect_no_capture(stream));
}

static gbt_status join(CUstream first, CUstream waiter) {
    CUevent event;
    TRY(expect_no_capture(first));
    TRY(expect_no_capture(waiter));
    TRY(CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    gbt_status status = CU(cuEventRecord, event, first);
    if (status == GBT_OK)
        status = CU(cuStreamWaitEvent, waiter, event, 0);
    driver.cuEventDestroy(event); /* the wait stays in force */
    return status;
}

gbt_status stream_join(gbt_port *port, CUstream first, CUstream waiter) {
    RETURN_IN_CONTEXT(port, join(first, waiter));
}
