/* A publisher's writes: which slot, behind whose reads, and who hears of it. */
#include "channel/publisher.h"
#include "core/access/external_use.h"
#include "core/state/fork.h"
#include "core/state/port.h"
#include "core/sync/progress.h"

/* The slots that no reader has, is still reading, or can yet be sent. */
static uint64_t find_unused(gbt_publisher *self) {
    uint64_t used = self->newest.slot ? GBTI_SLOT_BIT(gbti_publisher_index_of(self, self->newest.slot)) : 0;
    for (uint32_t i = 0; i < self->reader_count; i++)
        used |= gbti_publisher_loans_of(self, self->readers[i]);
    return ~used;
}

/* One that has memory, if there is one. */
static uint32_t choose_among(const gbt_publisher *self, uint64_t slots) {
    GBTI_EACH_SLOT (index, slots)
        if (self->slots[index].storage.resource && self->slots[index].generation == self->generation)
            return (uint32_t)index;
    return gbti_lowest_bit(slots);
}

/* For every frame, the slot that has its turn. */
static uint32_t slot_for(const gbt_publisher *self, uint64_t number) {
    return self->rotation[number % self->slot_count];
}

/* Until the other subscribers have released it, a slot stays in turn, so that they still hold the publisher
 * up. */
static void pass_over_observers(gbt_publisher *self) {
    uint64_t observed = 0, taken = 0, next = GBTI_SLOT_BIT(slot_for(self, self->written));
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        if (reader->is_observer)
            observed |= gbti_publisher_loans_of(self, reader);
        else
            taken |= reader->lent;
    }
    if (!(next & observed) || next & taken)
        return;
    for (uint32_t i = 0; i < self->slot_count; i++)
        taken |= GBTI_SLOT_BIT(self->rotation[i]);
    self->rotation[self->written % self->slot_count] = (uint8_t)choose_among(self, ~(observed | taken));
}

static gbt_status check_slot(gbti_endpoint *endpoint, void *user, gbti_awaited *awaited) {
    (void)user;
    gbt_publisher *self = (gbt_publisher *)endpoint;
    if (gbti_publisher_is_latest(self) || self->untold_losses)
        return GBT_OK;
    if (!self->begun)
        pass_over_observers(self);
    uint32_t index = slot_for(self, self->written);
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        bool is_lent = reader->lent & GBTI_SLOT_BIT(index);
        if (reader->is_observer ||
            (!is_lent && (endpoint->sync == GBT_SYNC_GPU ||
                          gbti_connection_has_reached(&reader->connection, reader->slots[index].read))))
            continue;
        if (!is_lent && !reader->connection.end)
            *awaited = (gbti_awaited){.fence = reader->connection.theirs, .value = reader->slots[index].read};
        return GBTI_FAIL(GBT_ERROR_TIMEOUT, "it is full: process %u has not finished with frame %llu in time",
                         reader->connection.process, (unsigned long long)(self->written - self->slot_count));
    }
    return GBT_OK;
}

/* The frame that is begun, as the caller gets it. */
static gbt_frame begun_frame(const gbt_publisher *self) {
    uint32_t slot = gbti_publisher_is_latest(self) ? gbti_publisher_index_of(self, self->begun)
                                                   : (uint32_t)(self->written % self->slot_count);
    return gbti_frame_of(&self->begun->storage, slot, self->written);
}

/* The values that a write to one slot waits for on a reader's semaphores, where not 0. */
typedef struct precursors {
    gbti_connection *connection;
    uint64_t read;
    uint64_t successor;
} precursors;

/* The slot's old frame is the last whole one until the next is signalled, which in one queue comes first. */
static uint32_t list_precursors(gbt_publisher *self, const gbt_port *port, uint32_t index, precursors *list) {
    if (gbti_publisher_is_latest(self))
        return 0;
    uint32_t next = slot_for(self, self->written + 1), count = 0;
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        bool is_read = reader->reading & GBTI_SLOT_BIT(index) && !reader->connection.is_settled;
        bool is_behind =
            next == index || (self->slots[next].port == port->serial && self->endpoint.sync == GBT_SYNC_GPU);
        if (!reader->is_observer)
            list[count++] = (precursors){.connection = &reader->connection,
                                         .read = is_read ? reader->slots[index].read : 0,
                                         .successor = is_behind ? 0 : reader->slots[next].written};
    }
    return count;
}

