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
/* These steps are for a video frame: the picture is the luma, and Cb and Cr are read as two more channels. */
#define GBTI_STEP_CHROMA 64U
#define GBTI_STEP_HALVED 128U
#define GBTI_STEP_INTERLEAVED 256U
#define GBTI_STEP_MATRIX 512U

#define GBTI_NO_CHANNEL 4U

/* A shader's variant handles any parameters, or one plane of a video frame, or a frame that becomes 8-bit
 * RGB. */
#define GBTI_VARIANT_ANY 0U
#define GBTI_VARIANT_PLANE 1U
#define GBTI_VARIANT_RGBA8 2U
#define GBTI_VARIANTS 3U

struct gbti_conversion_params {
    uint32_t width, height, x, y, layer;
    uint32_t steps;
    uint32_t picture_number, picture_bits, picture_channels;
    uint32_t texel_number, texel_bits, texel_channels; /* With 10 bits, alpha has 2 bits. */
    uint32_t sources;        /* Byte i names the channel that is read to write channel i. */
    float scale[4], bias[4]; /* The index is the texture's channel, in stored order. */
    float low, high;
};

#ifndef VULKAN
typedef struct gbti_conversion_params gbti_conversion_params;
#endif

#endif
