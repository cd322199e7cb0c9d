/** @file
 * This header declares rings, which pass frames from one producer to its consumers inside a process.
 *
 * A ring has several slots, each with a resource, so the producer can write one frame while another is read.
 * The producer and each consumer may have a thread of its own, and may use a different port for each frame. A
 * ring is destroyed with its hub.
 *
 * A begin call that is given a port acquires the frame's resource on that port, and the matching end call
 * releases it. A begin call that is given NULL only reserves the frame, for gbt_vulkan_submit(), gbt_launch()
 * or an acquire of your own. A timeout of 0 means that a call does not wait. */
#ifndef GPUBATON_RING_H
#define GPUBATON_RING_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A ring rotates resources between one producer and its consumers. */
typedef struct gbt_ring gbt_ring;

/** A policy says which frames the consumers of a ring or a channel get. */
typedef uint32_t gbt_ring_policy;
enum {
    /** Each consumer gets every frame in order, and may hold up the producer. */
    GBT_RING_EVERY_FRAME = 0,
    /** Each consumer gets the newest frame that it has not had, and never holds up the producer. */
    GBT_RING_LATEST_FRAME = 1
};

enum {
    /** With GBT_RING_LATEST_FRAME, a read that would time out gives the newest frame again. */
    GBT_RING_REPEAT = 1 << 0
};

enum {
    GBT_MAX_RING_SLOTS = 64,     /**< A ring has at most this many slots. */
    GBT_MAX_RING_CONSUMERS = 32, /**< A ring has at most this many consumers. */
    GBT_FRAME_USER_SIZE = 64     /**< A frame carries this many bytes of yours. */
};

/** This descriptor says what a ring carries. Give either `buffer` or `texture`. */
typedef struct gbt_ring_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask may hold GBT_RING_REPEAT. */
    uint32_t flags;
    /** This policy says whether consumers get every frame or the latest. The default is every frame. */
    gbt_ring_policy policy;
    /** The ring has this many consumers, which are numbered from 0. The default is 1. */
    uint32_t consumer_count;
    /** The ring has this many slots. The default is two more than its consumers, and GBT_RING_LATEST_FRAME
     * needs at least that many. */
    uint32_t slot_count;
    /** This field must be 0. */
    uint32_t reserved;
    /** Each slot has a buffer of this description. */
    const gbt_buffer_desc *buffer;
    /** Each slot has a texture of this description. */
    const gbt_texture_desc *texture;
    /** Messages use this name for the ring. */
    const char *label;
} gbt_ring_desc;

/** Creates a ring, and a resource for each of its slots.
 *
 * @param hub is the hub that will own the ring.
 * @param desc describes the ring.
 * @param ring receives the new ring.
 * @errors The errors of gbt_buffer_create() and gbt_texture_create() can occur.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call allocates, and does not wait for other resources' work unless memory has run out. */
GBT_EXPORT gbt_status gbt_ring_create(gbt_hub *hub, const gbt_ring_desc *desc, gbt_ring **ring);

/** Destroys a ring and its resources.
 *
 * @param ring is the ring to destroy. NULL is ignored.
 * @errors GBT_ERROR_BUSY means that a read or a write is begun.
 * @threads No other thread may be using the ring.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_ring_destroy(gbt_ring *ring);

enum {
    GBT_MAX_RANK = 8 /**< A frame's tensor has at most this many axes. */
};

/** This struct describes one frame of a ring or a channel. The producer may change the fields from
 * `timestamp` on before it ends the write, and the consumers get those values. The size, the width and the
 * height can only be lowered. */
typedef struct gbt_frame {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The frame lies in this slot. */
    uint32_t slot;
    /** This resource holds the frame. It belongs to the ring or the channel, so do not destroy it. */
    gbt_resource resource;
    /** This many frames were ended before this one. */
    uint64_t number;
    /** This value starts as the monotonic clock's time in nanoseconds. */
    int64_t timestamp;
    /** This many bytes of a buffer are valid. The value starts as the whole size. */
    uint64_t size;
    /** This many columns of a texture are valid. The value starts as the whole width. */
    uint32_t width;
    /** This many rows of a texture are valid. The value starts as the whole height. */
    uint32_t height;
    /** These bytes are yours. */
    uint8_t user[GBT_FRAME_USER_SIZE];
    /** A buffer holds a tensor of these elements, with no gaps and with the last axis varying fastest. The
     * value starts as GBT_ELEMENT_NONE, for plain bytes. With any other value, the end of the write works
     * `size` out from the shape. */
    gbt_element element;
    /** The tensor has this many axes. */
    uint32_t rank;
    /** The first `rank` entries are the lengths of the tensor's axes. */
    uint64_t shape[GBT_MAX_RANK];
} gbt_frame;

