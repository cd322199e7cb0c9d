/* Shows RGBA textures of any size in a window. */
#pragma once

#include "display/window.h"
#include "support/vk.h"

typedef struct screen screen;

#define BACKGROUND \
    { 0.016F, 0.018F, 0.035F, 1 }
static const float background[4] = BACKGROUND;

/* The command's one window, as window_create gives it. */
window *window_open(gbt_api api, const char **why_not);
void window_close(window *shown);
/* Handles events; false once the user has closed it. */
bool window_stays(window *shown);

/* Vulkan where there is one, unless an API was asked for. */
gbt_api choose_graphics(gbt_api asked);
/* A port that can draw in the window, if there is one. */
gbt_port *attach_graphics(gbt_hub *hub, gbt_api api, window *shown);

screen *screen_open(gbt_port *port, window *shown);
void screen_close(screen *self);
/* Acquires and releases the texture. */
void screen_show(screen *self, gbt_resource texture, VkExtent2D size);
