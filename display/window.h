/* The command's window. GLFW is loaded at run time, so the command starts without it. */
#pragma once

#include "support/vk.h"

typedef struct GLFWwindow window;

typedef struct rectangle {
    int left, top, right, bottom;
} rectangle;

static const float background[4] = {0.016F, 0.018F, 0.035F, 1};

/* NULL if there can be none; *why_not then says so. For OpenGL, its context becomes current. */
window *window_open(gbt_api api, const char **why_not);
void window_close(window *shown);
/* Handles events; false once the user has closed it. */
bool window_stays(window *shown);
VkExtent2D window_size(window *shown);
/* Where a picture goes in a window of that size. */
rectangle window_fit(VkExtent2D size, VkExtent2D picture);
void window_swap(window *shown);

const char *const *window_vulkan_extensions(uint32_t *count);
VkSurfaceKHR window_surface(window *shown, VkInstance instance);
