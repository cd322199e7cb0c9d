/* A test of conversion runs once by each means: Vulkan's shader, OpenGL's, the kernel inline, and the kernel
 * in CUDA. */
#pragma once

#include <gpubaton/convert.h>

#include "tests/fixtures/harness.h"

static gbt_port *port, *host;
static uint32_t means;

static void use(gbt_api api, uint32_t flags) {
    if (flags != GBT_CONVERT_NO_INLINE && api != GBT_API_OPENGL)
        need(GBT_API_CUDA); /* skips without it */
    port = need(api)->port;
    host = need(GBT_API_HOST)->port;
    means = flags;
}

#define BY_EACH_MEANS(name)                           \
    static void name(void);                           \
    CASE(name##_by_shader) {                          \
        use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);   \
        name();                                       \
    }                                                 \
    CASE(name##_in_opengl) {                          \
        use(GBT_API_OPENGL, 0);                       \
        name();                                       \
    }                                                 \
    CASE(name##_inline) {                             \
        use(GBT_API_VULKAN, GBT_CONVERT_INLINE_ONLY); \
        name();                                       \
    }                                                 \
    CASE(name##_in_cuda) {                            \
        use(GBT_API_CUDA, 0);                         \
        name();                                       \
    }                                                 \
    static void name(void)
#define TESTS_BY_EACH_MEANS(name) \
    TEST(name##_by_shader), TEST(name##_in_opengl), TEST(name##_inline), TEST(name##_in_cuda)

/* NVIDIA's OpenGL has no linear textures. */
static uint32_t linear_if_possible(void) {
    return port_info(port).api == GBT_API_OPENGL && is_on_gpu(port) ? 0 : GBT_RESOURCE_LINEAR;
}

static gbt_resource texture_of(gbt_format format, uint32_t width, uint32_t height) {
    gbt_resource texture;
    OK(gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, format, width, height), &texture));
    return texture;
}
