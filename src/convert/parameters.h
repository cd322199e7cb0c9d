/* What the CUDA kernels of convert.cu take. */
#pragma once

#include <stdint.h>

#include "core/base/conversion_params.h"

enum {
    GBTI_PIXELS_EACH = 4,     /* side by side, for each thread */
    GBTI_THREADS_ACROSS = 16, /* a warp then has two rows, which a tiled texture keeps together */
    GBTI_THREADS_DOWN = 16
};

/* How a thread's pixels lie, where that lets it move four elements at once. */
enum {
    GBTI_SCATTERED,
    GBTI_PLANAR,
    GBTI_INTERLEAVED
};

typedef struct gbti_convert_parameters {
    uint64_t picture;
    int64_t pixel_stride, row_stride, channel_stride, picture_stride;
    uint64_t texels; /* a surface; or with a pitch, an address */
    uint64_t row_pitch;
    uint32_t shape;
    uint32_t packing;
    uint32_t is_wide; /* a thread's texels are 16 aligned bytes of RGBA8 */
    gbti_conversion_params params;
    uint64_t chroma; /* This is an address or, with no row stride, the surface of a texture's chroma plane. */
    int64_t chroma_row_stride, chroma_channel_stride;
} gbti_convert_parameters;
