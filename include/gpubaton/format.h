/** @file
 * This header declares the formats and shapes of textures, and the element types of arrays. The header
 * gpubaton.h includes it. */
#ifndef GPUBATON_FORMAT_H
#define GPUBATON_FORMAT_H

#include <stdint.h>

/** A format is one of the `GBT_FORMAT_` constants below, whose values run from 1 without a gap. A name lists
 * the channels in the order that they have in memory. UNORM channels stand for 0 to 1, and SNORM channels
 * for -1 to 1. */
typedef uint32_t gbt_format;
enum {
    /** No format is given. */
    GBT_FORMAT_NONE = 0,
    /** A texel has four 8-bit UNORM channels. */
    GBT_FORMAT_RGBA8_UNORM = 1,
    /** A texel has four 32-bit floats. */
    GBT_FORMAT_RGBA32_FLOAT = 2,
    /** A texel has one 8-bit UNORM channel. */
    GBT_FORMAT_R8_UNORM = 3,
    /** A texel has one 8-bit SNORM channel. */
    GBT_FORMAT_R8_SNORM = 4,
    /** A texel has one 8-bit unsigned integer. */
    GBT_FORMAT_R8_UINT = 5,
    /** A texel has one 8-bit signed integer. */
    GBT_FORMAT_R8_SINT = 6,
    /** A texel has two 8-bit UNORM channels. */
    GBT_FORMAT_RG8_UNORM = 7,
    /** A texel has two 8-bit SNORM channels. */
    GBT_FORMAT_RG8_SNORM = 8,
    /** A texel has two 8-bit unsigned integers. */
    GBT_FORMAT_RG8_UINT = 9,
    /** A texel has two 8-bit signed integers. */
    GBT_FORMAT_RG8_SINT = 10,
    /** A texel has four 8-bit SNORM channels. */
    GBT_FORMAT_RGBA8_SNORM = 11,
    /** A texel has four 8-bit unsigned integers. */
    GBT_FORMAT_RGBA8_UINT = 12,
    /** A texel has four 8-bit signed integers. */
    GBT_FORMAT_RGBA8_SINT = 13,
    /** A texel has one 16-bit UNORM channel. */
    GBT_FORMAT_R16_UNORM = 14,
    /** A texel has one 16-bit SNORM channel. */
    GBT_FORMAT_R16_SNORM = 15,
    /** A texel has one 16-bit unsigned integer. */
    GBT_FORMAT_R16_UINT = 16,
    /** A texel has one 16-bit signed integer. */
    GBT_FORMAT_R16_SINT = 17,
    /** A texel has one 16-bit float. */
    GBT_FORMAT_R16_FLOAT = 18,
    /** A texel has two 16-bit UNORM channels. */
    GBT_FORMAT_RG16_UNORM = 19,
    /** A texel has two 16-bit SNORM channels. */
    GBT_FORMAT_RG16_SNORM = 20,
    /** A texel has two 16-bit unsigned integers. */
    GBT_FORMAT_RG16_UINT = 21,
    /** A texel has two 16-bit signed integers. */
    GBT_FORMAT_RG16_SINT = 22,
    /** A texel has two 16-bit floats. */
    GBT_FORMAT_RG16_FLOAT = 23,
    /** A texel has four 16-bit UNORM channels. */
    GBT_FORMAT_RGBA16_UNORM = 24,
    /** A texel has four 16-bit SNORM channels. */
    GBT_FORMAT_RGBA16_SNORM = 25,
    /** A texel has four 16-bit unsigned integers. */
    GBT_FORMAT_RGBA16_UINT = 26,
    /** A texel has four 16-bit signed integers. */
    GBT_FORMAT_RGBA16_SINT = 27,
    /** A texel has four 16-bit floats. */
    GBT_FORMAT_RGBA16_FLOAT = 28,
    /** A texel has one 32-bit unsigned integer. */
    GBT_FORMAT_R32_UINT = 29,
    /** A texel has one 32-bit signed integer. */
    GBT_FORMAT_R32_SINT = 30,
    /** A texel has one 32-bit float. */
    GBT_FORMAT_R32_FLOAT = 31,
    /** A texel has two 32-bit unsigned integers. */
    GBT_FORMAT_RG32_UINT = 32,
    /** A texel has two 32-bit signed integers. */
    GBT_FORMAT_RG32_SINT = 33,
    /** A texel has two 32-bit floats. */
    GBT_FORMAT_RG32_FLOAT = 34,
    /** A texel has four 32-bit unsigned integers. */
    GBT_FORMAT_RGBA32_UINT = 35,
    /** A texel has four 32-bit signed integers. */
    GBT_FORMAT_RGBA32_SINT = 36,
    /** A texel has four 8-bit channels. Samplers decode red, green and blue from sRGB. */
    GBT_FORMAT_RGBA8_SRGB = 37,
    /** A texel has four 8-bit UNORM channels, with blue first. CUDA sees that order. OpenGL can draw into a
     * shared texture of this format only on NVIDIA's driver. */
    GBT_FORMAT_BGRA8_UNORM = 38,
    /** This is the sRGB form of GBT_FORMAT_BGRA8_UNORM. OpenGL can only sample a shared texture of this
     * format. */
    GBT_FORMAT_BGRA8_SRGB = 39,
    /** A texel is one 32-bit word, with red in the lowest 10 bits and alpha in the top 2. */
    GBT_FORMAT_RGB10A2_UNORM = 40,
    /** A texel is a 32-bit float depth, from 0 to 1. */
    GBT_FORMAT_DEPTH32_FLOAT = 41,
    /** The texture has two planes: luma as R8_UNORM, and chroma as RG8_UNORM at half the size, rounded up. */
    GBT_FORMAT_NV12 = 42,
    /** The planes are those of GBT_FORMAT_NV12 with 16-bit channels, of which the top 10 bits count. */
    GBT_FORMAT_P010 = 43,
    /** No texture can have this format. Use four channels. */
    GBT_FORMAT_RGB8_UNORM = 44,
    /** No texture can have this format. Use four channels. */
    GBT_FORMAT_RGB8_SRGB = 45,
    /** No texture can have this format. Use four channels. */
    GBT_FORMAT_RGB16_FLOAT = 46,
    /** No texture can have this format. Use four channels. */
    GBT_FORMAT_RGB32_FLOAT = 47,
    /** No texture can have this format. Use GBT_FORMAT_DEPTH32_FLOAT. */
    GBT_FORMAT_DEPTH16_UNORM = 48,
    /** No texture can have this format. Use GBT_FORMAT_DEPTH32_FLOAT. */
    GBT_FORMAT_DEPTH24_UNORM = 49,
    /** No texture can have this format. Use GBT_FORMAT_DEPTH32_FLOAT. */
    GBT_FORMAT_DEPTH24_STENCIL8 = 50,
    /** No texture can have this format. Use GBT_FORMAT_DEPTH32_FLOAT. */
    GBT_FORMAT_DEPTH32_STENCIL8 = 51
};

