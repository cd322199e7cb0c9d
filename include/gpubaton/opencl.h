/* The OpenCL port. The handle types are those of <CL/cl.h>, which need not be included. */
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
    /* Make a context and an in-order queue, which live as long as the port. Beside a software Vulkan or
     * OpenGL driver, they go on the CPU. */
    GBT_OPENCL_MAKE_CONTEXT = 1 << 0
};

typedef struct gbt_opencl_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_OPENCL_* */
    /* It gives the context and the device, and is retained. Its context may have other devices, and it may be
     * out of order: an acquire and a release are then barriers. */
    struct _cl_command_queue *queue;
    const char *device; /* with GBT_OPENCL_MAKE_CONTEXT: a UUID or part of a name; default: the hub's */
    const char *label;
    uint32_t timeout_ms;
    uint32_t reserved;
} gbt_opencl_desc;

GBT_EXPORT gbt_status gbt_opencl_attach(gbt_hub *hub, const gbt_opencl_desc *desc, gbt_port **port);

GBT_EXPORT struct _cl_context *gbt_opencl_context(gbt_port *port);
GBT_EXPORT struct _cl_device_id *gbt_opencl_device(gbt_port *port);
GBT_EXPORT struct _cl_command_queue *gbt_opencl_queue(gbt_port *port);

/* Views belong to the library, never change, and can be fetched without holding the resource. Use each on its
 * own port's queue only. Each returns NULL and sets the error if it fails. */

/* It may be longer than the resource. */
GBT_EXPORT struct _cl_mem *gbt_opencl_buffer(gbt_port *port, gbt_resource buffer);
/* A 2D or 3D image. sRGB is seen as its encoded bytes, depth as CL_R floats, and RGB10A2 as one 32-bit word.
 */
GBT_EXPORT struct _cl_mem *gbt_opencl_image(gbt_port *port, gbt_resource texture);
GBT_EXPORT struct _cl_mem *gbt_opencl_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane);

#ifdef __cplusplus
}
#endif
#endif
