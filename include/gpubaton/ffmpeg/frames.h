/* This private part of ffmpeg.h moves frames to and from textures. It is both C and C++. */
#ifndef GPUBATON_FFMPEG_FRAMES_H
#define GPUBATON_FFMPEG_FRAMES_H

#include <gpubaton/ffmpeg/adapter.h>

static inline gbt_status gbti_av_check(const gbt_av_adapter *adapter, const AVFrame *frame) {
    if (!adapter || !frame)
        return gbti_av_fail(GBT_ERROR_BAD_ARGUMENT, "the ", adapter ? "frame" : "adapter", " is NULL");
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get((enum AVPixelFormat)frame->format);
    bool is_hardware = about && about->flags & AV_PIX_FMT_FLAG_HWACCEL;
    if (is_hardware && frame->format != AV_PIX_FMT_CUDA && frame->format != AV_PIX_FMT_VULKAN)
        return gbti_av_fail(GBT_ERROR_UNSUPPORTED, "the frame is of ", about->name,
                            "; download it with av_hwframe_transfer_data");
    if (!about || !frame->data[0] || frame->width <= 0 || frame->height <= 0 ||
        is_hardware != !!frame->hw_frames_ctx)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT,
                                  "the frame has no picture; decode one, or get a buffer for it");
    if (frame->crop_left >= (size_t)frame->width ||
        frame->crop_right >= (size_t)frame->width - frame->crop_left ||
        frame->crop_top >= (size_t)frame->height ||
        frame->crop_bottom >= (size_t)frame->height - frame->crop_top)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT, "the frame's cropping leaves no pixel");
    if (frame->format == AV_PIX_FMT_VULKAN && !adapter->copy_vulkan)
        return gbt_set_last_error(
            GBT_ERROR_UNSUPPORTED,
            "the frame is Vulkan's; call gbt_av_adapter_enable_vulkan, which gpubaton/ffmpeg_vulkan.h has");
    return GBT_OK;
}

static inline enum AVPixelFormat gbti_av_format_of(const AVFrame *frame) {
    return frame->hw_frames_ctx ? ((AVHWFramesContext *)frame->hw_frames_ctx->data)->sw_format
                                : (enum AVPixelFormat)frame->format;
}

/* This function says where the GPU finds the layout's planes: in a CUDA frame itself, or in the adapter's
 * buffer. */
static inline gbt_status gbti_av_place(gbt_av_adapter *adapter, const AVFrame *frame,
                                       gbti_av_layout *layout) {
    if (frame->hw_frames_ctx)
        GBTI_AV_TRY(gbti_av_use_device_of(adapter, frame));
    if (frame->format == AV_PIX_FMT_CUDA) {
        for (int i = 0; i < layout->plane_count; i++) {
            layout->starts[i] = (uintptr_t)frame->data[i];
            layout->pitches[i] = (uint64_t)frame->linesize[i];
        }
        return GBT_OK;
    }
    if (!frame->hw_frames_ctx) {
        av_fast_mallocz(&adapter->bytes, &adapter->byte_count,
                        (size_t)layout->size + 64); /* libswscale overruns. */
        if (!adapter->bytes)
            return gbti_av_no_memory();
    }
    GBTI_AV_TRY(gbti_av_reserve_buffer(adapter, layout->size));
    layout->picture.buffer = adapter->buffer;
    return GBT_OK;
}

static inline void gbti_av_copy_planes(gbt_av_adapter *adapter, const AVFrame *frame,
                                       const gbti_av_layout *layout, bool to_frame) {
    for (int i = 0; i < layout->plane_count; i++) {
        uint8_t *packed = adapter->bytes + layout->starts[i];
        int row = (int)layout->pitches[i], rows = gbti_av_rows(layout, i, frame->height);
        if (to_frame)
            av_image_copy_plane(frame->data[i], frame->linesize[i], packed, row, row, rows);
        else
            av_image_copy_plane(packed, row, frame->data[i], frame->linesize[i], row, rows);
    }
}

static inline bool gbti_av_is_large(const gbt_video_format *format) {
    return format->width > 1024 || format->height > 576;
}

/* The result is what a decoder would assume for the frame. */
static inline gbt_colour gbti_av_resolve(const gbt_av_adapter *adapter, const gbt_video_format *format) {
    gbt_colour colour = format->colour;
    if (colour.matrix)
        return colour;
    colour.matrix = gbti_av_is_large(format) ? GBT_MATRIX_BT709 : GBT_MATRIX_BT601;
    colour.matrix = adapter->desc.assumed.matrix ? adapter->desc.assumed.matrix : colour.matrix;
    colour.full_range |= adapter->desc.assumed.full_range;
    return colour;
}

