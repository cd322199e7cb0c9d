/* A paint job turns an array into the RGBA8 picture that a window shows. */
#pragma once

#include <stdint.h>

enum {
    PAINT_NO_CHANNEL = 4,
    PAINT_COLOURS = 256,
    PAINT_BLOCK_WIDTH = 32,
    PAINT_BLOCK_HEIGHT = 8
};

/* Python has these three lists in the same orders. */
typedef enum paint_element {
    PAINT_BOOL,
    PAINT_UINT8,
    PAINT_UINT16,
    PAINT_UINT32,
    PAINT_UINT64,
    PAINT_INT8,
    PAINT_INT16,
    PAINT_INT32,
    PAINT_INT64,
    PAINT_FLOAT16,
    PAINT_BFLOAT16,
    PAINT_FLOAT32,
    PAINT_FLOAT64
} paint_element;

typedef enum paint_limits {
    PAINT_GIVEN_LIMITS,
    PAINT_GUESSED_LIMITS, /* The data decides between the dtype's usual limits and its own. */
    PAINT_AUTO_LIMITS
} paint_limits;

typedef enum paint_colouring {
    PAINT_PLAIN,
    PAINT_COLOUR_MAP,
    PAINT_LABELS,
    PAINT_GUESSED_LABELS
} paint_colouring;

typedef struct paint_job {
    uint64_t source;
    /* The array has two axes of pictures, and then rows, columns and channels. The strides are in bytes. */
    int64_t strides[5];
    uint32_t element, element_size;
    uint32_t count, inner_count;
    uint32_t width, height, channels;
    /* The pictures lie in a grid, of which each square of `shrink` pixels gives one painted pixel. */
    uint32_t columns, gap, shrink;
    uint32_t grid_width, grid_height, painted_width, painted_height;
    uint32_t sources[4]; /* Red, green, blue and alpha come from these channels. */
    uint32_t flips, encodes_srgb;
    uint32_t limits, colouring;
    uint32_t is_sequel; /* The last job showed an earlier frame of the same thing. */
    float low, high;
    float white; /* The dtype usually runs from 0 to this. */
    uint64_t pixels;
    uint64_t pixel_stride, channel_stride;
    uint64_t values; /* Unless this is 0, each painted pixel's first elements are copied there. */
    uint32_t colours[PAINT_COLOURS];
} paint_job;

/* A measure covers the finite values of the colour channels. Zeros stand for an empty one. */
typedef struct paint_measure {
    uint32_t inverted_least, most; /* These are keys, whose order is that of their floats. */
    unsigned long long changes;    /* This many pixels differ from their left neighbour. */
} paint_measure;

/* A look says how values become colours. */
typedef struct paint_look {
    float low, high, opaque;
    uint32_t has_labels;
    uint32_t follows_data;
    uint32_t is_bright; /* The frames are an ordinary picture, and stay one if they fade to black. */
} paint_look;

typedef struct paint_state {
    paint_measure measure;
    paint_look look;
} paint_state;
