/* Binary semaphores are pooled for each pair of ports of which one cannot share a timeline.
 *
 * Each semaphore has one signaller and one waiter for life: on NVIDIA's driver, a wait by anyone else puts
 * later waits out of step. A release cannot know who will acquire next, so it signals a semaphore for every
 * such peer, until a peer has left too many unused. That peer is then served through the semaphore bridge:
 * the private device's utility queue, which is always signalled. hub.lock guards all the state in this
 * file. */
#include "core/sync/binary.h"

#include <stdlib.h>

#include "core/state/discard.h"
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "core/sync/timeline.h"

enum {
    MOST_FOR_PEER = 8,
    /* At this many unused signals the bridge waits for them, which costs the GPU a context switch. */
    MOST_FOR_BRIDGE = 32,
    KEPT_FOR_BRIDGE = 8,  /* The bridge skips this many of the newest signals, which would stall it. */
    SPARE_FOR_BRIDGE = 16 /* The producer signals with these spares until the bridge's waits have run. */
};

typedef enum binary_state {
    IDLE,
    SIGNALLED,
    WAITED, /* The consumer's wait is submitted, and may not have run. */
    IN_SUBMISSION,
    SPOILT /* The producer was lost while signalling, so the semaphore may or may not be signalled. */
} binary_state;

typedef struct binary_end {
    gbt_port *port; /* This is NULL once the port has discarded its import. */
    void *semaphore;
    uint64_t value; /* The port is done with the semaphore when it reaches this value. */
} binary_end;

struct gbti_binary {
    gbti_binary *next;
    gbti_context *private_device;
    void *original;
    binary_end producer, consumer;
    binary_state state;
};

bool gbti_binary_links(const gbt_port *producer, const gbt_port *consumer) {
    const gbti_context *from = producer->context, *to = consumer->context;
    return from != to && from->caps.shares_binaries && to->caps.shares_binaries && from->private_device &&
           from->private_device == to->private_device && from->private_device->caps.shares_binaries &&
           !(from->caps.shares_timelines && to->caps.shares_timelines);
}

gbt_port *gbti_binary_bridge(const gbt_port *producer) {
    gbt_port *utility_queue =
        producer->context->private_device ? producer->context->private_device->utility_queue : NULL;
    return utility_queue && gbti_binary_links(producer, utility_queue) ? utility_queue : NULL;
}

static bool joins(const gbti_binary *binary, const gbt_port *producer, const gbt_port *consumer) {
    return binary->producer.port == producer && binary->consumer.port == consumer;
}

static gbt_status import_end(const gbti_binary *binary, binary_end *end) {
    return end->semaphore ? GBT_OK
                          : gbti_semaphore_share(binary->private_device, binary->original, true,
                                                 end->port->context, &end->semaphore);
}

static uint64_t waited_for(const gbt_port *waiter, const gbt_port *other) {
    const gbti_peer *peer = &waiter->peers[other->slot];
    return peer->serial == other->serial ? peer->waited : 0;
}

static bool has_reached(gbt_port *port, uint64_t value) {
    return value <= port->completed || (value <= port->signalled && gbti_observe(port, value, 0) == GBT_OK);
}

static void let_go_locked(binary_end *end) {
    if (end->semaphore)
        gbti_discard_locked(end->port->context, end->port->context->backend->semaphores->destroy,
                            end->semaphore, 0);
    *end = (binary_end){0};
}

void gbti_binaries_let_go_locked(gbt_port *port, bool all) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    for (gbti_binary **link = &port->hub->binaries; *link;) {
        gbti_binary *binary = *link;
        binary_end *own = binary->producer.port == port ? &binary->producer : &binary->consumer;
        bool orphaned = !binary->producer.port || !binary->consumer.port;
        if (own->port == port &&
            (all || (orphaned && binary->state != IN_SUBMISSION && has_reached(port, own->value))))
            let_go_locked(own);
        if (binary->producer.port || binary->consumer.port) {
            link = &binary->next;
            continue;
        }
        *link = binary->next;
        gbti_discard_locked(binary->private_device, binary->private_device->backend->semaphores->destroy,
                            binary->original, 0);
        free(binary);
    }
}

/* This function finds the earliest signal that covers `value`. *pending gets the number of such signals. */
static gbti_binary *earliest_signal(const gbt_port *producer, const gbt_port *consumer, uint64_t value,
                                    uint32_t *pending) {
    gbti_binary *earliest = NULL;
    *pending = 0;
    for (gbti_binary *binary = producer->hub->binaries; binary; binary = binary->next) {
        if (!joins(binary, producer, consumer) || binary->state != SIGNALLED ||
            binary->producer.value < value)
            continue;
        ++*pending;
        if (!earliest || binary->producer.value < earliest->producer.value)
            earliest = binary;
    }
    return earliest;
}

static uint32_t signals_from(const gbt_port *producer, const gbt_port *consumer, uint64_t value) {
    uint32_t pending;
    earliest_signal(producer, consumer, value, &pending);
    return pending;
}

bool gbti_binary_covers_locked(const gbt_port *producer, const gbt_port *consumer, uint64_t value) {
    GBTI_ASSERT_HELD(&producer->hub->lock);
    return value <= waited_for(consumer, producer) || signals_from(producer, consumer, value);
}

static gbt_status begin_wait(gbti_binary *binary, gbti_batch *batch) {
    GBTI_TRY(import_end(binary, &binary->consumer));
    binary->state = IN_SUBMISSION;
    batch->waits[batch->wait_count++] = (gbti_wait){.producer = binary->producer.port,
                                                    .semaphore = binary->consumer.semaphore,
                                                    .value = binary->producer.value,
                                                    .binary = binary};
    return GBT_OK;
}

