/* This file writes a texture as a picture for an encoder, with a conversion for luma and one for chroma. */
#include "convert/borrow.h"
#include "convert/frames.h"
#include "core/state/fork.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "video/video.h"

static gbt_status expect_same_planes(const gbti_spec *spec, const gbt_video_format *format, uint32_t flags) {
    if (format->chroma != GBT_CHROMA_420 ||
        (spec->format->id == GBT_FORMAT_P010) != (format->bit_depth > 8) || spec->width != format->width ||
        spec->height != format->height)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "a texture of %s is only copied, so the picture must be 4:2:0 of %ux%u with %s bits",
                         spec->format->name, spec->width, spec->height,
                         spec->format->id == GBT_FORMAT_P010 ? "over 8" : "8");
    return flags ? GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a texture of %s is only copied, so it takes no flags",
                             spec->format->name)
                 : GBT_OK;
}

/* The coding stays zeros for a texture whose planes are copied. */
static gbt_status choose_coding(const gbti_spec *spec, const gbt_picture *picture, uint32_t flags,
                                gbti_coding *coding) {
    if (spec->kind != GBT_KIND_TEXTURE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`texture` is a buffer");
    if (spec->format->id == GBT_FORMAT_NV12 || spec->format->id == GBT_FORMAT_P010)
        return expect_same_planes(spec, &picture->format, flags);
    if (spec->format->channels < 3 || gbti_format_is_integer(spec->format))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "the texture is %s, and must be RGB of no integer format, NV12 or P010",
                         spec->format->name);
    gbt_colour colour = gbti_colour_resolve(&picture->format, &(gbt_colour){0});
    coding->video = picture->format.bit_depth << GBTI_VIDEO_DEPTH_SHIFT |
                    (colour.full_range ? GBTI_VIDEO_FULL_RANGE : 0) |
                    (picture->flags & GBT_PICTURE_LOW_BITS ? GBTI_VIDEO_LOW_BITS : 0);
    return gbti_coding_set_matrix(colour.matrix, coding);
}

static gbt_status write_plane(gbt_port *port, gbt_resource texture, const gbt_picture *picture,
                              uint32_t flags, gbti_coding coding, uint32_t plane) {
    gbt_convert_desc desc = gbti_picture_describe_plane(picture, plane);
    desc.texture = texture;
    desc.flags = flags;
    if (coding.video) {
        coding.video |= plane ? GBTI_VIDEO_TO_CHROMA | gbti_picture_halving(picture) : GBTI_VIDEO_TO_LUMA;
        desc.channels = "rgb";
        desc.width = desc.height = 0;
        desc.picture_width = picture->format.width;
        desc.picture_height = picture->format.height;
    } else {
        desc.channels = plane ? "rg" : "r";
        desc.plane = plane;
        if (picture->flags & GBT_PICTURE_LOW_BITS && picture->format.bit_depth > 8) {
            desc.flags = GBT_CONVERT_SCALE;
            desc.scale[0] = desc.scale[1] = 1.0F / (float)(1U << (16 - picture->format.bit_depth));
        }
    }
    return gbti_convert_to_plane(port, &desc, coding);
}

static gbt_status write_picture(gbt_port *port, gbt_resource texture, const gbt_picture *given,
                                uint32_t flags) {
    gbt_picture picture;
    gbti_spec spec;
    gbti_coding coding = {0};
    gbti_borrowed borrowed;
    GBTI_TRY(gbti_port_check(port));
    GBTI_TRY(gbti_check_flags(flags, GBT_CONVERT_FLIP | GBT_CONVERT_ENCODE_SRGB, "flags"));
    GBTI_TRY(gbti_desc_read(&picture, sizeof picture, given, "gbt_picture"));
    GBTI_TRY(gbti_picture_check(port, &picture));
    GBTI_TRY(gbti_resource_get_spec(port, texture, &spec));
    GBTI_TRY(choose_coding(&spec, &picture, flags, &coding));
    GBTI_TRY(gbti_borrow(port,
                         (gbt_use[]){{.resource = picture.buffer, .access = GBT_WRITE},
                                     {.resource = texture, .access = GBT_READ}},
                         2, &borrowed));
    /* Chroma can be refused where luma cannot, and a refusal must leave the picture as it was. */
    gbt_status status = write_plane(port, texture, &picture, flags, coding, 1);
    if (status == GBT_OK)
        status = write_plane(port, texture, &picture, flags, coding, 0);
    return gbti_borrowed_return(port, &borrowed, status);
}

gbt_status gbt_picture_write(gbt_port *port, gbt_resource texture, const gbt_picture *picture,
                             uint32_t flags) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(picture);
    gbt_status status = write_picture(port, texture, picture, flags);
    if (status != GBT_OK)
        gbti_error_prefix("writing a picture: ");
    return status;
}