/* libswscale makes RGBA of the formats that the GPU's pass does not read. */
static inline gbt_status gbti_av_make_rgba(gbt_av_adapter *adapter, const AVFrame *frame,
                                           const gbti_av_layout *source, const gbti_av_layout *rgba) {
    gbt_colour colour = gbti_av_resolve(adapter, &source->picture.format);
    const int *matrix = sws_getCoefficients((int)colour.matrix), one = 1 << 16;
    uint8_t *planes[4] = {adapter->bytes, NULL, NULL, NULL};
    int pitches[4] = {(int)rgba->pitches[0], 0, 0, 0};
    adapter->scaler = sws_getCachedContext(
        adapter->scaler, frame->width, frame->height, source->format, frame->width, frame->height,
        rgba->format, SWS_POINT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, NULL, NULL,
        NULL);
    if (adapter->scaler)
        sws_setColorspaceDetails(adapter->scaler, matrix, (int)colour.full_range, matrix, 1, 0, one, one);
    if (!adapter->scaler || sws_scale(adapter->scaler, (const uint8_t *const *)frame->data, frame->linesize,
                                      0, frame->height, planes, pitches) < 0)
        return gbti_av_fail(GBT_ERROR_INCOMPATIBLE_FORMAT, "libswscale cannot read the frame's format, ",
                            source->about->name, "");
    return GBT_OK;
}

static inline gbt_status gbti_av_upload(gbt_av_adapter *adapter, const AVFrame *frame,
                                        const gbti_av_layout *source, const gbti_av_layout *layout) {
    if (frame->format == AV_PIX_FMT_CUDA)
        return GBT_OK;
    if (frame->format == AV_PIX_FMT_VULKAN)
        return adapter->copy_vulkan(adapter, frame, layout, false);
    if (layout->format == source->format)
        gbti_av_copy_planes(adapter, frame, layout, false);
    else
        GBTI_AV_TRY(gbti_av_make_rgba(adapter, frame, source, layout));
    GBTI_AV_TRY(gbt_acquire(adapter->host, &adapter->buffer, 1, GBT_DISCARD));
    gbt_status status = gbt_host_write(adapter->host, adapter->buffer, 0, adapter->bytes, layout->size);
    return gbti_av_first_failure(status, gbt_release(adapter->host, &adapter->buffer, 1));
}

static inline gbt_status gbti_av_take_rgb_texture(gbt_av_adapter *adapter, gbt_video_texture *texture) {
    const gbt_decoder_desc *wanted = &adapter->desc;
    GBTI_AV_DESC(gbt_pool_stats, stats);
    GBTI_AV_TRY(gbt_pool_get_stats(adapter->rgb_textures, &stats));
    if (stats.taken >= wanted->frame_limit)
        return gbt_set_last_error(GBT_ERROR_BUSY,
                                  "all the adapter's textures are held; destroy one, or raise frame_limit");
    GBTI_AV_DESC(gbt_texture_desc, desc);
    desc.format = texture->format;
    desc.width = texture->width;
    desc.height = texture->height;
    desc.usage = wanted->usage & ~(gbt_usage)GBT_USAGE_HOST_VISIBLE ? wanted->usage | GBT_USAGE_STORAGE
                                                                    : wanted->usage;
    desc.flags = wanted->texture_flags;
    desc.label = wanted->label;
    desc.later_apis = wanted->later_apis;
    adapter->ports[wanted->port_count] = adapter->converter;
    desc.ports = wanted->port_count ? adapter->ports : NULL;
    desc.port_count = wanted->port_count ? wanted->port_count + 1 : 0;
    return gbt_pool_take_texture(adapter->rgb_textures, &desc, &texture->resource);
}

static inline gbt_status gbti_av_copy_rgb(gbt_av_adapter *adapter, const gbti_av_layout *source,
                                          const gbti_av_layout *layout, gbt_video_frame *result) {
    gbt_video_texture *texture = result->textures;
    result->timestamp = layout->picture.timestamp;
    result->format = layout->picture.format;
    result->colour = gbti_av_resolve(adapter, &source->picture.format);
    texture->format =
        adapter->desc.output == GBT_OUTPUT_RGBA16F ? GBT_FORMAT_RGBA16_FLOAT : GBT_FORMAT_RGBA8_UNORM;
    texture->width = result->format.width;
    texture->height = result->format.height;
    GBTI_AV_TRY(gbti_av_take_rgb_texture(adapter, texture));
    gbt_convert_desc desc = gbti_av_describe_rgb(layout, texture->resource);
    if (gbti_av_is_ycbcr(source) && layout->format == AV_PIX_FMT_RGBA64) {
        desc.flags =
            GBT_CONVERT_SCALE | GBT_CONVERT_CLAMP; /* libswscale makes white of Y'CbCr as 255 * 256. */
        desc.scale[0] = desc.scale[1] = desc.scale[2] = 65535.0F / 65280.0F;
    }
    gbt_status status = gbt_convert_to_texture(adapter->converter, &desc);
    result->texture_count = status == GBT_OK;
    if (status != GBT_OK)
        gbt_resource_destroy(adapter->hub, texture->resource);
    return status;
}