/* Pinned. */
static gbt_status follow_precursors(gbt_port *port, gbt_resource resource, const precursors *list,
                                    uint32_t count) {
    for (const precursors *each = list; each < list + count; each++) {
        gbt_status status =
            each->read ? gbti_outside_enter(port, resource, each->connection->theirs, each->read) : GBT_OK;
        if (status != GBT_ERROR_PEER_LOST) /* it reads no more */
            GBTI_TRY(status);
        if (each->successor)
            GBTI_TRY(gbti_outside_enter(port, resource, each->connection->own, each->successor));
    }
    return GBT_OK;
}

static gbt_status begin_write(gbt_publisher *self, gbt_port *port, uint32_t timeout_ms, gbt_frame *frame) {
    gbti_endpoint *endpoint = &self->endpoint;
    GBTI_TRY(gbti_frame_check_begin(endpoint->hub, port, frame));
    if (self->begun)
        return GBTI_FAIL(GBT_ERROR_ALREADY_ACQUIRED, "a write is begun already; end or cancel it first");
    endpoint->sync = gbti_port_imports_timelines(port, self->private_device) ? GBT_SYNC_GPU : GBT_SYNC_HOST;
    if (gbti_publisher_is_latest(self)) {
        gbti_endpoint_pin(endpoint);
        gbti_sync_point_await(endpoint->hub, self->writes[self->written % GBTI_MOST_QUEUED_WRITES],
                              UINT64_MAX);
        gbti_endpoint_unpin(endpoint);
    }
    GBTI_TRY(gbti_endpoint_await(endpoint, gbti_deadline_after(timeout_ms), check_slot, NULL));
    if (self->untold_losses) {
        self->untold_losses--;
        return GBTI_FAIL(GBT_ERROR_PEER_LOST, "peer lost: a subscriber, process %u, is gone",
                         self->last_lost);
    }
    uint64_t unused = find_unused(self);
    uint32_t index =
        gbti_publisher_is_latest(self) ? choose_among(self, unused) : slot_for(self, self->written);
    gbti_channel_slot *slot = &self->slots[index];
    if (slot == self->newest.slot) /* for every frame, with one slot */
        self->newest.slot = NULL;
    GBTI_TRY(gbti_publisher_furnish(self, slot, unused));

    precursors list[GBT_MAX_SUBSCRIBERS];
    uint32_t count = list_precursors(self, port, index, list);
    gbti_endpoint_pin(endpoint);
    gbt_status status = follow_precursors(port, slot->storage.resource, list, count);
    if (status == GBT_OK)
        status = gbti_endpoint_acquire(endpoint, port, slot->storage.resource, GBT_DISCARD);
    gbti_endpoint_unpin(endpoint);
    GBTI_TRY(status);
    self->begun = slot;
    gbt_frame value = begun_frame(self);
    return gbti_frame_write(frame, &value);
}

gbt_status gbt_publisher_begin_write(gbt_publisher *publisher, gbt_port *port, uint32_t timeout_ms,
                                     gbt_frame *frame) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(frame);
    gbti_endpoint_enter(&publisher->endpoint);
    return gbti_endpoint_leave(&publisher->endpoint, begin_write(publisher, port, timeout_ms, frame));
}

gbt_status gbt_publisher_await_slot(gbt_publisher *publisher, uint32_t timeout_ms) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    gbti_endpoint *endpoint = &publisher->endpoint;
    gbti_endpoint_enter(endpoint);
    return gbti_endpoint_leave(
        endpoint, gbti_endpoint_await(endpoint, gbti_deadline_after(timeout_ms), check_slot, NULL));
}

