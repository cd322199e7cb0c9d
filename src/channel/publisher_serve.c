/* A publisher's side of the protocol: greeting pending connections, lending frames, and getting them back. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "channel/publisher.h"
#include "core/state/log.h"
#include "core/sync/fence.h"
#include "core/sync/fence_semaphore.h"
#include "core/sync/fence_share.h"
#include "core/sync/progress.h"

enum {
    GREETING_NS = 2000000000, /* a pending connection has this long to speak */
    RETRY_MS = 100
};

_Static_assert(1 + GBTI_MOST_PENDING_CONNECTIONS + GBT_MAX_SUBSCRIBERS <= GBTI_MOST_WATCHED,
               "all can be watched");

uint32_t gbti_publisher_count_connected(const gbt_publisher *self) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->reader_count; i++)
        count += !self->readers[i]->connection.end;
    return count;
}

/* ---- Readers ---- */

uint64_t gbti_publisher_loans_of(const gbt_publisher *self, gbti_reader *reader) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    GBTI_EACH_SLOT (index, reader->reading)
        if (gbti_connection_has_reached(&reader->connection, reader->slots[index].read))
            reader->reading &= ~GBTI_SLOT_BIT(index);
    return reader->lent | reader->reading |
           (reader->reserved.slot ? GBTI_SLOT_BIT(gbti_publisher_index_of(self, reader->reserved.slot)) : 0);
}

static bool takes_latest(const gbt_publisher *self, const gbti_reader *reader) {
    return reader->is_observer || gbti_publisher_is_latest(self);
}

static bool is_at_limit(const gbti_reader *reader, uint64_t loans) {
    return __builtin_popcountll(loans) >= (reader->is_observer ? GBTI_OBSERVER_LOANS : GBTI_LATEST_LOANS);
}

static void lend(gbt_publisher *self, gbti_reader *reader, const gbti_ended_frame *ended) {
    const gbti_channel_slot *slot = ended->slot;
    const gbt_frame *frame = &ended->frame;
    uint32_t index = gbti_publisher_index_of(self, slot);
    if (reader->slots[index].generation != slot->generation)
        gbti_connection_send(&reader->connection,
                             GBTI_MESSAGE(GBTI_SLOT, .slot = {index, 0, slot->generation, slot->description}),
                             &slot->handles);
    gbti_message message = {GBTI_PROTOCOL_MAGIC, GBTI_FRAME,
                            .frame = {index, 0, reader->slots[index].written, frame->number, frame->timestamp,
                                      frame->size, frame->width, frame->height}};
    message.frame.element = frame->element;
    message.frame.rank = frame->rank;
    memcpy(message.frame.shape, frame->shape, sizeof frame->shape);
    memcpy(message.frame.user, frame->user, sizeof frame->user);
    gbti_connection_send(&reader->connection, &message, NULL);
    reader->slots[index].generation = slot->generation;
    reader->lent |= GBTI_SLOT_BIT(index);
}

/* True if no frame is left reserved. */
static bool lend_reserved(gbt_publisher *self, gbti_reader *reader) {
    if (reader->reserved.slot && gbti_sync_point_is_reached(self->endpoint.hub, reader->reserved.write)) {
        lend(self, reader, &reader->reserved);
        reader->reserved.slot = NULL;
    }
    return !reader->reserved.slot;
}

void gbti_publisher_offer(gbt_publisher *self, gbti_reader *reader) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    reader->is_owed &= self->newest.slot != NULL;
    if (!lend_reserved(self, reader) || !reader->is_owed || !self->newest.slot ||
        (takes_latest(self, reader) && is_at_limit(reader, gbti_publisher_loans_of(self, reader))))
        return;
    reader->is_owed = false;
    if (!reader->awaits_write) {
        lend(self, reader, &self->newest);
        return;
    }
    reader->reserved = self->newest;
    lend_reserved(self, reader);
}

static gbt_status take_back(gbti_reader *reader, const gbti_message *message) {
    const gbti_release *release = &message->release;
    if (message->type != GBTI_RELEASE)
        return gbti_message_out_of_place(message);
    if (!(reader->lent & GBTI_SLOT_BIT(release->slot)))
        return GBTI_BAD_PEER("it released slot %u, which it does not have", release->slot);
    GBTI_TRY(gbti_connection_promise(&reader->connection, release->value));
    reader->lent &= ~GBTI_SLOT_BIT(release->slot);
    reader->reading |= GBTI_SLOT_BIT(release->slot);
    reader->slots[release->slot].read = release->value;
    return GBT_OK;
}

/* A peer that left with no GOODBYE may be alive and reading, so no slot that it knows is written again. */
static void mourn(gbt_publisher *self, gbti_reader *reader) {
    const gbti_connection *connection = &reader->connection;
    bool is_lost = connection->end != GBT_ERROR_CLOSED;
    reader->is_mourned = true;
    self->generation += is_lost;
    if (is_lost && !reader->is_observer)
        gbti_log(self->endpoint.hub, GBT_LOG_WARNING,
                 "channel '%s': peer lost: its subscriber, process %u: %s", self->endpoint.name,
                 connection->process, connection->reason);
    else
        gbti_log(self->endpoint.hub, GBT_LOG_INFO, "channel '%s': process %u has left", self->endpoint.name,
                 connection->process);
}

