/* The round trip between CUDA and Vulkan by hand: one timeline semaphore, and one submit of one command
 * buffer recorded beforehand. */
#ifndef BENCH_BY_HAND_H
#define BENCH_BY_HAND_H

#include "bench/rig.h"

extern const shader step_shader;

typedef struct hand_way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkSemaphore semaphore;
    VkCommandBuffer commands;
    CUexternalMemory cuda_memory;
    CUexternalSemaphore cuda_semaphore;
    CUdeviceptr pointer;
    uint64_t value;
} hand_way;

/* `pipeline` is step_shader's. */
hand_way hand_open(const rig *bench, VkPipeline pipeline);
void hand_close(const hand_way *way);

#endif
