/* The Direct3D 12 backend's table, contexts and public functions. On Windows it is the private device too,
 * since every other API can import its resources and fences, and it can import no other's. */
#include "d3d12_backend.h"

#include <stdlib.h>

static void context_close(gbti_context *base) {
    gbti_d12_context *context = gbti_d12_context_of(base);
    if (context->beneath)
        context->beneath->backend->port->context_close(context->beneath);
    gbti_dx_release(context->device);
    free(context);
}

/* On `queue`'s device if there is one. */
static gbt_status open_context(gbt_hub *hub, ID3D12CommandQueue *queue, const gbti_device_choice *choice,
                               gbti_context **out) {
    gbti_d12_context *context = gbti_context_new(hub, &gbti_d3d12_backend, sizeof *context);
    if (!context)
        return GBTI_NO_MEMORY();
    gbti_context *base = &context->base;
    gbt_status status =
        queue ? GBTI_D12(GetDevice, ID3D12CommandQueue, queue, &IID_ID3D12Device, (void **)&context->device)
              : gbti_d12_make_device(context, choice);
    if (status == GBT_OK)
        status = gbti_d12_state_capabilities(context);
    if (status != GBT_OK) {
        context_close(base);
        return status;
    }
    base->identity[0] = context->device;
    base->caps.allocates = base->caps.library_made =
        true; /* it is retained, so the caller cannot have destroyed it */
    *out = base;
    return GBT_OK;
}

static gbt_status fence_create(gbti_context *context, bool binary, void **fence) {
    (void)binary; /* there is no such kind */
    return GBTI_D12(CreateFence, ID3D12Device, gbti_d12_context_of(context)->device, 0,
                    D3D12_FENCE_FLAG_SHARED, &IID_ID3D12Fence, fence);
}

static gbt_status fence_value(gbti_context *context, void *fence, uint64_t *value) {
    (void)context;
    *value = ID3D12Fence_GetCompletedValue((ID3D12Fence *)fence);
    return gbti_dx_has_reached(GBT_API_D3D12, *value, 0);
}

static void fence_signal(gbti_context *context, void *fence, uint64_t value) {
    if (gbti_d12_fence_wait(context, fence, value, 0) == GBT_ERROR_TIMEOUT)
        ID3D12Fence_Signal((ID3D12Fence *)fence, value);
}

static gbt_status expect_shared_handles(gbti_context *context) {
    void *fence;
    gbti_os_handle handle;
    if (!context->caps.imports)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s", context->caps.memory_reason);
    GBTI_TRY(fence_create(context, false, &fence));
    gbt_status status = gbti_d12_export(context, fence, &handle);
    if (status == GBT_OK)
        gbti_os_handle_close(handle);
    else
        gbti_error_prefix("this Direct3D 12 has no shared handles: ");
    gbti_dx_release(fence);
    return status;
}

static gbt_status open_private_device(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **out) {
    gbti_context *context;
    GBTI_TRY(open_context(hub, NULL, choice, &context));
    gbt_status status = expect_shared_handles(context);
    if (status != GBT_OK) {
        context_close(context);
        return status;
    }
    context->identity[1] = context; /* an adapter has one device in a process, so the caller's is this one */
    context->caps.exports = GBTI_HANDLE_OPAQUE;
    *out = context;
    return GBT_OK;
}

static const gbti_port_ops port_ops = {
    .list_devices = gbti_d12_list_devices,
    .context_close = context_close,
    .open = gbti_d12_port_open,
    .close = gbti_d12_port_close,
    .wait = gbti_d12_port_wait,
    .acquire = gbti_d12_acquire,
    .release = gbti_d12_release,
};

static const gbti_memory_ops memory_ops = {
    .check_view = gbti_d12_check_view,
    .allocate = gbti_d12_allocate,
    .export_memory = gbti_d12_export_memory,
    .import_memory = gbti_d12_import_memory,
    .view_destroy = gbti_d12_view_destroy,
};

static const gbti_transfer_ops transfer_ops = {
    .clear = gbti_d12_clear,
    .copy = gbti_d12_copy,
    .staging_create = gbti_dx_staging_create,
    .staging_destroy = gbti_dx_staging_destroy,
};

static const gbti_semaphore_ops semaphore_ops = {
    .import_handle = gbti_d12_semaphore_import,
    .destroy = gbti_d12_semaphore_destroy,
};

static const gbti_private_device_ops private_device_ops = {
#ifdef _WIN32
    .check_usable = gbti_d12_check_usable,
#endif
    .open = open_private_device,
    .semaphore_create = fence_create,
    .semaphore_export = gbti_d12_export,
    .semaphore_signal = fence_signal,
    .semaphore_value = fence_value,
    .semaphore_wait = gbti_d12_fence_wait,
};

