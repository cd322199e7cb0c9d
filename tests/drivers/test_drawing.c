/* Textures that are cleared and drawn into, which hardware may keep compressed. */
#include "support/foreign.h"
#include "support/gl.h"
#include "tests/processes/peer.h"

extern const shader corner_vertex_shader, corner_fragment_shader;

static const uint32_t background = 0xFFFF0000;
static const float background_floats[] = {0, 0, 1, 1};

typedef struct painter {
    gbt_port *port;
    vk_gpu gpu;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    VkPipeline pipeline;
    gbt_resource texture;
    VkRect2D all;
} painter;

static void create_pipeline(painter *own) {
    const VkStructureType stage = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    VkPipelineShaderStageCreateInfo stages[] = {{stage, NULL, 0, VK_SHADER_STAGE_VERTEX_BIT,
                                                 vk_shader_module(&own->gpu, &corner_vertex_shader), "main"},
                                                {stage, NULL, 0, VK_SHADER_STAGE_FRAGMENT_BIT,
                                                 vk_shader_module(&own->gpu, &corner_fragment_shader),
                                                 "main"}};
    VkViewport viewport = {0, 0, (float)own->all.extent.width, (float)own->all.extent.height, 0, 1};
    VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState = &(
            VkPipelineVertexInputStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL,
                                                 0, 1, &viewport, 1, &own->all},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pColorBlendState =
            &(VkPipelineColorBlendStateCreateInfo){
                VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
                &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xF}},
        .layout = own->gpu.layout,
        .renderPass = own->pass};
    VK(CreateGraphicsPipelines, own->gpu.device, NULL, 1, &info, NULL, &own->pipeline);
    for (size_t i = 0; i < 2; i++)
        vk.DestroyShaderModule(own->gpu.device, stages[i].module, NULL);
}

static void painter_open(painter *own, gbt_port *port, gbt_resource texture) {
    const VkImageLayout drawing = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    gbt_resource_info info = resource_info(hub, texture);
    *own = (painter){port, .texture = texture, {.extent = {info.width, info.height}}};
    vk_gpu_open(&own->gpu, port);
    VkAttachmentDescription attachment = {0,
                                          VK_FORMAT_R8G8B8A8_UNORM,
                                          VK_SAMPLE_COUNT_1_BIT,
                                          VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .initialLayout = drawing,
                                          drawing};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, &(VkAttachmentReference){0, drawing}};
    VK(CreateRenderPass, own->gpu.device,
       &(VkRenderPassCreateInfo){VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, NULL, 0, 1, &attachment, 1,
                                 &subpass},
       NULL, &own->pass);
    VkFramebufferCreateInfo framebuffer = {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = own->pass,
                                           1,
                                           &(VkImageView){gbt_vulkan_image_view(port, texture)},
                                           info.width,
                                           info.height,
                                           1};
    VK(CreateFramebuffer, own->gpu.device, &framebuffer, NULL, &own->framebuffer);
    create_pipeline(own);
}

static void painter_close(painter *own) {
    vk_gpu_close(&own->gpu);
    vk.DestroyPipeline(own->gpu.device, own->pipeline, NULL);
    vk.DestroyFramebuffer(own->gpu.device, own->framebuffer, NULL);
    vk.DestroyRenderPass(own->gpu.device, own->pass, NULL);
}

static void draw_in_vulkan(const painter *own, uint32_t colour) {
    VkClearValue clear = {
        {{background_floats[0], background_floats[1], background_floats[2], background_floats[3]}}};
    VkCommandBuffer commands = vk_begin(vk_new_commands(&own->gpu));
    vk.CmdBeginRenderPass(commands,
                          &(VkRenderPassBeginInfo){VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, NULL, own->pass,
                                                   own->framebuffer, own->all, 1, &clear},
                          VK_SUBPASS_CONTENTS_INLINE);
    vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, own->pipeline);
    vk_push(&own->gpu, commands, &(pattern_args){colour});
    vk.CmdDraw(commands, 3, 1, 0, 0);
    vk.CmdEndRenderPass(commands);
    gbt_use use = {own->texture, GBT_DISCARD, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    OK(gbt_vulkan_submit(own->port,
                         GBT_DESC(gbt_vulkan_submit_desc, 1, &use, &(VkCommandBuffer){vk_end(commands)}, 1)));
}

