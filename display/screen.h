/* Shows RGBA textures of any size in a window. */
#pragma once

#include "display/window.h"

typedef struct screen screen;

/* Vulkan where there is one, unless an API was asked for. */
gbt_api choose_graphics(gbt_api asked);
/* A port that can draw in the window, if there is one. */
gbt_port *attach_graphics(gbt_hub *hub, gbt_api api, window *shown);

screen *screen_open(gbt_port *port, window *shown);
void screen_close(screen *self);
/* Acquires and releases the texture. */
void screen_show(screen *self, gbt_resource texture, VkExtent2D size);

/* Draws an OpenGL framebuffer in the window; window_swap then shows it. */
void blit_framebuffer(window *shown, uint32_t framebuffer, VkExtent2D size);