static inline gbt_status gbti_av_expect_matrix(const AVFrame *frame, const gbti_av_layout *layout,
                                               bool may_be_gbr) {
    const uint32_t known = 1U | 1U << GBT_MATRIX_BT709 | 1U << GBT_MATRIX_FCC | 1U << GBT_MATRIX_BT601_625 |
                           1U << GBT_MATRIX_BT601 | 1U << GBT_MATRIX_SMPTE240 | 1U << GBT_MATRIX_BT2020;
    gbt_matrix matrix = layout->picture.format.colour.matrix;
    const char *name = av_color_space_name(frame->colorspace);
    if (!gbti_av_is_ycbcr(layout) ||
        (matrix == GBT_MATRIX_GBR ? may_be_gbr : matrix < 32 && known >> matrix & 1))
        return GBT_OK;
    return gbti_av_fail(
        GBT_ERROR_INCOMPATIBLE_FORMAT, "the frame's colorspace is ", name ? name : "unknown",
        ", and the adapter converts only with bt709, bt470bg, smpte170m, bt2020nc, smpte240m and fcc");
}

/* The layout is the source's own, or that of the RGBA that libswscale is to make. */
static inline gbt_status gbti_av_choose_layout(const gbt_av_adapter *adapter, const AVFrame *frame,
                                               const gbti_av_layout *source, gbti_av_layout *layout) {
    const char *name = source->about->name;
    bool is_cut = gbti_av_crops_through_chroma(frame, source),
         has_planes = gbti_av_has_planes(source) && !is_cut;
    *layout = *source;
    if (adapter->desc.output <= GBT_OUTPUT_RGBA16F)
        GBTI_AV_TRY(gbti_av_expect_matrix(frame, source, has_planes));
    if (has_planes || (*source->channels && adapter->desc.output <= GBT_OUTPUT_RGBA16F))
        return GBT_OK;
    if (is_cut && (frame->hw_frames_ctx || adapter->desc.output > GBT_OUTPUT_RGBA16F))
        return gbti_av_fail(GBT_ERROR_BAD_ARGUMENT,
                            "the frame's cropping cuts through the chroma samples of ", name, "");
    if (adapter->desc.output > GBT_OUTPUT_RGBA16F)
        return gbti_av_fail(GBT_ERROR_INCOMPATIBLE_FORMAT, "a frame of ", name,
                            " gives only RGB, and no planes");
    if (frame->hw_frames_ctx)
        return gbti_av_fail(GBT_ERROR_INCOMPATIBLE_FORMAT, "a hardware frame of ", name,
                            " cannot be read; download it with av_hwframe_transfer_data");
    if (source->about->flags & AV_PIX_FMT_FLAG_FLOAT)
        return gbti_av_fail(GBT_ERROR_INCOMPATIBLE_FORMAT, "a frame of ", name,
                            " cannot be read; convert it to gbrapf32");
    gbti_av_describe(frame, gbti_av_sample_size(source) > 1 ? AV_PIX_FMT_RGBA64 : AV_PIX_FMT_RGBA, layout);
    return GBT_OK;
}