static const gbti_command_ops command_ops = {
    .resolve_states = gbti_d12_resolve_states,
    .submit = gbti_d12_submit,
};

static const gbti_adoption_ops adoption_ops = {
    .object_of = gbti_d12_object_of,
    .wrap_foreign = gbti_d12_wrap_foreign,
    .export_foreign = gbti_d12_export_foreign,
};

static void set_label(gbti_view *view, const char *label) {
    GBTI_DX_SET_LABEL(ID3D12Resource, ((gbti_d12_view *)view)->object, label);
}

static void begin_group(gbt_port *port, const char *text) {
    enum {
        NARROW_TEXT = 1
    };
    ID3D12CommandQueue_BeginEvent(((gbti_d12_port *)port->native)->queue, NARROW_TEXT, text,
                                  (UINT)strlen(text) + 1);
}

static void end_group(gbt_port *port) {
    ID3D12CommandQueue_EndEvent(((gbti_d12_port *)port->native)->queue);
}

static const gbti_debug_ops debug_ops = {
    .set_label = set_label, .begin_group = begin_group, .end_group = end_group};

const gbti_backend gbti_d3d12_backend = {
    .api = GBT_API_D3D12,
    .possible_imports = GBTI_HANDLE_OPAQUE,
    /* vkd3d lets only one queue wait for a fence's value. */
    .caps = {.waits_within_context = GBTI_IS_WINDOWS},
    .port = &port_ops,
    .memory = &memory_ops,
    .transfer = &transfer_ops,
    .semaphores = &semaphore_ops,
    .private_device = GBTI_IS_WINDOWS ? &private_device_ops : NULL,
    .commands = &command_ops,
    .adoption = &adoption_ops,
    .debug = &debug_ops,
};

gbt_status gbt_d3d12_attach(gbt_hub *hub, const gbt_d3d12_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_D3D12, port));
    gbt_d3d12_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_d3d12_desc"));
    GBTI_TRY(gbti_dx_check_desc(given.flags, given.queue, given.device, given.reserved, "gbt_d3d12_desc",
                                "queue"));
    if (given.queue)
        GBTI_TRY(GBTI_DX_EXPECT(GBT_API_D3D12, given.queue, ID3D12CommandQueue));
    gbt_device_info storage;
    gbti_device_choice choice = gbti_hub_device_choice(hub, given.device, &storage);
    gbti_context *context;
    GBTI_TRY(open_context(hub, given.queue, &choice, &context));
    return gbti_port_attach(hub, context, &given, given.label, given.timeout_ms, port);
}

ID3D12Device *gbt_d3d12_device(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_D3D12) == GBT_OK ? gbti_d12_context_of(port->context)->device
                                                           : NULL;
}

ID3D12CommandQueue *gbt_d3d12_queue(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_D3D12) == GBT_OK ? ((gbti_d12_port *)port->native)->queue : NULL;
}

static gbt_status read_object(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    *(ID3D12Resource **)out = ((gbti_d12_view *)view)->object;
    return GBT_OK;
}

static ID3D12Resource *object_of(gbt_port *port, gbt_resource resource, gbti_asked_kind kind,
                                 const gbti_part *part) {
    ID3D12Resource *object = NULL;
    gbti_view_read(port, resource, &(gbti_asked){.api = GBT_API_D3D12, .kind = kind, .part = part},
                   read_object, &object);
    return object;
}

ID3D12Resource *gbt_d3d12_buffer(gbt_port *port, gbt_resource buffer) {
    return object_of(port, buffer, GBTI_ASK_BUFFER, NULL);
}

ID3D12Resource *gbt_d3d12_texture(gbt_port *port, gbt_resource texture) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, NULL);
}

ID3D12Resource *gbt_d3d12_plane(gbt_port *port, gbt_resource texture, uint32_t plane) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, &(gbti_part){.plane = plane});
}

gbt_status gbt_d3d12_submit(gbt_port *port, const gbt_d3d12_submit_desc *desc) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_D3D12));
    GBTI_REQUIRE(desc);
    gbt_d3d12_submit_desc work;
    GBTI_TRY(gbti_desc_read(&work, sizeof work, desc, "gbt_d3d12_submit_desc"));
    GBTI_TRY(gbti_check_flags(work.reserved, 0, "gbt_d3d12_submit_desc.reserved"));
    if (work.use_count)
        GBTI_REQUIRE(work.uses);
    for (uint32_t i = 0; i < work.list_count; i++)
        if (!work.lists || !work.lists[i] ||
            ID3D12CommandList_GetType(work.lists[i]) != ((gbti_d12_port *)port->native)->type)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "gbt_d3d12_submit_desc.lists[%u] is NULL, or of another type than the queue", i);
    return gbti_hold_and_submit(port, work.uses, work.use_count, &work);
}
