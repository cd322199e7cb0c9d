/* The particles and their motion, for C, CUDA, OpenCL and GLSL alike. Lengths are in pixels of the canvas. */
#ifdef GLSL
#define AS_FLOAT(value) float(value)
#define sinf sin
#define cosf cos
#define fminf min
#define fmaxf max
#else
#ifndef OPENCL
#pragma once
#include "support/kernels/portable.h"
#endif
#define AS_FLOAT(value) ((float)(value))
typedef struct particle particle;
typedef struct particle_args particle_args;
#endif

#define CANVAS_WIDTH 1280
#define CANVAS_HEIGHT 720
#define PARTICLE_GROUP 256
/* The picture dissolves, drifts, gathers again from frame GATHER_FROM, and is emitted anew each CYCLE. */
#define CYCLE 720U
#define GATHER_FROM 500U

struct particle {
    float x, y;
    float heat; /* 0 at rest in the picture, 1 in full flight */
    uint32_t colour;
    float vx, vy;
    float u, v; /* its place in the picture, from 0 to 1 */
};

/* `args` of the shaders. The first columns * rows particles tile the picture. */
struct particle_args {
    uint32_t count, columns, rows, frame;
    float left, top, width, height; /* of the picture on the canvas */
};

#ifdef GLSL
particle_args given_args() {
    return particle_args(args[0].x, args[0].y, args[0].z, args[0].w, uintBitsToFloat(args[1].x),
                         uintBitsToFloat(args[1].y), uintBitsToFloat(args[1].z), uintBitsToFloat(args[1].w));
}
#endif

#if defined(GLSL) || defined(OPENCL) || defined(__CUDACC__)
PORTABLE float chance(uint32_t index, uint32_t salt) {
    uint32_t bits = index * 0x9E3779B1U + salt * 0x85EBCA77U;
    bits = (bits ^ (bits >> 16U)) * 0x7FEB352DU;
    bits = (bits ^ (bits >> 15U)) * 0x846CA68BU;
    return AS_FLOAT(bits >> 8U) / 16777216.0F;
}

/* A particle at rest in its place; the caller gives it the picture's colour there. */
PORTABLE particle emit(uint32_t index, particle_args given) {
    bool tiled = index < given.columns * given.rows;
    uint32_t cell = tiled ? index : (index * 7919U) % (given.columns * given.rows);
    particle p;
    p.u = (AS_FLOAT(cell % given.columns) + 0.5F) / AS_FLOAT(given.columns);
    p.v = (AS_FLOAT(cell / given.columns) + 0.5F) / AS_FLOAT(given.rows);
    p.x = given.left + p.u * given.width;
    p.y = given.top + p.v * given.height;
    p.vx = p.vy = p.heat = 0.0F;
    p.colour = 0U;
    return p;
}

/* A ragged front crosses the picture from the right. */
PORTABLE float frame_set_free(particle p, uint32_t index) {
    float ragged =
        0.07F * sinf(p.v * 9.0F + 2.0F * sinf(p.u * 7.0F)) + 0.03F * sinf(p.v * 31.0F + p.u * 17.0F);
    float grain = chance(index, 1U);
    return 1.0F + 260.0F * fmaxf(0.0F, 1.0F - p.u + ragged + 0.22F * (1.0F - grain * grain * grain) - 0.1F);
}

/* Adds the curl of a sum of waves, which swirls and neither bunches nor thins the particles. */
PORTABLE particle swirl(particle p, float time, float strength) {
    float frequency = 0.008F;
    for (int octave = 0; octave < 4; octave++) {
        float turn = 1.1F + 2.3F * AS_FLOAT(octave), c = cosf(turn), s = sinf(turn);
        float a = (p.x * c + p.y * s) * frequency + time * 0.011F + turn;
        float b = (p.y * c - p.x * s) * frequency - time * 0.007F;
        float along = sinf(a) * cosf(b), across = -cosf(a) * sinf(b);
        p.vx += strength * (along * c - across * s);
        p.vy += strength * (along * s + across * c);
        frequency *= 2.07F;
        strength *= 0.72F;
    }
    return p;
}

PORTABLE particle advance(particle p, uint32_t index, particle_args given) {
    uint32_t age = given.frame % CYCLE;
    float drag = 0.90F + 0.035F * chance(index, 2U);
    if (age >= GATHER_FROM) {
        float pull = fminf(1.0F, AS_FLOAT(age - GATHER_FROM) / 120.0F);
        p = swirl(p, AS_FLOAT(age), 0.2F * (1.0F - pull));
        p.vx += 0.006F * pull * (given.left + p.u * given.width - p.x);
        p.vy += 0.006F * pull * (given.top + p.v * given.height - p.y);
        p.heat *= 1.0F - 0.06F * pull * pull;
        drag -= 0.06F * pull;
    } else if (AS_FLOAT(age) >= frame_set_free(p, index)) {
        p.heat = fminf(1.0F, p.heat + 0.05F);
        p = swirl(p, AS_FLOAT(age), 0.26F * p.heat);
        /* A wind that drops at the edges of the canvas. */
        p.vx += p.heat * (0.30F - 0.0007F * fmaxf(0.0F, p.x - 0.5F * AS_FLOAT(CANVAS_WIDTH)));
        p.vy += p.heat * 0.0002F * (0.45F * AS_FLOAT(CANVAS_HEIGHT) - p.y);
    }
    p.vx *= drag;
    p.vy *= drag;
    p.x += p.vx;
    p.y += p.vy;
    return p;
}
#endif
