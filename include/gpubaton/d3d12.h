/* The Direct3D 12 port: on Windows, and on Linux through libvkd3d. <d3d12.h> need not be included.
 *
 * States: between holds a resource is in D3D12_RESOURCE_STATE_COMMON. A gbt_use of a texture may name the
 * D3D12_RESOURCE_STATES that your work starts in (0: COMMON) and leaves (0: the same), for all its
 * subresources. A read in another state than COMMON counts as a write. A buffer is promoted from COMMON and
 * decays to it by itself, as is everything on a copy queue, so their states are 0. */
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

/* As an exit_state, where 0 would mean the entry_state. */
#define GBT_D3D12_STATE_COMMON 0x80000000U

enum {
    GBT_D3D12_MAKE_DEVICE = 1 << 0 /* and a direct queue; they live as long as the port */
};

typedef struct gbt_d3d12_desc {
    uint32_t struct_size;
    uint32_t flags;                   /* GBT_D3D12_* */
    struct ID3D12CommandQueue *queue; /* direct, compute or copy. It gives the device; both are retained. */
    const char *device;               /* with GBT_D3D12_MAKE_DEVICE: part of a name; default: the hub's */
    const char *label;
    uint32_t timeout_ms;
    uint32_t reserved;
} gbt_d3d12_desc;

GBT_EXPORT gbt_status gbt_d3d12_attach(gbt_hub *hub, const gbt_d3d12_desc *desc, gbt_port **port);

/* None of these adds a reference. Views never change, and can be fetched without holding the resource. Each
 * returns NULL and sets the error if it fails. */
GBT_EXPORT struct ID3D12Device *gbt_d3d12_device(gbt_port *port);
GBT_EXPORT struct ID3D12CommandQueue *gbt_d3d12_queue(gbt_port *port);
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_buffer(gbt_port *port, gbt_resource buffer);
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_texture(gbt_port *port, gbt_resource texture);
GBT_EXPORT struct ID3D12Resource *gbt_d3d12_plane(gbt_port *port, gbt_resource texture, uint32_t plane);

typedef struct gbt_d3d12_submit_desc {
    uint32_t struct_size;
    uint32_t use_count;
    const gbt_use *uses;
    struct ID3D12CommandList *const *lists; /* closed */
    uint32_t list_count;
    uint32_t reserved;
} gbt_d3d12_submit_desc;

/* gbt_acquire_uses, your lists and gbt_release, with one ExecuteCommandLists; a twin's copy takes a second.
 */
GBT_EXPORT gbt_status gbt_d3d12_submit(gbt_port *port, const gbt_d3d12_submit_desc *desc);

/* What an ID3D12Resource does not tell. */
typedef struct gbt_d3d12_object {
    uint32_t struct_size;
    uint32_t state; /* of a texture, after the work submitted so far; it is given back in COMMON */
    struct ID3D12Resource *resource;
    struct ID3D12Heap *heap; /* if it is placed, */
    uint64_t heap_offset;    /* and where */
} gbt_d3d12_object;

/* See adopt.h. To be shared, it or its heap needs D3D12_HEAP_FLAG_SHARED. The library holds a reference until
 * `done`. */
GBT_EXPORT gbt_status gbt_d3d12_adopt(gbt_port *port, const gbt_d3d12_object *object,
                                      const gbt_adopt_desc *desc, gbt_resource *resource);

/* Makes a gbt_fence that has the same value as yours, which needs D3D12_FENCE_FLAG_SHARED. Like an imported
 * one, it can be waited for before its signal is submitted. */
GBT_EXPORT gbt_status gbt_d3d12_adopt_fence(gbt_port *port, struct ID3D12Fence *object, const char *label,
                                            gbt_fence **fence);

#ifdef __cplusplus
}
#endif
#endif
