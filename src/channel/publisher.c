/* A publisher's life, and what can be asked of one. */
#include "channel/publisher.h"
#include "core/state/fork.h"
#include "core/sync/progress.h"

enum {
    DEFAULT_SLOTS = 3
};

static gbt_status expect_idle(gbti_endpoint *endpoint, bool time_is_up) {
    gbt_publisher *self = (gbt_publisher *)endpoint;
    if (self->begun)
        return GBTI_FAIL(GBT_ERROR_BUSY, "a write is begun; end it first");
    for (uint32_t i = 0; i < self->reader_count; i++) {
        gbti_reader *reader = self->readers[i];
        if (time_is_up && reader->is_observer)
            continue;
        if (!gbti_connection_is_quiet(&reader->connection) ||
            ((reader->is_owed || reader->reserved.slot) &&
             !gbti_sync_point_is_reached(endpoint->hub, self->newest.write)))
            return GBTI_FAIL(GBT_ERROR_TIMEOUT, "the frames for process %u were not written in time",
                             reader->connection.process);
    }
    return GBT_OK;
}

static const gbti_endpoint_ops ops = {.serve = gbti_publisher_serve,
                                      .expect_idle = expect_idle,
                                      .hang_up = gbti_publisher_hang_up,
                                      .clear = gbti_publisher_clear};

static gbt_status check_desc(const gbt_publisher_desc *desc) {
    GBTI_TRY(gbti_check_flags(desc->flags, GBT_CHANNEL_NO_ACQUIRE, "gbt_publisher_desc.flags"));
    GBTI_TRY(gbti_check_policy(desc->policy));
    if (desc->slot_count && desc->policy == GBT_RING_LATEST_FRAME)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a channel of the latest frame takes the slots that it needs; leave slot_count 0");
    if (desc->slot_count > GBT_MAX_CHANNEL_SLOTS)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a channel has at most %d slots", GBT_MAX_CHANNEL_SLOTS);
    return GBT_OK;
}

gbt_status gbt_publisher_create(gbt_hub *hub, const gbt_publisher_desc *desc, gbt_publisher **publisher) {
    GBTI_REQUIRE(publisher);
    *publisher = NULL;
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(desc);
    gbt_publisher_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_publisher_desc"));
    GBTI_TRY(check_desc(&given));
    gbti_endpoint *endpoint;
    GBTI_TRY(gbti_endpoint_new(hub, &ops, sizeof **publisher, given.name, given.flags, &endpoint));
    gbt_publisher *self = (gbt_publisher *)endpoint;
    self->listener.socket = GBTI_NO_SOCKET;
    self->policy = given.policy;
    self->slot_count = gbti_publisher_is_latest(self) ? GBTI_SLOTS
                       : given.slot_count             ? given.slot_count
                                                      : DEFAULT_SLOTS;
    for (uint32_t i = 0; i < GBT_MAX_CHANNEL_SLOTS; i++)
        self->rotation[i] = (uint8_t)i;
    gbti_mutex_lock(&endpoint->lock);
    gbt_status status = gbti_publisher_describe(self, given.buffer, given.texture);
    gbti_mutex_unlock(&endpoint->lock);
    if (status == GBT_OK)
        status = gbti_listener_open(&self->listener, endpoint->name);
    GBTI_TRY(gbti_endpoint_start(endpoint, status));
    *publisher = self;
    return GBT_OK;
}

gbt_status gbt_publisher_destroy(gbt_publisher *publisher) {
    return publisher ? gbti_endpoint_destroy(&publisher->endpoint) : GBT_OK;
}

gbt_status gbt_publisher_mark_failed(gbt_publisher *publisher) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    gbti_mutex_lock(&publisher->endpoint.lock);
    publisher->has_failed = true;
    gbti_mutex_unlock(&publisher->endpoint.lock);
    return GBT_OK;
}

gbt_status gbt_publisher_resize(gbt_publisher *publisher, const gbt_buffer_desc *buffer,
                                const gbt_texture_desc *texture) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    gbti_endpoint_enter(&publisher->endpoint);
    return gbti_endpoint_leave(&publisher->endpoint, gbti_publisher_describe(publisher, buffer, texture));
}

typedef struct audience {
    uint32_t count;
    bool has_observers;
} audience;

static gbt_status check_subscribers(gbti_endpoint *endpoint, void *user, gbti_awaited *awaited) {
    (void)awaited;
    const gbt_publisher *self = (gbt_publisher *)endpoint;
    const audience *wanted = user;
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->reader_count; i++)
        count +=
            !self->readers[i]->connection.end && (wanted->has_observers || !self->readers[i]->is_observer);
    if (count >= wanted->count)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_TIMEOUT, "only %u of %u subscribers came in time", count, wanted->count);
}

static gbt_status await_audience(gbti_endpoint *endpoint, audience wanted, uint32_t timeout_ms) {
    gbti_mutex_lock(&endpoint->lock);
    gbt_status status =
        wanted.count > GBT_MAX_SUBSCRIBERS
            ? GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it can have at most %d subscribers", GBT_MAX_SUBSCRIBERS)
            : gbti_endpoint_await(endpoint, gbti_deadline_after(timeout_ms), check_subscribers, &wanted);
    gbti_mutex_unlock(&endpoint->lock);
    return gbti_endpoint_blame(endpoint, status);
}

gbt_status gbt_publisher_await_subscribers(gbt_publisher *publisher, uint32_t count, uint32_t timeout_ms) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    return await_audience(&publisher->endpoint, (audience){.count = count, .has_observers = true},
                          timeout_ms);
}

gbt_status gbt_publisher_await_full_subscribers(gbt_publisher *publisher, uint32_t count,
                                                uint32_t timeout_ms) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    return await_audience(&publisher->endpoint, (audience){.count = count, .has_observers = false},
                          timeout_ms);
}

gbt_status gbt_publisher_get_info(gbt_publisher *publisher, gbt_publisher_info *info) {
    GBTI_REQUIRE_ENDPOINT(publisher);
    GBTI_REQUIRE(info);
    gbti_mutex_lock(&publisher->endpoint.lock);
    gbt_publisher_info value = {.subscriber_count = gbti_publisher_count_connected(publisher),
                                .slot_count = publisher->spare.storage.resource != 0,
                                .sync = publisher->endpoint.sync,
                                .written = publisher->written,
                                .subscribers_lost = publisher->lost};
    for (uint32_t i = 0; i < GBTI_SLOTS; i++)
        value.slot_count += publisher->slots[i].storage.resource != 0;
    gbti_mutex_unlock(&publisher->endpoint.lock);
    return gbti_desc_write(info, &value, sizeof value, "gbt_publisher_info");
}
