/* Direct3D 12 on Windows: adapters, NT handles, and shared fences. */
#include "d3d12_backend.h"

static PFN_D3D12_CREATE_DEVICE create_device;

static void load_once(void) {
    void *library = gbti_library_open("d3d12.dll");
    if (library)
        create_device = (PFN_D3D12_CREATE_DEVICE)gbti_library_function(library, "D3D12CreateDevice");
}

static gbt_status load(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, load_once);
    return create_device ? GBT_OK
                         : GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "d3d12.dll is missing; it comes with Windows 10");
}

gbt_status gbti_d12_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    GBTI_TRY(load());
    return gbti_dx_list_adapters(GBT_API_D3D12, devices, capacity, count);
}

gbt_status gbti_d12_make_device(gbti_d12_context *context, const gbti_device_choice *choice) {
    IDXGIAdapter1 *adapter;
    GBTI_TRY(load());
    GBTI_TRY(gbti_dx_choose_adapter(GBT_API_D3D12, choice, &adapter));
    HRESULT result = create_device((IUnknown *)adapter, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device,
                                   (void **)&context->device);
    gbti_dx_release(adapter);
    return gbti_dx_check(GBT_API_D3D12, result, "D3D12CreateDevice");
}

/* With no place for the device, the call only tells whether it would succeed. */
gbt_status gbti_d12_check_usable(void) {
    IDXGIAdapter1 *adapter;
    GBTI_TRY(load());
    GBTI_TRY(gbti_dx_choose_adapter(GBT_API_D3D12, &(gbti_device_choice){0}, &adapter));
    HRESULT result = create_device((IUnknown *)adapter, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, NULL);
    gbti_dx_release(adapter);
    return gbti_dx_check(GBT_API_D3D12, result, "D3D12CreateDevice");
}

gbt_status gbti_d12_state_capabilities(gbti_d12_context *context) {
    context->base.caps.has_debugger =
        GetModuleHandleA("renderdoc.dll") || GetModuleHandleA("WinPixGpuCapturer.dll");
    gbti_context *base = &context->base;
    LUID luid;
    context->device->lpVtbl->GetAdapterLuid(context->device, &luid);
    GBTI_TRY(gbti_dx_describe_adapter(GBT_API_D3D12, luid, &base->device));
    base->caps.shares_timelines = ID3D12Device_GetNodeCount(context->device) == 1;
    base->caps.imports = base->caps.shares_timelines ? GBTI_HANDLE_OPAQUE : 0;
    base->caps.memory_reason = base->caps.sync_reason =
        "the adapter links several GPUs, which other APIs cannot match; unlink them";
    base->caps.texture_reads_are_exclusive = true;
    return GBT_OK;
}

gbt_status gbti_d12_check_import(const gbti_d12_context *context, const gbti_spec *spec,
                                 const gbti_allocation *allocation) {
    (void)context, (void)allocation;
    return gbti_dx_check_spec(spec);
}

/* Consumes the handle. */
static gbt_status open_handle(const gbti_d12_context *context, gbti_os_handle handle, const IID *id,
                              void **object) {
    gbt_status status =
        GBTI_D12(OpenSharedHandle, ID3D12Device, context->device, gbti_os_handle_native(handle), id, object);
    gbti_os_handle_close(handle);
    return status;
}

/* The spec may come from another process, or from the caller's guess. */
static gbt_status expect_described(ID3D12Resource *object, const gbti_spec *spec) {
    D3D12_RESOURCE_DESC own = gbti_d12_desc_of(object), wanted = gbti_d12_describe(spec, 0);
    bool is_same = spec->format ? own.Width == wanted.Width && own.Height == wanted.Height &&
                                      own.DepthOrArraySize == wanted.DepthOrArraySize &&
                                      own.MipLevels == wanted.MipLevels && own.SampleDesc.Count == 1 &&
                                      gbti_dx_can_read_as(own.Format, spec->format)
                                : own.Width >= spec->padded_size;
    if (is_same && own.Dimension == wanted.Dimension)
        return GBT_OK;
    if (own.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the handle is of a buffer of %llu bytes, which the description does not fit",
                         (unsigned long long)own.Width);
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                     "the handle is of a %llux%ux%u texture of DXGI_FORMAT %d with %u levels and %u samples, "
                     "which the description does not fit",
                     (unsigned long long)own.Width, own.Height, own.DepthOrArraySize, (int)own.Format,
                     own.MipLevels, own.SampleDesc.Count);
}

gbt_status gbti_d12_import(gbti_d12_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           const gbti_handle *handle, gbti_d12_view *view) {
    if (allocation->os_memory != GBTI_MEMORY_D3D12_HEAP) {
        GBTI_TRY(open_handle(context, handle->os, &IID_ID3D12Resource, (void **)&view->object));
        if (!context->base.is_private_device)
            return GBT_OK;
        gbti_d12_measure(context, view->object, allocation); /* Direct3D 11 does not tell a texture's size. */
        return expect_described(view->object, spec);
    }
    ID3D12Heap *heap;
    GBTI_TRY(open_handle(context, handle->os, &IID_ID3D12Heap, (void **)&heap));
    D3D12_RESOURCE_DESC desc = gbti_d12_describe(spec, 0);
    desc.Flags = (D3D12_RESOURCE_FLAGS)allocation->placed_flags;
    gbt_status status =
        GBTI_D12(CreatePlacedResource, ID3D12Device, context->device, heap, allocation->offset, &desc,
                 D3D12_RESOURCE_STATE_COMMON, NULL, &IID_ID3D12Resource, (void **)&view->object);
    view->heap = heap;
    return status;
}

gbt_status gbti_d12_export(gbti_context *context, void *object, gbti_os_handle *handle) {
    HANDLE made;
    GBTI_TRY(GBTI_D12(CreateSharedHandle, ID3D12Device, gbti_d12_context_of(context)->device, object, NULL,
                      GENERIC_ALL, NULL, &made));
    *handle = gbti_os_handle_of(made, true);
    return GBT_OK;
}

gbt_status gbti_d12_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                     void **semaphore) {
    (void)binary; /* there is no such kind */
    return open_handle(gbti_d12_context_of(context), handle, &IID_ID3D12Fence, semaphore);
}

void gbti_d12_semaphore_destroy(gbti_context *context, void *semaphore) {
    (void)context;
    gbti_dx_release(semaphore);
}

gbt_status gbti_d12_open_sync(gbt_port *port) {
    if (port->semaphore)
        ((gbti_d12_port *)port->native)->fence = gbti_dx_retain(port->semaphore);
    return GBT_OK;
}

gbt_status gbti_d12_enter(gbt_port *port, const gbti_batch *batch) {
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++)
        GBTI_TRY(
            GBTI_D12(Wait, ID3D12CommandQueue, ((gbti_d12_port *)port->native)->queue,
                     wait->semaphore ? wait->semaphore : ((gbti_d12_port *)wait->producer->native)->fence,
                     wait->value));
    return GBT_OK;
}

gbt_status gbti_d12_leave(gbt_port *port, const gbti_batch *batch) {
    for (const gbti_signal *signal = batch->signals; signal < batch->signals + batch->signal_count; signal++)
        GBTI_TRY(GBTI_D12(Signal, ID3D12CommandQueue, ((gbti_d12_port *)port->native)->queue,
                          signal->semaphore, signal->value));
    return GBT_OK;
}
