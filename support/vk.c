#include "support/vk.h"

struct vk_functions vk;

static const VkShaderStageFlags shader_stages = VK_SHADER_STAGE_COMPUTE_BIT | VK_SHADER_STAGE_VERTEX_BIT;
static const VkDescriptorType binding_types[] = {
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER};
enum {
    BINDINGS = COUNT_OF(binding_types)
};

void vk_load(void) {
    if (vk.CreateInstance)
        return;
#define LOAD(name) \
    vk.name = (PFN_vk##name)load_function(LIBRARY("libvulkan.so.1", "vulkan-1.dll"), "vk" #name);
    VK_FUNCTIONS(LOAD)
}

void vk_must(VkResult result, const char *call) {
    if (result != VK_SUCCESS)
        die("%s gave VkResult %d", call, result);
}

static void create_layouts(vk_gpu *gpu) {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    VkDescriptorPoolSize sizes[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++) {
        /* The sampler is built in, since lavapipe crashes on a binding that is left without one. */
        bindings[i] = (VkDescriptorSetLayoutBinding){i, binding_types[i], 1, shader_stages, &gpu->sampler};
        sizes[i] = (VkDescriptorPoolSize){binding_types[i], VK_GPU_SETS};
    }
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0,
                                           BINDINGS, bindings};
    VK(CreateDescriptorSetLayout, gpu->device, &set, NULL, &gpu->set_layout);
    VkDescriptorPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, VK_GPU_SETS, BINDINGS, sizes};
    VK(CreateDescriptorPool, gpu->device, &pool, NULL, &gpu->descriptors);
    VkPushConstantRange args = {shader_stages, 0, SHADER_ARGS_SIZE};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &gpu->set_layout, 1, &args};
    VK(CreatePipelineLayout, gpu->device, &layout, NULL, &gpu->layout);
}

void vk_gpu_open(vk_gpu *gpu, gbt_port *port) {
    vk_gpu_open_with(gpu, port, VK_FILTER_LINEAR);
}

void vk_gpu_open_with(vk_gpu *gpu, gbt_port *port, VkFilter filter) {
    vk_load();
    *gpu = (vk_gpu){.handles.struct_size = sizeof gpu->handles};
    must(gbt_vulkan_get_handles(port, &gpu->handles));
    gpu->device = gpu->handles.device;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                    VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    gpu->handles.queue_family};
    VK(CreateCommandPool, gpu->device, &pool, NULL, &gpu->pool);
    VkSamplerCreateInfo sampler = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                   .magFilter = filter,
                                   .minFilter = filter,
                                   .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                   .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE};
    VK(CreateSampler, gpu->device, &sampler, NULL, &gpu->sampler);
    create_layouts(gpu);
}

void vk_gpu_close(vk_gpu *gpu) {
    vk_finish(gpu);
    vk.DestroyCommandPool(gpu->device, gpu->pool, NULL);
    vk.DestroyDescriptorPool(gpu->device, gpu->descriptors, NULL);
    vk.DestroyPipelineLayout(gpu->device, gpu->layout, NULL);
    vk.DestroyDescriptorSetLayout(gpu->device, gpu->set_layout, NULL);
    vk.DestroySampler(gpu->device, gpu->sampler, NULL);
}

void vk_finish(const vk_gpu *gpu) {
    VK(QueueWaitIdle, gpu->handles.queue);
}

VkDescriptorSet vk_descriptor_set(const vk_gpu *gpu, vk_bindings bindings) {
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                        gpu->descriptors, 1, &gpu->set_layout};
    VK(AllocateDescriptorSets, gpu->device, &info, &set);
    VkDescriptorBufferInfo buffers[BINDINGS] = {{bindings.first, 0, VK_WHOLE_SIZE},
                                                {bindings.second, 0, VK_WHOLE_SIZE}};
    VkDescriptorImageInfo images[BINDINGS] = {[2] = {NULL, bindings.storage, VK_IMAGE_LAYOUT_GENERAL},
                                              [3] = {NULL, bindings.sampled, VK_IMAGE_LAYOUT_GENERAL}};
    for (uint32_t i = 0; i < BINDINGS; i++) {
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      NULL,
                                      set,
                                      i,
                                      0,
                                      1,
                                      binding_types[i],
                                      &images[i],
                                      &buffers[i]};
        if (buffers[i].buffer || images[i].imageView)
            vk.UpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
    }
    return set;
}

VkShaderModule vk_shader_module(const vk_gpu *gpu, const shader *code) {
    VkShaderModule module;
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, code->spirv.size,
                                     code->spirv.data};
    VK(CreateShaderModule, gpu->device, &info, NULL, &module);
    return module;
}

