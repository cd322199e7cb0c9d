/* This kind of fence is a timeline semaphore, so it can be shared with another process, which may die. */
#include "core/sync/fence_semaphore.h"

#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/sync/binary.h"
#include "core/sync/fence_state.h"
#include "core/sync/handoff.h"
#include "core/sync/timeline.h"

enum {
    SLICE_NS = 20000000
};

static bool holds_up_locked(gbt_fence *fence) {
    return fence->point_count && gbti_semaphore_fence_update_locked(fence) == GBT_OK && fence->point_count;
}

void gbti_fence_take_as_promised(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    fence->is_promised = true;
    gbti_mutex_unlock(&fence->hub->lock);
}

uint64_t gbti_fence_counter(gbt_fence *fence) {
    uint64_t counter = 0;
    fence->private_device->backend->private_device->semaphore_value(fence->private_device, fence->semaphore,
                                                                    &counter);
    return counter;
}

bool gbti_fence_is_awaited(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    bool awaited = holds_up_locked(fence);
    gbti_mutex_unlock(&fence->hub->lock);
    return awaited;
}

void gbti_fence_observe(gbt_fence *fence, uint64_t value, uint64_t timeout_ns) {
    fence->private_device->backend->private_device->semaphore_wait(fence->private_device, fence->semaphore,
                                                                   value, timeout_ns);
}

void gbti_fence_lose_peer(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    gbti_semaphore_fence_update_locked(fence);
    fence->peer_lost = true;
    for (uint32_t waits = fence->point_count; waits; waits--)
        gbti_semaphore_fence_update_locked(fence);
    gbti_mutex_unlock(&fence->hub->lock);
}

/* The queues are let through before the error is returned, since the caller may then wait for them. */
static gbt_status report_lost_peer_locked(const gbt_port *port, gbt_fence *fence) {
    gbt_hub *hub = fence->hub;
    for (uint64_t start = gbti_now_ns(); fence->point_count && gbti_now_ns() - start < port->timeout_ns;) {
        gbti_mutex_unlock(&hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&hub->lock);
        GBTI_TRY(gbti_semaphore_fence_update_locked(fence));
    }
    return GBTI_FAIL(GBT_ERROR_PEER_LOST, "the other process is gone, and left it at %llu",
                     (unsigned long long)fence->reached);
}

static gbt_status await_value_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    gbt_hub *hub = port->hub;

    for (uint64_t start = gbti_now_ns(); value > fence->reached;) {
        uint64_t spent = gbti_now_ns() - start;
        if (fence->peer_lost)
            return report_lost_peer_locked(port, fence);
        if (spent >= port->timeout_ns)
            return gbti_fence_time_out_locked(fence, port, value);
        gbti_mutex_unlock(&hub->lock);

        gbt_status status = fence->private_device->backend->private_device->semaphore_wait(
            fence->private_device, fence->semaphore, value,
            port->timeout_ns - spent < SLICE_NS ? port->timeout_ns - spent : SLICE_NS);
        gbti_mutex_lock(&hub->lock);
        if (status != GBT_ERROR_TIMEOUT)
            GBTI_TRY(status);
        GBTI_TRY(gbti_semaphore_fence_update_locked(fence));
    }
    return GBT_OK;
}

static gbt_status wait_on_host_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    bool is_for_peer = value > fence->submitted;
    if (value > fence->reached)
        gbti_count_host_wait(port->hub);
    fence->host_waits_for_peer += is_for_peer;
    gbt_status status = await_value_locked(port, fence, value);
    fence->host_waits_for_peer -= is_for_peer;
    return status;
}

bool gbti_fence_is_on_gpu(const gbt_fence *fence, const gbt_port *port) {
    return gbti_port_imports_timelines(port, fence->private_device);
}

/* This function enqueues whichever are given, in this order: a wait for `after`, a wait for `wait_value`, and
 * a signal of `signal_value`. */
