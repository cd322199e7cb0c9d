/* This private part of ffmpeg_vulkan.h copies between a frame's images and the adapter's buffer. It is both C
 * and C++. */
#ifndef GPUBATON_FFMPEG_VULKAN_FRAMES_H
#define GPUBATON_FFMPEG_VULKAN_FRAMES_H

#include <gpubaton/ffmpeg/adapter.h>
#include <gpubaton/vulkan.h>
#include <vulkan/vulkan.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <libavutil/hwcontext_vulkan.h>
#ifdef __cplusplus
}
#endif

#define GBTI_AV_HAS_FRAME_LOCKS (LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(58, 11, 100))
#define GBTI_AV_HAS_QUEUE_LOCKS (GBTI_AV_HAS_FRAME_LOCKS && LIBAVUTIL_VERSION_MAJOR < 62)
#define GBTI_AV_HAS_QUEUE_LIST (LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(59, 34, 100))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GBTI_AV_VK(own, name) ((PFN_vk##name)(own)->find((own)->context->act_dev, "vk" #name))
#define GBTI_AV_VK_INFO(type, name, kind) \
    type name;                            \
    memset(&name, 0, sizeof name);        \
    name.sType = VK_STRUCTURE_TYPE_##kind
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct gbti_av_vulkan {
    AVHWDeviceContext *device;
    AVVulkanDeviceContext *context;
    PFN_vkGetDeviceProcAddr find;
    uint32_t family;
    VkCommandPool pool;
    VkCommandBuffer commands; /* These are free again when the adapter's fence has caught up. */
} gbti_av_vulkan;

static inline gbt_status gbti_av_vk_check(VkResult result) {
    return result == VK_SUCCESS ? (gbt_status)GBT_OK
                                : gbt_set_last_error(GBT_ERROR_OUT_OF_MEMORY,
                                                     "FFmpeg's Vulkan device has no memory for commands");
}

#if GBTI_AV_HAS_QUEUE_LOCKS
/* FFmpeg 8.1 marks its locks as deprecated, and still needs them to be taken. */
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
static inline void gbti_av_lock_queue(void *user) {
    gbti_av_vulkan *own = (gbti_av_vulkan *)user;
    own->context->lock_queue(own->device, own->family, 0);
}

static inline void gbti_av_unlock_queue(void *user) {
    gbti_av_vulkan *own = (gbti_av_vulkan *)user;
    own->context->unlock_queue(own->device, own->family, 0);
}
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
#endif

static inline uint32_t gbti_av_compute_family(const AVVulkanDeviceContext *context) {
#if GBTI_AV_HAS_QUEUE_LIST
    int i = 0;
    while (i + 1 < context->nb_qf && !(context->qf[i].flags & VK_QUEUE_COMPUTE_BIT))
        i++;
    return (uint32_t)context->qf[i].idx;
#else
    return (uint32_t)context->queue_family_comp_index;
#endif
}

static inline gbt_status gbti_av_attach_vulkan(gbt_av_adapter *adapter, gbti_av_vulkan *own) {
    const AVVulkanDeviceContext *context = own->context;
    GBTI_AV_DESC(gbt_vulkan_handles, handles);
    if (gbt_vulkan_get_handles(adapter->port, &handles) == GBT_OK && handles.device == context->act_dev) {
        own->family = handles.queue_family;
        adapter->device_port = adapter->port;
        return GBT_OK;
    }
    GBTI_AV_DESC(gbt_vulkan_desc, desc);
    desc.instance = context->inst;
    desc.physical_device = context->phys_dev;
    desc.device = context->act_dev;
    desc.queue_family = own->family = gbti_av_compute_family(context);
    GBTI_AV_VK(own, GetDeviceQueue)(context->act_dev, own->family, 0, &desc.queue);
    desc.extensions = context->enabled_dev_extensions;
    desc.extension_count = (uint32_t)context->nb_enabled_dev_extensions;
    desc.loader = (gbt_vulkan_loader)context->get_proc_addr;
#if GBTI_AV_HAS_QUEUE_LOCKS
    desc.lock_queue = gbti_av_lock_queue;
    desc.unlock_queue = gbti_av_unlock_queue;
    desc.queue_user = own;
#endif
    desc.label = "FFmpeg's Vulkan";
    return gbt_vulkan_attach(adapter->hub, &desc, &adapter->device_port);
}

