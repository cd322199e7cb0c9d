/* A Direct3D 12 port: a queue, and the states in which it takes and gives back resources. */
#include "d3d12_backend.h"

#include <stdlib.h>

gbt_status gbti_d12_make_queue(const gbti_d12_context *context, ID3D12CommandQueue **queue) {
    return GBTI_D12(CreateCommandQueue, ID3D12Device, context->device,
                    &(D3D12_COMMAND_QUEUE_DESC){D3D12_COMMAND_LIST_TYPE_DIRECT}, &IID_ID3D12CommandQueue,
                    (void **)queue);
}

static gbt_status open_port(gbt_port *port, const gbt_d3d12_desc *desc) {
    gbti_d12_port *own = port->native;
    const gbti_d12_context *context = gbti_d12_context_of(port->context);
    if (desc && desc->queue)
        own->queue = gbti_dx_retain(desc->queue);
    else
        GBTI_TRY(gbti_d12_make_queue(context, &own->queue));
    D3D12_COMMAND_QUEUE_DESC queue;
    own->queue->lpVtbl->GetDesc(own->queue, &queue);
    own->type = queue.Type;
    if (own->type > D3D12_COMMAND_LIST_TYPE_COPY)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the queue is of type %d, not a direct, compute or copy queue", (int)own->type);
    port->queue = own->queue;
    port->observer = GBTI_OBSERVE_BACKEND;
    GBTI_TRY(gbti_d12_open_sync(port));
    if (own->fence || own->beneath)
        return GBT_OK;
    return GBTI_D12(CreateFence, ID3D12Device, context->device, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence,
                    (void **)&own->fence);
}

gbt_status gbti_d12_port_open(gbt_port *port, const void *desc) {
    gbti_d12_port *own = port->native = calloc(1, sizeof *own);
    if (!own)
        return GBTI_NO_MEMORY();
    gbti_mutex_init(&own->lock, 0);
    gbt_status status = open_port(port, desc);
    if (status != GBT_OK)
        gbti_d12_port_close(port);
    return status;
}

void gbti_d12_port_close(gbt_port *port) {
    gbti_d12_port *own = port->native;
    gbti_d12_jobs_free(own);
    if (own->beneath) {
        own->beneath->context->backend->port->close(own->beneath);
        free(own->beneath->scratch.data);
        free(own->beneath->claims.data);
        free(own->beneath);
    }
    gbti_dx_release(own->fence);
    gbti_dx_release(own->queue);
    gbti_mutex_destroy(&own->lock);
    free(own);
}

/* An event could not be taken back after a timeout. */
gbt_status gbti_d12_fence_wait(gbti_context *context, void *fence, uint64_t value, uint64_t timeout_ns) {
    (void)context;
    for (uint64_t start = gbti_now_ns();; gbti_back_off(start)) {
        gbt_status status =
            gbti_dx_has_reached(GBT_API_D3D12, ID3D12Fence_GetCompletedValue((ID3D12Fence *)fence), value);
        if (status != GBT_ERROR_TIMEOUT || gbti_now_ns() - start >= timeout_ns)
            return status;
    }
}

gbt_status gbti_d12_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    gbti_d12_port *own = port->native;
    GBTI_TRY(own->beneath ? own->beneath->context->backend->port->wait(own->beneath, value, timeout_ns)
                          : gbti_d12_fence_wait(port->context, own->fence, value, timeout_ns));
    gbti_d12_jobs_reached(own, value);
    return GBT_OK;
}

gbt_status gbti_d12_check_state(const gbt_port *port, uint32_t state, D3D12_RESOURCE_FLAGS flags) {
    const uint32_t sampled =
        D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE | D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE;
    const uint32_t reads = sampled | D3D12_RESOURCE_STATE_COPY_SOURCE | D3D12_RESOURCE_STATE_DEPTH_READ |
                           D3D12_RESOURCE_STATE_RESOLVE_SOURCE;
    uint32_t allowed =
        D3D12_RESOURCE_STATE_COPY_SOURCE | D3D12_RESOURCE_STATE_COPY_DEST |
        D3D12_RESOURCE_STATE_RESOLVE_SOURCE | D3D12_RESOURCE_STATE_RESOLVE_DEST |
        (flags & D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE ? 0 : sampled) |
        (flags & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET ? D3D12_RESOURCE_STATE_RENDER_TARGET : 0) |
        (flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS ? D3D12_RESOURCE_STATE_UNORDERED_ACCESS : 0) |
        (flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL
             ? D3D12_RESOURCE_STATE_DEPTH_WRITE | D3D12_RESOURCE_STATE_DEPTH_READ
             : 0);
    D3D12_COMMAND_LIST_TYPE type = ((const gbti_d12_port *)port->native)->type;
    if (type == D3D12_COMMAND_LIST_TYPE_COMPUTE)
        allowed &= D3D12_RESOURCE_STATE_COPY_SOURCE | D3D12_RESOURCE_STATE_COPY_DEST |
                   D3D12_RESOURCE_STATE_UNORDERED_ACCESS | D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE;
    if (type == D3D12_COMMAND_LIST_TYPE_COPY)
        allowed = 0;
    if (state & ~allowed || (state & ~reads && state & (state - 1)))
        return GBTI_FAIL(
            GBT_ERROR_BAD_ARGUMENT,
            "0x%x is not a D3D12_RESOURCE_STATES that a texture with the flags 0x%x can have on this queue",
            state, (unsigned)flags);
    return GBT_OK;
}

