/* Shared by the files of the Direct3D 12 backend. */
#pragma once

#include "backend/directx/directx.h"

#include <gpubaton/d3d12.h>

#define GBTI_D12(call, interface, ...) gbti_dx_check(GBT_API_D3D12, interface##_##call(__VA_ARGS__), #call)
#define GBTI_D12_ASK(call, interface, ...) \
    gbti_dx_check_memory(GBT_API_D3D12, interface##_##call(__VA_ARGS__), #call)

typedef struct gbti_d12_context {
    gbti_context base;
    ID3D12Device *device;
    gbti_context *beneath; /* vkd3d's device, as a Vulkan context */
    uint32_t family;       /* and its direct queue's */
} gbti_d12_context;

typedef struct gbti_d12_view {
    gbti_view base;
    ID3D12Resource *object;
    ID3D12Heap *heap; /* that it was placed in on import */
    bool decays;      /* to COMMON, and is promoted from it, by itself */
    gbti_view *beneath;
} gbti_d12_view;

typedef struct gbti_d12_bounce {
    ID3D12Resource *buffer;
    uint64_t size;
    void *data;
} gbti_d12_bounce;

/* A command list of the port's own. They finish in the order in which they were begun. */
typedef struct gbti_d12_job {
    struct gbti_d12_job *next;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    uint64_t busy_until;
    gbti_d12_bounce upload, download;
    gbti_copy pending; /* from `download`, if it has staging memory */
    uint32_t texel_size;
} gbti_d12_job;

typedef struct gbti_d12_port {
    ID3D12CommandQueue *queue;
    D3D12_COMMAND_LIST_TYPE type;
    ID3D12Fence *fence; /* that each release signals, unless there is a port beneath */
    uint64_t signalled;
    gbti_mutex lock; /* for the list of jobs, and their pending copies */
    gbti_d12_job *oldest_job, *newest_job;
    gbt_port *beneath;
} gbti_d12_port;

static inline gbti_d12_context *gbti_d12_context_of(gbti_context *context) {
    return (gbti_d12_context *)context;
}

static inline D3D12_RESOURCE_DESC gbti_d12_desc_of(ID3D12Resource *object) {
    D3D12_RESOURCE_DESC desc;
    object->lpVtbl->GetDesc(object, &desc);
    return desc;
}

/* ---- system_windows.c or system_vkd3d.c: what differs between the two ---- */

gbt_status gbti_d12_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count);
gbt_status gbti_d12_make_device(gbti_d12_context *context, const gbti_device_choice *choice);
/* Only Windows has this function. */
gbt_status gbti_d12_check_usable(void);
gbt_status gbti_d12_state_capabilities(gbti_d12_context *context);
gbt_status gbti_d12_check_import(const gbti_d12_context *context, const gbti_spec *spec,
                                 const gbti_allocation *allocation);
/* Gives the view its object. */
gbt_status gbti_d12_import(gbti_d12_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           const gbti_handle *handle, gbti_d12_view *view);
/* Of a resource, heap or fence. */
gbt_status gbti_d12_export(gbti_context *context, void *object, gbti_os_handle *handle);
gbt_status gbti_d12_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                     void **semaphore);
void gbti_d12_semaphore_destroy(gbti_context *context, void *semaphore);
/* Gives a port that has its queue a fence, or a port beneath. */
gbt_status gbti_d12_open_sync(gbt_port *port);
/* The batch's waits, and its signals, but for the port's own fence. */
gbt_status gbti_d12_enter(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_d12_leave(gbt_port *port, const gbti_batch *batch);

/* ---- adopt.c ---- */

uint64_t gbti_d12_object_of(const gbti_view *view);
gbt_status gbti_d12_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                 gbti_view **view);
gbt_status gbti_d12_export_foreign(gbti_context *context, const gbti_foreign *foreign,
                                   gbti_os_handle *handle);

/* ---- jobs.c ---- */

/* The job is busy until the port's next signal has been reached. */
gbt_status gbti_d12_job_begin(gbt_port *port, gbti_d12_job **out);
gbt_status gbti_d12_job_close(gbti_d12_job *job);
/* Closes and executes it; if `status` is a failure, only closes it. */
gbt_status gbti_d12_job_run(gbt_port *port, gbti_d12_job *job, gbt_status status);
gbt_status gbti_d12_reserve_bounce(const gbt_port *port, gbti_d12_job *job, bool download, uint64_t size);
/* Ends the pending copies of the jobs up to that value. */
void gbti_d12_jobs_reached(gbti_d12_port *own, uint64_t value);
void gbti_d12_jobs_free(gbti_d12_port *own);
void gbti_d12_record_transition(const gbti_d12_job *job, const gbti_view *view, uint32_t from, uint32_t to);

/* ---- memory.c ---- */

D3D12_RESOURCE_DESC gbti_d12_describe(const gbti_spec *spec, gbt_usage lacks);
/* States what an importer must know of a resource. */
void gbti_d12_measure(const gbti_d12_context *context, ID3D12Resource *object, gbti_allocation *allocation);
/* Takes over the reference, whatever the outcome. */
gbt_status gbti_d12_view_of(gbti_context *context, ID3D12Resource *object, gbti_view **view);
gbt_status gbti_d12_check_view(const gbti_context *base, const gbti_spec *spec,
                               const gbti_allocation *allocation, uint32_t kind);
gbt_status gbti_d12_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                             gbti_view **view);
gbt_status gbti_d12_export_memory(gbti_view *view, gbti_handle *handle);
gbt_status gbti_d12_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                  const gbti_handle *handle, gbti_view **view);
void gbti_d12_view_destroy(gbti_view *view);

/* ---- port.c ---- */

gbt_status gbti_d12_make_queue(const gbti_d12_context *context, ID3D12CommandQueue **queue);
gbt_status gbti_d12_port_open(gbt_port *port, const void *desc);
void gbti_d12_port_close(gbt_port *port);
gbt_status gbti_d12_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns);
gbt_status gbti_d12_fence_wait(gbti_context *context, void *fence, uint64_t value, uint64_t timeout_ns);
/* Whether a texture with those flags can be in that state on the port's queue. */
gbt_status gbti_d12_check_state(const gbt_port *port, uint32_t state, D3D12_RESOURCE_FLAGS flags);
gbt_status gbti_d12_resolve_states(const gbt_port *port, gbti_claim *claim);
gbt_status gbti_d12_acquire(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_d12_release(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_d12_submit(gbt_port *port, const gbti_batch *batch, const void *work);

/* ---- transfer.c ---- */

gbt_status gbti_d12_clear(gbt_port *port, gbti_view *view);
gbt_status gbti_d12_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy);
/* Between staging memory and a bounce buffer. */
void gbti_d12_move_bounced(const gbti_copy *copy, uint32_t texel_size, void *bounced);
/* The view and its twin start and end in COMMON. */
void gbti_d12_record_twin_copy(const gbti_d12_job *job, gbti_view *view, bool to_twin);
