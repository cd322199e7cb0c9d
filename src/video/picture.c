/* The geometry of a picture, and the checks on one of the caller's. */
#include "core/job/job.h"
#include "core/state/resource.h"
#include "video/video.h"

enum {
    LARGEST_SIDE = 1 << 16
};

uint32_t gbti_picture_halving(const gbt_picture *picture) {
    gbt_chroma chroma = picture->format.chroma;
    return (chroma == GBT_CHROMA_444 ? 0 : GBTI_VIDEO_HALVED_ACROSS) |
           (chroma == GBT_CHROMA_420 ? GBTI_VIDEO_HALVED_DOWN : 0);
}

gbti_plane gbti_picture_plane(const gbt_picture *picture, uint32_t plane) {
    const gbt_video_format *format = &picture->format;
    uint32_t halving = plane ? gbti_picture_halving(picture) : 0;
    return (gbti_plane){.width = halving & GBTI_VIDEO_HALVED_ACROSS ? (format->width + 1) / 2 : format->width,
                        .height =
                            halving & GBTI_VIDEO_HALVED_DOWN ? (format->height + 1) / 2 : format->height,
                        .samples = plane && gbti_picture_is_interleaved(picture) ? 2 : 1};
}

gbt_convert_desc gbti_picture_describe_plane(const gbt_picture *picture, uint32_t plane) {
    gbti_plane size = gbti_picture_plane(picture, plane);
    uint32_t sample = gbti_sample_size(&picture->format);
    int64_t from_cb_to_cr =
        gbti_picture_is_interleaved(picture) ? sample : (int64_t)(picture->planes[2] - picture->planes[1]);
    return (gbt_convert_desc){.buffer = picture->buffer,
                              .pointer = picture->buffer ? 0 : picture->planes[plane],
                              .offset = picture->buffer ? picture->planes[plane] : 0,
                              .element = sample == 1 ? GBT_ELEMENT_U8 : GBT_ELEMENT_U16,
                              .layout = GBT_LAYOUT_STRIDED,
                              .pixel_stride = (int64_t)sample * size.samples,
                              .row_stride = (int64_t)picture->row_pitches[plane],
                              .channel_stride = plane == 1 ? from_cb_to_cr : 0,
                              .width = size.width,
                              .height = size.height};
}

static gbt_status check_format(gbt_video_format *format) {
    for (size_t i = 0; i < sizeof format->reserved / sizeof *format->reserved; i++)
        GBTI_TRY(gbti_check_flags(format->reserved[i], 0, "gbt_video_format.reserved"));
    if (!format->width || !format->height || format->width > LARGEST_SIDE || format->height > LARGEST_SIDE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the picture is %ux%u; each side must be from 1 to %d",
                         format->width, format->height, LARGEST_SIDE);
    if (format->chroma > GBT_CHROMA_422)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "chroma %u is not a GBT_CHROMA_*", format->chroma);
    format->bit_depth = format->bit_depth ? format->bit_depth : 8;
    if (format->bit_depth < 8 || format->bit_depth > 16)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "bit_depth is %u, not from 8 to 16", format->bit_depth);
    format->colour = gbti_colour_tidy(format->colour);
    return GBT_OK;
}

static gbt_status expect_in_buffer(gbt_port *port, gbt_resource buffer, uint64_t start, uint64_t size) {
    gbti_spec spec;
    GBTI_TRY(gbti_resource_get_spec(port, buffer, &spec));
    if (spec.kind != GBT_KIND_BUFFER || !(spec.usage & GBT_USAGE_STORAGE))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "`buffer` must be a buffer with GBT_USAGE_STORAGE");
    if (start > spec.size || size > spec.size - start)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it spans %llu bytes from %llu, and the buffer has %llu",
                         (unsigned long long)size, (unsigned long long)start, (unsigned long long)spec.size);
    return GBT_OK;
}

static gbt_status check_plane(gbt_port *port, gbt_picture *picture, uint32_t index) {
    gbti_plane plane = gbti_picture_plane(picture, index);
    uint64_t sample = gbti_sample_size(&picture->format), row = sample * plane.samples * plane.width;
    uint64_t start = picture->planes[index], *pitch = &picture->row_pitches[index];
    *pitch = *pitch ? *pitch : row;
    if (*pitch < row || *pitch > UINT32_MAX)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a row has %llu bytes, so the pitch cannot be %llu",
                         (unsigned long long)row, (unsigned long long)*pitch);
    if ((start | *pitch) % sample)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a sample has two bytes, so its start and pitch must be even");
    uint64_t size = *pitch * (plane.height - 1) + row;
    return picture->buffer ? expect_in_buffer(port, picture->buffer, start, size)
                           : gbti_port_expect_mapped(port, start, size);
}

gbt_status gbti_picture_check(gbt_port *port, gbt_picture *picture) {
    GBTI_TRY(gbti_check_flags(picture->flags, GBT_PICTURE_THREE_PLANES | GBT_PICTURE_LOW_BITS,
                              "gbt_picture.flags"));
    GBTI_TRY(check_format(&picture->format));
    bool is_interleaved = gbti_picture_is_interleaved(picture);
    if (is_interleaved && (picture->planes[2] || picture->row_pitches[2]))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "a third plane of 4:2:0 or 4:2:2 goes with GBT_PICTURE_THREE_PLANES");
    for (uint32_t i = 0; i < (is_interleaved ? 2U : 3U); i++) {
        gbt_status status = check_plane(port, picture, i);
        if (status != GBT_OK) {
            gbti_error_prefix("plane %u: ", i);
            return status;
        }
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (picture->planes[earlier] == picture->planes[i])
                return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "planes %u and %u start at the same place", earlier,
                                 i);
    }
    if (!is_interleaved && picture->row_pitches[1] != picture->row_pitches[2])
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "Cb and Cr must have one pitch, not %llu and %llu",
                         (unsigned long long)picture->row_pitches[1],
                         (unsigned long long)picture->row_pitches[2]);
    return GBT_OK;
}
