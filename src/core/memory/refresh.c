/* Copy queues bring a stale replica up to date. They are ports of the library's, and are separate from the
 * utility queues so that a slow producer holds up no clear and no host copy. copy_lock guards their use. */
#include "core/memory/refresh.h"

#include <stdio.h>

#include "core/memory/bounce_buffer.h"
#include "core/memory/planner.h"
#include "core/memory/transfer.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/handoff.h"
#include "core/sync/queue.h"

typedef enum means {
    BLOCKING,     /* The CPU reads one replica and writes the other. */
    DIRECT,       /* One copy runs on a device, or between two devices. */
    BOUNCE_BUFFER /* The data goes down to pinned host memory and up again. */
} means;

/* A side is a replica, and the context whose copy queue copies that replica. */
typedef struct side {
    gbti_replica *replica;
    gbti_context *context;
} side;

void gbti_copy_queues_open(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    hub->has_copy_queues = true;
    for (gbti_context *context = hub->contexts; context; context = context->next) {
        if (!context->caps.has_copy_queue || context->copy_queue || context->gone)
            continue;
        if (gbti_internal_port_open(context, "gpubaton's copy queue", &context->copy_queue) != GBT_OK)
            gbti_log(hub, GBT_LOG_WARNING, "copies to and from %s will block: %s", context->device.name,
                     gbt_last_error()->message);
    }
}

/* Peers are contexts of an API that orders them itself. They need no signal thread, and may copy directly. */
static bool are_peers(const gbti_context *a, gbt_memory_route a_route, const gbti_context *b,
                      gbt_memory_route b_route) {
    return a->backend == b->backend && a->caps.waits_within_api && a->caps.has_copy_queue &&
           b->caps.has_copy_queue && a_route != GBT_MEMORY_REGISTERED && b_route != GBT_MEMORY_REGISTERED;
}

static means choose_means(const side *from, const side *to) {
    const gbti_context *a = from->context, *b = to->context;
    if (!a->caps.has_copy_queue || !b->caps.has_copy_queue ||
        (gbti_spec_is_depth(from->replica->specs) && !(a->caps.copies_depth && b->caps.copies_depth)))
        return BLOCKING;
    if (a == b ||
        (a->backend == b->backend && a->backend->transfer->can_copy_between &&
         !(a->hub->desc.flags & GBT_HUB_NO_PEER_COPY) && a->backend->transfer->can_copy_between(a, b)))
        return DIRECT;
    return a->caps.pins_pages && b->caps.pins_pages ? BOUNCE_BUFFER : BLOCKING;
}

static bool orders_on_gpu(const gbti_context *user, const gbti_context *copy_queue) {
    if (user->backend == copy_queue->backend && user->caps.waits_within_api)
        return true;
    return user->private_device && user->private_device == copy_queue->private_device &&
           user->private_device->caps.shares_timelines &&
           (user->caps.shares_timelines || user->caps.shares_binaries);
}

/* A binary semaphore cannot be waited for behind the signal thread, which orders either the copy or the reuse
 * of the bounce buffer. */
static bool follows_copy_on_gpu(const gbti_context *user, const side *own, const side *other) {
    bool by_signal_thread = own->context != other->context &&
                            (own->context->is_private_device || other->context->is_private_device);
    return orders_on_gpu(user, own->context) &&
           (!by_signal_thread || user->caps.shares_timelines || !user->caps.shares_binaries);
}

void gbti_refresh_route_locked(const gbt_port *from, const gbti_reach *source, const gbt_port *to,
                               const gbti_reach *target, gbt_route *route) {
    GBTI_ASSERT_HELD(&from->hub->lock);
    bool peers = are_peers(from->context, source->route, to->context, target->route);
    side a = {.replica = source->replica, .context = peers ? from->context : source->replica->allocator};
    side b = {.replica = target->replica, .context = peers ? to->context : target->replica->allocator};
    means chosen = choose_means(&a, &b);
    route->memory = chosen == DIRECT ? GBT_MEMORY_DEVICE_COPY : GBT_MEMORY_HOST_COPY;
    route->sync = GBT_SYNC_HOST;
    bool arrives = follows_copy_on_gpu(to->context, &b, &a) &&
                   (b.context->is_private_device || orders_on_gpu(a.context, b.context));
    const gbt_port *blocked = !follows_copy_on_gpu(from->context, &a, &b) ? from : !arrives ? to : NULL;
    if (chosen == BLOCKING)
        snprintf(route->sync_reason, sizeof route->sync_reason, "the CPU makes the copy");
    else if (blocked)
        snprintf(route->sync_reason, sizeof route->sync_reason,
                 "port '%s' shares no timeline with the queue that copies", blocked->label);
    else
        route->sync = GBT_SYNC_GPU;
}

