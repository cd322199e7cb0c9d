/* Clears, and copies to and from pinned memory. */
#include "cuda_backend.h"

#include <stdlib.h>

enum {
    ZEROS_SIZE = 4 << 20 /* holds a row of the widest array */
};

static gbt_status make_zeros(gbti_cu_context *context, CUstream stream) {
    CUdeviceptr zeros;
    GBTI_TRY(GBTI_CU(cuMemAlloc, &zeros, ZEROS_SIZE));
    context->zeros = zeros;
    return GBTI_CU(cuMemsetD8Async, zeros, 0, ZEROS_SIZE, stream);
}

static gbt_status clear(gbt_port *port, const gbti_cu_view *view) {
    gbti_cu_context *context = gbti_cu_context_of(port->context);
    CUstream stream = ((gbti_cu_port *)port->native)->stream;
    const gbti_spec *spec = view->base.spec;
    if (spec->kind == GBT_KIND_BUFFER)
        return GBTI_CU(cuMemsetD8Async, view->pointer, 0, spec->padded_size, stream);
    if (!context->zeros)
        GBTI_TRY(make_zeros(context, stream));
    size_t row = (size_t)spec->width * spec->format->texel_size, band = ZEROS_SIZE / row;
    for (size_t y = 0; y < spec->height; y += band) {
        CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = context->zeros,
                              .srcPitch = row,
                              .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                              .dstArray = view->image.array,
                              .dstY = y,
                              .WidthInBytes = row,
                              .Height = spec->height - y < band ? spec->height - y : band};
        GBTI_TRY(GBTI_CU(cuMemcpy2DAsync, &rows, stream));
    }
    return GBT_OK;
}

gbt_status gbti_cu_clear(gbt_port *port, gbti_view *view) {
    GBTI_CU_RETURN_IN(port->context, clear(port, (gbti_cu_view *)view));
}

static gbt_status enqueue_copy(CUstream stream, const gbti_cu_view *view, const gbti_copy *copy) {
    GBTI_TRY(gbti_cu_expect_no_capture(stream));
    uint8_t *pinned = (uint8_t *)copy->staging->data + copy->staging_offset;
    if (view->base.spec->kind == GBT_KIND_BUFFER) {
        CUdeviceptr device = view->pointer + copy->offset, host = (CUdeviceptr)(uintptr_t)pinned;
        return GBTI_CU(cuMemcpyAsync, copy->to_staging ? host : device, copy->to_staging ? device : host,
                       copy->size, stream);
    }
    size_t texel = view->base.spec->format->texel_size, row = copy->width * texel;
    CUDA_MEMCPY2D rows = {.WidthInBytes = row, .Height = copy->height};
    if (copy->to_staging) {
        rows.srcMemoryType = CU_MEMORYTYPE_ARRAY;
        rows.srcArray = view->image.array;
        rows.srcXInBytes = copy->x * texel;
        rows.srcY = copy->y;
        rows.dstMemoryType = CU_MEMORYTYPE_HOST;
        rows.dstHost = pinned;
        rows.dstPitch = row;
    } else {
        rows.srcMemoryType = CU_MEMORYTYPE_HOST;
        rows.srcHost = pinned;
        rows.srcPitch = row;
        rows.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        rows.dstArray = view->image.array;
        rows.dstXInBytes = copy->x * texel;
        rows.dstY = copy->y;
    }
    return GBTI_CU(cuMemcpy2DAsync, &rows, stream);
}

gbt_status gbti_cu_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    GBTI_CU_RETURN_IN(port->context,
                      enqueue_copy(((gbti_cu_port *)port->native)->stream, (gbti_cu_view *)view, copy));
}

static gbt_status pin(gbti_context *context, gbti_staging *staging) {
    GBTI_CU_RETURN_IN(context, GBTI_CU(cuMemHostAlloc, &staging->data, staging->size, 0));
}

gbt_status gbti_cu_staging_create(gbti_context *context, uint64_t size, gbti_staging **staging) {
    gbti_staging *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->size = size;
    gbt_status status = pin(context, made);
    if (status == GBT_OK)
        *staging = made;
    else
        free(made);
    return status;
}

void gbti_cu_staging_destroy(gbti_context *context, gbti_staging *staging) {
    gbti_cu_scope scope;
    if (gbti_cu_enter_to_free(context, &scope)) {
        gbti_cu.cuMemFreeHost(staging->data);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(staging);
}
