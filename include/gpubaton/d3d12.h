/** @file
 * This header declares the Direct3D 12 port, which is one command queue. It works on Windows, and on Linux
 * through libvkd3d.
 *
 * You need not include `<d3d12.h>`. No accessor adds a reference. A view never changes, and you can fetch it
 * without holding the resource.
 *
 * Between holds, a resource is in D3D12_RESOURCE_STATE_COMMON. A texture's gbt_use may name the state that
 * your work starts in and the state that it leaves, for all subresources. A read in any state but COMMON
 * counts as a write. Leave both states 0 for a buffer and on a copy queue, where Direct3D promotes and decays
 * the state by itself. */
#ifndef GPUBATON_D3D12_H
#define GPUBATON_D3D12_H

#include <gpubaton/adopt.h>
#include <gpubaton/fence.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ID3D12CommandList;
struct ID3D12CommandQueue;
struct ID3D12Device;
struct ID3D12Fence;
struct ID3D12Heap;
struct ID3D12Resource;

/** As an `exit_state`, this value means COMMON. A value of 0 would mean the `entry_state`. */
#define GBT_D3D12_STATE_COMMON 0x80000000U

enum {
    /** The library makes a device and a direct queue, which live as long as the port. */
    GBT_D3D12_MAKE_DEVICE = 1 << 0
};

/** This descriptor says which Direct3D 12 queue to attach. Give either a queue or GBT_D3D12_MAKE_DEVICE. */
typedef struct gbt_d3d12_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask may hold GBT_D3D12_MAKE_DEVICE. */
    uint32_t flags;
    /** The port is this direct, compute or copy queue. The library retains the queue and its device. */
    struct ID3D12CommandQueue *queue;
    /** With GBT_D3D12_MAKE_DEVICE, this part of a name picks the GPU. The default is the hub's device. */
    const char *device;
    /** Messages use this name for the port. */
    const char *label;
    /** Each wait on the CPU for this port ends after this time. The default is the hub's timeout. */
    uint32_t timeout_ms;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_d3d12_desc;

/** Attaches a Direct3D 12 command queue as a port.
 *
 * @param hub is the hub that gets the port.
 * @param desc names the queue, or asks the library to make a device.
 * @param port receives the new port.
 * @errors GBT_ERROR_UNSUPPORTED means that the system has neither Direct3D 12 nor vkd3d.
 *   GBT_ERROR_DEVICE_MISMATCH means that Direct3D does not offer the hub's device.
 * @threads Any thread may call this.
 * @blocking The call starts drivers and tries their imports, which takes time, so attach at start-up. */
GBT_EXPORT gbt_status gbt_d3d12_attach(gbt_hub *hub, const gbt_d3d12_desc *desc, gbt_port **port);

/** Gives a port's Direct3D 12 device.
 *
 * @param port is a Direct3D 12 port.
 * @return The result is an ID3D12Device.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct ID3D12Device *gbt_d3d12_device(gbt_port *port);

/** Gives a port's command queue. Submit your work to this queue.
 *
 * @param port is a Direct3D 12 port.
 * @return The result is an ID3D12CommandQueue.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT struct ID3D12CommandQueue *gbt_d3d12_queue(gbt_port *port);

/** Gives the ID3D12Resource of a buffer.
 *
 * @param port is a Direct3D 12 port.
 * @param buffer is the buffer.
 * @return The result is an ID3D12Resource.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_buffer(gbt_port *port, gbt_resource buffer);

/** Gives the ID3D12Resource of a texture that has one plane.
 *
 * @param port is a Direct3D 12 port.
 * @param texture is the texture.
 * @return The result is an ID3D12Resource.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_texture(gbt_port *port, gbt_resource texture);

/** Gives the ID3D12Resource of one plane of a texture. Each plane is a resource of its own.
 *
 * @param port is a Direct3D 12 port.
 * @param texture is the texture.
 * @param plane is the plane, counted from 0.
 * @return The result is an ID3D12Resource.
 * @errors On failure, the call returns NULL and sets gbt_last_error().
 * @threads Only one thread at a time may use the port.
 * @blocking The first call makes the view, which may import memory. Later calls return at once. */
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_plane(gbt_port *port, gbt_resource texture, uint32_t plane);

/** This descriptor holds the arguments of gbt_d3d12_submit(). */
typedef struct gbt_d3d12_submit_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This is the length of `uses`. */
    uint32_t use_count;
    /** The command lists use these resources, which the port must not hold already. */
    const gbt_use *uses;
    /** The queue runs these command lists, which must be closed. */
    struct ID3D12CommandList *const *lists;
    /** This is the length of `lists`. */
    uint32_t list_count;
    /** This field must be 0. */
    uint32_t reserved;
} gbt_d3d12_submit_desc;

/** Acquires resources, runs your command lists and releases the resources, with one ExecuteCommandLists.
 * Copying to the twin of an adopted object takes a second one.
 *
 * @param port is a Direct3D 12 port.
 * @param desc lists the resources and the command lists.
 * @errors The errors of gbt_acquire() can occur.
 * @threads Only one thread at a time may use the port.
 * @blocking The call blocks only where gbt_acquire() would. */
GBT_EXPORT gbt_status gbt_d3d12_submit(gbt_port *port, const gbt_d3d12_submit_desc *desc);

/** This descriptor names an ID3D12Resource to adopt, with the facts that the resource itself does not tell.
 */
typedef struct gbt_d3d12_object {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** A texture is in this state after the work that was submitted so far. You get the texture back in
     * COMMON. */
    uint32_t state;
    /** This is your buffer or texture. */
    struct ID3D12Resource *resource;
    /** A placed resource lies in this heap. Leave this NULL for a committed resource. */
    struct ID3D12Heap *heap;
    /** A placed resource lies at this offset in its heap. */
    uint64_t heap_offset;
} gbt_d3d12_object;

/** Adopts a Direct3D 12 buffer or texture, by the rules of adopt.h. Other APIs can share the object in place
 * if it or its heap has D3D12_HEAP_FLAG_SHARED. The library holds a reference to the object until `done`.
 *
 * @param port is a port of the object's device.
 * @param object names your resource.
 * @param desc holds the options, or is NULL for the defaults.
 * @param resource receives the new resource.
 * @errors GBT_ERROR_UNSUPPORTED or GBT_ERROR_INCOMPATIBLE_FORMAT means that a port cannot share the object,
 *   and the message gives the remedy. GBT_ERROR_DEVICE_MISMATCH means that the object belongs to another
 *   device than the port.
 * @threads Only one thread at a time may use the port.
 * @blocking The call blocks only where gbt_release() would. */
GBT_EXPORT gbt_status gbt_d3d12_adopt(gbt_port *port, const gbt_d3d12_object *object,
                                      const gbt_adopt_desc *desc, gbt_resource *resource);

/** Makes a fence that always has the same value as your ID3D12Fence. As with an imported fence, a port can
 * wait for a value before its signal is submitted.
 *
 * @param port is a port of the fence's device.
 * @param object is your fence, which must have D3D12_FENCE_FLAG_SHARED.
 * @param label names the fence in messages, or is NULL.
 * @param fence receives the new fence.
 * @errors GBT_ERROR_UNSUPPORTED means that the fence cannot be shared, as is always so under vkd3d.
 *   GBT_ERROR_DEVICE_MISMATCH means that the object belongs to another device than the port.
 * @threads Only one thread at a time may use the port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_d3d12_adopt_fence(gbt_port *port, struct ID3D12Fence *object, const char *label,
                                            gbt_fence **fence);

#ifdef __cplusplus
}
#endif
#endif
