/* A subscriber's reads: which frame, behind which write, and what became of it. */
#include <string.h>

#include "channel/subscriber.h"
#include "core/access/external_use.h"
#include "core/state/fork.h"

/* Arrivals move while the lock is let go, so they are looked up again. */
static gbti_arrival *find(const gbti_link *link, uint64_t number) {
    for (uint32_t i = 0; i < link->inbox.count; i++)
        if (link->inbox.arrivals[i].notice.number == number)
            return &link->inbox.arrivals[i];
    return NULL;
}

static gbti_arrival *find_begun(const gbti_link *link) {
    gbti_arrival *arrival = link->inbox.arrivals;
    while (!arrival->is_begun)
        arrival++;
    return arrival;
}

static gbti_arrival *first_new(const gbti_link *link) {
    for (uint32_t i = 0; i < link->inbox.count; i++)
        if (link->inbox.arrivals[i].notice.number >= link->given_below)
            return &link->inbox.arrivals[i];
    return NULL;
}

/* Lets go of the lock meanwhile. */
static void free_link(gbt_subscriber *self, gbti_link *link) {
    gbti_endpoint_pin(&self->endpoint);
    gbti_link_free(self->endpoint.hub, link, false);
    gbti_endpoint_unpin(&self->endpoint);
}

/* The same. */
static void destroy_unused(gbt_subscriber *self, gbti_link *link) {
    for (gbt_resource unused; link && (unused = gbti_inbox_take_unused(&link->inbox));) {
        gbti_endpoint_pin(&self->endpoint);
        gbti_slots_destroy(self->endpoint.hub, &unused, 1);
        gbti_endpoint_unpin(&self->endpoint);
    }
}

/* ---- Choosing a frame ---- */

/* With `is_early`, a frame whose write has not run will do. NULL if there is none yet, or none left. */
static gbti_arrival *choose(gbti_link *link, bool is_early, gbti_awaited *awaited) {
    gbti_arrival *next = gbti_link_is_sound(link) && !link->is_abandoned ? first_new(link) : NULL;
    if (!next)
        return NULL;
    if (link->inbox.policy == GBT_RING_LATEST_FRAME) {
        gbti_arrival *last = gbti_link_last_whole(link);
        if (last && last >= next)
            return last;
    } else if ((is_early && !link->connection.end) || gbti_link_is_whole(link, next)) {
        return next;
    }
    *awaited = (gbti_awaited){.fence = link->connection.theirs, .value = next->notice.value};
    return NULL;
}

typedef struct choice {
    const gbt_port *port;  /* NULL: like the last begin's */
    gbti_arrival *arrival; /* NULL: the link has ended */
} choice;

static gbt_status check_frame(gbti_endpoint *endpoint, void *user, gbti_awaited *awaited) {
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    gbti_link *link = self->link;
    choice *chosen = user;
    if (!link)
        return GBTI_FAIL(GBT_ERROR_TIMEOUT, "no frame came in time: %s", self->refusal);
    if (chosen->port && link->inbox.slot_count)
        endpoint->sync =
            gbti_connection_is_on_gpu(&link->connection, chosen->port) ? GBT_SYNC_GPU : GBT_SYNC_HOST;
    chosen->arrival =
        choose(link, endpoint->flags & GBT_CHANNEL_EARLY_FRAMES && endpoint->sync == GBT_SYNC_GPU, awaited);
    if (chosen->arrival || link->connection.is_settled)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_TIMEOUT, "no frame came in time from process %u%s", link->connection.process,
                     link->inbox.slot_count ? "" : ", which does not answer");
}

static gbt_status explain_end(const gbti_connection *connection) {
    return GBTI_FAIL(connection->end, "%sthe connection to its publisher, process %u, has ended: %s",
                     connection->end == GBT_ERROR_PEER_LOST ? "peer lost: " : "", connection->process,
                     connection->reason);
}

/* The link stays as the source if it gave a frame, with no more than a repeat or a confirmation needs. */
static gbt_status tell_end(gbt_subscriber *self) {
    gbti_link *link = self->link;
    gbti_connection ended = link->connection;
    self->invalid += gbti_link_count_invalid(link);
    self->link = self->next;
    self->next = NULL;
    gbti_bell_ring(self->endpoint.bell);
    if (link == self->source) {
        gbti_link_tidy(link);
        gbti_inbox_forget_slots(&link->inbox);
        destroy_unused(self, link);
    } else {
        free_link(self, link);
    }
    return explain_end(&ended);
}

