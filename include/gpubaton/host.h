/** @file
 * This header declares the host port, through which the CPU reads and writes resources.
 *
 * An acquire on the host port blocks until the devices are done with the resource. The calls that copy need
 * no acquire: if the port does not hold the resource, they hold it for the length of the call. To copy an
 * OpenGL object, they need that object's context to be current. */
#ifndef GPUBATON_HOST_H
#define GPUBATON_HOST_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/** This descriptor holds the options of gbt_host_attach(). */
typedef struct gbt_host_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** Each wait on the CPU for this port ends after this time. The default is the hub's timeout. */
    uint32_t timeout_ms;
    /** Messages use this name for the port. */
    const char *label;
} gbt_host_desc;

/** Attaches the CPU as a port.
 *
 * @param hub is the hub that gets the port.
 * @param desc holds the options, or is NULL for the defaults.
 * @param port receives the new port.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_host_attach(gbt_hub *hub, const gbt_host_desc *desc, gbt_port **port);

/** Gives the memory of a host-visible resource, for the CPU to work on in place.
 *
 * @param port is a host port that holds the resource.
 * @param resource is a resource that has GBT_USAGE_HOST_VISIBLE.
 * @return The pointer is valid until the port releases the resource.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT void *gbt_host_pointer(gbt_port *port, gbt_resource resource);

/** Copies a range of a buffer to host memory.
 *
 * @param port is a host port.
 * @param buffer is the buffer to read.
 * @param offset is the first byte of the range.
 * @param data receives the bytes.
 * @param size is the length of the range.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT means that the resource is a texture. The errors of gbt_acquire() can
 *   occur too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call waits for the resource's last write, and then for the copy. */
GBT_EXPORT gbt_status gbt_host_read(gbt_port *port, gbt_resource buffer, uint64_t offset, void *data,
                                    uint64_t size);

/** Copies host memory into a range of a buffer. A write that fails part of the way may have changed some of
 * the range.
 *
 * @param port is a host port.
 * @param buffer is the buffer to write.
 * @param offset is the first byte of the range.
 * @param data holds the bytes.
 * @param size is the length of the range.
 * @errors GBT_ERROR_NOT_ACQUIRED means that the port holds the resource for reading only.
 *   GBT_ERROR_INCOMPATIBLE_FORMAT means that the resource is a texture. The errors of gbt_acquire() can occur
 *   too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call returns once you may reuse `data`, and may first wait for the devices to be done with
 *   the resource. The copy may then still be running on the device, and later holds are ordered after it. */
GBT_EXPORT gbt_status gbt_host_write(gbt_port *port, gbt_resource buffer, uint64_t offset, const void *data,
                                     uint64_t size);

/** This descriptor names a box in one level of one plane of a texture, and says how the box lies in host
 * memory. */
typedef struct gbt_region {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The box starts at this column. */
    uint32_t x;
    /** The box starts at this row. */
    uint32_t y;
    /** The box has this many columns. By default it reaches the right edge. */
    uint32_t width;
    /** The box has this many rows. By default it reaches the last row. */
    uint32_t height;
    /** The box starts at this slice of a 3D texture, or at this layer. */
    uint32_t z;
    /** The box has this many slices or layers. By default it reaches the last. */
    uint32_t depth;
    /** The box lies in this mip level. */
    uint32_t level;
    /** The box lies in this plane. */
    uint32_t plane;
    /** This field must be 0. */
    uint32_t reserved;
    /** In host memory, rows lie this many bytes apart. By default they are packed. */
    uint64_t row_pitch;
    /** In host memory, slices or layers lie this many bytes apart. The default is `height` rows. */
    uint64_t slice_pitch;
} gbt_region;

/** Copies a texture, or a box of it, to host memory.
 *
 * @param port is a host port.
 * @param texture is the texture to read.
 * @param region names the box. NULL means the whole texture, packed by plane, then by level, then by layer or
 *   slice, then by row.
 * @param data receives the texels.
 * @param size is the number of bytes at `data`.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT means that the resource is a buffer. The errors of gbt_acquire() can
 *   occur too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call waits for the resource's last write, and then for the copy. */
GBT_EXPORT gbt_status gbt_host_read_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                            void *data, uint64_t size);

/** Copies host memory into a texture, or into a box of it. A write that fails part of the way may have
 * changed some of the box.
 *
 * @param port is a host port.
 * @param texture is the texture to write.
 * @param region names the box. NULL means the whole texture, packed as for gbt_host_read_texture().
 * @param data holds the texels.
 * @param size is the number of bytes at `data`.
 * @errors GBT_ERROR_NOT_ACQUIRED means that the port holds the resource for reading only.
 *   GBT_ERROR_INCOMPATIBLE_FORMAT means that the resource is a buffer. The errors of gbt_acquire() can occur
 *   too.
 * @threads Only one thread at a time may use the port.
 * @blocking The call returns once you may reuse `data`, and may first wait for the devices to be done with
 *   the resource. The copy may then still be running on the device, and later holds are ordered after it. */
GBT_EXPORT gbt_status gbt_host_write_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                             const void *data, uint64_t size);

/** A ticket names an asynchronous read whose result has not been fetched yet. */
typedef uint64_t gbt_ticket;
enum {
    GBT_ASYNC_READ_MAX_SIZE = 256,  /**< An asynchronous read takes at most this many bytes. */
    GBT_ASYNC_READ_MAX_PENDING = 64 /**< A hub has at most this many tickets at a time. */
};

/** Starts to read a few bytes of a buffer, such as a counter, without stalling. The copy is queued on a
 * device port behind that port's work so far, so it involves no other queue or context.
 *
 * If `source` does not hold the buffer, the call acquires and releases the buffer there for reading. If that
 * release fails, `source` still holds the buffer.
 *
 * @param port is a host port.
 * @param source is the device port on which to queue the copy.
 * @param buffer is the buffer to read.
 * @param offset is the first byte to read.
 * @param size is the number of bytes, up to GBT_ASYNC_READ_MAX_SIZE.
 * @param ticket receives the ticket for gbt_host_read_result().
 * @errors GBT_ERROR_BUSY means that the hub has GBT_ASYNC_READ_MAX_PENDING tickets. The errors of
 *   gbt_acquire() can occur too.
 * @threads The call uses both ports, so no other thread may be using either.
 * @blocking The call never blocks if `source` holds the buffer. Otherwise it blocks where gbt_acquire() or
 *   gbt_release() would. */
GBT_EXPORT gbt_status gbt_host_read_async(gbt_port *port, gbt_port *source, gbt_resource buffer,
                                          uint64_t offset, uint32_t size, gbt_ticket *ticket);

/** Delivers the bytes of an asynchronous read, and ends its ticket.
 *
 * @param port is a host port.
 * @param ticket comes from gbt_host_read_async().
 * @param data receives the bytes.
 * @param size is the number of bytes at `data`.
 * @param wait is 1 to wait for the bytes, or 0 to return at once.
 * @errors GBT_ERROR_BUSY means that `wait` is 0 and the bytes have not arrived. GBT_ERROR_STALE_HANDLE means
 *   that the ticket has ended, or belongs to another host port. GBT_ERROR_CONTENTS_LOST means that the source
 *   port was lost before the bytes arrived.
 * @threads Only one thread at a time may use the port. If the source is an OpenGL port with no timeline
 *   semaphores, its context must be current.
 * @blocking The call blocks only if `wait` is set. */
GBT_EXPORT gbt_status gbt_host_read_result(gbt_port *port, gbt_ticket ticket, void *data, uint32_t size,
                                           uint32_t wait);

#ifdef __cplusplus
}
#endif
#endif
