/* A subscriber's side of the protocol: connecting, taking frames in, and giving them back. */
#include <stdlib.h>

#include "channel/subscriber.h"
#include "core/sync/fence_semaphore.h"

enum {
    RECONNECT_MS = 25
};

bool gbti_link_is_whole(gbti_link *link, const gbti_arrival *arrival) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    return gbti_connection_has_reached(&link->connection, arrival->notice.value);
}

gbti_arrival *gbti_link_last_whole(gbti_link *link) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    const gbti_inbox *inbox = &link->inbox;
    gbti_connection_has_reached(&link->connection, link->connection.promised); /* asks the driver once */
    for (uint32_t i = inbox->count; i--;)
        if (inbox->arrivals[i].notice.value <= link->connection.reached)
            return &inbox->arrivals[i];
    return NULL;
}

uint32_t gbti_link_count_invalid(gbti_link *link) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    uint32_t count = 0;
    for (uint32_t i = 0; link->connection.is_settled && i < link->inbox.count; i++)
        count += link->inbox.arrivals[i].was_given && !gbti_link_is_whole(link, &link->inbox.arrivals[i]);
    return count;
}

void gbti_link_spoil(gbti_link *link) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    link->connection.end = GBT_OK;
    gbti_connection_end(&link->connection, GBT_ERROR_DAMAGED);
}

void gbti_link_release(gbti_link *link, gbti_arrival *arrival) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    if (arrival->is_released)
        return;
    gbti_inbox_release(&link->inbox, arrival);
    gbti_connection_send(&link->connection,
                         GBTI_MESSAGE(GBTI_RELEASE, .release = {arrival->notice.slot, 0, arrival->read}),
                         NULL);
}

/* The last whole frame stays, to be repeated. */
void gbti_link_tidy(gbti_link *link) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_FRAMES);
    gbti_inbox *inbox = &link->inbox;
    const gbti_arrival *last = inbox->count > 1 ? gbti_link_last_whole(link) : NULL;
    for (uint32_t i = last ? (uint32_t)(last - inbox->arrivals) : 0; i--;) {
        gbti_arrival *arrival = &inbox->arrivals[i];
        if (inbox->policy == GBT_RING_LATEST_FRAME && !arrival->is_begun)
            gbti_link_release(link, arrival);
        if (arrival->is_released && !arrival->is_begun &&
            (!arrival->was_given || gbti_link_is_whole(link, arrival)))
            gbti_inbox_remove(inbox, i);
    }
}

static gbt_status import_fence(gbt_subscriber *self, const gbti_welcome *welcome, gbti_os_handle handle,
                               gbt_fence **fence) {
    gbt_status status = gbt_fence_import(
        self->endpoint.hub,
        GBT_DESC(gbt_fence_import_desc, .handle = handle, &welcome->fence, self->endpoint.name), fence);
    if (status == GBT_ERROR_UNSUPPORTED && !GBTI_IS_WINDOWS &&
        welcome->fence.handle_type == GBT_HANDLE_DEFAULT)
        gbti_error_prefix(
            "it shares through Vulkan, and would share through CUDA if its hub disabled Vulkan: ");
    return status == GBT_ERROR_BAD_ARGUMENT ? gbti_error_restate(GBT_ERROR_DAMAGED) : status;
}

static gbt_status take_in(gbt_subscriber *self, gbti_link *link, const gbti_message *message,
                          gbti_handle_set *handles) {
    gbti_connection *connection = &link->connection;
    if (message->type == GBTI_FRAME)
        GBTI_TRY(gbti_connection_promise(connection, message->frame.value));
    GBTI_TRY(gbti_inbox_add(&link->inbox, message, handles));
    if (message->type != GBTI_WELCOME || !handles->count)
        return GBT_OK;
    GBTI_TRY(import_fence(self, &message->welcome, handles->handles[0], &connection->theirs));
    gbti_fence_take_as_promised(connection->theirs);
    return import_fence(self, &message->welcome, handles->handles[1], &connection->own);
}

static gbt_status open_link(gbt_subscriber *self, gbti_link **place) {
    gbti_connection connection = {.has_no_work = true};
    GBTI_TRY(gbti_folder_open(&self->folder));
    gbt_status status =
        gbti_folder_connect(&self->folder, self->endpoint.name, &connection.socket, &connection.process);
    gbti_folder_close(&self->folder);
    GBTI_TRY(status);
    *place = calloc(1, sizeof **place);
    if (!*place) {
        gbti_socket_close(&connection.socket);
        return GBTI_NO_MEMORY();
    }
    (*place)->connection = connection;
    gbti_connection_send(
        &(*place)->connection,
        GBTI_MESSAGE(GBTI_SUBSCRIBE, .hello = {GBTI_PROTOCOL_VERSION, GBTI_PROTOCOL_VERSION,
                                               !!(self->endpoint.flags & GBT_CHANNEL_OBSERVE)}),
        NULL);
    return GBT_OK;
}

static void serve_link(gbt_subscriber *self, gbti_link **place, gbti_watch *watch) {
    gbti_link *link = *place;
    gbti_connection *connection = &link->connection;
    gbti_message message;
    gbti_handle_set handles;
    for (int i = 0; i < GBTI_MESSAGES_AT_ONCE && gbti_connection_receive(connection, &message, &handles);
         i++) {
        gbti_connection_end(connection, take_in(self, link, &message, &handles));
        gbti_handle_set_close(&handles);
    }
    gbti_link_tidy(link);
    gbti_connection_watch(connection, watch);
    /* A write that runs frees the slots before it, and no message says so. */
    if (link->inbox.policy == GBT_RING_LATEST_FRAME && !connection->end && link->inbox.count > 1 &&
        connection->promised > connection->reached)
        gbti_watch_within(watch, GBTI_TICK_MS);
    /* A publisher that went before it had answered is no news. */
    if (connection->end == GBT_ERROR_PEER_LOST && !link->inbox.slot_count) {
        gbti_link_free(self->endpoint.hub, link, false);
        *place = NULL;
    }
}

/* The result is false if there is no publisher, and the last error then says why. */
static bool keep_link(gbt_subscriber *self, gbti_link **place, gbti_watch *watch) {
    if (*place || open_link(self, place) == GBT_OK)
        serve_link(self, place, watch);
    if (!*place)
        gbti_watch_within(watch, RECONNECT_MS);
    return *place;
}

void gbti_subscriber_serve(gbti_endpoint *endpoint, gbti_watch *watch) {
    GBTI_ASSERT_HELD(&endpoint->lock);
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    if (!keep_link(self, &self->link, watch))
        gbti_copy_text(self->refusal, sizeof self->refusal, gbt_last_error()->message);
    /* The next publisher may be waiting for this subscriber, whose caller is in turn waiting for that one. */
    else if (self->next || (self->link->connection.end && gbti_link_is_sound(self->link)))
        keep_link(self, &self->next, watch);
}
