/* Resources that another hub or process can use too. The access rule ends at the hub: order the two sides
 * yourself, with fences (fence.h) or with gbt_port_finish, and keep each use inside an acquire and a release.
 */
#ifndef GPUBATON_SHARE_H
#define GPUBATON_SHARE_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A file descriptor. What an export gives is yours to close; an import duplicates what it is given. */
typedef int64_t gbt_os_handle;

enum {
    GBT_SHARED_RESOURCE_VERSION = 1
};

typedef struct gbt_shared_memory {
    uint64_t size; /* of the whole allocation */
    uint64_t offset;
    uint64_t row_pitch;  /* of a linear texture, */
    uint64_t row_offset; /* whose first row is this far past `offset` */
    uint32_t type;       /* Vulkan's memoryTypeIndex, or UINT32_MAX for memory that CUDA allocated */
    uint32_t dedicated;
    /* What a VkImage or VkBuffer on it must repeat, where not 0: its usage, flags and list of view formats.
     */
    uint32_t vulkan_usage;
    uint32_t vulkan_flags;
    uint32_t vulkan_formats[4];
} gbt_shared_memory;

/* 384 bytes with no pointers and no padding, to be sent as they are. What does not apply is 0. */
typedef struct gbt_shared_resource {
    uint32_t version;
    uint32_t handle_count; /* one for each plane */
    uint8_t device_uuid[16];
    uint8_t driver_uuid[16];
    uint64_t size; /* of a buffer */
    gbt_resource_kind kind;
    uint32_t stride;
    uint32_t padding; /* bytes by which a native buffer is longer */
    gbt_format format;
    gbt_shape shape;
    uint32_t width, height, depth, layers, levels;
    gbt_usage usage; /* as in a descriptor */
    uint32_t flags;  /* GBT_RESOURCE_LINEAR, or 0 */
    uint32_t reserved[8];
    gbt_shared_memory memory[GBT_MAX_PLANES];
} gbt_shared_resource;

/* Fills the description, and `handle_count` handles. Blocks until the library's own writes (the first zeros,
 * the host port's) are done. A resource that keeps copies cannot be exported, and one that is exported makes
 * none and does not go back to its pool. The memory lives until every side has let go of it. */
GBT_EXPORT gbt_status gbt_resource_export(gbt_hub *hub, gbt_resource resource,
                                          gbt_shared_resource *description,
                                          gbt_os_handle handles[GBT_MAX_PLANES]);

typedef struct gbt_resource_import_desc {
    uint32_t struct_size;
    uint32_t handle_count;
    const gbt_os_handle *handles;
    const gbt_shared_resource *description;
    const char *label;
    gbt_port *const *ports; /* the only ports that may use it; by default, all */
    uint32_t port_count;
    uint32_t reserved;
} gbt_resource_import_desc;

/* Every field of the description is checked, and that the resource fits in the memory that it states. A port
 * on another device is GBT_ERROR_DEVICE_MISMATCH. It needs a Vulkan driver. */
GBT_EXPORT gbt_status gbt_resource_import(gbt_hub *hub, const gbt_resource_import_desc *desc,
                                          gbt_resource *resource);

#ifdef __cplusplus
}
#endif
#endif