static void serve_reader(gbt_publisher *self, gbti_reader *reader, gbti_watch *watch) {
    gbti_connection *connection = &reader->connection;
    gbti_message message;
    gbti_handle_set handles;
    for (int i = 0; i < GBTI_MESSAGES_AT_ONCE && gbti_connection_receive(connection, &message, &handles);
         i++) {
        gbti_handle_set_close(&handles);
        gbti_connection_end(connection, take_back(reader, &message));
    }
    gbti_publisher_offer(self, reader);
    if (connection->end && !reader->is_mourned)
        mourn(self, reader);
    gbti_connection_watch(connection, watch);
    if (connection->is_settled || reader->reserved.slot ||
        (reader->is_owed && !is_at_limit(reader, reader->lent)))
        gbti_watch_within(watch, GBTI_TICK_MS);
}

static void free_reader(gbti_reader *reader) {
    gbti_connection_close(&reader->connection);
    free(reader);
}

static void remove_settled(gbt_publisher *self) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        if (!reader->connection.is_settled) {
            self->readers[kept++] = reader;
            continue;
        }
        self->lost += reader->connection.end != GBT_ERROR_CLOSED;
        if (reader->connection.end != GBT_ERROR_CLOSED && !takes_latest(self, reader)) {
            self->untold_losses++;
            self->last_lost = reader->connection.process;
        }
        free_reader(reader);
    }
    self->reader_count = kept;
}

/* ---- Pending connections ---- */

static gbt_status share_new_fence(gbt_publisher *self, gbt_fence **fence, gbti_welcome *welcome,
                                  gbti_handle_set *handles) {
    gbt_os_handle handle;
    GBTI_TRY(gbti_fence_create_on(self->private_device, self->endpoint.name, fence));
    GBTI_TRY(gbti_fence_export_unwatched(*fence, &welcome->fence, &handle));
    handles->handles[handles->count++] = (gbti_os_handle)handle;
    return GBT_OK;
}

/* Takes over the pending connection's socket if it succeeds. */
static gbt_status welcome(gbt_publisher *self, gbti_pending_connection *pending_connection,
                          bool is_observer) {
    gbti_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return GBTI_NO_MEMORY();
    gbti_connection *connection = &reader->connection;
    gbti_message message = {GBTI_PROTOCOL_MAGIC, GBTI_WELCOME,
                            .welcome = {GBTI_PROTOCOL_VERSION,
                                        is_observer ? GBT_RING_LATEST_FRAME : self->policy,
                                        is_observer ? GBTI_SLOTS : self->slot_count}};
    gbti_handle_set handles = {0};
    gbt_fence **fences[] = {&connection->own, &connection->theirs};
    gbt_status status = GBT_OK;
    for (size_t i = 0; self->private_device->caps.shares_timelines && status == GBT_OK && i < 2; i++)
        status = share_new_fence(self, fences[i], &message.welcome, &handles);
    if (status == GBT_OK) {
        if (connection->theirs)
            gbti_fence_take_as_promised(connection->theirs);
        connection->socket = pending_connection->socket;
        connection->process = pending_connection->process;
        pending_connection->socket = GBTI_NO_SOCKET;
        reader->is_observer = is_observer;
        reader->is_owed = reader->awaits_write = takes_latest(self, reader);
        self->readers[self->reader_count++] = reader;
        gbti_connection_send(connection, &message, &handles);
        gbti_log(self->endpoint.hub, GBT_LOG_INFO, "channel '%s': process %u has subscribed",
                 self->endpoint.name, connection->process);
    } else {
        gbt_fence_destroy(connection->own);
        gbt_fence_destroy(connection->theirs);
        free(reader);
    }
    gbti_handle_set_close(&handles);
    return status;
}

static void report(const gbt_publisher *self, gbti_os_handle socket) {
    const gbti_spec *spec = &self->draft.spec;
    gbti_storage extent = gbti_storage_for(spec);
    gbti_message message = {GBTI_PROTOCOL_MAGIC, GBTI_STATUS,
                            .status = {GBTI_PROTOCOL_VERSION, self->policy,
                                       gbti_publisher_count_connected(self), spec->kind,
                                       spec->format ? spec->format->id : GBT_FORMAT_NONE, extent.width,
                                       extent.height, 0, spec->size, self->written}};
    memcpy(message.status.device_uuid, self->private_device->device.uuid, sizeof message.status.device_uuid);
    gbti_copy_text(message.status.device, sizeof message.status.device, self->private_device->device.name);
    gbti_message_send(socket, &message, NULL);
}

