/* Colour tags, and the numbers that turn Y'CbCr into R'G'B'. */
#include "video/video.h"

enum {
    UNSPECIFIED = 2,
    STANDARD_WIDTH = 1024,
    STANDARD_HEIGHT = 576
};

static uint32_t tag_of(uint32_t number) {
    return number == UNSPECIFIED ? 0 : number;
}

gbt_colour gbti_colour_tidy(gbt_colour colour) {
    return (gbt_colour){.matrix = tag_of(colour.matrix),
                        .full_range = colour.full_range != 0,
                        .primaries = tag_of(colour.primaries),
                        .transfer = tag_of(colour.transfer)};
}

/* Planes of two sizes cannot be green, blue and red. */
static bool is_usable(gbt_matrix matrix, const gbt_video_format *format) {
    return matrix && (matrix != GBT_MATRIX_GBR || format->chroma == GBT_CHROMA_444);
}

gbt_colour gbti_colour_resolve(const gbt_video_format *format, const gbt_colour *assumed) {
    gbt_colour colour = format->colour;
    if (is_usable(colour.matrix, format))
        return colour;
    bool is_large = format->width > STANDARD_WIDTH || format->height > STANDARD_HEIGHT;
    colour.matrix = is_usable(assumed->matrix, format) ? assumed->matrix
                    : is_large                         ? GBT_MATRIX_BT709
                                                       : GBT_MATRIX_BT601;
    colour.full_range |= assumed->full_range;
    return colour;
}

gbt_status gbti_colour_check_matrix(gbt_matrix matrix) {
    if (matrix == GBT_MATRIX_GBR || gbti_coding_set_matrix(matrix, &(gbti_coding){0}) == GBT_OK)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                     "there is no RGB of the colour matrix %u of H.273; only the planes can be had", matrix);
}

void gbti_colour_plan(const gbt_picture *picture, gbt_colour colour, float scale[3], float bias[3],
                      gbti_chroma *chroma) {
    uint32_t depth = picture->format.bit_depth;
    double step = 1U << (depth - 8), largest = 256 * step - 1;
    /* The sample that is read as 1. */
    double one = depth == 8 ? 255 : picture->flags & GBT_PICTURE_LOW_BITS ? 65535 : 65535 * step / 256;
    double luma_gain = 1 / (colour.full_range ? largest : 219 * step),
           black = colour.full_range ? 0 : 16 * step;
    double chroma_gain = 1 / (colour.full_range ? largest : 224 * step);
    double gains[] = {luma_gain, luma_gain, luma_gain}, zeros[] = {black, black, black};
    gbti_coding of;
    if (colour.matrix != GBT_MATRIX_GBR && gbti_coding_set_matrix(colour.matrix, &of) == GBT_OK) {
        chroma->video |= GBTI_VIDEO_MATRIX;
        double green = 1 - of.red - of.blue;
        gains[0] = 2 * (1 - of.red) * chroma_gain;
        gains[2] = 2 * (1 - of.blue) * chroma_gain;
        zeros[0] = zeros[2] = 128 * step;
        chroma->weights[0] = (float)(of.red / green);
        chroma->weights[1] = (float)(of.blue / green);
    }
    for (size_t c = 0; c < 3; c++) {
        scale[c] = (float)(one * gains[c]);
        bias[c] = (float)(-zeros[c] * gains[c]);
    }
}
