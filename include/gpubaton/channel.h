/** @file
 * This header declares channels, which pass frames to other processes with no copy and no daemon.
 *
 * A channel is a ring that has a name. One publisher writes the frames, and subscribers in other processes of
 * the same user read them. Each publisher and subscriber has a thread that answers the other side, and is
 * destroyed with its hub.
 *
 * A channel shares through Vulkan or, on Windows, Direct3D 12. On Linux with no Vulkan driver it shares
 * through CUDA, and then carries only buffers.
 *
 * A begin call orders its port behind the other process, and acquires the frame's resource on that port.
 * Other ports may hold the resource between the begin and the end, by the usual access rule. A timeout of 0
 * means that a call does not wait. */
#ifndef GPUBATON_CHANNEL_H
#define GPUBATON_CHANNEL_H

#include <gpubaton/ring.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A publisher is the end of a channel that writes frames. */
typedef struct gbt_publisher gbt_publisher;

/** A subscriber is an end of a channel that reads frames. */
typedef struct gbt_subscriber gbt_subscriber;

enum {
    /** A channel's name has at most this many bytes, counting its final 0. The name is UTF-8 with no slash,
     * no control or direction character, and no dot at its start. */
    GBT_CHANNEL_NAME_SIZE = 64,
    /** A channel has at most this many subscribers, of which up to 8 may be observers. */
    GBT_MAX_SUBSCRIBERS = 15,
    /** A publisher can ask for at most this many slots. A frame's `slot` may be higher, and is below
     * GBT_MAX_RING_SLOTS. */
    GBT_MAX_CHANNEL_SLOTS = 32,
    /** One call can wait for at most this many subscribers. */
    GBT_MAX_AWAITED_SUBSCRIBERS = 64
};

enum {
    /** A begin call only orders the port, and you acquire the frame yourself. Use this flag with
     * gbt_vulkan_submit(), or for a layout of your own. Release the frame before the end call. */
    GBT_CHANNEL_NO_ACQUIRE = 1 << 0,
    /** The subscriber is an observer. Whatever the channel's policy, an observer gets the latest frame, and
     * never holds up or fails the publisher. */
    GBT_CHANNEL_OBSERVE = 1 << 1,
    /** On a channel of every frame, the subscriber gets each frame as soon as its write is submitted, and the
     * subscriber's GPU does the waiting. If the publisher then dies, the frame is invalid, which
     * gbt_subscriber_confirm() tells. The flag has no effect on a port that shares no semaphore with the
     * publisher. */
    GBT_CHANNEL_EARLY_FRAMES = 1 << 2
};

/* ---- Publishing ---- */

/** This descriptor says what a channel carries. Give either `buffer` or `texture`. */
typedef struct gbt_publisher_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask may hold GBT_CHANNEL_NO_ACQUIRE. */
    uint32_t flags;
    /** Subscribers find the channel by this name. */
    const char *name;
    /** This policy says whether subscribers get every frame or the latest. The default is every frame. */
    gbt_ring_policy policy;
    /** With GBT_RING_EVERY_FRAME, the channel has this many slots, by default 3. Otherwise leave this 0. */
    uint32_t slot_count;
    /** Each frame is a buffer of this description. */
    const gbt_buffer_desc *buffer;
    /** Each frame is a texture of this description. */
    const gbt_texture_desc *texture;
} gbt_publisher_desc;

/** Opens a channel under a name.
 *
 * @param hub is the hub that will own the publisher.
 * @param desc describes the channel.
 * @param publisher receives the new publisher.
 * @errors GBT_ERROR_CONFLICT means that a live publisher has the name. GBT_ERROR_UNSUPPORTED means that there
 *   is no driver that can share the frames, or that the channels' folder cannot be opened or is not
 *   this user's alone. The errors of gbt_buffer_create(), gbt_texture_create() and gbt_resource_export() can
 *   occur too.
 * @threads Any thread may call this.
 * @blocking The call allocates one slot, and waits until the device has filled that slot with zeros. */
GBT_EXPORT gbt_status gbt_publisher_create(gbt_hub *hub, const gbt_publisher_desc *desc,
                                           gbt_publisher **publisher);

/** Closes a channel. Its subscribers still get the frames that are left.
 *
 * @param publisher is the publisher to destroy. NULL is ignored.
 * @errors GBT_ERROR_BUSY means that a write is begun. GBT_ERROR_TIMEOUT means that the frames were not
 *   written in time. After either error, the publisher still exists.
 * @threads No other thread may be using the publisher.
 * @blocking The call waits for the frames to be written, up to the hub's timeout. */
GBT_EXPORT gbt_status gbt_publisher_destroy(gbt_publisher *publisher);

