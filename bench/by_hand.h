/* The round trip between CUDA and Vulkan by hand: one timeline semaphore, and one submit of one command
 * buffer recorded beforehand. */
#pragma once

#include "bench/os_handles.h"
#include "bench/rig.h"

extern const shader step_shader;

/* An exported buffer, and commands that take it, run step_shader on it and give it back. */
typedef struct hand_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
    uint64_t size;
    os_handle handle;
    VkCommandBuffer commands;
} hand_buffer;

/* Gives commands that take the buffer, run one group of the shader, and give the buffer back. */
VkCommandBuffer hand_record(const vk_gpu *gpu, VkBuffer buffer, VkPipeline pipeline, VkDescriptorSet set);
hand_buffer hand_buffer_create(const vk_gpu *gpu, VkPipeline pipeline);
void hand_buffer_destroy(const vk_gpu *gpu, const hand_buffer *shared);
/* Gives its exported handle. */
os_handle hand_semaphore_create(const vk_gpu *gpu, VkSemaphoreType type, VkSemaphore *semaphore);

typedef struct hand_timeline {
    VkSemaphore in_vulkan;
    CUexternalSemaphore in_cuda;
} hand_timeline;

hand_timeline hand_timeline_create(const vk_gpu *gpu);
void hand_timeline_destroy(const vk_gpu *gpu, const hand_timeline *timeline);
void hand_wait_in_cuda(const rig *bench, const hand_timeline *timeline, uint64_t value);
void hand_signal_in_cuda(const rig *bench, const hand_timeline *timeline, uint64_t value);
void hand_submit(const rig *bench, VkCommandBuffer commands, const hand_timeline *waited, uint64_t wait_value,
                 const hand_timeline *signalled, uint64_t signal_value);

typedef struct hand_way {
    contender base;
    const rig *bench;
    CUfunction kernel;
    hand_buffer shared;
    hand_timeline timeline;
    CUexternalMemory cuda_memory;
    CUdeviceptr pointer;
    uint64_t value;
} hand_way;

/* `pipeline` is step_shader's. */
hand_way hand_open(const rig *bench, VkPipeline pipeline);
void hand_close(const hand_way *way);
