#include <stdlib.h>

#include "demo/demo.h"

extern const shader particles_shader;

enum {
    FRAMES_IN_FLIGHT = 4
};

typedef struct vulkan_side {
    side base;
    gbt_port *port;
    vk_gpu gpu;
    VkPipeline pipeline;
    VkDescriptorSet set;
    VkCommandBuffer commands[FRAMES_IN_FLIGHT];
    VkFence done[FRAMES_IN_FLIGHT];
} vulkan_side;

static void frame(side *self, const scene *now) {
    const vulkan_side *own = (vulkan_side *)self;
    VkCommandBuffer commands = own->commands[now->args.frame % FRAMES_IN_FLIGHT];
    VkFence done = own->done[now->args.frame % FRAMES_IN_FLIGHT];
    VK(WaitForFences, own->gpu.device, 1, &done, VK_TRUE, UINT64_MAX);
    VK(ResetFences, own->gpu.device, 1, &done);
    vk_dispatch(&own->gpu, vk_begin(commands), own->pipeline, own->set, &now->args, particle_groups(now), 1);
    vk_end(commands);

    gbt_use uses[] = {{now->picture, GBT_READ}, {now->particles, GBT_WRITE}};
    must(gbt_vulkan_submit(own->port,
                           GBT_DESC(gbt_vulkan_submit_desc, .uses = uses, .use_count = COUNT_OF(uses),
                                    .commands = &commands, .command_count = 1, .fence = done)));
}

static void close_side(side *self) {
    vulkan_side *own = (vulkan_side *)self;
    vk_gpu_close(&own->gpu);
    vk.DestroyPipeline(own->gpu.device, own->pipeline, NULL);
    for (size_t i = 0; i < FRAMES_IN_FLIGHT; i++)
        vk.DestroyFence(own->gpu.device, own->done[i], NULL);
    free(own);
}

side *vulkan_compute(gbt_port *port, const scene *start) {
    vulkan_side *own = allocate(sizeof *own);
    *own = (vulkan_side){{frame, close_side}, port};
    vk_gpu_open(&own->gpu, port);
    VkPhysicalDeviceProperties device;
    vk.GetPhysicalDeviceProperties(own->gpu.handles.physical_device, &device);
    if (start->args.count > device.limits.maxStorageBufferRange / sizeof(particle))
        die("%s can compute at most %zu particles", device.deviceName,
            device.limits.maxStorageBufferRange / sizeof(particle));
    own->pipeline = vk_compute_pipeline(&own->gpu, &particles_shader);
    own->set =
        vk_descriptor_set(&own->gpu, (vk_bindings){.first = gbt_vulkan_buffer(port, start->particles),
                                                   .sampled = gbt_vulkan_image_view(port, start->picture)});
    for (size_t i = 0; i < FRAMES_IN_FLIGHT; i++) {
        own->commands[i] = vk_new_commands(&own->gpu);
        own->done[i] = vk_fence(&own->gpu, true);
    }
    return &own->base;
}
