/* What the core's files do for each other. Hand-offs submit and wait with hub.lock released; "Locked" marks
 * functions that need it held. */
#ifndef GBTI_CORE_H
#define GBTI_CORE_H

#include "core/objects.h"

/* ---- device.c ---- */

bool gbti_same_device(const gbt_device_info *a, const gbt_device_info *b);
typedef struct gbti_device_text {
    char text[256];
} gbti_device_text;
gbti_device_text gbti_device_describe(const gbt_device_info *device);

/* ---- context.c: all under structure_lock ---- */

/* Gives the hub's context of that identity. That is `context` if it is new; else, or on failure, it is
 * closed. */
gbt_status gbti_context_add(gbt_hub *hub, gbti_context *context, gbti_context **used);
void gbti_context_remove(gbti_context *context);
/* Finds or makes the service on a device. */
gbt_status gbti_service_get(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **service);
/* Needs no lock. */
bool gbti_context_is_current(const gbti_context *context);
/* Locked. Marks the context as gone if its backend can tell that it is. */
void gbti_context_notice_if_gone(gbti_context *context);
/* Takes the lock, and does that for every context. */
void gbti_contexts_notice_gone(gbt_hub *hub);

/* ---- trial.c ---- */

/* Under structure_lock, for a new context that has a service. Notes what its driver refuses. */
void gbti_context_try_imports(gbti_context *context);

/* ---- port.c ---- */

/* Under structure_lock. Makes the worker of a context that allocates, unless it has one or needs none. */
gbt_status gbti_worker_open(gbti_context *context);
/* Under structure_lock. A port of the library's. */
gbt_status gbti_own_port_open(gbti_context *context, const char *label, gbt_port **port);
/* Frees a port that is idle and no longer in the hub's slots. */
void gbti_port_free(gbt_port *port);
static inline bool gbti_port_imports_timelines(const gbt_port *port, const gbti_context *service) {
    return service->shares_timelines && port->context->shares_timelines && port->context->service == service;
}
/* Whether the port can take a hand-off now, on this thread. */
gbt_status gbti_port_check(gbt_port *port);
/* Passes on the status of a submission, and marks the port lost if the driver failed. */
gbt_status gbti_port_submitted(gbt_port *port, gbt_status status);
gbt_status gbti_port_drain(gbt_port *port);

/* ---- order.c ---- */

enum {
    GBTI_MOST_SPARE_WAITS = 64 /* for binary semaphores that are only being made ready for reuse */
};

/* The waits that an acquire needs: one for each other port at most. */
typedef struct gbti_dependencies {
    bool host_only;   /* given: the CPU itself is about to touch the memory */
    bool no_binaries; /* one may be waited for only once all that it depends on is submitted */
    uint64_t slots;
    uint64_t on_host; /* those of them that the CPU waits for */
    uint64_t on_gpu;  /* those that the queue waits for; the rest it has waited for before */
    uint64_t values[GBT_MAX_PORTS];
    gbt_port *producers[GBT_MAX_PORTS];
    gbti_wait waits[GBT_MAX_PORTS + GBTI_MOST_SPARE_WAITS + 1]; /* and a fence */
} gbti_dependencies;

/* Locked, but may let go of the lock. Fills the batch's waits and pins the producers. */
gbt_status gbti_order_begin(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies);
gbt_status gbti_order_wait_on_host(gbt_port *port, const gbti_dependencies *dependencies);
/* Locked. Unpins the producers. */
void gbti_order_end(gbt_port *port, gbti_batch *batch, const gbti_dependencies *dependencies, bool submitted);
/* Locked. Records a release whose signal is submitted. */
void gbti_order_publish(gbt_port *port, const gbti_batch *batch);
/* The sync route between two ports for memory that both share. */
gbt_sync_route gbti_order_route(const gbt_port *from, const gbt_port *to, const gbti_replica *replica,
                                char *reason, size_t size);
/* Whether each can wait for any work of the other's without the CPU. */
bool gbti_order_is_on_gpu(const gbt_port *a, const gbt_port *b);
/* A port that no other thread could wait for later has to finish within its release. */
bool gbti_order_is_unwatchable(const gbt_port *port);
bool gbti_order_waits_at_release(const gbt_port *port, const gbti_replica *replica);

