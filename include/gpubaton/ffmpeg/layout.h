/* This private part of ffmpeg.h describes FFmpeg's pixel formats in the library's terms. It is both C and
 * C++. */
#ifndef GPUBATON_FFMPEG_LAYOUT_H
#define GPUBATON_FFMPEG_LAYOUT_H

#include <gpubaton/video.h>
#include <stdbool.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <libavutil/frame.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#ifdef __cplusplus
}
#endif

enum {
    GBTI_AV_MOST_PLANES = 4
};

typedef struct gbti_av_layout {
    const AVPixFmtDescriptor *about;
    enum AVPixelFormat format;
    int plane_count;
    char channels[8];    /* This is empty unless a conversion takes the format as it is. */
    gbt_picture picture; /* This has all but the planes, also for RGB. */
    uint64_t starts[GBTI_AV_MOST_PLANES], pitches[GBTI_AV_MOST_PLANES];
    uint64_t size; /* The planes have this many bytes once they are packed. */
} gbti_av_layout;

static inline int gbti_av_sample_size(const gbti_av_layout *layout) {
    return (layout->about->comp[0].depth + 7) / 8;
}

static inline bool gbti_av_is_ycbcr(const gbti_av_layout *layout) {
    return !(layout->about->flags & AV_PIX_FMT_FLAG_RGB) && layout->about->nb_components >= 3;
}

static inline int gbti_av_columns(const gbti_av_layout *layout, int plane, int width) {
    return AV_CEIL_RSHIFT(width, plane ? layout->about->log2_chroma_w : 0);
}

static inline int gbti_av_rows(const gbti_av_layout *layout, int plane, int height) {
    return AV_CEIL_RSHIFT(height, plane ? layout->about->log2_chroma_h : 0);
}

static inline bool gbti_av_has_planes(const gbti_av_layout *layout) {
    const AVPixFmtDescriptor *about = layout->about;
    const AVComponentDescriptor *luma = &about->comp[0], *cb = &about->comp[1];
    int sample = gbti_av_sample_size(layout);
    bool is_paired =
        layout->plane_count == 2 && about->log2_chroma_w && !cb->offset && cb->step == 2 * sample;
    return (about->flags & ~(uint64_t)AV_PIX_FMT_FLAG_RGB) == AV_PIX_FMT_FLAG_PLANAR &&
           about->nb_components == 3 && about->log2_chroma_w <= 1 &&
           about->log2_chroma_h <= about->log2_chroma_w && luma->step == sample &&
           (is_paired || layout->plane_count == 3);
}

/* A conversion takes RGB of 8 or 16 bits or of floats, and grey floats. It takes planes only if they are
 * evenly spaced. */
static inline void gbti_av_name_channels(gbti_av_layout *layout, bool is_spaced_evenly) {
    const AVPixFmtDescriptor *about = layout->about;
    const uint64_t allowed = AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_FLOAT |
                             (is_spaced_evenly ? AV_PIX_FMT_FLAG_PLANAR : 0);
    bool is_float = about->flags & AV_PIX_FMT_FLAG_FLOAT;
    int sample = gbti_av_sample_size(layout), count = about->comp[0].step / sample;
    if (about->flags & ~allowed || about->comp[0].depth != 8 * sample || (sample > 2 && !is_float) ||
        count > 4)
        return;
    if (about->flags & AV_PIX_FMT_FLAG_RGB) {
        memset(layout->channels, 'x', (size_t)count);
        for (int i = 0; i < about->nb_components; i++)
            layout->channels[about->comp[i].plane + about->comp[i].offset / sample] = "rgba"[i];
    } else if (is_float && about->nb_components == 1) {
        layout->channels[0] = 'l';
    }
}

static inline gbt_colour gbti_av_colour_of(const AVFrame *frame, const AVPixFmtDescriptor *about) {
    bool is_rgb = about->flags & AV_PIX_FMT_FLAG_RGB;
    gbt_colour colour;
    colour.matrix = is_rgb || frame->colorspace == AVCOL_SPC_RGB ? (gbt_matrix)GBT_MATRIX_GBR
                    : frame->colorspace == AVCOL_SPC_UNSPECIFIED ? 0
                                                                 : (gbt_matrix)frame->colorspace;
    /* RGB and grey often keep the tag of the Y'CbCr that they were made from, so FFmpeg ignores it too. */
    colour.full_range = is_rgb || about->nb_components < 3 || strncmp(about->name, "yuvj", 4) == 0 ||
                        frame->color_range == AVCOL_RANGE_JPEG;
    colour.primaries = frame->color_primaries == AVCOL_PRI_UNSPECIFIED ? 0 : (uint32_t)frame->color_primaries;
    colour.transfer = frame->color_trc == AVCOL_TRC_UNSPECIFIED ? 0 : (uint32_t)frame->color_trc;
    return colour;
}

