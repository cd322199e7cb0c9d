/* These parameters say what a conversion does to each pixel. C, CUDA and GLSL all read this file. */
#ifndef GBTI_CONVERSION_PARAMS_H
#define GBTI_CONVERSION_PARAMS_H

/* These constants say how bits stand for a number. */
#define GBTI_UNORM 0U
#define GBTI_SNORM 1U
#define GBTI_UINT 2U
#define GBTI_SINT 3U
#define GBTI_FLOAT 4U
#define GBTI_BRAIN_FLOAT 5U

#define GBTI_STEP_TO_TEXTURE 1U
#define GBTI_STEP_DECODE 2U
#define GBTI_STEP_SCALE 4U
#define GBTI_STEP_CLAMP 8U
#define GBTI_STEP_ENCODE 16U
#define GBTI_STEP_DEPTH 32U /* A texel is clamped to the range from 0 to 1. */
#define GBTI_STEP_DISTANCE 64U
#define GBTI_STEP_EXACT 128U /* Integers do not pass through floats. */
#define GBTI_STEP_NEAREST 256U
#define GBTI_STEP_BILINEAR 512U
#define GBTI_STEP_ANTIALIASED 1024U
#define GBTI_STEP_FLIP 2048U /* The picture's strides are flipped already. */
#define GBTI_STEPS_OF_RESIZING (GBTI_STEP_NEAREST | GBTI_STEP_BILINEAR | GBTI_STEP_ANTIALIASED)

/* The picture is a frame's luma, and Cb and Cr are read as two more channels. */
#define GBTI_VIDEO_FROM_PICTURE 1U
#define GBTI_VIDEO_INTERLEAVED 2U
#define GBTI_VIDEO_MATRIX 4U
/* The texture is a luma plane, which is read with its chroma plane as RGB. */
#define GBTI_VIDEO_FROM_PLANES 8U
/* The source is RGB, and the target is one plane of Y'CbCr. */
#define GBTI_VIDEO_TO_LUMA 16U
#define GBTI_VIDEO_TO_CHROMA 32U
#define GBTI_VIDEO_HALVED_ACROSS 64U
#define GBTI_VIDEO_HALVED_DOWN 128U
/* A halved target's last column, or one of its rows, covers only one of the luma's. */
#define GBTI_VIDEO_ODD_WIDTH 256U
#define GBTI_VIDEO_ODD_HEIGHT 512U
#define GBTI_VIDEO_FULL_RANGE 1024U
#define GBTI_VIDEO_LOW_BITS 2048U
#define GBTI_VIDEO_DEPTH_SHIFT 16U /* The bits from here on give a sample's depth. */
#define GBTI_VIDEO_YCBCR (GBTI_VIDEO_FROM_PLANES | GBTI_VIDEO_TO_LUMA | GBTI_VIDEO_TO_CHROMA)

#define GBTI_NO_CHANNEL 4U

/* A shader's variant handles any parameters but a blending filter, or one plane of a video frame, or a frame
 * that becomes 8-bit RGB, or a blending filter, or what GBTI_VIDEO_YCBCR names. */
#define GBTI_VARIANT_ANY 0U
#define GBTI_VARIANT_PLANE 1U
#define GBTI_VARIANT_RGBA8 2U
#define GBTI_VARIANT_RESIZED 3U
#define GBTI_VARIANT_YCBCR 4U
#define GBTI_VARIANTS 5U

struct gbti_conversion_params {
    uint32_t width, height, x, y, layer; /* This is the first picture's region. */
    uint32_t columns;                    /* This is 0 unless the texture is an atlas. */
    uint32_t picture_width, picture_height;
    uint32_t steps, video;
    uint32_t picture_number, picture_bits, picture_channels;
    uint32_t texel_number, texel_bits, texel_channels; /* With 10 bits, alpha has 2 bits. */
    uint32_t sources;        /* Byte i names the channel that is read to write channel i. */
    float scale[4], bias[4]; /* The index is the texture's channel, in stored order. */
    float low, high;
    float ratios[2]; /* Each is the source's size over the target's, across and down. */
    /* These are the inverses of the distances at a depth of 0 and of 1, or the weights of a gbti_chroma, or
     * the shares of red and blue in luma. */
    float first_factor, second_factor;
};

/* A shader is given its parameters in this form, which has the 128 bytes that Vulkan promises. A pair has 16
 * bits for each of its two numbers. Offsets wrap round, which makes a stride negative. */
struct gbti_shader_constants {
    uint32_t size_pair, origin_pair, layer_and_columns, picture_size_pair;
    uint32_t rows_pair;      /* The dispatch writes the rows from the first to before the second. */
    uint32_t band_size_pair; /* A band holds layers of this size. */
    uint32_t steps_and_band_top, video;
    uint32_t numbers; /* From the lowest bit, the picture and then the texel have 4 bits each for `number` and
                         `channels`, and 8 for `bits`. */
    uint32_t sources;
    float scale[4], bias[4];
    float low, high, ratios[2], first_factor, second_factor;
    uint32_t start, pixel_stride, row_stride, channel_stride, picture_stride;
    uint32_t chroma_start, chroma_row_stride, chroma_channel_stride;
};

#ifndef GBTI_GLSL
typedef struct gbti_conversion_params gbti_conversion_params;
typedef struct gbti_shader_constants gbti_shader_constants;
#endif

#endif
