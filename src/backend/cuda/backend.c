/* The CUDA backend's table, contexts and public functions. */
#include "cuda_backend.h"

#include <stdlib.h>

static void context_close(gbti_context *base) {
    gbti_cu_context *context = gbti_cu_context_of(base);
    gbti_cu_scope scope;
    if (context->zeros && gbti_cu_enter_to_free(base, &scope)) {
        gbti_cu.cuMemFree(context->zeros);
        gbti_cu_leave(&scope, GBT_OK);
    }
    if (context->retains_primary) /* a reset leaves the count as it was */
        gbti_cu.cuDevicePrimaryCtxRelease(context->device);
    free(context);
}

const gbti_backend gbti_cuda_backend = {
    .api = GBT_API_CUDA,
    .possible_imports = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_GL_OBJECT,
    .waits_within_api = true,
    .list_devices = gbti_cu_list_devices,
    .context_close = context_close,
    .port_open = gbti_cu_port_open,
    .port_close = gbti_cu_port_close,
    .port_wait = gbti_cu_port_wait,
    .allocate = gbti_cu_allocate,
    .import_memory = gbti_cu_import_memory,
    .view_destroy = gbti_cu_view_destroy,
    .semaphore_import = gbti_cu_semaphore_import,
    .semaphore_destroy = gbti_cu_semaphore_destroy,
    .acquire = gbti_cu_acquire,
    .release = gbti_cu_release,
    .clear = gbti_cu_clear,
    .copy = gbti_cu_copy,
    .staging_create = gbti_cu_staging_create,
    .staging_destroy = gbti_cu_staging_destroy,
};

static gbt_status check_desc(const gbt_cuda_desc *desc) {
    GBTI_TRY(gbti_check_flags(desc->flags, GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM,
                              "gbt_cuda_desc.flags"));
    GBTI_TRY(gbti_check_flags(desc->reserved, 0, "gbt_cuda_desc.reserved"));
    bool primary = desc->flags & GBT_CUDA_PRIMARY_CONTEXT;
    if (primary && desc->context)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "give either a context or GBT_CUDA_PRIMARY_CONTEXT");
    if (!primary && desc->device)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_cuda_desc.device goes with GBT_CUDA_PRIMARY_CONTEXT");
    if (desc->flags & GBT_CUDA_MAKE_STREAM && desc->stream)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "give either a stream or GBT_CUDA_MAKE_STREAM");
    if (desc->stream == CU_STREAM_PER_THREAD)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a port is one stream, and the per-thread stream is another on "
                         "each thread; create a stream, or set GBT_CUDA_MAKE_STREAM");
    return GBT_OK;
}

static gbt_status retain_primary(gbt_hub *hub, const char *name, gbti_cu_context *context) {
    gbt_device_info devices[GBTI_MAX_DEVICES], storage;
    uint32_t count, index;
    gbti_device_choice choice = gbti_hub_device_choice(hub, name, &storage);
    GBTI_TRY(gbti_cu_list_devices(devices, GBTI_MAX_DEVICES, &count));
    GBTI_TRY(gbti_device_choose(GBT_API_CUDA, &choice, devices, count, &index));
    GBTI_TRY(GBTI_CU(cuDeviceGet, &context->device, (int)index));
    GBTI_TRY(GBTI_CU(cuDevicePrimaryCtxRetain, &context->handle, context->device));
    context->retains_primary = true;
    return GBT_OK;
}

static gbt_status find_context(gbt_hub *hub, const gbt_cuda_desc *desc, gbti_cu_context *context) {
    context->handle = desc->context;
    if (desc->flags & GBT_CUDA_PRIMARY_CONTEXT)
        GBTI_TRY(retain_primary(hub, desc->device, context));
    if (desc->stream && desc->stream != CU_STREAM_LEGACY) {
        CUcontext of_stream;
        GBTI_TRY(GBTI_CU(cuStreamGetCtx, desc->stream, &of_stream));
        if (context->handle && context->handle != of_stream)
            return GBTI_FAIL(GBT_ERROR_WRONG_CUDA_CONTEXT,
                             "stream %p of port '%s' belongs to context %p, not to the port's context %p",
                             (void *)desc->stream, desc->label ? desc->label : "cuda", (void *)of_stream,
                             (void *)context->handle);
        context->handle = of_stream;
    }
    if (!context->handle)
        GBTI_TRY(GBTI_CU(cuCtxGetCurrent, &context->handle));
    if (!context->handle)
        return GBTI_FAIL(GBT_ERROR_WRONG_CUDA_CONTEXT,
                         "no CUDA context is current on this thread; give a "
                         "context or a stream, or set GBT_CUDA_PRIMARY_CONTEXT");
    GBTI_CU_RETURN_IN(&context->base, GBTI_CU(cuCtxGetDevice, &context->device));
}

static gbt_status state_capabilities(gbti_cu_context *context) {
    gbti_context *base = &context->base;
    int timelines;
    GBTI_TRY(gbti_cu_describe(context->device, &base->device));
    GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, &timelines,
                     CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED, context->device));
    base->identity[0] = context->handle;
    base->allocates = true;
    base->exports = GBTI_HANDLE_HOST_POINTER;
    base->imports = GBTI_HANDLE_OPAQUE;
    if (gbti_cu.register_gl_buffer && gbti_cu.register_gl_image)
        base->imports |= GBTI_HANDLE_GL_OBJECT;
    base->shares_timelines = base->shares_binaries = timelines;
    base->sync_gap = "CUDA cannot import timeline semaphores on this GPU; update the driver";
    return GBT_OK;
}

gbt_status gbt_cuda_attach(gbt_hub *hub, const gbt_cuda_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_CUDA, port));
    gbt_cuda_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_cuda_desc"));
    GBTI_TRY(check_desc(&given));
    GBTI_TRY(gbti_cu_load());
    gbti_cu_context *context = calloc(1, sizeof *context);
    if (!context)
        return GBTI_NO_MEMORY();
    context->base.backend = &gbti_cuda_backend;
    gbt_status status = find_context(hub, &given, context);
    if (status == GBT_OK)
        status = state_capabilities(context);
    if (status != GBT_OK) {
        context_close(&context->base);
        return status;
    }
    return gbti_port_attach(hub, &context->base, &given, given.label, given.timeout_ms, port);
}

CUcontext gbt_cuda_context(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_CUDA) == GBT_OK ? gbti_cu_context_of(port->context)->handle : NULL;
}

CUstream gbt_cuda_stream(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_CUDA) == GBT_OK ? ((gbti_cu_port *)port->native)->stream : NULL;
}

static gbti_cu_view view_of(gbt_port *port, gbt_resource resource, gbt_resource_kind kind, gbt_usage usage) {
    gbti_cu_view view;
    gbti_view_copy(port, GBT_API_CUDA, resource, kind, usage, &view, sizeof view);
    return view;
}

uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource buffer) {
    return view_of(port, buffer, GBT_KIND_BUFFER, 0).pointer;
}

CUarray gbt_cuda_array(gbt_port *port, gbt_resource texture) {
    return view_of(port, texture, GBT_KIND_TEXTURE, 0).image.array;
}

uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture) {
    return view_of(port, texture, GBT_KIND_TEXTURE, GBT_USAGE_STORAGE).image.surface;
}

uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture) {
    return view_of(port, texture, GBT_KIND_TEXTURE, GBT_USAGE_SAMPLED).image.texture;
}
