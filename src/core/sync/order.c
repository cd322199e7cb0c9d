/* This file decides who waits for whom, and by what means. */
#include "core/sync/order.h"

#include <stdio.h>

#include "core/state/objects.h"
#include "core/sync/binary.h"
#include "core/sync/fence_state.h"
#include "core/sync/signal_thread.h"
#include "core/sync/timeline.h"

typedef enum link {
    LINK_TIMELINE,      /* The consumer's queue waits for the producer's shared timeline. */
    LINK_BINARY,        /* The queue waits for a binary semaphore of this pair of ports. */
    LINK_WITHIN_API,    /* The queue waits by the API's own means. */
    LINK_SIGNAL_THREAD, /* The queue waits for a semaphore that the signal thread signals. */
    LINK_HOST
} link;

/* No wait is needed within one queue, which runs in order. The driver itself orders contexts that take a
 * keyed mutex, and orders a mapping against the object's owner. */
static bool is_implied(const gbt_port *producer, const gbt_port *consumer, const gbti_replica *replica) {
    if (producer->observer == GBTI_OBSERVE_IMMEDIATE || consumer->observer == GBTI_OBSERVE_IMMEDIATE)
        return false;
    if (producer->context == consumer->context && producer->queue == consumer->queue)
        return true;
    gbti_driver_order order = gbti_driver_order_of(replica->exports);
    if (order == GBTI_ORDERED_AMONG_CONTEXTS)
        return producer->context != consumer->context;
    return order == GBTI_ORDERED_WITH_ALLOCATOR &&
           (producer->context == replica->allocator || consumer->context == replica->allocator);
}

static link explicit_link(const gbt_port *producer, const gbt_port *consumer) {
    const gbti_context *from = producer->context, *to = consumer->context;
    /* A lost port may never signal, and only a host wait can time out. */
    if (producer->lost || from->gone)
        return LINK_HOST;
    if (producer->is_copy_queue && consumer->is_copy_queue) {
        if (from->backend == to->backend && to->caps.waits_within_api)
            return LINK_WITHIN_API;
        return consumer->signal_semaphore ? LINK_SIGNAL_THREAD : LINK_HOST;
    }
    if (gbti_binary_links(producer, consumer))
        return LINK_BINARY;
    if (producer->timeline)
        return to->caps.shares_timelines && to->private_device == from->private_device ? LINK_TIMELINE
                                                                                       : LINK_HOST;
    bool within = from == to && to->caps.waits_within_context;
    return within || (from->backend == to->backend && to->caps.waits_within_api) ? LINK_WITHIN_API
                                                                                 : LINK_HOST;
}

static void depend_on(gbti_dependencies *dependencies, uint64_t slot, uint64_t value) {
    if (!(dependencies->slots & GBTI_SLOT_BIT(slot)) || value > dependencies->values[slot])
        dependencies->values[slot] = value;
    dependencies->slots |= GBTI_SLOT_BIT(slot);
}

static void gather_locked(const gbt_port *port, const gbti_claim *claim, gbti_dependencies *dependencies) {
    const gbti_replica *replica = claim->replica;
    uint64_t readers = claim->exclusive ? replica->readers : 0;
    GBTI_EACH_SLOT (slot, replica->writer | readers) {
        gbt_port *producer = port->hub->ports[slot];
        if (producer->observer == GBTI_OBSERVE_IMMEDIATE ||
            (!dependencies->host_only && is_implied(producer, port, replica)))
            continue;
        gbti_order_add_locked(dependencies, producer,
                              readers & GBTI_SLOT_BIT(slot) ? replica->last_use[slot] : replica->write_value);
    }
}

