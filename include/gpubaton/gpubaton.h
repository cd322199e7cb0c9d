/** @file
 * This header declares hubs, ports, resources and the calls that pass a resource between ports.
 *
 * A hub owns everything else. A port is one API's in-order queue or stream, and each API's header has the
 * call that attaches one. A resource is a buffer or a texture that several ports share. A port holds a
 * resource from an acquire to the matching release, and works on the resource through a view, which is the
 * API's own handle for it.
 *
 * A struct that begins with `struct_size` may grow in later versions. Set that field to the size of the
 * struct, also when a call only fills the struct. In a descriptor, a field that is 0 takes its default.
 *
 * A call that fails returns a status other than GBT_OK, and gbt_last_error() then gives the cause. A failed
 * call changes no hold and no contents. The exception is a driver that fails during a hand-off, or a call
 * that cannot release what it took; the port is then lost.
 *
 * Any call can give the common errors: GBT_ERROR_BAD_ARGUMENT, GBT_ERROR_STALE_HANDLE,
 * GBT_ERROR_OUT_OF_MEMORY, GBT_ERROR_DRIVER, and GBT_ERROR_UNSUPPORTED in a forked child or for an API that
 * was not built. A call that uses a port can also give GBT_ERROR_PORT_LOST, GBT_ERROR_WRONG_THREAD and
 * GBT_ERROR_TIMEOUT. Each call lists its other errors.
 *
 * A forked child can use neither its parent's hubs nor a driver that the parent had started. */
#ifndef GPUBATON_GPUBATON_H
#define GPUBATON_GPUBATON_H

#include <gpubaton/format.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define GBT_EXPORT __attribute__((visibility("default")))
#else
/** This macro marks the functions that the shared library exports. */
#define GBT_EXPORT
#endif

#ifdef __cplusplus
#if defined(__GNUC__) && __INCLUDE_LEVEL__ > 0
#pragma GCC system_header /* GBT_DESC leaves fields out on purpose, which -Wextra warns of. */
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
/** Makes a descriptor with the named fields, sets its `struct_size`, and gives a pointer to it.
 *
 * In C the descriptor lasts to the end of the enclosing block. In C++ the macro needs C++20, the fields must
 * stand in their order, and the descriptor lasts only to the end of the statement. */
#define GBT_DESC(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

#if !defined(_WIN32)
/** On Windows, this macro asks the drivers of a laptop with two GPUs to give your program the discrete one.
 * Otherwise OpenGL and Direct3D may be on the integrated GPU, where CUDA cannot share with them. Write
 * `GBT_PREFER_DISCRETE_GPU;` once at file scope, in the program and not in a DLL. It exports
 * NvOptimusEnablement and AMD's like variable. On other systems it does nothing. */
#define GBT_PREFER_DISCRETE_GPU struct gbt_hub
#elif defined(__cplusplus)
#define GBT_PREFER_DISCRETE_GPU                                                                       \
    extern "C" {                                                                                      \
    __declspec(dllexport) uint32_t NvOptimusEnablement = 1, AmdPowerXpressRequestHighPerformance = 1; \
    }                                                                                                 \
    struct gbt_hub
#else
#define GBT_PREFER_DISCRETE_GPU \
    __declspec(dllexport) uint32_t NvOptimusEnablement = 1, AmdPowerXpressRequestHighPerformance = 1
#endif

/** A hub owns ports and resources. */
typedef struct gbt_hub gbt_hub;

/** A port is one API's in-order queue or stream. */
typedef struct gbt_port gbt_port;

/** A resource is a buffer or a texture. Its handle is never 0, and is never reused in a process. */
typedef uint64_t gbt_resource;

/** This is the first part of the headers' version. */
#define GBT_VERSION_MAJOR 0
/** This is the second part of the headers' version. */
#define GBT_VERSION_MINOR 2
/** This is the third part of the headers' version. */
#define GBT_VERSION_PATCH 0
/** This macro is true if the headers are of the given version or a later one. It works in an `#if`. Each part
 * of a version is below 1000. */
#define GBT_VERSION_AT_LEAST(major, minor, patch)                                  \
    (GBT_VERSION_MAJOR * 1000000 + GBT_VERSION_MINOR * 1000 + GBT_VERSION_PATCH >= \
     (major)*1000000 + (minor)*1000 + (patch))

/** Gives the version of the library that is running, which may be later than the version of the headers.
 *
 * @return The text has the form "major.minor.patch", and lasts as long as the library is loaded.
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_version(void);

/* ---- APIs and devices ---- */

