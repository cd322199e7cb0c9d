/** @file
 * This header declares the OpenCL port, which is one command queue.
 *
 * The handle types are those of `<CL/cl.h>`, which you need not include. The library owns every view, so do
 * not release one. A view never changes, and you can fetch it without holding the resource. Use a view only
 * on the queue of the port that gave it. */
#ifndef GPUBATON_OPENCL_H
#define GPUBATON_OPENCL_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
struct _cl_context;
struct _cl_device_id;
struct _cl_command_queue;
struct _cl_mem;
/* NOLINTEND(bugprone-reserved-identifier) */

enum {
    /** The library makes a context and an in-order queue, which live as long as the port. If the hub's other
     * ports are on a software driver, the context is made on the CPU. */
    GBT_OPENCL_MAKE_CONTEXT = 1 << 0
};

/** This descriptor says which OpenCL queue to attach. Give either a queue or GBT_OPENCL_MAKE_CONTEXT. */
typedef struct gbt_opencl_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask may hold GBT_OPENCL_MAKE_CONTEXT. */
    uint32_t flags;
    /** The port is this queue, which the library retains. Its context may have other devices. If the queue is
     * out of order, each acquire and release is a barrier. */
    struct _cl_command_queue *queue;
    /** With GBT_OPENCL_MAKE_CONTEXT, this UUID or part of a name picks the device. The default is the hub's
     * device. */
    const char *device;
    /** Messages use this name for the port. */
    const char *label;
    /** Each wait on the CPU for this port ends after this time. The default is the hub's timeout. */
    uint32_t timeout_ms;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_opencl_desc;

/** Attaches an OpenCL command queue as a port.
 *
 * @param hub is the hub that gets the port.
 * @param desc names the queue, or asks the library to make one.
 * @param port receives the new port.
 * @errors GBT_ERROR_UNSUPPORTED means that there is no suitable OpenCL driver. GBT_ERROR_DEVICE_MISMATCH
 *   means that OpenCL does not offer the hub's device.
 * @threads Any thread may call this.
 * @blocking The call starts drivers and tries their imports, which takes time, so attach at start-up. */
GBT_EXPORT gbt_status gbt_opencl_attach(gbt_hub *hub, const gbt_opencl_desc *desc, gbt_port **port);

/** Gives a port's OpenCL context, and adds no reference to it.
 *
 * @param port is an OpenCL port.
 * @return The result is a cl_context.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct _cl_context *gbt_opencl_context(gbt_port *port);

/** Gives a port's OpenCL device.
 *
 * @param port is an OpenCL port.
 * @return The result is a cl_device_id.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct _cl_device_id *gbt_opencl_device(gbt_port *port);

/** Gives a port's OpenCL queue, and adds no reference to it. Enqueue your work on this queue.
 *
 * @param port is an OpenCL port.
 * @return The result is a cl_command_queue.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct _cl_command_queue *gbt_opencl_queue(gbt_port *port);

/** Gives the OpenCL memory object of a buffer. The object may be longer than the buffer.
 *
 * @param port is an OpenCL port.
 * @param buffer is the buffer.
 * @return The result is a cl_mem.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct _cl_mem *gbt_opencl_buffer(gbt_port *port, gbt_resource buffer);

/** Gives the OpenCL image of a 2D or 3D texture. OpenCL sees sRGB as its encoded bytes, depth as CL_R floats,
 * and RGB10A2 as one 32-bit word.
 *
 * @param port is an OpenCL port.
 * @param texture is a texture that has one plane.
 * @return The result is a cl_mem.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct _cl_mem *gbt_opencl_image(gbt_port *port, gbt_resource texture);

/** Gives the OpenCL image of one plane of a texture.
 *
 * @param port is an OpenCL port.
 * @param texture is the texture.
 * @param plane is the plane, counted from 0.
 * @return The result is a cl_mem.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct _cl_mem *gbt_opencl_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane);

#ifdef __cplusplus
}
#endif
#endif
