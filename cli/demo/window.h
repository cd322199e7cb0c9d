/* The demo's window. GLFW is loaded at run time, so the command starts without it. */
#ifndef DEMO_WINDOW_H
#define DEMO_WINDOW_H

#include "support/vk.h"

typedef struct GLFWwindow window;

typedef struct rectangle {
    int left, top, right, bottom;
} rectangle;

/* NULL if there can be none; *why_not then says so. For OpenGL, its context becomes current. */
window *window_open(gbt_api api, const char **why_not);
void window_close(window *shown);
/* Handles events; false once the user has closed it. */
bool window_stays(window *shown);
VkExtent2D window_size(window *shown);
/* Where the canvas goes in a window of that size. */
rectangle window_fit(VkExtent2D size);
void window_swap(window *shown);

const char *const *window_vulkan_extensions(uint32_t *count);
VkSurfaceKHR window_surface(window *shown, VkInstance instance);

#endif
