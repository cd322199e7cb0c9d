/* A Direct3D 11 port: the immediate context, ordered by fences and keyed mutexes. */
#include "d3d11_backend.h"

#include <stdlib.h>

gbt_status gbti_d11_port_open(gbt_port *port, const void *desc) {
    (void)desc;
    gbti_d11_port *own = calloc(1, sizeof *own);
    if (!own)
        return GBTI_NO_MEMORY();
    gbt_status status = port->semaphore
                            ? GBT_OK
                            : GBTI_D11(CreateQuery, ID3D11Device, gbti_d11_context_of(port->context)->device,
                                       &(D3D11_QUERY_DESC){D3D11_QUERY_EVENT}, &own->event);
    if (status != GBT_OK) {
        free(own);
        return status;
    }
    gbti_mutex_init(&own->lock, 0);
    port->native = own;
    port->observer = GBTI_OBSERVE_BACKEND;
    return GBT_OK;
}

void gbti_d11_port_close(gbt_port *port) {
    gbti_d11_port *own = port->native;
    gbti_d11_downloads_free(own);
    gbti_dx_release(own->event);
    gbti_mutex_destroy(&own->lock);
    free(own);
}

static gbt_status expect_device(const gbt_port *port) {
    return GBTI_D11(GetDeviceRemovedReason, ID3D11Device, gbti_d11_context_of(port->context)->device);
}

/* Under the lock. */
static gbt_status ask_event(const gbt_port *port) {
    gbti_d11_port *own = port->native;
    ID3D11DeviceContext *immediate = gbti_d11_context_of(port->context)->immediate;
    if (!own->event_value) {
        own->event_value = own->released;
        ID3D11DeviceContext_End(immediate, (ID3D11Asynchronous *)own->event);
        ID3D11DeviceContext_Flush(immediate);
    }
    HRESULT result = ID3D11DeviceContext_GetData(immediate, (ID3D11Asynchronous *)own->event, NULL, 0, 0);
    if (result == S_OK) {
        own->reached = own->event_value;
        own->event_value = 0;
    }
    return gbti_dx_check(GBT_API_D3D11, result, "GetData");
}

/* Under the lock. */
static gbt_status poll(const gbt_port *port, uint64_t value) {
    gbti_d11_port *own = port->native;
    GBTI_TRY(expect_device(port));
    if (port->semaphore)
        own->reached = ID3D11Fence_GetCompletedValue((ID3D11Fence *)port->semaphore);
    else if (own->reached < value && value <= own->released)
        GBTI_TRY(ask_event(port));
    GBTI_TRY(gbti_dx_has_reached(GBT_API_D3D11, own->reached, value));
    return gbti_d11_end_downloads(port);
}

gbt_status gbti_d11_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    gbti_d11_port *own = port->native;
    for (uint64_t start = gbti_now_ns();; gbti_back_off(start)) {
        gbti_mutex_lock(&own->lock);
        gbt_status status = poll(port, value);
        gbti_mutex_unlock(&own->lock);
        if (status != GBT_ERROR_TIMEOUT || gbti_now_ns() - start >= timeout_ns)
            return status;
    }
}

gbt_status gbti_d11_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle,
                                     void **semaphore) {
    (void)binary; /* there is no such kind */
    gbt_status status = GBTI_D11(OpenSharedFence, ID3D11Device5, gbti_d11_context_of(base)->device_5,
                                 gbti_os_handle_native(handle), &IID_ID3D11Fence, semaphore);
    gbti_os_handle_close(handle);
    return status;
}

void gbti_d11_semaphore_destroy(gbti_context *base, void *semaphore) {
    (void)base;
    gbti_dx_release(semaphore);
}

/* Timing out, and finding it abandoned, both pass for success with SUCCEEDED. */
gbt_status gbti_d11_mutex_take(gbt_port *port, gbti_view *view, uint64_t key, uint32_t timeout_ms) {
    (void)port;
    IDXGIKeyedMutex *mutex = ((gbti_d11_view *)view)->mutex;
    ((gbti_d11_view *)view)->undo_key = key;
    HRESULT result = mutex ? IDXGIKeyedMutex_AcquireSync(mutex, key, timeout_ms) : S_OK;
    if (result == WAIT_ABANDONED)
        return GBTI_FAIL(GBT_ERROR_PEER_LOST,
                         "a keyed mutex was abandoned by its holder; create the texture anew");
    return result == WAIT_TIMEOUT ? GBT_ERROR_TIMEOUT : gbti_dx_check(GBT_API_D3D11, result, "AcquireSync");
}