/* ---- binary.c: all locked, but the first two ---- */

/* Whether the two ports are ordered by binary semaphores. */
bool gbti_binary_links(const gbt_port *producer, const gbt_port *consumer);
/* The worker that can wait for a port with no timeline, so that any thread can wait for the worker. */
gbt_port *gbti_binary_relay(const gbt_port *producer);
/* Whether the consumer has waited for `value`, or has a signal to wait for it with. */
bool gbti_binary_covers(const gbt_port *producer, const gbt_port *consumer, uint64_t value);
/* Lets go of the lock. The service's worker waits for `value`, then signals *relay_value, to `consumer` too.
 */
gbt_status gbti_binary_pass_on(gbt_port *producer, uint64_t value, const gbt_port *consumer,
                               uint64_t *relay_value);
/* Adds to the batch's waits the signal that covers `value`, if there is one, and earlier ones. */
gbt_status gbti_binary_begin_waits(gbt_port *consumer, gbt_port *producer, uint64_t value, gbti_batch *batch);
void gbti_binary_end_wait(const gbti_wait *wait, uint64_t next_value, bool submitted);
/* May let go of the lock. Fills the batch's signals, with room for GBT_MAX_PORTS. End them even if this
 * fails. */
gbt_status gbti_binary_begin_signals(gbt_port *port, gbti_batch *batch, gbti_signal *signals);
void gbti_binary_end_signals(gbti_batch *batch, bool submitted);
/* Discards the port's imports: those whose other port has gone, or `all`. */
void gbti_binaries_let_go(gbt_port *port, bool all);

/* ---- timeline.c ---- */

/* A semaphore that a port has imported, and that waits in its queue may name: a fence's, or a detached
 * peer's. */
typedef struct gbti_import {
    struct gbti_import *next;
    const gbt_fence *fence; /* NULL once nothing will use it again */
    void *semaphore;
    uint64_t unused_from;
} gbti_import;

/* Both locked, but the first may let go of the lock. */
gbt_status gbti_timeline_import_fence(gbt_port *port, const gbt_fence *fence, gbti_os_handle handle,
                                      gbti_import **import);
void gbti_timeline_forget_fence(gbt_port *port, const gbt_fence *fence);
/* Imports a service's semaphore into `context`. */
gbt_status gbti_semaphore_share(gbti_context *service, void *original, bool binary, gbti_context *context,
                                void **semaphore);
