/* A CUDA port: a stream, ordered by a shared timeline where there is one, else by events. */
#include "cuda_backend.h"

#include <stdlib.h>

static gbt_status open_in_context(gbt_port *port, const gbt_cuda_desc *desc) {
    gbti_cu_port *own = port->native;
    gbti_cu_context *context = gbti_cu_context_of(port->context);
    /* The context may have been the caller's so far, and this port counts on it staying. */
    if (desc && desc->flags & GBT_CUDA_PRIMARY_CONTEXT && !context->retains_primary) {
        CUcontext primary;
        GBTI_TRY(GBTI_CU(cuDevicePrimaryCtxRetain, &primary, context->device));
        context->retains_primary = true;
    }
    if (!desc || desc->flags & GBT_CUDA_MAKE_STREAM) {
        GBTI_TRY(GBTI_CU(cuStreamCreate, &own->stream, CU_STREAM_NON_BLOCKING));
        own->owns_stream = true;
    } else {
        own->stream = desc->stream;
    }
    for (size_t i = 0; (!port->semaphore || port->is_copy_queue) && i < GBTI_CU_EVENTS; i++)
        GBTI_TRY(GBTI_CU(cuEventCreate, &own->events[i], CU_EVENT_DISABLE_TIMING));
    if (!port->semaphore)
        GBTI_TRY(GBTI_CU(cuEventCreate, &own->milestone, CU_EVENT_DISABLE_TIMING));
    gbti_cu_probe_prepare(&context->probe);
    port->queue = own->stream == CU_STREAM_LEGACY ? NULL : own->stream;
    port->observer = port->semaphore ? GBTI_OBSERVE_TIMELINE : GBTI_OBSERVE_BACKEND;
    return GBT_OK;
}

static gbt_status open_port(gbt_port *port, const gbt_cuda_desc *desc) {
    GBTI_CU_RETURN_IN(port->context, open_in_context(port, desc));
}

gbt_status gbti_cu_port_open(gbt_port *port, const void *desc) {
    port->native = calloc(1, sizeof(gbti_cu_port));
    if (!port->native)
        return GBTI_NO_MEMORY();
    gbti_mutex_init(&((gbti_cu_port *)port->native)->milestone_lock, 0);
    gbt_status status = open_port(port, desc);
    if (status != GBT_OK)
        gbti_cu_port_close(port);
    return status;
}

void gbti_cu_port_close(gbt_port *port) {
    gbti_cu_port *own = port->native;
    gbti_cu_scope scope;
    if (gbti_cu_enter_to_free(port->context, &scope)) {
        for (size_t i = 0; i < GBTI_CU_EVENTS && own->events[i]; i++)
            gbti_cu.cuEventDestroy(own->events[i]);
        if (own->milestone)
            gbti_cu.cuEventDestroy(own->milestone);
        if (own->owns_stream)
            gbti_cu.cuStreamDestroy(own->stream);
        gbti_cu_leave(&scope, GBT_OK);
    }
    gbti_mutex_destroy(&own->milestone_lock);
    free(own);
}

gbt_status gbti_cu_expect_no_capture(CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = gbti_cu.cuStreamIsCapturing(stream, &capture);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "its stream is part of a graph capture, and a hand-off cannot be "
                         "replayed; acquire and release around the graph's launch");
    return gbti_cu_check(result, "cuStreamIsCapturing");
}

static CUevent event_for(const gbt_port *port, uint64_t value) {
    return ((gbti_cu_port *)port->native)->events[value % GBTI_CU_EVENTS];
}

/* Gives the last milestone reached, and then moves it to `next` unless that is 0. */
static uint64_t pass_milestone(gbti_cu_port *own, uint64_t next) {
    gbti_mutex_lock(&own->milestone_lock);
    if (gbti_cu.cuEventQuery(own->milestone) == CUDA_SUCCESS) {
        own->reached = own->milestone_value;
        if (next && gbti_cu.cuEventRecord(own->milestone, own->stream) == CUDA_SUCCESS)
            own->milestone_value = next;
    }
    uint64_t reached = own->reached;
    gbti_mutex_unlock(&own->milestone_lock);
    return reached;
}

/* cuEventSynchronize has no timeout. */
static gbt_status poll(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    for (uint64_t start = gbti_now_ns();; gbti_back_off(start)) {
        CUresult result = gbti_cu.cuEventQuery(event_for(port, value));
        if (result == CUDA_ERROR_NOT_READY && value <= pass_milestone(port->native, 0))
            return GBT_OK;
        if (result != CUDA_ERROR_NOT_READY)
            return gbti_cu_check(result, "cuEventQuery");
        if (gbti_now_ns() - start >= timeout_ns)
            return GBT_ERROR_TIMEOUT;
    }
}

gbt_status gbti_cu_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    GBTI_CU_RETURN_IN(port->context, poll(port, value, timeout_ns));
}