/* This function gives the context's view of the replica itself, which may be an adopted object's twin. */
static gbti_view *view_of(const gbti_resource *resource, const side *wanted) {
    for (gbti_view *view = resource->views; view; view = view->next)
        if (view->context == wanted->context && view->replica == wanted->replica)
            return view->twin ? view->twin : view;
    return NULL;
}

/* from->replica is left NULL if `replica` is up to date. The caller's hold keeps some replica current. */
static means plan_locked(const gbt_port *port, const gbti_resource *resource, gbti_replica *replica,
                         side *from, side *to) {
    gbti_replica *source =
        replica->version == resource->version ? NULL : gbti_replica_current_locked(resource);
    *from = (side){.replica = source, .context = source ? source->allocator : NULL};
    *to = (side){.replica = replica, .context = replica->allocator};
    if (!source)
        return BLOCKING;
    const gbti_view *own = gbti_view_find(resource, port->context);
    for (const gbti_view *view = resource->views; view; view = view->next) {
        if (view->replica == source && own->replica == replica && !view->context->gone &&
            are_peers(view->context, view->route, own->context, own->route)) {
            from->context = view->context;
            to->context = own->context;
        }
    }
    return from->context->copy_queue && to->context->copy_queue ? choose_means(from, to) : BLOCKING;
}

static gbt_status take(gbt_port *copy_queue, gbti_claim *claims, uint32_t count, const gbti_wait *after) {
    GBTI_TRY(gbti_port_check(copy_queue));
    gbti_mutex_lock(&copy_queue->hub->lock);
    gbt_status status = gbti_handoff_enter_locked(
        copy_queue, &(gbti_batch){.claims = claims, .claim_count = count, .after = after}, NULL);
    for (uint32_t i = 0; i < count; i++)
        claims[i].view->used |= status == GBT_OK;
    gbti_mutex_unlock(&copy_queue->hub->lock);
    return status;
}

/* This function gives the claims back whether or not `copied` is a failure. */
static gbt_status give(gbt_port *copy_queue, gbti_claim *claims, uint32_t count, gbt_status copied) {
    gbti_saved_error first;
    if (copied != GBT_OK)
        gbti_error_save(&first);
    gbt_status status = GBT_OK;
    for (uint32_t i = 0; status == GBT_OK && i < count; i++)
        status = gbti_handoff_give(copy_queue, &claims[i]);
    if (copied != GBT_OK)
        gbti_error_restore(&first);
    return copied != GBT_OK ? copied : status;
}

static gbti_wait progress_of(gbt_port *copy_queue) {
    return (gbti_wait){.producer = copy_queue, .value = copy_queue->signalled};
}

static gbt_status copy_planes(gbt_port *copy_queue, gbti_view *to, gbti_view *from) {
    for (; to; to = to->next_plane, from = from->next_plane)
        GBTI_TRY(gbti_port_submitted(
            copy_queue, copy_queue->context->backend->transfer->copy_view(copy_queue, to, from)));
    return GBT_OK;
}

/* claims[0] reads and claims[1] writes. The source's copy queue holds its replica while the target's
 * copies. */
static gbt_status copy_directly(gbt_port *source, gbt_port *target, gbti_claim *claims) {
    if (source == target) {
        GBTI_TRY(take(target, claims, 2, NULL));
        return give(target, claims, 2, copy_planes(target, claims[1].view, claims[0].view));
    }
    GBTI_TRY(take(source, &claims[0], 1, NULL));
    gbt_status status = gbti_handoff_give(source, NULL);
    gbti_wait ready = progress_of(source);
    if (status == GBT_OK)
        status = take(target, &claims[1], 1, &ready);
    if (status == GBT_OK)
        status = give(target, &claims[1], 1, copy_planes(target, claims[1].view, claims[0].view));
    gbti_wait copied = progress_of(target);
    if (status == GBT_OK)
        status = take(source, NULL, 0, &copied);
    return give(source, &claims[0], 1, status);
}