VkPipeline vk_compute_pipeline(const vk_gpu *gpu, const shader *code) {
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL,
                                                  0, VK_SHADER_STAGE_COMPUTE_BIT, vk_shader_module(gpu, code),
                                                  "main"},
                                        .layout = gpu->layout};
    VkPipeline pipeline;
    VK(CreateComputePipelines, gpu->device, NULL, 1, &info, NULL, &pipeline);
    vk.DestroyShaderModule(gpu->device, info.stage.module, NULL);
    return pipeline;
}

VkFence vk_fence(const vk_gpu *gpu, bool signalled) {
    VkFence fence;
    VkFenceCreateInfo info = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, NULL,
                              signalled ? VK_FENCE_CREATE_SIGNALED_BIT : 0};
    VK(CreateFence, gpu->device, &info, NULL, &fence);
    return fence;
}

VkSemaphore vk_semaphore(const vk_gpu *gpu, const void *next) {
    VkSemaphore semaphore;
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, next, 0};
    VK(CreateSemaphore, gpu->device, &info, NULL, &semaphore);
    return semaphore;
}

VkCommandBuffer vk_new_commands(const vk_gpu *gpu) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, gpu->pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VK(AllocateCommandBuffers, gpu->device, &info, &commands);
    return commands;
}

VkCommandBuffer vk_begin(VkCommandBuffer commands) {
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, NULL};
    VK(BeginCommandBuffer, commands, &info);
    return commands;
}

VkCommandBuffer vk_end(VkCommandBuffer commands) {
    VK(EndCommandBuffer, commands);
    return commands;
}

void vk_submit(const vk_gpu *gpu, VkCommandBuffer commands) {
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    VK(QueueSubmit, gpu->handles.queue, 1, &info, NULL);
}

void vk_push(const vk_gpu *gpu, VkCommandBuffer commands, const void *args) {
    vk.CmdPushConstants(commands, gpu->layout, shader_stages, 0, SHADER_ARGS_SIZE, args);
}

void vk_dispatch(const vk_gpu *gpu, VkCommandBuffer commands, VkPipeline pipeline, VkDescriptorSet set,
                 const void *args, uint32_t groups_x, uint32_t groups_y) {
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vk.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, gpu->layout, 0, 1, &set, 0, NULL);
    if (args)
        vk_push(gpu, commands, args);
    vk.CmdDispatch(commands, groups_x, groups_y, 1);
}

void vk_barrier(VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                   VK_ACCESS_HOST_READ_BIT};
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                          VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                          NULL, 0, NULL);
}

void vk_transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
    vk_transition_aspect(commands, image, VK_IMAGE_ASPECT_COLOR_BIT, from, to);
}

void vk_transition_aspect(VkCommandBuffer commands, VkImage image, VkImageAspectFlags aspect,
                          VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image,
        .subresourceRange = {aspect, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS}};
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                          0, NULL, 0, NULL, 1, &barrier);
}

uint32_t vk_memory_type(const vk_gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags properties) {
    VkPhysicalDeviceMemoryProperties offered;
    vk.GetPhysicalDeviceMemoryProperties(gpu->handles.physical_device, &offered);
    for (uint32_t type = 0; type < offered.memoryTypeCount; type++)
        if (needs.memoryTypeBits >> type & 1 &&
            (offered.memoryTypes[type].propertyFlags & properties) == properties)
            return type;
    die("Vulkan has no memory with properties 0x%x", properties);
}

VkDeviceMemory vk_allocate(const vk_gpu *gpu, VkMemoryRequirements needs, VkMemoryPropertyFlags properties,
                           const void *next) {
    VkDeviceMemory memory;
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, needs.size,
                                 vk_memory_type(gpu, needs, properties)};
    VK(AllocateMemory, gpu->device, &info, NULL, &memory);
    return memory;
}

vk_host_buffer vk_host_buffer_create(const vk_gpu *gpu, uint64_t size) {
    vk_host_buffer made;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VK(CreateBuffer, gpu->device, &info, NULL, &made.buffer);
    VkMemoryRequirements needs;
    vk.GetBufferMemoryRequirements(gpu->device, made.buffer, &needs);
    made.memory = vk_allocate(gpu, needs,
                              VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                  VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
                              NULL);
    VK(BindBufferMemory, gpu->device, made.buffer, made.memory, 0);
    VK(MapMemory, gpu->device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.data);
    return made;
}

void vk_host_buffer_destroy(const vk_gpu *gpu, vk_host_buffer *buffer) {
    vk.DestroyBuffer(gpu->device, buffer->buffer, NULL);
    vk.FreeMemory(gpu->device, buffer->memory, NULL);
    *buffer = (vk_host_buffer){0};
}
