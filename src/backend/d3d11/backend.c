/* The Direct3D 11 backend's table, contexts and public functions. */
#include "d3d11_backend.h"

#include <stdlib.h>

static PFN_D3D11_CREATE_DEVICE create_device;

/* Kept with a device, which several hubs may have attached. */
typedef struct protection_count {
    uint32_t users;
    BOOL was_on;
} protection_count;
static const GUID protection_key = {
    0x67707562, 0x6174, 0x6F6E, {0x9A, 0x41, 0x5C, 0x0E, 0xD3, 0xD1, 0x10, 0x01}};
static gbti_mutex protection_lock;

static void load_once(void) {
    gbti_mutex_init(&protection_lock, 0);
    void *library = gbti_library_open("d3d11.dll");
    if (library)
        create_device = (PFN_D3D11_CREATE_DEVICE)gbti_library_function(library, "D3D11CreateDevice");
}

static gbt_status load(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, load_once);
    return create_device ? GBT_OK : GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "d3d11.dll is missing");
}

static gbt_status list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    GBTI_TRY(load());
    return gbti_dx_list_adapters(GBT_API_D3D11, devices, capacity, count);
}

static gbt_status protect(const gbti_d11_context *context, bool wanted) {
    protection_count count = {0};
    UINT size = sizeof count;
    gbti_mutex_lock(&protection_lock);
    ID3D11Device_GetPrivateData(context->device, &protection_key, &size, &count);
    bool is_first = wanted && !count.users++;
    if (is_first)
        count.was_on = ID3D11Multithread_SetMultithreadProtected(context->protection, TRUE);
    bool is_last = !wanted && count.users && !--count.users;
    HRESULT result = ID3D11Device_SetPrivateData(context->device, &protection_key, sizeof count, &count);
    if (SUCCEEDED(result) ? is_last : is_first) /* a count that stays too high only keeps it on */
        ID3D11Multithread_SetMultithreadProtected(context->protection, count.was_on);
    gbti_mutex_unlock(&protection_lock);
    return wanted ? gbti_dx_check(GBT_API_D3D11, result, "SetPrivateData") : GBT_OK;
}

static void context_close(gbti_context *base) {
    gbti_d11_context *context = gbti_d11_context_of(base);
    if (context->is_protected)
        protect(context, false);
    gbti_d11_pipeline_free(&context->pipeline);
    void *held[] = {context->annotation, context->immediate_4, context->device_5, context->device_1,
                    context->protection, context->immediate,   context->device};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        gbti_dx_release(held[i]);
    free(context);
}

static const gbti_port_ops port_ops = {
    .list_devices = list_devices,
    .context_close = context_close,
    .open = gbti_d11_port_open,
    .close = gbti_d11_port_close,
    .wait = gbti_d11_port_wait,
    .acquire = gbti_d11_acquire,
    .release = gbti_d11_release,
};

static const gbti_memory_ops memory_ops = {
    .check_view = gbti_d11_check_view,
    .allocate = gbti_d11_allocate,
    .export_memory = gbti_d11_export_memory,
    .import_memory = gbti_d11_import_memory,
    .view_destroy = gbti_d11_view_destroy,
};

static const gbti_transfer_ops transfer_ops = {
    .clear = gbti_d11_clear,
    .copy = gbti_d11_copy,
    .staging_create = gbti_dx_staging_create,
    .staging_destroy = gbti_dx_staging_destroy,
};

static const gbti_semaphore_ops semaphore_ops = {
    .import_handle = gbti_d11_semaphore_import,
    .destroy = gbti_d11_semaphore_destroy,
};

static const gbti_adoption_ops adoption_ops = {
    .object_of = gbti_d11_object_of,
    .wrap_foreign = gbti_d11_wrap_foreign,
    .export_foreign = gbti_d11_export_foreign,
};

static const gbti_keyed_mutex_ops keyed_mutex_ops = {
    .take = gbti_d11_mutex_take,
    .give = gbti_d11_mutex_give,
};

