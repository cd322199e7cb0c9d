/* Shows images in a window with Vulkan, one frame at a time. */
#pragma once

#include "display/screen.h"

typedef struct swapchain swapchain;

/* What the frame's submit must add to its own work. */
typedef struct swapchain_frame {
    VkCommandBuffer blit; /* reads the image in the TRANSFER_SRC_OPTIMAL layout */
    gbt_vulkan_semaphore wait, signal;
    VkFence done;
} swapchain_frame;

swapchain *swapchain_open(const vk_gpu *gpu, window *shown);
void swapchain_close(swapchain *chain);
/* False if the window can take no frame just now. */
bool swapchain_begin(swapchain *chain, VkImage source, VkExtent2D size, swapchain_frame *frame);
void swapchain_present(swapchain *chain);