/** Begins a frame, in a slot whose old contents are not kept.
 *
 * With GBT_RING_EVERY_FRAME the slots are used in turn. With GBT_RING_LATEST_FRAME the call takes a slot
 * whose reads have already run on the devices.
 *
 * @param ring is the ring.
 * @param port is the port that will write the frame, or NULL to acquire the frame yourself.
 * @param timeout_ms is the longest time to wait.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors With GBT_RING_EVERY_FRAME, GBT_ERROR_TIMEOUT means that the ring stayed full. With
 *   GBT_RING_LATEST_FRAME, GBT_ERROR_DROPPED means that no slot is free or that the wait timed out, so skip
 *   this frame. GBT_ERROR_CLOSED means that the stream has ended. GBT_ERROR_ALREADY_ACQUIRED means that a
 *   write is begun already. The errors of gbt_acquire() can occur too.
 * @threads Only one thread at a time may act as the producer, or use the producer's port.
 * @blocking With GBT_RING_EVERY_FRAME, the call waits until each consumer has ended its read of the slot.
 *   With GBT_RING_LATEST_FRAME it never waits for a consumer. But if the last four writes are all still
 *   queued on a device, it waits for the first of them, which counts as a host wait. The call also blocks
 *   where gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_ring_begin_write(gbt_ring *ring, gbt_port *port, uint32_t timeout_ms,
                                           gbt_frame *frame);

/** Releases the frame that is begun, and passes it to the consumers.
 *
 * @param ring is the ring.
 * @param frame is the frame that the begin gave, with any changes of yours.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no write is begun. GBT_ERROR_CONFLICT means that another port
 *   still holds the frame.
 * @threads Only one thread at a time may act as the producer, or use the producer's port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_ring_end_write(gbt_ring *ring, const gbt_frame *frame);

/** Ends the write that is begun, and passes no frame on.
 *
 * @param ring is the ring.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no write is begun.
 * @threads Only one thread at a time may act as the producer, or use the producer's port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_ring_cancel_write(gbt_ring *ring);

/** Begins to read a consumer's next frame. A consumer reads one frame at a time. Where a read counts as a
 * write, consumers take turns with a frame.
 *
 * @param ring is the ring.
 * @param consumer is the consumer's number.
 * @param port is the port that will read the frame, or NULL to acquire the frame yourself.
 * @param timeout_ms is the longest time to wait.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors GBT_ERROR_TIMEOUT means that no frame or no turn came. GBT_ERROR_CLOSED means that no more frames
 *   will come. GBT_ERROR_CONFLICT means that a port holds the frame outside any consumer's read. After
 *   GBT_ERROR_CONTENTS_LOST, the frame is passed over. GBT_ERROR_ALREADY_ACQUIRED means that a read is begun
 *   already. The errors of gbt_acquire() can occur too.
 * @threads Only one thread at a time may act as this consumer, or use the consumer's port.
 * @blocking The call waits for a frame and for the consumer's turn, up to `timeout_ms`. It also blocks where
 *   gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_ring_begin_read(gbt_ring *ring, uint32_t consumer, gbt_port *port,
                                          uint32_t timeout_ms, gbt_frame *frame);

/** Releases the frame that a consumer is reading.
 *
 * @param ring is the ring.
 * @param consumer is the consumer's number.
 * @errors GBT_ERROR_NOT_ACQUIRED means that no read is begun. GBT_ERROR_CONFLICT means that another port
 *   still holds the frame.
 * @threads Only one thread at a time may act as this consumer, or use the consumer's port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_ring_end_read(gbt_ring *ring, uint32_t consumer);

/** Waits until gbt_ring_begin_write() would not have to wait for a consumer. The call takes no port, so other
 * threads can use the producer's port meanwhile.
 *
 * @param ring is the ring.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that the ring stayed full. The end of the stream ends the wait with GBT_OK,
 *   and the next begin tells of it.
 * @threads Any thread may call this.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_ring_await_slot(gbt_ring *ring, uint32_t timeout_ms);

/** Waits until gbt_ring_begin_read() would not have to wait for a new frame, or for the turn that the
 * consumer's last begin missed. The call takes no port, so other threads can use the consumer's port
 * meanwhile.
 *
 * @param ring is the ring.
 * @param consumer is the consumer's number.
 * @param timeout_ms is the longest time to wait.
 * @errors GBT_ERROR_TIMEOUT means that no frame or no turn came, even with GBT_RING_REPEAT. The end of the
 *   stream ends the wait with GBT_OK, and the next begin tells of it.
 * @threads Any thread may call this.
 * @blocking The call waits for up to `timeout_ms`. */
GBT_EXPORT gbt_status gbt_ring_await_frame(gbt_ring *ring, uint32_t consumer, uint32_t timeout_ms);

/** Changes the size, the format or the kind of the frames that are begun from now on. Every slot gets a new
 * resource, and earlier frames stay as they are until they have been read. If the call fails, nothing
 * changes.
 *
 * @param ring is the ring.
 * @param buffer describes the new frames if they are buffers, and is otherwise NULL.
 * @param texture describes the new frames if they are textures, and is otherwise NULL.
 * @errors The errors of gbt_buffer_create() and gbt_texture_create() can occur.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call allocates, and does not wait for other resources' work unless memory has run out. */
GBT_EXPORT gbt_status gbt_ring_resize(gbt_ring *ring, const gbt_buffer_desc *buffer,
                                      const gbt_texture_desc *texture);

/** Ends a ring's stream of frames. A write that is begun may still be ended, and the consumers get the frames
 * that are left. A new write gives GBT_ERROR_CLOSED at once, and a read does so when no frame is left. That
 * includes a begin that is already waiting.
 *
 * @param ring is the ring.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_ring_close(gbt_ring *ring);

/** Ends the stream for one consumer at once, so the producer no longer waits for that consumer. The consumer
 * must still end a read that it has begun.
 *
 * @param ring is the ring.
 * @param consumer is the consumer's number.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_ring_leave(gbt_ring *ring, uint32_t consumer);

/** This struct describes the state of a ring. */
typedef struct gbt_ring_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The ring has this many slots. */
    uint32_t slot_count;
    /** This many frames have been passed on. */
    uint64_t written;
    /** The producer got no slot this many times. */
    uint64_t dropped;
    /** The consumers have together passed over this many frames. */
    uint64_t skipped;
    /** This array gives the resource that each slot's next frame will have. */
    gbt_resource resources[GBT_MAX_RING_SLOTS];
} gbt_ring_info;

/** Describes the state of a ring.
 *
 * @param ring is the ring.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_ring_get_info(gbt_ring *ring, gbt_ring_info *info);

#ifdef __cplusplus
}
#endif
#endif
