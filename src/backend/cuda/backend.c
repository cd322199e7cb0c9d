/* The CUDA backend's table, contexts and public functions. */
#include "cuda_backend.h"

#include <stdlib.h>

static gbti_cu_context *context_new(gbt_hub *hub) {
    gbti_cu_context *context = gbti_context_new(hub, &gbti_cuda_backend, sizeof *context);
    if (context)
        gbti_cu_probe_init(&context->probe);
    return context;
}

static void context_close(gbti_context *base) {
    gbti_cu_context *context = gbti_cu_context_of(base);
    gbti_cu_scope scope;
    gbti_cu_probe_close(context);
    if (context->zeros && gbti_cu_enter_to_free(base, &scope)) {
        gbti_cu.cuMemFree(context->zeros);
        gbti_cu_leave(&scope, GBT_OK);
    }
    if (context->retains_primary) /* a reset leaves the count as it was */
        gbti_cu.cuDevicePrimaryCtxRelease(context->device);
    free(context);
}

static const gbti_port_ops port_ops = {
    .list_devices = gbti_cu_list_devices,
    .context_close = context_close,
    .context_was_destroyed = gbti_cu_context_was_destroyed,
    .context_is_idle = gbti_cu_context_is_idle,
    .open = gbti_cu_port_open,
    .close = gbti_cu_port_close,
    .wait = gbti_cu_port_wait,
    .acquire = gbti_cu_acquire,
    .release = gbti_cu_release,
};

static const gbti_memory_ops memory_ops = {
    .check_view = gbti_cu_check_view,
    .allocate = gbti_cu_allocate,
    .export_memory = gbti_cu_export_memory,
    .import_memory = gbti_cu_import_memory,
    .view_destroy = gbti_cu_view_destroy,
    .view_free_waits = gbti_cu_view_free_waits,
    .view_abandon = gbti_cu_view_abandon,
    .external_memory_destroy = gbti_cu_external_memory_destroy,
};

static const gbti_transfer_ops transfer_ops = {
    .clear = gbti_cu_clear,
    .copy = gbti_cu_copy,
    .copy_view = gbti_cu_copy_view,
    .can_copy_between = gbti_cu_can_copy_between,
    .staging_create = gbti_cu_staging_create,
    .staging_destroy = gbti_cu_staging_destroy,
};

static const gbti_semaphore_ops semaphore_ops = {
    .import_handle = gbti_cu_semaphore_import,
    .destroy = gbti_cu_semaphore_destroy,
};

static const gbti_adoption_ops adoption_ops = {
    .wrap_foreign = gbti_cu_wrap_foreign,
    .export_foreign = gbti_cu_export_foreign,
};

#ifdef _WIN32
static const gbti_keyed_mutex_ops keyed_mutex_ops = {
    .take = gbti_cu_mutex_take,
    .give = gbti_cu_mutex_give,
};
#endif

const gbti_backend gbti_cuda_backend = {
    .api = GBT_API_CUDA,
    .possible_imports =
        GBTI_HANDLE_OPAQUE | GBTI_HANDLE_GL_OBJECT | GBTI_HANDLE_D3D11_OBJECT | GBTI_HANDLE_KEYED,
    .caps = {.waits_within_api = true, .frees_when_idle = true, .needs_measures = true},
    .kernels = &gbti_cu_kernel_ops,
    .codecs = &gbti_cu_codec_ops,
    .kernel_runtime = &gbti_cu_kernel_runtime_ops,
    .port = &port_ops,
    .memory = &memory_ops,
    .transfer = &transfer_ops,
    .semaphores = &semaphore_ops,
    .adoption = &adoption_ops,
#ifdef _WIN32
    .keyed_mutex = &keyed_mutex_ops,
#else
    .private_device = &gbti_cu_fallback_device_ops,
#endif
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

static gbt_status retain_primary(gbti_device_choice choice, gbti_cu_context *context) {
    gbt_device_info devices[GBTI_MAX_DEVICES];
    uint32_t count, index;
    GBTI_TRY(gbti_cu_list_devices(devices, GBTI_MAX_DEVICES, &count));
    GBTI_TRY(gbti_device_choose(GBT_API_CUDA, &choice, devices, count, &index));
    GBTI_TRY(GBTI_CU(cuDeviceGet, &context->device, (int)index));
    GBTI_TRY(GBTI_CU(cuDevicePrimaryCtxRetain, &context->handle, context->device));
    context->retains_primary = true;
    return GBT_OK;
}

static gbt_status find_context(gbt_hub *hub, const gbt_cuda_desc *desc, gbti_cu_context *context) {
    gbt_device_info storage;
    context->handle = desc->context;
    if (desc->flags & GBT_CUDA_PRIMARY_CONTEXT)
        GBTI_TRY(retain_primary(gbti_hub_device_choice(hub, desc->device, &storage), context));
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
    int timelines, major, minor;
    GBTI_TRY(GBTI_CU(cuCtxGetId, context->handle, &context->id));
    GBTI_TRY(gbti_cu_describe(context->device, &base->device));
    GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, &timelines,
                     CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED, context->device));
    GBTI_TRY(
        GBTI_CU(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, context->device));
    GBTI_TRY(
        GBTI_CU(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, context->device));
    GBTI_TRY(GBTI_CU(cuDriverGetVersion, &context->driver_version));
    context->architecture = (uint32_t)(10 * major + minor);
    GBTI_TRY(gbti_cu_read_texture_limits(context));
    base->identity[0] = context->handle;
    base->caps.allocates = base->caps.has_copy_queue = base->caps.copies_depth = base->caps.pins_pages = true;
    base->caps.exports = GBTI_HANDLE_HOST_POINTER;
    base->caps.imports = GBTI_HANDLE_OPAQUE | (GBTI_IS_WINDOWS ? GBTI_HANDLE_KEYED : 0);
    if (gbti_cu_optional.register_gl_buffer && gbti_cu_optional.register_gl_image)
        base->caps.imports |= GBTI_HANDLE_GL_OBJECT;
    if (gbti_cu_optional.register_d3d11)
        base->caps.imports |= GBTI_HANDLE_D3D11_OBJECT;
    base->caps.shares_timelines = timelines || gbti_private_api_of(base->hub)->has_d3d12_handles;
    base->caps.shares_binaries = timelines;
    base->caps.sync_reason = "CUDA cannot import timeline semaphores on this GPU; update the driver";
    return GBT_OK;
}