static gbt_status enqueue_locked(gbt_port *port, gbt_fence *fence, const gbti_wait *after,
                                 uint64_t wait_value, uint64_t signal_value) {
    gbti_import *import;
    GBTI_TRY(gbti_timeline_import_fence_locked(port, fence, fence->handle, &import));
    import->unused_from = port->signalled + 1;
    gbti_wait wait = {.semaphore = import->semaphore, .value = wait_value};
    gbti_signal signal = {.semaphore = import->semaphore, .value = signal_value};
    if (after || wait_value)
        GBTI_TRY(gbti_handoff_enter_locked(
            port, &(gbti_batch){.after = after, .fence_wait = wait_value ? &wait : NULL}, NULL));
    port->hub->counters.gpu_waits += wait_value != 0;
    return gbti_handoff_leave_locked(port, &(gbti_batch){.fence_signal = signal_value ? &signal : NULL});
}

/* If a port cannot import the semaphore, the private device's utility queue follows the port and signals. */
static gbt_status signal_by_utility_queue_locked(gbt_port *port, gbt_fence *fence, uint64_t before,
                                                 uint64_t value) {
    gbt_hub *hub = port->hub;
    gbt_port *utility_queue = fence->private_device->utility_queue;
    gbti_batch own = {.must_finish = !gbti_binary_links(port, utility_queue)};
    GBTI_TRY(gbti_handoff_leave_locked(port, &own));
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_lock(&utility_queue->queue_lock);
    gbt_status status = gbti_port_check(utility_queue);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        status = enqueue_locked(utility_queue, fence, &(gbti_wait){.producer = port, .value = own.value},
                                before, value);
    gbti_mutex_unlock(&utility_queue->queue_lock);
    return status;
}

gbt_status gbti_semaphore_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_TRY(gbti_semaphore_fence_update_locked(fence));
    if (fence->peer_lost)
        return report_lost_peer_locked(port, fence);
    GBTI_TRY(gbti_fence_check_signal_locked(fence, value));
    uint64_t before =
        fence->submitted > fence->reached && fence->last_signaller != port->serial ? fence->submitted : 0;
    if (port->context->caps.is_host) {
        GBTI_TRY(wait_on_host_locked(port, fence, before));
        fence->private_device->backend->private_device->semaphore_signal(fence->private_device,
                                                                         fence->semaphore, value);
    } else {
        GBTI_TRY(gbti_fence_is_on_gpu(fence, port)
                     ? enqueue_locked(port, fence, NULL, before, value)
                     : signal_by_utility_queue_locked(port, fence, before, value));
    }
    for (uint32_t i = 0; i < fence->point_count; i++)
        if (fence->points[i].value > value)
            fence->points[i].after = value;
    fence->submitted = value;
    fence->last_signaller = port->serial;
    return GBT_OK;
}

/* A collector that has found a context idle must finish before a wait blocks that context's queue. The call
 * drops hub.lock temporarily. */
static void await_collector_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_lock(&hub->collect_lock);
    gbti_mutex_unlock(&hub->collect_lock);
    gbti_mutex_lock(&hub->lock);
}

gbt_status gbti_semaphore_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_TRY(gbti_semaphore_fence_update_locked(fence));
    if (fence->peer_lost && value > fence->reached)
        return report_lost_peer_locked(port, fence);
    bool early = value > fence->reached && value > fence->submitted;
    if (early && !fence->is_external && !port->context->caps.is_host)
        return gbti_fence_refuse_early_wait_locked(fence, value);
    if (!value || !gbti_fence_is_on_gpu(fence, port))
        return wait_on_host_locked(port, fence, value);
    if (early) {
        GBTI_TRY(gbti_fence_reserve_point_locked(fence));
        fence->points[fence->point_count++] = (gbti_fence_point){.value = value, .after = fence->submitted};
        gbti_semaphore_fence_settle_locked(fence);
        if (fence->point_count == 1 && !fence->is_promised)
            await_collector_locked(port->hub);
    }
    return enqueue_locked(port, fence, NULL, value, 0);
}