static inline gbt_status gbt_av_frame_to_texture(gbt_av_adapter *adapter, const AVFrame *frame,
                                                 gbt_video_frame *result) {
    gbti_av_layout source, layout;
    GBTI_AV_TRY(gbti_av_check(adapter, frame));
    if (!result || result->struct_size != sizeof *result)
        return gbt_set_last_error(GBT_ERROR_BAD_ARGUMENT,
                                  "set the gbt_video_frame's struct_size to its size");
    memset(result, 0, sizeof *result);
    result->struct_size = sizeof *result;
    gbti_av_describe(frame, gbti_av_format_of(frame), &source);
    GBTI_AV_TRY(gbti_av_choose_layout(adapter, frame, &source, &layout));
    GBTI_AV_TRY(gbti_av_place(adapter, frame, &layout));
    GBTI_AV_TRY(gbti_av_upload(adapter, frame, &source, &layout));
    gbti_av_crop(frame, &layout);
    gbt_picture picture = gbti_av_picture_of(&layout);
    gbt_status status = gbti_av_has_planes(&layout)
                            ? gbt_decoder_copy_picture(adapter->decoder, &picture, NULL, 0, result)
                            : gbti_av_copy_rgb(adapter, &source, &layout, result);
    if (frame->hw_frames_ctx)
        status = gbti_av_first_failure(status, gbti_av_mark_use(adapter, frame));
    result->number = adapter->frame_count;
    adapter->frame_count += status == GBT_OK;
    if (frame->flags & AV_FRAME_FLAG_CORRUPT || frame->decode_error_flags)
        result->flags |= GBT_VIDEO_FRAME_DAMAGED;
    return status;
}

static inline gbt_status gbti_av_write_rgb(gbt_av_adapter *adapter, gbt_resource texture, uint32_t flags,
                                           const gbti_av_layout *layout) {
    GBTI_AV_DESC(gbt_resource_info, info);
    GBTI_AV_TRY(gbt_resource_get_info(adapter->hub, texture, &info));
    GBTI_AV_DESC(gbt_format_info, format);
    GBTI_AV_TRY(gbt_format_get_info(info.format, &format));
    if (info.format == GBT_FORMAT_NV12 || info.format == GBT_FORMAT_P010 || format.channels < 3)
        return gbti_av_fail(GBT_ERROR_INCOMPATIBLE_FORMAT,
                            "a frame of RGB needs a texture of RGB, and this one is ",
                            gbt_format_name(info.format), "");
    gbt_convert_desc desc = gbti_av_describe_rgb(layout, texture);
    desc.flags = flags;
    return gbt_convert_from_texture(adapter->converter, &desc);
}

static inline gbt_status gbti_av_expect_target(const AVFrame *frame, const gbti_av_layout *layout) {
    const gbt_video_format *format = &layout->picture.format;
    if (layout->about->flags & AV_PIX_FMT_FLAG_RGB ? !*layout->channels : !gbti_av_has_planes(layout))
        return gbti_av_fail(
            GBT_ERROR_INCOMPATIBLE_FORMAT, "a frame of ", layout->about->name,
            " cannot be written; use one such as nv12, p010, yuv420p, yuv422p10, yuv444p12, gbrp or rgba");
    if (!format->colour.matrix && format->colour.full_range && gbti_av_is_large(format))
        return gbti_av_fail(GBT_ERROR_BAD_ARGUMENT, "set the colorspace of this full-range frame of ",
                            layout->about->name,
                            ", since it would be shown as bt470bg in a JPEG and as bt709 in a video");
    return gbti_av_expect_matrix(frame, layout, false);
}

static inline gbt_status gbt_av_frame_from_texture(gbt_av_adapter *adapter, gbt_resource texture,
                                                   uint32_t flags, AVFrame *frame) {
    gbti_av_layout layout;
    GBTI_AV_TRY(gbti_av_check(adapter, frame));
    gbti_av_describe(frame, gbti_av_format_of(frame), &layout);
    GBTI_AV_TRY(gbti_av_expect_target(frame, &layout));
    if (frame->hw_frames_ctx)
        GBTI_AV_TRY(gbti_av_catch_up(adapter)); /* The frame may be the kept one. */
    if (frame->buf[0] && !av_frame_is_writable(frame))
        return gbt_set_last_error(
            GBT_ERROR_BUSY, "an encoder or another reference still has the frame; get a new buffer for it");
    GBTI_AV_TRY(gbti_av_place(adapter, frame, &layout));
    gbt_picture picture = gbti_av_picture_of(&layout);
    GBTI_AV_TRY(*layout.channels ? gbti_av_write_rgb(adapter, texture, flags, &layout)
                                 : gbt_picture_write(adapter->converter, texture, &picture, flags));
    frame->chroma_location = AVCHROMA_LOC_CENTER;
    if (frame->format == AV_PIX_FMT_VULKAN)
        GBTI_AV_TRY(adapter->copy_vulkan(adapter, frame, &layout, true));
    if (frame->hw_frames_ctx)
        return gbti_av_mark_use(adapter, NULL);
    GBTI_AV_TRY(gbt_host_read(adapter->host, adapter->buffer, 0, adapter->bytes, layout.size));
    gbti_av_copy_planes(adapter, frame, &layout, true);
    return GBT_OK;
}

#endif
