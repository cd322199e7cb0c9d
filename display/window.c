#include "display/window.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "display/glfw.h"
#include "support/library.h"

struct window {
    GLFWwindow *handle;
    window_desc desc;
    bool is_damaged;
    uint32_t framebuffer;
};

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
static struct { GLFW_FUNCTIONS(DECLARE) } glfw;

#define GL(name) ((gl##name##_function)glfw.GetProcAddress("gl" #name))

static bool has_display(void) {
#ifdef _WIN32
    return true;
#else
    const char *x11 = getenv("DISPLAY"), *wayland = getenv("WAYLAND_DISPLAY");
    return (x11 && *x11) || (wayland && *wayland);
#endif
}

static bool load(const char *path) {
    void *library = library_open(path);
    bool is_whole = library;
#define LOAD(result, name, ...) \
    is_whole = is_whole && (glfw.name = (__typeof__(glfw.name))library_find(library, "glfw" #name));
    GLFW_FUNCTIONS(LOAD)
    return is_whole;
}

static void note_damage(GLFWwindow *handle) {
    ((window *)glfw.GetWindowUserPointer(handle))->is_damaged = true;
}

static void note_size(GLFWwindow *handle, int width, int height) {
    (void)width, (void)height;
    note_damage(handle);
}

static void note_key(GLFWwindow *handle, int key, int code, int action, int modifiers) {
    (void)code, (void)action, (void)modifiers;
    if (key == GLFW_KEY_ESCAPE)
        glfw.SetWindowShouldClose(handle, true);
}

static GLFWwindow *create(const window_desc *desc) {
    if (!glfw.Init() || (desc->api == GBT_API_VULKAN && !glfw.VulkanSupported()))
        return NULL;
    glfw.WindowHint(GLFW_CLIENT_API, desc->api == GBT_API_OPENGL ? GLFW_OPENGL_API : GLFW_NO_API);
    glfw.WindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfw.WindowHint(GLFW_CONTEXT_VERSION_MINOR, 5);
    glfw.WindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    return glfw.CreateWindow((int)desc->size.width, (int)desc->size.height, desc->title, NULL, NULL);
}

window *window_create(const window_desc *desc, const char **why_not) {
    static char reason[512];
    *why_not = "there is no display";
    if (!has_display())
        return NULL;
    *why_not = reason;
    snprintf(reason, sizeof reason, "%s is missing", desc->glfw);
    if (!glfw.CreateWindowSurface && !load(desc->glfw))
        return NULL;
    window *shown = malloc(sizeof *shown);
    GLFWwindow *handle = shown ? create(desc) : NULL;
    if (!handle) {
        const char *error = NULL;
        glfw.GetError(&error);
        snprintf(reason, sizeof reason, "%s", error ? error : "GLFW cannot open a window");
        free(shown);
        return NULL;
    }
    *shown = (window){.handle = handle, .desc = *desc};
    glfw.SetWindowUserPointer(handle, shown);
    glfw.SetWindowRefreshCallback(handle, note_damage);
    glfw.SetFramebufferSizeCallback(handle, note_size);
    glfw.SetKeyCallback(handle, note_key);
    if (desc->api == GBT_API_OPENGL) {
        glfw.MakeContextCurrent(handle);
        glfw.SwapInterval(1);
        GL(CreateFramebuffers)(1, &shown->framebuffer);
    }
    return shown;
}

void window_destroy(window *shown) {
    glfw.DestroyWindow(shown->handle);
    free(shown);
}

void window_system_stop(void) {
    if (glfw.Terminate)
        glfw.Terminate();
}

void window_handle_events(uint32_t timeout_ms) {
    if (timeout_ms)
        glfw.WaitEventsTimeout(timeout_ms / 1000.0);
    else
        glfw.PollEvents();
}

void window_wake(void) {
    glfw.PostEmptyEvent();
}

bool window_is_dismissed(window *shown) {
    return glfw.WindowShouldClose(shown->handle);
}

bool window_take_damage(window *shown) {
    bool was_damaged = shown->is_damaged;
    shown->is_damaged = false;
    return was_damaged;
}

void window_hide(window *shown) {
    glfw.HideWindow(shown->handle);
}

extent window_size(window *shown) {
    int width, height;
    glfw.GetFramebufferSize(shown->handle, &width, &height);
    return (extent){.width = (uint32_t)width, .height = (uint32_t)height};
}

rectangle window_fit(extent size, extent picture) {
    double scale = fmin((double)size.width / picture.width, (double)size.height / picture.height);
    int width = (int)fmax(1, round(picture.width * scale)),
        height = (int)fmax(1, round(picture.height * scale));
    int left = ((int)size.width - width) / 2, top = ((int)size.height - height) / 2;
    return (rectangle){.left = left, .top = top, .right = left + width, .bottom = top + height};
}

void window_make_current(window *shown) {
    glfw.MakeContextCurrent(shown->handle);
}

void window_draw_texture(window *shown, uint32_t texture, extent size) {
    GL(ClearNamedFramebufferfv)(0, GL_COLOR, 0, shown->desc.background);
    if (!texture)
        return;
    glNamedFramebufferTexture_function attach = GL(NamedFramebufferTexture);
    glBlitNamedFramebuffer_function blit = GL(BlitNamedFramebuffer);
    rectangle to = window_fit(window_size(shown), size);
    bool is_sharp = shown->desc.has_sharp_pixels && to.right - to.left >= (int)size.width;
    attach(shown->framebuffer, GL_COLOR_ATTACHMENT0, texture, 0);
    /* A window's row 0 is at the bottom, so the picture is flipped on its way there. */
    blit(shown->framebuffer, 0, 0, 0, (int)size.width, (int)size.height, to.left, to.bottom, to.right, to.top,
         GL_COLOR_BUFFER_BIT, is_sharp ? GL_NEAREST : GL_LINEAR);
    attach(shown->framebuffer, GL_COLOR_ATTACHMENT0, 0, 0);
}

void window_swap(window *shown) {
    glfw.SwapBuffers(shown->handle);
}

const char *const *window_vulkan_extensions(uint32_t *count) {
    return glfw.GetRequiredInstanceExtensions(count);
}

int window_create_surface(window *shown, void *instance, void *surface) {
    return glfw.CreateWindowSurface(instance, shown->handle, NULL, surface);
}
