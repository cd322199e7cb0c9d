/** @file
 * This header declares what the calls that adopt an object have in common. The calls themselves are in each
 * API's header.
 *
 * Adopting makes a resource of a buffer or texture that you already have. It counts as a write by the
 * adopting port, and covers the work that was submitted to that port so far. From then on the port must
 * acquire and release the resource like any other, and its view is your own object. The object stays yours.
 * Keep it, with its size and storage unchanged, until the `done` callback has run.
 *
 * If you adopt an object that is still adopted, you get one more reference to the same resource, and only the
 * descriptor's `done` is used. Such an adoption does not count as a write. You may also adopt an object again
 * after destroying its resource, even before `done` has run. You then get a new handle. Except in OpenGL, the
 * usage and flags must be the same as before, or the call gives GBT_ERROR_BUSY. The call also gives that
 * error while a port still holds the destroyed resource.
 *
 * Any adoption gives GBT_ERROR_DEVICE_MISMATCH if a port that must share the object is on another device. */
#ifndef GPUBATON_ADOPT_H
#define GPUBATON_ADOPT_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A `done` callback tells you that the library has finished with an adopted object, and gets the
 * descriptor's `user`.
 *
 * The callback runs once for each adoption that succeeded. It runs when the resource is destroyed and the GPU
 * is done with it, or when the last port of the object's context is detached. It always runs inside a call of
 * yours to the library and, for an OpenGL object, while the object's context is current. A Vulkan object that
 * is shared in place first needs a release, a submit or a finish on the adopting port. The callback may
 * destroy the object, and must not call the library. */
typedef void (*gbt_done_fn)(void *user);

enum {
    /** You accept that an export gives the other process the whole allocation that the object lies in.
     * Without this flag, an object that does not fill its allocation cannot be exported. */
    GBT_ADOPT_EXPORT_WHOLE_BLOCK = 1 << 16,
    /** Other resources overlap the object, and you order their holds yourself. Validation then does not take
     * their writes for writes outside a hold. The flag also works when you adopt an object again. */
    GBT_ADOPT_ALIASED = 1 << 17
};

/** This descriptor holds the options of an adoption. */
typedef struct gbt_adopt_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** If a buffer holds elements, each has this many bytes. */
    uint32_t stride;
    /** The other ports' views have these uses. GBT_USAGE_HOST_VISIBLE is refused. */
    gbt_usage usage;
    /** This mask holds the GBT_ADOPT flags and GBT_RESOURCE_ALLOW_COPY. With the latter, an object
     * that cannot be shared gets a twin, which is a copy that can be shared. Your port's queue copies to the
     * twin in each release of a write, and from the twin in an acquire that finds your object stale. Other
     * ports can only read the twin of a multisampled object, or of depth that is widened to floats. */
    uint32_t flags;
    /** Messages use this name for the resource. */
    const char *label;
    /** Only these ports and the adopting port may use the resource. By default every port may. */
    gbt_port *const *ports;
    /** This is the length of `ports`. */
    uint32_t port_count;
    /** Ports of these APIs will attach later, and must be able to share the memory. The field is a mask of
     * GBT_API_BIT values. */
    uint32_t later_apis;
    /** This callback runs when you may destroy the object. It may be NULL. */
    gbt_done_fn done;
    /** The callback gets this pointer. */
    void *user;
    /** The Vulkan or Direct3D texture has this shape. Those APIs do not tell a 2D texture from an array of
     * one layer, or a cube from an array of six. By default the library infers the shape from the object. */
    gbt_shape shape;
    /** This field must be 0. */
    uint32_t reserved;
    /** If a Direct3D 11 object has a keyed mutex, each hold takes the mutex with this key. */
    uint64_t acquire_key;
    /** Each hold gives that mutex back with this key. */
    uint64_t release_key;
    /** The texels of a typeless Direct3D texture are read in this format, which must be of the texture's
     * family. For any other texture, leave the field 0 or give the texture's own format. */
    gbt_format format;
    /** This field must be 0. */
    uint32_t reserved_2;
} gbt_adopt_desc;

#ifdef __cplusplus
}
#endif
#endif
