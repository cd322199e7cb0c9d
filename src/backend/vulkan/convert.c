/* Conversion by compute shaders. An image that a shader cannot store to as integers passes through a buffer,
 * a band of rows at a time. */
#include "vulkan_backend.h"

enum {
    GROUP_SIZE = 8,
    BAND_SIZE = 8 << 20,
    BINDING_ALIGNMENT = 256, /* no device asks for more */
    THROUGH_BAND = GBTI_CONVERSION_SHADERS - 1
};

/* As convert.comp declares them. Offsets wrap round, which makes a stride negative. */
typedef struct constants {
    gbti_conversion_params params;
    uint32_t start, pixel_stride, row_stride, channel_stride;
    uint32_t chroma_start, chroma_row_stride, chroma_channel_stride;
    float chroma_weights[2];
} constants;
_Static_assert(sizeof(constants) <= 128, "no device need have room for more");

static const VkDescriptorType binding_types[] = {
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};
#define BINDINGS ((uint32_t)(sizeof binding_types / sizeof *binding_types))

static gbti_vk_view *texture_of(const gbti_conversion *conversion) {
    return (gbti_vk_view *)gbti_view_plane(conversion->touches[1].view, conversion->part.plane);
}

static bool is_direct(const gbti_vk_view *texture) {
    const gbti_allocation *made = texture->base.allocation;
    return texture->usage & VK_IMAGE_USAGE_STORAGE_BIT && !texture->base.twin &&
           !gbti_spec_is_depth(texture->base.spec) &&
           made->object_flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT && !made->object_formats[0] &&
           gbti_shape_of_layer(texture->base.spec->shape) == GBT_SHAPE_2D &&
           !gbti_spec_is_linear(texture->base.spec);
}

static VkDescriptorBufferInfo window_on(const gbti_conversion *conversion) {
    uint64_t begin = conversion->begin - conversion->begin % BINDING_ALIGNMENT;
    return (VkDescriptorBufferInfo){((const gbti_vk_view *)conversion->touches[0].view)->buffer, begin,
                                    (conversion->end + 3) / 4 * 4 - begin};
}

gbt_status gbti_vk_check_conversion(const gbt_port *port, const gbti_conversion *conversion) {
    const gbti_vk_context *context = gbti_vk_context_of(port->context);
    const gbti_vk_view *buffer = (const gbti_vk_view *)conversion->touches[0].view,
                       *texture = texture_of(conversion);
    bool to_texture = conversion->params.steps & GBTI_STEP_TO_TEXTURE;
    VkDescriptorBufferInfo window = window_on(conversion);
    if (!context->computes || (gbti_spec_is_depth(texture->base.spec) && !context->is_universal))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the port's queue cannot compute or, for depth, draw");
    if (!(buffer->usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the VkBuffer lacks VK_BUFFER_USAGE_STORAGE_BUFFER_BIT");
    if (window.offset + window.range > buffer->base.spec->padded_size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "a shader reads whole words; make the buffer's size a multiple of 4");
    if (window.range > context->largest_binding)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the picture spans %llu bytes, and a shader on %s reaches %u; convert it in parts",
                         (unsigned long long)window.range, context->base.device.name,
                         context->largest_binding);
    if (!is_direct(texture) &&
        !(texture->usage & (to_texture ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT)))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the VkImage needs the usage TRANSFER_%s",
                         to_texture ? "DST" : "SRC");
    return GBT_OK;
}

static gbt_status make_layouts(gbti_vk_context *context, gbti_vk_converter *own) {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, binding_types[i], 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0,
                                           BINDINGS, bindings};
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants)};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &own->set_layout, 1, &range};
    if (!own->set_layout)
        GBTI_VK_TRY(context, CreateDescriptorSetLayout, context->device, &set, NULL, &own->set_layout);
    if (!own->layout)
        GBTI_VK_TRY(context, CreatePipelineLayout, context->device, &layout, NULL, &own->layout);
    return GBT_OK;
}