static bool has_room(const gbt_publisher *self, bool for_observer) {
    uint32_t observers = 0;
    for (uint32_t i = 0; i < self->reader_count; i++)
        observers += self->readers[i]->is_observer;
    return self->reader_count < GBT_MAX_SUBSCRIBERS && (!for_observer || observers < GBTI_MOST_OBSERVERS);
}

/* Gives the reason for a refusal, or 0. */
static uint32_t answer(gbt_publisher *self, gbti_pending_connection *pending_connection,
                       const gbti_message *greeting) {
    if (greeting->hello.oldest > GBTI_PROTOCOL_VERSION || greeting->hello.newest < GBTI_PROTOCOL_VERSION)
        return GBTI_REFUSED_VERSION;
    if (greeting->type == GBTI_ASK) {
        report(self, pending_connection->socket);
        return 0;
    }
    if (!has_room(self, greeting->hello.observes))
        return GBTI_REFUSED_FULL;
    if (welcome(self, pending_connection, greeting->hello.observes) == GBT_OK)
        return 0;
    gbti_log(self->endpoint.hub, GBT_LOG_WARNING, "channel '%s': process %u cannot subscribe: %s",
             self->endpoint.name, pending_connection->process, gbt_last_error()->message);
    return GBTI_REFUSED_FAILURE;
}

/* True if the pending connection is done with. */
static bool greet(gbt_publisher *self, gbti_pending_connection *pending_connection) {
    gbti_message greeting;
    gbti_handle_set handles;
    gbt_status status = gbti_message_receive(pending_connection->socket, &greeting, &handles);
    if (status == GBT_ERROR_TIMEOUT && gbti_now_ns() - pending_connection->since_ns < GREETING_NS)
        return false;
    gbti_handle_set_close(&handles);
    bool is_greeting = status == GBT_OK && (greeting.type == GBTI_SUBSCRIBE || greeting.type == GBTI_ASK);
    uint32_t reason = is_greeting ? answer(self, pending_connection, &greeting) : 0;
    if (reason)
        gbti_message_send(
            pending_connection->socket,
            GBTI_MESSAGE(GBTI_REFUSAL, .refusal = {GBTI_PROTOCOL_VERSION, GBTI_PROTOCOL_VERSION, reason}),
            NULL);
    gbti_socket_close(&pending_connection->socket);
    return true;
}

static void serve_pending_connections(gbt_publisher *self, gbti_watch *watch) {
    int error = 0;
    while (!error && self->pending_connection_count < GBTI_MOST_PENDING_CONNECTIONS) {
        gbti_pending_connection *pending_connection =
            &self->pending_connections[self->pending_connection_count];
        error = gbti_socket_accept(self->listener.socket, &pending_connection->socket);
        pending_connection->since_ns = gbti_now_ns();
        if (!error && gbti_socket_check_peer(pending_connection->socket, &pending_connection->process) == 0)
            self->pending_connection_count++;
        else if (!error)
            gbti_socket_close(&pending_connection->socket);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->pending_connection_count; i++) {
        if (greet(self, &self->pending_connections[i]))
            continue;
        self->pending_connections[kept++] = self->pending_connections[i];
        watch->sockets[watch->count++] = self->pending_connections[i].socket;
    }
    self->pending_connection_count = kept;
    /* With no room or no file descriptor for the next, the listener would wake the thread at once. */
    bool can_accept = error == EAGAIN || (!error && kept < GBTI_MOST_PENDING_CONNECTIONS);
    if (can_accept)
        watch->sockets[watch->count++] = self->listener.socket;
    if (kept || !can_accept)
        gbti_watch_within(watch, RETRY_MS);
}

void gbti_publisher_serve(gbti_endpoint *endpoint, gbti_watch *watch) {
    GBTI_ASSERT_HELD(&endpoint->lock);
    gbt_publisher *self = (gbt_publisher *)endpoint;
    serve_pending_connections(self, watch);
    for (uint32_t i = 0; i < self->reader_count; i++)
        serve_reader(self, self->readers[i], watch);
    if (!endpoint->is_pinned)
        remove_settled(self);
}

/* The name goes first, so that a subscriber that hears the GOODBYE can take it, or wait for the next. */
void gbti_publisher_hang_up(gbti_endpoint *endpoint) {
    gbt_publisher *self = (gbt_publisher *)endpoint;
    gbti_listener_close(&self->listener, endpoint->name);
    while (self->pending_connection_count)
        gbti_socket_close(&self->pending_connections[--self->pending_connection_count].socket);
    while (self->reader_count) {
        gbti_reader *reader = self->readers[--self->reader_count];
        lend_reserved(self, reader);
        if (reader->is_owed && self->newest.slot &&
            gbti_sync_point_is_reached(endpoint->hub, self->newest.write))
            lend(self, reader, &self->newest); /* past its limit, as no slot is needed any more */
        if (self->has_failed && !reader->connection.end)
            reader->connection.end = GBT_ERROR_PEER_LOST;
        free_reader(reader);
    }
}