/** A value of this type says what a channel's bits mean. */
typedef uint32_t gbt_number;
enum {
    GBT_NUMBER_UNORM = 1, /**< An unsigned integer stands for 0 to 1. */
    GBT_NUMBER_SNORM = 2, /**< A signed integer stands for -1 to 1. */
    GBT_NUMBER_UINT = 3,  /**< The channel is an unsigned integer. */
    GBT_NUMBER_SINT = 4,  /**< The channel is a signed integer. */
    GBT_NUMBER_FLOAT = 5, /**< The channel is a float. */
    GBT_NUMBER_SRGB = 6,  /**< The channel is UNORM, and colour is encoded as sRGB. */
    GBT_NUMBER_DEPTH = 7  /**< The channel is a float depth. */
};

enum {
    GBT_MAX_PLANES = 4 /**< A texture has at most this many planes. */
};

/** This struct describes a format. */
typedef struct gbt_format_info {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** A texel has this many bytes. The field is 0 if there are several planes. */
    uint32_t texel_size;
    /** A texel has this many channels. */
    uint32_t channels;
    /** The channels are numbers of this kind. */
    gbt_number number;
    /** The format has this many planes. */
    uint32_t plane_count;
    /** This array gives each plane's own format. */
    gbt_format planes[GBT_MAX_PLANES];
} gbt_format_info;

/** A texture's shape is one of the `GBT_SHAPE_` constants below. */
typedef uint32_t gbt_shape;
enum {
    GBT_SHAPE_1D = 1,        /**< The texture is one row. */
    GBT_SHAPE_2D = 2,        /**< The texture is one picture. */
    GBT_SHAPE_3D = 3,        /**< The texture is a volume. */
    GBT_SHAPE_CUBE = 4,      /**< The texture has six square layers: +X, -X, +Y, -Y, +Z and -Z. */
    GBT_SHAPE_1D_ARRAY = 5,  /**< Each layer is one row. */
    GBT_SHAPE_2D_ARRAY = 6,  /**< Each layer is one picture. */
    GBT_SHAPE_CUBE_ARRAY = 7 /**< Each six layers are one cube. */
};

/** A value of this type says what an array's elements are. A conversion takes the types up to
 * GBT_ELEMENT_I32, and a frame of a ring or a channel takes any. */
typedef uint32_t gbt_element;
enum {
    GBT_ELEMENT_NONE = 0,  /**< No type is given. */
    GBT_ELEMENT_U8 = 1,    /**< An element is an unsigned 8-bit integer. */
    GBT_ELEMENT_U16 = 2,   /**< An element is an unsigned 16-bit integer. */
    GBT_ELEMENT_F16 = 3,   /**< An element is an IEEE 16-bit float. */
    GBT_ELEMENT_BF16 = 4,  /**< An element is a bfloat16. */
    GBT_ELEMENT_F32 = 5,   /**< An element is a 32-bit float. */
    GBT_ELEMENT_U32 = 6,   /**< An element is an unsigned 32-bit integer. */
    GBT_ELEMENT_I32 = 7,   /**< An element is a signed 32-bit integer. */
    GBT_ELEMENT_I8 = 8,    /**< An element is a signed 8-bit integer. */
    GBT_ELEMENT_I16 = 9,   /**< An element is a signed 16-bit integer. */
    GBT_ELEMENT_U64 = 10,  /**< An element is an unsigned 64-bit integer. */
    GBT_ELEMENT_I64 = 11,  /**< An element is a signed 64-bit integer. */
    GBT_ELEMENT_F64 = 12,  /**< An element is a 64-bit float. */
    GBT_ELEMENT_BOOL = 13, /**< An element is a byte that is 0 or 1. */
    GBT_ELEMENT_C64 = 14,  /**< An element is a complex number of two 32-bit floats. */
    GBT_ELEMENT_C128 = 15  /**< An element is a complex number of two 64-bit floats. */
};

/** As a descriptor's `levels`, this value asks for every mip level down to one texel. */
#define GBT_ALL_LEVELS 0xFFFFFFFFU
/** As the layer of a part, this value asks for the whole level, in the texture's own shape. */
#define GBT_ALL_LAYERS 0xFFFFFFFFU

#endif
