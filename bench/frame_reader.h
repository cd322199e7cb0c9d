/* The Vulkan half of the channel rows, in this process or in another. It needs no CUDA. */
#pragma once

#include <gpubaton/ring.h>

#include "support/vk.h"

#define READER_CHANNEL_VARIABLE "GPUBATON_BENCH_CHANNEL"

#define EARLY_CHANNEL_PREFIX "early-" /* the name of a channel that is read with GBT_CHANNEL_EARLY_FRAMES */

enum {
    MOST_READER_SLOTS = 3
};

/* A shader that reads every texel of each frame. Frame n has n in each. */
typedef struct frame_reader {
    gbt_port *port;
    const vk_gpu *gpu;
    VkPipeline pipeline;
    VkCommandBuffer commands[MOST_READER_SLOTS];
    vk_host_buffer result;
    uint32_t count;
} frame_reader;

/* The reader starts with its first two fields set. */
void frame_reader_submit(frame_reader *self, const gbt_frame *frame);
/* Dies unless it saw every frame, whole and in order. */
void frame_reader_close(frame_reader *self);

/* The other process: reads the channel until it is closed. */
void read_bench_channel(gbt_hub *hub, const char *name);