gbt_status gbt_subscriber_await_frame(gbt_subscriber *subscriber, uint32_t timeout_ms) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    gbti_endpoint *endpoint = &subscriber->endpoint;
    gbti_endpoint_enter(endpoint);
    return gbti_endpoint_leave(
        endpoint, gbti_endpoint_await(endpoint, gbti_deadline_after(timeout_ms), check_frame, &(choice){0}));
}

gbt_status gbt_subscribers_await_frame(gbt_subscriber *const *subscribers, uint32_t count,
                                       uint32_t timeout_ms, uint64_t *ready) {
    GBTI_REQUIRE(ready);
    *ready = 0;
    if (!count || count > GBT_MAX_AWAITED_SUBSCRIBERS)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "one call can wait for 1 to %d subscribers, not %u",
                         GBT_MAX_AWAITED_SUBSCRIBERS, count);
    GBTI_REQUIRE(subscribers);
    gbti_endpoint *endpoints[GBT_MAX_AWAITED_SUBSCRIBERS];
    for (uint32_t i = 0; i < count; i++) {
        GBTI_REQUIRE_ENDPOINT(subscribers[i]);
        endpoints[i] = &subscribers[i]->endpoint;
    }
    *ready =
        gbti_endpoints_await(endpoints, count, gbti_deadline_after(timeout_ms), check_frame, &(choice){0});
    if (*ready)
        return GBT_OK;
    gbt_status status = GBTI_FAIL(GBT_ERROR_TIMEOUT, "no frame came in time on");
    for (uint32_t i = 0; i < count; i++) {
        gbti_mutex_lock(&endpoints[i]->lock);
        gbti_error_append("%s '%s'%s", i ? "," : "", endpoints[i]->name,
                          subscribers[i]->link ? "" : " (no publisher)");
        gbti_mutex_unlock(&endpoints[i]->lock);
    }
    return status;
}

/* ---- Beginning ---- */

/* Pinned. A description that the import refuses is GBT_ERROR_DAMAGED. */
static gbt_status import(gbt_subscriber *self, gbt_port *port, gbti_slot_memory *memory) {
    if (memory->resource)
        return GBT_OK;
    gbt_os_handle handles[GBTI_MOST_PACKET_HANDLES];
    for (uint32_t i = 0; i < memory->handles.count; i++)
        handles[i] = memory->handles.handles[i];
    gbt_status status = gbti_outside_import(port,
                                            GBT_DESC(gbt_resource_import_desc, memory->handles.count, handles,
                                                     &memory->description, self->endpoint.name),
                                            &memory->resource);
    if (status == GBT_OK)
        gbti_handle_set_close(&memory->handles);
    return status == GBT_ERROR_BAD_ARGUMENT ? gbti_error_restate(GBT_ERROR_DAMAGED) : status;
}

/* Pinned. `value` is 0 if there is none to wait for. */
static gbt_status prepare(gbt_subscriber *self, gbti_link *link, gbt_port *port, gbti_slot_memory *memory,
                          uint64_t value) {
    GBTI_TRY(import(self, port, memory));
    GBTI_TRY(gbt_resource_register(port, memory->resource));
    if (value)
        GBTI_TRY(gbti_outside_enter(port, memory->resource, link->connection.theirs, value));
    return gbti_endpoint_acquire(&self->endpoint, port, memory->resource, GBT_READ);
}

static bool cannot_be_viewed(gbt_status status) {
    return status == GBT_ERROR_UNSUPPORTED || status == GBT_ERROR_DEVICE_MISMATCH ||
           status == GBT_ERROR_INCOMPATIBLE_FORMAT;
}

static void note_given(gbt_subscriber *self, gbti_link *link, gbti_arrival *arrival) {
    uint64_t number = arrival->notice.number;
    if (link->given_below && number > link->given_below)
        self->skipped += number - link->given_below;
    if (number >= link->given_below)
        link->given_below = number + 1;
    arrival->was_given = self->is_reading = true;
    gbti_link *before = self->source;
    self->source = link;
    if (before != link)
        free_link(self, before);
}

