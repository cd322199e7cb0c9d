/* Vulkan clears a texture, in the layout that it likes, and OpenGL reads it. */
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <gpubaton/opengl.h>

#include "example_vulkan.h"

int main(void) {
    gbt_hub *hub;
    gbt_port *vulkan, *opengl;
    gbt_resource canvas;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA32_FLOAT, .width = 300, .height = 200),
        &canvas));

    const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    recorder clear = begin_recording(vulkan);
    vkCmdClearColorImage(clear.commands, gbt_vulkan_image(vulkan, canvas), layout,
                         &(VkClearColorValue){.float32 = {1000, 2000, 3000, 1}}, 1,
                         &(VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1});
    check_vulkan(vkEndCommandBuffer(clear.commands));
    gbt_use use = {canvas, GBT_DISCARD, .entry_state = layout};
    check(gbt_vulkan_submit(vulkan, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1,
                                             .commands = &clear.commands, .command_count = 1)));

    float texel[4];
    check(gbt_acquire(opengl, &canvas, 1, GBT_READ));
    glGetTextureSubImage(gbt_opengl_texture(opengl, canvas), 0, 299, 199, 0, 1, 1, 1, GL_RGBA, GL_FLOAT,
                         sizeof texel, texel);
    check(gbt_release(opengl, &canvas, 1));

    free_recording(&clear);
    check(gbt_hub_destroy(hub));
    expect("green in the last texel", (uint32_t)texel[1], 2000);
    return 0;
}
