/* What every API's gbt_*_adopt_* call has in common. The calls are in the APIs' own headers.
 *
 * Adopting makes a resource of an object of yours. It counts as a write by the port, covering the work that
 * was submitted to it so far. From then on that port acquires like any other, and its view is your object.
 * The object stays yours: keep it, unchanged in size and storage, until `done` is called.
 *
 * Adopting an object that is still adopted adds a reference to the same resource. Of the descriptor, only
 * `done` then counts. One that was destroyed, and whose `done` is yet to come, is adopted anew; except in
 * OpenGL, if its usage or flags would change, that is GBT_ERROR_BUSY. */
#ifndef GPUBATON_ADOPT_H
#define GPUBATON_ADOPT_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Called once for each adoption that succeeded, when the resource is destroyed and the GPU is done with it,
 * or when the last port of the object's context is detached. It runs inside a call to the library, for an
 * OpenGL object where its context is current. It may destroy the object, and must not call the library. */
typedef void (*gbt_done_fn)(void *user);

enum {
    /* An export gives the other process all of the allocation that the object lies in. Without this flag, an
     * object that does not fill its allocation cannot be exported. */
    GBT_ADOPT_EXPORT_WHOLE_BLOCK = 1 << 16
};

typedef struct gbt_adopt_desc {
    uint32_t struct_size;
    uint32_t stride; /* of a buffer */
    gbt_usage usage; /* for the other ports' views; not GBT_USAGE_HOST_VISIBLE */
    /* With GBT_RESOURCE_ALLOW_COPY, an object that cannot be shared gets a twin that can. Your port's queue
     * copies to it in each release of a write, and from it in an acquire that finds your object stale.
     * GBT_ADOPT_EXPORT_WHOLE_BLOCK goes here too. */
    uint32_t flags;
    const char *label;
    gbt_port *const *ports; /* the only ports that may use it, besides yours; by default, all */
    uint32_t port_count;
    uint32_t later_apis;
    gbt_done_fn done;
    void *user;
    /* For a Vulkan or Direct3D texture, which does not tell an array of one layer, or one of six, from a 2D
     * texture or a cube. */
    gbt_shape shape;
    uint32_t reserved;
} gbt_adopt_desc;

#ifdef __cplusplus
}
#endif
#endif
