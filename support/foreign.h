/* Objects as an engine would have made them, to be adopted. A `texture` is given with every field filled in;
 * where it is NULL, the object is a buffer of `size` bytes. */
#pragma once

#include "support/vk.h"

typedef enum placement {
    IN_PLAIN_MEMORY, /* not exportable */
    IN_DEDICATED_MEMORY,
    IN_A_BLOCK, /* at an offset */
    UNBOUND     /* exportable, for the caller to bind */
} placement;

typedef struct vk_object {
    vk_gpu gpu;
    VkBuffer buffer;
    VkImage image;
    VkBufferCreateInfo buffer_info;
    VkImageCreateInfo image_info;
    VkExternalMemoryBufferCreateInfo external_buffer;
    VkExternalMemoryImageCreateInfo external_image;
    VkMemoryRequirements needs;
    gbt_vulkan_memory memory;
    bool owns_memory;
} vk_object;

/* An image can be copied and sampled, and has `more_usage`. NULL if the driver has no such image. */
vk_object *vk_object_create(gbt_port *port, const gbt_texture_desc *texture, uint64_t size, placement place,
                            VkFlags more_usage);
/* Exportable memory that suits the object; it is not bound. */
gbt_vulkan_memory vk_object_block(const vk_object *object, uint64_t size, bool dedicated);
void vk_object_bind(vk_object *object, gbt_vulkan_memory memory, uint64_t offset);
/* An image's contents are given up. */
gbt_status vk_object_adopt(gbt_port *port, const vk_object *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource);
void vk_object_destroy(void *object);

/* Gives 0 if OpenGL has no such texture. */
uint32_t gl_object_create(const gbt_texture_desc *texture, uint64_t size);
/* These two take the name as a pointer, as a gbt_done_fn does. */
void gl_buffer_destroy(void *name);
void gl_texture_destroy(void *name);

typedef struct cu_object {
    struct CUctx_st *context;
    uint64_t pointer;
    uint64_t size;
    placement place;
} cu_object;

/* From cuMemAlloc if it is IN_PLAIN_MEMORY, else from cuMemCreate. Only with HAVE_CUDA. */
cu_object *cu_object_create(gbt_port *port, uint64_t size, placement place);
void cu_object_destroy(void *object);
