/* The one pass from a picture to a frame's textures, as conversions. */
#include "convert/borrow.h"
#include "convert/frames.h"
#include "core/state/resource.h"
#include "video/video.h"

static gbt_status write_rgb(gbt_port *port, const gbt_picture *picture, const gbt_video_frame *frame) {
    gbt_convert_desc desc = gbti_picture_describe_plane(picture, 0);
    gbti_chroma chroma = {.start = picture->planes[1],
                          .row_stride = (int64_t)picture->row_pitches[1],
                          .channel_stride = gbti_picture_describe_plane(picture, 1).channel_stride,
                          .video = gbti_picture_halving(picture) |
                                   (gbti_picture_is_interleaved(picture) ? GBTI_VIDEO_INTERLEAVED : 0)};
    desc.flags = GBT_CONVERT_SCALE;
    desc.channels = "g";
    desc.texture = frame->textures->resource;
    gbti_colour_plan(picture, frame->colour, desc.scale, desc.bias, &chroma);
    return gbti_convert_frame(port, &desc, &chroma);
}

static gbt_status write_planes(gbt_port *port, const gbt_picture *picture, const gbt_video_frame *frame) {
    bool is_halved = gbti_picture_halving(picture), is_one = frame->texture_count == 1;
    for (uint32_t i = 0; i < (is_halved ? 2U : 3U); i++) {
        gbt_convert_desc desc = gbti_picture_describe_plane(picture, i);
        desc.channels = i && is_halved ? "rg" : "r";
        desc.channel_stride = is_halved ? desc.channel_stride : 0;
        desc.texture = frame->textures[is_one ? 0 : i].resource;
        desc.plane = is_one ? i : 0;
        if (picture->flags & GBT_PICTURE_LOW_BITS && picture->format.bit_depth > 8) {
            desc.flags = GBT_CONVERT_SCALE;
            desc.scale[0] = desc.scale[1] = (float)(1U << (16 - picture->format.bit_depth));
        }
        GBTI_TRY(gbti_convert_frame(port, &desc, NULL));
    }
    return GBT_OK;
}

gbt_status gbti_video_pass(gbt_port *port, const gbti_output *output, const gbt_picture *picture,
                           const gbt_video_frame *frame) {
    if (gbti_output_is_rgb(output))
        return write_rgb(port, picture, frame);
    gbt_use uses[GBTI_MOST_BORROWED] = {{.resource = picture->buffer, .access = GBT_READ}};
    for (uint32_t i = 0; i < frame->texture_count; i++) {
        const gbt_video_texture *texture = &frame->textures[i];
        gbti_spec spec;
        GBTI_TRY(gbti_resource_get_spec(port, texture->resource, &spec));
        bool is_filled = spec.width == texture->width && spec.height == texture->height && spec.levels == 1;
        uses[1 + i] = (gbt_use){.resource = texture->resource, .access = is_filled ? GBT_DISCARD : GBT_WRITE};
    }
    gbti_borrowed borrowed;
    GBTI_TRY(gbti_borrow(port, uses, GBTI_MOST_BORROWED, &borrowed));
    return gbti_borrowed_return(port, &borrowed, write_planes(port, picture, frame));
}