gbt_status gbti_d12_resolve_states(const gbt_port *port, gbti_claim *claim) {
    if (!claim->entry_state && !claim->exit_state)
        return GBT_OK;
    if (!claim->view->spec->format)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a buffer is promoted from COMMON by itself; leave entry_state and exit_state 0");
    claim->exit_state = claim->exit_state ? claim->exit_state : claim->entry_state;
    uint32_t *states[] = {&claim->entry_state, &claim->exit_state};
    for (size_t i = 0; i < 2; i++) {
        *states[i] = *states[i] == GBT_D3D12_STATE_COMMON ? D3D12_RESOURCE_STATE_COMMON : *states[i];
        for (const gbti_view *plane = claim->view; plane; plane = plane->next_plane)
            GBTI_TRY(gbti_d12_check_state(port, *states[i],
                                          gbti_d12_desc_of(((const gbti_d12_view *)plane)->object).Flags));
    }
    claim->exclusive |= claim->entry_state || claim->exit_state;
    return GBT_OK;
}

/* Leaves *job NULL if that half of the hand-off has no command. `together` with the caller's lists, nothing
 * decays in between. */
static gbt_status record(gbt_port *port, const gbti_batch *batch, bool acquiring, bool together,
                         gbti_d12_job **job) {
    *job = NULL;
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++) {
        const gbti_view *view = claim->view;
        bool copies = acquiring ? claim->copy_in : view->twin && claim->access != GBT_READ;
        bool decays = ((const gbti_d12_view *)view)->decays && !together;
        uint32_t state = decays ? 0 : acquiring ? claim->entry_state : claim->exit_state;
        if (!copies && !state)
            continue;
        if (!*job)
            GBTI_TRY(gbti_d12_job_begin(port, job));
        if (copies && acquiring)
            gbti_d12_record_twin_copy(*job, claim->view, false);
        for (const gbti_view *plane = view; plane; plane = plane->next_plane)
            gbti_d12_record_transition(*job, plane, acquiring ? 0 : state, acquiring ? state : 0);
        if (copies && !acquiring)
            gbti_d12_record_twin_copy(*job, claim->view, true);
    }
    return *job ? gbti_d12_job_close(*job) : GBT_OK;
}

static bool copies_back(const gbti_batch *batch) {
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (claim->view->twin && claim->access != GBT_READ)
            return true;
    return false;
}

static gbt_status enqueue(gbt_port *port, const gbti_batch *batch, bool acquiring, bool releasing,
                          ID3D12CommandList **lists, UINT count, UINT apart) {
    gbti_d12_port *own = port->native;
    if (acquiring)
        GBTI_TRY(gbti_d12_enter(port, batch));
    if (count > apart)
        ID3D12CommandQueue_ExecuteCommandLists(own->queue, count - apart, lists);
    if (apart)
        ID3D12CommandQueue_ExecuteCommandLists(own->queue, apart, lists + count - apart);
    if (releasing) {
        GBTI_TRY(gbti_d12_leave(port, batch));
        if (own->fence)
            GBTI_TRY(GBTI_D12(Signal, ID3D12CommandQueue, own->queue, own->fence, batch->value));
        own->signalled = batch->value;
    }
    return GBTI_D12(GetDeviceRemovedReason, ID3D12Device, gbti_d12_context_of(port->context)->device);
}

static gbt_status hand_off(gbt_port *port, const gbti_batch *batch, bool acquiring,
                           const gbt_d3d12_submit_desc *work, bool releasing) {
    UINT count = 0, given = work ? work->list_count : 0;
    ID3D12CommandList **lists = gbti_scratch_reserve(&port->scratch, ((size_t)given + 2) * sizeof *lists);
    if (!lists)
        return GBT_ERROR_OUT_OF_MEMORY;
    /* The caller's lists may have promoted a resource to any state, so it has to decay before its copy.
     */
    bool apart = work && releasing && copies_back(batch);
    gbti_d12_job *before = NULL, *after = NULL;
    if (acquiring)
        GBTI_TRY(record(port, batch, true, work, &before));
    if (releasing)
        GBTI_TRY(record(port, batch, false, work && !apart, &after));
    if (before)
        lists[count++] = (ID3D12CommandList *)before->list;
    for (UINT i = 0; i < given; i++)
        lists[count++] = work->lists[i];
    if (after)
        lists[count++] = (ID3D12CommandList *)after->list;
    /* Any failure from here on has left a part of the hand-off in the queue. */
    return enqueue(port, batch, acquiring, releasing, lists, count, apart) == GBT_OK
               ? GBT_OK
               : gbti_error_restate(GBT_ERROR_DRIVER);
}

gbt_status gbti_d12_acquire(gbt_port *port, const gbti_batch *batch) {
    return hand_off(port, batch, true, NULL, false);
}

gbt_status gbti_d12_release(gbt_port *port, const gbti_batch *batch) {
    return hand_off(port, batch, false, NULL, true);
}

gbt_status gbti_d12_submit(gbt_port *port, const gbti_batch *batch, const void *work) {
    return hand_off(port, batch, true, work, batch->value);
}