/** A value of this type names an API, and is one of the `GBT_API_` constants below. */
typedef uint32_t gbt_api;
enum {
    GBT_API_NONE = 0,   /**< No API is concerned. */
    GBT_API_HOST = 1,   /**< The host is the CPU. */
    GBT_API_CUDA = 2,   /**< The API is CUDA. */
    GBT_API_VULKAN = 3, /**< The API is Vulkan. */
    GBT_API_OPENGL = 4, /**< The API is OpenGL. */
    GBT_API_OPENCL = 5, /**< The API is OpenCL. */
    GBT_API_D3D12 = 6,  /**< The API is Direct3D 12. */
    GBT_API_D3D11 = 7,  /**< The API is Direct3D 11. */
    GBT_API_SLOTS = 16  /**< An array that is indexed by API has this length. */
};
/** This macro gives an API's bit in a mask of APIs, such as `later_apis`. */
#define GBT_API_BIT(api) (1U << (api))

/** Gives the name of an API.
 *
 * @param api is the API to name.
 * @return The static text is "host", "cuda", "vulkan", "opengl", "opencl", "d3d12", "d3d11" or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_api_name(gbt_api api);

enum {
    GBT_DEVICE_SOFTWARE = 1 << 0, /**< The device is a software driver that runs on the CPU. */
    GBT_DEVICE_DISCRETE = 1 << 1  /**< The device is a discrete GPU. Not every API tells this. */
};

/** This struct identifies a device. An identifier that the API does not tell is all zeros.
 *
 * If two APIs both tell a LUID, they are on the same device when the LUIDs are equal. Otherwise their UUIDs
 * must be equal. In both cases, their driver UUIDs must also be equal if both APIs tell one. */
typedef struct gbt_device_info {
    char name[128];          /**< This is the name that the driver gives the device. */
    char driver[128];        /**< This text names the driver and its version. */
    uint8_t uuid[16];        /**< This UUID identifies the device. */
    uint8_t driver_uuid[16]; /**< This UUID identifies the build of the driver. */
    uint32_t flags;          /**< This mask holds GBT_DEVICE_SOFTWARE and GBT_DEVICE_DISCRETE. */
    uint8_t luid[8];         /**< On Windows, this LUID identifies the adapter. */
    uint32_t reserved[5];    /**< This field must be 0. */
} gbt_device_info;

/* ---- Errors ---- */

/** A status is GBT_OK or one of the `GBT_ERROR_` constants below. Later versions may add more. */
typedef int32_t gbt_status;
enum {
    /** The call succeeded. */
    GBT_OK = 0,
    /** An argument is not valid. */
    GBT_ERROR_BAD_ARGUMENT = 1,
    /** The object was destroyed, or belongs to another hub. */
    GBT_ERROR_STALE_HANDLE = 2,
    /** The resource lists its ports, and this port is not among them. */
    GBT_ERROR_NOT_REGISTERED = 3,
    /** The port already holds the resource. */
    GBT_ERROR_ALREADY_ACQUIRED = 4,
    /** The port does not hold the resource, or not in the mode that is needed. */
    GBT_ERROR_NOT_ACQUIRED = 5,
    /** Another port holds the resource, a subscriber's frame was to be written, or another publisher has the
     * name. */
    GBT_ERROR_CONFLICT = 6,
    /** The format does not suit the use or the view. */
    GBT_ERROR_INCOMPATIBLE_FORMAT = 7,
    /** Two things that must be on one device are on different devices. */
    GBT_ERROR_DEVICE_MISMATCH = 8,
    /** A stream or a module's variables belong to another CUDA context, or no context is current. */
    GBT_ERROR_WRONG_CUDA_CONTEXT = 9,
    /** An OpenGL context that the call needs is not current. */
    GBT_ERROR_WRONG_THREAD = 10,
    /** The machine, the driver or the build lacks what the message names. */
    GBT_ERROR_UNSUPPORTED = 11,
    /** The device or the host has run out of memory or of handles. */
    GBT_ERROR_OUT_OF_MEMORY = 12,
    /** A wait on the CPU lasted longer than its timeout. */
    GBT_ERROR_TIMEOUT = 13,
    /** The call cannot be done safely yet, and may be tried again later. */
    GBT_ERROR_BUSY = 14,
    /** The contents are gone. Acquire the resource with GBT_DISCARD to use it again. */
    GBT_ERROR_CONTENTS_LOST = 15,
    /** An earlier hand-off on this port failed. Detach the port. */
    GBT_ERROR_PORT_LOST = 16,
    /** A driver failed, and gbt_last_error() gives the driver's own code. */
    GBT_ERROR_DRIVER = 17,
    /** A fence's value would go backward, or is waited for too early. */
    GBT_ERROR_OUT_OF_ORDER = 18,
    /** The process behind a fence, a keyed mutex or a channel is gone. */
    GBT_ERROR_PEER_LOST = 19,
    /** A ring has no slot for this frame. */
    GBT_ERROR_DROPPED = 20,
    /** A ring, a channel or a video stream has ended. */
    GBT_ERROR_CLOSED = 21,
    /** A decoder has no frame until it gets more packets. */
    GBT_ERROR_NEEDS_INPUT = 22,
    /** A video stream or a channel's message is damaged. */
    GBT_ERROR_DAMAGED = 23
};

