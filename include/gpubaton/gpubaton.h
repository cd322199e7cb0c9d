/* gpubaton: one GPU buffer or texture, used by several APIs, with no copy and no host wait.
 *
 * Threads: a port is used by one thread at a time. Calls that take a hub may come from any thread.
 * Errors: a call that fails returns a status and fills gbt_last_error(). It changes no hold and no contents,
 * except that a port is lost if a driver fails during a hand-off, or if a call cannot release what it took.
 * Forks: a child is refused its parent's hubs, and the drivers that the parent had attached.
 * Structs that begin with struct_size may grow: set it to sizeof the struct. Zero means default. */
#ifndef GPUBATON_GPUBATON_H
#define GPUBATON_GPUBATON_H

#include <gpubaton/format.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define GBT_EXPORT __attribute__((visibility("default")))
#else
#define GBT_EXPORT
#endif

/* A pointer to a descriptor with named fields, for use as an argument. In C++ it needs C++20, and lasts only
 * to the end of its statement. */
#ifdef __cplusplus
#if defined(__GNUC__) && __INCLUDE_LEVEL__ > 0
#pragma GCC system_header /* fields are left out on purpose, which -Wextra warns of */
#endif
#ifdef __clang__
template <typename T> const T *gbt_desc_address(const T &desc [[clang::lifetimebound]]);
#endif
template <typename T> const T *gbt_desc_address(const T &desc) {
    return &desc;
}
#define GBT_DESC(type, ...) gbt_desc_address(type{.struct_size = sizeof(type), __VA_ARGS__})
extern "C" {
#else
#define GBT_DESC(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

typedef struct gbt_hub gbt_hub;   /* owns ports and resources */
typedef struct gbt_port gbt_port; /* one API's in-order queue or stream */
typedef uint64_t gbt_resource;    /* a buffer or texture; never 0, never reused in a process */

/* The version of these headers, for use in #if. */
#define GBT_VERSION_MAJOR 0
#define GBT_VERSION_MINOR 2
#define GBT_VERSION_PATCH 0
/* True if these headers are of the given version or a later one. Each part of a version is below 1000. */
#define GBT_VERSION_AT_LEAST(major, minor, patch)                                  \
    (GBT_VERSION_MAJOR * 1000000 + GBT_VERSION_MINOR * 1000 + GBT_VERSION_PATCH >= \
     (major)*1000000 + (minor)*1000 + (patch))

/* Returns the version of the library that is running, as "major.minor.patch". That may be later than the
 * version of the headers. Any thread may call this, and the text lasts as long as the library is loaded. */
GBT_EXPORT const char *gbt_version(void);

/* ---- APIs and devices ---- */

typedef uint32_t gbt_api;
enum {
    GBT_API_NONE = 0,
    GBT_API_HOST = 1,
    GBT_API_CUDA = 2,
    GBT_API_VULKAN = 3,
    GBT_API_OPENGL = 4,
    GBT_API_OPENCL = 5,
    GBT_API_D3D12 = 6,
    GBT_API_D3D11 = 7,
    GBT_API_SLOTS = 16 /* the length of arrays indexed by API */
};
#define GBT_API_BIT(api) (1U << (api))

/* "host", "cuda", "vulkan", "opengl", "opencl", "d3d12" or "d3d11". Like every *_name function, "unknown" for
 * another value. */
GBT_EXPORT const char *gbt_api_name(gbt_api api);

enum {
    GBT_DEVICE_SOFTWARE = 1 << 0,
    GBT_DEVICE_DISCRETE = 1 << 1 /* set only where the API tells */
};

/* Two APIs are on the same device if their LUIDs are equal or, unless both know one, if their UUIDs are, and
 * their driver UUIDs where both know one. An identifier that is not known is all zero. */
typedef struct gbt_device_info {
    char name[128];
    char driver[128];
    uint8_t uuid[16];
    uint8_t driver_uuid[16];
    uint32_t flags;  /* GBT_DEVICE_* */
    uint8_t luid[8]; /* on Windows */
    uint32_t reserved[5];
} gbt_device_info;

/* ---- Errors ---- */

typedef int32_t gbt_status;
enum {
    GBT_OK = 0,
    GBT_ERROR_BAD_ARGUMENT = 1,
    GBT_ERROR_STALE_HANDLE = 2,        /* destroyed, or another hub's */
    GBT_ERROR_NOT_REGISTERED = 3,      /* the resource was made for other ports */
    GBT_ERROR_ALREADY_ACQUIRED = 4,    /* by this port */
    GBT_ERROR_NOT_ACQUIRED = 5,        /* by this port, or not in the mode needed */
    GBT_ERROR_CONFLICT = 6,            /* another port holds it */
    GBT_ERROR_INCOMPATIBLE_FORMAT = 7, /* with the use or the view asked for */
    GBT_ERROR_DEVICE_MISMATCH = 8,
    GBT_ERROR_WRONG_CUDA_CONTEXT = 9,
    GBT_ERROR_WRONG_THREAD = 10, /* an OpenGL context that the call needs is not current */
    GBT_ERROR_UNSUPPORTED = 11,  /* the message says what is missing */
    GBT_ERROR_OUT_OF_MEMORY = 12,
    GBT_ERROR_TIMEOUT = 13,
    GBT_ERROR_BUSY = 14,          /* cannot be done safely yet */
    GBT_ERROR_CONTENTS_LOST = 15, /* acquire with GBT_DISCARD to use the resource again */
    GBT_ERROR_PORT_LOST = 16,     /* an earlier hand-off failed; detach the port */
    GBT_ERROR_DRIVER = 17,        /* see gbt_error.driver_code */
    GBT_ERROR_OUT_OF_ORDER = 18,  /* a fence's value goes backward, or is waited for too early */
    GBT_ERROR_PEER_LOST = 19,     /* the process behind a fence, a keyed mutex or a channel is gone */
    GBT_ERROR_DROPPED = 20,       /* a ring has no slot for this frame */
    GBT_ERROR_CLOSED = 21,        /* a ring, a channel or a video stream has ended */
    GBT_ERROR_NEEDS_INPUT = 22,   /* a decoder has no frame until it gets more packets */
    GBT_ERROR_DAMAGED = 23        /* a video stream, or a channel's message */
};

typedef struct gbt_error {
    gbt_status status;
    gbt_api api;           /* whose driver failed or whose work timed out, or GBT_API_NONE */
    int64_t driver_code;   /* its CUresult, VkResult, HRESULT, GL, EGL or OpenCL error, or 0 */
    gbt_resource resource; /* the one concerned, or 0 */
    const char *message;   /* a sentence; never NULL */
} gbt_error;

/* This thread's last error. Read it right after the call that failed: any later call may overwrite it. */
GBT_EXPORT const gbt_error *gbt_last_error(void);
GBT_EXPORT const char *gbt_status_name(gbt_status status);

/* Writes up to `capacity` of an API's devices; `count` gets the number found. Loads the driver.
 * GBT_ERROR_UNSUPPORTED says why there is none. */
GBT_EXPORT gbt_status gbt_device_list(gbt_api api, gbt_device_info *devices, uint32_t capacity,
                                      uint32_t *count);

/* ---- Hub ---- */

typedef uint32_t gbt_log_level;
enum {
    GBT_LOG_ERROR = 1,   /* messages of the validation layer */
    GBT_LOG_WARNING = 2, /* something is slower or less safe than it could be */
    GBT_LOG_INFO = 3,    /* ports and allocations */
    GBT_LOG_DEBUG = 4    /* views */
};

/* May be called on any thread that is inside the library, or is the library's own. It must not call the
 * library. */
typedef void (*gbt_log_fn)(void *user, gbt_log_level level, const char *message);

enum {
    /* Run the Vulkan devices that the library makes under the Khronos validation layer, into the log. */
    GBT_HUB_VALIDATE = 1 << 0,
    /* Copy between GPUs through pinned host memory only, and never enable CUDA's peer access. */
    GBT_HUB_NO_PEER_COPY = 1 << 1
};

typedef struct gbt_hub_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_HUB_* */
    /* Where ports made by the library go: a UUID, or part of a name, in any case. By default, the device
     * of the first port attached, else the fastest kind. */
    const char *device;
    gbt_log_fn log;
    void *log_user;
    uint32_t disabled_apis; /* GBT_API_BITs of drivers that this hub must not load, even privately */
    uint32_t timeout_ms;    /* for each host wait, where a port names none; default 10,000 */
} gbt_hub_desc;

