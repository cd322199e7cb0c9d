/* A fence that is a timeline semaphore, and so can be shared with another process, which may die. */
#include "core/fence.h"

#include <string.h>

_Static_assert(sizeof(gbt_shared_fence) == 64, "the description's layout is fixed");

enum {
    SLICE_NS = 20000000
};

/* One wait at a time, and only after our own signal before it: a semaphore must never go backward. */
static void let_next_wait_through(gbt_fence *fence, uint64_t counter) {
    const gbti_mark *next = fence->marks;
    for (uint32_t i = 1; i < fence->mark_count; i++)
        if (fence->marks[i].value < next->value)
            next = &fence->marks[i];
    if (fence->mark_count && next->after <= counter)
        fence->service->backend->semaphore_signal(fence->service, fence->semaphore, next->value);
}

gbt_status gbti_semaphore_fence_update(gbt_fence *fence) {
    /* In this order, so that the last signal of a peer that then left is seen. */
    bool hung_up = fence->watches_peer && !fence->peer_lost && gbti_os_handle_hung_up(fence->connection);
    uint64_t counter;
    GBTI_TRY(fence->service->backend->semaphore_value(fence->service, fence->semaphore, &counter));
    if (!fence->peer_lost && counter > fence->reached)
        fence->reached = counter;
    fence->peer_lost |= hung_up;
    gbti_fence_drop_marks(fence, counter);
    if (fence->peer_lost)
        let_next_wait_through(fence, counter);
    return GBT_OK;
}

static bool holds_up(gbt_fence *fence) {
    return fence->mark_count && gbti_semaphore_fence_update(fence) == GBT_OK && fence->mark_count;
}

bool gbti_fences_hold_up(gbt_hub *hub) {
    bool any = false;
    for (gbt_fence *fence = hub->fences; fence; fence = fence->next)
        any |= fence->semaphore && !fence->is_promised && holds_up(fence);
    return any;
}

void gbti_fence_take_as_promised(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    fence->is_promised = true;
    gbti_mutex_unlock(&fence->hub->lock);
}

uint64_t gbti_fence_counter(gbt_fence *fence) {
    uint64_t counter = 0;
    fence->service->backend->semaphore_value(fence->service, fence->semaphore, &counter);
    return counter;
}

bool gbti_fence_is_awaited(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    bool awaited = holds_up(fence);
    gbti_mutex_unlock(&fence->hub->lock);
    return awaited;
}

void gbti_fence_observe(gbt_fence *fence, uint64_t value, uint64_t timeout_ns) {
    fence->service->backend->semaphore_wait(fence->service, fence->semaphore, value, timeout_ns);
}

void gbti_fence_lose_peer(gbt_fence *fence) {
    gbti_mutex_lock(&fence->hub->lock);
    gbti_semaphore_fence_update(fence);
    fence->peer_lost = true;
    for (uint32_t waits = fence->mark_count; waits; waits--)
        gbti_semaphore_fence_update(fence);
    gbti_mutex_unlock(&fence->hub->lock);
}

void gbti_fences_rescue(gbt_hub *hub) {
    gbti_mutex_lock(&hub->lock);
    gbti_fences_hold_up(hub);
    gbti_fences_collect(hub, false);
    gbti_mutex_unlock(&hub->lock);
}

bool gbti_fences_give_up(gbt_hub *hub) {
    bool any = false;
    gbti_mutex_lock(&hub->lock);
    for (gbt_fence *fence = hub->fences; fence; fence = fence->next) {
        if (!fence->destroyed || fence->peer_lost)
            continue;
        any = fence->peer_lost = true;
        hub->watched_peers++;
    }
    gbti_mutex_unlock(&hub->lock);
    return any;
}

/* The queues are let through before the caller hears of it, since it may now wait for them by itself. */
static gbt_status report_lost_peer(const gbt_port *port, gbt_fence *fence) {
    gbt_hub *hub = fence->hub;
    for (uint64_t start = gbti_now_ns(); fence->mark_count && gbti_now_ns() - start < port->timeout_ns;) {
        gbti_mutex_unlock(&hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&hub->lock);
        GBTI_TRY(gbti_semaphore_fence_update(fence));
    }
    return GBTI_FAIL(GBT_ERROR_PEER_LOST, "the other process is gone, and left it at %llu",
                     (unsigned long long)fence->reached);
}