/** Marks a publisher as having failed. When it is destroyed, its subscribers still get the frames that are
 * left, and then GBT_ERROR_PEER_LOST in place of GBT_ERROR_CLOSED. So they do not take a part for the whole.
 *
 * @param publisher is the publisher.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this, even while another call on this end of the channel is waiting.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_publisher_mark_failed(gbt_publisher *publisher);

/** Begins a frame, in a slot whose old contents are not kept. A slot is allocated at its first use.
 *
 * @param publisher is the publisher.
 * @param port is the port that will write the frame.
 * @param timeout_ms is the longest time to wait for the subscribers.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors With GBT_RING_EVERY_FRAME, GBT_ERROR_TIMEOUT means that a subscriber has not ended its read of the
 *   slot. With that policy, GBT_ERROR_PEER_LOST also comes once for each subscriber that has died, and the
 *   channel then goes on. An observer causes neither error. GBT_ERROR_ALREADY_ACQUIRED means that a write is
 *   begun already. The errors of gbt_acquire() can occur too.
 * @threads Calls on one end of a channel take turns. No other thread may be using the port.
 * @blocking With GBT_RING_EVERY_FRAME, the call waits until each subscriber has ended its read of the slot.
 *   With GBT_RING_LATEST_FRAME it never waits for a subscriber. But if the last four writes are all still
 *   queued on a device, it waits for the first of them, up to that port's timeout, and then goes on. The call
 *   also waits for a new slot to be filled with zeros, and blocks where gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_publisher_begin_write(gbt_publisher *publisher, gbt_port *port, uint32_t timeout_ms,
                                                gbt_frame *frame);

/** Releases the frame that is begun, and passes it to the subscribers. If the call fails, the write stays
 * begun.
 *
 * @param publisher is the publisher.
 * @param frame is the frame that the begin gave, with any changes of yours.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no write is begun. GBT_ERROR_CONFLICT means that another port
 *   still holds the frame.
 * @threads Calls on one end of a channel take turns. No other thread may be using the begin's port.
 * @blocking On a driver that shares no semaphores, the call waits for the port's work. Otherwise it does not
 *   block. */
GBT_EXPORT gbt_status gbt_publisher_end_write(gbt_publisher *publisher, const gbt_frame *frame);

/** Ends the write that is begun, and passes no frame on.
 *
 * @param publisher is the publisher.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no write is begun. GBT_ERROR_CONFLICT means that another port
 *   still holds the frame.
 * @threads Calls on one end of a channel take turns. No other thread may be using the begin's port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_publisher_cancel_write(gbt_publisher *publisher);

/** Changes the size, the format or the kind of the frames that are begun from now on. If the call fails,
 * nothing changes.
 *
 * @param publisher is the publisher.
 * @param buffer describes the new frames if they are buffers, and is otherwise NULL.
 * @param texture describes the new frames if they are textures, and is otherwise NULL.
 * @errors GBT_ERROR_DEVICE_MISMATCH means that the new frames would lie on another device. The errors of
 *   gbt_buffer_create(), gbt_texture_create() and gbt_resource_export() can occur too.
 * @threads Any thread may call this, and calls on one end of a channel take turns.
 * @blocking The call allocates one slot, and waits until the device has filled that slot with zeros. */
GBT_EXPORT gbt_status gbt_publisher_resize(gbt_publisher *publisher, const gbt_buffer_desc *buffer,
                                           const gbt_texture_desc *texture);

/** Waits until gbt_publisher_begin_write() would not have to wait for a subscriber. The call takes no port,
 * so other threads can use your port meanwhile.
 *
 * @param publisher is the publisher.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that no slot came free.
 * @threads Any thread may call this, and calls on one end of a channel take turns.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_publisher_await_slot(gbt_publisher *publisher, uint32_t timeout_ms);

/** Waits until enough subscribers are connected, so that they miss no frame. Observers count as subscribers.
 *
 * @param publisher is the publisher.
 * @param count is the number of subscribers to wait for.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that too few subscribers came.
 * @threads Any thread may call this, even while another call on this end of the channel is waiting.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_publisher_await_subscribers(gbt_publisher *publisher, uint32_t count,
                                                      uint32_t timeout_ms);

/** Waits as gbt_publisher_await_subscribers() does, but does not count observers. A preview then cannot start
 * a publisher that is waiting for its recorder.
 *
 * @param publisher is the publisher.
 * @param count is the number of subscribers to wait for.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that too few subscribers came.
 * @threads Any thread may call this, even while another call on this end of the channel is waiting.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_publisher_await_full_subscribers(gbt_publisher *publisher, uint32_t count,
                                                           uint32_t timeout_ms);

/** This struct describes the state of a publisher. */
typedef struct gbt_publisher_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This many subscribers are connected. */
    uint32_t subscriber_count;
    /** This many slots are allocated. */
    uint32_t slot_count;
    /** The last begin's port waits by this route. The field is 0 before the first begin. */
    gbt_sync_route sync;
    /** This many frames have been passed on. */
    uint64_t written;
    /** This many subscribers have died or broken the protocol. */
    uint64_t subscribers_lost;
} gbt_publisher_info;