static void set_label(gbti_view *view, const char *label) {
    GBTI_DX_SET_LABEL(ID3D11Resource, ((gbti_d11_view *)view)->object, label);
}

static void begin_group(gbt_port *port, const char *text) {
    wchar_t wide[512] = {0};
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, sizeof wide / sizeof *wide - 1);
    ID3DUserDefinedAnnotation_BeginEvent(gbti_d11_context_of(port->context)->annotation, wide);
}

static void end_group(gbt_port *port) {
    ID3DUserDefinedAnnotation_EndEvent(gbti_d11_context_of(port->context)->annotation);
}

static const gbti_debug_ops debug_ops = {
    .set_label = set_label, .begin_group = begin_group, .end_group = end_group};

const gbti_backend gbti_d3d11_backend = {
    .api = GBT_API_D3D11,
    .possible_imports = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_KEYED,
    .port = &port_ops,
    .memory = &memory_ops,
    .transfer = &transfer_ops,
    .semaphores = &semaphore_ops,
    .adoption = &adoption_ops,
    .debug = &debug_ops,
    .keyed_mutex = &keyed_mutex_ops,
};

static gbt_status find_device(gbt_hub *hub, const gbt_d3d11_desc *desc, gbti_d11_context *context) {
    if (desc->context) {
        GBTI_TRY(GBTI_DX_EXPECT(GBT_API_D3D11, desc->context, ID3D11DeviceContext));
        if (ID3D11DeviceContext_GetType(desc->context) != D3D11_DEVICE_CONTEXT_IMMEDIATE)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "a deferred context has no queue; give the immediate one");
        context->immediate = gbti_dx_retain(desc->context);
        ID3D11DeviceContext_GetDevice(desc->context, &context->device);
        return GBT_OK;
    }
    gbt_device_info storage;
    gbti_device_choice choice = gbti_hub_device_choice(hub, desc->device, &storage);
    IDXGIAdapter1 *adapter;
    GBTI_TRY(gbti_dx_choose_adapter(GBT_API_D3D11, &choice, &adapter));
    HRESULT result = create_device((IDXGIAdapter *)adapter, D3D_DRIVER_TYPE_UNKNOWN, NULL,
                                   D3D11_CREATE_DEVICE_BGRA_SUPPORT, NULL, 0, D3D11_SDK_VERSION,
                                   &context->device, NULL, &context->immediate);
    gbti_dx_release(adapter);
    return gbti_dx_check(GBT_API_D3D11, result, "D3D11CreateDevice");
}

static gbt_status describe(gbti_d11_context *context) {
    IDXGIDevice *device;
    IDXGIAdapter *adapter;
    DXGI_ADAPTER_DESC desc;
    GBTI_TRY(GBTI_D11(QueryInterface, ID3D11Device, context->device, &IID_IDXGIDevice, (void **)&device));
    gbt_status status = GBTI_D11(GetAdapter, IDXGIDevice, device, &adapter);
    gbti_dx_release(device);
    GBTI_TRY(status);
    status = GBTI_D11(GetDesc, IDXGIAdapter, adapter, &desc);
    gbti_dx_release(adapter);
    GBTI_TRY(status);
    return gbti_dx_describe_adapter(GBT_API_D3D11, desc.AdapterLuid, &context->base.device);
}

