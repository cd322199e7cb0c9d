/* The OpenCL backend's table, contexts and public functions. */
#include "opencl_backend.h"

#include <stdlib.h>

static void context_close(gbti_context *base) {
    gbti_cl_context *context = gbti_cl_context_of(base);
    if (context->own_queue)
        gbti_cl.ReleaseCommandQueue(context->own_queue);
    if (context->handle)
        gbti_cl.ReleaseContext(context->handle);
    free(context);
}

/* On a GPU, a free waits for the context's work, which may itself be waiting for another process. So the
 * collector puts the free off until the context is idle. */
static bool view_free_waits(const gbti_view *view) {
    return !view->context->caps.is_cpu;
}

static const gbti_port_ops port_ops = {
    .list_devices = gbti_cl_list_devices,
    .context_close = context_close,
    .open = gbti_cl_port_open,
    .close = gbti_cl_port_close,
    .wait = gbti_cl_port_wait,
    .acquire = gbti_cl_acquire,
    .release = gbti_cl_release,
};

static const gbti_memory_ops memory_ops = {
    .check_view = gbti_cl_check_view,
    .allocate = gbti_cl_allocate,
    .import_memory = gbti_cl_import_memory,
    .view_destroy = gbti_cl_view_destroy,
    .view_free_waits = view_free_waits,
};

static const gbti_transfer_ops transfer_ops = {
    .clear = gbti_cl_clear,
    .copy = gbti_cl_copy,
    .staging_create = gbti_cl_staging_create,
    .staging_destroy = gbti_cl_staging_destroy,
};

static const gbti_semaphore_ops semaphore_ops = {
    .import_handle = gbti_cl_semaphore_import,
    .destroy = gbti_cl_semaphore_destroy,
};

const gbti_backend gbti_opencl_backend = {
    .api = GBT_API_OPENCL,
    .possible_imports = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_CPU_MEMORY,
    .caps = {.waits_within_context = true, .frees_when_idle = true},
    .port = &port_ops,
    .memory = &memory_ops,
    .transfer = &transfer_ops,
    .semaphores = &semaphore_ops,
};

static gbt_status check_desc(const gbt_opencl_desc *desc) {
    GBTI_TRY(gbti_check_flags(desc->flags, GBT_OPENCL_MAKE_CONTEXT, "gbt_opencl_desc.flags"));
    GBTI_TRY(gbti_check_flags(desc->reserved, 0, "gbt_opencl_desc.reserved"));
    if (!desc->queue == !(desc->flags & GBT_OPENCL_MAKE_CONTEXT))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "gbt_opencl_desc needs either a queue or the flag GBT_OPENCL_MAKE_CONTEXT");
    if (desc->queue && desc->device)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_opencl_desc.device goes with GBT_OPENCL_MAKE_CONTEXT");
    return GBT_OK;
}

static gbt_status use_callers_context(gbti_cl_context *context, cl_command_queue queue) {
    cl_context handle;
    GBTI_TRY(
        GBTI_CL(GetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof context->device, &context->device, NULL));
    GBTI_TRY(GBTI_CL(GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof handle, &handle, NULL));
    GBTI_TRY(GBTI_CL(RetainContext, handle));
    context->handle = handle;
    return GBT_OK;
}

static gbt_status make_context(gbt_hub *hub, gbti_cl_context *context, const char *name) {
    gbt_device_info storage;
    cl_platform_id platform;
    gbti_device_choice choice = gbti_hub_device_choice(hub, name, &storage);
    GBTI_TRY(gbti_cl_choose_device(&choice, &context->device));
    GBTI_TRY(GBTI_CL_ASK(context->device, CL_DEVICE_PLATFORM, platform));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    GBTI_CL_MAKE(context->handle, CreateContext, properties, 1, &context->device, NULL, NULL);
    return GBT_OK;
}

gbt_status gbt_opencl_attach(gbt_hub *hub, const gbt_opencl_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_OPENCL, port));
    gbt_opencl_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_opencl_desc"));
    GBTI_TRY(check_desc(&given));
    GBTI_TRY(gbti_cl_load());
    gbti_cl_context *context = gbti_context_new(hub, &gbti_opencl_backend, sizeof *context);
    if (!context)
        return GBTI_NO_MEMORY();
    gbti_context *base = &context->base;
    gbt_status status =
        given.queue ? use_callers_context(context, given.queue) : make_context(hub, context, given.device);
    if (status == GBT_OK)
        status = gbti_cl_state_capabilities(context);
    if (status != GBT_OK) {
        context_close(base);
        return status;
    }
    base->identity[0] = context->handle;
    base->identity[1] = base->caps.imports & GBTI_HANDLE_OPAQUE ? (const void *)context : context->device;
    return gbti_port_attach(hub, base, &given, given.label, given.timeout_ms, port);
}

cl_context gbt_opencl_context(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_OPENCL) == GBT_OK ? gbti_cl_context_of(port->context)->handle
                                                            : NULL;
}

cl_device_id gbt_opencl_device(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_OPENCL) == GBT_OK ? gbti_cl_context_of(port->context)->device
                                                            : NULL;
}

cl_command_queue gbt_opencl_queue(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_OPENCL) == GBT_OK ? gbti_cl_queue_of(port) : NULL;
}

static gbt_status read_object(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    *(cl_mem *)out = ((gbti_cl_view *)view)->object;
    return GBT_OK;
}

static cl_mem object_of(gbt_port *port, gbt_resource resource, gbti_asked_kind kind, const gbti_part *part) {
    cl_mem object = NULL;
    gbti_view_read(port, resource, &(gbti_asked){.api = GBT_API_OPENCL, .kind = kind, .part = part},
                   read_object, &object);
    return object;
}

cl_mem gbt_opencl_buffer(gbt_port *port, gbt_resource buffer) {
    return object_of(port, buffer, GBTI_ASK_BUFFER, NULL);
}

cl_mem gbt_opencl_image(gbt_port *port, gbt_resource texture) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, NULL);
}

cl_mem gbt_opencl_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, &(gbti_part){.plane = plane});
}