/** Describes the state of a publisher.
 *
 * @param publisher is the publisher.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this, even while another call on this end of the channel is waiting.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_publisher_get_info(gbt_publisher *publisher, gbt_publisher_info *info);

/* ---- Subscribing ---- */

/** This descriptor says which channel to read, and how. */
typedef struct gbt_subscriber_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds GBT_CHANNEL_NO_ACQUIRE, GBT_CHANNEL_OBSERVE and GBT_CHANNEL_EARLY_FRAMES. */
    uint32_t flags;
    /** The channel has this name. */
    const char *name;
} gbt_subscriber_desc;

/** Subscribes to a channel, which need not exist yet.
 *
 * @param hub is the hub that will own the subscriber.
 * @param desc names the channel.
 * @param subscriber receives the new subscriber.
 * @errors GBT_ERROR_UNSUPPORTED means that the channels' folder cannot be opened or is not this user's alone.
 * @threads Any thread may call this.
 * @blocking The call does not wait for a publisher. */
GBT_EXPORT gbt_status gbt_subscriber_create(gbt_hub *hub, const gbt_subscriber_desc *desc,
                                            gbt_subscriber **subscriber);

/** Leaves a channel.
 *
 * @param subscriber is the subscriber to destroy. NULL is ignored.
 * @errors GBT_ERROR_BUSY means that a read is begun. GBT_ERROR_TIMEOUT means that the reads did not run in
 *   time. After either error, the subscriber still exists.
 * @threads No other thread may be using the subscriber.
 * @blocking The call waits for the subscriber's reads to run, up to the hub's timeout. */
GBT_EXPORT gbt_status gbt_subscriber_destroy(gbt_subscriber *subscriber);

/** Begins to read the next frame or, on a channel of the latest frame, the newest. You can only read the
 * frame's resource.
 *
 * @param subscriber is the subscriber.
 * @param port is the port that will read the frame.
 * @param timeout_ms is the longest time to wait for a frame.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors GBT_ERROR_TIMEOUT means that no frame came. GBT_ERROR_DEVICE_MISMATCH means that the port is on
 *   another device than the publisher. GBT_ERROR_UNSUPPORTED means that this process lacks the driver that
 * the publisher shares through, or that the port cannot share the frame. GBT_ERROR_ALREADY_ACQUIRED means
 * that a read is begun already. The errors of gbt_acquire() can occur too. The end of a connection is told
 * once, after its last whole frame, and the next call waits for a new publisher. The status is then
 * GBT_ERROR_CLOSED if the publisher was destroyed, GBT_ERROR_PEER_LOST if it died or failed,
 * GBT_ERROR_DAMAGED if it broke the protocol, GBT_ERROR_BUSY if it is full, or GBT_ERROR_UNSUPPORTED if it is
 * of another version.
 * @threads Calls on one end of a channel take turns. No other thread may be using the port.
 * @blocking The call waits until a frame's write has run or, with GBT_CHANNEL_EARLY_FRAMES, until the write
 *   is submitted. The call also blocks where gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_subscriber_begin_read(gbt_subscriber *subscriber, gbt_port *port,
                                                uint32_t timeout_ms, gbt_frame *frame);

/** Begins to read the last whole frame, even if you have read that frame before.
 *
 * On a channel of the latest frame, the call works at any time. On a channel of every frame with two slots or
 * more, it works once the end of the connection has been told. The call itself never tells of an end, and so
 * finds no new publisher.
 *
 * @param subscriber is the subscriber.
 * @param port is the port that will read the frame.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors GBT_ERROR_CONTENTS_LOST means that there is no frame to repeat. GBT_ERROR_ALREADY_ACQUIRED means
 *   that a read is begun already. The errors of gbt_acquire() can occur too.
 * @threads Calls on one end of a channel take turns. No other thread may be using the port.
 * @blocking The call does not wait for a new frame. */
GBT_EXPORT gbt_status gbt_subscriber_begin_repeat(gbt_subscriber *subscriber, gbt_port *port,
                                                  gbt_frame *frame);

/** Releases the frame that is being read, and gives its slot back to the publisher.
 *
 * @param subscriber is the subscriber.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no read is begun. GBT_ERROR_CONFLICT means that another port
 *   still holds the frame.
 * @threads Calls on one end of a channel take turns. No other thread may be using the begin's port.
 * @blocking On a driver that shares no semaphores, the call waits for the port's work. Otherwise it does not
 *   block. */
