/* An OpenCL port: a queue, ordered against other contexts by binary semaphores, and watched through events.
 */
#include "opencl_backend.h"

#include <stdlib.h>

enum {
    MOST_EVENTS = 64
};

typedef struct release_event {
    cl_event event;
    uint64_t value;
} release_event;

typedef struct cl_port {
    cl_command_queue queue;
    bool is_out_of_order;
    /* The releases that have not been seen to finish, oldest first. Past MOST_EVENTS the newest is replaced,
     * which only makes a wait for it longer. */
    gbti_mutex lock;
    release_event events[MOST_EVENTS];
    size_t first, count;
    uint64_t reached;
    cl_int failure; /* of the first command that had one; no release from `failed_from` on can be trusted */
    uint64_t failed_from;
} cl_port;

cl_command_queue gbti_cl_queue_of(const gbt_port *port) {
    return ((const cl_port *)port->native)->queue;
}

static gbt_status open_queue(const gbti_cl_context *context, const gbt_opencl_desc *desc, cl_port *own) {
    if (!desc || !desc->queue) {
        GBTI_CL_MAKE(own->queue, CreateCommandQueue, context->handle, context->device, 0);
        return GBT_OK;
    }
    cl_command_queue_properties properties;
    GBTI_TRY(
        GBTI_CL(GetCommandQueueInfo, desc->queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    own->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    own->queue = desc->queue;
    return GBTI_CL(RetainCommandQueue, own->queue);
}

gbt_status gbti_cl_port_open(gbt_port *port, const void *desc) {
    cl_port *own = calloc(1, sizeof *own);
    gbt_status status = own ? open_queue(gbti_cl_context_of(port->context), desc, own) : GBTI_NO_MEMORY();
    if (status != GBT_OK) {
        free(own);
        return status;
    }
    gbti_mutex_init(&own->lock, 0);
    port->native = own;
    port->queue = own->queue;
    port->observer = GBTI_OBSERVE_BACKEND;
    return GBT_OK;
}

static release_event *event_at(cl_port *own, size_t index) {
    return &own->events[(own->first + index) % MOST_EVENTS];
}

void gbti_cl_port_close(gbt_port *port) {
    cl_port *own = port->native;
    for (size_t i = 0; i < own->count; i++)
        gbti_cl.ReleaseEvent(event_at(own, i)->event);
    gbti_cl.ReleaseCommandQueue(own->queue);
    gbti_mutex_destroy(&own->lock);
    free(own);
}

/* Under the lock. Forgets the events up to the one for `value` that have ended; a bare GBT_ERROR_TIMEOUT if
 * one has not. A queue may run on after a command has failed, so that too is told only once `value` is past.
 */
static gbt_status forget_finished(cl_port *own, uint64_t value) {
    while (own->count && own->reached < value) {
        cl_int state;
        GBTI_TRY(GBTI_CL(GetEventInfo, event_at(own, 0)->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                         sizeof state, &state, NULL));
        if (state > CL_COMPLETE)
            return GBT_ERROR_TIMEOUT;
        if (state < 0 && !own->failure) {
            own->failure = state;
            own->failed_from = own->reached + 1;
        }
        own->reached = event_at(own, 0)->value;
        gbti_cl.ReleaseEvent(event_at(own, 0)->event);
        own->first++;
        own->count--;
    }
    if (own->failure && value >= own->failed_from)
        return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, GBT_API_OPENCL, own->failure,
                                "a command ended with OpenCL error %d; detach the port, and attach a new one",
                                own->failure);
    return GBT_OK;
}

/* clWaitForEvents has no timeout. */
gbt_status gbti_cl_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    cl_port *own = port->native;
    for (uint64_t start = gbti_now_ns();; gbti_back_off(start)) {
        gbti_mutex_lock(&own->lock);
        gbt_status status = forget_finished(own, value);
        gbti_mutex_unlock(&own->lock);
        if (status != GBT_ERROR_TIMEOUT || gbti_now_ns() - start >= timeout_ns)
            return status;
    }
}