gbt_status gbti_d11_mutex_give(gbt_port *port, gbti_view *view, uint64_t key) {
    (void)port;
    IDXGIKeyedMutex *mutex = ((gbti_d11_view *)view)->mutex;
    return mutex ? GBTI_D11(ReleaseSync, IDXGIKeyedMutex, mutex, key) : GBT_OK;
}

static void copy_with_twin(const gbti_d11_context *context, const gbti_d11_view *view, bool to_twin) {
    if (view->is_redrawn) {
        gbti_d11_redraw_run(view, to_twin);
        return;
    }
    const gbti_spec *spec = view->base.spec;
    ID3D11Resource *twin = ((const gbti_d11_view *)view->base.twin)->object;
    gbti_d11_predication before = gbti_d11_suspend_predication(context->immediate);
    if (view->is_multisampled)
        for (UINT layer = 0; layer < spec->layers; layer++)
            ID3D11DeviceContext_ResolveSubresource(context->immediate, twin, layer, view->object, layer,
                                                   (DXGI_FORMAT)spec->format->dxgi);
    else
        ID3D11DeviceContext_CopyResource(context->immediate, to_twin ? twin : view->object,
                                         to_twin ? view->object : twin);
    gbti_d11_resume_predication(context->immediate, before);
}

static gbt_status enter(gbt_port *port, const gbti_batch *batch) {
    const gbti_d11_context *context = gbti_d11_context_of(port->context);
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++)
        GBTI_TRY(GBTI_D11(Wait, ID3D11DeviceContext4, context->immediate_4, wait->semaphore, wait->value));
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (claim->copy_in)
            copy_with_twin(context, (gbti_d11_view *)claim->view, false);
    return expect_device(port);
}

static gbt_status leave(gbt_port *port, const gbti_batch *batch) {
    const gbti_d11_context *context = gbti_d11_context_of(port->context);
    gbti_d11_port *own = port->native;
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (claim->view->twin && claim->access != GBT_READ)
            copy_with_twin(context, (gbti_d11_view *)claim->view, true);
    GBTI_TRY(gbti_keyed_give(port, batch));
    for (const gbti_signal *signal = batch->signals; signal < batch->signals + batch->signal_count; signal++)
        GBTI_TRY(
            GBTI_D11(Signal, ID3D11DeviceContext4, context->immediate_4, signal->semaphore, signal->value));
    if (port->semaphore)
        GBTI_TRY(GBTI_D11(Signal, ID3D11DeviceContext4, context->immediate_4, port->semaphore, batch->value));
    ID3D11DeviceContext_Flush(
        context->immediate); /* with no fence too: a device outside the hub may read it */
    gbti_mutex_lock(&own->lock);
    own->released = batch->value;
    gbti_mutex_unlock(&own->lock);
    return expect_device(port);
}

gbt_status gbti_d11_acquire(gbt_port *port, const gbti_batch *batch) {
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        gbti_d11_view *view = (gbti_d11_view *)batch->claims[i].view;
        gbt_status status = view->is_redrawn && !view->redraw ? gbti_d11_redraw_prepare(view) : GBT_OK;
        /* Nothing is queued yet, and a driver's error would mark the port as lost. */
        GBTI_TRY(status == GBT_ERROR_DRIVER ? gbti_error_restate(GBT_ERROR_UNSUPPORTED) : status);
    }
    /* Here and in a release, any failure has left a part of the hand-off in the queue. */
    return enter(port, batch) == GBT_OK ? GBT_OK : gbti_error_restate(GBT_ERROR_DRIVER);
}

gbt_status gbti_d11_release(gbt_port *port, const gbti_batch *batch) {
    return leave(port, batch) == GBT_OK ? GBT_OK : gbti_error_restate(GBT_ERROR_DRIVER);
}
