/* A subscriber's life, and what can be asked of one. */
#include "channel/subscriber.h"

#include <stdlib.h>

#include "core/state/fork.h"

void gbti_link_free(gbt_hub *hub, gbti_link *link, bool hub_ends) {
    if (!link)
        return;
    gbti_connection_close(&link->connection);
    gbti_inbox_clear(&link->inbox);
    for (gbt_resource unused; (unused = gbti_inbox_take_unused(&link->inbox));)
        if (!hub_ends)
            gbti_slots_destroy(hub, &unused, 1);
    free(link);
}

static gbt_status expect_idle(gbti_endpoint *endpoint, bool time_is_up) {
    (void)time_is_up;
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    if (self->is_reading)
        return GBTI_FAIL(GBT_ERROR_BUSY, "a read is begun; end it first");
    if (self->link && !gbti_connection_is_quiet(&self->link->connection))
        return GBTI_FAIL(GBT_ERROR_TIMEOUT, "its reads did not run in time");
    return GBT_OK;
}

static void hang_up(gbti_endpoint *endpoint) {
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    if (self->link)
        gbti_connection_close(&self->link->connection);
    if (self->next)
        gbti_connection_close(&self->next->connection);
    if (self->source)
        gbti_connection_close(&self->source->connection);
}

static void clear(gbti_endpoint *endpoint, bool hub_ends) {
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    if (self->source != self->link)
        gbti_link_free(endpoint->hub, self->source, hub_ends);
    gbti_link_free(endpoint->hub, self->link, hub_ends);
    gbti_link_free(endpoint->hub, self->next, hub_ends);
}

static const gbti_endpoint_ops ops = {
    .serve = gbti_subscriber_serve, .expect_idle = expect_idle, .hang_up = hang_up, .clear = clear};

gbt_status gbt_subscriber_create(gbt_hub *hub, const gbt_subscriber_desc *desc, gbt_subscriber **subscriber) {
    GBTI_REQUIRE(subscriber);
    *subscriber = NULL;
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(desc);
    gbt_subscriber_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_subscriber_desc"));
    GBTI_TRY(gbti_check_flags(given.flags,
                              GBT_CHANNEL_NO_ACQUIRE | GBT_CHANNEL_OBSERVE | GBT_CHANNEL_EARLY_FRAMES,
                              "gbt_subscriber_desc.flags"));
    gbti_endpoint *endpoint;
    GBTI_TRY(gbti_endpoint_new(hub, &ops, sizeof **subscriber, given.name, given.flags, &endpoint));
    gbt_subscriber *self = (gbt_subscriber *)endpoint;
    gbt_status status = gbti_folder_open(&self->folder);
    if (status == GBT_OK)
        gbti_folder_close(&self->folder);
    GBTI_TRY(gbti_endpoint_start(endpoint, status));
    *subscriber = self;
    return GBT_OK;
}

gbt_status gbt_subscriber_destroy(gbt_subscriber *subscriber) {
    return subscriber ? gbti_endpoint_destroy(&subscriber->endpoint) : GBT_OK;
}

gbt_status gbt_subscriber_get_info(gbt_subscriber *subscriber, gbt_subscriber_info *info) {
    GBTI_REQUIRE_ENDPOINT(subscriber);
    GBTI_REQUIRE(info);
    gbti_mutex_lock(&subscriber->endpoint.lock);
    gbti_link *link = subscriber->link;
    gbt_subscriber_info value = {.connected = link && link->inbox.slot_count && !link->connection.end,
                                 .sync = subscriber->endpoint.sync,
                                 .skipped = subscriber->skipped,
                                 .invalid = subscriber->invalid + (link ? gbti_link_count_invalid(link) : 0)};
    if (value.connected) {
        value.process = link->connection.process;
        value.policy = link->inbox.policy;
    }
    gbti_mutex_unlock(&subscriber->endpoint.lock);
    return gbti_desc_write(info, &value, sizeof value, "gbt_subscriber_info");
}
