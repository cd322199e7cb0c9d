/* Frames on their way through a ring. The ring decides whose turn it is; the access rule orders the devices.
 */
#include "core/state/fork.h"
#include "core/sync/progress.h"
#include "ring/ring.h"

static gbt_status check_consumer(const gbt_ring *ring, uint32_t consumer) {
    if (consumer < ring->consumer_count)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it has no consumer %u; they are 0 to %u", consumer,
                     ring->consumer_count - 1);
}

/* False once the time is up. */
static bool await_change(gbt_ring *ring, uint64_t deadline) {
    GBTI_ASSERT_HELD(&ring->lock);
    if (gbti_now_ns() >= deadline)
        return false;
    gbti_condition_wait_until(&ring->changed, &ring->lock, deadline);
    return true;
}

/* In this order, since whoever wakes may destroy the ring. */
static void wake_and_unlock(gbt_ring *ring) {
    gbti_condition_wake_all(&ring->changed);
    gbti_mutex_unlock(&ring->lock);
}

/* With no lock. */
static gbt_status release(gbt_ring *ring, const gbti_cursor *cursor) {
    return gbti_frame_release(ring->hub, cursor->port, cursor->slot->storage.resource);
}

/* ---- The producer ---- */

static bool reads_are_done(gbt_ring *ring, const gbti_ring_slot *slot) {
    return slot->replacement.resource || gbti_uses_are_done(ring->hub, slot->storage.resource, slot->written);
}

static gbti_ring_slot *find_idle_slot(gbt_ring *ring) {
    size_t first = ring->newest ? (size_t)(ring->newest - ring->slots) + 1 : 0;
    for (size_t i = first; i < first + ring->slot_count; i++) {
        gbti_ring_slot *slot = &ring->slots[i % ring->slot_count];
        if (gbti_ring_slot_is_free(ring, slot) && reads_are_done(ring, slot))
            return slot;
    }
    return NULL;
}

static gbt_status await_slot(gbt_ring *ring, uint32_t timeout_ms) {
    const gbti_ring_slot *slot = &ring->slots[ring->producer.next % ring->slot_count];
    for (uint64_t deadline = gbti_deadline_after(timeout_ms); ring->policy == GBT_RING_EVERY_FRAME &&
                                                              !ring->closed && !ring->producer.slot &&
                                                              !gbti_ring_slot_is_free(ring, slot);)
        if (!await_change(ring, deadline))
            return GBTI_FAIL(GBT_ERROR_TIMEOUT,
                             "it is full: consumer %u has not finished with frame %llu in time",
                             gbti_lowest_bit(slot->reading | (slot->owed & ring->present) | 1U << 31),
                             (unsigned long long)slot->frame.number);
    return GBT_OK;
}

gbt_status gbt_ring_await_slot(gbt_ring *ring, uint32_t timeout_ms) {
    GBTI_REQUIRE_IN_HUB(ring);
    gbti_mutex_lock(&ring->lock);
    gbt_status status = gbti_ring_blame(await_slot(ring, timeout_ms), ring);
    gbti_mutex_unlock(&ring->lock);
    return status;
}

static gbt_status take_for_writing(gbt_ring *ring, uint32_t timeout_ms, bool is_too_far_ahead) {
    gbti_cursor *producer = &ring->producer;
    gbti_ring_slot *slot = &ring->slots[producer->next % ring->slot_count];
    bool latest = ring->policy == GBT_RING_LATEST_FRAME;
    if (producer->slot)
        return GBTI_FAIL(GBT_ERROR_ALREADY_ACQUIRED, "a write is begun already; end or cancel it first");
    GBTI_TRY(await_slot(ring, timeout_ms));
    if (ring->closed)
        return GBTI_FAIL(GBT_ERROR_CLOSED, "it is closed");
    producer->slot = is_too_far_ahead ? NULL : latest ? find_idle_slot(ring) : slot;
    if (producer->slot)
        return GBT_OK;
    ring->dropped++;
    gbti_condition_wake_all(&ring->changed);
    return GBTI_FAIL(GBT_ERROR_DROPPED, "%s on a device, so this frame is dropped",
                     is_too_far_ahead ? "the last four writes are still queued"
                                      : "every free slot is still being read");
}

