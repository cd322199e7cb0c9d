/* The test pattern, for C, CUDA, OpenCL and GLSL alike. A resource is a run of 32-bit words, row after row,
 * so each value depends on x, y, the channel and the seed. */
#ifndef GLSL
#ifndef OPENCL
#pragma once
#include "support/kernels/portable.h"
#endif

enum {
    PATTERN_GROUP = 16 /* threads along each side of a group */
};

/* `args` of the shaders. A buffer is seen as rows of words. */
typedef struct pattern_args {
    uint32_t width, height, count, seed;
    uint32_t is_float;
    uint32_t plane, level, layer; /* of a part */
} pattern_args;

typedef struct pattern_launch {
    pattern_args args;
    uint64_t shared;     /* a pointer, a surface object or a texture object */
    uint64_t snapshot;   /* a pointer */
    uint32_t shape;      /* of a part: a gbt_shape */
    uint32_t normalized; /* its coordinates run from 0 to 1 */
} pattern_launch;
#endif

/* Seed 0 gives what a new resource holds. */
PORTABLE uint32_t pattern_word(uint32_t index, uint32_t seed) {
    uint32_t word = (index + 1U) * 0x9E3779B1U + seed * 0x85EBCA77U;
    word = (word ^ (word >> 15U)) * 0x2C1B3C6DU;
    return seed == 0U ? 0U : word ^ (word >> 12U);
}

/* The same for a float channel: a whole number that a float holds exactly. */
PORTABLE uint32_t pattern_whole(uint32_t index, uint32_t seed) {
    return pattern_word(index, seed) >> 8U;
}