/** This struct describes why a call failed. */
typedef struct gbt_error {
    /** The call returned this status. */
    gbt_status status;
    /** This API's driver failed, or its work timed out. Otherwise the field is GBT_API_NONE. */
    gbt_api api;
    /** The driver gave this CUresult, VkResult, HRESULT, or OpenGL, EGL or OpenCL error. Otherwise the field
     * is 0. */
    int64_t driver_code;
    /** The error concerns this resource, or the field is 0. */
    gbt_resource resource;
    /** This sentence names the cause. It is never NULL. */
    const char *message;
} gbt_error;

/** Gives this thread's last error. Read the error right after the call that failed, since any later call may
 * overwrite it.
 *
 * @return The pointer is never NULL, and the library owns the struct.
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const gbt_error *gbt_last_error(void);

/** Sets this thread's last error, so that code on top of the library can fail as the library does.
 *
 * @param status is the error's status.
 * @param message names the cause. The library copies the text, which may be the last error's own.
 * @return The result is `status`.
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_set_last_error(gbt_status status, const char *message);

/** Gives the name of a status.
 *
 * @param status is the status to name.
 * @return The static text is a name such as "stale handle", or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_status_name(gbt_status status);

/** Lists the devices that an API sees.
 *
 * @param api is the API to ask.
 * @param devices receives up to `capacity` devices. It may be NULL if `capacity` is 0.
 * @param capacity is the length of `devices`.
 * @param count receives the number of devices that were found, which may be more than `capacity`.
 * @errors GBT_ERROR_UNSUPPORTED means that the API has no device, and the message says why.
 * @threads Any thread may call this.
 * @blocking The call loads the API's driver, which takes time, but it waits for no work on the GPU. */
GBT_EXPORT gbt_status gbt_device_list(gbt_api api, gbt_device_info *devices, uint32_t capacity,
                                      uint32_t *count);

/* ---- Hub ---- */

/** A log level is one of the `GBT_LOG_` constants below. */
typedef uint32_t gbt_log_level;
enum {
    GBT_LOG_ERROR = 1,   /**< The message reports a mistake that GBT_HUB_VALIDATE has found. */
    GBT_LOG_WARNING = 2, /**< Something is slower or less safe than it could be. */
    GBT_LOG_INFO = 3,    /**< The message tells of a port or an allocation. */
    GBT_LOG_DEBUG = 4    /**< The message tells of a detail, such as a new view. */
};

/** A log callback gets the hub's `log_user`, a level and a message. It runs on any thread that is inside the
 * library, or on one of the library's own threads. It must not call the library. */
typedef void (*gbt_log_fn)(void *user, gbt_log_level level, const char *message);

enum {
    /** The hub looks for mistakes, and logs them as errors. The Vulkan devices that the library makes run
     * under the Khronos validation layer. The hub also reports a resource whose contents have changed outside
     * a hold for writing, for which each hand-off copies the resource to the host. */
    GBT_HUB_VALIDATE = 1 << 0,
    /** Copies between GPUs pass through pinned host memory, and the library never enables CUDA's peer access.
     */
    GBT_HUB_NO_PEER_COPY = 1 << 1,
    /** The log gets a GBT_LOG_DEBUG message for each acquire and release, with what it waits for. */
    GBT_HUB_LOG_HAND_OFFS = 1 << 2,
    /** GBT_HUB_VALIDATE does not look for writes outside a hold, and so adds no copy to a hand-off. */
    GBT_HUB_NO_WRITE_CHECK = 1 << 3
};

/** This descriptor holds the options of gbt_hub_create(). */
typedef struct gbt_hub_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds the `GBT_HUB_` constants above. */
    uint32_t flags;
    /** This text picks the device for the contexts that the library makes. It is a UUID or a part of the
     * device's name, in any case. If no device matches, the attach gives GBT_ERROR_UNSUPPORTED. By default
     * the hub takes the device of its first device port or, before there is such a port, a device of the
     * fastest kind. */
    const char *device;
    /** This callback gets the hub's log. By default nothing is logged. */
    gbt_log_fn log;
    /** The log callback gets this pointer. */
    void *log_user;
    /** The hub never loads the drivers in this mask of GBT_API_BIT values, even for its own use. */
    uint32_t disabled_apis;
    /** Each wait on the CPU ends after this time, unless its port has another. The default is 10,000. */
    uint32_t timeout_ms;
} gbt_hub_desc;

