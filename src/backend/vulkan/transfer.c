/* Clears, and copies to and from staging memory. */
#include "vulkan_backend.h"

#include <stdlib.h>

typedef struct vk_staging {
    gbti_staging base;
    VkBuffer buffer;
    VkDeviceMemory memory;
} vk_staging;

static gbt_status end_and_submit(gbt_port *port, VkCommandBuffer commands) {
    GBTI_VK_TRY(gbti_vk_context_of(port->context), EndCommandBuffer, commands);
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    return gbti_vk_queue_submit(port, &submit, VK_NULL_HANDLE);
}

static void transition(const gbti_vk_functions *vk, VkCommandBuffer commands, VkImage image,
                       VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = gbti_vk_transition(image, from, to);
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           0, 0, NULL, 0, NULL, 1, &barrier);
}

gbt_status gbti_vk_clear(gbt_port *port, gbti_view *view) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    const gbti_vk_view *own = (const gbti_vk_view *)view;
    VkCommandBuffer commands;
    GBTI_TRY(gbti_vk_commands_begin(port, &commands));
    if (own->buffer) {
        const uint64_t piece = 1U << 30; /* keeps each size within 32 bits */
        for (uint64_t done = 0, size = view->spec->padded_size; done < size; done += piece)
            vk->CmdFillBuffer(commands, own->buffer, done, size - done < piece ? size - done : piece, 0);
        return end_and_submit(port, commands);
    }
    transition(vk, commands, own->image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    vk->CmdClearColorImage(commands, own->image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){.uint32 = {0}},
                           1, &gbti_vk_whole_image);
    return end_and_submit(port, commands);
}

static void copy_texels(const gbti_vk_functions *vk, VkCommandBuffer commands, VkImage image,
                        VkBuffer staging, const gbti_copy *copy) {
    VkImageLayout layout =
        copy->to_staging ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    VkBufferImageCopy texels = {.bufferOffset = copy->staging_offset,
                                .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                .imageOffset = {(int32_t)copy->x, (int32_t)copy->y, 0},
                                .imageExtent = {copy->width, copy->height, 1}};
    transition(vk, commands, image, VK_IMAGE_LAYOUT_GENERAL, layout);
    if (copy->to_staging)
        vk->CmdCopyImageToBuffer(commands, image, layout, staging, 1, &texels);
    else
        vk->CmdCopyBufferToImage(commands, staging, image, layout, 1, &texels);
    transition(vk, commands, image, layout, VK_IMAGE_LAYOUT_GENERAL);
}

static void record_copy(const gbti_vk_functions *vk, VkCommandBuffer commands, const gbti_vk_view *view,
                        const gbti_copy *copy) {
    VkBuffer staging = ((const vk_staging *)copy->staging)->buffer;
    if (view->image)
        copy_texels(vk, commands, view->image, staging, copy);
    else if (copy->to_staging)
        vk->CmdCopyBuffer(commands, view->buffer, staging, 1,
                          &(VkBufferCopy){copy->offset, copy->staging_offset, copy->size});
    else
        vk->CmdCopyBuffer(commands, staging, view->buffer, 1,
                          &(VkBufferCopy){copy->staging_offset, copy->offset, copy->size});
}

gbt_status gbti_vk_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    VkCommandBuffer commands;
    GBTI_TRY(gbti_vk_commands_begin(port, &commands));
    /* The caller's own work may come before and after, within one hold. */
    VkMemoryBarrier before = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    VkMemoryBarrier after = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                             VK_ACCESS_HOST_READ_BIT};
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
                           &before, 0, NULL, 0, NULL);
    record_copy(vk, commands, (const gbti_vk_view *)view, copy);
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &after, 0,
                           NULL, 0, NULL);
    return end_and_submit(port, commands);
}

static gbt_status fill_staging(gbti_vk_context *context, vk_staging *staging) {
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = staging->base.size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    GBTI_VK_TRY(context, CreateBuffer, context->device, &info, NULL, &staging->buffer);
    VkMemoryRequirements needs;
    context->vk.GetBufferMemoryRequirements(context->device, staging->buffer, &needs);
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size};
    GBTI_TRY(gbti_vk_memory_type(context, needs.memoryTypeBits, true, &memory.memoryTypeIndex));
    GBTI_VK_TRY(context, AllocateMemory, context->device, &memory, NULL, &staging->memory);
    GBTI_VK_TRY(context, BindBufferMemory, context->device, staging->buffer, staging->memory, 0);
    GBTI_VK_TRY(context, MapMemory, context->device, staging->memory, 0, VK_WHOLE_SIZE, 0,
                &staging->base.data);
    return GBT_OK;
}

gbt_status gbti_vk_staging_create(gbti_context *base, uint64_t size, gbti_staging **staging) {
    vk_staging *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->base.size = size;
    gbt_status status = fill_staging(gbti_vk_context_of(base), made);
    if (status == GBT_OK)
        *staging = &made->base;
    else
        gbti_vk_staging_destroy(base, &made->base);
    return status;
}

void gbti_vk_staging_destroy(gbti_context *base, gbti_staging *staging) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    vk_staging *own = (vk_staging *)staging;
    if (!base->gone) {
        context->vk.DestroyBuffer(context->device, own->buffer, NULL);
        context->vk.FreeMemory(context->device, own->memory, NULL);
    }
    free(own);
}
