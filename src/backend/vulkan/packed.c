/* Images that the driver can make and cannot share, as AMD's before Mesa 25.1 for all but 2D ones. */
#include "vulkan_backend.h"

#include <stdlib.h>

enum {
    LEVEL_ALIGNMENT = 16 /* the largest texel */
};

static uint64_t level_offset(const gbti_spec *spec, uint32_t level) {
    return (gbti_spec_level_offset(spec, level) / LEVEL_ALIGNMENT + level) * LEVEL_ALIGNMENT;
}

static gbti_spec buffer_for(const gbti_spec *spec) {
    uint64_t size = level_offset(spec, spec->levels);
    return (gbti_spec){.kind = GBT_KIND_BUFFER, .size = size, .padded_size = size};
}

gbt_status gbti_vk_packed_check(const gbti_vk_context *context, const gbti_spec *spec) {
    gbti_spec buffer = buffer_for(spec);
    GBTI_TRY(gbti_vk_image_check(context, spec, &(gbti_allocation){.is_packed = true}));
    return gbti_vk_check_view(&context->base, &buffer, &(gbti_allocation){0}, 0);
}

static gbt_status create_image(gbti_vk_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                               gbti_vk_view *view) {
    gbti_allocation own = {.is_packed = true};
    VkMemoryRequirements needs;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO};
    VkDeviceMemory memory;
    GBTI_TRY(gbti_vk_image_create(context, spec, &own, view));
    if (context->base.is_private_device)
        allocation->lacks = own.lacks;
    context->vk.GetImageMemoryRequirements(context->device, view->image, &needs);
    info.allocationSize = needs.size;
    GBTI_TRY(gbti_vk_memory_type(context, needs.memoryTypeBits, false, &info.memoryTypeIndex));
    GBTI_TRY(gbti_vk_check(gbti_vk_allocate_memory(context, &info, &memory), "vkAllocateMemory"));
    view->own_memory.handle = memory;
    GBTI_VK_TRY(context, BindImageMemory, context->device, view->image, memory, 0);
    return GBT_OK;
}

gbt_status gbti_vk_packed_create(gbti_vk_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_vk_view *view) {
    gbti_spec buffer = buffer_for(spec);
    gbti_view *shared;
    GBTI_TRY(handle ? gbti_vk_import_memory(&context->base, &buffer, allocation, handle, &shared)
                    : gbti_vk_allocate(&context->base, &buffer, allocation, &shared));
    gbti_vk_packed *packed = view ? malloc(sizeof *packed) : NULL;
    if (!packed) {
        gbti_vk_view_destroy(shared);
        return GBTI_NO_MEMORY();
    }
    *packed = (gbti_vk_packed){.view = (gbti_vk_view *)shared, .spec = buffer};
    shared->spec = &packed->spec;
    view->packed = packed;
    view->memory = packed->view->memory;
    return create_image(context, spec, allocation, view);
}

void gbti_vk_record_packed_copy(const gbti_vk_functions *vk, VkCommandBuffer commands,
                                const gbti_vk_view *view, bool to_buffer) {
    const gbti_spec *spec = view->base.spec;
    for (uint32_t level = 0; level < spec->levels; level++)
        gbti_vk_record_texel_copy(vk, commands, view, view->packed->view->buffer,
                                  &(gbti_copy){.to_staging = to_buffer,
                                               .staging_offset = level_offset(spec, level),
                                               .box = gbti_spec_level(spec, level)});
}
