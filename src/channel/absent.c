/* Channels, on a system that has none. */
#include <gpubaton/channel.h>

#include "core/base/error.h"

static gbt_status refuse(void) {
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "gpubaton has no channels on Windows");
}

gbt_status gbt_publisher_create(gbt_hub *hub, const gbt_publisher_desc *desc, gbt_publisher **publisher) {
    (void)hub, (void)desc;
    if (publisher)
        *publisher = NULL;
    return refuse();
}

gbt_status gbt_publisher_destroy(gbt_publisher *publisher) {
    return publisher ? refuse() : GBT_OK;
}

gbt_status gbt_publisher_begin_write(gbt_publisher *publisher, gbt_port *port, uint32_t timeout_ms,
                                     gbt_frame *frame) {
    (void)publisher, (void)port, (void)timeout_ms, (void)frame;
    return refuse();
}

gbt_status gbt_publisher_end_write(gbt_publisher *publisher, const gbt_frame *frame) {
    (void)publisher, (void)frame;
    return refuse();
}

gbt_status gbt_publisher_cancel_write(gbt_publisher *publisher) {
    (void)publisher;
    return refuse();
}

gbt_status gbt_publisher_resize(gbt_publisher *publisher, const gbt_buffer_desc *buffer,
                                const gbt_texture_desc *texture) {
    (void)publisher, (void)buffer, (void)texture;
    return refuse();
}

gbt_status gbt_publisher_await_slot(gbt_publisher *publisher, uint32_t timeout_ms) {
    (void)publisher, (void)timeout_ms;
    return refuse();
}

gbt_status gbt_publisher_await_full_subscribers(gbt_publisher *publisher, uint32_t count,
                                                uint32_t timeout_ms) {
    return gbt_publisher_await_subscribers(publisher, count, timeout_ms);
}

gbt_status gbt_publisher_await_subscribers(gbt_publisher *publisher, uint32_t count, uint32_t timeout_ms) {
    (void)publisher, (void)count, (void)timeout_ms;
    return refuse();
}

gbt_status gbt_publisher_get_info(gbt_publisher *publisher, gbt_publisher_info *info) {
    (void)publisher, (void)info;
    return refuse();
}

gbt_status gbt_subscriber_create(gbt_hub *hub, const gbt_subscriber_desc *desc, gbt_subscriber **subscriber) {
    (void)hub, (void)desc;
    if (subscriber)
        *subscriber = NULL;
    return refuse();
}

gbt_status gbt_subscriber_destroy(gbt_subscriber *subscriber) {
    return subscriber ? refuse() : GBT_OK;
}

gbt_status gbt_subscriber_begin_read(gbt_subscriber *subscriber, gbt_port *port, uint32_t timeout_ms,
                                     gbt_frame *frame) {
    (void)subscriber, (void)port, (void)timeout_ms, (void)frame;
    return refuse();
}

gbt_status gbt_subscriber_begin_repeat(gbt_subscriber *subscriber, gbt_port *port, gbt_frame *frame) {
    (void)subscriber, (void)port, (void)frame;
    return refuse();
}

gbt_status gbt_subscriber_end_read(gbt_subscriber *subscriber) {
    (void)subscriber;
    return refuse();
}

gbt_status gbt_subscriber_await_frame(gbt_subscriber *subscriber, uint32_t timeout_ms) {
    (void)subscriber, (void)timeout_ms;
    return refuse();
}

gbt_status gbt_subscriber_confirm(gbt_subscriber *subscriber, uint64_t number, uint32_t timeout_ms) {
    (void)subscriber, (void)number, (void)timeout_ms;
    return refuse();
}

gbt_status gbt_subscriber_get_info(gbt_subscriber *subscriber, gbt_subscriber_info *info) {
    (void)subscriber, (void)info;
    return refuse();
}

gbt_status gbt_channel_list(gbt_channel_info *channels, uint32_t capacity, uint32_t *count) {
    (void)channels, (void)capacity;
    if (count)
        *count = 0;
    return refuse();
}