/** Creates a hub with no ports. The call loads no driver.
 *
 * @param desc holds the options, or is NULL for the defaults.
 * @param hub receives the new hub.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_hub_create(const gbt_hub_desc *desc, gbt_hub **hub);

/** Releases every hold, waits for every port, and frees the hub with all that it owns. Destroy a hub before
 * the contexts that you attached to it.
 *
 * @param hub is the hub to destroy. NULL is ignored.
 * @errors GBT_ERROR_BUSY means that a port did not finish within its timeout, or that an OpenGL port's
 *   context is not current. The hub is then still usable. If the hub has several OpenGL contexts, first
 *   detach all but one.
 * @threads No other thread may be using the hub.
 * @blocking The call waits for the work of every port. */
GBT_EXPORT gbt_status gbt_hub_destroy(gbt_hub *hub);

/** Frees what destroyed resources have left, and runs the `done` callbacks that are due.
 *
 * Creating or destroying a resource does this too, and so does gbt_port_finish(). A thread of the library's
 * frees most objects by itself. You need this call only if your program makes no other call for a long time.
 * It then matters for callbacks, and for the objects of OpenGL, Direct3D 11 or your own VkDevice.
 *
 * @param hub is the hub to collect for.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this. OpenGL objects are freed only if their context is current.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_hub_collect(gbt_hub *hub);

/** This struct counts what a hub has and what it has done. The last five fields only grow. */
typedef struct gbt_counters {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The hub has this many ports. */
    uint32_t ports;
    /** This many resources are alive. */
    uint64_t resources;
    /** This many resources are destroyed and not yet freed. */
    uint64_t retired;
    /** The resources take this much memory, retired ones included. */
    uint64_t bytes_allocated;
    /** The library has copied or converted this many bytes, on the device or to and from the host. */
    uint64_t bytes_copied;
    /** The CPU has had to wait for a device this many times. */
    uint64_t host_waits;
    /** The library has put this many waits on devices' queues. */
    uint64_t gpu_waits;
    /** The library has made this many views. */
    uint64_t views_created;
    /** This many kernels, graphs and conversions ran on the library's CUDA stream instead of inline. */
    uint64_t stream_launches;
} gbt_counters;

/** Reads a hub's counters.
 *
 * @param hub is the hub to ask.
 * @param counters receives the counters.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_hub_get_counters(gbt_hub *hub, gbt_counters *counters);

/* ---- Ports ---- */

enum {
    /** A hub has at most this many ports, counting those that the library keeps for itself. One more attach
     * gives GBT_ERROR_UNSUPPORTED. */
    GBT_MAX_PORTS = 64
};

/** This struct describes a port. */
typedef struct gbt_port_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The port belongs to this API. */
    gbt_api api;
    /** Messages use this name for the port. The text lasts until the port is detached. */
    const char *label;
    /** The port works on this device. */
    gbt_device_info device;
    /** Each wait on the CPU for this port ends after this time. */
    uint32_t timeout_ms;
    /** This field is 1 if the port is lost and must be detached. */
    uint32_t lost;
} gbt_port_info;

/** Describes a port.
 *
 * @param port is the port to describe.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_port_get_info(gbt_port *port, gbt_port_info *info);

/** Waits until all the work that was submitted to a port has finished, and then frees what it can of
 * destroyed resources.
 *
 * @param port is the port to wait for.
 * @errors GBT_ERROR_BUSY is rare. It means that an earlier call failed, and left work on an adopted object
 *   that cannot be waited for yet.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The call waits for the port, up to the port's timeout. If objects were adopted from the port's
 *   context, it also waits for the library's own copies of them. */
GBT_EXPORT gbt_status gbt_port_finish(gbt_port *port);

/** Waits for a port, releases what it holds, and frees it. The last port of a context takes that context's
 * views with it.
 *
 * Resources keep their contents, by a last copy if need be. A resource loses its contents if its only memory
 * belongs to the port's context. That is so if the resource was adopted from the context, if Direct3D 11
 * allocated it, if there is no Vulkan driver, or if the hub had only ports on the CPU. It also loses them if
 * a device fails in the last copy. An acquire then gives GBT_ERROR_CONTENTS_LOST.
 *
 * @param port is the port to detach.
 * @errors GBT_ERROR_BUSY means that this is its context's last port, and that another port holds a resource
 *   that has memory of this context's, even as a copy. After any error the port is still attached, and you
 *   can try again. The port's holds may have been released if time or memory ran out, or if the other port
 *   acquired during the call.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The call waits for the port, and for other ports' use of the context's memory. Detaching the last
 *   port of a CUDA context waits for all of that context's work. */
GBT_EXPORT gbt_status gbt_port_detach(gbt_port *port);

/** Detaches a port whose context you have already destroyed, without calling its driver. Abandon every port
 * of a destroyed context before you make any other call. Resources that the port held for writing lose their
 * contents.
 *
 * The call acts like gbt_port_detach() if the context cannot be gone. That is so for a Vulkan device or an
 * OpenGL context that the library made, and for OpenCL and Direct3D, whose objects the library retains.
 *
 * @param port is the port to abandon.
 * @errors GBT_ERROR_BUSY has the same meaning as in gbt_port_detach(). Where the call acts like
 *   gbt_port_detach(), all of that call's errors can occur.
 * @threads No other thread may be using the port.
 * @blocking The call does not wait for the destroyed context, but it waits for other ports' use of that
 *   context's memory. Where the call acts like gbt_port_detach(), it waits as that call does. */
