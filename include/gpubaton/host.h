/* The host port: the CPU's turn. Its acquire blocks until the devices are done with the resource. */
#ifndef GPUBATON_HOST_H
#define GPUBATON_HOST_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_host_desc {
    uint32_t struct_size;
    uint32_t timeout_ms;
    const char *label;
} gbt_host_desc;

/* `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_host_attach(gbt_hub *hub, const gbt_host_desc *desc, gbt_port **port);

/* The memory of a GBT_USAGE_HOST_VISIBLE resource that the port holds, valid until the release.
 * Returns NULL and sets the error if it fails. */
GBT_EXPORT void *gbt_host_pointer(gbt_port *port, gbt_resource resource);

/* The next four copy and block. If the port does not hold the resource, they hold it for the call.
 * A write that times out or fails part of the way may have changed some of the bytes it was given. */
GBT_EXPORT gbt_status gbt_host_read(gbt_port *port, gbt_resource buffer, uint64_t offset, void *data,
                                    uint64_t size);
GBT_EXPORT gbt_status gbt_host_write(gbt_port *port, gbt_resource buffer, uint64_t offset, const void *data,
                                     uint64_t size);

/* A box in one level of one plane. */
typedef struct gbt_region {
    uint32_t struct_size;
    uint32_t x;
    uint32_t y;
    uint32_t width;  /* default: to the right edge */
    uint32_t height; /* default: to the last row */
    uint32_t z;      /* the first slice of a 3D texture, or the first layer */
    uint32_t depth;  /* default: to the last one */
    uint32_t level;
    uint32_t plane;
    uint32_t reserved;
    uint64_t row_pitch;   /* bytes between rows of `data`; default: packed */
    uint64_t slice_pitch; /* bytes between its slices or layers; default: `height` rows */
} gbt_region;

/* A NULL `region` is the whole texture, packed: by plane, then level, then layer or slice, then row.
 * `size` is the room at `data`. */
GBT_EXPORT gbt_status gbt_host_read_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                            void *data, uint64_t size);
GBT_EXPORT gbt_status gbt_host_write_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                             const void *data, uint64_t size);

typedef uint64_t gbt_ticket;
enum {
    GBT_ASYNC_READ_MAX_SIZE = 256,
    GBT_ASYNC_READ_MAX_PENDING = 64 /* in a hub; one more is GBT_ERROR_BUSY */
};

/* Starts to read a few bytes. The copy is queued on `source`, a device port, behind the work it has so far,
 * so no other queue or context is involved. This call uses `source`: if that does not hold the buffer, it
 * acquires and releases it for reading, which blocks where sync is GBT_SYNC_HOST; should that release fail,
 * `source` still holds it. */
GBT_EXPORT gbt_status gbt_host_read_async(gbt_port *port, gbt_port *source, gbt_resource buffer,
                                          uint64_t offset, uint32_t size, gbt_ticket *ticket);

/* Delivers the bytes and ends the ticket. If they have not arrived, gives GBT_ERROR_BUSY at once, or with
 * `wait` blocks. `size` is the room at `data`. A ticket that has ended is GBT_ERROR_STALE_HANDLE. */
GBT_EXPORT gbt_status gbt_host_read_result(gbt_port *port, gbt_ticket ticket, void *data, uint32_t size,
                                           uint32_t wait);

#ifdef __cplusplus
}
#endif
#endif
