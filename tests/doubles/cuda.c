/* The stand-in's device, contexts, streams, events and graphs. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/doubles/cuda_double.h"

struct CUctx_st {
    atomic_ullong id; /* 0 once it is destroyed */
    atomic_int objects;
};

struct CUstream_st {
    CUcontext context;
    CUgraph capture;
};

/* Also an executable graph. */
struct CUgraph_st {
    int references;
    size_t count;
    struct step {
        void (*work)(const void *);
        uint64_t argument[8];
    } * steps;
};

/* As in the real driver, a destroyed context's handle is given out again. */
static struct CUctx_st contexts[8] = {{1}, {2}};
static atomic_ullong last_id = 2;
static atomic_int retains;
static _Thread_local CUcontext stack[8];
static _Thread_local size_t depth;

static CUcontext current(void) {
    return depth ? stack[depth - 1] : NULL;
}

void expect_context(void) {
    RULE(current() && current()->id);
}

CUresult made(void *handle, void *object) {
    expect_context();
    memcpy(handle, &object, sizeof object);
    current()->objects++;
    return CUDA_SUCCESS;
}

CUresult destroyed(void *object) {
    expect_context();
    free(object);
    current()->objects--;
    return CUDA_SUCCESS;
}

void *double_second_context(void) {
    return &contexts[1];
}

void cuda_reset(void) {
    RULE(depth == 0 && contexts[0].objects == 0 && contexts[1].objects == 0);
}

/* NOLINTBEGIN(misc-unused-parameters): cuda.h names them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuInit(unsigned Flags) {
    return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult error, const char **pStr) {
    ANSWER(pStr, error == CUDA_ERROR_NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED" : NULL);
}
CUresult cuDriverGetVersion(int *driverVersion) {
    ANSWER(driverVersion, 13000);
}
CUresult cuDeviceGetCount(int *count) {
    ANSWER(count, 1);
}
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ANSWER(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    strncpy(name, "a stand-in for CUDA", len);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ANSWER(pi, attrib == CU_DEVICE_ATTRIBUTE_INTEGRATED ? 0 : 1 << 16);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    retains++;
    ANSWER(pctx, contexts);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    int left = --retains;
    RULE(left > 0 || (left == 0 && contexts->objects == 0));
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    for (*context = contexts; (*context)->id; ++*context)
        RULE(*context + 1 < contexts + COUNT_OF(contexts));
    (*context)->id = ++last_id;
    (*context)->objects = 0;
    return cuCtxPushCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext ctx) {
    RULE(ctx->id && ctx != contexts);
    depth -= current() == ctx;
    ctx->id = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    return (*ctxId = ctx->id) ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}
CUresult cuCtxGetDevice(CUdevice *device) {
    expect_context();
    ANSWER(device, 0);
}
CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ANSWER(pctx, current());
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    RULE(ctx && ctx->id && depth < COUNT_OF(stack));
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    RULE(depth);
    ANSWER(pctx, stack[--depth]);
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    depth -= depth > 0;
    return ctx ? cuCtxPushCurrent(ctx) : CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    CUstream stream = allocate(sizeof *stream);
    stream->context = current();
    return made(phStream, stream);
}
CUresult cuStreamDestroy(CUstream hStream) {
    return destroyed(hStream);
}
CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
    ANSWER(pctx, hStream->context);
}

static CUgraph capture_of(CUstream stream) {
    return stream && stream != CU_STREAM_LEGACY ? stream->capture : NULL;
}

/* For a call that would spoil a capture. */
static CUresult expect_no_capture(CUstream stream) {
    RULE(!capture_of(stream));
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream) {
    return expect_no_capture(hStream);
}
CUresult cuStreamSynchronize(CUstream hStream) {
    return expect_no_capture(hStream);
}
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    RULE(hEvent);
    return expect_no_capture(hStream);
}
CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    RULE(hEvent);
    return expect_no_capture(hStream);
}
CUresult cuEventQuery(CUevent hEvent) {
    return CUDA_SUCCESS;
}
CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    return made(phEvent, allocate(1));
}
CUresult cuEventDestroy(CUevent hEvent) {
    return destroyed(hEvent);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    return CUDA_SUCCESS;
}
CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
    ANSWER(captureStatus,
           capture_of(hStream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    hStream->capture = allocate(sizeof *hStream->capture);
    ANSWER(&hStream->capture->references, 1);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    *phGraph = hStream->capture;
    ANSWER(&hStream->capture, NULL);
}

CUresult enqueue(CUstream stream, void (*work)(const void *), const void *argument, size_t size) {
    expect_context();
    CUgraph graph = capture_of(stream);
    if (!graph) {
        work(argument);
        return CUDA_SUCCESS;
    }
    struct step *steps = realloc(graph->steps, (graph->count + 1) * sizeof *steps);
    RULE(steps && size <= sizeof steps->argument);
    graph->steps = steps;
    memcpy(steps[graph->count].argument, argument, size);
    ANSWER(&steps[graph->count++].work, work);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    hGraph->references++;
    ANSWER(phGraphExec, (CUgraphExec)hGraph);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    CUgraph graph = (CUgraph)hGraphExec;
    for (size_t i = 0; i < graph->count; i++)
        graph->steps[i].work(graph->steps[i].argument);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    if (--hGraph->references == 0) {
        free(hGraph->steps);
        free(hGraph);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
}
/* NOLINTEND(misc-unused-parameters) */