GBT_EXPORT gbt_status gbt_port_abandon(gbt_port *port);

/* ---- Resources ---- */

/** A usage is a mask of the `GBT_USAGE_` constants below. If the mask has no bit but GBT_USAGE_HOST_VISIBLE,
 * the resource gets every use that it can have. Copies work with any usage. */
typedef uint32_t gbt_usage;
enum {
    /** The buffer can be a vertex buffer. */
    GBT_USAGE_VERTEX = 1 << 0,
    /** The buffer can be an index buffer. */
    GBT_USAGE_INDEX = 1 << 1,
    /** The buffer can hold the arguments of indirect draws and dispatches. */
    GBT_USAGE_INDIRECT = 1 << 2,
    /** The buffer can be a uniform or constant buffer. */
    GBT_USAGE_UNIFORM = 1 << 3,
    /** The resource can be a storage buffer, a storage image or a CUDA surface. An sRGB or depth texture gets
     * only the CUDA surface. */
    GBT_USAGE_STORAGE = 1 << 4,
    /** Shaders can sample the texture, and CUDA can have a texture object of it. */
    GBT_USAGE_SAMPLED = 1 << 5,
    /** Graphics APIs can draw into the texture. */
    GBT_USAGE_RENDER_TARGET = 1 << 6,
    /** The CPU can work on the buffer or linear texture in place. Such memory is slower for the GPU. */
    GBT_USAGE_HOST_VISIBLE = 1 << 7
};

enum {
    /** A port that cannot share the memory gets a copy of its own, which an acquire refreshes when it is
     * stale. If a port can have no copy either, its acquire fails; if `ports` lists that port, the creation
     * fails. */
    GBT_RESOURCE_ALLOW_COPY = 1 << 0,
    /** The texture's rows lie a fixed pitch apart, so CUDA sees a pointer. The texture must be 2D, have one
     * level, and not be of a depth format. */
    GBT_RESOURCE_LINEAR = 1 << 1
};

/** Gives the name of a format.
 *
 * @param format is the format to name.
 * @return The static text is a name such as "rgba8-unorm", or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_format_name(gbt_format format);

/** Gives the name of a texture's shape.
 *
 * @param shape is the shape to name.
 * @return The static text is a name such as "2d-array", or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_shape_name(gbt_shape shape);

/** Gives the size of a format's texel.
 *
 * @param format is the format to measure.
 * @return The size is in bytes. It is 0 for an unknown format, and for a format with several planes.
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT uint32_t gbt_format_size(gbt_format format);

/** Describes a format.
 *
 * @param format is the format to describe.
 * @param info receives the description.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT means that no texture can have the format.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT gbt_status gbt_format_get_info(gbt_format format, gbt_format_info *info);

/** This descriptor says what buffer to create, and who will use it. */
typedef struct gbt_buffer_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** If the buffer holds elements, each has this many bytes. The stride must divide `size`. */
    uint32_t stride;
    /** The buffer has this many bytes. Native buffers are rounded up to a multiple of 4. */
    uint64_t size;
    /** The buffer has these uses. By default it has every use but GBT_USAGE_HOST_VISIBLE. */
    gbt_usage usage;
    /** This mask may hold GBT_RESOURCE_ALLOW_COPY. */
    uint32_t flags;
    /** Messages use this name for the buffer. */
    const char *label;
    /** Only these ports may use the resource. By default every port may. */
    gbt_port *const *ports;
    /** This is the length of `ports`. */
    uint32_t port_count;
    /** Ports of these APIs will attach later, and must be able to share the memory. The field is a mask of
     * GBT_API_BIT values. */
    uint32_t later_apis;
    /** This array adds an API's own flags, indexed by API. Only Vulkan has such flags: VkBufferUsageFlags. */
    uint32_t native_usage[GBT_API_SLOTS];
} gbt_buffer_desc;

