/* The one pass from a picture to a frame's textures, as conversions. */
#include "convert/frames.h"
#include "core/access/access.h"
#include "core/state/resource.h"
#include "video/video.h"

static gbt_convert_desc describe_plane(const gbt_picture *picture, uint32_t index) {
    gbti_plane plane = gbti_picture_plane(picture, index);
    uint32_t sample = gbti_sample_size(&picture->format);
    return (gbt_convert_desc){.buffer = picture->buffer,
                              .pointer = picture->buffer ? 0 : picture->planes[index],
                              .offset = picture->buffer ? picture->planes[index] : 0,
                              .element = sample == 1 ? GBT_ELEMENT_U8 : GBT_ELEMENT_U16,
                              .layout = GBT_LAYOUT_STRIDED,
                              .pixel_stride = (int64_t)sample * plane.samples,
                              .row_stride = (int64_t)picture->row_pitches[index],
                              .width = plane.width,
                              .height = plane.height};
}

static int64_t from_cb_to_cr(const gbt_picture *picture) {
    return gbti_picture_is_interleaved(picture) ? gbti_sample_size(&picture->format)
                                                : (int64_t)(picture->planes[2] - picture->planes[1]);
}

static gbt_status write_rgb(gbt_port *port, const gbt_picture *picture, const gbt_video_frame *frame) {
    gbt_convert_desc desc = describe_plane(picture, 0);
    gbti_chroma chroma = {.start = picture->planes[1],
                          .row_stride = (int64_t)picture->row_pitches[1],
                          .channel_stride = from_cb_to_cr(picture),
                          .is_halved = picture->format.chroma == GBT_CHROMA_420,
                          .is_interleaved = gbti_picture_is_interleaved(picture)};
    desc.flags = GBT_CONVERT_SCALE;
    desc.channels = "g";
    desc.texture = frame->textures->resource;
    gbti_colour_plan(picture, frame->colour, desc.scale, desc.bias, &chroma);
    return gbti_convert_frame(port, &desc, &chroma);
}

static gbt_status write_planes(gbt_port *port, const gbt_picture *picture, const gbt_video_frame *frame) {
    bool is_halved = picture->format.chroma == GBT_CHROMA_420, is_one = frame->texture_count == 1;
    for (uint32_t i = 0; i < (is_halved ? 2U : 3U); i++) {
        gbt_convert_desc desc = describe_plane(picture, i);
        desc.channels = i && is_halved ? "rg" : "r";
        desc.channel_stride = i && is_halved ? from_cb_to_cr(picture) : 0;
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

/* What the port takes for the pass alone. */
typedef struct borrowed {
    uint32_t count;
    gbt_use uses[GBT_MAX_VIDEO_PLANES + 1];
    gbt_resource handles[GBT_MAX_VIDEO_PLANES + 1];
} borrowed;

/* With no `texture`, it is the picture's buffer. */
static gbt_status borrow_locked(gbt_port *port, gbt_resource handle, const gbt_video_texture *texture,
                                borrowed *taken) {
    gbti_resource *resource;
    GBTI_TRY(gbti_resource_find_locked(port->hub, port, handle, &resource));
    if (resource->holders & GBTI_PORT_BIT(port))
        return texture && resource->access == GBT_READ
                   ? gbti_blame(GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "the port holds it for reading only"),
                                resource, port)
                   : GBT_OK;
    const gbti_spec *spec = &resource->spec;
    bool is_filled =
        texture && spec->width == texture->width && spec->height == texture->height && spec->levels == 1;
    taken->handles[taken->count] = handle;
    taken->uses[taken->count++] = (gbt_use){.resource = handle,
                                            .access = !texture    ? GBT_READ
                                                      : is_filled ? GBT_DISCARD
                                                                  : GBT_WRITE};
    return GBT_OK;
}

gbt_status gbti_video_pass(gbt_port *port, const gbti_output *output, const gbt_picture *picture,
                           const gbt_video_frame *frame) {
    if (gbti_output_is_rgb(output))
        return write_rgb(port, picture, frame);
    borrowed taken = {0};
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = picture->buffer ? borrow_locked(port, picture->buffer, NULL, &taken) : GBT_OK;
    for (uint32_t i = 0; status == GBT_OK && i < frame->texture_count; i++)
        status = borrow_locked(port, frame->textures[i].resource, &frame->textures[i], &taken);
    gbti_mutex_unlock(&port->hub->lock);
    GBTI_TRY(status);
    GBTI_TRY(gbt_acquire_uses(port, taken.uses, taken.count));
    return gbti_access_return(port, taken.handles, taken.count, write_planes(port, picture, frame));
}
