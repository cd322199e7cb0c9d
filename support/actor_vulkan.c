#include "support/actor.h"
#include "support/vk.h"

typedef struct vulkan_state {
    actor base;
    vk_gpu gpu;
    VkPipeline pipelines[KERNEL_COUNT];
    vk_host_buffer snapshot;
    VkCommandBuffer pending[VK_GPU_SETS];
    uint32_t pending_count;
} vulkan_state;

static actor *open_actor(gbt_port *port) {
    vulkan_state *own = allocate(sizeof *own);
    vk_gpu_open(&own->gpu, port);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        own->pipelines[i] = vk_compute_pipeline(&own->gpu, actor_shaders[i]);
    return &own->base;
}

static void close_actor(actor *self) {
    vulkan_state *own = (vulkan_state *)self;
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        vk.DestroyPipeline(own->gpu.device, own->pipelines[i], NULL);
    vk_host_buffer_destroy(&own->gpu, &own->snapshot);
    vk_gpu_close(&own->gpu);
}

static void resize_snapshot(actor *self, uint64_t size) {
    vulkan_state *own = (vulkan_state *)self;
    vk_host_buffer_destroy(&own->gpu, &own->snapshot);
    own->snapshot = vk_host_buffer_create(&own->gpu, size);
}

static void finish(actor *self) {
    vulkan_state *own = (vulkan_state *)self;
    vk_finish(&own->gpu);
    if (own->pending_count)
        vk.FreeCommandBuffers(own->gpu.device, own->gpu.pool, own->pending_count, own->pending);
    VK(ResetDescriptorPool, own->gpu.device, own->gpu.descriptors, 0);
    own->pending_count = 0;
}

static void run(actor *self, actor_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    vulkan_state *own = (vulkan_state *)self;
    if (own->pending_count == VK_GPU_SETS)
        finish(self);
    vk_bindings bindings = {.second = own->snapshot.buffer};
    if (kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_READ_BUFFER)
        bindings.first = gbt_vulkan_buffer(self->port, resource);
    else if (kernel == KERNEL_FILL_TEXTURE)
        bindings.storage = gbt_vulkan_image_view(self->port, resource);
    else if (kernel == KERNEL_READ_TEXTURE)
        bindings.sampled = gbt_vulkan_image_view(self->port, resource);
    VkDescriptorSet set = vk_descriptor_set(&own->gpu, bindings);

    VkCommandBuffer commands = own->pending[own->pending_count++] = vk_begin(vk_new_commands(&own->gpu));
    for (uint32_t i = 0; i < times; i++) {
        vk_dispatch(&own->gpu, commands, own->pipelines[kernel], set, args, pattern_groups(args->width),
                    pattern_groups(args->height));
        /* None after a fill: making that visible is the library's job. */
        if (kernel != KERNEL_FILL_BUFFER && kernel != KERNEL_FILL_TEXTURE)
            vk_barrier(commands);
    }
    vk_submit(&own->gpu, vk_end(commands));
}

static const void *snapshot(actor *self, uint64_t size) {
    (void)size;
    return ((vulkan_state *)self)->snapshot.data;
}

const actor_ops vulkan_actor = {open_actor, close_actor, resize_snapshot, run, finish, snapshot};