/** This descriptor says what texture to create, and who will use it. Row 0 is the first row in every API. */
typedef struct gbt_texture_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The texels have this format. */
    gbt_format format;
    /** Level 0 has this many texels in a row. */
    uint32_t width;
    /** Level 0 has this many rows. A 1D shape may leave this 0. */
    uint32_t height;
    /** The texture has this shape. The default is GBT_SHAPE_2D. */
    gbt_shape shape;
    /** A 3D texture has this many slices. */
    uint32_t depth;
    /** An array has this many layers. Each cube counts as six. The default is 1, or 6 for cubes. */
    uint32_t layers;
    /** The texture has this many mip levels, or with GBT_ALL_LEVELS the whole chain. The default is 1. Each
     * level is half the size of the level before, rounded down. */
    uint32_t levels;
    /** This field must be 0 or 1, since multisampled textures are refused. */
    uint32_t samples;
    /** This field must be 0. */
    uint32_t reserved;
    /** The texture has these uses. By default it has every use but GBT_USAGE_HOST_VISIBLE. */
    gbt_usage usage;
    /** This mask holds GBT_RESOURCE_ALLOW_COPY and GBT_RESOURCE_LINEAR. */
    uint32_t flags;
    /** Messages use this name for the texture. */
    const char *label;
    /** Only these ports may use the resource. By default every port may. */
    gbt_port *const *ports;
    /** This is the length of `ports`. */
    uint32_t port_count;
    /** Ports of these APIs will attach later, and must be able to share the memory. The field is a mask of
     * GBT_API_BIT values. */
    uint32_t later_apis;
    /** This array adds an API's own flags, indexed by API. Only Vulkan has such flags: VkImageUsageFlags. */
    uint32_t native_usage[GBT_API_SLOTS];
} gbt_texture_desc;

/** Creates a buffer, filled with zeros, that all its ports can share. Attach the ports first.
 *
 * @param hub is the hub that will own the buffer.
 * @param desc describes the buffer.
 * @param buffer receives the new buffer, which has one reference.
 * @errors GBT_ERROR_UNSUPPORTED means that a port cannot share the buffer. GBT_ERROR_DEVICE_MISMATCH means
 *   that the ports are on different devices. The message gives the remedy.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call allocates, and does not wait for other resources' work unless memory has run out. */
GBT_EXPORT gbt_status gbt_buffer_create(gbt_hub *hub, const gbt_buffer_desc *desc, gbt_resource *buffer);

/** Creates a texture, filled with zeros, that all its ports can share. Attach the ports first.
 *
 * @param hub is the hub that will own the texture.
 * @param desc describes the texture.
 * @param texture receives the new texture, which has one reference.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT or GBT_ERROR_UNSUPPORTED means that no such texture can be made, or
 *   that a port cannot share it. GBT_ERROR_DEVICE_MISMATCH means that the ports are on different devices. The
 *   message gives the remedy.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call allocates, and does not wait for other resources' work unless memory has run out. */
GBT_EXPORT gbt_status gbt_texture_create(gbt_hub *hub, const gbt_texture_desc *desc, gbt_resource *texture);

/** Adds a reference to a resource. Drop each reference, the first included, with one gbt_resource_destroy().
 *
 * @param hub is the resource's hub.
 * @param resource is the resource to keep.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_resource_retain(gbt_hub *hub, gbt_resource resource);

/** Drops a reference to a resource. After the last reference the handle is stale, except to ports that still
 * hold the resource. The library frees the memory once no port holds the resource and the GPU is done with
 * it.
 *
 * @param hub is the resource's hub.
 * @param resource is the resource to drop.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_resource_destroy(gbt_hub *hub, gbt_resource resource);

/** Makes a port's view of a resource now, instead of at its first use. If the resource lists its ports, the
 * call adds this port to the list.
 *
 * @param port is the port that will use the resource.
 * @param resource is the resource to make a view of.
 * @errors GBT_ERROR_DEVICE_MISMATCH, GBT_ERROR_INCOMPATIBLE_FORMAT or GBT_ERROR_UNSUPPORTED means that the
 *   resource cannot reach this port.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The first call makes the view, which may import memory. On a registered route, that waits for the
 *   CUDA context's work. Later calls return at once. */
GBT_EXPORT gbt_status gbt_resource_register(gbt_port *port, gbt_resource resource);

/* ---- Access ---- */

/** An access mode says what a port does with a resource that it holds.
 *
 * Some reads count as writes, so no other port may hold the resource meanwhile. They are a read on a
 * registered route, a read of an adopted object that has a twin, a read of a texture that has a keyed mutex
 * or is in Direct3D 11, and a read in a state other than the default. On any driver but NVIDIA's or
 * lavapipe, a read of a texture through Vulkan or the host counts as a write too. */
typedef uint32_t gbt_access;
enum {
    GBT_NO_ACCESS = 0, /**< No resource is used. An acquire refuses this mode. */
    GBT_READ = 1,      /**< The port only reads. Other ports may read at the same time. */
    GBT_WRITE = 2,     /**< The port reads and writes, and no other port may hold the resource. */
    GBT_DISCARD = 3    /**< The port writes alone, and does not need the old contents. */
};

