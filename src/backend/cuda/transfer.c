/* Clears, copies to and from pinned memory, and copies between views. */
#include "cuda_backend.h"

#include <stdlib.h>

enum {
    ZEROS_SIZE = 4 << 20 /* holds a row of the widest array */
};

typedef struct cu_staging {
    gbti_staging base;
    bool allocated, registered;
} cu_staging;

/* One end of a copy of texels. */
typedef struct place {
    CUcontext context;
    CUarray array;
    CUdeviceptr pointer; /* of the device or the host */
    size_t row_pitch, rows;
    gbti_box at;
} place;

static gbt_status place_in(const gbti_cu_view *view, const gbti_box *box, place *out) {
    const gbti_spec *spec = view->base.spec;
    *out = (place){.context = gbti_cu_context_of(view->base.context)->handle, .at = *box};
    if (!gbti_spec_is_linear(spec))
        return gbti_cu_array(view, box->level, &out->array);
    out->pointer = view->pointer;
    out->row_pitch = view->base.allocation->row_pitch;
    out->rows = spec->height;
    return GBT_OK;
}

static place packed_at(CUdeviceptr pointer, const gbti_spec *spec, const gbti_box *box) {
    return (place){
        .pointer = pointer, .row_pitch = (size_t)box->width * spec->format->texel_size, .rows = box->height};
}

/* The two structures name these fields alike. */
#define COPY_FIELDS(to, from, box, texel, pointers)                                                  \
    .srcXInBytes = (from)->at.x * (texel), .srcY = (from)->at.y, .srcZ = (from)->at.z,               \
    .srcMemoryType = (from)->array ? CU_MEMORYTYPE_ARRAY : (pointers), .srcDevice = (from)->pointer, \
    .srcArray = (from)->array, .srcPitch = (from)->row_pitch, .srcHeight = (from)->rows,             \
    .dstXInBytes = (to)->at.x * (texel), .dstY = (to)->at.y, .dstZ = (to)->at.z,                     \
    .dstMemoryType = (to)->array ? CU_MEMORYTYPE_ARRAY : (pointers), .dstDevice = (to)->pointer,     \
    .dstArray = (to)->array, .dstPitch = (to)->row_pitch, .dstHeight = (to)->rows,                   \
    .WidthInBytes = (box)->width * (texel), .Height = (box)->height, .Depth = (box)->depth

static gbt_status copy_texels(const place *to, const place *from, const gbti_box *box, size_t texel,
                              CUstream stream) {
    if (!to->context || !from->context || to->context == from->context) {
        CUDA_MEMCPY3D copy = {COPY_FIELDS(to, from, box, texel, CU_MEMORYTYPE_UNIFIED)};
        return GBTI_CU(cuMemcpy3DAsync, &copy, stream);
    }
    CUDA_MEMCPY3D_PEER copy = {COPY_FIELDS(to, from, box, texel, CU_MEMORYTYPE_DEVICE),
                               .srcContext = from->context, .dstContext = to->context};
    return GBTI_CU(cuMemcpy3DPeerAsync, &copy, stream);
}

static gbt_status make_zeros(gbti_cu_context *context, CUstream stream) {
    CUdeviceptr zeros;
    GBTI_TRY(GBTI_CU(cuMemAlloc, &zeros, ZEROS_SIZE));
    gbt_status status = GBTI_CU(cuMemsetD8Async, zeros, 0, ZEROS_SIZE, stream);
    if (status == GBT_OK)
        context->zeros = zeros;
    else
        gbti_cu.cuMemFree(zeros);
    return status;
}

static gbt_status clear_level(CUdeviceptr zeros, const gbti_cu_view *view, uint32_t level, CUstream stream) {
    const gbti_spec *spec = view->base.spec;
    gbti_box all = gbti_spec_level(spec, level), piece = all;
    uint32_t rows = ZEROS_SIZE / (all.width * spec->format->texel_size);
    uint32_t slices = rows >= all.height ? rows / all.height : 1;
    for (piece.z = 0; piece.z < all.depth; piece.z += slices) {
        for (piece.y = 0; piece.y < all.height; piece.y += rows) {
            piece.height = all.height - piece.y < rows ? all.height - piece.y : rows;
            piece.depth = all.depth - piece.z < slices ? all.depth - piece.z : slices;
            place to, from = packed_at(zeros, spec, &piece);
            GBTI_TRY(place_in(view, &piece, &to));
            GBTI_TRY(copy_texels(&to, &from, &piece, spec->format->texel_size, stream));
        }
    }
    return GBT_OK;
}

static gbt_status clear(gbt_port *port, const gbti_view *view) {
    gbti_cu_context *context = gbti_cu_context_of(port->context);
    CUstream stream = ((gbti_cu_port *)port->native)->stream;
    for (; view; view = view->next_plane) {
        const gbti_cu_view *own = (const gbti_cu_view *)view;
        if (own->pointer)
            GBTI_TRY(GBTI_CU(cuMemsetD8Async, own->pointer, 0, view->allocation->size, stream));
        else if (!context->zeros)
            GBTI_TRY(make_zeros(context, stream));
        for (uint32_t level = 0; !own->pointer && level < view->spec->levels; level++)
            GBTI_TRY(clear_level(context->zeros, own, level, stream));
    }
    return GBT_OK;
}

