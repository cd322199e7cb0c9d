/* Channels: rings that other processes of the same user open by name, with no copy and no daemon. Each
 * publisher and subscriber has a thread that answers the other side. Calls on one of them take turns, but for
 * get_info and await_subscribers. They go with their hub. On Windows they are GBT_ERROR_UNSUPPORTED.
 *
 * A begin orders the port behind the other process, and acquires the frame's resource there. Other ports may
 * have it between the begin and the end, by the access rule. A timeout of 0 does not wait. */
#ifndef GPUBATON_CHANNEL_H
#define GPUBATON_CHANNEL_H

#include <gpubaton/ring.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_publisher gbt_publisher;
typedef struct gbt_subscriber gbt_subscriber;

enum {
    /* With its final 0. A name is UTF-8 with no slash, no control or direction character, and no dot first.
     */
    GBT_CHANNEL_NAME_SIZE = 64,
    GBT_MAX_SUBSCRIBERS = 15,
    GBT_MAX_CHANNEL_SLOTS =
        32 /* the most that can be asked for; gbt_frame.slot is below GBT_MAX_RING_SLOTS */
};

enum {
    /* A begin leaves the acquire to you: for gbt_vulkan_submit, or a layout of your own. */
    GBT_CHANNEL_NO_ACQUIRE = 1 << 0,
    /* The subscriber is an observer: whatever the channel's policy, it gets the latest frame, and never holds
     * up or fails the publisher. */
    GBT_CHANNEL_OBSERVE = 1 << 1,
    /* A subscriber of every frame gets each as soon as its write is submitted, and its GPU does the waiting.
     * If the publisher then dies, the frame is invalid: see gbt_subscriber_confirm. */
    GBT_CHANNEL_EARLY_FRAMES = 1 << 2
};

/* ---- Publishing ---- */

typedef struct gbt_publisher_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_CHANNEL_NO_ACQUIRE */
    const char *name;
    gbt_ring_policy policy;
    uint32_t slot_count;           /* for GBT_RING_EVERY_FRAME; default: 3. Else 0. */
    const gbt_buffer_desc *buffer; /* one of these two describes each slot */
    const gbt_texture_desc *texture;
} gbt_publisher_desc;

/* Needs a Vulkan driver. GBT_ERROR_CONFLICT if a live publisher has the name. */
GBT_EXPORT gbt_status gbt_publisher_create(gbt_hub *hub, const gbt_publisher_desc *desc,
                                           gbt_publisher **publisher);
/* Waits, up to the hub's timeout, for its frames to be written. Subscribers get those that are left. No other
 * thread may be using it. It stays after GBT_ERROR_TIMEOUT, and after GBT_ERROR_BUSY for a begun frame. NULL
 * is ignored. */
GBT_EXPORT gbt_status gbt_publisher_destroy(gbt_publisher *publisher);

/* Gives a slot whose old contents are not kept, and allocates it at its first use.
 *
 * With GBT_RING_EVERY_FRAME, it waits until each subscriber has ended its read of that slot
 * (GBT_ERROR_TIMEOUT), and is GBT_ERROR_PEER_LOST once for each that has died; the channel then goes on.
 * Observers cause neither.
 *
 * With GBT_RING_LATEST_FRAME, it never waits for a subscriber. If the last four writes are all still queued
 * on a device, it waits for the first of them, up to that port's timeout, and then goes on. */
GBT_EXPORT gbt_status gbt_publisher_begin_write(gbt_publisher *publisher, gbt_port *port, uint32_t timeout_ms,
                                                gbt_frame *frame);
/* Passes the frame to the subscribers. No other port may still hold it. If it fails, the write stays begun.
 */
GBT_EXPORT gbt_status gbt_publisher_end_write(gbt_publisher *publisher, const gbt_frame *frame);
GBT_EXPORT gbt_status gbt_publisher_cancel_write(gbt_publisher *publisher);

/* Frames that are begun from now on have this descriptor, of which give one. It changes nothing if it fails.
 */
GBT_EXPORT gbt_status gbt_publisher_resize(gbt_publisher *publisher, const gbt_buffer_desc *buffer,
                                           const gbt_texture_desc *texture);

/* Waits until a begin would not have to wait for a subscriber. */
GBT_EXPORT gbt_status gbt_publisher_await_slot(gbt_publisher *publisher, uint32_t timeout_ms);
/* Waits until that many are connected, so that they miss no frame. Observers count. */
GBT_EXPORT gbt_status gbt_publisher_await_subscribers(gbt_publisher *publisher, uint32_t count,
                                                      uint32_t timeout_ms);
/* The same, but observers do not count. So a preview cannot start a publisher that waits for its recorder. */
GBT_EXPORT gbt_status gbt_publisher_await_full_subscribers(gbt_publisher *publisher, uint32_t count,
                                                           uint32_t timeout_ms);

