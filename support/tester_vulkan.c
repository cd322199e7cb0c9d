#include <string.h>

#include "support/tester.h"
#include "support/vk.h"

typedef struct vulkan_state {
    tester base;
    vk_gpu gpu;
    VkPipeline pipelines[KERNEL_COUNT];
    vk_host_buffer snapshot;
    VkCommandBuffer pending[VK_GPU_SETS];
    uint32_t pending_count;
} vulkan_state;

static tester *open_tester(gbt_port *port) {
    vulkan_state *own = allocate(sizeof *own);
    vk_gpu_open_with(&own->gpu, port, VK_FILTER_NEAREST); /* integer formats have no other */
    for (size_t i = 0; i <= KERNEL_SPIN; i++)
        own->pipelines[i] = vk_compute_pipeline(&own->gpu, tester_shaders[i]);
    return &own->base;
}

static void close_tester(tester *self) {
    vulkan_state *own = (vulkan_state *)self;
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        vk.DestroyPipeline(own->gpu.device, own->pipelines[i], NULL);
    vk_host_buffer_destroy(&own->gpu, &own->snapshot);
    vk_gpu_close(&own->gpu);
}

static void resize_snapshot(tester *self, uint64_t size) {
    vulkan_state *own = (vulkan_state *)self;
    vk_host_buffer_destroy(&own->gpu, &own->snapshot);
    own->snapshot = vk_host_buffer_create(&own->gpu, size);
}

static void finish(tester *self) {
    vulkan_state *own = (vulkan_state *)self;
    vk_finish(&own->gpu);
    if (own->pending_count)
        vk.FreeCommandBuffers(own->gpu.device, own->gpu.pool, own->pending_count, own->pending);
    VK(ResetDescriptorPool, own->gpu.device, own->gpu.descriptors, 0);
    own->pending_count = 0;
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    vulkan_state *own = (vulkan_state *)self;
    if (own->pending_count == VK_GPU_SETS)
        finish(self);
    vk_bindings bindings = {.second = own->snapshot.buffer};
    if (tester_binds_buffer(kernel))
        bindings.first = gbt_vulkan_buffer(self->port, resource);
    else if (kernel == KERNEL_FILL_TEXTURE)
        bindings.storage = gbt_vulkan_part_view(self->port, resource, args->plane, args->level, args->layer);
    else if (kernel == KERNEL_READ_TEXTURE)
        bindings.sampled = gbt_vulkan_image_view(self->port, resource);
    else if (kernel > KERNEL_SPIN)
        bindings.sampled = gbt_vulkan_part_view(self->port, resource, args->plane, args->level, args->layer);
    if (!own->pipelines[kernel])
        own->pipelines[kernel] = vk_compute_pipeline(&own->gpu, tester_shaders[kernel]);
    VkDescriptorSet set = vk_descriptor_set(&own->gpu, bindings);

    VkCommandBuffer commands = own->pending[own->pending_count++] = vk_begin(vk_new_commands(&own->gpu));
    for (uint32_t i = 0; i < times; i++) {
        vk_dispatch(&own->gpu, commands, own->pipelines[kernel], set, args, pattern_groups(args->width),
                    pattern_groups(args->height));
        if (!tester_writes_resource(kernel))
            vk_barrier(commands);
    }
    vk_submit(&own->gpu, vk_end(commands));
}

static const void *snapshot(tester *self, uint64_t size) {
    (void)size;
    return ((vulkan_state *)self)->snapshot.data;
}

static void move_texels(tester *self, gbt_resource texture, const texel_layout *layout,
                        const uint8_t *bytes) {
    vulkan_state *own = (vulkan_state *)self;
    if (bytes || own->pending_count == VK_GPU_SETS)
        finish(self);
    if (bytes)
        memcpy(own->snapshot.data, bytes, layout->size);
    bool volume = layout->info.shape == GBT_SHAPE_3D;
    VkImageLayout copying =
        bytes ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    VkImageAspectFlags aspect = layout->info.format == GBT_FORMAT_DEPTH32_FLOAT ? VK_IMAGE_ASPECT_DEPTH_BIT
                                                                                : VK_IMAGE_ASPECT_COLOR_BIT;
    VkCommandBuffer commands = own->pending[own->pending_count++] = vk_begin(vk_new_commands(&own->gpu));
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        VkImage image = gbt_vulkan_plane_image(self->port, texture, piece->plane);
        VkBufferImageCopy texels = {piece->offset,
                                    .imageSubresource = {aspect, piece->level, 0, volume ? 1 : piece->depth},
                                    .imageExtent = {piece->width, piece->height, volume ? piece->depth : 1}};
        if (!piece->level)
            vk_transition_aspect(commands, image, aspect, VK_IMAGE_LAYOUT_GENERAL, copying);
        if (bytes)
            vk.CmdCopyBufferToImage(commands, own->snapshot.buffer, image, copying, 1, &texels);
        else
            vk.CmdCopyImageToBuffer(commands, image, copying, own->snapshot.buffer, 1, &texels);
        if (piece->level + 1 == layout->info.levels)
            vk_transition_aspect(commands, image, aspect, copying, VK_IMAGE_LAYOUT_GENERAL);
    }
    if (!bytes)
        vk_barrier(commands);
    vk_submit(&own->gpu, vk_end(commands));
}

const tester_ops vulkan_tester = {open_tester, close_tester, resize_snapshot, run,
                                  finish,      snapshot,     move_texels};