static gbt_status wait_on_host(gbt_port *port, gbt_fence *fence, uint64_t value) {
    gbt_hub *hub = port->hub;
    hub->counters.host_waits += value > fence->reached;
    for (uint64_t start = gbti_now_ns(); value > fence->reached;) {
        uint64_t spent = gbti_now_ns() - start;
        if (fence->peer_lost)
            return report_lost_peer(port, fence);
        if (spent >= port->timeout_ns)
            return gbti_fence_time_out(fence, port, value);
        gbti_mutex_unlock(&hub->lock);
        gbti_fences_rescue(hub);
        gbt_status status = fence->service->backend->semaphore_wait(
            fence->service, fence->semaphore, value,
            port->timeout_ns - spent < SLICE_NS ? port->timeout_ns - spent : SLICE_NS);
        gbti_mutex_lock(&hub->lock);
        if (status != GBT_ERROR_TIMEOUT)
            GBTI_TRY(status);
        GBTI_TRY(gbti_semaphore_fence_update(fence));
    }
    return GBT_OK;
}

bool gbti_fence_is_on_gpu(const gbt_fence *fence, const gbt_port *port) {
    return gbti_port_imports_timelines(port, fence->service);
}

/* Queues, in this order, whichever are given: a wait for `after`, one for `wait_value`, and a signal. */
static gbt_status enqueue(gbt_port *port, gbt_fence *fence, const gbti_wait *after, uint64_t wait_value,
                          uint64_t signal_value) {
    gbti_import *import;
    GBTI_TRY(gbti_timeline_import_fence(port, fence, fence->handle, &import));
    import->unused_from = port->signalled + 1;
    gbti_wait wait = {.semaphore = import->semaphore, .value = wait_value};
    gbti_signal signal = {.semaphore = import->semaphore, .value = signal_value};
    if (after || wait_value)
        GBTI_TRY(gbti_handoff_enter(
            port, &(gbti_batch){.after = after, .fence_wait = wait_value ? &wait : NULL}, NULL));
    port->hub->counters.gpu_waits += wait_value != 0;
    return gbti_handoff_leave(port, &(gbti_batch){.fence_signal = signal_value ? &signal : NULL});
}

/* For a port that cannot import the semaphore: the service's worker follows it, and signals. */
static gbt_status signal_by_worker(gbt_port *port, gbt_fence *fence, uint64_t before, uint64_t value) {
    gbt_hub *hub = port->hub;
    gbt_port *worker = fence->service->worker;
    gbti_batch own = {.must_finish = !gbti_binary_links(port, worker)};
    GBTI_TRY(gbti_handoff_leave(port, &own));
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_lock(&worker->worker_lock);
    gbt_status status = gbti_port_check(worker);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        status = enqueue(worker, fence, &(gbti_wait){port, .value = own.value}, before, value);
    gbti_mutex_unlock(&worker->worker_lock);
    return status;
}

gbt_status gbti_semaphore_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_TRY(gbti_semaphore_fence_update(fence));
    if (fence->peer_lost)
        return report_lost_peer(port, fence);
    GBTI_TRY(gbti_fence_check_signal(fence, value));
    uint64_t before =
        fence->submitted > fence->reached && fence->last_signaller != port->serial ? fence->submitted : 0;
    if (port->context->backend->is_host) {
        GBTI_TRY(wait_on_host(port, fence, before));
        fence->service->backend->semaphore_signal(fence->service, fence->semaphore, value);
    } else {
        GBTI_TRY(gbti_fence_is_on_gpu(fence, port) ? enqueue(port, fence, NULL, before, value)
                                                   : signal_by_worker(port, fence, before, value));
    }
    for (uint32_t i = 0; i < fence->mark_count; i++)
        if (fence->marks[i].value > value)
            fence->marks[i].after = value;
    fence->submitted = value;
    fence->last_signaller = port->serial;
    return GBT_OK;
}

gbt_status gbti_semaphore_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value) {
    GBTI_TRY(gbti_semaphore_fence_update(fence));
    if (fence->peer_lost && value > fence->reached)
        return report_lost_peer(port, fence);
    bool early = value > fence->reached && value > fence->submitted;
    if (early && !fence->is_external && !port->context->backend->is_host)
        return gbti_fence_refuse_early_wait(fence, value);
    if (!value || !gbti_fence_is_on_gpu(fence, port))
        return wait_on_host(port, fence, value);
    if (early) {
        GBTI_TRY(gbti_fence_reserve_mark(fence));
        fence->marks[fence->mark_count++] = (gbti_mark){value, fence->submitted};
    }
    return enqueue(port, fence, NULL, value, 0);
}

