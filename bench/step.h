/* The work of a round trip, for C, CUDA, OpenCL and GLSL alike. The two steps do not commute, so the final
 * value shows that every one of them ran, in order. */
#ifndef GLSL
#ifndef OPENCL
#pragma once
#include "support/kernels/portable.h"
#endif

enum {
    MANY_BUFFERS = 16,
    FRAME_WIDTH = 3840,
    FRAME_HEIGHT = 2160,
    /* A group is GROUP_X by GROUP_Y threads, each with a column of TEXELS_EACH texels. */
    GROUP_X = 32,
    GROUP_Y = 4,
    TEXELS_EACH = 4,
    FRAME_GROUPS_X = FRAME_WIDTH / GROUP_X,
    FRAME_GROUPS_Y = FRAME_HEIGHT / (GROUP_Y * TEXELS_EACH)
};

typedef struct many_pointers {
    uint64_t at[MANY_BUFFERS];
} many_pointers;
#endif

PORTABLE uint32_t cuda_step(uint32_t value) {
    return value * 3U + 1U;
}

PORTABLE uint32_t shader_step(uint32_t value) {
    return value * 7U + 2U;
}

PORTABLE uint32_t fold_step(uint32_t sum, uint32_t first, uint32_t last) {
    return sum * 31U + first + 5U * last;
}

#ifndef GLSL
/* From 0 to 1. */
PORTABLE float random_float(uint32_t index, uint32_t seed) {
    uint32_t bits = (index + seed * 0x85EBCA77U) * 0x9E3779B1U;
    bits = (bits ^ bits >> 16) * 0x7FEB352DU;
    return (float)((bits ^ bits >> 15) >> 8) / 16777216.0F;
}
#endif
