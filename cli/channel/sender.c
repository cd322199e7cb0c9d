#include "cli/channel/sender.h"

#include <stdio.h>

sender sender_open(gbt_hub *hub, const char *name) {
    sender made = {hub, name};
    must(make_port(hub, GBT_API_VULKAN, &made.port));
    vk_gpu_open(&made.gpu, made.port);
    made.commands = vk_new_commands(&made.gpu);
    return made;
}

static void fit(sender *self, VkExtent2D size) {
    const gbt_texture_desc *desc =
        GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, size.width, size.height);
    if (!self->publisher) {
        must(gbt_publisher_create(self->hub,
                                  GBT_DESC(gbt_publisher_desc, GBT_CHANNEL_NO_ACQUIRE, self->name,
                                           GBT_RING_LATEST_FRAME, .texture = desc),
                                  &self->publisher));
        printf("sending '%s', %ux%u, on %s; Ctrl-C stops it\n", self->name, size.width, size.height,
               port_info(self->port).device.name);
        fflush(stdout);
    } else if (size.width != self->size.width || size.height != self->size.height) {
        must(gbt_publisher_resize(self->publisher, NULL, desc));
    }
    self->size = size;
}

void sender_put(sender *self, gbt_resource texture, VkExtent2D size) {
    fit(self, size);
    gbt_frame frame = {.struct_size = sizeof frame};
    must(gbt_publisher_begin_write(self->publisher, self->port, 0, &frame));
    must(gbt_resource_register(self->port, texture));
    const VkImageSubresourceLayers colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    VkImageCopy all = {
        .srcSubresource = colour, .dstSubresource = colour, .extent = {size.width, size.height, 1}};
    vk_finish(&self->gpu); /* frees the commands */
    vk.CmdCopyImage(vk_begin(self->commands), gbt_vulkan_image(self->port, texture),
                    VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, gbt_vulkan_image(self->port, frame.resource),
                    VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &all);
    vk_end(self->commands);
    gbt_use uses[] = {{texture, GBT_READ, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL},
                      {frame.resource, GBT_DISCARD, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL}};
    must(gbt_vulkan_submit(self->port,
                           GBT_DESC(gbt_vulkan_submit_desc, COUNT_OF(uses), uses, &self->commands, 1)));
    must(gbt_publisher_end_write(self->publisher, &frame));
}

void sender_close(sender *self) {
    vk_finish(&self->gpu);
    must(gbt_publisher_destroy(self->publisher));
    vk_gpu_close(&self->gpu);
}