gbt_status gbti_binary_begin_waits_locked(gbt_port *consumer, gbt_port *producer, uint64_t value,
                                          gbti_batch *batch) {
    GBTI_ASSERT_HELD(&consumer->hub->lock);
    uint32_t pending;
    gbti_binary *needed = earliest_signal(producer, consumer, value, &pending);
    if (needed)
        GBTI_TRY(begin_wait(needed, batch));
    /* A semaphore with an earlier signal has to be waited for before it can be used again. */
    for (gbti_binary *binary = consumer->hub->binaries; binary && batch->wait_count < GBTI_MOST_SPARE_WAITS;
         binary = binary->next)
        if (joins(binary, producer, consumer) && binary->state == SIGNALLED && binary->producer.value < value)
            GBTI_TRY(begin_wait(binary, batch));
    return GBT_OK;
}

void gbti_binary_end_wait_locked(const gbti_wait *wait, uint64_t next_value, bool submitted) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    wait->binary->state = submitted ? WAITED : SIGNALLED;
    if (submitted)
        wait->binary->consumer.value = next_value;
}

/* This function finds a semaphore whose last wait is sure to run before the producer's next signal. */
static gbti_binary *find_unsignalled(const gbt_port *producer, gbt_port *consumer, bool ask_driver) {
    for (gbti_binary *binary = producer->hub->binaries; binary; binary = binary->next) {
        if (!joins(binary, producer, consumer))
            continue;
        uint64_t value = binary->consumer.value;
        if (binary->state == IDLE ||
            (binary->state == WAITED &&
             (value <= waited_for(producer, consumer) || (ask_driver && has_reached(consumer, value)))))
            return binary;
    }
    return NULL;
}

static gbt_status add_binary(gbt_port *producer, gbt_port *consumer, gbti_binary **out) {
    gbti_context *private_device = producer->context->private_device;
    gbti_binary *binary = malloc(sizeof *binary);
    if (!binary)
        return GBTI_NO_MEMORY();
    *binary = (gbti_binary){.next = producer->hub->binaries,
                            .private_device = private_device,
                            .producer.port = producer,
                            .consumer.port = consumer};
    gbt_status status =
        private_device->backend->private_device->semaphore_create(private_device, true, &binary->original);
    if (status == GBT_OK)
        *out = producer->hub->binaries = binary;
    else
        free(binary);
    return status;
}

static gbt_status begin_signal(gbt_port *producer, gbt_port *consumer, gbti_signal *signal) {
    gbti_binary *binary = find_unsignalled(producer, consumer, false);
    if (!binary)
        binary = find_unsignalled(producer, consumer, true);
    if (!binary)
        GBTI_TRY(add_binary(producer, consumer, &binary));
    GBTI_TRY(import_end(binary, &binary->producer));
    *signal = (gbti_signal){.semaphore = binary->producer.semaphore, .binary = binary};
    binary->state = IN_SUBMISSION;
    return GBT_OK;
}

/* All spares are made at once, so that the pool's size does not depend on how soon the semaphore bridge
 * runs. */
gbt_status gbti_binary_prepare_pool_locked(gbt_port *port, uint64_t *to_drain) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbti_binaries_let_go_locked(port, false);
    gbt_port *bridge = gbti_binary_bridge(port);
    *to_drain = 0;
    if (!bridge || port->lost || signals_from(port, bridge, 0) < MOST_FOR_BRIDGE)
        return GBT_OK;
    uint32_t pooled = 0;
    for (const gbti_binary *binary = port->hub->binaries; binary; binary = binary->next)
        pooled += joins(binary, port, bridge);
    for (gbti_binary *spare; pooled < MOST_FOR_BRIDGE + SPARE_FOR_BRIDGE; pooled++)
        GBTI_TRY(add_binary(port, bridge, &spare));
    *to_drain = port->signalled - KEPT_FOR_BRIDGE;
    return GBT_OK;
}

/* This function gives the ports that may want what the batch releases. */
static uint64_t audience_locked(const gbt_hub *hub, const gbti_batch *batch) {
    uint64_t slots = 0;
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        const gbti_resource *resource = batch->claims[i].resource;
        slots |= resource ? gbti_resource_ports_locked(hub, resource) : hub->user_slots;
    }
    return slots;
}

gbt_status gbti_binary_begin_signals_locked(gbt_port *port, gbti_batch *batch) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_hub *hub = port->hub;
    const gbt_port *bridge = gbti_binary_bridge(port);
    uint64_t interested = audience_locked(hub, batch);
    GBTI_EACH_SLOT (slot, hub->port_slots) {
        gbt_port *peer = hub->ports[slot];
        if (!gbti_binary_links(port, peer))
            continue;
        if (peer == bridge || peer == batch->bridged_to ||
            (interested & GBTI_SLOT_BIT(slot) && signals_from(port, peer, 0) < MOST_FOR_PEER)) {
            GBTI_TRY(begin_signal(port, peer, &batch->signals[batch->signal_count]));
            batch->signal_count++;
        }
    }
    return GBT_OK;
}

void gbti_binary_end_signals_locked(gbti_batch *batch, bool submitted) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    for (uint32_t i = 0; i < batch->signal_count; i++) {
        gbti_binary *binary = batch->signals[i].binary;
        if (!binary) /* This signal is a fence's. */
            continue;
        binary->state = submitted ? SIGNALLED : binary->producer.port->lost ? SPOILT : IDLE;
        if (binary->state != IDLE)
            binary->producer.value = batch->value;
    }
    batch->signals = NULL;
    batch->signal_count = 0;
}