gbt_status gbt_fence_export(gbt_fence *fence, gbt_shared_fence *description, gbt_os_handle *handle) {
    GBTI_REQUIRE(handle);
    *handle = -1;
    GBTI_REQUIRE(fence);
    GBTI_REQUIRE(description);
    GBTI_TRY(gbti_expect_other_processes());
    if (!fence->semaphore)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "fence '%s' was made without GBT_FENCE_EXPORTABLE",
                         fence->label);
    gbti_os_handle exported;
    GBTI_TRY(gbti_handle_duplicate(fence->handle, &exported));
    *handle = exported;
    *description = (gbt_shared_fence){GBT_SHARED_FENCE_VERSION};
    memcpy(description->device_uuid, fence->service->device.uuid, sizeof description->device_uuid);
    memcpy(description->driver_uuid, fence->service->device.driver_uuid, sizeof description->driver_uuid);
    gbti_mutex_lock(&fence->hub->lock);
    fence->is_external = true;
    gbti_mutex_unlock(&fence->hub->lock);
    return GBT_OK;
}

/* Consumes the handle. */
static gbt_status open_external(gbti_context *service, gbti_os_handle kept, const char *label,
                                gbt_fence **fence) {
    gbti_os_handle given;
    void *semaphore;
    gbt_status status = gbti_handle_duplicate(kept, &given);
    if (status == GBT_OK)
        status = service->backend->semaphore_import(service, false, given, &semaphore);
    if (status != GBT_OK) {
        gbti_os_handle_close(kept);
        return status;
    }
    GBTI_TRY(gbti_fence_new(service->hub, label, service, semaphore, kept, fence));
    (*fence)->is_external = true;
    return GBT_OK;
}

gbt_status gbti_fence_adopt(gbt_port *port, gbti_os_handle handle, const char *label, gbt_fence **fence) {
    if (port->context->service)
        return open_external(port->context->service, handle, label, fence);
    gbti_os_handle_close(handle);
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "adopting a fence needs a private " GBTI_SERVICE_API " device: %s",
                     port->context->service_gap);
}

static gbt_status accept_handle(gbt_hub *hub, const gbt_fence_import_desc *desc, gbti_context **service,
                                gbti_os_handle *kept) {
    GBTI_TRY(gbti_service_for_import(hub, desc->description->device_uuid, desc->description->driver_uuid,
                                     service));
    if (!(*service)->shares_timelines)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a fence cannot be imported on %s: %s",
                         (*service)->device.name, (*service)->sync_gap);
    GBTI_TRY(gbti_worker_open(*service));
    return gbti_handle_accept(*service, desc->handle, true, kept);
}

gbt_status gbt_fence_import(gbt_hub *hub, const gbt_fence_import_desc *desc, gbt_fence **fence) {
    GBTI_REQUIRE(fence);
    *fence = NULL;
    GBTI_REQUIRE(hub);
    gbt_fence_import_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_fence_import_desc"));
    GBTI_TRY(gbti_check_flags(given.reserved, 0, "gbt_fence_import_desc.reserved"));
    const gbt_shared_fence *description = given.description;
    GBTI_REQUIRE(description);
    if (description->version != GBT_SHARED_FENCE_VERSION)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the fence's description is of version %u, and gpubaton %s reads version %d",
                         description->version, gbt_version(), GBT_SHARED_FENCE_VERSION);
    for (size_t i = 0; i < sizeof description->reserved / sizeof *description->reserved; i++)
        GBTI_TRY(gbti_check_flags(description->reserved[i], 0, "the description's `reserved`"));
    gbti_context *service;
    gbti_os_handle kept;
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = accept_handle(hub, &given, &service, &kept);
    gbti_mutex_unlock(&hub->structure_lock);
    GBTI_TRY(status);
    return open_external(service, kept, given.label, fence);
}

gbt_status gbt_fence_watch_peer(gbt_fence *fence, gbt_os_handle connection) {
    GBTI_REQUIRE(fence);
    GBTI_TRY(gbti_expect_other_processes());
    if (!fence->semaphore)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "fence '%s' is local, so it has no peer", fence->label);
    gbti_os_handle own;
    GBTI_TRY(gbti_handle_duplicate(connection, &own));
    if (!gbti_os_handle_is_connection(own)) {
        gbti_os_handle_close(own);
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%lld is not a socket or a pipe", (long long)connection);
    }
    gbti_mutex_lock(&fence->hub->lock);
    if (fence->watches_peer)
        gbti_os_handle_close(fence->connection);
    fence->hub->watched_peers += !fence->watches_peer;
    fence->watches_peer = true;
    fence->connection = own;
    gbti_mutex_unlock(&fence->hub->lock);
    return GBT_OK;
}
