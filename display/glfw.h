/* These are the parts of GLFW 3 and OpenGL that window.c uses. They are declared here so that a wheel builds
 * with neither, and takes the library of the glfw package at run time. */
#pragma once

#include <stdint.h>

typedef struct GLFWwindow GLFWwindow;
typedef void (*glfw_function)(void);

enum {
    GLFW_KEY_ESCAPE = 256,
    GLFW_CLIENT_API = 0x22001,
    GLFW_CONTEXT_VERSION_MAJOR = 0x22002,
    GLFW_CONTEXT_VERSION_MINOR = 0x22003,
    GLFW_OPENGL_PROFILE = 0x22008,
    GLFW_NO_API = 0,
    GLFW_OPENGL_API = 0x30001,
    GLFW_OPENGL_CORE_PROFILE = 0x32001
};

enum {
    GL_COLOR = 0x1800,
    GL_NEAREST = 0x2600,
    GL_LINEAR = 0x2601,
    GL_COLOR_BUFFER_BIT = 0x4000,
    GL_COLOR_ATTACHMENT0 = 0x8CE0
};

typedef void (*glCreateFramebuffers_function)(int, uint32_t *);
typedef void (*glClearNamedFramebufferfv_function)(uint32_t, uint32_t, int, const float *);
typedef void (*glNamedFramebufferTexture_function)(uint32_t, uint32_t, uint32_t, int);
typedef void (*glBlitNamedFramebuffer_function)(uint32_t, uint32_t, int, int, int, int, int, int, int, int,
                                                uint32_t, uint32_t);

/* clang-format off */
#define GLFW_FUNCTIONS(X) \
    X(int, Init, void) X(void, Terminate, void) X(int, GetError, const char **) X(void, WindowHint, int, int) \
    X(GLFWwindow *, CreateWindow, int, int, const char *, void *, void *) X(void, DestroyWindow, GLFWwindow *) \
    X(void, HideWindow, GLFWwindow *) X(int, WindowShouldClose, GLFWwindow *) \
    X(void, SetWindowShouldClose, GLFWwindow *, int) X(void, GetFramebufferSize, GLFWwindow *, int *, int *) \
    X(void, SetWindowUserPointer, GLFWwindow *, void *) X(void *, GetWindowUserPointer, GLFWwindow *) \
    X(void *, SetWindowRefreshCallback, GLFWwindow *, void (*)(GLFWwindow *)) \
    X(void *, SetFramebufferSizeCallback, GLFWwindow *, void (*)(GLFWwindow *, int, int)) \
    X(void *, SetKeyCallback, GLFWwindow *, void (*)(GLFWwindow *, int, int, int, int)) \
    X(void, PollEvents, void) X(void, WaitEventsTimeout, double) X(void, PostEmptyEvent, void) \
    X(void, MakeContextCurrent, GLFWwindow *) X(void, SwapBuffers, GLFWwindow *) X(void, SwapInterval, int) \
    X(glfw_function, GetProcAddress, const char *) X(int, VulkanSupported, void) \
    X(const char **, GetRequiredInstanceExtensions, uint32_t *) \
    X(int, CreateWindowSurface, void *, GLFWwindow *, const void *, void *)
/* clang-format on */
