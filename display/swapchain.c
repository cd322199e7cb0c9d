#include "display/swapchain.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_IMAGES = 16,
    MOST_FORMATS = 128
};

struct swapchain {
    const vk_gpu *gpu;
    window *shown;
    VkSurfaceKHR surface;
    VkSwapchainKHR handle;
    VkExtent2D made_for, size;
    bool stale;
    VkImage images[MOST_IMAGES];
    VkSemaphore drawn[MOST_IMAGES];
    uint32_t index;
    VkSemaphore acquired;
    VkFence done;
    VkCommandBuffer blit;
};

/* An image already holds sRGB values, so an sRGB format would encode them twice. */
static VkSurfaceFormatKHR choose_format(const swapchain *chain) {
    VkSurfaceFormatKHR formats[MOST_FORMATS];
    uint32_t count = 0;
    VkPhysicalDevice physical = chain->gpu->handles.physical_device;
    VK(GetPhysicalDeviceSurfaceFormatsKHR, physical, chain->surface, &count, NULL);
    count = count < MOST_FORMATS ? count : MOST_FORMATS;
    vk.GetPhysicalDeviceSurfaceFormatsKHR(physical, chain->surface, &count, formats);
    for (uint32_t i = 0; i < count; i++)
        if (formats[i].format == VK_FORMAT_B8G8R8A8_UNORM || formats[i].format == VK_FORMAT_R8G8B8A8_UNORM)
            return formats[i];
    die("the window has no 8-bit format; write a file with --out");
}

static void rebuild(swapchain *chain) {
    const vk_gpu *gpu = chain->gpu;
    VkSurfaceCapabilitiesKHR can;
    VK(GetPhysicalDeviceSurfaceCapabilitiesKHR, gpu->handles.physical_device, chain->surface, &can);
    extent now = window_size(chain->shown);
    chain->made_for = (VkExtent2D){now.width, now.height};
    chain->size = can.currentExtent.width == UINT32_MAX ? chain->made_for : can.currentExtent;
    chain->stale = !chain->size.width || !chain->size.height;
    if (chain->stale)
        return;
    VkSurfaceFormatKHR format = choose_format(chain);
    VkSwapchainCreateInfoKHR info = {
        .sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
        .surface = chain->surface,
        .minImageCount = can.minImageCount,
        .imageFormat = format.format,
        .imageColorSpace = format.colorSpace,
        .imageExtent = chain->size,
        .imageArrayLayers = 1,
        .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .preTransform = can.currentTransform,
        .compositeAlpha = can.supportedCompositeAlpha & -can.supportedCompositeAlpha, /* opaque, if offered */
        .presentMode = VK_PRESENT_MODE_FIFO_KHR,
        .clipped = VK_TRUE,
        .oldSwapchain = chain->handle,
    };
    vk_finish(gpu);
    VkResult result = vk.CreateSwapchainKHR(gpu->device, &info, NULL, &chain->handle);
    if (result != VK_SUCCESS)
        die("Vulkan cannot present to this display (VkResult %d); try --graphics opengl, or --out FILE.png",
            result);
    vk.DestroySwapchainKHR(gpu->device, info.oldSwapchain, NULL);
    uint32_t count;
    VK(GetSwapchainImagesKHR, gpu->device, chain->handle, &count, NULL);
    count = count < MOST_IMAGES ? count : MOST_IMAGES;
    VK(GetSwapchainImagesKHR, gpu->device, chain->handle, &count, chain->images);
}

swapchain *swapchain_open(const vk_gpu *gpu, window *shown) {
    swapchain *chain = allocate(sizeof *chain);
    *chain = (swapchain){gpu, shown, .stale = true};
    vk_must(window_create_surface(shown, gpu->handles.instance, &chain->surface), "glfwCreateWindowSurface");
    VkBool32 presents;
    VK(GetPhysicalDeviceSurfaceSupportKHR, gpu->handles.physical_device, gpu->handles.queue_family,
       chain->surface, &presents);
    if (!presents)
        die("this device cannot draw on the display; choose another with --device, or write a file with "
            "--out");
    for (size_t i = 0; i < MOST_IMAGES; i++)
        chain->drawn[i] = vk_semaphore(gpu, NULL);
    chain->acquired = vk_semaphore(gpu, NULL);
    chain->done = vk_fence(gpu, true);
    chain->blit = vk_new_commands(gpu);
    return chain;
}

void swapchain_close(swapchain *chain) {
    VkDevice device = chain->gpu->device;
    vk_finish(chain->gpu);
    vk.DestroySwapchainKHR(device, chain->handle, NULL);
    vk.DestroySurfaceKHR(chain->gpu->handles.instance, chain->surface, NULL);
    for (size_t i = 0; i < MOST_IMAGES; i++)
        vk.DestroySemaphore(device, chain->drawn[i], NULL);
    vk.DestroySemaphore(device, chain->acquired, NULL);
    vk.DestroyFence(device, chain->done, NULL);
    free(chain);
}

static void record_blit(const swapchain *chain, VkImage source, VkExtent2D size) {
    const VkImageLayout receiving = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const VkImageSubresourceLayers colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkImage image = chain->images[chain->index];
    rectangle to =
        window_fit((extent){chain->size.width, chain->size.height}, (extent){size.width, size.height});
    VkImageBlit blit = {colour,
                        {{0, 0, 0}, {(int)size.width, (int)size.height, 1}},
                        colour,
                        {{to.left, to.top, 0}, {to.right, to.bottom, 1}}};
    VkClearColorValue border;
    memcpy(border.float32, background, sizeof background);

    VkCommandBuffer commands = vk_begin(chain->blit);
    vk_transition(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, receiving);
    vk.CmdClearColorImage(commands, image, receiving, &border, 1,
                          &(VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    vk_barrier(commands);
    vk.CmdBlitImage(commands, source, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, image, receiving, 1, &blit,
                    VK_FILTER_LINEAR);
    vk_transition(commands, image, receiving, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    vk_end(commands);
}

/* Whether an image was acquired or shown. */
static bool note_result(swapchain *chain, VkResult result, const char *call) {
    if (result == VK_SUBOPTIMAL_KHR || result == VK_ERROR_OUT_OF_DATE_KHR)
        chain->stale = true;
    else
        vk_must(result, call);
    return result != VK_ERROR_OUT_OF_DATE_KHR;
}

bool swapchain_begin(swapchain *chain, VkImage source, VkExtent2D size, swapchain_frame *frame) {
    VkDevice device = chain->gpu->device;
    VK(WaitForFences, device, 1, &chain->done, VK_TRUE, UINT64_MAX);
    extent now = window_size(chain->shown);
    if (chain->stale || now.width != chain->made_for.width || now.height != chain->made_for.height)
        rebuild(chain);
    if (chain->stale || !note_result(chain,
                                     vk.AcquireNextImageKHR(device, chain->handle, UINT64_MAX,
                                                            chain->acquired, NULL, &chain->index),
                                     "vkAcquireNextImageKHR"))
        return false;
    VK(ResetFences, device, 1, &chain->done);
    record_blit(chain, source, size);
    *frame = (swapchain_frame){chain->blit, {chain->acquired}, {chain->drawn[chain->index]}, chain->done};
    return true;
}

void swapchain_present(swapchain *chain) {
    VkPresentInfoKHR info = {VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                             NULL,
                             1,
                             &chain->drawn[chain->index],
                             1,
                             &chain->handle,
                             &chain->index};
    note_result(chain, vk.QueuePresentKHR(chain->gpu->handles.queue, &info), "vkQueuePresentKHR");
}