/** Begins a port's hold on some resources. The call takes all the resources or none.
 *
 * Work that you submit to the port afterwards runs after the last write of each resource. With GBT_WRITE or
 * GBT_DISCARD, that work also runs after every read since the last write.
 *
 * @param port is the port that takes the resources.
 * @param resources lists the resources, each once.
 * @param count is the length of `resources`.
 * @param access is GBT_READ, GBT_WRITE or GBT_DISCARD.
 * @errors GBT_ERROR_CONFLICT means that another port holds a resource and that one of the two holds counts as
 *   a write, or that you asked to write a subscriber's frame. GBT_ERROR_ALREADY_ACQUIRED means that this port
 *   holds a resource already. GBT_ERROR_CONTENTS_LOST means that only GBT_DISCARD can be given.
 *   GBT_ERROR_NOT_REGISTERED, GBT_ERROR_DEVICE_MISMATCH, GBT_ERROR_INCOMPATIBLE_FORMAT and
 *   GBT_ERROR_UNSUPPORTED mean that the port cannot use the resource in this way. GBT_ERROR_UNSUPPORTED is
 *   also given while a CUDA port's stream is capturing a graph.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current. So must the
 *   context that owns an OpenGL object, if this port maps or copies that object.
 * @blocking The call blocks only if the route's sync is GBT_SYNC_HOST, or while someone outside the hub has a
 *   keyed mutex. On a registered route, the first use also waits for the CUDA context's work. The call never
 *   waits for another port's release. */
GBT_EXPORT gbt_status gbt_acquire(gbt_port *port, const gbt_resource *resources, uint32_t count,
                                  gbt_access access);

/** This struct names one resource of an acquire or a submit, and says how the work uses it. */
typedef struct gbt_use {
    /** The work uses this resource. */
    gbt_resource resource;
    /** The mode is GBT_READ, GBT_WRITE or GBT_DISCARD. */
    gbt_access access;
    /** Your work expects the texture in this VkImageLayout or these D3D12_RESOURCE_STATES. The default is
     * GENERAL in Vulkan and COMMON in Direct3D 12, and a read in any other state counts as a write. Leave
     * this 0 for buffers and for other APIs. */
    uint32_t entry_state;
    /** Your work leaves the texture in this state. The default is `entry_state`. */
    uint32_t exit_state;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_use;

/** Begins a hold as gbt_acquire() does, with a mode and a state for each resource.
 *
 * @param port is the port that takes the resources.
 * @param uses lists the resources, each once, with their modes.
 * @param count is the length of `uses`.
 * @errors The errors of gbt_acquire() can occur.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The call blocks only where gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_acquire_uses(gbt_port *port, const gbt_use *uses, uint32_t count);

/** Ends a port's hold on some resources. The call gives back all the resources or none.
 *
 * The next port to acquire them is ordered after the work that you submitted to this port before the call.
 *
 * @param port is the port that holds the resources.
 * @param resources lists the resources, each once.
 * @param count is the length of `resources`.
 * @errors GBT_ERROR_NOT_ACQUIRED means that the port does not hold one of the resources.
 *   GBT_ERROR_UNSUPPORTED means that a CUDA port's stream is capturing a graph.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current. So must the
 *   context that owns an OpenGL object, if this port maps that object.
 * @blocking The call blocks only on an OpenGL port whose driver shares no semaphores, where it waits for the
 *   port's work. */
GBT_EXPORT gbt_status gbt_release(gbt_port *port, const gbt_resource *resources, uint32_t count);

/* ---- Queries ---- */

/** A resource's kind is GBT_KIND_BUFFER or GBT_KIND_TEXTURE. */
typedef uint32_t gbt_resource_kind;
enum {
    GBT_KIND_BUFFER = 1, /**< The resource is a buffer. */
    GBT_KIND_TEXTURE = 2 /**< The resource is a texture. */
};

/** This struct describes a resource. */
typedef struct gbt_resource_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This field tells a buffer from a texture. */
    gbt_resource_kind kind;
    /** The contents have this many bytes. A texture counts as packed, with all its planes, levels and layers.
     */
    uint64_t size;
    /** The driver took this many bytes for the resource. */
    uint64_t allocation_size;
    /** A buffer's elements have this many bytes, if its descriptor said so. */
    uint32_t stride;
    /** A texture has this format. */
    gbt_format format;
    /** A texture's level 0 has this many texels in a row. */
    uint32_t width;
    /** A texture's level 0 has this many rows. */
    uint32_t height;
    /** A texture has this shape. */
    gbt_shape shape;
    /** A 3D texture has this many slices. */
    uint32_t depth;
    /** A texture has this many layers. */
    uint32_t layers;
    /** A texture has this many mip levels. */
    uint32_t levels;
    /** The resource has these uses. A default use is left out if the graphics driver lacks it for such a
     * resource. */
    gbt_usage usage;
    /** This mask holds GBT_RESOURCE_ALLOW_COPY and GBT_RESOURCE_LINEAR. */
    uint32_t flags;
    /** This API allocated the memory. The field is GBT_API_NONE while the memory is lost. */
    gbt_api allocator;
    /** The descriptor named these APIs as attaching later. */
    uint32_t later_apis;
    /** Messages use this name for the resource. */
    char label[64];
} gbt_resource_info;