/* `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_hub_create(const gbt_hub_desc *desc, gbt_hub **hub);

/* Releases what is held, waits for every port and frees everything. No other thread may be using the hub.
 * Call it before destroying the contexts that were attached. GBT_ERROR_BUSY leaves the hub usable: a port
 * did not finish within its timeout, or an OpenGL port's context is not current (of several such contexts,
 * detach all but one first). NULL is ignored. */
GBT_EXPORT gbt_status gbt_hub_destroy(gbt_hub *hub);

/* Frees what destroyed resources have left, and runs the `done` callbacks that are due. It waits for no
 * device. Every create, destroy and finish does this too, and a thread of the library's does the rest. So it
 * is needed only if you make no call for long, and then only for callbacks and for the objects of OpenGL,
 * Direct3D 11 or a VkDevice of yours. */
GBT_EXPORT gbt_status gbt_hub_collect(gbt_hub *hub);

typedef struct gbt_counters {
    uint32_t struct_size;
    uint32_t ports;
    uint64_t resources;       /* alive */
    uint64_t retired;         /* destroyed, and not yet freed */
    uint64_t bytes_allocated; /* for resources, retired ones included */
    uint64_t
        bytes_copied;    /* to or from the host, between copies, or converted; this and the rest only grow */
    uint64_t host_waits; /* times the CPU had to wait for a device */
    uint64_t gpu_waits;  /* waits put on a device's queue */
    uint64_t views_created;
    uint64_t stream_launches; /* kernels and conversions that ran on the library's stream, not inline */
} gbt_counters;