static gbt_status add_binary_waits_locked(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies,
                                          uint64_t slot) {
    gbt_port *producer = dependencies->producers[slot];
    uint32_t first = batch->wait_count;
    GBTI_TRY(gbti_binary_begin_waits_locked(port, producer, dependencies->values[slot], batch));
    /* The queue waits as well as the CPU, since only the queue's own wait makes the memory visible to it. */
    for (uint32_t i = first; producer->context->caps.submits_late && i < batch->wait_count; i++) {
        dependencies->on_host |= GBTI_SLOT_BIT(slot);
        depend_on(dependencies, slot, batch->waits[i].value);
    }
    return GBT_OK;
}

static gbt_status add_wait_locked(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies,
                                  uint64_t slot) {
    gbt_port *producer = dependencies->producers[slot];
    uint64_t value = dependencies->values[slot];
    link means = dependencies->host_only ? LINK_HOST : explicit_link(producer, port);
    if (means == LINK_HOST || (means == LINK_BINARY && dependencies->no_binaries)) {
        dependencies->on_host |= GBTI_SLOT_BIT(slot);
        return GBT_OK;
    }
    gbti_peer *peer;
    GBTI_TRY(gbti_timeline_peer_locked(port, producer, means == LINK_TIMELINE, &peer));
    /* A wait makes all memory visible, even in OpenGL, so a port waits for each value only once. */
    if (value <= peer->waited)
        return GBT_OK;
    if (means == LINK_SIGNAL_THREAD) {
        bool posted = gbti_signal_thread_post_locked(producer, value, port, &batch->waits[batch->wait_count]);
        batch->wait_count += posted;
        *(posted ? &dependencies->on_gpu : &dependencies->on_host) |= GBTI_SLOT_BIT(slot);
        return GBT_OK;
    }
    dependencies->on_gpu |= GBTI_SLOT_BIT(slot);
    if (means == LINK_BINARY)
        return add_binary_waits_locked(port, batch, dependencies, slot);
    batch->waits[batch->wait_count++] =
        (gbti_wait){.producer = producer, .semaphore = peer->semaphore, .value = value};
    return GBT_OK;
}

void gbti_order_add_locked(gbti_dependencies *dependencies, gbt_port *producer, uint64_t value) {
    GBTI_ASSERT_HELD(&producer->hub->lock);
    GBTI_ASSERT(value <= producer->signalled);
    if (!(dependencies->slots & GBTI_PORT_BIT(producer)))
        producer->pins++;
    dependencies->producers[producer->slot] = producer;
    depend_on(dependencies, producer->slot, value);
}

void gbti_order_begin_locked(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_hub *hub = port->hub;
    dependencies->slots = dependencies->on_host = dependencies->on_gpu = 0;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        gather_locked(port, &batch->claims[i], dependencies);
    const gbti_wait *after = batch->after;
    if (after && after->producer != port && hub->ports[after->producer->slot] == after->producer)
        gbti_order_add_locked(dependencies, after->producer, after->value);
    batch->waits = dependencies->waits;
    batch->wait_count = 0;
    dependencies->no_binaries = port->context->caps.shares_binaries &&
                                !port->context->caps.shares_timelines &&
                                (gbti_fences_hold_up_locked(hub) || gbti_signal_thread_holds_up_locked(hub));
}

bool gbti_order_needs_bridge_locked(const gbt_port *port, const gbti_dependencies *dependencies,
                                    uint64_t slot) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    const gbt_port *producer = dependencies->producers[slot];
    return !dependencies->host_only && !dependencies->no_binaries &&
           explicit_link(producer, port) == LINK_BINARY &&
           !gbti_binary_covers_locked(producer, port, dependencies->values[slot]);
}

gbt_status gbti_order_choose_waits_locked(gbt_port *port, gbti_batch *batch,
                                          gbti_dependencies *dependencies) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_EACH_SLOT (slot, dependencies->slots)
        GBTI_TRY(add_wait_locked(port, batch, dependencies, slot));
    if (batch->fence_wait)
        batch->waits[batch->wait_count++] = *batch->fence_wait;
    return GBT_OK;
}