static gbt_status give(gbt_subscriber *self, gbti_link *link, gbti_arrival *arrival, gbt_port *port,
                       gbt_frame *frame) {
    const gbti_frame_notice notice = arrival->notice;
    gbti_slot_memory *memory = arrival->memory;
    /* Even if the write has run, it is the wait that makes it visible to OpenGL. */
    bool on_gpu = gbti_connection_is_on_gpu(&link->connection, port);
    uint64_t value = on_gpu ? notice.value : 0;
    self->endpoint.sync = on_gpu ? GBT_SYNC_GPU : GBT_SYNC_HOST;
    arrival->is_begun = true;
    link->connection.has_no_work = false;
    destroy_unused(self, link);
    gbti_endpoint_pin(&self->endpoint);
    gbt_status status = prepare(self, link, port, memory, value);
    gbti_endpoint_unpin(&self->endpoint);
    arrival = find_begun(link);
    if (status != GBT_OK) {
        arrival->is_begun = false;
        link->connection.has_no_work = !link->given_below && !memory->resource;
        link->is_abandoned |= link->connection.end && cannot_be_viewed(status);
        if (status == GBT_ERROR_DAMAGED)
            gbti_link_spoil(link);
        return status;
    }
    uint32_t slot = link->inbox.policy == GBT_RING_EVERY_FRAME
                        ? (uint32_t)(notice.number % link->inbox.slot_count)
                        : notice.slot;
    gbt_frame given = {.struct_size = 0,
                       .slot = slot,
                       .resource = memory->resource,
                       .number = notice.number,
                       .timestamp = notice.timestamp,
                       .size = notice.size,
                       .width = notice.width,
                       .height = notice.height,
                       .element = notice.element,
                       .rank = notice.rank};
    memcpy(given.shape, notice.shape, sizeof given.shape);
    memcpy(given.user, notice.user, sizeof given.user);
    note_given(self, link, arrival);
    return gbti_frame_write(frame, &given);
}

static gbt_status check_begin(const gbt_subscriber *self, const gbt_port *port, const gbt_frame *frame) {
    GBTI_TRY(gbti_frame_check_begin(self->endpoint.hub, port, frame));
    if (self->is_reading)
        return GBTI_FAIL(GBT_ERROR_ALREADY_ACQUIRED, "a read is begun already; end it first");
    return GBT_OK;
}

static gbt_status begin_read(gbt_subscriber *self, gbt_port *port, uint32_t timeout_ms, gbt_frame *frame) {
    GBTI_TRY(check_begin(self, port, frame));
    for (uint64_t deadline = gbti_deadline_after(timeout_ms);;) {
        choice chosen = {.port = port};
        GBTI_TRY(gbti_endpoint_await(&self->endpoint, deadline, check_frame, &chosen));
        if (!chosen.arrival)
            return tell_end(self);
        gbt_status status = give(self, self->link, chosen.arrival, port, frame);
        /* These two are the link's end, which is told once it is settled. */
        if (!self->link->connection.end || (status != GBT_ERROR_DAMAGED && status != GBT_ERROR_PEER_LOST))
            return status;
    }
}

gbt_status gbt_subscriber_begin_read(gbt_subscriber *subscriber, gbt_port *port, uint32_t timeout_ms,
                                     gbt_frame *frame) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(frame);
    gbti_endpoint_enter(&subscriber->endpoint);
    return gbti_endpoint_leave(&subscriber->endpoint, begin_read(subscriber, port, timeout_ms, frame));
}

/* For every frame, a slot that was released is the publisher's again, for as long as that lives. */
static gbti_arrival *find_repeatable(const gbt_subscriber *self, gbti_link *link) {
    if (!link || !gbti_link_is_sound(link) || link->is_abandoned)
        return NULL;
    bool is_kept =
        link->inbox.policy == GBT_RING_LATEST_FRAME ||
        (link != self->link && link->inbox.slot_count > 1 && !gbti_connection_has_stirred(&link->connection));
    return is_kept ? gbti_link_last_whole(link) : NULL;
}