GBT_EXPORT gbt_status gbt_hub_get_counters(gbt_hub *hub, gbt_counters *counters);

/* ---- Ports: each API's header has the call that attaches one ---- */

enum {
    GBT_MAX_PORTS = 64 /* in a hub, counting those that the library keeps for itself */
};

typedef struct gbt_port_info {
    uint32_t struct_size;
    gbt_api api;
    const char *label; /* valid until the port is detached */
    gbt_device_info device;
    uint32_t timeout_ms;
    uint32_t lost;
} gbt_port_info;

GBT_EXPORT gbt_status gbt_port_get_info(gbt_port *port, gbt_port_info *info);

/* Blocks until all work submitted to the port has finished, then frees what destroyed resources it can. For
 * objects that were adopted from its context, it also waits for the library's own copies. */
GBT_EXPORT gbt_status gbt_port_finish(gbt_port *port);

/* Waits for the port, releases what it holds and frees it. The last port of a context takes that context's
 * views with it. Contents are kept, by a last copy if need be, unless the only memory is the context's own
 * (it was adopted, Direct3D 11 allocated it, there is no Vulkan driver, or the hub had only ports on the
 * CPU), or a device fails in that copy: then they report GBT_ERROR_CONTENTS_LOST. The detach is
 * GBT_ERROR_BUSY while another port holds a resource that has such memory, even as a copy. If that port took
 * it during this call, or memory or time ran out, this one's holds may be released; it can be tried again. */
GBT_EXPORT gbt_status gbt_port_detach(gbt_port *port);

/* Detaches a port whose context is already destroyed, without calling its driver. What it held for
 * writing is lost. Abandon every port of a destroyed context before any other call. For a Vulkan device or an
 * OpenGL context that the library made, and for OpenCL and Direct3D, whose objects it retains, this is
 * gbt_port_detach. */
GBT_EXPORT gbt_status gbt_port_abandon(gbt_port *port);

/* ---- Resources ---- */

/* No use other than HOST_VISIBLE means every use that the resource can have. Copies always work. */
typedef uint32_t gbt_usage;
enum {
    GBT_USAGE_VERTEX = 1 << 0,   /* buffers */
    GBT_USAGE_INDEX = 1 << 1,    /* buffers */
    GBT_USAGE_INDIRECT = 1 << 2, /* buffers */
    GBT_USAGE_UNIFORM = 1 << 3,  /* buffers */
    GBT_USAGE_STORAGE = 1 << 4,  /* storage buffer or image; CUDA surface, and for sRGB and depth only that */
    GBT_USAGE_SAMPLED = 1 << 5,  /* textures; CUDA texture object */
    GBT_USAGE_RENDER_TARGET = 1 << 6, /* textures */
    GBT_USAGE_HOST_VISIBLE =
        1 << 7 /* buffers, linear textures: the host works in place; slower for the GPU */
};

enum {
    /* A port that cannot share the memory gets a copy of its own, refreshed by an acquire when stale.
     * One that could have no copy either fails the creation if `ports` lists it, and else its acquire. */
    GBT_RESOURCE_ALLOW_COPY = 1 << 0,
    /* Textures: rows lie a fixed pitch apart, so CUDA sees a pointer. 2D, with one level, and not depth. */
    GBT_RESOURCE_LINEAR = 1 << 1
};