void gbti_order_end_locked(gbt_port *port, gbti_batch *batch, const gbti_dependencies *dependencies,
                           bool submitted) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_EACH_SLOT (slot, submitted ? dependencies->on_gpu : 0) {
        port->peers[slot].waited = dependencies->values[slot];
        port->hub->counters.gpu_waits++;
    }
    for (const gbti_wait *wait = batch->waits; wait < batch->waits + batch->wait_count; wait++) {
        if (!wait->binary)
            continue;
        gbti_binary_end_wait_locked(wait, batch->value, submitted);
        gbti_peer *peer = &port->peers[wait->producer->slot];
        if (submitted && wait->value > peer->waited) /* The signal may be later than was needed. */
            peer->waited = wait->value;
    }
    batch->waits = NULL;
    batch->wait_count = 0;
    GBTI_EACH_SLOT (slot, dependencies->slots)
        dependencies->producers[slot]->pins--;
}

bool gbti_order_is_on_gpu(const gbt_port *a, const gbt_port *b) {
    return explicit_link(a, b) != LINK_HOST && explicit_link(b, a) != LINK_HOST;
}

bool gbti_order_is_unwatchable(const gbt_port *port) {
    return port->observer == GBTI_OBSERVE_OWN_THREAD && !gbti_binary_bridge(port);
}

bool gbti_order_waits_at_release(const gbt_port *port, const gbti_replica *replica) {
    return gbti_order_is_unwatchable(port) &&
           gbti_driver_order_of(replica->exports) != GBTI_ORDERED_WITH_ALLOCATOR;
}

void gbti_order_publish_locked(gbt_port *port, const gbti_batch *batch) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    GBTI_ASSERT(batch->value == port->signalled); /* No wait may come before its signal. */
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        const gbti_claim *claim = &batch->claims[i];
        gbti_replica *replica = claim->view->replica;
        if (!replica) /* The port used transfers, which the utility queue has recorded. */
            continue;
        if (claim->exclusive) {
            replica->writer = GBTI_PORT_BIT(port);
            replica->write_value = batch->value;
            replica->readers = 0;
        } else {
            replica->readers |= GBTI_PORT_BIT(port);
        }
        replica->users |= GBTI_PORT_BIT(port);
        replica->last_use[port->slot] = batch->value;
    }
}

static void explain_host_sync(const gbt_port *from, const gbt_port *to, char *reason, size_t size) {
    const gbt_port *ends[] = {from, to};
    for (size_t i = 0; i < 2; i++) {
        if (ends[i]->context->caps.is_host) {
            snprintf(reason, size, "port '%s' is the CPU", ends[i]->label);
            return;
        }
    }
    for (size_t i = 0; i < 2; i++) {
        const gbti_context *context = ends[i]->context;
        const char *lack =
            !context->caps.shares_timelines && !context->caps.shares_binaries ? context->caps.sync_reason
            : !context->private_device                                        ? context->private_device_reason
            : !context->private_device->caps.shares_timelines ? context->private_device->caps.sync_reason
                                                              : NULL;
        if (lack) {
            snprintf(reason, size, "port '%s' has no shared semaphore: %s", ends[i]->label, lack);
            return;
        }
    }
    snprintf(reason, size, "port '%s' is lost, or on another device than port '%s'", from->label, to->label);
}

gbt_sync_route gbti_order_route(const gbt_port *from, const gbt_port *to, const gbti_replica *replica,
                                char *reason, size_t size) {
    if (!is_implied(from, to, replica) && explicit_link(from, to) == LINK_BINARY &&
        from->context->caps.submits_late) {
        snprintf(
            reason, size,
            "port '%s' has only binary semaphores, and could miss a signal that Mesa's Vulkan submits late",
            to->label);
        return GBT_SYNC_HOST;
    }
    if (!gbti_order_waits_at_release(from, replica) &&
        (is_implied(from, to, replica) || explicit_link(from, to) != LINK_HOST))
        return GBT_SYNC_GPU;
    explain_host_sync(from, to, reason, size);
    return GBT_SYNC_HOST;
}