static gbt_status move_levels(gbt_port *copy_queue, gbti_view *view, gbti_staging *staging, bool to_staging) {
    gbti_copy copy = {.to_staging = to_staging, .staging = staging};
    for (; view; view = view->next_plane) {
        const gbti_spec *spec = view->spec;
        for (uint32_t level = 0; level < (spec->format ? spec->levels : 1); level++) {
            if (spec->format)
                copy.box = gbti_spec_level(spec, level);
            copy.size = spec->format ? gbti_box_size(spec, &copy.box) : spec->size;
            GBTI_TRY(gbti_port_submitted(
                copy_queue, copy_queue->context->backend->transfer->copy(copy_queue, view, &copy)));
            copy.staging_offset += gbti_bounce_buffer_room(copy.size);
        }
    }
    return GBT_OK;
}

static gbt_status copy_by_bounce_buffer(gbt_port *source, gbt_port *target, gbti_claim *claims) {
    gbti_bounce_buffer *bounce_buffer;
    GBTI_TRY(gbti_bounce_buffer_get(claims->resource, source->context, target->context, &bounce_buffer));
    gbt_port *copy_queues[] = {source, target};
    for (size_t i = 0; i < 2; i++) {
        gbt_port *copy_queue = copy_queues[i];
        gbti_staging *staging = bounce_buffer->stagings[bounce_buffer->contexts[1] == copy_queue->context];
        GBTI_TRY(take(copy_queue, &claims[i], 1,
                      bounce_buffer->last_use.producer ? &bounce_buffer->last_use : NULL));
        gbt_status status =
            give(copy_queue, &claims[i], 1, move_levels(copy_queue, claims[i].view, staging, i == 0));
        bounce_buffer->last_use = progress_of(copy_queue);
        GBTI_TRY(status);
    }
    return GBT_OK;
}

static gbt_status carry(gbt_port *port, gbti_resource *resource, means chosen, const side *from,
                        const side *to) {
    gbt_hub *hub = port->hub;
    gbt_port *source = from->context->copy_queue, *target = to->context->copy_queue;
    gbti_mutex_lock(&hub->lock);
    gbti_claim claims[] = {gbti_internal_claim_locked(view_of(resource, from), GBT_READ),
                           gbti_internal_claim_locked(view_of(resource, to), GBT_DISCARD)};
    gbti_mutex_unlock(&hub->lock);
    claims[0].resource = claims[1].resource = resource;
    uint64_t own_timeout = source->timeout_ns;
    source->timeout_ns = target->timeout_ns = port->timeout_ns;
    gbt_status status = chosen == DIRECT ? copy_directly(source, target, claims)
                                         : copy_by_bounce_buffer(source, target, claims);
    source->timeout_ns = target->timeout_ns = own_timeout;
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        hub->counters.bytes_copied += (chosen == DIRECT ? 1 : 2) * resource->spec.size;
    gbti_mutex_unlock(&hub->lock);
    return status;
}

static bool waits_on_host(const gbti_context *copy_queue, means chosen) {
    return chosen == BLOCKING || !(copy_queue->caps.shares_timelines || copy_queue->caps.waits_within_api);
}

gbt_status gbti_refresh(gbt_port *port, gbti_resource *resource, gbti_replica *replica) {
    gbt_hub *hub = port->hub;
    side from, to;
    gbti_mutex_lock(&hub->lock);
    means chosen = plan_locked(port, resource, replica, &from, &to);
    bool await_source = from.replica && waits_on_host(from.context, chosen);
    bool await_target = from.replica && waits_on_host(to.context, chosen);
    gbti_mutex_unlock(&hub->lock);
    if (!from.replica)
        return GBT_OK;
    /* Wait before taking copy_lock, so that a stalled producer holds up no lock that others need. */
    if (await_source)
        GBTI_TRY(gbti_blame(gbti_transfer_await(port, from.replica, true), resource, port));
    if (await_target)
        GBTI_TRY(gbti_blame(gbti_transfer_await(port, replica, false), resource, port));

    gbti_mutex_lock(&hub->copy_lock); /* Two readers may find the same replica stale. */
    gbti_mutex_lock(&hub->lock);
    chosen = plan_locked(port, resource, replica, &from, &to);
    gbti_mutex_unlock(&hub->lock);
    gbt_status status = !from.replica        ? GBT_OK
                        : chosen == BLOCKING ? gbti_transfer_replica(port, resource, from.replica, replica)
                                             : carry(port, resource, chosen, &from, &to);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        replica->version = resource->version;
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_unlock(&hub->copy_lock);
    return gbti_blame(status, resource, port);
}