GBT_EXPORT const char *gbt_format_name(gbt_format format);
GBT_EXPORT const char *gbt_shape_name(gbt_shape shape);
/* Bytes in a texel, or 0 for an unknown format or one with several planes. */
GBT_EXPORT uint32_t gbt_format_size(gbt_format format);
/* A format that no texture can have is GBT_ERROR_INCOMPATIBLE_FORMAT. */
GBT_EXPORT gbt_status gbt_format_get_info(gbt_format format, gbt_format_info *info);

typedef struct gbt_buffer_desc {
    uint32_t struct_size;
    uint32_t stride; /* bytes in an element, if it has elements; must divide size */
    uint64_t size;   /* native buffers are rounded up to a multiple of 4 */
    gbt_usage usage;
    uint32_t flags; /* GBT_RESOURCE_* */
    const char *label;
    gbt_port *const *ports; /* the only ports that may use it; by default, all */
    uint32_t port_count;
    uint32_t later_apis;                  /* GBT_API_BITs of ports that will attach afterwards */
    uint32_t native_usage[GBT_API_SLOTS]; /* more of an API's own flags: VkBufferUsageFlags */
} gbt_buffer_desc;

/* Row 0 is the first row in every API. */
typedef struct gbt_texture_desc {
    uint32_t struct_size;
    gbt_format format;
    uint32_t width;
    uint32_t height;  /* may be left out for 1D shapes */
    gbt_shape shape;  /* default: 2D */
    uint32_t depth;   /* of a 3D texture */
    uint32_t layers;  /* of an array; a cube counts as six */
    uint32_t levels;  /* default: 1; or GBT_ALL_LEVELS. Each is half the one before, rounded down. */
    uint32_t samples; /* more than 1 is refused */
    uint32_t reserved;
    gbt_usage usage;
    uint32_t flags; /* GBT_RESOURCE_* */
    const char *label;
    gbt_port *const *ports; /* the only ports that may use it; by default, all */
    uint32_t port_count;
    uint32_t later_apis;                  /* GBT_API_BITs of ports that will attach afterwards */
    uint32_t native_usage[GBT_API_SLOTS]; /* more of an API's own flags: VkImageUsageFlags */
} gbt_texture_desc;

/* Makes a resource, filled with zeros, that all its ports can share; else fails and says what is in the
 * way. Where OpenGL has to allocate (no Vulkan driver), its context must be current. */
GBT_EXPORT gbt_status gbt_buffer_create(gbt_hub *hub, const gbt_buffer_desc *desc, gbt_resource *buffer);
GBT_EXPORT gbt_status gbt_texture_create(gbt_hub *hub, const gbt_texture_desc *desc, gbt_resource *texture);

/* Adds a reference. Each reference, the first included, is dropped by one gbt_resource_destroy. */
GBT_EXPORT gbt_status gbt_resource_retain(gbt_hub *hub, gbt_resource resource);

/* Drops a reference. After the last, the handle is stale, except to ports that still hold it. It does not
 * wait for the GPU. The memory is freed once nothing holds it and the GPU is done; see gbt_hub_collect. */
GBT_EXPORT gbt_status gbt_resource_destroy(gbt_hub *hub, gbt_resource resource);

/* Makes the port's view now, not on first use, and adds the port to a resource that lists its ports. */
GBT_EXPORT gbt_status gbt_resource_register(gbt_port *port, gbt_resource resource);

/* ---- Access ---- */

typedef uint32_t gbt_access;
enum {
    GBT_NO_ACCESS = 0,
    GBT_READ = 1,   /* alongside other readers */
    GBT_WRITE = 2,  /* alone; keeps the contents */
    GBT_DISCARD = 3 /* alone; the old contents are not needed */
};

/* Takes all the resources or none. Work submitted to the port afterwards runs after the last write and,
 * when writing, after every read since. Blocks only if the route's sync is GBT_SYNC_HOST, or while
 * someone outside the hub has a keyed mutex. It never waits
 * for a release: that is GBT_ERROR_CONFLICT. */
GBT_EXPORT gbt_status gbt_acquire(gbt_port *port, const gbt_resource *resources, uint32_t count,
                                  gbt_access access);

