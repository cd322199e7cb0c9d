/* The stand-in's device, contexts, streams, own memory and copies. */
#include <stdlib.h>
#include <string.h>

#include "cuda_double.h"

static int depth, live;
static struct {
    void *start;
    size_t size;
} allocations[64];

void expect_context(void) {
    RULE(depth > 0);
}

CUresult made(void *handle, void *object) {
    expect_context();
    memcpy(handle, &object, sizeof object);
    live++;
    return CUDA_SUCCESS;
}

CUresult destroyed(void *object) {
    expect_context();
    free(object);
    live--;
    return CUDA_SUCCESS;
}

void *double_second_context(void) {
    return &live;
}

void cuda_reset(void) {
    RULE(depth == 0 && live == 0);
}

static CUresult succeed(void) {
    return CUDA_SUCCESS;
}

static CUresult refuse(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

function missing_cuda_function(const char *name) {
    static const char *const needs_no_work[] = {"cuInit",
                                                "cuDevicePrimaryCtxRelease_v2",
                                                "cuEventQuery",
                                                "cuEventRecord",
                                                "cuFuncSetAttribute",
                                                "cuGetErrorName",
                                                "cuStreamIsCapturing",
                                                "cuStreamQuery",
                                                "cuStreamWaitEvent",
                                                "cuThreadExchangeStreamCaptureMode"};
    for (size_t i = 0; i < COUNT_OF(needs_no_work); i++)
        if (strcmp(name, needs_no_work[i]) == 0)
            return (function)succeed;
    return (function)refuse;
}

#define ANSWER(place, value) return *(place) = (value), CUDA_SUCCESS

CUresult cuDriverGetVersion(int *driverVersion) {
    ANSWER(driverVersion, 13000);
}
CUresult cuDeviceGetCount(int *count) {
    ANSWER(count, 1);
}
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ANSWER(device, ordinal);
}
CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    (void)ctx;
    ANSWER(ctxId, 1);
}
CUresult cuCtxGetDevice(CUdevice *device) {
    ANSWER(device, 0);
}
CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ANSWER(pctx, depth ? (CUcontext)&depth : NULL);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    (void)dev;
    ANSWER(pctx, (CUcontext)&depth);
}
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev) {
    (void)dev;
    ANSWER(uuid, (CUuuid){"a stand-in"});
}
CUresult cuCtxPushCurrent(CUcontext ctx) {
    RULE(ctx == (CUcontext)&depth || ctx == double_second_context());
    ANSWER(&depth, depth + 1);
}
CUresult cuCtxPopCurrent(CUcontext *pctx) {
    (void)pctx;
    expect_context();
    ANSWER(&depth, depth - 1);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    (void)dev;
    strncpy(name, "a stand-in for CUDA", len);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    (void)dev;
    ANSWER(pi, attrib == CU_DEVICE_ATTRIBUTE_INTEGRATED ? 0 : 1 << 16);
}

CUresult cuDeviceGetLuid(char *luid, unsigned *deviceNodeMask, CUdevice dev) {
    (void)dev;
    LUID own = the_luid();
    own.HighPart += doubles()->is_on_other_gpu;
    memcpy(luid, &own, sizeof own);
    ANSWER(deviceNodeMask, 1);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    (void)Flags;
    return made(phStream, allocate(1));
}
CUresult cuStreamDestroy(CUstream hStream) {
    return destroyed(hStream);
}
CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    (void)Flags;
    return made(phEvent, allocate(1));
}
CUresult cuEventDestroy(CUevent hEvent) {
    return destroyed(hEvent);
}
CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
    (void)Flags;
    return made(pp, allocate(bytesize));
}
CUresult cuMemFreeHost(void *p) {
    return destroyed(p);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    size_t index = 0;
    while (allocations[index].start)
        RULE(++index < COUNT_OF(allocations));
    allocations[index].size = bytesize;
    return made(dptr, allocations[index].start = allocate(bytesize));
}

/* It also ends a mapping of imported memory, whose bytes are the import's. */
CUresult cuMemFree(CUdeviceptr dptr) {
    for (size_t i = 0; i < COUNT_OF(allocations); i++) {
        if (allocations[i].start == as_pointer(dptr)) {
            allocations[i].start = NULL;
            return destroyed(as_pointer(dptr));
        }
    }
    return destroyed(NULL);
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
    for (size_t i = 0; i < COUNT_OF(allocations); i++) {
        *pbase = (uintptr_t)allocations[i].start;
        *psize = allocations[i].size;
        if (*pbase && dptr - *pbase < *psize)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    (void)ptr;
    RULE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    ANSWER((int *)data, 0);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    (void)hStream;
    expect_context();
    memset(as_pointer(dstDevice), uc, N);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    (void)hStream;
    expect_context();
    RULE(dst && src);
    memcpy(as_pointer(dst), as_pointer(src), ByteCount);
    return CUDA_SUCCESS;
}
