/* Fences, for work that you order yourself: a value that starts at 0 and only grows. Any port can signal it
 * or wait for it; the host port stands for the CPU. A fence may be used from any thread, and goes with its
 * hub. */
#ifndef GPUBATON_FENCE_H
#define GPUBATON_FENCE_H

#include <gpubaton/share.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_fence gbt_fence;

enum {
    /* It can be exported. That needs a driver that shares timeline semaphores. */
    GBT_FENCE_EXPORTABLE = 1 << 0
};

typedef struct gbt_fence_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_FENCE_* */
    const char *label;
    gbt_port *port; /* an exportable fence is on this port's device; default: the hub's */
} gbt_fence_desc;

/* `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_fence_create(gbt_hub *hub, const gbt_fence_desc *desc, gbt_fence **fence);

/* Signals and waits that are queued stay in force. No other thread may be using the fence. NULL is ignored.
 */
GBT_EXPORT gbt_status gbt_fence_destroy(gbt_fence *fence);

/* Sets the value once the port's work so far is done, and the signal before this one: the port waits for
 * that, so the host port may block. A value that is not above every earlier one is GBT_ERROR_OUT_OF_ORDER. */
GBT_EXPORT gbt_status gbt_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value);

/* The port's later work runs once the fence has at least `value`. The host port blocks, up to its timeout, as
 * does a port that shares no semaphore with the signaller. For a device port, a value that nobody has
 * submitted is GBT_ERROR_OUT_OF_ORDER, unless the fence was exported or imported. */
GBT_EXPORT gbt_status gbt_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value);

/* The value reached so far. It never blocks. */
GBT_EXPORT gbt_status gbt_fence_get_value(gbt_fence *fence, uint64_t *value);

enum {
    GBT_SHARED_FENCE_VERSION = 2
};

/* 64 bytes with no pointers and no padding. The handle is a Vulkan timeline semaphore's opaque one. */
typedef struct gbt_shared_fence {
    uint32_t version;
    uint32_t exporter[4]; /* by which an importer learns that the exporter is gone; zeros for no way */
    uint32_t reserved[3];
    uint8_t device_uuid[16];
    uint8_t driver_uuid[16];
} gbt_shared_fence;

GBT_EXPORT gbt_status gbt_fence_export(gbt_fence *fence, gbt_shared_fence *description,
                                       gbt_os_handle *handle);

typedef struct gbt_fence_import_desc {
    uint32_t struct_size;
    uint32_t reserved;
    gbt_os_handle handle;
    const gbt_shared_fence *description;
    const char *label;
} gbt_fence_import_desc;

GBT_EXPORT gbt_status gbt_fence_import(gbt_hub *hub, const gbt_fence_import_desc *desc, gbt_fence **fence);

/* Once every other process that had the fence is gone, a wait for a value that never came is
 * GBT_ERROR_PEER_LOST, and the library lets such waits through on the devices' queues. It sees that by
 * itself, except for a peer in another PID namespace, or one that does not use gpubaton. For those, call
 * this: `connection` is a socket or pipe whose far end only the peer holds. The fence keeps a duplicate, and
 * never reads it. */
GBT_EXPORT gbt_status gbt_fence_watch_peer(gbt_fence *fence, gbt_os_handle connection);

#ifdef __cplusplus
}
#endif
#endif