static gbt_status begin_repeat(gbt_subscriber *self, gbt_port *port, gbt_frame *frame) {
    GBTI_TRY(check_begin(self, port, frame));
    gbti_endpoint_serve(&self->endpoint);
    gbti_link *link = find_repeatable(self, self->link) ? self->link : self->source;
    gbti_arrival *arrival = find_repeatable(self, link);
    if (!arrival)
        return GBTI_FAIL(GBT_ERROR_CONTENTS_LOST, "it has no whole frame that its publisher leaves alone");
    return give(self, link, arrival, port, frame);
}

gbt_status gbt_subscriber_begin_repeat(gbt_subscriber *subscriber, gbt_port *port, gbt_frame *frame) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(frame);
    gbti_endpoint_enter(&subscriber->endpoint);
    return gbti_endpoint_leave(&subscriber->endpoint, begin_repeat(subscriber, port, frame));
}

/* ---- Ending ---- */

/* Pinned. Leaves `value` at 0 if the reads have run, or if nobody waits for them. */
static gbt_status signal_read(gbt_subscriber *self, gbt_resource resource, bool is_awaited, uint64_t *value) {
    gbti_connection *connection = &self->source->connection;
    gbt_port *port = NULL;
    GBTI_TRY(gbti_endpoint_release(&self->endpoint, resource));
    if (is_awaited)
        GBTI_TRY(gbti_endpoint_follow(&self->endpoint, resource, connection->own, &port));
    gbt_status status = port ? gbti_connection_signal(connection, port, value) : GBT_OK;
    /* A publisher that has just hung up has let its own waits through. */
    return status == GBT_ERROR_OUT_OF_ORDER ? gbti_outside_leave(self->endpoint.hub, NULL, resource) : status;
}

static gbt_status end_read(gbt_subscriber *self) {
    if (!self->is_reading)
        return GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "no read is begun");
    gbti_link *link = self->source;
    gbt_resource resource = find_begun(link)->memory->resource;
    bool is_awaited = !link->connection.end;
    uint64_t value = 0;
    gbti_endpoint_pin(&self->endpoint);
    gbt_status status = signal_read(self, resource, is_awaited, &value);
    gbti_endpoint_unpin(&self->endpoint);
    GBTI_TRY(status);
    gbti_arrival *arrival = find_begun(link);
    arrival->is_begun = self->is_reading = false;
    arrival->read = value ? value : arrival->read;
    if (link->inbox.policy == GBT_RING_EVERY_FRAME)
        gbti_link_release(link, arrival);
    gbti_link_tidy(link);
    return GBT_OK;
}

gbt_status gbt_subscriber_end_read(gbt_subscriber *subscriber) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    gbti_endpoint_enter(&subscriber->endpoint);
    return gbti_endpoint_leave(&subscriber->endpoint, end_read(subscriber));
}

/* A frame that was given leaves the inbox only once it is whole. */
static gbt_status check_written(gbti_endpoint *endpoint, void *user, gbti_awaited *awaited) {
    gbti_link *link = ((gbt_subscriber *)endpoint)->source;
    unsigned long long number = *(const uint64_t *)user;
    if (!link || number >= link->given_below)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it has not given a frame %llu", number);
    const gbti_arrival *arrival = find(link, number);
    if (!arrival || gbti_link_is_whole(link, arrival))
        return GBT_OK;
    if (link->connection.is_settled)
        return GBTI_FAIL(GBT_ERROR_PEER_LOST,
                         "peer lost: frame %llu is invalid, as process %u never finished it", number,
                         link->connection.process);
    *awaited = (gbti_awaited){.fence = link->connection.theirs, .value = arrival->notice.value};
    return GBTI_FAIL(GBT_ERROR_TIMEOUT, "frame %llu was not written in time", number);
}

gbt_status gbt_subscriber_confirm(gbt_subscriber *subscriber, uint64_t number, uint32_t timeout_ms) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    gbti_endpoint *endpoint = &subscriber->endpoint;
    gbti_endpoint_enter(endpoint);
    return gbti_endpoint_leave(
        endpoint, gbti_endpoint_await(endpoint, gbti_deadline_after(timeout_ms), check_written, &number));
}
