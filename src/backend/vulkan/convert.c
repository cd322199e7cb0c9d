/* Conversion by compute shaders. An image that a shader cannot store to as integers passes through a buffer,
 * a band of rows at a time. */
#include "vulkan_backend.h"

static const VkDescriptorType binding_types[] = {
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};
#define BINDINGS ((uint32_t)(sizeof binding_types / sizeof *binding_types))

static gbti_vk_view *texture_of(const gbti_conversion *conversion) {
    return (gbti_vk_view *)gbti_conversion_texture(conversion);
}

static bool is_direct(const gbti_conversion *conversion) {
    const gbti_vk_view *texture = texture_of(conversion);
    const gbti_allocation *made = texture->base.allocation;
    return !gbti_conversion_chroma_plane(conversion) && texture->usage & VK_IMAGE_USAGE_STORAGE_BIT &&
           !texture->base.twin && !gbti_spec_is_depth(texture->base.spec) &&
           made->object_flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT && !made->object_formats[0] &&
           gbti_shape_of_layer(texture->base.spec->shape) == GBT_SHAPE_2D &&
           !gbti_spec_is_linear(texture->base.spec);
}

static gbt_status check(const gbt_port *port, const gbti_conversion *conversion) {
    const gbti_vk_context *context = gbti_vk_context_of(port->context);
    const gbti_vk_view *buffer = (const gbti_vk_view *)conversion->touches[0].view,
                       *texture = texture_of(conversion);
    bool to_texture = conversion->params.steps & GBTI_STEP_TO_TEXTURE;
    if (!gbti_convert_shaders->size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this gpubaton was built without glslang");
    if (!context->computes || (gbti_spec_is_depth(texture->base.spec) && !context->is_universal))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the port's queue cannot compute or, for depth, draw");
    if (!(buffer->usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the VkBuffer lacks VK_BUFFER_USAGE_STORAGE_BUFFER_BIT");
    GBTI_TRY(gbti_conversion_check(conversion, !is_direct(conversion), context->largest_binding));
    if (!is_direct(conversion) &&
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
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(gbti_shader_constants)};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &own->set_layout, 1, &range};
    if (!own->set_layout)
        GBTI_VK_TRY(context, CreateDescriptorSetLayout, context->device, &set, NULL, &own->set_layout);
    if (!own->layout)
        GBTI_VK_TRY(context, CreatePipelineLayout, context->device, &layout, NULL, &own->layout);
    return GBT_OK;
}

gbt_status gbti_vk_pipeline_create(gbti_vk_context *context, gbti_bytes code, VkPipelineLayout layout,
                                   uint32_t variant, VkPipeline *pipeline) {
    VkShaderModuleCreateInfo shader = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, code.size,
                                       code.data};
    VkSpecializationInfo constant = {1, &(VkSpecializationMapEntry){0, 0, sizeof variant}, sizeof variant,
                                     &variant};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL,
                                                  0, VK_SHADER_STAGE_COMPUTE_BIT, NULL, "main", &constant},
                                        .layout = layout};
    GBTI_VK_TRY(context, CreateShaderModule, context->device, &shader, NULL, &info.stage.module);
    VkResult result = context->vk.CreateComputePipelines(context->device, NULL, 1, &info, NULL, pipeline);
    context->vk.DestroyShaderModule(context->device, info.stage.module, NULL);
    return gbti_vk_check(result, "vkCreateComputePipelines");
}

static gbt_status make_band(gbti_vk_context *context, gbti_vk_converter *own) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, NULL, 0, GBTI_BAND_SIZE,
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

static void record_passes(const gbt_port *port, VkCommandBuffer commands, const gbti_conversion *conversion) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    const gbti_vk_converter *own = &((gbti_vk_port *)port->native)->converter;
    const gbti_vk_view *texture = texture_of(conversion),
                       *chroma = (const gbti_vk_view *)gbti_conversion_chroma_plane(conversion);
    bool uses_band = !is_direct(conversion), to_texture = conversion->params.steps & GBTI_STEP_TO_TEXTURE;
    for (gbti_pass pass = {0}; gbti_conversion_next_pass(conversion, uses_band, &pass);) {
        gbti_copy copy = {.to_staging = !to_texture, .box = pass.box};
        for (int step = 0; step < 1 + uses_band; step++) {
            if (uses_band)
                gbti_vk_record_full_barrier(vk, commands);
            if (uses_band && (step == 1) == to_texture) {
                gbti_vk_record_texel_copy(vk, commands, texture, own->band, &copy);
                if (chroma)
                    gbti_vk_record_texel_copy(vk, commands, chroma, own->band,
                                              &(gbti_copy){.to_staging = true,
                                                           .staging_offset = GBTI_BAND_CHROMA,
                                                           .box = pass.chroma_box});
                continue;
            }
            vk->CmdPushConstants(commands, own->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof pass.constants,
                                 &pass.constants);
            vk->CmdDispatch(commands, pass.groups[0], pass.groups[1], pass.groups[2]);
        }
    }
}

static gbt_status convert(gbt_port *port, const gbti_conversion *conversion, const void **work) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_converter *own = &((gbti_vk_port *)port->native)->converter;
    gbti_vk_view *texture = texture_of(conversion);
    bool direct = is_direct(conversion);
    uint32_t shader = direct ? gbti_lowest_bit(texture->base.spec->format->texel_size) : GBTI_THROUGH_BAND;
    VkPipeline *pipeline = &own->pipelines[shader * GBTI_VARIANTS + conversion->variant];
    GBTI_TRY(make_layouts(context, own));
    if (!*pipeline)
        GBTI_TRY(gbti_vk_pipeline_create(context, gbti_convert_shaders[shader], own->layout,
                                         conversion->variant, pipeline));
    if (!direct && !own->has_band)
        GBTI_TRY(make_band(context, own));
    VkImageView image = NULL;
    if (direct)
        GBTI_TRY(gbti_vk_storage_view(texture, conversion->part.level, true, &image));

    gbti_vk_job *job;
    gbti_window window = gbti_conversion_window(conversion);
    GBTI_TRY(gbti_vk_job_begin(port, &job));
    gbt_status status = make_set(context, own, job);
    if (status != GBT_OK) {
        context->vk.EndCommandBuffer(job->commands);
        return status;
    }
    VkBuffer buffer = ((const gbti_vk_view *)conversion->touches[0].view)->buffer;
    write_set(context, job->set, (VkDescriptorBufferInfo){buffer, window.offset, window.size}, own->band,
              image);
    gbti_vk_record_job_barrier(port, job->commands, conversion->touches, 2, true);
    const gbti_vk_view *object = (const gbti_vk_view *)conversion->touches[1].view;
    if (conversion->must_widen)
        gbti_vk_record_widening(job->commands, object, false);
    context->vk.CmdBindPipeline(job->commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline);
    context->vk.CmdBindDescriptorSets(job->commands, VK_PIPELINE_BIND_POINT_COMPUTE, own->layout, 0, 1,
                                      &job->set, 0, NULL);
    record_passes(port, job->commands, conversion);
    if (object->widening && conversion->params.steps & GBTI_STEP_TO_TEXTURE)
        gbti_vk_record_widening(job->commands, object, true);
    gbti_vk_record_job_barrier(port, job->commands, conversion->touches, 2, false);
    return gbti_vk_job_end(port, job, work);
}

const gbti_conversion_ops gbti_vk_conversion_ops = {.check = check, .convert = convert};