static void end_write(gbt_ring *ring) {
    ring->producer.slot = NULL;
    wake_and_unlock(ring);
}

static gbt_status begin_write(gbt_ring *ring, gbt_port *port, uint32_t timeout_ms, gbt_frame *frame) {
    GBTI_TRY(gbti_frame_check_begin(ring->hub, port, frame));
    bool is_too_far_ahead =
        ring->policy == GBT_RING_LATEST_FRAME &&
        !gbti_sync_point_await(ring->hub, ring->writes[ring->producer.next % GBTI_MOST_QUEUED_WRITES],
                               (uint64_t)timeout_ms * 1000000U);
    gbti_mutex_lock(&ring->lock);
    gbt_status status = take_for_writing(ring, timeout_ms, is_too_far_ahead);
    gbti_ring_slot *slot = ring->producer.slot;
    gbt_resource old = status == GBT_OK ? gbti_ring_slot_renew(ring, slot) : 0;
    gbti_mutex_unlock(&ring->lock);
    GBTI_TRY(status);
    if (old)
        gbt_resource_destroy(ring->hub, old);

    const gbti_storage *storage = &slot->storage;
    ring->producer.port = port ? port->serial : 0;
    status = port ? gbt_acquire(port, &storage->resource, 1, GBT_DISCARD) : GBT_OK;
    if (status != GBT_OK) {
        gbti_mutex_lock(&ring->lock);
        end_write(ring);
        return status;
    }
    gbt_frame value = gbti_frame_of(storage, (uint32_t)(slot - ring->slots), ring->producer.next);
    return gbti_frame_write(frame, &value);
}

gbt_status gbt_ring_begin_write(gbt_ring *ring, gbt_port *port, uint32_t timeout_ms, gbt_frame *frame) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_REQUIRE(frame);
    return gbti_ring_blame(begin_write(ring, port, timeout_ms, frame), ring);
}

static gbt_status expect_begun(const gbti_cursor *cursor, const char *what) {
    return cursor->slot ? GBT_OK : GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "no %s is begun", what);
}

static gbt_status publish(gbt_ring *ring, const gbt_frame *frame) {
    GBTI_TRY(expect_begun(&ring->producer, "write"));
    gbti_cursor *producer = &ring->producer;
    gbt_frame begun =
        gbti_frame_of(&producer->slot->storage, (uint32_t)(producer->slot - ring->slots), producer->next);
    gbt_frame given;
    GBTI_TRY(gbti_frame_read_end(frame, &begun, &given));
    GBTI_TRY(gbti_frame_expect_released(ring->hub, producer->port, given.resource));
    GBTI_TRY(release(ring, &ring->producer));
    gbti_sync_point written = gbti_last_write(ring->hub, given.resource);
    gbti_mutex_lock(&ring->lock);
    gbti_ring_slot *slot = ring->newest = ring->producer.slot;
    slot->frame = given;
    slot->written = ring->writes[given.number % GBTI_MOST_QUEUED_WRITES] = written;
    slot->owed = ring->policy == GBT_RING_EVERY_FRAME ? ring->present : 0;
    ring->producer.next++;
    end_write(ring);
    return GBT_OK;
}

gbt_status gbt_ring_end_write(gbt_ring *ring, const gbt_frame *frame) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_REQUIRE(frame);
    return gbti_ring_blame(publish(ring, frame), ring);
}

gbt_status gbt_ring_cancel_write(gbt_ring *ring) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_TRY(gbti_ring_blame(expect_begun(&ring->producer, "write"), ring));
    GBTI_TRY(gbti_ring_blame(release(ring, &ring->producer), ring));
    gbti_sync_point written = gbti_last_write(ring->hub, ring->producer.slot->storage.resource);
    gbti_mutex_lock(&ring->lock);
    ring->producer.slot->written = written;
    end_write(ring);
    return GBT_OK;
}

