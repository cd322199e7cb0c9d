#include <stdlib.h>
#include <string.h>

#include "demo/demo.h"
#include "display/swapchain.h"

extern const shader point_vertex_shader, point_fragment_shader;

typedef struct vulkan_side {
    side base;
    gbt_port *port;
    vk_gpu gpu;
    swapchain *chain;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    VkPipeline pipeline;
    VkCommandBuffer draw;
} vulkan_side;

/* The render pass takes the canvas in the first layout and leaves it in the second. */
static const VkImageLayout drawing = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
static const VkImageLayout drawn = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
static const VkRect2D whole_canvas = {{0, 0}, {CANVAS_WIDTH, CANVAS_HEIGHT}};

static void frame(side *self, const scene *now) {
    const vulkan_side *own = (vulkan_side *)self;
    swapchain_frame shown = {0};
    uint32_t presenting = own->chain && swapchain_begin(own->chain, gbt_vulkan_image(own->port, now->canvas),
                                                        canvas_size, &shown);
    gbt_use uses[] = {{now->canvas, GBT_DISCARD, drawing, drawn}, {now->particles, GBT_READ}};
    VkCommandBuffer commands[] = {own->draw, shown.blit};
    must(gbt_vulkan_submit(own->port,
                           GBT_DESC(gbt_vulkan_submit_desc, .uses = uses, .use_count = now->is_inline ? 1 : 2,
                                    .commands = commands, .command_count = 1 + presenting,
                                    .waits = &shown.wait, .wait_count = presenting, .signals = &shown.signal,
                                    .signal_count = presenting, .fence = shown.done)));
    if (presenting)
        swapchain_present(own->chain);
}

static void close_side(side *self) {
    vulkan_side *own = (vulkan_side *)self;
    if (own->chain)
        swapchain_close(own->chain);
    vk_gpu_close(&own->gpu);
    vk.DestroyPipeline(own->gpu.device, own->pipeline, NULL);
    vk.DestroyFramebuffer(own->gpu.device, own->framebuffer, NULL);
    vk.DestroyRenderPass(own->gpu.device, own->pass, NULL);
    free(own);
}

static void upload(const vulkan_side *own, const scene *start) {
    const VkImageLayout receiving = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    vk_host_buffer staging = vk_host_buffer_create(&own->gpu, picture_size(&start->source));
    memcpy(staging.data, start->source.pixels, picture_size(&start->source));
    VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {start->source.width, start->source.height, 1}};
    VkCommandBuffer commands = vk_begin(vk_new_commands(&own->gpu));
    vk.CmdCopyBufferToImage(commands, staging.buffer, gbt_vulkan_image(own->port, start->picture), receiving,
                            1, &whole);

    must(gbt_acquire_uses(own->port, &(gbt_use){start->picture, GBT_DISCARD, receiving}, 1));
    vk_submit(&own->gpu, vk_end(commands));
    must(gbt_release(own->port, &start->picture, 1));
    vk_finish(&own->gpu);
    vk_host_buffer_destroy(&own->gpu, &staging);
}

static void create_pass(vulkan_side *own, VkImageView canvas) {
    VkAttachmentDescription attachment = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                          .initialLayout = drawing,
                                          .finalLayout = drawn};
    VkAttachmentReference target = {0, drawing};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &target};
    VkSubpassDependency then_blit = {.dstSubpass = VK_SUBPASS_EXTERNAL,
                                     .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                     .dstStageMask = VK_PIPELINE_STAGE_TRANSFER_BIT,
                                     .srcAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT};
    VkRenderPassCreateInfo pass = {
        VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, NULL, 0, 1, &attachment, 1, &subpass, 1, &then_blit};
    VK(CreateRenderPass, own->gpu.device, &pass, NULL, &own->pass);
    VkFramebufferCreateInfo framebuffer = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           NULL,
                                           0,
                                           own->pass,
                                           1,
                                           &canvas,
                                           CANVAS_WIDTH,
                                           CANVAS_HEIGHT,
                                           1};
    VK(CreateFramebuffer, own->gpu.device, &framebuffer, NULL, &own->framebuffer);
}