static void remember(cl_port *own, release_event released) {
    gbti_mutex_lock(&own->lock);
    if (own->count == MOST_EVENTS)
        forget_finished(own, released.value);
    if (own->count == MOST_EVENTS)
        gbti_cl.ReleaseEvent(event_at(own, --own->count)->event);
    *event_at(own, own->count++) = released;
    gbti_mutex_unlock(&own->lock);
}

static gbt_status wait_for_queue(const cl_port *own, cl_port *other, uint64_t value) {
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&other->lock);
    size_t index = 0;
    while (index < other->count && event_at(other, index)->value < value)
        index++;
    if (value > other->reached && index < other->count)
        status = GBTI_CL(EnqueueBarrierWithWaitList, own->queue, 1, &event_at(other, index)->event, NULL);
    gbti_mutex_unlock(&other->lock);
    return status;
}

gbt_status gbti_cl_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle,
                                    void **semaphore) {
    (void)binary; /* there is no other kind */
    const gbti_cl_context *context = gbti_cl_context_of(base);
    cl_properties properties[8] = {GBTI_CL_SEMAPHORE_TYPE,
                                   GBTI_CL_SEMAPHORE_BINARY, [4] = context->semaphore_devices,
                                   (uintptr_t)context->device};
    gbti_cl_name_handle(properties + 2, handle, GBTI_CL_SEMAPHORE_HANDLE, GBTI_CL_SEMAPHORE_KMT);
    cl_int result;
    void *made = context->create_semaphore(context->handle, properties, &result);
    (result == CL_SUCCESS ? gbti_os_handle_imported : gbti_os_handle_close)(handle);
    GBTI_TRY(gbti_cl_check(result, "clCreateSemaphoreWithPropertiesKHR"));
    *semaphore = made;
    return GBT_OK;
}

void gbti_cl_semaphore_destroy(gbti_context *base, void *semaphore) {
    gbti_cl_context_of(base)->release_semaphore(semaphore);
}

gbt_status gbti_cl_keep_order(const gbt_port *port) {
    const cl_port *own = port->native;
    return own->is_out_of_order ? GBTI_CL(EnqueueBarrierWithWaitList, own->queue, 0, NULL, NULL) : GBT_OK;
}

static void note_holder(const gbti_batch *batch, const gbt_port *holder) {
    for (uint32_t i = 0; i < batch->claim_count; i++)
        for (gbti_view *plane = batch->claims[i].view; plane; plane = plane->next_plane)
            if (((gbti_cl_view *)plane)->imported)
                ((gbti_cl_view *)plane)->holder = holder;
}

static gbt_status pass_memory(gbt_port *port, const gbti_batch *batch, cl_mem *objects, bool acquiring) {
    const gbti_cl_context *context = gbti_cl_context_of(port->context);
    cl_uint count = 0;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        for (const gbti_view *plane = batch->claims[i].view; plane; plane = plane->next_plane)
            if (((const gbti_cl_view *)plane)->imported)
                objects[count++] = ((const gbti_cl_view *)plane)->imported;
    GBTI_TRY(gbti_cl_keep_order(port));
    if (!count)
        return GBT_OK;
    GBTI_TRY(gbti_cl_check(
        (acquiring ? context->acquire_memory : context->release_memory)(gbti_cl_queue_of(port), count,
                                                                        objects, 0, NULL, NULL),
        acquiring ? "clEnqueueAcquireExternalMemObjectsKHR" : "clEnqueueReleaseExternalMemObjectsKHR"));
    note_holder(batch, acquiring ? port : NULL);
    return gbti_cl_keep_order(port);
}

static gbt_status acquire(gbt_port *port, const gbti_batch *batch, void *room) {
    const cl_port *own = port->native;
    void **semaphores = room;
    cl_uint count = 0;
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++) {
        if (wait->semaphore)
            semaphores[count++] = wait->semaphore;
        else
            GBTI_TRY(wait_for_queue(own, wait->producer->native, wait->value));
    }
    if (count)
        GBTI_TRY(gbti_cl_check(
            gbti_cl_context_of(port->context)->wait(own->queue, count, semaphores, NULL, 0, NULL, NULL),
            "clEnqueueWaitSemaphoresKHR"));
    return pass_memory(port, batch, room, true);
}