gbt_status gbti_cu_clear(gbt_port *port, gbti_view *view) {
    GBTI_CU_RETURN_IN(port->context, clear(port, view));
}

static gbt_status enqueue_copy(CUstream stream, const gbti_cu_view *view, const gbti_copy *copy) {
    GBTI_TRY(gbti_cu_expect_no_capture(stream));
    const gbti_spec *spec = view->base.spec;
    CUdeviceptr pinned = (uintptr_t)copy->staging->data + copy->staging_offset;
    if (spec->kind == GBT_KIND_BUFFER) {
        CUdeviceptr device = view->pointer + copy->offset;
        return GBTI_CU(cuMemcpyAsync, copy->to_staging ? pinned : device, copy->to_staging ? device : pinned,
                       copy->size, stream);
    }
    place device, host = packed_at(pinned, spec, &copy->box);
    GBTI_TRY(place_in(view, &copy->box, &device));
    return copy_texels(copy->to_staging ? &host : &device, copy->to_staging ? &device : &host, &copy->box,
                       spec->format->texel_size, stream);
}

gbt_status gbti_cu_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    GBTI_CU_RETURN_IN(port->context,
                      enqueue_copy(((gbti_cu_port *)port->native)->stream, (gbti_cu_view *)view, copy));
}

gbt_status gbti_cu_enqueue_view_copy(CUstream stream, const gbti_view *to, const gbti_view *from) {
    const gbti_cu_view *target = (const gbti_cu_view *)to, *source = (const gbti_cu_view *)from;
    const gbti_spec *spec = to->spec;
    if (spec->kind == GBT_KIND_BUFFER && to->context == from->context)
        return GBTI_CU(cuMemcpyAsync, target->pointer, source->pointer, spec->size, stream);
    if (spec->kind == GBT_KIND_BUFFER)
        return GBTI_CU(cuMemcpyPeerAsync, target->pointer, gbti_cu_context_of(to->context)->handle,
                       source->pointer, gbti_cu_context_of(from->context)->handle, spec->size, stream);
    for (uint32_t level = 0; level < spec->levels; level++) {
        gbti_box box = gbti_spec_level(spec, level);
        place there, here;
        GBTI_TRY(place_in(target, &box, &there));
        GBTI_TRY(place_in(source, &box, &here));
        GBTI_TRY(copy_texels(&there, &here, &box, spec->format->texel_size, stream));
    }
    return GBT_OK;
}

bool gbti_cu_can_copy_between(const gbti_context *from, const gbti_context *to) {
    CUdevice source = ((const gbti_cu_context *)from)->device, target = ((const gbti_cu_context *)to)->device;
    int can = 0;
    return source == target || (gbti_cu.cuDeviceCanAccessPeer(&can, target, source) == CUDA_SUCCESS && can);
}

static gbt_status copy_view(gbt_port *port, gbti_view *to, gbti_view *from) {
    gbti_cu_context *own = gbti_cu_context_of(port->context), *peer = gbti_cu_context_of(from->context);
    /* If this fails, or was done before, the copy is still right: the driver takes it through the host. */
    if (own->device != peer->device && own->last_peer != peer->handle)
        gbti_cu.cuCtxEnablePeerAccess(own->last_peer = peer->handle, 0);
    return gbti_cu_enqueue_view_copy(((gbti_cu_port *)port->native)->stream, to, from);
}

gbt_status gbti_cu_copy_view(gbt_port *port, gbti_view *to, gbti_view *from) {
    GBTI_CU_RETURN_IN(port->context, copy_view(port, to, from));
}

static gbt_status pin(cu_staging *staging) {
    if (!staging->base.data) {
        staging->allocated = true;
        return GBTI_CU(cuMemHostAlloc, &staging->base.data, staging->base.size, 0);
    }
    /* The other end of a bounce buffer may be CUDA too, and one registration serves every context. */
    CUresult result =
        gbti_cu.cuMemHostRegister(staging->base.data, staging->base.size, CU_MEMHOSTREGISTER_PORTABLE);
    staging->registered = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED ? GBT_OK
                                                               : gbti_cu_check(result, "cuMemHostRegister");
}

static gbt_status pin_in_context(gbti_context *context, cu_staging *staging) {
    GBTI_CU_RETURN_IN(context, pin(staging));
}

gbt_status gbti_cu_staging_create(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging) {
    cu_staging *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    *made = (cu_staging){.base = {pages, size}};
    gbt_status status = pin_in_context(context, made);
    if (status == GBT_OK)
        *staging = &made->base;
    else
        free(made);
    return status;
}

void gbti_cu_staging_destroy(gbti_context *context, gbti_staging *staging) {
    cu_staging *own = (cu_staging *)staging;
    gbti_cu_scope scope;
    if (gbti_cu_enter_to_free(context, &scope)) {
        if (own->allocated)
            gbti_cu.cuMemFreeHost(staging->data);
        if (own->registered)
            gbti_cu.cuMemHostUnregister(staging->data);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(own);
}
