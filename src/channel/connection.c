#include "channel/connection.h"

#include <errno.h>

#include "channel/folder.h"
#include "core/sync/fence_semaphore.h"

enum {
    /* A dead process's last work may still be running, and its signal must not come after ours. */
    GRACE_NS = 250000000,
    LONGEST_GRACE_NS = 750000000 /* while its signals keep coming */
};

void gbti_connection_end(gbti_connection *self, gbt_status status) {
    if (status == GBT_OK || self->end)
        return;
    if (self->has_no_work)
        gbti_message_send(self->socket, GBTI_MESSAGE(GBTI_GOODBYE, .hello = {0}), NULL);
    self->end = status;
    self->ended_ns = self->moved_ns = gbti_now_ns();
    gbti_copy_text(self->reason, sizeof self->reason, gbt_last_error()->message);
    gbti_socket_shut_down(self->socket);
}

bool gbti_connection_receive(gbti_connection *self, gbti_message *message, gbti_handle_set *handles) {
    if (self->end)
        return false;
    gbt_status status = gbti_message_receive(self->socket, message, handles);
    if (status == GBT_OK && message->type == GBTI_GOODBYE)
        status = GBTI_FAIL(GBT_ERROR_CLOSED, "it has closed the channel");
    if (status != GBT_ERROR_TIMEOUT)
        gbti_connection_end(self, status);
    return status == GBT_OK;
}

void gbti_connection_send(gbti_connection *self, const gbti_message *message,
                          const gbti_handle_set *handles) {
    int error = self->end ? 0 : gbti_message_send(self->socket, message, handles);
    /* A peer that has hung up may have left messages, which tell how. */
    if (error && error != EPIPE && error != ECONNRESET)
        gbti_connection_end(self, error == EAGAIN ? GBTI_BAD_PEER("it does not read its messages")
                                                  : gbti_fail_system(error, "send to", "it"));
}

gbt_status gbti_connection_promise(gbti_connection *self, uint64_t value) {
    if (value && !self->theirs)
        return GBTI_BAD_PEER("it named a value, and there is no semaphore");
    if (value > self->promised)
        self->promised = value;
    return GBT_OK;
}

bool gbti_connection_has_reached(gbti_connection *self, uint64_t value) {
    uint64_t before = self->reached;
    if (value > before && !self->is_settled)
        gbt_fence_get_value(self->theirs, &self->reached);
    if (self->end && self->reached > before)
        self->moved_ns = gbti_now_ns();
    return value <= self->reached;
}

static bool may_signal_yet(gbti_connection *self) {
    return !gbti_connection_has_reached(self, self->promised) && gbti_now_ns() - self->moved_ns < GRACE_NS &&
           gbti_now_ns() - self->ended_ns < LONGEST_GRACE_NS;
}

static void settle(gbti_connection *self) {
    if (self->theirs) {
        gbti_fence_lose_peer(self->theirs);
        gbt_fence_get_value(self->theirs, &self->reached);
        self->settled_at = gbti_fence_counter(self->theirs);
    }
    self->is_settled = true;
}

void gbti_connection_watch(gbti_connection *self, gbti_watch *watch) {
    if (self->is_settled)
        return;
    if (!self->end)
        watch->sockets[watch->count++] = self->socket;
    else if (may_signal_yet(self))
        gbti_watch_within(watch, GBTI_TICK_MS);
    else
        settle(self);
}

bool gbti_connection_has_stirred(const gbti_connection *self) {
    return self->is_settled && self->theirs && gbti_fence_counter(self->theirs) != self->settled_at;
}

bool gbti_connection_is_quiet(gbti_connection *self) {
    uint64_t value;
    /* A device that has failed does no more. */
    return !self->own || gbt_fence_get_value(self->own, &value) != GBT_OK ||
           ((self->end || value >= self->signalled) && !gbti_fence_is_awaited(self->theirs));
}

void gbti_connection_close(gbti_connection *self) {
    if (self->socket == GBTI_NO_SOCKET)
        return;
    gbti_connection_send(self, GBTI_MESSAGE(GBTI_GOODBYE, .hello = {0}), NULL);
    gbti_socket_shut_down(self->socket);
    gbti_socket_close(&self->socket);
    gbt_fence_destroy(self->own);
    gbt_fence_destroy(self->theirs);
    self->own = self->theirs = NULL;
}

bool gbti_connection_is_on_gpu(const gbti_connection *self, const gbt_port *port) {
    return self->theirs && gbti_fence_is_on_gpu(self->theirs, port);
}

gbt_status gbti_connection_signal(gbti_connection *self, gbt_port *port, uint64_t *value) {
    GBTI_TRY(gbt_fence_signal(port, self->own, self->signalled + 1));
    *value = ++self->signalled;
    return GBT_OK;
}