/* The layout is that of the frame in `format`, with packed planes in a buffer. */
static inline void gbti_av_describe(const AVFrame *frame, enum AVPixelFormat format, gbti_av_layout *layout) {
    const uint64_t alignment = 256;
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(format);
    gbt_picture *picture = &layout->picture;
    memset(layout, 0, sizeof *layout);
    layout->format = format;
    layout->about = about;
    layout->plane_count = av_pix_fmt_count_planes(format);
    gbti_av_name_channels(layout, frame->format != AV_PIX_FMT_CUDA);
    picture->struct_size = sizeof *picture;
    if (layout->plane_count == 3)
        picture->flags |= GBT_PICTURE_THREE_PLANES;
    if (!about->comp[0].shift)
        picture->flags |= GBT_PICTURE_LOW_BITS;
    picture->timestamp =
        frame->best_effort_timestamp == AV_NOPTS_VALUE ? frame->pts : frame->best_effort_timestamp;
    picture->format.width = (uint32_t)frame->width;
    picture->format.height = (uint32_t)frame->height;
    picture->format.chroma = about->log2_chroma_h   ? GBT_CHROMA_420
                             : about->log2_chroma_w ? GBT_CHROMA_422
                                                    : GBT_CHROMA_444;
    picture->format.bit_depth = (uint32_t)about->comp[0].depth;
    picture->format.colour = gbti_av_colour_of(frame, about);
    for (int i = 0; i < layout->plane_count; i++) {
        layout->starts[i] = layout->size;
        layout->pitches[i] = (uint64_t)av_image_get_linesize(format, frame->width, i);
        layout->size += layout->pitches[i] * (uint64_t)gbti_av_rows(layout, i, frame->height);
        layout->size = (layout->size + alignment - 1) / alignment * alignment;
    }
}

static inline bool gbti_av_crops_through_chroma(const AVFrame *frame, const gbti_av_layout *layout) {
    return frame->crop_left % (1U << layout->about->log2_chroma_w) ||
           frame->crop_top % (1U << layout->about->log2_chroma_h);
}

/* A decoder leaves a hardware frame's left and top cropping to its caller. */
static inline void gbti_av_crop(const AVFrame *frame, gbti_av_layout *layout) {
    gbt_picture *picture = &layout->picture;
    for (int i = 0; i < layout->plane_count; i++)
        layout->starts[i] += layout->pitches[i] * (uint64_t)gbti_av_rows(layout, i, (int)frame->crop_top) +
                             (uint64_t)av_image_get_linesize(layout->format, (int)frame->crop_left, i);
    picture->format.width -= (uint32_t)(frame->crop_left + frame->crop_right);
    picture->format.height -= (uint32_t)(frame->crop_top + frame->crop_bottom);
}

static inline gbt_picture gbti_av_picture_of(const gbti_av_layout *layout) {
    gbt_picture picture = layout->picture;
    memcpy(picture.planes, layout->starts, sizeof picture.planes);
    memcpy(picture.row_pitches, layout->pitches, sizeof picture.row_pitches);
    return picture;
}

/* The descriptor converts between a texture and the layout's channels. */
static inline gbt_convert_desc gbti_av_describe_rgb(const gbti_av_layout *layout, gbt_resource texture) {
    const gbt_picture *picture = &layout->picture;
    gbt_convert_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.struct_size = sizeof desc;
    desc.buffer = picture->buffer;
    *(picture->buffer ? &desc.offset : &desc.pointer) = layout->starts[0];
    if (layout->about->flags & AV_PIX_FMT_FLAG_FLOAT)
        desc.element = gbti_av_sample_size(layout) == 2 ? GBT_ELEMENT_F16 : GBT_ELEMENT_F32;
    else
        desc.element = gbti_av_sample_size(layout) == 1 ? GBT_ELEMENT_U8 : GBT_ELEMENT_U16;
    if (layout->plane_count > 1) {
        desc.layout = GBT_LAYOUT_CHW;
        desc.channel_stride = (int64_t)(layout->starts[1] - layout->starts[0]);
    }
    desc.channels = layout->channels;
    desc.row_stride = (int64_t)layout->pitches[0];
    desc.texture = texture;
    desc.picture_width = picture->format.width;
    desc.picture_height = picture->format.height;
    return desc;
}

#endif
