/* Clears, copies to and from staging memory, and copies between views. */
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

void gbti_vk_record_transition(const gbti_vk_functions *vk, VkCommandBuffer commands,
                               const gbti_vk_view *view, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = gbti_vk_transition(view, from, to);
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           0, 0, NULL, 0, NULL, 1, &barrier);
}

void gbti_vk_record_full_barrier(const gbti_vk_functions *vk, VkCommandBuffer commands) {
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
    VkMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT,
        VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vk->CmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_clear(const gbti_vk_functions *vk, VkCommandBuffer commands, const gbti_vk_view *view) {
    const gbti_spec *spec = view->base.spec;
    if (view->buffer) {
        const uint64_t piece = 1U << 30; /* keeps each size within 32 bits */
        for (uint64_t done = 0, size = spec->padded_size; done < size; done += piece)
            vk->CmdFillBuffer(commands, view->buffer, done, size - done < piece ? size - done : piece, 0);
        return;
    }
    VkImageSubresourceRange all = gbti_vk_whole_image(spec);
    gbti_vk_record_transition(vk, commands, view, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
    if (gbti_spec_is_depth(spec))
        vk->CmdClearDepthStencilImage(commands, view->image, VK_IMAGE_LAYOUT_GENERAL,
                                      &(VkClearDepthStencilValue){0}, 1, &all);
    else
        vk->CmdClearColorImage(commands, view->image, VK_IMAGE_LAYOUT_GENERAL,
                               &(VkClearColorValue){.uint32 = {0}}, 1, &all);
}

gbt_status gbti_vk_clear(gbt_port *port, gbti_view *view) {
    VkCommandBuffer commands;
    GBTI_TRY(gbti_vk_commands_begin(port, &commands));
    for (; view; view = view->next_plane)
        record_clear(&gbti_vk_context_of(port->context)->vk, commands, (const gbti_vk_view *)view);
    return end_and_submit(port, commands);
}

static VkBufferImageCopy texels_of(const gbti_spec *spec, const gbti_box *box) {
    bool volume = spec->shape == GBT_SHAPE_3D;
    return (VkBufferImageCopy){
        .imageSubresource = {gbti_vk_whole_image(spec).aspectMask, box->level, volume ? 0 : box->z,
                             volume ? 1 : box->depth},
        .imageOffset = {(int32_t)box->x, (int32_t)box->y, volume ? (int32_t)box->z : 0},
        .imageExtent = {box->width, box->height, volume ? box->depth : 1}};
}

void gbti_vk_record_texel_copy(const gbti_vk_functions *vk, VkCommandBuffer commands,
                               const gbti_vk_view *view, VkBuffer packed, const gbti_copy *copy) {
    VkImageLayout layout =
        copy->to_staging ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    VkBufferImageCopy texels = texels_of(view->base.spec, &copy->box);
    texels.bufferOffset = copy->staging_offset;
    gbti_vk_record_transition(vk, commands, view, VK_IMAGE_LAYOUT_GENERAL, layout);
    if (copy->to_staging)
        vk->CmdCopyImageToBuffer(commands, view->image, layout, packed, 1, &texels);
    else
        vk->CmdCopyBufferToImage(commands, packed, view->image, layout, 1, &texels);
    gbti_vk_record_transition(vk, commands, view, layout, VK_IMAGE_LAYOUT_GENERAL);
}

static gbt_status expect_copyable(const gbti_view *view, bool as_source) {
    if (((const gbti_vk_view *)view)->usage &
        (as_source ? VK_IMAGE_USAGE_TRANSFER_SRC_BIT : VK_IMAGE_USAGE_TRANSFER_DST_BIT))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the copy needs the Vulkan object to have the usage TRANSFER_%s",
                     as_source ? "SRC" : "DST");
}

gbt_status gbti_vk_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    const gbti_vk_view *own = (const gbti_vk_view *)view;
    VkBuffer staging = ((const vk_staging *)copy->staging)->buffer;
    VkCommandBuffer commands;
    GBTI_TRY(expect_copyable(view, copy->to_staging));
    GBTI_TRY(gbti_vk_commands_begin(port, &commands));
    /* The caller's own work may come before and after, within one hold. */
    gbti_vk_record_full_barrier(vk, commands);
    if (own->image)
        gbti_vk_record_texel_copy(vk, commands, own, staging, copy);
    else if (copy->to_staging)
        vk->CmdCopyBuffer(commands, own->buffer, staging, 1,
                          &(VkBufferCopy){copy->offset, copy->staging_offset, copy->size});
    else
        vk->CmdCopyBuffer(commands, staging, own->buffer, 1,
                          &(VkBufferCopy){copy->staging_offset, copy->offset, copy->size});
    gbti_vk_record_full_barrier(vk, commands);
    return end_and_submit(port, commands);
}

