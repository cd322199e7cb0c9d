#include "display/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_WIDTH = 1280,
    FIRST_HEIGHT = 720
};

/* clang-format off */
#define GLFW_FUNCTIONS(X) \
    X(CreateWindow) X(CreateWindowSurface) X(DestroyWindow) X(GetError) X(GetFramebufferSize) X(GetKey) \
    X(GetRequiredInstanceExtensions) X(Init) X(MakeContextCurrent) X(PollEvents) X(SwapBuffers) X(SwapInterval) \
    X(Terminate) X(VulkanSupported) X(WindowHint) X(WindowShouldClose)
/* clang-format on */

#define DECLARE(name) __typeof__(glfw##name) *name; /* NOLINT(bugprone-macro-parentheses) */
static struct { GLFW_FUNCTIONS(DECLARE) } glfw;

static const char library[] = "libglfw.so.3";

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static window *create(gbt_api api) {
    if (!glfw.Init() || (api == GBT_API_VULKAN && !glfw.VulkanSupported()))
        return NULL;
    glfw.WindowHint(GLFW_CLIENT_API, api == GBT_API_OPENGL ? GLFW_OPENGL_API : GLFW_NO_API);
    glfw.WindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfw.WindowHint(GLFW_CONTEXT_VERSION_MINOR, 5);
    glfw.WindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    return glfw.CreateWindow(FIRST_WIDTH, FIRST_HEIGHT, "gpubaton", NULL, NULL);
}

window *window_open(gbt_api api, const char **why_not) {
    *why_not = "there is no display";
    if (!is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return NULL;
    *why_not = "libglfw.so.3 is missing";
    if (!dlopen(library, RTLD_NOW | RTLD_LOCAL))
        return NULL;
#define LOAD(name) glfw.name = (__typeof__(glfw.name))load_function(library, "glfw" #name);
    GLFW_FUNCTIONS(LOAD)

    window *shown = create(api);
    if (!shown) {
        static char reason[256];
        const char *error = NULL;
        glfw.GetError(&error);
        snprintf(reason, sizeof reason, "%s", error ? error : "GLFW cannot open a window");
        *why_not = reason;
        glfw.Terminate();
    } else if (api == GBT_API_OPENGL) {
        glfw.MakeContextCurrent(shown);
        glfw.SwapInterval(1);
    }
    return shown;
}

void window_close(window *shown) {
    glfw.DestroyWindow(shown);
    glfw.Terminate();
}

bool window_stays(window *shown) {
    glfw.PollEvents();
    return !glfw.WindowShouldClose(shown) && glfw.GetKey(shown, GLFW_KEY_ESCAPE) != GLFW_PRESS;
}

VkExtent2D window_size(window *shown) {
    int width, height;
    glfw.GetFramebufferSize(shown, &width, &height);
    return (VkExtent2D){(uint32_t)width, (uint32_t)height};
}

rectangle window_fit(VkExtent2D size, VkExtent2D picture) {
    double scale = fmin((double)size.width / picture.width, (double)size.height / picture.height);
    int width = (int)fmax(1, picture.width * scale), height = (int)fmax(1, picture.height * scale);
    int left = ((int)size.width - width) / 2, top = ((int)size.height - height) / 2;
    return (rectangle){left, top, left + width, top + height};
}

void window_swap(window *shown) {
    glfw.SwapBuffers(shown);
}

const char *const *window_vulkan_extensions(uint32_t *count) {
    return glfw.GetRequiredInstanceExtensions(count);
}

VkSurfaceKHR window_surface(window *shown, VkInstance instance) {
    VkSurfaceKHR surface;
    vk_must(glfw.CreateWindowSurface(instance, shown, NULL, &surface), "glfwCreateWindowSurface");
    return surface;
}