typedef struct gbt_use {
    gbt_resource resource;
    gbt_access access;
    /* Vulkan textures: the VkImageLayout that your work starts in (0: GENERAL) and the one it leaves
     * (0: the same). A read in a layout other than GENERAL counts as a write. Direct3D 12 textures: see
     * d3d12.h. Otherwise 0. */
    uint32_t entry_state;
    uint32_t exit_state;
    uint32_t reserved;
} gbt_use;

/* gbt_acquire with a mode for each resource. */
GBT_EXPORT gbt_status gbt_acquire_uses(gbt_port *port, const gbt_use *uses, uint32_t count);

/* Gives back all the resources or none. It covers the work submitted to the port before the call. */
GBT_EXPORT gbt_status gbt_release(gbt_port *port, const gbt_resource *resources, uint32_t count);

/* ---- Queries ---- */

typedef uint32_t gbt_resource_kind;
enum {
    GBT_KIND_BUFFER = 1,
    GBT_KIND_TEXTURE = 2
};

typedef struct gbt_resource_info {
    uint32_t struct_size;
    gbt_resource_kind kind;
    uint64_t size;            /* of the contents; a texture's packed, with all planes, levels and layers */
    uint64_t allocation_size; /* what the driver took for it */
    uint32_t stride;
    gbt_format format;
    uint32_t width;
    uint32_t height;
    gbt_shape shape;
    uint32_t depth;
    uint32_t layers;
    uint32_t levels;
    gbt_usage usage; /* less any default use that the graphics driver lacks for it */
    uint32_t flags;
    gbt_api allocator; /* GBT_API_NONE while the memory is lost */
    uint32_t later_apis;
    char label[64];
} gbt_resource_info;

GBT_EXPORT gbt_status gbt_resource_get_info(gbt_hub *hub, gbt_resource resource, gbt_resource_info *info);

/* Bytes between the rows of a linear texture's plane, as this port sees it. Returns 0 and sets the error if
 * it fails. */
GBT_EXPORT uint64_t gbt_texture_row_pitch(gbt_port *port, gbt_resource texture, uint32_t plane);

typedef struct gbt_holder {
    gbt_port *port;
    gbt_access access;
    uint32_t reserved;
} gbt_holder;

/* Writes up to `capacity` of the ports that hold the resource; `count` gets their number. */
GBT_EXPORT gbt_status gbt_resource_get_holders(gbt_hub *hub, gbt_resource resource, gbt_holder *holders,
                                               uint32_t capacity, uint32_t *count);

/* Both lists run from best to worst. */
typedef uint32_t gbt_memory_route;
enum {
    GBT_MEMORY_SHARED = 1,      /* one allocation, imported */
    GBT_MEMORY_REGISTERED = 2,  /* an OpenGL or Direct3D 11 object that CUDA maps at each acquire */
    GBT_MEMORY_DEVICE_COPY = 3, /* a copy on the device, or straight from one device to another */
    GBT_MEMORY_HOST_COPY = 4    /* the contents pass through host memory */
};
typedef uint32_t gbt_sync_route;
enum {
    GBT_SYNC_INLINE = 1, /* a kernel runs in the port's own queue; see kernel.h */
    GBT_SYNC_GPU = 2,    /* the device waits */
    GBT_SYNC_HOST = 3    /* the CPU waits */
};

GBT_EXPORT const char *gbt_memory_route_name(gbt_memory_route memory);
GBT_EXPORT const char *gbt_sync_route_name(gbt_sync_route sync);

typedef struct gbt_route {
    uint32_t struct_size;
    gbt_memory_route memory;
    gbt_sync_route sync;
    uint32_t reserved;
    char memory_reason[512]; /* why not shared, and the remedy; empty if it is */
    char sync_reason[512];   /* why not on the GPU, or for a launch inline, and the remedy; empty if it is */
} gbt_route;

/* How the resource passes from one port to another, or the error that an acquire would give for lack of
 * a route. Imports nothing, so it may be called on any thread. */
GBT_EXPORT gbt_status gbt_resource_get_route(gbt_port *from, gbt_port *to, gbt_resource resource,
                                             gbt_route *route);

/* The same for a resource that is not made: the route that it would have, or the error that creating it
 * would give, short of running out of memory. Nothing is allocated. */
GBT_EXPORT gbt_status gbt_buffer_query(gbt_port *from, gbt_port *to, const gbt_buffer_desc *desc,
                                       gbt_route *route);
GBT_EXPORT gbt_status gbt_texture_query(gbt_port *from, gbt_port *to, const gbt_texture_desc *desc,
                                        gbt_route *route);

#ifdef __cplusplus
}
#endif
#endif
