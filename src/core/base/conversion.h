/* This file declares the part of a backend that converts with shaders, and what such backends share. */
#pragma once

#include <stdint.h>

#include "core/base/conversion_params.h"
#include "core/base/kernels.h"

/* The build supplies the shader as GLSL, with no #version, and as SPIR-V if it had a compiler. */
extern const gbti_bytes gbti_convert_glsl[1], gbti_convert_shaders[6];
/* These read a depth image of one sample, and of several, as floats. */
extern const gbti_bytes gbti_depth_shaders[2];

enum {
    /* There is a shader each for images with texels of 1, 2, 4, 8 and 16 bytes, then one for packed
     * texels. */
    GBTI_CONVERSION_SHADERS = 6,
    GBTI_THROUGH_BAND = GBTI_CONVERSION_SHADERS - 1,
    GBTI_BAND_SIZE = 8 << 20,
    GBTI_BAND_CHROMA = GBTI_BAND_SIZE / 2
};

/* This struct describes the Cb and Cr of a video frame that becomes RGB. */
typedef struct gbti_chroma {
    uint64_t start; /* Cb starts at this address or offset. */
    int64_t row_stride;
    int64_t channel_stride; /* This is the distance from Cb to Cr. */
    uint32_t
        video; /* These GBTI_VIDEO_ flags give the subsampling, the interleaving and the use of a matrix. */
    /* Green is luma minus these multiples of the first and the third channel's differences from luma. */
    float weights[2];
} gbti_chroma;

/* This struct describes a conversion for a backend's own shaders. */
typedef struct gbti_conversion {
    gbti_conversion_params params;
    uint32_t count;
    uint32_t variant;
    gbti_touch touches[2]; /* The buffer comes first, then the texture. */
    bool must_widen;       /* The port holds a widened object, which may be newer than its twin. */
    gbti_part part;
    uint64_t start;      /* This is the first element's offset. */
    uint64_t begin, end; /* The conversion touches the bytes in this range. */
    int64_t pixel_stride, row_stride, channel_stride, picture_stride;
    gbti_chroma chroma; /* Only GBTI_VIDEO_FROM_PICTURE uses this field. */
} gbti_conversion;

/* A pass is one dispatch. A texture that a shader cannot reach goes through a band, which is a buffer for
 * some of its texels, and may need several passes. */
typedef struct gbti_pass {
    gbti_shader_constants constants;
    uint32_t groups[3];
    gbti_box box;        /* The band holds these texels. */
    gbti_box chroma_box; /* From GBTI_BAND_CHROMA on, it holds these of a chroma plane. */
    uint32_t next_picture, next_row;
} gbti_pass;

/* A shader is bound to these bytes of the buffer. */
typedef struct gbti_window {
    uint64_t offset, size;
} gbti_window;

static inline gbti_view *gbti_conversion_texture(const gbti_conversion *conversion) {
    gbti_view *view = conversion->touches[1].view;
    return gbti_view_plane(view->is_widened ? view->twin : view, conversion->part.plane);
}

/* A shader has one image, so it reads two planes through the band. This function gives NULL for one plane. */
static inline gbti_view *gbti_conversion_chroma_plane(const gbti_conversion *conversion) {
    return conversion->params.video & GBTI_VIDEO_FROM_PLANES ? gbti_view_plane(conversion->touches[1].view, 1)
                                                             : NULL;
}

gbti_window gbti_conversion_window(const gbti_conversion *conversion);
/* This function checks the limits of the shader, and of a device that binds at most `largest_binding` bytes.
 */
gbt_status gbti_conversion_check(const gbti_conversion *conversion, bool uses_band, uint64_t largest_binding);
/* Start with a pass of zeros. The result is false once all passes have been given. */
bool gbti_conversion_next_pass(const gbti_conversion *conversion, bool uses_band, gbti_pass *pass);

struct gbti_conversion_ops {
    /* This function runs under hub.lock. GBT_ERROR_UNSUPPORTED says why the shaders cannot serve. */
    gbt_status (*check)(const gbt_port *port, const gbti_conversion *conversion);
    /* If the backend has `commands`, this function only prepares *work for the backend's `submit`. */
    gbt_status (*convert)(gbt_port *port, const gbti_conversion *conversion, const void **work);
};
