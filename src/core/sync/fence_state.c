/* This file keeps a fence's own state: its pending values, whether its peer is lost, and its freeing. */
#include "core/sync/fence_state.h"

#include <stdlib.h>

#include "core/state/discard.h"
#include "core/state/log.h"
#include "core/state/objects.h"

enum {

    GRACE_NS = 250000000 /* A dead process's last work may still be running, and may signal. */
};

static void free_semaphore(gbti_context *private_device, void *semaphore, gbti_os_handle handle) {
    private_device->backend->semaphores->destroy(private_device, semaphore);
    gbti_os_handle_close(handle);
}

void gbti_fence_free_locked(gbt_fence *fence) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    gbt_hub *hub = fence->hub;
    gbti_list_remove(&hub->fences, &fence->node);
    if (fence->is_watched)
        gbti_list_remove(&hub->watched_fences, &fence->watched_node);
    if (fence->semaphore) {
        gbti_discard_locked(fence->private_device, fence->private_device->backend->semaphores->destroy,
                            fence->semaphore, 0);
        gbti_os_handle_close(fence->handle);
    }
    if (fence->has_connection)
        gbti_os_handle_close(fence->connection);
    gbti_presence_close(&fence->presence);
    gbti_mutex_destroy(&fence->signal_lock);
    free(fence->points);
    free(fence);
}

void gbti_fences_free_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    for (gbti_node *node = hub->fences.first, *next; node; node = next) {
        next = node->next;
        gbti_fence_free_locked(GBTI_OWNER(node, gbt_fence, node));
    }
}

gbt_status gbti_fence_new(gbt_hub *hub, const char *label, gbti_context *private_device, void *semaphore,
                          gbti_os_handle handle, gbt_fence **out) {
    gbt_fence *fence = malloc(sizeof *fence);
    if (!fence) {
        if (semaphore)
            free_semaphore(private_device, semaphore, handle);
        return GBTI_NO_MEMORY();
    }
    *fence =
        (gbt_fence){.hub = hub, .private_device = private_device, .semaphore = semaphore, .handle = handle};
    gbti_mutex_init(&fence->signal_lock, GBTI_LOCK_FENCE_SIGNAL);
    gbti_copy_text(fence->label, sizeof fence->label, label && *label ? label : "unnamed");
    if (semaphore)
        gbti_os_handle_keep_from_children(handle);
    gbti_mutex_lock(&hub->lock);
    gbti_list_append(&hub->fences, &fence->node);
    *out = fence;
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

gbt_status gbti_fence_reserve_point_locked(gbt_fence *fence) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    if (fence->point_count < fence->point_room)
        return GBT_OK;
    uint32_t room = fence->point_room ? 2 * fence->point_room : 64;
    gbti_fence_point *points = realloc(fence->points, room * sizeof *points);
    if (!points)
        return GBTI_NO_MEMORY();
    fence->points = points;
    fence->point_room = room;
    return GBT_OK;
}

void gbti_fence_drop_points_locked(gbt_fence *fence, uint64_t up_to) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < fence->point_count; i++)
        if (fence->points[i].value > up_to)
            fence->points[kept++] = fence->points[i];
    fence->point_count = kept;
}

static unsigned long long highest(const gbt_fence *fence) {
    return fence->submitted > fence->reached ? fence->submitted : fence->reached;
}

gbt_status gbti_fence_check_signal_locked(const gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    if (value <= highest(fence))
        return GBTI_FAIL(GBT_ERROR_OUT_OF_ORDER, "a signal of %llu would go backward from %llu",
                         (unsigned long long)value, highest(fence));
    return GBT_OK;
}

gbt_status gbti_fence_refuse_early_wait_locked(const gbt_fence *fence, uint64_t value) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    return GBTI_FAIL(
        GBT_ERROR_OUT_OF_ORDER,
        "nobody has submitted a signal of %llu, only of %llu, and a device that waits for it could "
        "deadlock; signal first, or wait on a host port",
        (unsigned long long)value, highest(fence));
}

gbt_status gbti_fence_time_out_locked(const gbt_fence *fence, const gbt_port *port, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    return GBTI_FAIL(GBT_ERROR_TIMEOUT, "it is at %llu, and did not reach %llu within %llu ms",
                     (unsigned long long)fence->reached, (unsigned long long)value,
                     (unsigned long long)(port->timeout_ns / 1000000U));
}

