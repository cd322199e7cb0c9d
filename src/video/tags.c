/* NVDEC's parser reports no colour tags for VP9, and limited range for all AV1. So this file reads the tags
 * from the headers. Fields are named as in the two specifications. */
#include "core/base/bits.h"
#include "video/video.h"

/* A key frame comes first in a superframe too. */
static bool read_vp9(bits *from, gbti_headers *found) {
    enum {
        FRAME_MARKER = 2,
        SYNC_CODE = 0x498342
    };
    static const gbt_matrix of_space[] = {GBT_MATRIX_UNTAGGED, GBT_MATRIX_BT601_625, GBT_MATRIX_BT709,
                                          GBT_MATRIX_BT601,    GBT_MATRIX_SMPTE240,  GBT_MATRIX_BT2020,
                                          GBT_MATRIX_UNTAGGED, GBT_MATRIX_GBR};
    if (take(from, 2) != FRAME_MARKER)
        return false;
    uint32_t profile = take(from, 1);
    profile |= take(from, 1) << 1;
    take(from, profile == 3); /* reserved_zero */
    if (take(from, 2))        /* show_existing_frame, or frame_type */
        return false;
    take(from, 2); /* show_frame, error_resilient_mode */
    if (take(from, 24) != SYNC_CODE)
        return false;
    uint32_t depth = profile < 2 ? 8 : take(from, 1) ? 12 : 10;
    found->depth_of_444 = profile % 2 ? depth : 0;
    found->colour.matrix = of_space[take(from, 3)];
    found->colour.full_range = found->colour.matrix == GBT_MATRIX_GBR || take(from, 1);
    return true;
}

/* Gives the length of an operating point's buffer delays, or 0 if it has none. */
static uint32_t skip_av1_timing(bits *from) {
    if (!take(from, 1)) /* timing_info_present_flag */
        return 0;
    from->at += 64;
    if (take(from, 1)) /* equal_picture_interval */
        take_number(from);
    if (!take(from, 1)) /* decoder_model_info_present_flag */
        return 0;
    uint32_t length = take(from, 5) + 1;
    from->at += 32 + 5 + 5;
    return length;
}

static void skip_av1_operating_points(bits *from) {
    uint32_t delay_length = skip_av1_timing(from), has_display_delay = take(from, 1);
    for (uint32_t points = take(from, 5) + 1; points; points--) {
        take(from, 12);                /* operating_point_idc */
        take(from, take(from, 5) > 7); /* seq_level_idx, seq_tier */
        if (delay_length && take(from, 1))
            from->at += 2 * delay_length + 1;
        if (has_display_delay && take(from, 1))
            take(from, 4);
    }
}

/* What only a header that is not a still picture's has, from enable_interintra_compound on. */
static void skip_av1_inter_tools(bits *from) {
    take(from, 4);
    uint32_t has_order_hint = take(from, 1);
    take(from, 2 * has_order_hint);
    bool has_screen_tools = take(from, 1); /* chosen by each frame, */
    if (has_screen_tools || take(from, 1)) /* or forced on */
        take(from, !take(from, 1));        /* seq_choose_integer_mv, seq_force_integer_mv */
    take(from, 3 * has_order_hint);
}

static void read_av1_sequence(bits *from, gbt_colour *colour) {
    enum {
        BT709 = 1,
        SRGB = 13
    };
    uint32_t profile = take(from, 3), is_reduced = take(from, 2) & 1;
    if (is_reduced)
        take(from, 5);
    else
        skip_av1_operating_points(from);
    uint32_t size_bits = take(from, 4) + 1;
    size_bits += take(from, 4) + 1;
    take(from, size_bits);
    if (!is_reduced && take(from, 1)) /* frame_id_numbers_present_flag */
        take(from, 7);
    take(from, 3);
    if (!is_reduced)
        skip_av1_inter_tools(from);
    take(from, 3);                             /* enable_superres, enable_cdef, enable_restoration */
    take(from, take(from, 1) && profile == 2); /* high_bitdepth, twelve_bit */
    uint32_t is_mono = take(from, profile != 1);
    if (take(from, 1)) { /* color_description_present_flag */
        colour->primaries = take(from, 8);
        colour->transfer = take(from, 8);
        colour->matrix = take(from, 8);
        colour->matrix = colour->matrix ? colour->matrix : GBT_MATRIX_GBR;
    }
    bool is_srgb = colour->primaries == BT709 && colour->transfer == SRGB && colour->matrix == GBT_MATRIX_GBR;
    colour->full_range = (is_srgb && !is_mono) || take(from, 1);
}

static bool read_av1(bits *from, gbt_colour *colour) {
    enum {
        SEQUENCE_HEADER = 1
    };
    while (from->at < from->size) {
        uint32_t header = take(from, 8), more = header >> 1 & 1, has_size = more;
        take(from, header & 4 ? 8 : 0); /* the extension */
        uint64_t size = 0;
        for (uint32_t shift = 0; more && shift < 56; shift += 7) {
            more = take(from, 1);
            size |= (uint64_t)take(from, 7) << shift;
        }
        if ((header >> 3 & 15) == SEQUENCE_HEADER) {
            read_av1_sequence(from, colour);
            return true;
        }
        from->at = has_size ? from->at + 8 * size : from->size;
    }
    return false;
}

void gbti_tags_read(gbt_codec codec, const uint8_t *data, size_t size, gbti_headers *headers) {
    bits from = {.data = data, .size = 8 * (uint64_t)size};
    gbti_headers found = {0};
    if (!(codec == GBT_CODEC_VP9 ? read_vp9(&from, &found) : read_av1(&from, &found.colour)) ||
        !is_whole(&from))
        return;
    *headers = found;
    headers->colour = gbti_colour_tidy(found.colour);
}