typedef struct gbt_publisher_info {
    uint32_t struct_size;
    uint32_t subscriber_count;
    uint32_t slot_count; /* that are allocated */
    gbt_sync_route sync; /* of the last begin's port; 0 before the first */
    uint64_t written;
    uint64_t subscribers_lost; /* that died, or broke the protocol */
} gbt_publisher_info;

GBT_EXPORT gbt_status gbt_publisher_get_info(gbt_publisher *publisher, gbt_publisher_info *info);

/* ---- Subscribing ---- */

typedef struct gbt_subscriber_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_CHANNEL_* */
    const char *name;
} gbt_subscriber_desc;

/* The channel need not exist yet. Needs a Vulkan driver. */
GBT_EXPORT gbt_status gbt_subscriber_create(gbt_hub *hub, const gbt_subscriber_desc *desc,
                                            gbt_subscriber **subscriber);
/* Waits, up to the hub's timeout, for its reads to run. Otherwise like gbt_publisher_destroy. */
GBT_EXPORT gbt_status gbt_subscriber_destroy(gbt_subscriber *subscriber);

/* Gives the next frame, or for the latest the newest, once its write has run. Its resource can only be read.
 * GBT_ERROR_TIMEOUT if none comes, and GBT_ERROR_DEVICE_MISMATCH for a port on another device.
 *
 * A connection's end is told once, after its last whole frame, and the next call waits for a new publisher:
 * GBT_ERROR_CLOSED if the publisher was destroyed, GBT_ERROR_PEER_LOST if it died, GBT_ERROR_DAMAGED if it
 * broke the protocol, GBT_ERROR_BUSY if it is full, GBT_ERROR_UNSUPPORTED if it is of another version. */
GBT_EXPORT gbt_status gbt_subscriber_begin_read(gbt_subscriber *subscriber, gbt_port *port,
                                                uint32_t timeout_ms, gbt_frame *frame);
/* Gives the last whole frame, even if it was given before: with GBT_RING_LATEST_FRAME at any time, and
 * otherwise, with two slots or more, once the connection's end is told. Else GBT_ERROR_CONTENTS_LOST. It
 * tells no end, and so finds no new publisher. */
GBT_EXPORT gbt_status gbt_subscriber_begin_repeat(gbt_subscriber *subscriber, gbt_port *port,
                                                  gbt_frame *frame);
/* No other port may still hold the frame. */
GBT_EXPORT gbt_status gbt_subscriber_end_read(gbt_subscriber *subscriber);

/* Waits until a read would not have to. */
GBT_EXPORT gbt_status gbt_subscriber_await_frame(gbt_subscriber *subscriber, uint32_t timeout_ms);
/* With GBT_CHANNEL_EARLY_FRAMES, a begin may return before the write has run. This waits until it has, for a
 * frame of the last begin's publisher. GBT_ERROR_PEER_LOST if it never will: that frame is invalid, and so is
 * what you made of it. */
GBT_EXPORT gbt_status gbt_subscriber_confirm(gbt_subscriber *subscriber, uint64_t number,
                                             uint32_t timeout_ms);

typedef struct gbt_subscriber_info {
    uint32_t struct_size;
    uint32_t connected;
    uint32_t process;       /* the publisher's, */
    gbt_ring_policy policy; /* while connected */
    gbt_sync_route sync;    /* of the last begin's port; 0 before the first */
    uint32_t reserved;
    uint64_t skipped; /* frames between those that it was given */
    uint64_t invalid; /* early frames that it was given, and that were never finished */
} gbt_subscriber_info;

GBT_EXPORT gbt_status gbt_subscriber_get_info(gbt_subscriber *subscriber, gbt_subscriber_info *info);

/* ---- Listing ---- */

typedef struct gbt_channel_info {
    char name[GBT_CHANNEL_NAME_SIZE];
    uint32_t process;
    /* GBT_ERROR_TIMEOUT for a publisher that does not answer, GBT_ERROR_UNSUPPORTED for one of another
     * version, GBT_ERROR_DAMAGED for nonsense. The rest is then 0. */
    gbt_status status;
    gbt_ring_policy policy;
    uint32_t subscriber_count;
    gbt_resource_kind kind;
    gbt_format format;
    uint32_t width, height;
    uint64_t size;
    uint64_t written;
    char device[128];
    uint8_t device_uuid[16];
    uint32_t reserved[16];
} gbt_channel_info;

/* Writes up to `capacity` of this user's live channels, sorted by name; `count` gets the number found. It
 * waits up to half a second for each, and loads no driver. */
GBT_EXPORT gbt_status gbt_channel_list(gbt_channel_info *channels, uint32_t capacity, uint32_t *count);

#ifdef __cplusplus
}
#endif
#endif