static inline gbt_status gbti_av_open_vulkan(gbt_av_adapter *adapter) {
    gbti_av_vulkan *own = (gbti_av_vulkan *)av_mallocz(sizeof *own);
    if (!own)
        return gbti_av_no_memory();
    adapter->vulkan = own;
    own->device = (AVHWDeviceContext *)adapter->device->data;
    own->context = (AVVulkanDeviceContext *)own->device->hwctx;
    own->find =
        (PFN_vkGetDeviceProcAddr)own->context->get_proc_addr(own->context->inst, "vkGetDeviceProcAddr");
    GBTI_AV_TRY(gbti_av_attach_vulkan(adapter, own));
    GBTI_AV_VK_INFO(VkCommandPoolCreateInfo, pool, COMMAND_POOL_CREATE_INFO);
    pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    pool.queueFamilyIndex = own->family;
    GBTI_AV_TRY(
        gbti_av_vk_check(GBTI_AV_VK(own, CreateCommandPool)(own->context->act_dev, &pool, NULL, &own->pool)));
    GBTI_AV_VK_INFO(VkCommandBufferAllocateInfo, commands, COMMAND_BUFFER_ALLOCATE_INFO);
    commands.commandPool = own->pool;
    commands.commandBufferCount = 1;
    return gbti_av_vk_check(
        GBTI_AV_VK(own, AllocateCommandBuffers)(own->context->act_dev, &commands, &own->commands));
}

static inline void gbti_av_close_vulkan(gbt_av_adapter *adapter) {
    gbti_av_vulkan *own = (gbti_av_vulkan *)adapter->vulkan;
    GBTI_AV_VK(own, DestroyCommandPool)(own->context->act_dev, own->pool, NULL);
    av_freep(&adapter->vulkan);
}

static inline void gbti_av_record_barrier(const gbti_av_vulkan *own, const AVVkFrame *images, int index,
                                          VkImageLayout layout) {
    GBTI_AV_VK_INFO(VkImageMemoryBarrier, barrier, IMAGE_MEMORY_BARRIER);
    barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
    barrier.dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    barrier.oldLayout = images->layout[index];
    barrier.newLayout = layout;
    barrier.srcQueueFamilyIndex = barrier.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED;
#if GBTI_AV_HAS_FRAME_LOCKS
    if (images->queue_family[index] != VK_QUEUE_FAMILY_IGNORED) {
        barrier.srcQueueFamilyIndex = images->queue_family[index];
        barrier.dstQueueFamilyIndex = own->family;
    }
#endif
    barrier.image = images->img[index];
    barrier.subresourceRange.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT;
    barrier.subresourceRange.levelCount = 1;
    barrier.subresourceRange.layerCount = VK_REMAINING_ARRAY_LAYERS;
    GBTI_AV_VK(own, CmdPipelineBarrier)
    (own->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL,
     1, &barrier);
}

/* A frame has an image for each plane, or one image with all planes. */
static inline int gbti_av_image_count(const AVVkFrame *images, const gbti_av_layout *layout) {
    return images->img[1] ? layout->plane_count : 1;
}

static inline gbt_status gbti_av_record_copy(const gbti_av_vulkan *own, const AVVkFrame *images,
                                             const gbti_av_layout *layout, VkBuffer buffer,
                                             VkImageLayout in) {
    int count = gbti_av_image_count(images, layout);
    GBTI_AV_VK_INFO(VkCommandBufferBeginInfo, begin, COMMAND_BUFFER_BEGIN_INFO);
    GBTI_AV_TRY(gbti_av_vk_check(GBTI_AV_VK(own, BeginCommandBuffer)(own->commands, &begin)));
    for (int i = 0; i < count; i++)
        gbti_av_record_barrier(own, images, i, in);
    for (int i = 0; i < layout->plane_count; i++) {
        VkImage image = images->img[count > 1 ? i : 0];
        VkBufferImageCopy region;
        memset(&region, 0, sizeof region);
        region.bufferOffset = layout->starts[i];
        region.imageSubresource.aspectMask = count == layout->plane_count
                                                 ? (uint32_t)VK_IMAGE_ASPECT_COLOR_BIT
                                                 : (uint32_t)VK_IMAGE_ASPECT_PLANE_0_BIT << i;
        region.imageSubresource.layerCount = 1;
        region.imageExtent.width = (uint32_t)gbti_av_columns(layout, i, (int)layout->picture.format.width);
        region.imageExtent.height = (uint32_t)gbti_av_rows(layout, i, (int)layout->picture.format.height);
        region.imageExtent.depth = 1;
        if (in == VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL)
            GBTI_AV_VK(own, CmdCopyBufferToImage)(own->commands, buffer, image, in, 1, &region);
        else
            GBTI_AV_VK(own, CmdCopyImageToBuffer)(own->commands, image, in, buffer, 1, &region);
    }
    return gbti_av_vk_check(GBTI_AV_VK(own, EndCommandBuffer)(own->commands));
}