/* Opens the primary context for the library's own use. */
static gbt_status open_own_context(gbt_hub *hub, gbti_device_choice choice, gbti_context **out) {
    gbti_cu_context *context = context_new(hub);
    if (!context)
        return GBTI_NO_MEMORY();
    gbti_context *base = &context->base;
    gbt_status status = retain_primary(choice, context);
    if (status == GBT_OK)
        status = state_capabilities(context);
    if (status != GBT_OK) {
        context_close(base);
        return status;
    }
    base->identity[1] = context; /* apart from a port of the caller's on the primary context */
    base->caps.allocates = base->caps.has_copy_queue = false;
    *out = base;
    return GBT_OK;
}

gbt_status gbti_cu_open_kernel_context(gbt_hub *hub, const gbt_device_info *device, gbti_context **out) {
    return open_own_context(hub, (gbti_device_choice){.like = device}, out);
}

gbt_status gbti_cu_open_fallback_device(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **out) {
    GBTI_TRY(gbti_cu_load());
    GBTI_TRY(open_own_context(hub, *choice, out));
    int has_counters = 0;
    gbti_cu.cuDeviceGetAttribute(&has_counters, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
                                 gbti_cu_context_of(*out)->device);
    gbti_caps *caps = &(*out)->caps;
    caps->is_fallback = caps->allocates = true;
    caps->exports = caps->imports = GBTI_HANDLE_OPAQUE;
    caps->shares_timelines = has_counters;
    caps->shares_binaries = false;
    caps->sync_reason = "CUDA's streams cannot wait for a value in memory on this GPU";
    return GBT_OK;
}

gbt_status gbt_cuda_attach(gbt_hub *hub, const gbt_cuda_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_CUDA, port));
    gbt_cuda_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_cuda_desc"));
    GBTI_TRY(check_desc(&given));
    GBTI_TRY(gbti_cu_load());
    gbti_cu_context *context = context_new(hub);
    if (!context)
        return GBTI_NO_MEMORY();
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

static gbt_status read_pointer(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    *(uint64_t *)out = ((gbti_cu_view *)view)->pointer;
    return GBT_OK;
}

uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource resource) {
    uint64_t pointer = 0;
    gbti_view_read(port, resource, &(gbti_asked){.api = GBT_API_CUDA, .kind = GBTI_ASK_POINTER}, read_pointer,
                   &pointer);
    return pointer;
}

static gbt_cuda_part first_level(gbt_port *port, gbt_resource texture, gbt_usage usage) {
    gbt_cuda_part part = {0};
    gbti_view_read(port, texture, &(gbti_asked){.api = GBT_API_CUDA, .kind = GBTI_ASK_TILED, .usage = usage},
                   gbti_cu_read_part, &part);
    return part;
}

CUarray gbt_cuda_array(gbt_port *port, gbt_resource texture) {
    return first_level(port, texture, 0).array;
}

uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture) {
    return first_level(port, texture, GBT_USAGE_STORAGE).surface;
}

uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture) {
    uint64_t object = 0;
    gbti_view_read(port, texture,
                   &(gbti_asked){.api = GBT_API_CUDA, .kind = GBTI_ASK_TEXTURE, .usage = GBT_USAGE_SAMPLED},
                   gbti_cu_read_texture, &object);
    return object;
}

static gbt_status read_levels(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    GBTI_CU_RETURN_IN(view->context, gbti_cu_levels((gbti_cu_view *)view, out));
}

CUmipmappedArray gbt_cuda_mipmapped_array(gbt_port *port, gbt_resource texture) {
    CUmipmappedArray levels;
    return gbti_view_read(port, texture, &(gbti_asked){.api = GBT_API_CUDA, .kind = GBTI_ASK_TILED},
                          read_levels, &levels) == GBT_OK
               ? levels
               : NULL;
}

gbt_status gbt_cuda_get_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                             uint32_t layer, gbt_cuda_part *part) {
    GBTI_REQUIRE(part);
    gbt_cuda_part value;
    gbti_asked asked = {.api = GBT_API_CUDA,
                        .kind = GBTI_ASK_TEXTURE,
                        .part = &(gbti_part){.plane = plane, .level = level, .layer = layer}};
    GBTI_TRY(gbti_view_read(port, texture, &asked, gbti_cu_read_part, &value));
    return gbti_desc_write(part, &value, sizeof value, "gbt_cuda_part");
}