/* A semaphore must never go backward. So waits are let through one at a time, each only after this hub's own
 * earlier signal has run. */
static void let_next_wait_through(gbt_fence *fence, uint64_t counter) {
    const gbti_fence_point *next = fence->points;
    for (uint32_t i = 1; i < fence->point_count; i++)
        if (fence->points[i].value < next->value)
            next = &fence->points[i];
    if (fence->point_count && next->after <= counter)
        fence->private_device->backend->private_device->semaphore_signal(fence->private_device,
                                                                         fence->semaphore, next->value);
}

/* A fence that nothing waits for may be imported again, so its peer does not count as lost yet. */
static bool is_deserted(gbt_fence *fence, bool is_awaited) {
    if (fence->has_connection)
        return gbti_os_handle_hung_up(fence->connection);
    if (!is_awaited || !gbti_presence_is_alone(&fence->presence))
        fence->alone_since_ns = 0;
    else if (!fence->alone_since_ns)
        fence->alone_since_ns = gbti_now_ns();
    return fence->alone_since_ns && gbti_now_ns() - fence->alone_since_ns >= GRACE_NS;
}

static bool awaits_peer(const gbt_fence *fence) {
    for (uint32_t i = fence->point_count; i--;)
        if (fence->points[i].value > fence->submitted)
            return true;
    return fence->host_waits_for_peer;
}

gbt_status gbti_semaphore_fence_update_locked(gbt_fence *fence) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    /* Check the peer before reading the value, so as to see the last signal of a peer that then left. */
    bool has_left = !fence->peer_lost && is_deserted(fence, awaits_peer(fence));
    uint64_t counter;
    GBTI_TRY(fence->private_device->backend->private_device->semaphore_value(fence->private_device,
                                                                             fence->semaphore, &counter));
    if (!fence->peer_lost && counter > fence->reached)
        fence->reached = counter;
    fence->peer_lost |= has_left;
    gbti_fence_drop_points_locked(fence, counter);
    if (has_left && fence->point_count)
        gbti_log(fence->hub, GBT_LOG_WARNING, "fence '%s': peer lost: a queue goes on without its signal",
                 fence->label);
    if (fence->peer_lost)
        let_next_wait_through(fence, counter);
    return GBT_OK;
}

/* A destroyed fence keeps its presence until its own signals have run, or the peer would give up on them. */
void gbti_semaphore_fence_settle_locked(gbt_fence *fence) {
    GBTI_ASSERT_HELD(&fence->hub->lock);
    gbt_hub *hub = fence->hub;
    bool owes_signal = fence->destroyed && fence->presence.kind == GBTI_PRESENCE_WATCHED &&
                       !fence->peer_lost && fence->submitted > fence->reached;
    bool needs_watching = (fence->point_count && (!fence->is_promised || fence->destroyed)) || owes_signal;
    if (needs_watching && !fence->is_watched)
        gbti_list_append(&hub->watched_fences, &fence->watched_node);
    if (!needs_watching && fence->is_watched)
        gbti_list_remove(&hub->watched_fences, &fence->watched_node);
    fence->is_watched = needs_watching;
    if (needs_watching)
        gbti_reaper_wake_locked(hub);
    else if (fence->destroyed)
        gbti_fence_free_locked(fence);
}

bool gbti_fences_hold_up_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    bool any = false;
    for (gbti_node *node = hub->watched_fences.first, *next; node; node = next) {
        gbt_fence *fence = GBTI_OWNER(node, gbt_fence, watched_node);
        next = node->next;
        /* A device that has failed waits for nothing. */
        if (gbti_semaphore_fence_update_locked(fence) != GBT_OK) {
            fence->point_count = 0;
            fence->peer_lost |= fence->destroyed;
        }
        any |= fence->point_count && !fence->is_promised;
        gbti_semaphore_fence_settle_locked(fence);
    }
    return any;
}

bool gbti_fences_give_up(gbt_hub *hub) {
    bool any = false;
    gbti_mutex_lock(&hub->lock);
    for (gbti_node *node = hub->watched_fences.first; node; node = node->next) {
        gbt_fence *fence = GBTI_OWNER(node, gbt_fence, watched_node);
        if (fence->destroyed && !fence->peer_lost && fence->point_count)
            any = fence->peer_lost = true;
    }
    gbti_mutex_unlock(&hub->lock);
    return any;
}