void gbti_vk_record_view_copy(const gbti_vk_functions *vk, VkCommandBuffer commands, const gbti_vk_view *to,
                              const gbti_vk_view *from) {
    const gbti_spec *spec = to->base.spec;
    if (to->buffer) {
        gbti_vk_record_full_barrier(vk, commands);
        vk->CmdCopyBuffer(commands, from->buffer, to->buffer, 1, &(VkBufferCopy){.size = spec->size});
        gbti_vk_record_full_barrier(vk, commands);
        return;
    }
    gbti_vk_record_transition(vk, commands, from, VK_IMAGE_LAYOUT_GENERAL,
                              VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    gbti_vk_record_transition(vk, commands, to, VK_IMAGE_LAYOUT_GENERAL,
                              VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    for (uint32_t level = 0; level < spec->levels; level++) {
        gbti_box box = gbti_spec_level(spec, level);
        VkBufferImageCopy all = texels_of(spec, &box);
        VkImageCopy texels = {.srcSubresource = all.imageSubresource,
                              .dstSubresource = all.imageSubresource,
                              .extent = all.imageExtent};
        vk->CmdCopyImage(commands, from->image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, to->image,
                         VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &texels);
    }
    gbti_vk_record_transition(vk, commands, from, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                              VK_IMAGE_LAYOUT_GENERAL);
    gbti_vk_record_transition(vk, commands, to, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
                              VK_IMAGE_LAYOUT_GENERAL);
}

gbt_status gbti_vk_copy_view(gbt_port *port, gbti_view *to, gbti_view *from) {
    VkCommandBuffer commands;
    GBTI_TRY(expect_copyable(from, true));
    GBTI_TRY(expect_copyable(to, false));
    GBTI_TRY(gbti_vk_commands_begin(port, &commands));
    gbti_vk_record_view_copy(&gbti_vk_context_of(port->context)->vk, commands, (const gbti_vk_view *)to,
                             (const gbti_vk_view *)from);
    return end_and_submit(port, commands);
}

static gbt_status fill_staging(gbti_vk_context *context, vk_staging *staging) {
    const VkExternalMemoryHandleTypeFlagBits of_host = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    void *pages = staging->base.data;
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 of_host};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, pages ? &external : NULL, 0,
                               staging->base.size,
                               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    GBTI_VK_TRY(context, CreateBuffer, context->device, &info, NULL, &staging->buffer);
    VkMemoryRequirements needs;
    context->vk.GetBufferMemoryRequirements(context->device, staging->buffer, &needs);
    VkMemoryHostPointerPropertiesEXT allowed = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT, NULL,
                                                UINT32_MAX};
    if (pages)
        GBTI_VK_TRY(context, GetMemoryHostPointerPropertiesEXT, context->device, of_host, pages, &allowed);

    VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                               of_host, pages};
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, pages ? &import : NULL,
                                   pages ? staging->base.size : needs.size};
    GBTI_TRY(gbti_vk_memory_type(context, needs.memoryTypeBits & allowed.memoryTypeBits, true,
                                 &memory.memoryTypeIndex));
    GBTI_TRY(gbti_vk_expect_spare_handle(context));
    GBTI_VK_TRY(context, AllocateMemory, context->device, &memory, NULL, &staging->memory);
    GBTI_VK_TRY(context, BindBufferMemory, context->device, staging->buffer, staging->memory, 0);
    if (!pages)
        GBTI_VK_TRY(context, MapMemory, context->device, staging->memory, 0, VK_WHOLE_SIZE, 0,
                    &staging->base.data);
    return GBT_OK;
}

gbt_status gbti_vk_staging_create(gbti_context *base, void *pages, uint64_t size, gbti_staging **staging) {
    vk_staging *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->base = (gbti_staging){.data = pages, .size = size};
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
