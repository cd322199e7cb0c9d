/* The round trip between CUDA and Vulkan by hand: one timeline semaphore, and one submit of one command
 * buffer recorded beforehand. */
#pragma once

#include "bench/rig.h"

extern const shader step_shader;

/* An exported buffer, and commands that take it, run step_shader on it and give it back. */
typedef struct hand_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t size;
    int fd;
    VkCommandBuffer commands;
} hand_buffer;

hand_buffer hand_buffer_create(const vk_gpu *gpu, VkPipeline pipeline);
void hand_buffer_destroy(const vk_gpu *gpu, const hand_buffer *shared);
/* Gives its exported fd. */
int hand_semaphore_create(const vk_gpu *gpu, VkSemaphoreType type, VkSemaphore *semaphore);

typedef struct hand_way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    hand_buffer shared;
    VkSemaphore semaphore;
    CUexternalMemory cuda_memory;
    CUexternalSemaphore cuda_semaphore;
    CUdeviceptr pointer;
    uint64_t value;
} hand_way;

/* `pipeline` is step_shader's. */
hand_way hand_open(const rig *bench, VkPipeline pipeline);
void hand_close(const hand_way *way);
