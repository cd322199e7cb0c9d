/* The port's own command lists, and the buffers through which they copy. */
#include "d3d12_backend.h"

#include <stdlib.h>

static void free_job(gbti_d12_job *job) {
    gbti_dx_release(job->upload.buffer);
    gbti_dx_release(job->download.buffer);
    gbti_dx_release(job->list);
    gbti_dx_release(job->allocator);
    free(job);
}

static gbt_status start(const gbt_port *port, gbti_d12_job *job) {
    ID3D12Device *device = gbti_d12_context_of(port->context)->device;
    D3D12_COMMAND_LIST_TYPE type = ((gbti_d12_port *)port->native)->type;
    if (job->list) {
        GBTI_TRY(GBTI_D12(Reset, ID3D12CommandAllocator, job->allocator));
        return GBTI_D12(Reset, ID3D12GraphicsCommandList, job->list, job->allocator, NULL);
    }
    GBTI_TRY(GBTI_D12(CreateCommandAllocator, ID3D12Device, device, type, &IID_ID3D12CommandAllocator,
                      (void **)&job->allocator));
    return GBTI_D12(CreateCommandList, ID3D12Device, device, 0, type, job->allocator, NULL,
                    &IID_ID3D12GraphicsCommandList, (void **)&job->list);
}

gbt_status gbti_d12_job_begin(gbt_port *port, gbti_d12_job **out) {
    gbti_d12_port *own = port->native;
    gbti_d12_job *job = own->oldest_job;
    if (job && job->busy_until <= own->signalled && gbti_d12_port_wait(port, job->busy_until, 0) == GBT_OK) {
        gbti_mutex_lock(&own->lock);
        own->oldest_job = job->next;
        gbti_mutex_unlock(&own->lock);
    } else {
        job = calloc(1, sizeof *job);
    }
    if (!job)
        return GBTI_NO_MEMORY();
    gbt_status status = start(port, job);
    if (status != GBT_OK) {
        free_job(job);
        return status;
    }
    job->next = NULL;
    job->busy_until = own->signalled + 1;
    gbti_mutex_lock(&own->lock);
    *(own->oldest_job ? &own->newest_job->next : &own->oldest_job) = job;
    *out = own->newest_job = job;
    gbti_mutex_unlock(&own->lock);
    return GBT_OK;
}

gbt_status gbti_d12_job_close(gbti_d12_job *job) {
    return GBTI_D12(Close, ID3D12GraphicsCommandList, job->list);
}

gbt_status gbti_d12_job_run(gbt_port *port, gbti_d12_job *job, gbt_status status) {
    if (status != GBT_OK) {
        ID3D12GraphicsCommandList_Close(job->list);
        return status;
    }
    GBTI_TRY(gbti_d12_job_close(job));
    ID3D12CommandQueue_ExecuteCommandLists(((gbti_d12_port *)port->native)->queue, 1,
                                           (ID3D12CommandList **)&job->list);
    return GBT_OK;
}

gbt_status gbti_d12_reserve_bounce(const gbt_port *port, gbti_d12_job *job, bool download, uint64_t size) {
    gbti_d12_bounce *bounce = download ? &job->download : &job->upload, made = {.size = size};
    if (bounce->size >= size)
        return GBT_OK;
    D3D12_RESOURCE_DESC desc = gbti_d12_describe(&(gbti_spec){.padded_size = size}, 0);
    desc.Flags = D3D12_RESOURCE_FLAG_NONE;
    GBTI_TRY(GBTI_D12(CreateCommittedResource, ID3D12Device, gbti_d12_context_of(port->context)->device,
                      &(D3D12_HEAP_PROPERTIES){download ? D3D12_HEAP_TYPE_READBACK : D3D12_HEAP_TYPE_UPLOAD},
                      D3D12_HEAP_FLAG_NONE, &desc,
                      download ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_GENERIC_READ, NULL,
                      &IID_ID3D12Resource, (void **)&made.buffer));
    gbt_status status = GBTI_D12(Map, ID3D12Resource, made.buffer, 0, NULL, &made.data);
    gbti_dx_release(status == GBT_OK ? bounce->buffer : made.buffer);
    if (status == GBT_OK)
        *bounce = made;
    return status;
}

void gbti_d12_jobs_reached(gbti_d12_port *own, uint64_t value) {
    gbti_mutex_lock(&own->lock);
    for (gbti_d12_job *job = own->oldest_job; job && job->busy_until <= value; job = job->next) {
        if (job->pending.staging)
            gbti_d12_move_bounced(&job->pending, job->texel_size, job->download.data);
        job->pending.staging = NULL;
    }
    gbti_mutex_unlock(&own->lock);
}

void gbti_d12_jobs_free(gbti_d12_port *own) {
    for (gbti_d12_job *next; own->oldest_job; own->oldest_job = next) {
        next = own->oldest_job->next;
        free_job(own->oldest_job);
    }
}

void gbti_d12_record_transition(const gbti_d12_job *job, const gbti_view *view, uint32_t from, uint32_t to) {
    D3D12_RESOURCE_BARRIER barrier = {D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
                                      .Transition = {((const gbti_d12_view *)view)->object,
                                                     D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
                                                     (D3D12_RESOURCE_STATES)from, (D3D12_RESOURCE_STATES)to}};
    if (from != to)
        ID3D12GraphicsCommandList_ResourceBarrier(job->list, 1, &barrier);
}
