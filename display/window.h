/* The windows of the command and of the Python package. GLFW is loaded at run time, so both start without it.
 * All calls but window_wake are for one thread. */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stdbool.h>

typedef struct window window;

typedef struct extent {
    uint32_t width, height;
} extent;

typedef struct rectangle {
    int left, top, right, bottom;
} rectangle;

typedef struct window_desc {
    gbt_api api;
    const char *glfw; /* the library's name or path */
    const char *title;
    extent size;
    float background[4];
    bool has_sharp_pixels; /* where OpenGL enlarges a picture */
} window_desc;

/* NULL if there can be none; *why_not then says so. For OpenGL, its context becomes current. */
window *window_create(const window_desc *desc, const char **why_not);
void window_destroy(window *shown);
/* Ends GLFW, for a program in which nothing else uses it. */
void window_system_stop(void);

/* Handles every window's events, and waits that long for the first. */
void window_handle_events(uint32_t timeout_ms);
/* Ends that wait, from any thread. */
void window_wake(void);
/* Whether the user has closed it, or pressed Escape. */
bool window_is_dismissed(window *shown);
/* Whether it has to be drawn again, because of an event since this was last asked. */
bool window_take_damage(window *shown);
void window_hide(window *shown);
extent window_size(window *shown);
/* Where a picture goes in a window of that size: in the middle, and as large as fits. */
rectangle window_fit(extent size, extent picture);

void window_make_current(window *shown);
/* Fills the window with its background and, unless that is 0, with an OpenGL texture whose row 0 is the top.
 */
void window_draw_texture(window *shown, uint32_t texture, extent size);
void window_swap(window *shown);

const char *const *window_vulkan_extensions(uint32_t *count);
/* Fills a VkSurfaceKHR, and gives a VkResult. */
int window_create_surface(window *shown, void *instance, void *surface);