/* Each submit that uses an image waits for the image's semaphore, and raises it by one. */
static inline gbt_status gbti_av_submit_copy(gbt_av_adapter *adapter, AVVkFrame *images,
                                             const gbti_av_layout *layout, bool to_frame) {
    gbti_av_vulkan *own = (gbti_av_vulkan *)adapter->vulkan;
    VkImageLayout in = to_frame ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    VkBuffer buffer = gbt_vulkan_buffer(adapter->device_port, adapter->buffer);
    if (!buffer)
        return gbt_last_error()->status;
    GBTI_AV_TRY(gbti_av_record_copy(own, images, layout, buffer, in));
    int count = gbti_av_image_count(images, layout);
    gbt_use use = {adapter->buffer, (gbt_access)(to_frame ? GBT_READ : GBT_DISCARD), 0, 0, 0};
    gbt_vulkan_semaphore waits[GBTI_AV_MOST_PLANES], signals[GBTI_AV_MOST_PLANES];
    for (int i = 0; i < count; i++) {
        gbt_vulkan_semaphore semaphore = {images->sem[i], images->sem_value[i], 0, 0};
        waits[i] = signals[i] = semaphore;
        signals[i].value++;
    }
    GBTI_AV_DESC(gbt_vulkan_submit_desc, desc);
    desc.uses = &use;
    desc.commands = &own->commands;
    desc.use_count = desc.command_count = 1;
    desc.waits = waits;
    desc.signals = signals;
    desc.wait_count = desc.signal_count = (uint32_t)count;
    GBTI_AV_TRY(gbt_vulkan_submit(adapter->device_port, &desc));
    for (int i = 0; i < count; i++) {
        images->sem_value[i]++;
        images->layout[i] = in;
        images->access[i] = to_frame ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_TRANSFER_READ_BIT;
#if GBTI_AV_HAS_FRAME_LOCKS
        if (images->queue_family[i] != VK_QUEUE_FAMILY_IGNORED)
            images->queue_family[i] = own->family;
#endif
    }
    return GBT_OK;
}

static inline gbt_status gbti_av_copy_vulkan(gbt_av_adapter *adapter, const AVFrame *frame,
                                             const gbti_av_layout *layout, bool to_frame) {
    AVHWFramesContext *frames = (AVHWFramesContext *)frame->hw_frames_ctx->data;
    AVVulkanFramesContext *context = (AVVulkanFramesContext *)frames->hwctx;
    AVVkFrame *images = (AVVkFrame *)frame->data[0];
    if (!(context->usage & (to_frame ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT)))
        return gbti_av_fail(GBT_ERROR_UNSUPPORTED, "the frames' Vulkan usage needs TRANSFER_",
                            to_frame ? "DST" : "SRC", "");
#if GBTI_AV_HAS_FRAME_LOCKS
    context->lock_frame(frames, images);
#endif
    gbt_status status = gbti_av_submit_copy(adapter, images, layout, to_frame);
#if GBTI_AV_HAS_FRAME_LOCKS
    context->unlock_frame(frames, images);
#else
    /* These versions map a linear image to the host without waiting for its semaphore. */
    if (status == GBT_OK && images->tiling == VK_IMAGE_TILING_LINEAR)
        status = gbt_port_finish(adapter->device_port);
#endif
    return status;
}

static inline gbt_status gbt_av_adapter_enable_vulkan(gbt_av_adapter *adapter) {
    if (!adapter)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT, "the adapter is NULL");
    adapter->open_vulkan = gbti_av_open_vulkan;
    adapter->copy_vulkan = gbti_av_copy_vulkan;
    adapter->close_vulkan = gbti_av_close_vulkan;
    return GBT_OK;
}

#endif
