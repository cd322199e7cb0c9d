/* Plain Vulkan that any program has, and that has nothing to do with sharing: a command buffer. */
#pragma once

#include <string.h>
#include <vulkan/vulkan.h>

#include <gpubaton/vulkan.h>

#include "example.h"

typedef struct recorder {
    gbt_vulkan_handles handles;
    VkCommandPool pool;
    VkCommandBuffer commands;
} recorder;

static inline void check_vulkan(VkResult result) {
    if (result == VK_SUCCESS)
        return;
    fprintf(stderr, "VkResult %d\n", result);
    exit(1);
}

/* Begins a command buffer that can be submitted many times. */
static inline recorder begin_recording(gbt_port *port) {
    recorder made;
    memset(&made, 0, sizeof made);
    made.handles.struct_size = sizeof made.handles;
    check(gbt_vulkan_get_handles(port, &made.handles));
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0,
                                    made.handles.queue_family};
    check_vulkan(vkCreateCommandPool(made.handles.device, &pool, NULL, &made.pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, made.pool,
                                       VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    check_vulkan(vkAllocateCommandBuffers(made.handles.device, &one, &made.commands));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                      VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, NULL};
    check_vulkan(vkBeginCommandBuffer(made.commands, &begin));
    return made;
}

static inline void free_recording(const recorder *made) {
    check_vulkan(vkQueueWaitIdle(made->handles.queue));
    vkDestroyCommandPool(made->handles.device, made->pool, NULL);
}