static gbt_status release(gbt_port *port, const gbti_batch *batch, void *room) {
    cl_port *own = port->native;
    release_event released = {.value = batch->value};
    void **semaphores = room;
    GBTI_TRY(pass_memory(port, batch, room, false));
    for (uint32_t i = 0; i < batch->signal_count; i++)
        semaphores[i] = batch->signals[i].semaphore;
    GBTI_TRY(batch->signal_count ? gbti_cl_check(gbti_cl_context_of(port->context)
                                                     ->signal(own->queue, batch->signal_count, semaphores,
                                                              NULL, 0, NULL, &released.event),
                                                 "clEnqueueSignalSemaphoresKHR")
                                 : GBTI_CL(EnqueueMarkerWithWaitList, own->queue, 0, NULL, &released.event));
    remember(own, released);
    return GBTI_CL(Flush, own->queue);
}

/* Any failure after the first command has left a part of the hand-off in the queue. */
static gbt_status hand_off(gbt_port *port, const gbti_batch *batch,
                           gbt_status (*half)(gbt_port *, const gbti_batch *, void *)) {
    size_t most = (size_t)batch->claim_count * GBTI_MAX_PLANES + batch->wait_count + batch->signal_count;
    void *room = gbti_scratch_reserve(&port->scratch, most * sizeof(void *));
    if (!room)
        return GBT_ERROR_OUT_OF_MEMORY;
    return half(port, batch, room) == GBT_OK ? GBT_OK : gbti_error_restate(GBT_ERROR_DRIVER);
}

/* A barrier behind a command that has failed may never end, and the failed event may be forgotten by now. */
static gbt_status expect_no_failed_queue(const gbti_batch *batch) {
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++) {
        if (wait->semaphore || gbti_cl_port_wait(wait->producer, wait->value, 0) != GBT_ERROR_DRIVER)
            continue;
        gbti_error_prefix("waiting for port '%s': ", wait->producer->label);
        return gbti_error_restate(GBT_ERROR_CONTENTS_LOST);
    }
    return GBT_OK;
}

gbt_status gbti_cl_acquire(gbt_port *port, const gbti_batch *batch) {
    GBTI_TRY(expect_no_failed_queue(batch));
    return hand_off(port, batch, acquire);
}

gbt_status gbti_cl_release(gbt_port *port, const gbti_batch *batch) {
    return hand_off(port, batch, release);
}

/* Whether the queue's work has ended well, within the port's timeout. */
static bool await_queue(const gbt_port *port) {
    cl_event marker;
    if (gbti_cl.EnqueueMarkerWithWaitList(gbti_cl_queue_of(port), 0, NULL, &marker) != CL_SUCCESS)
        return false;
    gbti_cl.Flush(gbti_cl_queue_of(port));
    cl_int state = CL_QUEUED;
    for (uint64_t start = gbti_now_ns(); state > CL_COMPLETE && gbti_now_ns() - start < port->timeout_ns;
         gbti_back_off(start))
        if (gbti_cl.GetEventInfo(marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) !=
            CL_SUCCESS)
            break;
    gbti_cl.ReleaseEvent(marker);
    return state == CL_COMPLETE;
}

/* NVIDIA's last clReleaseContext never returns while an external object is acquired. So this function
 * releases an object that a lost port has left acquired. If that fails or times out, an extra reference keeps
 * the context for good, so that no clReleaseContext is the last. */
void gbti_cl_end_hold(const gbti_cl_view *view) {
    const gbt_port *port = view->holder;
    gbti_cl_context *context = gbti_cl_context_of(port->context);
    cl_int result = context->release_memory(gbti_cl_queue_of(port), 1, &view->imported, 0, NULL, NULL);
    if (context->is_kept || (result == CL_SUCCESS && await_queue(port)))
        return;
    context->is_kept = true;
    gbti_cl.RetainContext(context->handle);
    gbti_log(port->hub, GBT_LOG_WARNING, "port '%s' cannot release its memory, so its context is never freed",
             port->label);
}