static gbt_status expect_begun(const gbt_publisher *self) {
    return self->begun ? GBT_OK : GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "no write is begun");
}

/* Where only the CPU can signal, it has to wait for the write, and an observer is no reason to. */
static bool is_signalled(const gbt_publisher *self, const gbti_reader *reader) {
    return !reader->is_observer || self->endpoint.sync == GBT_SYNC_GPU;
}

/* Pinned. Gives the value for each of the first `count` readers; 0 where none is signalled. */
static gbt_status signal_write(gbt_publisher *self, uint32_t count, uint64_t *values) {
    gbt_resource resource = self->begun->storage.resource;
    gbt_port *port = NULL;
    bool has_signals = false;
    GBTI_TRY(gbti_endpoint_release(&self->endpoint, resource));
    for (uint32_t i = 0; i < count; i++)
        has_signals |= is_signalled(self, self->readers[i]);
    if (has_signals)
        GBTI_TRY(gbti_endpoint_follow(&self->endpoint, resource, self->private_device->caps.shares_timelines,
                                      &port));
    for (uint32_t i = 0; port && i < count; i++) {
        gbti_connection *connection = &self->readers[i]->connection;
        if (!is_signalled(self, self->readers[i]))
            continue;
        gbt_status status = gbti_connection_signal(connection, port, &values[i]);
        if (status != GBT_ERROR_OUT_OF_ORDER) {
            GBTI_TRY(status);
            continue;
        }
        gbti_mutex_lock(&self->endpoint.lock);
        gbti_connection_end(connection, GBTI_BAD_PEER("it signalled the publisher's semaphore"));
        gbti_mutex_unlock(&self->endpoint.lock);
    }
    return GBT_OK;
}

static gbt_status end_write(gbt_publisher *self, const gbt_frame *frame) {
    GBTI_TRY(expect_begun(self));
    gbt_frame begun = begun_frame(self), given;
    GBTI_TRY(gbti_frame_read_end(frame, &begun, &given));
    uint64_t values[GBT_MAX_SUBSCRIBERS] = {0};
    uint32_t signalled = self->reader_count;
    gbti_endpoint_pin(&self->endpoint);
    gbt_status status = signal_write(self, signalled, values);
    gbti_endpoint_unpin(&self->endpoint);
    GBTI_TRY(status);

    self->begun->port = self->endpoint.port;
    self->newest = (gbti_ended_frame){
        .slot = self->begun, .frame = given, .write = gbti_last_write(self->endpoint.hub, given.resource)};
    self->writes[self->written++ % GBTI_MOST_QUEUED_WRITES] = self->newest.write;
    self->begun = NULL;
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        reader->awaits_write =
            i >= signalled || !is_signalled(self, reader); /* It may have only just come. */
        reader->is_owed = !reader->awaits_write || reader->is_observer || gbti_publisher_is_latest(self);
        reader->slots[gbti_publisher_index_of(self, self->newest.slot)].written = values[i];
        gbti_publisher_offer(self, reader);
    }
    gbti_endpoint_serve(&self->endpoint);
    return GBT_OK;
}

gbt_status gbt_publisher_end_write(gbt_publisher *publisher, const gbt_frame *frame) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    GBTI_REQUIRE(frame);
    gbti_endpoint_enter(&publisher->endpoint);
    return gbti_endpoint_leave(&publisher->endpoint, end_write(publisher, frame));
}

static gbt_status cancel_write(gbt_publisher *self) {
    GBTI_TRY(expect_begun(self));
    gbti_endpoint_pin(&self->endpoint);
    gbt_status status = gbti_endpoint_release(&self->endpoint, self->begun->storage.resource);
    gbti_endpoint_unpin(&self->endpoint);
    if (status == GBT_OK)
        self->begun = NULL;
    return status;
}

gbt_status gbt_publisher_cancel_write(gbt_publisher *publisher) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    gbti_endpoint_enter(&publisher->endpoint);
    return gbti_endpoint_leave(&publisher->endpoint, cancel_write(publisher));
}