static gbt_status state_capabilities(gbti_d11_context *context) {
    gbti_context *base = &context->base;
    if (!(ID3D11Device_GetCreationFlags(context->device) & D3D11_CREATE_DEVICE_SINGLETHREADED))
        GBTI_TRY(
            gbti_dx_query(GBT_API_D3D11, context->immediate, &IID_ID3D11Multithread, &context->protection));
    if (!context->protection)
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "the device has no multithread protection; create it without D3D11_CREATE_DEVICE_SINGLETHREADED");
    GBTI_TRY(protect(context, true));
    context->is_protected = true;
    GBTI_TRY(describe(context));
    GBTI_TRY(gbti_dx_query(GBT_API_D3D11, context->device, &IID_ID3D11Device1, &context->device_1));
    GBTI_TRY(gbti_dx_query(GBT_API_D3D11, context->device, &IID_ID3D11Device5, &context->device_5));
    GBTI_TRY(
        gbti_dx_query(GBT_API_D3D11, context->immediate, &IID_ID3D11DeviceContext4, &context->immediate_4));
    GBTI_TRY(gbti_dx_query(GBT_API_D3D11, context->immediate, &IID_ID3DUserDefinedAnnotation,
                           &context->annotation));
    base->caps.has_debugger = context->annotation && ID3DUserDefinedAnnotation_GetStatus(context->annotation);
    base->identity[0] = context->device;
    base->caps.allocates = base->caps.library_made =
        true;                       /* it is retained, so the caller cannot have destroyed it */
    base->caps.needs_caller = true; /* it may be single-threaded */
    base->caps.texture_reads_are_exclusive = true;
    base->caps.exports = GBTI_HANDLE_D3D11_OBJECT;
    base->caps.imports = context->device_1 ? GBTI_HANDLE_OPAQUE | GBTI_HANDLE_KEYED : 0;
    base->caps.memory_reason = "it needs Direct3D 11.1; update Windows";
    /* A driver may have these interfaces and no fences. The trial of an import finds that out. */
    base->caps.shares_timelines = context->device_5 && context->immediate_4;
    base->caps.sync_reason = "this Direct3D 11 has no ID3D11Fence; update Windows and the GPU's driver";
    if (!gbti_private_api_of(base->hub)->has_d3d12_handles) {
        base->caps.imports &= ~(uint32_t)GBTI_HANDLE_OPAQUE;
        base->caps.shares_timelines = false;
        base->caps.memory_reason = base->caps.sync_reason =
            "it shares through Direct3D 12, which is unusable or in the hub's disabled_apis";
    }
    base->caps.allocates_keyed = context->device_1;
    return GBT_OK;
}

gbt_status gbt_d3d11_attach(gbt_hub *hub, const gbt_d3d11_desc *desc, gbt_port **port) {
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_D3D11, port));
    gbt_d3d11_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_d3d11_desc"));
    GBTI_TRY(gbti_dx_check_desc(given.flags, given.context, given.device, given.reserved, "gbt_d3d11_desc",
                                "context"));
    GBTI_TRY(load());
    gbti_d11_context *context = gbti_context_new(hub, &gbti_d3d11_backend, sizeof *context);
    if (!context)
        return GBTI_NO_MEMORY();
    gbt_status status = find_device(hub, &given, context);
    if (status == GBT_OK)
        status = state_capabilities(context);
    if (status != GBT_OK) {
        context_close(&context->base);
        return status;
    }
    return gbti_port_attach(hub, &context->base, &given, given.label, given.timeout_ms, port);
}

ID3D11Device *gbt_d3d11_device(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_D3D11) == GBT_OK ? gbti_d11_context_of(port->context)->device
                                                           : NULL;
}

ID3D11DeviceContext *gbt_d3d11_context(gbt_port *port) {
    return gbti_port_expect(port, GBT_API_D3D11) == GBT_OK ? gbti_d11_context_of(port->context)->immediate
                                                           : NULL;
}

static gbt_status read_object(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    *(void **)out = ((gbti_d11_view *)view)->object;
    return GBT_OK;
}

static void *object_of(gbt_port *port, gbt_resource resource, gbti_asked_kind kind, const gbti_part *part) {
    void *object = NULL;
    gbti_view_read(port, resource, &(gbti_asked){.api = GBT_API_D3D11, .kind = kind, .part = part},
                   read_object, &object);
    return object;
}

ID3D11Buffer *gbt_d3d11_buffer(gbt_port *port, gbt_resource buffer) {
    return object_of(port, buffer, GBTI_ASK_BUFFER, NULL);
}

ID3D11Resource *gbt_d3d11_texture(gbt_port *port, gbt_resource texture) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, NULL);
}

ID3D11Resource *gbt_d3d11_plane(gbt_port *port, gbt_resource texture, uint32_t plane) {
    return object_of(port, texture, GBTI_ASK_TEXTURE, &(gbti_part){.plane = plane});
}