static gbt_status import_semaphore(gbti_context *context, bool binary, gbti_os_handle handle,
                                   CUexternalSemaphore *semaphore) {
#ifdef _WIN32
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC desc = {
        gbti_private_api_of(context->hub)->has_d3d12_handles ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE
        : !binary                       ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32
        : gbti_os_handle_is_kmt(handle) ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT
                                        : CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32,
        .handle.win32.handle = gbti_os_handle_native(handle)};
#else
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC desc = {binary
                                                    ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD
                                                    : CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
                                                .handle.fd = handle};
#endif
    GBTI_CU_RETURN_IN(context, GBTI_CU(cuImportExternalSemaphore, semaphore, &desc));
}

gbt_status gbti_cu_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                    void **semaphore) {
    gbti_cu_semaphore *imported = calloc(1, sizeof *imported);
    gbt_status status =
        imported ? import_semaphore(context, binary, handle, &imported->external) : GBTI_NO_MEMORY();
    if (status == GBT_OK)
        *semaphore = imported;
    else
        free(imported);
    (status == GBT_OK ? gbti_os_handle_imported : gbti_os_handle_close)(handle);
    return status;
}

void gbti_cu_semaphore_destroy(gbti_context *context, void *semaphore) {
    gbti_cu_semaphore *own = semaphore;
    gbti_cu_scope scope;
#ifndef _WIN32
    if (own->counter)
        gbti_cu_counter_close(context, own);
#endif
    if (own->external && gbti_cu_enter_to_free(context, &scope)) {
        gbti_cu.cuDestroyExternalSemaphore(own->external);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(own);
}

static gbt_status enqueue_wait(CUstream stream, const gbti_wait *wait) {
    const gbti_cu_semaphore *semaphore = wait->semaphore;
    if (!semaphore)
        return GBTI_CU(cuStreamWaitEvent, stream, event_for(wait->producer, wait->value), 0);
    if (semaphore->counter)
        return GBTI_CU(cuStreamWaitValue64, stream, semaphore->counter_address, wait->value,
                       CU_STREAM_WAIT_VALUE_GEQ);
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS value = {.params.fence.value = wait->binary ? 0 : wait->value};
    return GBTI_CU(cuWaitExternalSemaphoresAsync, &semaphore->external, &value, 1, stream);
}

static gbt_status enqueue_waits(CUstream stream, const gbti_batch *batch) {
    for (uint32_t i = 0; i < batch->wait_count; i++)
        GBTI_TRY(enqueue_wait(stream, &batch->waits[i]));
    return GBT_OK;
}

/* The view of the shared memory. */
static gbti_view *shared_view(const gbti_claim *claim) {
    return claim->view->twin ? claim->view->twin : claim->view;
}

static bool reserve_list(gbt_port *port, const gbti_batch *batch) {
    return gbti_scratch_reserve(&port->scratch,
                                (size_t)batch->claim_count * GBTI_MAX_PLANES * sizeof(CUgraphicsResource));
}

/* Puts the batch's registrations in the port's scratch memory, and gives their number. */
static unsigned list_registered(gbt_port *port, const gbti_batch *batch) {
    CUgraphicsResource *list = port->scratch.data;
    unsigned count = 0;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        for (gbti_view *view = shared_view(&batch->claims[i]); view; view = view->next_plane)
            if (((gbti_cu_view *)view)->registered)
                list[count++] = ((gbti_cu_view *)view)->registered;
    return count;
}

static gbt_status set_map_flags(const gbti_claim *claim) {
    unsigned flags = claim->access == GBT_READ      ? CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY
                     : claim->access == GBT_DISCARD ? CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD
                                                    : CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE;
    for (gbti_view *plane = shared_view(claim); plane; plane = plane->next_plane) {
        gbti_cu_view *view = (gbti_cu_view *)plane;
        if (view->registered && flags != view->map_flags)
            GBTI_TRY(GBTI_CU(cuGraphicsResourceSetMapFlags, view->registered, flags));
        view->map_flags = flags;
    }
    return GBT_OK;
}

/* A texture's arrays are fetched when they are asked for. */
static gbt_status fetch_mapping(gbti_cu_view *view) {
    size_t size;
    if (!view->registered || view->base.spec->kind != GBT_KIND_BUFFER)
        return GBT_OK;
    return GBTI_CU(cuGraphicsResourceGetMappedPointer, &view->pointer, &size, view->registered);
}

static void note_mapper(const gbti_batch *batch, const gbt_port *mapper) {
    for (uint32_t i = 0; i < batch->claim_count; i++)
        for (gbti_view *view = shared_view(&batch->claims[i]); view; view = view->next_plane)
            if (((gbti_cu_view *)view)->registered) /* no other port holds such a one */
                ((gbti_cu_view *)view)->mapper = mapper;
}

static gbt_status unmap(gbt_port *port, const gbti_batch *batch, CUstream stream) {
    GBTI_TRY(GBTI_CU(cuGraphicsUnmapResources, list_registered(port, batch), port->scratch.data, stream));
    note_mapper(batch, NULL);
    return GBT_OK;
}

static gbt_status map(gbt_port *port, const gbti_batch *batch, CUstream stream) {
    CUgraphicsResource *registered = port->scratch.data;
    unsigned count = list_registered(port, batch);
    for (uint32_t i = 0; i < batch->claim_count; i++)
        GBTI_TRY(set_map_flags(&batch->claims[i]));
    GBTI_TRY(GBTI_CU(cuGraphicsMapResources, count, registered, stream));
    note_mapper(batch, port);
    gbt_status status = GBT_OK;
    for (uint32_t i = 0; status == GBT_OK && i < batch->claim_count; i++)
        status = fetch_mapping((gbti_cu_view *)shared_view(&batch->claims[i]));
    if (status != GBT_OK && unmap(port, batch, stream) != GBT_OK)
        return gbti_error_restate(GBT_ERROR_DRIVER);
    return status;
}

/* A binary semaphore takes the value 0. */
static gbt_status enqueue_signal(const gbti_cu_semaphore *semaphore, uint64_t value, CUstream stream) {
    if (semaphore->counter)
        return GBTI_CU(cuStreamWriteValue64, stream, semaphore->counter_address, value,
                       CU_STREAM_WRITE_VALUE_DEFAULT);
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.params.fence.value = value};
    return GBTI_CU(cuSignalExternalSemaphoresAsync, &semaphore->external, &signal, 1, stream);
}