static void create_pipeline(vulkan_side *own) {
    const VkStructureType stage = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    VkPipelineShaderStageCreateInfo stages[] = {{stage, NULL, 0, VK_SHADER_STAGE_VERTEX_BIT,
                                                 vk_shader_module(&own->gpu, &point_vertex_shader), "main"},
                                                {stage, NULL, 0, VK_SHADER_STAGE_FRAGMENT_BIT,
                                                 vk_shader_module(&own->gpu, &point_fragment_shader),
                                                 "main"}};
    VkVertexInputBindingDescription binding = {0, sizeof(particle), VK_VERTEX_INPUT_RATE_VERTEX};
    VkVertexInputAttributeDescription attributes[] = {
        {0, 0, VK_FORMAT_R32G32B32_SFLOAT, offsetof(particle, x)},
        {1, 0, VK_FORMAT_R8G8B8A8_UNORM, offsetof(particle, colour)}};
    VkPipelineVertexInputStateCreateInfo input = {
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, NULL, 0, 1, &binding, 2, attributes};
    VkPipelineInputAssemblyStateCreateInfo points = {
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST};
    VkViewport viewport = {0, 0, CANVAS_WIDTH, CANVAS_HEIGHT, 0, 1};
    VkPipelineViewportStateCreateInfo view = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1, &viewport, 1, &whole_canvas};
    VkPipelineRasterizationStateCreateInfo raster = {
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineColorBlendAttachmentState over = {.blendEnable = VK_TRUE,
                                                .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                                                .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                .colorWriteMask = 0xF};
    VkPipelineColorBlendStateCreateInfo blend = {VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                 .attachmentCount = 1, .pAttachments = &over};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .stageCount = COUNT_OF(stages),
                                         .pStages = stages,
                                         .pVertexInputState = &input,
                                         .pInputAssemblyState = &points,
                                         .pViewportState = &view,
                                         .pRasterizationState = &raster,
                                         .pMultisampleState = &samples,
                                         .pColorBlendState = &blend,
                                         .layout = own->gpu.layout,
                                         .renderPass = own->pass};
    VK(CreateGraphicsPipelines, own->gpu.device, NULL, 1, &info, NULL, &own->pipeline);
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        vk.DestroyShaderModule(own->gpu.device, stages[i].module, NULL);
}

static void record_draw(vulkan_side *own, const scene *start) {
    VkBuffer particles = gbt_vulkan_buffer(own->port, start->particles);
    VkClearValue clear;
    memcpy(clear.color.float32, background, sizeof background);
    VkRenderPassBeginInfo begin = {
        VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, NULL, own->pass, own->framebuffer, whole_canvas, 1, &clear};
    VkCommandBuffer commands = own->draw = vk_begin(vk_new_commands(&own->gpu));
    vk.CmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, own->pipeline);
    vk.CmdBindVertexBuffers(commands, 0, 1, &particles, &(VkDeviceSize){0});
    vk_push(&own->gpu, commands, &start->args);
    vk.CmdDraw(commands, start->args.count, 1, 0, 0);
    vk.CmdEndRenderPass(commands);
    vk_end(commands);
}

side *vulkan_graphics(gbt_port *port, const scene *start, window *shown) {
    vulkan_side *own = allocate(sizeof *own);
    *own = (vulkan_side){{frame, close_side}, port};
    vk_gpu_open(&own->gpu, port);
    upload(own, start);
    create_pass(own, gbt_vulkan_image_view(port, start->canvas));
    create_pipeline(own);
    record_draw(own, start);
    if (shown)
        own->chain = swapchain_open(&own->gpu, shown);
    return &own->base;
}