static gbt_status make_pipeline(gbti_vk_context *context, gbti_vk_converter *own, gbti_bytes code,
                                uint32_t variant, VkPipeline *pipeline) {
    GBTI_TRY(make_layouts(context, own));
    VkShaderModuleCreateInfo shader = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, code.size,
                                       code.data};
    VkSpecializationInfo constant = {1, &(VkSpecializationMapEntry){0, 0, sizeof variant}, sizeof variant,
                                     &variant};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL,
                                                  0, VK_SHADER_STAGE_COMPUTE_BIT, NULL, "main", &constant},
                                        .layout = own->layout};
    GBTI_VK_TRY(context, CreateShaderModule, context->device, &shader, NULL, &info.stage.module);
    VkResult result = context->vk.CreateComputePipelines(context->device, NULL, 1, &info, NULL, pipeline);
    context->vk.DestroyShaderModule(context->device, info.stage.module, NULL);
    return gbti_vk_check(result, "vkCreateComputePipelines");
}

static gbt_status make_band(gbti_vk_context *context, gbti_vk_converter *own) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, NULL, 0, BAND_SIZE,
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (!own->band)
        GBTI_VK_TRY(context, CreateBuffer, context->device, &info, NULL, &own->band);
    VkMemoryRequirements needs;
    context->vk.GetBufferMemoryRequirements(context->device, own->band, &needs);
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size};
    GBTI_TRY(gbti_vk_memory_type(context, needs.memoryTypeBits, false, &memory.memoryTypeIndex));
    if (!own->band_memory)
        GBTI_TRY(
            gbti_vk_check(gbti_vk_allocate_memory(context, &memory, &own->band_memory), "vkAllocateMemory"));
    GBTI_VK_TRY(context, BindBufferMemory, context->device, own->band, own->band_memory, 0);
    own->has_band = true;
    return GBT_OK;
}

void gbti_vk_converter_free(gbt_port *port) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    const gbti_vk_converter *own = &((gbti_vk_port *)port->native)->converter;
    if (context->base.gone)
        return;
    for (size_t i = 0; i < sizeof own->pipelines / sizeof(VkPipeline); i++)
        context->vk.DestroyPipeline(context->device, own->pipelines[i], NULL);
    context->vk.DestroyPipelineLayout(context->device, own->layout, NULL);
    context->vk.DestroyDescriptorSetLayout(context->device, own->set_layout, NULL);
    context->vk.DestroyBuffer(context->device, own->band, NULL);
    context->vk.FreeMemory(context->device, own->band_memory, NULL);
}

static gbt_status make_set(gbti_vk_context *context, const gbti_vk_converter *own, gbti_vk_job *job) {
    VkDescriptorPoolSize sizes[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        sizes[i] = (VkDescriptorPoolSize){binding_types[i], 1};
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, BINDINGS, sizes};
    /* A set that is kept would still name the binding that this conversion leaves out, which may be gone. */
    if (job->descriptors)
        GBTI_VK_TRY(context, ResetDescriptorPool, context->device, job->descriptors, 0);
    else
        GBTI_VK_TRY(context, CreateDescriptorPool, context->device, &pool, NULL, &job->descriptors);
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, job->descriptors,
                                       1, &own->set_layout};
    GBTI_VK_TRY(context, AllocateDescriptorSets, context->device, &set, &job->set);
    return GBT_OK;
}

static void write_set(gbti_vk_context *context, VkDescriptorSet set, VkDescriptorBufferInfo picture,
                      VkBuffer band, VkImageView image) {
    const VkStructureType type = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET;
    uint32_t texels = image ? 2 : 1;
    VkWriteDescriptorSet writes[] = {{type, NULL, set, 0, 0, 1, binding_types[0], NULL, &picture},
                                     {type, NULL, set, texels, 0, 1, binding_types[texels],
                                      &(VkDescriptorImageInfo){NULL, image, VK_IMAGE_LAYOUT_GENERAL},
                                      &(VkDescriptorBufferInfo){band, 0, VK_WHOLE_SIZE}}};
    context->vk.UpdateDescriptorSets(context->device, 2, writes, 0, NULL);
}

