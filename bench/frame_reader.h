/* The Vulkan half of the channel-4k row, in this process or in another. It needs no CUDA. */
#ifndef BENCH_FRAME_READER_H
#define BENCH_FRAME_READER_H

#include "support/vk.h"

#define READER_CHANNEL_VARIABLE "GPUBATON_BENCH_CHANNEL"

/* A shader that reads every texel of frames that are all one resource. Frame n has n in each. */
typedef struct frame_reader {
    gbt_port *port;
    const vk_gpu *gpu;
    VkPipeline pipeline;
    VkCommandBuffer commands;
    vk_host_buffer result;
    uint32_t count;
} frame_reader;

/* The reader starts with its first two fields set. */
void frame_reader_submit(frame_reader *self, gbt_resource frame);
/* Dies unless it saw every frame, whole and in order. */
void frame_reader_close(frame_reader *self);

/* The other process: reads the channel until it is closed. */
void read_bench_channel(gbt_hub *hub, const char *name);

#endif
