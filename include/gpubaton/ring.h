/* Rings: resources that rotate between one producer and its consumers. The producer and each consumer may be
 * on a thread of its own, and may use another port for each frame. A ring goes with its hub.
 *
 * A begin that is given a port acquires the frame's resource there, and the end releases it. Given NULL, it
 * only reserves the frame, for gbt_vulkan_submit, gbt_launch or an acquire of yours. A timeout of 0 does not
 * wait. */
#ifndef GPUBATON_RING_H
#define GPUBATON_RING_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_ring gbt_ring;

typedef uint32_t gbt_ring_policy;
enum {
    GBT_RING_EVERY_FRAME = 0, /* each consumer gets every frame, in order, and may hold up the producer */
    GBT_RING_LATEST_FRAME = 1 /* each gets the newest that it has not had, and never holds up the producer */
};

enum {
    /* With GBT_RING_LATEST_FRAME: a read that would time out gives the newest frame again. */
    GBT_RING_REPEAT = 1 << 0
};

enum {
    GBT_MAX_RING_SLOTS = 64,
    GBT_MAX_RING_CONSUMERS = 32,
    GBT_FRAME_USER_SIZE = 64
};

typedef struct gbt_ring_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_RING_REPEAT */
    gbt_ring_policy policy;
    uint32_t consumer_count; /* default: 1. They are numbered from 0. */
    uint32_t slot_count;     /* default, and for the latest frame the least: two more than consumers */
    uint32_t reserved;
    const gbt_buffer_desc *buffer; /* one of these two describes each slot */
    const gbt_texture_desc *texture;
    const char *label;
} gbt_ring_desc;

GBT_EXPORT gbt_status gbt_ring_create(gbt_hub *hub, const gbt_ring_desc *desc, gbt_ring **ring);
/* No other thread may be using the ring. GBT_ERROR_BUSY while a frame is begun. NULL is ignored. */
GBT_EXPORT gbt_status gbt_ring_destroy(gbt_ring *ring);

typedef struct gbt_frame {
    uint32_t struct_size;
    uint32_t slot;
    gbt_resource resource; /* the ring's: do not destroy it */
    uint64_t number;       /* from 0, counting the frames that were ended */
    /* The rest is the producer's to change, and consumers get it as it is. */
    int64_t timestamp; /* at first, the monotonic clock's nanoseconds */
    uint64_t size;     /* how much of a buffer is valid; at first, all */
    uint32_t width;    /* the same for a texture */
    uint32_t height;
    uint8_t user[GBT_FRAME_USER_SIZE];
} gbt_frame;

/* Gives a slot whose old contents are not kept. For every frame, it waits until each consumer has ended its
 * read of that slot: GBT_ERROR_TIMEOUT. For the latest, it never waits for a consumer, and takes
 * only a slot whose reads have run. If the last four writes are all still queued on a device, it waits for
 * the first of them, which is a host wait. With no slot, or after the timeout, it is GBT_ERROR_DROPPED. */
GBT_EXPORT gbt_status gbt_ring_begin_write(gbt_ring *ring, gbt_port *port, uint32_t timeout_ms,
                                           gbt_frame *frame);
/* Passes the frame to the consumers. No other port may still hold it. */
GBT_EXPORT gbt_status gbt_ring_end_write(gbt_ring *ring, const gbt_frame *frame);
/* Ends a write with no frame. */
GBT_EXPORT gbt_status gbt_ring_cancel_write(gbt_ring *ring);

/* A consumer reads one frame at a time. Where reads count as writes, consumers take turns. GBT_ERROR_TIMEOUT
 * if no frame comes, or no turn; a hold that is no consumer's is not waited for, and gives
 * GBT_ERROR_CONFLICT. A frame that gives GBT_ERROR_CONTENTS_LOST is passed over. */
GBT_EXPORT gbt_status gbt_ring_begin_read(gbt_ring *ring, uint32_t consumer, gbt_port *port,
                                          uint32_t timeout_ms, gbt_frame *frame);
GBT_EXPORT gbt_status gbt_ring_end_read(gbt_ring *ring, uint32_t consumer);

/* Waits until the producer's begin would not have to wait for a consumer. It takes no port, so other threads
 * can use the producer's port meanwhile. GBT_ERROR_TIMEOUT if the ring stays full. */
GBT_EXPORT gbt_status gbt_ring_await_slot(gbt_ring *ring, uint32_t timeout_ms);
/* Waits until the consumer's begin would not have to wait for a new frame, or for the turn that its last
 * begin did not get. It takes no port either. GBT_ERROR_TIMEOUT if neither comes, also with GBT_RING_REPEAT.
 */
GBT_EXPORT gbt_status gbt_ring_await_frame(gbt_ring *ring, uint32_t consumer, uint32_t timeout_ms);

/* Frames that are begun from now on have this descriptor, of which give one. Earlier ones stay as they are
 * until they have been read. It allocates every slot anew, and changes nothing if it fails. */
GBT_EXPORT gbt_status gbt_ring_resize(gbt_ring *ring, const gbt_buffer_desc *buffer,
                                      const gbt_texture_desc *texture);

/* From any thread: ends the stream. A write that is begun may still be ended, and consumers get the frames
 * that are left. After that, a begin is GBT_ERROR_CLOSED, also one that is waiting. */
GBT_EXPORT gbt_status gbt_ring_close(gbt_ring *ring);
/* The same for one consumer, at once: the producer no longer waits for it. It must still end a read that it
 * has begun. */
GBT_EXPORT gbt_status gbt_ring_leave(gbt_ring *ring, uint32_t consumer);

typedef struct gbt_ring_info {
    uint32_t struct_size;
    uint32_t slot_count;
    uint64_t written;
    uint64_t dropped; /* times that the producer got no slot */
    uint64_t skipped; /* frames that a consumer passed over, summed over consumers */
    gbt_resource resources[GBT_MAX_RING_SLOTS]; /* that each slot's next frame will have */
} gbt_ring_info;

GBT_EXPORT gbt_status gbt_ring_get_info(gbt_ring *ring, gbt_ring_info *info);

#ifdef __cplusplus
}
#endif
#endif