gbt_status gbt_ring_close(gbt_ring *ring) {
    GBTI_REQUIRE_IN_HUB(ring);
    gbti_mutex_lock(&ring->lock);
    ring->closed = true;
    wake_and_unlock(ring);
    return GBT_OK;
}

/* ---- The consumers ---- */

static gbt_status await_frame(gbt_ring *ring, uint32_t consumer, uint64_t deadline) {
    for (;;) {
        if (!(ring->present & 1U << consumer))
            return GBTI_FAIL(GBT_ERROR_CLOSED, "consumer %u has left", consumer);
        /* Some ports tell how far they are only on their own thread. A drop wakes this one to ask again. */
        for (uint32_t i = 0; ring->policy == GBT_RING_LATEST_FRAME && i < ring->slot_count; i++)
            reads_are_done(ring, &ring->slots[i]);
        if (ring->consumers[consumer].next < ring->producer.next)
            return GBT_OK;
        if (ring->closed && !ring->producer.slot)
            return GBTI_FAIL(GBT_ERROR_CLOSED, "it is closed, and consumer %u has no frame left", consumer);
        if (!await_change(ring, deadline))
            return GBTI_FAIL(GBT_ERROR_TIMEOUT, "no frame came in time for consumer %u", consumer);
    }
}

gbt_status gbt_ring_await_frame(gbt_ring *ring, uint32_t consumer, uint32_t timeout_ms) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_TRY(gbti_ring_blame(check_consumer(ring, consumer), ring));
    const gbti_cursor *cursor = &ring->consumers[consumer];
    uint64_t deadline = gbti_deadline_after(timeout_ms);
    gbti_mutex_lock(&ring->lock);
    /* What makes a begin fail at once ends the wait too. */
    bool has_timed_out = !cursor->slot && await_frame(ring, consumer, deadline) == GBT_ERROR_TIMEOUT;
    gbt_status status = has_timed_out ? GBT_ERROR_TIMEOUT : GBT_OK;
    while (status == GBT_OK && ring->reads_ended < cursor->next_turn && ring->present & 1U << consumer)
        if (!await_change(ring, deadline))
            status = GBTI_FAIL(GBT_ERROR_TIMEOUT, "the turn of consumer %u did not come in time", consumer);
    gbti_ring_blame(status, ring);
    gbti_mutex_unlock(&ring->lock);
    return status;
}

static gbt_status take_for_reading(gbt_ring *ring, uint32_t consumer, uint64_t deadline) {
    gbti_cursor *cursor = &ring->consumers[consumer];
    if (cursor->slot)
        return GBTI_FAIL(GBT_ERROR_ALREADY_ACQUIRED, "consumer %u has begun a read already; end it first",
                         consumer);
    gbt_status status = await_frame(ring, consumer, deadline);
    if (status != GBT_ERROR_TIMEOUT || !(ring->flags & GBT_RING_REPEAT && ring->newest))
        GBTI_TRY(status);
    cursor->next_turn = 0;
    cursor->slot =
        ring->policy == GBT_RING_LATEST_FRAME ? ring->newest : &ring->slots[cursor->next % ring->slot_count];
    cursor->slot->reading |= 1U << consumer;
    return GBT_OK;
}

static void end_read(gbt_ring *ring, uint32_t consumer, bool was_read) {
    gbti_mutex_lock(&ring->lock);
    gbti_cursor *cursor = &ring->consumers[consumer];
    gbti_ring_slot *slot = cursor->slot;
    slot->reading &= ~(1U << consumer);
    cursor->slot = NULL;
    ring->reads_ended++;
    if (was_read && slot->frame.number >= cursor->next) {
        slot->owed &= ~(1U << consumer);
        ring->skipped += slot->frame.number - cursor->next;
        cursor->next = slot->frame.number + 1;
    }
    wake_and_unlock(ring);
}