/** Describes a resource.
 *
 * @param hub is the resource's hub.
 * @param resource is the resource to describe.
 * @param info receives the description.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_resource_get_info(gbt_hub *hub, gbt_resource resource, gbt_resource_info *info);

/** Gives the distance between the rows of a linear texture, as a port sees it.
 *
 * @param port is a port that shares the texture's memory.
 * @param texture is a texture that has GBT_RESOURCE_LINEAR.
 * @param plane is the plane to ask about, which is 0 for most formats.
 * @return The pitch is in bytes.
 * @errors On failure, the call returns 0 and sets gbt_last_error().
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT uint64_t gbt_texture_row_pitch(gbt_port *port, gbt_resource texture, uint32_t plane);

/** This struct names a port that holds a resource. */
typedef struct gbt_holder {
    gbt_port *port;    /**< This port holds the resource. */
    gbt_access access; /**< The port holds the resource in this mode. */
    uint32_t reserved; /**< This field must be 0. */
} gbt_holder;

/** Lists the ports that hold a resource.
 *
 * @param hub is the resource's hub.
 * @param resource is the resource to ask about.
 * @param holders receives up to `capacity` holders.
 * @param capacity is the length of `holders`.
 * @param count receives the number of holders, which may be more than `capacity`.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_resource_get_holders(gbt_hub *hub, gbt_resource resource, gbt_holder *holders,
                                               uint32_t capacity, uint32_t *count);

/** A memory route says how a resource's contents reach a port. The values run from best to worst. */
typedef uint32_t gbt_memory_route;
enum {
    /** Both APIs work on one allocation. */
    GBT_MEMORY_SHARED = 1,
    /** CUDA maps an OpenGL or Direct3D 11 object at each acquire. */
    GBT_MEMORY_REGISTERED = 2,
    /** The contents are copied on the device, or from one device straight to another. */
    GBT_MEMORY_DEVICE_COPY = 3,
    /** The contents pass through host memory. */
    GBT_MEMORY_HOST_COPY = 4
};

/** A sync route says who waits in a hand-off. The values run from best to worst. */
typedef uint32_t gbt_sync_route;
enum {
    GBT_SYNC_INLINE = 1, /**< A kernel runs in the port's own queue, so there is no hand-off. */
    GBT_SYNC_GPU = 2,    /**< The device waits, and the CPU goes on. */
    GBT_SYNC_HOST = 3    /**< The CPU waits. */
};

/** Gives the name of a memory route.
 *
 * @param memory is the route to name.
 * @return The static text is "shared", "registered", "device-copy", "host-copy" or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_memory_route_name(gbt_memory_route memory);

/** Gives the name of a sync route.
 *
 * @param sync is the route to name.
 * @return The static text is "inline", "gpu", "host" or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_sync_route_name(gbt_sync_route sync);

/** This struct says how a resource passes from one port to another, and why no better route is possible. */
typedef struct gbt_route {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** The contents reach the second port by this route. */
    gbt_memory_route memory;
    /** This route says who waits for the first port. */
    gbt_sync_route sync;
    /** This field must be 0. */
    uint32_t reserved;
    /** This text says why the memory is not shared, and gives the remedy. It is empty if the memory is
     * shared. */
    char memory_reason[512];
    /** This text says why the CPU waits or, for a launch, why the kernel is not inline. It is empty if the
     * route is the best one. */
    char sync_reason[512];
} gbt_route;

/** Tells how a resource passes from one port to another. The call imports nothing.
 *
 * @param from is the port that releases.
 * @param to is the port that acquires next.
 * @param resource is the resource to ask about.
 * @param route receives the route.
 * @errors If there is no route, the call gives the error that an acquire would give.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_resource_get_route(gbt_port *from, gbt_port *to, gbt_resource resource,
                                             gbt_route *route);

/** Tells the route that a buffer would have, without creating the buffer.
 *
 * @param from is the port that releases.
 * @param to is the port that acquires next.
 * @param desc describes the buffer.
 * @param route receives the route.
 * @errors The call gives the error that gbt_buffer_create() would give, short of running out of memory. If
 *   there would be no route, the call gives the error that an acquire would give.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_buffer_query(gbt_port *from, gbt_port *to, const gbt_buffer_desc *desc,
                                       gbt_route *route);

/** Tells the route that a texture would have, without creating the texture.
 *
 * @param from is the port that releases.
 * @param to is the port that acquires next.
 * @param desc describes the texture.
 * @param route receives the route.
 * @errors The call gives the error that gbt_texture_create() would give, short of running out of memory. If
 *   there would be no route, the call gives the error that an acquire would give.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_texture_query(gbt_port *from, gbt_port *to, const gbt_texture_desc *desc,
                                        gbt_route *route);

#ifdef __cplusplus
}
#endif
#endif
