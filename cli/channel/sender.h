/* Publishes RGBA8 textures of any size as the latest frame, by one copy on the device. */
#pragma once

#include <gpubaton/channel.h>

#include "cli/cli.h"
#include "support/vk.h"

typedef struct sender {
    gbt_hub *hub;
    const char *name;
    gbt_port *port; /* Vulkan */
    vk_gpu gpu;
    VkCommandBuffer commands;
    gbt_publisher *publisher; /* from the first frame on */
    VkExtent2D size;
} sender;

sender sender_open(gbt_hub *hub, const char *name);
void sender_put(sender *self, gbt_resource texture, VkExtent2D size);
void sender_close(sender *self);
