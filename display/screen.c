#include "display/screen.h"

#include <stdlib.h>

#include "display/swapchain.h"
#include "support/gl.h"

struct screen {
    gbt_port *port;
    window *shown;
    vk_gpu gpu;
    swapchain *chain; /* NULL for OpenGL */
};

window *window_open(gbt_api api, const char **why_not) {
    window_desc desc = {.api = api,
                        .glfw = LIBRARY("libglfw.so.3", "glfw3.dll"),
                        .title = "gpubaton",
                        .size = {1280, 720},
                        .background = BACKGROUND};
    window *shown = window_create(&desc, why_not);
    if (!shown)
        window_system_stop();
    return shown;
}

void window_close(window *shown) {
    window_destroy(shown);
    window_system_stop();
}

bool window_stays(window *shown) {
    window_handle_events(0);
    return !window_is_dismissed(shown);
}

gbt_api choose_graphics(gbt_api asked) {
    uint32_t count;
    if (asked)
        return asked;
    return gbt_device_list(GBT_API_VULKAN, NULL, 0, &count) == GBT_OK ? GBT_API_VULKAN : GBT_API_OPENGL;
}

gbt_port *attach_graphics(gbt_hub *hub, gbt_api api, window *shown) {
    static const char *const presenting = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
    gbt_vulkan_desc desc = {sizeof desc, GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS,
                            .extensions = &presenting, .extension_count = 1};
    gbt_port *port;
    if (shown && api == GBT_API_VULKAN)
        desc.instance_extensions = window_vulkan_extensions(&desc.instance_extension_count);
    must(!shown                  ? make_port(hub, api, &port)
         : api == GBT_API_VULKAN ? gbt_vulkan_attach(hub, &desc, &port)
                                 : gbt_opengl_attach(hub, NULL, &port));
    return port;
}

screen *screen_open(gbt_port *port, window *shown) {
    screen *self = allocate(sizeof *self);
    *self = (screen){port, shown};
    if (port_info(port).api == GBT_API_VULKAN) {
        vk_gpu_open(&self->gpu, port);
        self->chain = swapchain_open(&self->gpu, shown);
    } else {
        gl_load(port);
    }
    return self;
}

void screen_close(screen *self) {
    if (self->chain) {
        swapchain_close(self->chain);
        vk_gpu_close(&self->gpu);
    } else {

        gl_must_be_clean("showing frames");
    }
    free(self);
}

static void show_with_opengl(const screen *self, gbt_resource texture, VkExtent2D size) {
    must(gbt_acquire(self->port, &texture, 1, GBT_READ));
    window_draw_texture(self->shown, gbt_opengl_texture(self->port, texture),
                        (extent){size.width, size.height});
    must(gbt_release(self->port, &texture, 1));
    window_swap(self->shown);
}

static void show_with_vulkan(const screen *self, gbt_resource texture, VkExtent2D size) {
    gbt_use use = {texture, GBT_READ, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    swapchain_frame frame;
    must(gbt_resource_register(self->port, texture));
    if (!swapchain_begin(self->chain, gbt_vulkan_image(self->port, texture), size, &frame))
        return;
    must(gbt_vulkan_submit(
        self->port, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1, .commands = &frame.blit,
                             .command_count = 1, .waits = &frame.wait, .wait_count = 1,
                             .signals = &frame.signal, .signal_count = 1, .fence = frame.done)));
    swapchain_present(self->chain);
}

void screen_show(screen *self, gbt_resource texture, VkExtent2D size) {
    (self->chain ? show_with_vulkan : show_with_opengl)(self, texture, size);
}