GBT_EXPORT gbt_status gbt_subscriber_end_read(gbt_subscriber *subscriber);

/** Waits until gbt_subscriber_begin_read() would not have to wait. The call takes no port, so other threads
 * can use your port meanwhile.
 *
 * @param subscriber is the subscriber.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that no frame came.
 * @threads Any thread may call this, and calls on one end of a channel take turns.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_subscriber_await_frame(gbt_subscriber *subscriber, uint32_t timeout_ms);

/** Waits until gbt_subscriber_begin_read() would not have to wait, for at least one of several subscribers.
 * A subscriber is also ready when its next read will tell of the end of a connection.
 *
 * @param subscribers lists the subscribers, which may belong to different hubs.
 * @param count is the length of `subscribers`, from 1 to GBT_MAX_AWAITED_SUBSCRIBERS.
 * @param timeout_ms is the longest time to wait.
 * @param ready receives a mask, in which bit `i` is set if `subscribers[i]` is ready.
 * @errors GBT_ERROR_TIMEOUT means that no frame came.
 * @threads Any thread may call this, even while another call on one of the subscribers is waiting.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_subscribers_await_frame(gbt_subscriber *const *subscribers, uint32_t count,
                                                  uint32_t timeout_ms, uint64_t *ready);

/** Waits until the write of an early frame has run. You need this call only with GBT_CHANNEL_EARLY_FRAMES.
 *
 * @param subscriber is the subscriber.
 * @param number is the number of a frame that came from the same publisher as the last begin's frame.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_PEER_LOST means that the write will never run, so the frame and all that you made of it
 *   are invalid. GBT_ERROR_TIMEOUT means that the write has not run yet.
 * @threads Any thread may call this, and calls on one end of a channel take turns.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_subscriber_confirm(gbt_subscriber *subscriber, uint64_t number,
                                             uint32_t timeout_ms);

/** This struct describes the state of a subscriber. */
typedef struct gbt_subscriber_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This field is 1 while the subscriber has a publisher. */
    uint32_t connected;
    /** While the subscriber is connected, this is the publisher's process ID. */
    uint32_t process;
    /** While the subscriber is connected, it gets frames by this policy. */
    gbt_ring_policy policy;
    /** The last begin's port waits by this route. The field is 0 before the first begin. */
    gbt_sync_route sync;
    /** This field must be 0. */
    uint32_t reserved;
    /** The subscriber has passed over this many frames. */
    uint64_t skipped;
    /** The subscriber was given this many early frames that were never finished. */
    uint64_t invalid;
} gbt_subscriber_info;

/** Describes the state of a subscriber.
 *
 * @param subscriber is the subscriber.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this, even while another call on this end of the channel is waiting.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_subscriber_get_info(gbt_subscriber *subscriber, gbt_subscriber_info *info);

/* ---- Listing ---- */

/** This struct describes a live channel. */
typedef struct gbt_channel_info {
    /** The channel has this name. */
    char name[GBT_CHANNEL_NAME_SIZE];
    /** This is the publisher's process ID. */
    uint32_t process;
    /** The status is GBT_ERROR_TIMEOUT if the publisher does not answer, GBT_ERROR_UNSUPPORTED if it is of
     * another version, and GBT_ERROR_DAMAGED if its answer is not valid. The fields below are 0 unless the
     * status is GBT_OK. */
    gbt_status status;
    /** The channel has this policy. */
    gbt_ring_policy policy;
    /** This many subscribers are connected. */
    uint32_t subscriber_count;
    /** This field says whether the frames are buffers or textures. */
    gbt_resource_kind kind;
    /** Textures have this format. */
    gbt_format format;
    /** Textures have this width. */
    uint32_t width;
    /** Textures have this height. */
    uint32_t height;
    /** A frame has this many bytes. */
    uint64_t size;
    /** This many frames have been published. */
    uint64_t written;
    /** The frames lie on the device of this name. */
    char device[128];
    /** That device has this UUID. */
    uint8_t device_uuid[16];
    /** This field must be 0. */
    uint32_t reserved[16];
} gbt_channel_info;

/** Lists this user's live channels, sorted by name. The call loads no driver.
 *
 * @param channels receives up to `capacity` channels.
 * @param capacity is the length of `channels`.
 * @param count receives the number of channels that were found, which may be more than `capacity`.
 * @errors GBT_ERROR_UNSUPPORTED means that the channels' folder cannot be opened or is not this user's alone.
 * @threads Any thread may call this.
 * @blocking The call waits up to half a second for each publisher's answer. */
GBT_EXPORT gbt_status gbt_channel_list(gbt_channel_info *channels, uint32_t capacity, uint32_t *count);

#ifdef __cplusplus
}
#endif
#endif
