#include "convert/coding.h"

gbt_status gbti_coding_set_matrix(gbt_matrix matrix, gbti_coding *coding) {
    static const double shares[][2] = {
        [GBT_MATRIX_BT709] = {0.2126, 0.0722},   [GBT_MATRIX_FCC] = {0.30, 0.11},
        [GBT_MATRIX_BT601_625] = {0.299, 0.114}, [GBT_MATRIX_BT601] = {0.299, 0.114},
        [GBT_MATRIX_SMPTE240] = {0.212, 0.087},  [GBT_MATRIX_BT2020] = {0.2627, 0.0593},
    };
    if (matrix == GBT_MATRIX_GBR)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "planes of green, blue and red are not Y'CbCr");
    if (matrix >= sizeof shares / sizeof *shares || shares[matrix][0] == 0)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "the library does not have the colour matrix %u of H.273", matrix);
    coding->red = shares[matrix][0];
    coding->blue = shares[matrix][1];
    return GBT_OK;
}

gbt_status gbti_coding_of_texture(const gbt_convert_desc *desc, bool to_texture, const gbti_spec *whole,
                                  gbti_coding *coding) {
    gbt_format format = whole->format->id;
    if (format != GBT_FORMAT_NV12 && format != GBT_FORMAT_P010)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "a matrix goes with NV12 or P010, and the texture is %s", whole->format->name);
    coding->video =
        (format == GBT_FORMAT_NV12 ? 8U : 10U) << GBTI_VIDEO_DEPTH_SHIFT |
        (desc->flags & GBT_CONVERT_FULL_RANGE ? GBTI_VIDEO_FULL_RANGE : 0) |
        (!to_texture    ? GBTI_VIDEO_FROM_PLANES
         : !desc->plane ? GBTI_VIDEO_TO_LUMA
                        : GBTI_VIDEO_TO_CHROMA | GBTI_VIDEO_HALVED_ACROSS | GBTI_VIDEO_HALVED_DOWN);
    return gbti_coding_set_matrix(desc->matrix, coding);
}

static gbt_status expect_whole_chroma(const gbti_conversion *conversion, const gbti_spec *luma) {
    const gbti_conversion_params *params = &conversion->params;
    bool is_whole_across = params->width % 2 == 0 || params->x + params->width == luma->width;
    bool is_whole_down = params->height % 2 == 0 || params->y + params->height == luma->height;
    if ((params->x | params->y) % 2 == 0 && is_whole_across && is_whole_down)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                     "%ux%u at (%u, %u) cuts through chroma samples; start at an even column and row, and "
                     "end at one or at the edge",
                     params->width, params->height, params->x, params->y);
}

static void halve(uint32_t halved, uint32_t odd, uint32_t *size, uint32_t *video) {
    if (!(*video & halved))
        return;
    *video |= *size % 2 ? odd : 0;
    *size = (*size + 1) / 2;
}

gbt_status gbti_coding_apply(const gbti_coding *coding, const gbt_convert_desc *desc,
                             const gbti_spec *texture, gbti_conversion *conversion) {
    gbti_conversion_params *params = &conversion->params;
    bool to_texture = params->steps & GBTI_STEP_TO_TEXTURE, to_chroma = coding->video & GBTI_VIDEO_TO_CHROMA;
    if (params->steps & GBTI_STEP_DISTANCE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`distances` do not go with a `matrix`");
    if (to_texture || coding->video & GBTI_VIDEO_FROM_PLANES)
        GBTI_TRY(expect_whole_chroma(conversion, texture));
    else
        params->picture_channels = to_chroma ? 2 : 1;
    params->video = coding->video;
    params->first_factor = (float)coding->red;
    params->second_factor = (float)coding->blue;
    params->steps |= desc->flags & GBT_CONVERT_FLIP ? GBTI_STEP_FLIP : 0;
    halve(GBTI_VIDEO_HALVED_ACROSS, GBTI_VIDEO_ODD_WIDTH,
          to_texture ? &params->width : &params->picture_width, &params->video);
    halve(GBTI_VIDEO_HALVED_DOWN, GBTI_VIDEO_ODD_HEIGHT,
          to_texture ? &params->height : &params->picture_height, &params->video);
    if (to_texture && to_chroma) {
        params->x /= 2;
        params->y /= 2;
        params->texel_channels = 2;
    }
    return GBT_OK;
}