static void dispatch(const gbt_port *port, VkCommandBuffer commands, const constants *values) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    vk->CmdPushConstants(commands, ((gbti_vk_port *)port->native)->converter.layout,
                         VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof *values, values);
    vk->CmdDispatch(commands, (values->params.width + GROUP_SIZE - 1) / GROUP_SIZE,
                    (values->params.height + GROUP_SIZE - 1) / GROUP_SIZE, 1);
}

static void dispatch_bands(const gbt_port *port, VkCommandBuffer commands, const gbti_conversion *conversion,
                           constants values) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    const gbti_vk_view *texture = texture_of(conversion);
    const gbti_conversion_params *all = &conversion->params;
    VkBuffer band = ((gbti_vk_port *)port->native)->converter.band;
    uint32_t rows = BAND_SIZE / (all->width * texture->base.spec->format->texel_size) & ~1U;
    bool to_texture = all->steps & GBTI_STEP_TO_TEXTURE;
    for (uint32_t done = 0; done < all->height; done += rows, values.start += rows * values.row_stride) {
        values.params.height = all->height - done < rows ? all->height - done : rows;
        gbti_copy copy = {.to_staging = !to_texture,
                          .box = {conversion->part.level, all->x, all->y + done, all->layer, all->width,
                                  values.params.height, 1}};
        for (int step = 0; step < 2; step++) {
            gbti_vk_record_full_barrier(vk, commands);
            if ((step == 0) == to_texture)
                dispatch(port, commands, &values);
            else
                gbti_vk_record_texel_copy(vk, commands, texture, band, &copy);
        }
        values.chroma_start += (rows >> conversion->chroma.is_halved) * values.chroma_row_stride;
    }
}

gbt_status gbti_vk_convert(gbt_port *port, const gbti_conversion *conversion, const void **work) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_converter *own = &((gbti_vk_port *)port->native)->converter;
    gbti_vk_view *texture = texture_of(conversion);
    bool direct = is_direct(texture);
    uint32_t shader = direct ? gbti_lowest_bit(texture->base.spec->format->texel_size) : THROUGH_BAND;
    VkPipeline *pipeline = &own->pipelines[shader * GBTI_VARIANTS + conversion->variant];
    if (!*pipeline)
        GBTI_TRY(make_pipeline(context, own, conversion->shaders[shader], conversion->variant, pipeline));
    if (!direct && !own->has_band)
        GBTI_TRY(make_band(context, own));
    VkImageView image = NULL;
    if (direct)
        GBTI_TRY(gbti_vk_storage_view(texture, conversion->part.level, true, &image));

    gbti_vk_job *job;
    VkDescriptorBufferInfo window = window_on(conversion);
    GBTI_TRY(gbti_vk_job_begin(port, &job));
    gbt_status status = make_set(context, own, job);
    if (status != GBT_OK) {
        context->vk.EndCommandBuffer(job->commands);
        return status;
    }
    write_set(context, job->set, window, own->band, image);
    const gbti_chroma *chroma = &conversion->chroma;
    constants values = {.params = conversion->params,
                        .start = (uint32_t)(conversion->start - window.offset),
                        .pixel_stride = (uint32_t)conversion->pixel_stride,
                        .row_stride = (uint32_t)conversion->row_stride,
                        .channel_stride = (uint32_t)conversion->channel_stride,
                        .chroma_start = (uint32_t)(chroma->start - window.offset),
                        .chroma_row_stride = (uint32_t)chroma->row_stride,
                        .chroma_channel_stride = (uint32_t)chroma->channel_stride,
                        .chroma_weights = {chroma->weights[0], chroma->weights[1]}};
    gbti_vk_record_job_barrier(port, job->commands, conversion->touches, 2, true);
    context->vk.CmdBindPipeline(job->commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline);
    context->vk.CmdBindDescriptorSets(job->commands, VK_PIPELINE_BIND_POINT_COMPUTE, own->layout, 0, 1,
                                      &job->set, 0, NULL);
    if (direct)
        dispatch(port, job->commands, &values);
    else
        dispatch_bands(port, job->commands, conversion, values);
    gbti_vk_record_job_barrier(port, job->commands, conversion->touches, 2, false);
    return gbti_vk_job_end(port, job, work);
}
