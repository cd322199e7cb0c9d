/* CUDA kernels, launched on any device port with one call. On a Vulkan port with GBT_VULKAN_INLINE_KERNELS, a
 * kernel that uses only what is known to work there runs inside the queue, with no change of context. Any
 * other runs on a CUDA stream of the library's, in the port's order. Modules and kernels may be used from any
 * thread, and go with their hub. They need NVIDIA's driver, 550 or later. */
#ifndef GPUBATON_KERNEL_H
#define GPUBATON_KERNEL_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_module gbt_module;
typedef struct gbt_kernel gbt_kernel;

typedef struct gbt_module_desc {
    uint32_t struct_size;
    uint32_t reserved;
    const void *code; /* PTX, a cubin or a fatbin; it is copied */
    uint64_t size;    /* may be 0 for PTX that ends with a NUL */
    const char *label;
    gbt_port *port; /* the module is for this port's device; default: the hub's */
} gbt_module_desc;

/* Code for another architecture is GBT_ERROR_UNSUPPORTED. If the hub has no CUDA port on the device, it
 * retains the primary context. A module has one copy of its `__device__` variables, so a kernel that uses
 * them never runs inline in Vulkan, and a launch of it in a second CUDA context is
 * GBT_ERROR_WRONG_CUDA_CONTEXT. */
GBT_EXPORT gbt_status gbt_module_load(gbt_hub *hub, const gbt_module_desc *desc, gbt_module **module);

/* Its kernels go with it. Launches that are already submitted still run. NULL is ignored. */
GBT_EXPORT gbt_status gbt_module_destroy(gbt_module *module);

/* `name` is the symbol's: declare the function extern "C", or give its mangled name. */
GBT_EXPORT gbt_status gbt_module_get_kernel(gbt_module *module, const char *name, gbt_kernel **kernel);

typedef struct gbt_kernel_info {
    uint32_t struct_size;
    uint32_t parameter_count;
    const uint32_t *parameter_sizes; /* valid as long as the module */
    uint32_t most_threads;           /* in a block */
    uint32_t static_shared_bytes;
    uint32_t most_shared_bytes; /* that a launch can add */
    uint32_t reserved;
} gbt_kernel_info;

GBT_EXPORT gbt_status gbt_kernel_get_info(gbt_kernel *kernel, gbt_kernel_info *info);

typedef uint32_t gbt_parameter_type;
enum {
    GBT_PARAMETER_UNKNOWN = 0,
    GBT_PARAMETER_INTEGER = 1, /* or a pointer */
    GBT_PARAMETER_FLOAT = 2
};

/* Only PTX tells a parameter's type, so it is unknown for a cubin, and for a fatbin whose PTX is compressed.
 * It is also unknown for a struct, and for an index past the last. */
GBT_EXPORT gbt_parameter_type gbt_kernel_parameter_type(gbt_kernel *kernel, uint32_t index);

typedef uint32_t gbt_arg_kind;
enum {
    GBT_ARG_VALUE = 1,   /* bytes, as they are */
    GBT_ARG_POINTER = 2, /* the address of a buffer, or of a linear texture's first row */
    GBT_ARG_SURFACE = 3, /* a cudaSurfaceObject_t of one level. Needs GBT_USAGE_STORAGE. */
    GBT_ARG_TEXTURE = 4  /* a cudaTextureObject_t, as gbt_cuda_texture gives it; never inline in Vulkan */
};

/* One of a kernel's parameters. What its kind does not use is 0. */
typedef struct gbt_arg {
    gbt_arg_kind kind;
    gbt_access access;
    gbt_resource resource;
    const void *value;
    uint64_t size;   /* of the value */
    uint64_t offset; /* added to a pointer */
    uint32_t plane;
    uint32_t level; /* of a surface */
    /* For a Vulkan texture that the port holds, or in gbt_vulkan_record_launch: the VkImageLayout that it is
     * in, and is left in (0: GENERAL). */
    uint32_t state;
    uint32_t reserved[7];
} gbt_arg;

/* Initialisers for an array of gbt_arg. */
/* clang-format off */
#define GBT_VALUE(variable) {GBT_ARG_VALUE, GBT_NO_ACCESS, 0, &(variable), sizeof(variable), 0, 0, 0, 0, {0}}
#define GBT_POINTER(resource, access) {GBT_ARG_POINTER, (access), (resource), 0, 0, 0, 0, 0, 0, {0}}
#define GBT_SURFACE(resource, access) {GBT_ARG_SURFACE, (access), (resource), 0, 0, 0, 0, 0, 0, {0}}
#define GBT_TEXTURE(resource) {GBT_ARG_TEXTURE, GBT_READ, (resource), 0, 0, 0, 0, 0, 0, {0}}
/* clang-format on */

/* A CUDA port's own stream satisfies both. */
enum {
    GBT_LAUNCH_INLINE_ONLY = 1 << 0, /* fail, with the reason, sooner than use the library's stream */
    GBT_LAUNCH_NO_INLINE = 1 << 1    /* always use that stream */
};

enum {
    GBT_MAX_LAUNCH_RESOURCES = 64
};

typedef struct gbt_launch_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_LAUNCH_* */
    gbt_kernel *kernel;
    uint32_t grid[3]; /* in blocks; y and z default to 1 */
    uint32_t block[3];
    uint32_t shared_bytes; /* dynamic shared memory */
    uint32_t arg_count;
    const gbt_arg *args;
    /* Buffers that the kernel reaches through addresses that you stored, from gbt_cuda_pointer or
     * gbt_vulkan_address. Those hold on that port only, so this implies GBT_LAUNCH_INLINE_ONLY. */
    const gbt_use *indirect;
    uint32_t indirect_count;
    uint32_t reserved;
} gbt_launch_desc;

/* Runs the kernel after the port's earlier work on its resources, and before later work on them. A resource
 * that the port does not hold is acquired and released by the call; holding it over many launches is faster.
 * Everything is checked before anything is submitted. */
GBT_EXPORT gbt_status gbt_launch(gbt_port *port, const gbt_launch_desc *desc);

/* The route that gbt_launch takes, or the error that it would give for the descriptor. Its sync is
 * GBT_SYNC_INLINE for the port's own queue; else sync_reason says why not. It makes the port's views, and
 * loads the module there, so the first launch has neither to do. */
GBT_EXPORT gbt_status gbt_launch_query(gbt_port *port, const gbt_launch_desc *desc, gbt_route *route);

#ifdef __cplusplus
}
#endif
#endif