static void draw_in_opengl(gbt_port *port, GLuint program, gbt_resource texture, uint32_t colour) {
    gbt_resource_info info = resource_info(hub, texture);
    GLuint framebuffer, vertices;
    gl.CreateFramebuffers(1, &framebuffer);
    gl.CreateVertexArrays(1, &vertices);
    OK(gbt_acquire(port, &texture, 1, GBT_DISCARD));
    gl.NamedFramebufferTexture(framebuffer, GL_COLOR_ATTACHMENT0, gbt_opengl_texture(port, texture), 0);
    gl.BindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    gl.BindVertexArray(vertices);
    gl.Viewport(0, 0, (GLsizei)info.width, (GLsizei)info.height);
    gl.ClearNamedFramebufferfv(framebuffer, GL_COLOR, 0, background_floats);
    gl_use(program, &(pattern_args){colour});
    gl.DrawArrays(GL_TRIANGLES, 0, 3);
    OK(gbt_release(port, &texture, 1));
    gl.DeleteFramebuffers(1, &framebuffer);
    gl.DeleteVertexArrays(1, &vertices);
}

/* The triangle is at row 0, column 0. Texels on its edge may go either way. */
static void expect_corner(tester *reader, gbt_resource texture, uint32_t colour) {
    gbt_resource_info info = resource_info(hub, texture);
    const uint32_t *got = contents_of(reader, texture);
    for (uint32_t y = 0; y < info.height; y++) {
        for (uint32_t x = 0; x < info.width; x++, got++) {
            double past_edge = (x + 0.5) / info.width + (y + 0.5) / info.height - 0.5;
            if (!(*got == colour && past_edge < 1e-3) && !(*got == background && past_edge > -1e-3))
                fail_msg("%s read 0x%08x at (%u, %u)", gbt_api_name(reader->api), *got, x, y);
        }
    }
}

CASE(opengl_and_vulkan_draw_in_turns_and_nothing_is_flipped) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    tester *vulkan = among(testers, GBT_API_VULKAN), *opengl = among(testers, GBT_API_OPENGL);
    gbt_resource texture = new_texture(300, 200);
    GLuint program = gl_draw_program(&corner_vertex_shader, &corner_fragment_shader);
    painter own;
    painter_open(&own, vulkan->port, texture);
    for (uint32_t frame = 1; frame <= 100; frame++) {
        draw_in_vulkan(&own, frame);
        expect_corner(opengl, texture, frame);
        expect_corner(testers[frame % count], texture, frame);
        draw_in_opengl(opengl->port, program, texture, frame << 8);
        expect_corner(vulkan, texture, frame << 8);
        expect_corner(testers[frame % count], texture, frame << 8);
    }
    painter_close(&own);
}

CASE(an_adopted_render_target_is_exact_dedicated_or_not) {
    const uint32_t sizes[][2] = {{64, 64}, {257, 129}, {1920, 1080}};
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_port *vulkan = among(testers, GBT_API_VULKAN)->port;
    peer other = peer_start(testers[0]->api);
    for (uint32_t i = 0; i < 6; i++) {
        const gbt_texture_desc *desc = GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, sizes[i / 2][0],
                                                sizes[i / 2][1], GBT_SHAPE_2D, 1, 1, 1);
        vk_object *image = vk_object_create(vulkan, desc, 0, UNBOUND, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
        vk_object_bind(image, vk_object_block(image, image->needs.size, i % 2), 0);
        image->owns_memory = true;
        gbt_resource texture;
        OK(vk_object_adopt(vulkan, image, GBT_DESC(gbt_adopt_desc, .done = vk_object_destroy, image),
                           &texture));
        painter own;
        painter_open(&own, vulkan, texture);
        draw_in_vulkan(&own, 0x80402010 + i);
        for (size_t reader = 0; reader < count; reader++)
            expect_corner(testers[reader], texture, 0x80402010 + i);
        uint64_t drawn = hash_of(testers[0], texture);
        peer_send_resource(&other, texture);
        peer_do(&other, PEER_CHECK_HASH, drawn);
        painter_close(&own);
    }
    peer_end(&other);
}

GROUP(drawing, TEST(opengl_and_vulkan_draw_in_turns_and_nothing_is_flipped),
      OPENCL_TEST(opengl_and_vulkan_draw_in_turns_and_nothing_is_flipped),
      TEST(an_adopted_render_target_is_exact_dedicated_or_not))