gbt_status gbti_timeline_open(gbt_port *port);
void gbti_timeline_close(gbt_port *port);
/* Locked. The port's record of `producer`, with its timeline imported if `import` is set. */
gbt_status gbti_timeline_peer(gbt_port *port, const gbt_port *producer, bool import, gbti_peer **peer);
/* Blocks until `producer`, which the caller keeps alive, has reached `value`. */
gbt_status gbti_wait_on_host(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* The same, but a device that has failed will touch no more memory, so that too is a success. */
gbt_status gbti_wait_until_harmless(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* Asks the driver, and no more: no lock, no count, and a bare GBT_ERROR_TIMEOUT. */
gbt_status gbti_observe(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* Whether `producer` has reached `value`: a bare GBT_ERROR_TIMEOUT if it has not. */
gbt_status gbti_poll(gbt_port *producer, uint64_t value);

/* ---- resource.c ---- */

/* Both locked, under structure_lock. The first makes room; the second gives a handle and one reference. */
gbt_status gbti_table_reserve(gbt_hub *hub);
gbt_resource gbti_table_enter(gbt_hub *hub, gbti_resource *resource);
/* Locked. A destroyed resource is found only for a `port` that holds it; `port` may be NULL. */
gbt_status gbti_resource_find(gbt_hub *hub, const gbt_port *port, gbt_resource handle, gbti_resource **out);
/* Locked. Retires the resource, or returns it to its pool, if it has no reference and no holder. */
void gbti_resource_settle(gbt_hub *hub, gbti_resource *resource);
/* Locked. Drops a reference. */
void gbti_resource_unref(gbt_hub *hub, gbti_resource *resource);
/* With no lock. Retires a resource that never got a handle. */
void gbti_resource_abort(gbt_hub *hub, gbti_resource *resource);
/* Locked, under structure_lock. Calls `visit` for live, spare and retired resources, until it fails. */
gbt_status gbti_resources_visit(gbt_hub *hub, gbt_status (*visit)(gbti_resource *, void *), void *user);
/* Locked. The ports that a resource's memory is planned for. */
uint64_t gbti_resource_ports(const gbt_hub *hub, const gbti_resource *resource);
gbt_status gbti_resource_expect_port(const gbti_resource *resource, const gbt_port *port);
/* Names the resource and the port, which may be NULL, in the current error. */
void gbti_error_name(const gbti_resource *resource, const gbt_port *port);
/* The same if `status` is a failure; passes it on. */
static inline gbt_status gbti_blame(gbt_status status, const gbti_resource *resource, const gbt_port *port) {
    if (status != GBT_OK)
        gbti_error_name(resource, port);
    return status;
}

/* ---- pool.c: all locked ---- */

/* Makes a spare of a resource that was taken, and has lost its handle. */
void gbti_pool_return(gbti_resource *resource);
void gbti_pool_note_idle(gbti_resource *spare);
/* Lets go of the lock. Removes an idle spare that can stand for `wanted`; or gives NULL, and makes room. */
gbt_status gbti_pool_provide(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare);
void gbti_pool_hand_out(gbt_pool *pool, gbti_resource *resource);
/* Makes an ordinary resource of one that was taken, if it was. */
void gbti_pool_forget(gbti_resource *resource);
void gbti_pools_close(gbt_hub *hub);

/* ---- create.c ---- */

/* Each checks a descriptor, and gives a resource with no memory and no handle. */
gbt_status gbti_draft_buffer(gbt_hub *hub, const gbt_buffer_desc *desc, gbti_resource *draft);
gbt_status gbti_draft_texture(gbt_hub *hub, const gbt_texture_desc *desc, gbti_resource *draft);
gbt_status gbti_resource_create(gbt_hub *hub, const gbti_resource *draft, gbt_resource *resource);
/* Locked. Gives a resource that is used again the draft's ports and label. */
void gbti_resource_renew(gbti_resource *resource, const gbti_resource *draft);

/* ---- adoption.c: locked, but for the last ---- */

gbti_adoption *gbti_adoption_find(const gbt_port *port, const gbti_foreign *foreign);
void gbti_adoption_enter(gbti_adoption *adoption);
/* Reserves a callback, which counts once it is confirmed. *out is NULL if the descriptor has none. */
gbt_status gbti_adoption_add_callback(gbti_adoption *adoption, const gbt_adopt_desc *desc,
                                      gbti_callback **out);
void gbti_callback_confirm(gbti_callback *callback);
void gbti_adoption_set_retired(gbti_adoption *adoption, bool is_retired);
/* Parts the adoption from its resource and from the hub's maps. */
void gbti_adoption_leave(gbti_adoption *adoption);
/* Tells the caller that the library is done with the object, and frees the adoption. */
void gbti_adoption_end(gbti_adoption *adoption);

/* ---- share.c: under structure_lock ---- */

gbt_status gbti_expect_other_processes(void);
gbt_status gbti_service_for_import(gbt_hub *hub, const uint8_t *device_uuid, const uint8_t *driver_uuid,
                                   gbti_context **service);

/* Duplicates a handle from outside, if it is of the kind that the service's driver makes. */
gbt_status gbti_handle_accept(gbti_context *service, gbt_os_handle handle, bool of_semaphore,
                              gbti_os_handle *own);

/* ---- block.c ---- */

/* A new block takes over the handle, and has one reference. */
gbt_status gbti_block_create(gbti_os_handle handle, gbti_block **block);
/* Takes the lock. */
void gbti_block_drop(gbt_hub *hub, gbti_block *block);
/* Both locked: they count a view in and out. The import is discarded after the last. */
gbt_status gbti_block_enter(gbti_block *block, gbti_context *context, uint64_t size, gbti_block_import **out);
void gbti_block_leave(gbti_block_import *import);

/* ---- fence.c, fence_semaphore.c and fence_share.c ---- */

/* Locked. For the hub's end. */
void gbti_fences_free(gbt_hub *hub);
/* Locked. Whether a queue waits for a value that another process has yet to signal. It also lets such waits
 * through if that process is lost. */
bool gbti_fences_hold_up(gbt_hub *hub);
/* Takes the peers of destroyed fences for lost; false if there are none. */
bool gbti_fences_give_up(gbt_hub *hub);
/* An exportable fence on a service that shares timelines, and has its worker. Takes only hub.lock. */
gbt_status gbti_fence_create_on(gbti_context *service, const char *label, gbt_fence **fence);
/* gbt_fence_export, for a peer that the caller watches by its own means. */
gbt_status gbti_fence_export_unwatched(gbt_fence *fence, gbt_shared_fence *description,
                                       gbt_os_handle *handle);
/* The rest are for semaphores that only another process signals. Whether the port waits without the CPU. */
bool gbti_fence_is_on_gpu(const gbt_fence *fence, const gbt_port *port);
/* Its waits will be for signals that are submitted, and be seen to if the peer dies: they hold nothing up. */
void gbti_fence_take_as_promised(gbt_fence *fence);
/* As the driver has it, even after the peer is lost. */
uint64_t gbti_fence_counter(gbt_fence *fence);
/* Whether a queue waits for a value that has not come. */
bool gbti_fence_is_awaited(gbt_fence *fence);
/* Sleeps until the value has come, or the time is up. */
void gbti_fence_observe(gbt_fence *fence, uint64_t value, uint64_t timeout_ns);
/* Keeps the value where the peer left it, and lets every queued wait through. */
void gbti_fence_lose_peer(gbt_fence *fence);

/* ---- planner.c ---- */

typedef struct gbti_reach {
    gbti_replica *replica; /* NULL: by transfers, or a replica has to be made */
    gbt_memory_route route;
    uint32_t handle_kind; /* 0 if the context is the allocator, or needs no handle */
    bool needs_replica;
} gbti_reach;

/* Locked. Drafts the resource's next replica, for the ports in `slots`. */
gbt_status gbti_plan_replica(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                             gbti_replica *draft);
/* Locked. Whether all the resource's ports can reach that replica. */
gbt_status gbti_plan_expect_all(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *draft);
/* Locked. If the caller listed them and allows copies, each of those ports can reach `first`, or could have
 * one. */
gbt_status gbti_plan_expect_copies(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *first,
                                   uint64_t slots);
/* Locked. How a port gets at a resource. */
gbt_status gbti_plan_reach(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach);
/* Locked. The ports to plan the twin of an adopted object for; none if it can have no twin. That is the port
 * itself, and one that shares only what it allocates, if the port can register that. */
gbt_status gbti_plan_twin(const gbt_port *port, const gbti_resource *resource, uint64_t *slots);
/* Locked. How the context can work on that very replica; all zeros if it cannot. */
gbt_status gbti_plan_reach_replica(const gbti_context *context, gbti_replica *replica, gbti_reach *reach);
/* Locked. Why `context` cannot simply import `replica`; empty if it can. */
void gbti_plan_explain(const gbti_context *context, const gbti_replica *replica, char *reason, size_t size);

/* ---- replica.c ---- */

/* The replica that `allocator` would make, with no memory. */
void gbti_replica_draft(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec);
/* Under structure_lock. Allocates, for the ports in `slots`, a replica that is cleared to zero. */
gbt_status gbti_replica_create(gbt_hub *hub, gbti_resource *resource, uint64_t slots);
/* Under structure_lock. Makes a replica of a draft that has blocks, which its allocator imports. */
gbt_status gbti_replica_on_blocks(gbt_hub *hub, gbti_resource *resource, const gbti_replica *draft);
/* Locked, but lets go of the lock. Makes a copy for this port, or new memory for a resource that lost its
 * own. */
gbt_status gbti_replica_add(gbt_port *port, gbti_resource *resource);
/* Locked. Adds the replica and its origin to the resource. */
void gbti_replica_link(gbt_hub *hub, gbti_resource *resource, gbti_replica *replica);
/* With no lock. Frees one that has no views. */
void gbti_replica_free(gbt_hub *hub, gbti_replica *replica);
/* Locked. The replica that has the contents; NULL if they are lost. */
gbti_replica *gbti_replica_current(const gbti_resource *resource);
/* `handle->kind` is given. */
gbt_status gbti_replica_export(const gbti_replica *replica, uint32_t plane, gbti_handle *handle);

/* ---- view.c ---- */

typedef enum gbti_purpose {
    GBTI_FOR_CONTENTS,
    GBTI_FOR_MEMORY,
    GBTI_FOR_REGISTERING
} gbti_purpose;

/* Fills the core's fields of a view that a backend made. */
void gbti_view_describe(gbti_view *view, gbti_context *context, gbti_replica *replica, uint32_t plane,
                        gbt_memory_route route);
/* Locked. Makes a view of every plane, by handles of that kind. */
gbt_status gbti_view_import(gbti_context *context, gbti_replica *replica, uint32_t kind,
                            gbt_memory_route route, gbti_view **view);
/* Locked. */
void gbti_view_link(gbt_hub *hub, gbti_resource *resource, gbti_view *view);
gbti_view *gbti_view_find(const gbti_resource *resource, const gbti_context *context);
/* Locked. For a context that has none. */
gbt_status gbti_view_make(gbt_port *port, gbti_resource *resource, const gbti_reach *reach, gbti_view **view);
/* Locked, but lets go of the lock while it makes a replica. Finds the resource and the port's view of it. */
gbt_status gbti_view_get(gbt_port *port, gbt_resource handle, gbti_purpose purpose, gbti_resource **resource,
                         gbti_view **view);
/* Destroys the native objects of a view, its planes and its twin. NULL is ignored. */
void gbti_view_destroy(gbti_view *view);
/* Whether a read through the view counts as a write. */
bool gbti_view_reads_alone(const gbti_view *view);
/* Whether this thread may map or destroy the view. */
gbt_status gbti_view_expect_current(const gbti_view *view);
/* Destroys a view that is off its resource's list and, if it is the allocator's, frees the replica. */
void gbti_view_free(gbt_hub *hub, gbti_view *view);
/* Locked. Takes a view, and the replica if the view is the allocator's, off the resource's lists and the
 * hub's maps. */
void gbti_view_unlink(gbti_resource *resource, gbti_view *view);

/* ---- access.c ---- */

/* Holds the resource for one call unless the port holds it already; end with gbti_access_return. */
gbt_status gbti_access_borrow(gbt_port *port, gbt_resource handle, gbt_access access, gbti_claim *claim,
                              bool *borrowed);
/* Releases what the library acquired for a call, and passes on `status`. If that fails the port is lost, as
 * it has holds that the caller does not know of. */
gbt_status gbti_access_return(gbt_port *port, const gbt_resource *handles, uint32_t count, gbt_status status);
/* gbti_access_submit for work that `make` gives once the resources are held. */
typedef gbt_status gbti_work_maker(gbt_port *port, void *user, const void **work);
gbt_status gbti_access_submit_made(gbt_port *port, const gbt_use *uses, uint32_t count, gbti_work_maker *make,
                                   void *user);
/* Locked. Ends a port's hold, with no signal. */
void gbti_access_drop(gbt_port *port, gbti_resource *resource);

/* ---- handoff.c: the two halves, for claims that are already checked ---- */

/* Locked, but they let go of the lock to wait and submit. With `work`, the backend's submit does both. */
gbt_status gbti_handoff_enter(gbt_port *port, gbti_batch *batch, const void *work);
gbt_status gbti_handoff_leave(gbt_port *port, gbti_batch *batch);
/* The same for one claim, with no lock held. Giving NULL only signals, behind all the port's work. */
gbt_status gbti_handoff_take(gbt_port *port, gbti_claim *claim);
gbt_status gbti_handoff_give(gbt_port *port, gbti_claim *claim);
/* Waits for work that a failure has left in flight and unrecorded, and passes `status` on. If the wait fails,
 * `replica`, which may be NULL, is kept for that work. */
gbt_status gbti_handoff_see_out(gbt_port *port, gbti_replica *replica, gbt_status status);

/* ---- keyed.c ---- */

/* Takes those of the batch's keyed mutexes that the port lacks: all, or none. */
gbt_status gbti_keyed_take(gbt_port *port, const gbti_batch *batch);
/* Gives them up again if `status` is a failure; passes it on. */
gbt_status gbti_keyed_undo(gbt_port *port, const gbti_batch *batch, gbt_status status);
/* Locked. Has the service state the size and uses of a texture that only Direct3D 11 has seen. */
gbt_status gbti_keyed_measure(gbti_context *service, gbti_replica *replica);

/* ---- transfer.c ---- */

/* Bytes in host memory, and the part of a resource that they stand for. A buffer is one row. */
typedef struct gbti_transfer {
    bool to_host;
    uint8_t *data;
    uint64_t row_pitch, slice_pitch;
    uint64_t offset, size;
    uint32_t plane;
    gbti_box box;
} gbti_transfer;

/* Locked. A claim for one of the library's own ports. */
gbti_claim gbti_own_claim(gbti_view *view, gbt_access access);
/* These four block. `port` holds the resource, and gives the timeout. The first only waits for the devices.
 */
gbt_status gbti_transfer_await(gbt_port *port, gbti_replica *replica, bool to_read);
gbt_status gbti_transfer_run(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer);
gbt_status gbti_transfer_whole(gbt_port *port, gbti_replica *replica, bool to_host, uint8_t *data);
gbt_status gbti_transfer_replica(gbt_port *port, const gbti_resource *resource, gbti_replica *from,
                                 gbti_replica *to);
void gbti_staging_discard(gbti_context *context, gbti_staging *staging);
/* Passes what the CPU wrote in place through the allocator's queue, which every later user waits for. */
gbt_status gbti_transfer_publish_host_writes(gbti_replica *replica);

/* ---- refresh.c ---- */

/* Under structure_lock. Gives every context that can have one its carrier. */
void gbti_carriers_open(gbt_hub *hub);
/* Brings a stale replica up to date, for a port that holds the resource. */
gbt_status gbti_refresh(gbt_port *port, gbti_resource *resource, gbti_replica *replica);
/* Locked. Fills in the route between two ports that have different replicas, but for its memory_reason. */
void gbti_refresh_route(const gbt_port *from, const gbti_reach *source, const gbt_port *to,
                        const gbti_reach *target, gbt_route *route);

/* ---- salvage.c ---- */

/* Under structure_lock, for the last port of a context, which holds nothing. */
gbt_status gbti_salvage(gbt_port *port);
/* Locked, but lets go of the lock while it waits. A hold that the caller never took is to be no conflict. */
gbt_status gbti_find_after_salvage(const gbt_port *port, gbt_resource handle, gbti_resource **resource);

/* ---- shuttle.c ---- */

/* Under copy_lock. Finds or makes the resource's shuttle between two contexts. */
gbt_status gbti_shuttle_get(gbti_resource *resource, gbti_context *a, gbti_context *b, gbti_shuttle **out);
/* The room that a level of that size takes in one. */
uint64_t gbti_shuttle_room(uint64_t size);
/* Locked. Moves those that the context has pinned to the list at `taken`. */
void gbti_shuttles_take(gbti_resource *resource, const gbti_context *context, gbti_shuttle **taken);
void gbti_shuttles_free(gbti_shuttle *shuttle);

/* ---- courier.c ---- */

/* Locked. Gives the wait by which `consumer`, which has a gate, follows `producer`; false if it cannot. */
bool gbti_courier_post(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait);
/* Locked. Whether a queue waits at a gate that is yet to be opened. */
bool gbti_courier_holds_up(gbt_hub *hub);
/* Returns once the courier has no more to do with the carrier. */
void gbti_courier_forget(const gbt_port *carrier);
void gbti_courier_stop(gbt_hub *hub);

/* ---- host_io.c ---- */

/* A snapshot of a resource of this kind, for its spec and label: it outlives a destroy on another thread. */
gbt_status gbti_host_describe(gbt_port *port, gbt_resource handle, gbt_resource_kind kind,
                              gbti_resource *copy);
gbt_status gbti_host_check_range(const gbti_spec *spec, uint64_t offset, uint64_t size);

/* ---- async_read.c ---- */

/* Locked. Settles the reads that involve a port that is going. */
void gbti_async_reads_drop_port(gbt_port *port, bool finished);

/* ---- retire.c ---- */

/* The values that ports have to reach before some memory is unused. */
typedef struct gbti_last_uses {
    uint64_t pending; /* slots whose value has not been waited for */
    uint64_t values[GBT_MAX_PORTS];
} gbti_last_uses;

/* Both under structure_lock or collect_lock, and the first locked. It adds the uses by ports in `slots`. */
void gbti_last_uses_add(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots);
gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses);
/* The rest are locked. A resource with no handle waits for the devices, and then is garbage or an idle spare.
 */
void gbti_retire(gbt_hub *hub, gbti_resource *resource);
void gbti_unretire(gbt_hub *hub, gbti_resource *resource);
/* Lets go of the lock. Moves on the resources whose ports have come far enough. */
void gbti_waiting_poll(gbt_hub *hub, gbti_waiting kind, bool is_in_call);
void gbti_waiting_forget_port(gbt_port *port);
/* gbti_poll, which lets go of the lock. */
gbt_status gbti_poll_pinned(gbt_port *port, uint64_t value);
/* Those of the ports that the reaper can ask how far they are. */
uint64_t gbti_unattended_slots(const gbt_hub *hub, uint64_t slots);

/* ---- garbage.c: locked, but for the last ---- */

void gbti_discard_locked(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes);
void gbti_garbage_add_resource(gbt_hub *hub, gbti_resource *resource);
/* Garbage that is in no pile is ignored. */
void gbti_garbage_remove(gbt_hub *hub, gbti_garbage *garbage);
/* Under collect_lock, and lets go of the lock. Of a resource it frees one part. */
void gbti_garbage_free(gbt_hub *hub, gbti_garbage *garbage);
/* Under collect_lock. For a context that is closing. */
void gbti_garbage_free_all(gbti_context *context);

/* ---- collect.c ---- */

/* Who collects, from the one that may do least. */
typedef enum gbti_collector {
    GBTI_COLLECT_IN_HAND_OFF, /* only what the reaper cannot */
    GBTI_COLLECT_IN_REAPER,
    GBTI_COLLECT_IN_CALL,
    GBTI_COLLECT_IN_FINISH, /* however long that takes, but behind no device's work */
    GBTI_COLLECT_ALL        /* even behind that */
} gbti_collector;

/* With no lock. The last error is left alone. */
void gbti_collect(gbt_hub *hub, gbti_collector collector);
/* Locked. */
bool gbti_hand_off_has_to_collect(const gbt_hub *hub);
/* For gbt_port_finish. It also waits for the library's own work on objects adopted from the port's context.
 */
gbt_status gbti_collect_for(gbt_port *port);
/* With no lock. If `status` says that memory has run out, frees all garbage; true if there was any. */
bool gbti_make_room(gbt_hub *hub, gbt_status status);

/* ---- reaper.c ---- */

/* Locked. Does nothing if the reaper has no work. */
void gbti_reaper_wake(gbt_hub *hub);
void gbti_reaper_stop(gbt_hub *hub);

/* ---- runner.c ---- */

/* If a kernel has failed on the port's runner, lets the port's queue past its wait, and marks it lost. */
bool gbti_runner_rescue(gbt_port *port);

/* ---- tenant.c ---- */

void gbti_tenants_stop(gbt_hub *hub);
/* Frees the destroyed ones that are idle, unless another thread has structure_lock. */
void gbti_tenants_collect(gbt_hub *hub);
/* Both under structure_lock. */
void gbti_tenants_free(gbt_hub *hub);
void gbti_tenants_leave_context(gbti_context *context);

/* ---- detach.c: all under structure_lock ---- */

/* Waits for the port, lost or not, and with `release` releases what it can. */
gbt_status gbti_port_quiesce(gbt_port *port, bool release);
/* Takes a port that is quiet, or beyond help, out of the hub; the last of a context takes the context. */
gbt_status gbti_port_remove(gbt_port *port);
/* Closes a context that has no user ports and no views. */
void gbti_context_close(gbti_context *context);

#endif