static gbt_status signal_release(gbt_port *port, const gbti_batch *batch, gbti_cu_scope *scope) {
    gbti_cu_port *own = port->native;
    for (uint32_t i = 0; i < batch->signal_count; i++)
        GBTI_TRY(enqueue_signal(batch->signals[i].semaphore, batch->signals[i].value, own->stream));
    if (port->semaphore)
        GBTI_TRY(enqueue_signal(port->semaphore, batch->value, own->stream));
    if (port->semaphore && !port->is_copy_queue)
        return GBT_OK;
    if (own->milestone && batch->value % GBTI_CU_EVENTS == 0) {
        gbti_cu_relax(scope);
        pass_milestone(own, batch->value);
    }
    return GBTI_CU(cuEventRecord, event_for(port, batch->value), own->stream);
}

static gbt_status copy_twins(CUstream stream, const gbti_batch *batch, bool acquiring) {
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++) {
        if (acquiring && claim->copy_in)
            GBTI_TRY(gbti_cu_enqueue_view_copy(stream, claim->view, claim->view->twin));
        if (!acquiring && claim->view->twin && claim->access != GBT_READ)
            GBTI_TRY(gbti_cu_enqueue_view_copy(stream, claim->view->twin, claim->view));
    }
    return GBT_OK;
}

static gbt_status enter(gbt_port *port, const gbti_batch *batch, bool mapping, bool *has_begun) {
    CUstream stream = ((gbti_cu_port *)port->native)->stream;
    *has_begun = batch->wait_count;
    GBTI_TRY(enqueue_waits(stream, batch));
    if (mapping)
        GBTI_TRY(map(port, batch, stream));
    *has_begun = true;
    return copy_twins(stream, batch, true);
}

static gbt_status leave(gbt_port *port, const gbti_batch *batch, bool mapping, gbti_cu_scope *scope) {
    CUstream stream = ((gbti_cu_port *)port->native)->stream;
    GBTI_TRY(enqueue_waits(stream, batch));
    GBTI_TRY(copy_twins(stream, batch, false));
    if (mapping)
        GBTI_TRY(unmap(port, batch, stream));
    GBTI_TRY(gbti_keyed_give(port, batch));
    return signal_release(port, batch, scope);
}

/* One that fails half way cannot be tried again: a binary semaphore would be used twice. */
static gbt_status hand_off(gbt_port *port, const gbti_batch *batch, bool acquiring, gbti_cu_scope *scope) {
    GBTI_TRY(gbti_cu_expect_no_capture(((gbti_cu_port *)port->native)->stream));
    bool mapping = false, has_begun = true;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        mapping |= shared_view(&batch->claims[i])->route == GBT_MEMORY_REGISTERED;
    if (mapping && !reserve_list(port, batch))
        return GBT_ERROR_OUT_OF_MEMORY;
    if (mapping)
        gbti_cu_relax(scope);
    gbt_status status =
        acquiring ? enter(port, batch, mapping, &has_begun) : leave(port, batch, mapping, scope);
    return status != GBT_OK && has_begun ? gbti_error_restate(GBT_ERROR_DRIVER) : status;
}

gbt_status gbti_cu_acquire(gbt_port *port, const gbti_batch *batch) {
    gbti_cu_scope scope;
    GBTI_TRY(gbti_cu_enter_to_enqueue(port->context, &scope));
    return gbti_cu_leave(&scope, hand_off(port, batch, true, &scope));
}

gbt_status gbti_cu_release(gbt_port *port, const gbti_batch *batch) {
    gbti_cu_scope scope;
    GBTI_TRY(gbti_cu_enter_to_enqueue(port->context, &scope));
    return gbti_cu_leave(&scope, hand_off(port, batch, false, &scope));
}
