/* Texture formats and shapes. gpubaton.h includes this. */
#ifndef GPUBATON_FORMAT_H
#define GPUBATON_FORMAT_H

#include <stdint.h>

/* Channels are named in the order that they have in memory. The values run from 1 without a gap. */
typedef uint32_t gbt_format;
enum {
    GBT_FORMAT_NONE = 0,
    GBT_FORMAT_RGBA8_UNORM = 1,
    GBT_FORMAT_RGBA32_FLOAT = 2,
    GBT_FORMAT_R8_UNORM = 3,
    GBT_FORMAT_R8_SNORM = 4,
    GBT_FORMAT_R8_UINT = 5,
    GBT_FORMAT_R8_SINT = 6,
    GBT_FORMAT_RG8_UNORM = 7,
    GBT_FORMAT_RG8_SNORM = 8,
    GBT_FORMAT_RG8_UINT = 9,
    GBT_FORMAT_RG8_SINT = 10,
    GBT_FORMAT_RGBA8_SNORM = 11,
    GBT_FORMAT_RGBA8_UINT = 12,
    GBT_FORMAT_RGBA8_SINT = 13,
    GBT_FORMAT_R16_UNORM = 14,
    GBT_FORMAT_R16_SNORM = 15,
    GBT_FORMAT_R16_UINT = 16,
    GBT_FORMAT_R16_SINT = 17,
    GBT_FORMAT_R16_FLOAT = 18,
    GBT_FORMAT_RG16_UNORM = 19,
    GBT_FORMAT_RG16_SNORM = 20,
    GBT_FORMAT_RG16_UINT = 21,
    GBT_FORMAT_RG16_SINT = 22,
    GBT_FORMAT_RG16_FLOAT = 23,
    GBT_FORMAT_RGBA16_UNORM = 24,
    GBT_FORMAT_RGBA16_SNORM = 25,
    GBT_FORMAT_RGBA16_UINT = 26,
    GBT_FORMAT_RGBA16_SINT = 27,
    GBT_FORMAT_RGBA16_FLOAT = 28,
    GBT_FORMAT_R32_UINT = 29,
    GBT_FORMAT_R32_SINT = 30,
    GBT_FORMAT_R32_FLOAT = 31,
    GBT_FORMAT_RG32_UINT = 32,
    GBT_FORMAT_RG32_SINT = 33,
    GBT_FORMAT_RG32_FLOAT = 34,
    GBT_FORMAT_RGBA32_UINT = 35,
    GBT_FORMAT_RGBA32_SINT = 36,
    GBT_FORMAT_RGBA8_SRGB = 37,
    /* OpenGL samples these two rightly; its other uses, and CUDA, see blue as the first channel. */
    GBT_FORMAT_BGRA8_UNORM = 38,
    GBT_FORMAT_BGRA8_SRGB = 39,
    GBT_FORMAT_RGB10A2_UNORM = 40, /* red in the lowest bits */
    GBT_FORMAT_DEPTH32_FLOAT = 41, /* from 0 to 1 */
    GBT_FORMAT_NV12 = 42,          /* planes: R8_UNORM, and RG8_UNORM at half the size, rounded up */
    GBT_FORMAT_P010 = 43,          /* the same in 16 bits, of which the top 10 count */
    /* No texture can have these. They are refused with the way out. */
    GBT_FORMAT_RGB8_UNORM = 44,
    GBT_FORMAT_RGB8_SRGB = 45,
    GBT_FORMAT_RGB16_FLOAT = 46,
    GBT_FORMAT_RGB32_FLOAT = 47,
    GBT_FORMAT_DEPTH16_UNORM = 48,
    GBT_FORMAT_DEPTH24_UNORM = 49,
    GBT_FORMAT_DEPTH24_STENCIL8 = 50,
    GBT_FORMAT_DEPTH32_STENCIL8 = 51
};

/* What a channel's bits mean. */
typedef uint32_t gbt_number;
enum {
    GBT_NUMBER_UNORM = 1,
    GBT_NUMBER_SNORM = 2,
    GBT_NUMBER_UINT = 3,
    GBT_NUMBER_SINT = 4,
    GBT_NUMBER_FLOAT = 5,
    GBT_NUMBER_SRGB = 6,
    GBT_NUMBER_DEPTH = 7
};

enum {
    GBT_MAX_PLANES = 4
};

typedef struct gbt_format_info {
    uint32_t struct_size;
    uint32_t texel_size; /* in bytes; 0 if there are several planes */
    uint32_t channels;
    gbt_number number;
    uint32_t plane_count;
    gbt_format planes[GBT_MAX_PLANES]; /* each plane's own format */
} gbt_format_info;

typedef uint32_t gbt_shape;
enum {
    GBT_SHAPE_1D = 1,
    GBT_SHAPE_2D = 2,
    GBT_SHAPE_3D = 3,
    GBT_SHAPE_CUBE = 4, /* six layers: +X, -X, +Y, -Y, +Z, -Z */
    GBT_SHAPE_1D_ARRAY = 5,
    GBT_SHAPE_2D_ARRAY = 6,
    GBT_SHAPE_CUBE_ARRAY = 7
};

#define GBT_ALL_LEVELS 0xFFFFFFFFU /* in a descriptor: down to one texel */
#define GBT_ALL_LAYERS 0xFFFFFFFFU /* in a part: the level in the texture's own shape */

#endif