/* Under the lock, of which it lets go. Reads that count as writes take turns. */
static gbt_status acquire_in_turn(gbt_ring *ring, uint32_t consumer, gbt_port *port, uint64_t deadline) {
    GBTI_ASSERT_HELD(&ring->lock);
    const gbti_ring_slot *slot = ring->consumers[consumer].slot;
    for (;;) {
        uint64_t ended = ring->reads_ended;
        gbti_mutex_unlock(&ring->lock);
        gbt_status status = gbt_acquire(port, &slot->storage.resource, 1, GBT_READ);
        gbti_mutex_lock(&ring->lock);
        while (status == GBT_ERROR_CONFLICT && ring->reads_ended == ended) {
            if (slot->reading == 1U << consumer) /* the hold is no consumer's */
                return status;
            if (await_change(ring, deadline))
                continue;
            ring->consumers[consumer].next_turn = ended + 2; /* Its own failed read counts as one. */
            gbti_error_prefix("the turn of consumer %u did not come in time: ", consumer);
            return gbti_error_restate(GBT_ERROR_TIMEOUT);
        }
        if (status != GBT_ERROR_CONFLICT)
            return status;
    }
}

static gbt_status begin_read(gbt_ring *ring, uint32_t consumer, gbt_port *port, uint32_t timeout_ms,
                             gbt_frame *frame) {
    GBTI_TRY(check_consumer(ring, consumer));
    GBTI_TRY(gbti_frame_check_begin(ring->hub, port, frame));
    gbti_cursor *cursor = &ring->consumers[consumer];
    uint64_t deadline = gbti_deadline_after(timeout_ms);
    gbti_mutex_lock(&ring->lock);
    gbt_status taken = take_for_reading(ring, consumer, deadline);
    gbt_status status = taken == GBT_OK && port ? acquire_in_turn(ring, consumer, port, deadline) : taken;
    gbti_mutex_unlock(&ring->lock);
    GBTI_TRY(taken);
    cursor->port = port ? port->serial : 0;
    if (status == GBT_OK)
        return gbti_frame_write(frame, &cursor->slot->frame);
    end_read(ring, consumer, status == GBT_ERROR_CONTENTS_LOST); /* that frame will never come back */
    return status;
}

/* With other consumers at the frame, a hold may be theirs. */
static gbt_status expect_read_released(gbt_ring *ring, uint32_t consumer) {
    const gbti_cursor *cursor = &ring->consumers[consumer];
    gbti_mutex_lock(&ring->lock);
    gbt_status status =
        cursor->slot->reading == 1U << consumer
            ? gbti_frame_expect_released(ring->hub, cursor->port, cursor->slot->storage.resource)
            : GBT_OK;
    gbti_mutex_unlock(&ring->lock);
    return status;
}

gbt_status gbt_ring_begin_read(gbt_ring *ring, uint32_t consumer, gbt_port *port, uint32_t timeout_ms,
                               gbt_frame *frame) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_REQUIRE(frame);
    return gbti_ring_blame(begin_read(ring, consumer, port, timeout_ms, frame), ring);
}

gbt_status gbt_ring_end_read(gbt_ring *ring, uint32_t consumer) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_TRY(gbti_ring_blame(check_consumer(ring, consumer), ring));
    GBTI_TRY(gbti_ring_blame(expect_begun(&ring->consumers[consumer], "read"), ring));
    GBTI_TRY(gbti_ring_blame(expect_read_released(ring, consumer), ring));
    GBTI_TRY(gbti_ring_blame(release(ring, &ring->consumers[consumer]), ring));
    end_read(ring, consumer, true);
    return GBT_OK;
}

gbt_status gbt_ring_leave(gbt_ring *ring, uint32_t consumer) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_TRY(gbti_ring_blame(check_consumer(ring, consumer), ring));
    gbti_mutex_lock(&ring->lock);
    ring->present &= ~(1U << consumer);
    wake_and_unlock(ring);
    return GBT_OK;
}
