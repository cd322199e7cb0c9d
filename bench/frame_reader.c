#include "bench/frame_reader.h"

#include <gpubaton/channel.h>
#include <string.h>

#include "bench/step.h"

extern const shader scan_shader;

enum {
    PATIENCE_MS = 30000
};

typedef struct scan_result {
    uint32_t total, is_torn;
} scan_result;

static VkCommandBuffer record(frame_reader *self, gbt_resource frame) {
    vk_bindings bindings = {self->result.buffer, .storage = gbt_vulkan_image_view(self->port, frame)};
    VkCommandBuffer commands = vk_begin(vk_new_commands(self->gpu));
    vk_dispatch(self->gpu, commands, self->pipeline, vk_descriptor_set(self->gpu, bindings), NULL,
                FRAME_GROUPS_X, FRAME_GROUPS_Y);
    vk_barrier(commands);
    return vk_end(commands);
}

void frame_reader_submit(frame_reader *self, const gbt_frame *frame) {
    if (!self->count++) {
        self->pipeline = vk_compute_pipeline(self->gpu, &scan_shader);
        self->result = vk_host_buffer_create(self->gpu, sizeof(scan_result));
        memset(self->result.data, 0, sizeof(scan_result));
    }
    VkCommandBuffer *commands = &self->commands[frame->slot];
    if (!*commands)
        *commands = record(self, frame->resource);
    must(gbt_vulkan_submit(
        self->port, GBT_DESC(gbt_vulkan_submit_desc, 1, &(gbt_use){frame->resource, GBT_READ}, commands, 1)));
}

void frame_reader_close(frame_reader *self) {
    vk_finish(self->gpu);
    uint32_t expected = 0;
    for (uint32_t number = 0; number < self->count; number++)
        expected = fold_step(expected, number, 1);
    const scan_result *result = self->result.data;
    if (!result || result->is_torn || result->total != expected)
        die("the reader of 4K frames did not get every one, whole and in order");
    vk_host_buffer_destroy(self->gpu, &self->result);
    vk.DestroyPipeline(self->gpu->device, self->pipeline, NULL);
}

void read_bench_channel(gbt_hub *hub, const char *name) {
    vk_gpu gpu;
    frame_reader reader = {.gpu = &gpu};
    gbt_subscriber *subscriber;
    must(make_port(hub, GBT_API_VULKAN, &reader.port));
    vk_gpu_open(&gpu, reader.port);
    uint32_t early = strstr(name, EARLY_CHANNEL_PREFIX) == name ? GBT_CHANNEL_EARLY_FRAMES : 0;
    must(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, GBT_CHANNEL_NO_ACQUIRE | early, name),
                               &subscriber));
    gbt_frame frame = {sizeof frame};
    gbt_status status;
    while ((status = gbt_subscriber_begin_read(subscriber, reader.port, PATIENCE_MS, &frame)) == GBT_OK) {
        frame_reader_submit(&reader, &frame);
        must(gbt_subscriber_end_read(subscriber));
    }
    if (status != GBT_ERROR_CLOSED)
        must(status);
    frame_reader_close(&reader);
    vk_gpu_close(&gpu);
    if (hub_counters(hub).bytes_copied)
        die("the channel's reader copied its frames");
}
