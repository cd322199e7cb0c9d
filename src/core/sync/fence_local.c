/* This file implements local fences. Each signal waits for the one before, so points complete in order. */
#include "core/sync/fence_local.h"

#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"
#include "core/sync/handoff.h"
#include "core/sync/order.h"
#include "core/sync/timeline.h"

/* The result is NULL if the port was detached, which means that its work has finished. */
static gbt_port *signaller_of(const gbt_fence *fence, const gbti_fence_point *point) {
    gbt_port *port = fence->hub->ports[point->slot];
    return port && port->serial == point->port_serial ? port : NULL;
}

static void reach_locked(gbt_fence *fence, uint64_t value) {
    if (value > fence->reached)
        fence->reached = value;
    gbti_fence_drop_points_locked(fence, value);
}

void gbti_local_fence_update_locked(gbt_fence *fence) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    while (fence->point_count) {
        gbti_fence_point first = fence->points[0];
        gbt_port *port = signaller_of(fence, &first);
        if (port) {
            port->pins++;
            gbti_mutex_unlock(&fence->hub->lock);
            gbt_status status = gbti_poll(port, first.after);
            gbti_mutex_lock(&fence->hub->lock);
            port->pins--;
            if (status != GBT_OK)
                return;
        }
        reach_locked(fence, first.value);
    }
}

static gbt_status run_after_locked(gbt_port *port, gbt_fence *fence, gbti_fence_point point) {
    gbti_wait after = {.producer = signaller_of(fence, &point), .value = point.after};
    if (after.producer && after.producer != port)
        GBTI_TRY(gbti_handoff_enter_locked(port, &(gbti_batch){.after = &after}, NULL));
    if (!after.producer || port->context->caps.is_host)
        reach_locked(fence, point.value);
    return GBT_OK;
}

gbt_status gbti_local_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_TRY(gbti_fence_check_signal_locked(fence, value));
    if (fence->point_count == fence->point_room)
        gbti_local_fence_update_locked(fence);
    GBTI_TRY(gbti_fence_reserve_point_locked(fence));
    if (fence->point_count)
        GBTI_TRY(run_after_locked(port, fence, fence->points[fence->point_count - 1]));
    gbti_batch batch = {.must_finish = gbti_order_is_unwatchable(port)};
    GBTI_TRY(gbti_handoff_leave_locked(port, &batch));
    fence->submitted = value;
    if (batch.value <= port->completed)
        reach_locked(fence, value);
    else
        fence->points[fence->point_count++] = (gbti_fence_point){
            .value = value, .after = batch.value, .port_serial = port->serial, .slot = port->slot};
    return GBT_OK;
}

/* This function waits for another thread to submit the signal. */
static gbt_status await_submission_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    gbt_hub *hub = port->hub;
    gbti_count_host_wait(hub);
    for (uint64_t start = gbti_now_ns(); fence->submitted < value;) {
        if (gbti_now_ns() - start >= port->timeout_ns)
            return gbti_fence_time_out_locked(fence, port, value);
        gbti_mutex_unlock(&hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&hub->lock);
    }
    return GBT_OK;
}

gbt_status gbti_local_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    if (value > fence->submitted && !port->context->caps.is_host)
        return gbti_fence_refuse_early_wait_locked(fence, value);
    if (value > fence->submitted)
        GBTI_TRY(await_submission_locked(port, fence, value));
    for (uint32_t i = 0; value > fence->reached && i < fence->point_count; i++)
        if (fence->points[i].value >= value)
            return run_after_locked(port, fence, fence->points[i]);
    return GBT_OK;
}
