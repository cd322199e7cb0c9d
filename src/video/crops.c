/* The cropping of H.264 and HEVC, since NVIDIA's parser leaves out that at the left and the top. Fields are
 * named as in the two specifications. */
#include <string.h>

#include "video/bits.h"
#include "video/video.h"

static void skip_numbers(bits *from, uint32_t count) {
    while (count-- && is_whole(from))
        take_number(from);
}

/* The offsets count units of chroma, and in H.264 of fields. */
static gbti_crop take_crop(bits *from, uint32_t width, uint32_t height, uint32_t unit_across,
                           uint32_t unit_down) {
    gbti_crop crop = {.right = width, .bottom = height};
    if (!take(from, 1))
        return crop;
    crop.left = unit_across * take_number(from);
    crop.right -= unit_across * take_number(from);
    crop.top = unit_down * take_number(from);
    crop.bottom -= unit_down * take_number(from);
    return crop;
}

static void skip_scaling_list(bits *from, uint32_t size) {
    for (uint32_t scale = 8; size-- && scale % 256;) {
        uint32_t code = take_number(from);
        scale += code % 2 ? code / 2 + 1 : 0 - code / 2;
    }
}

/* Gives chroma_format_idc. */
static uint32_t take_h264_sampling(bits *from, uint32_t profile) {
    static const uint8_t high_profiles[] = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244};
    if (!memchr(high_profiles, (int)profile, sizeof high_profiles))
        return 1;
    uint32_t chroma = take_number(from);
    take(from, chroma == 3); /* separate_colour_plane_flag */
    skip_numbers(from, 2);   /* the depths */
    uint32_t lists = !(take(from, 2) & 1) ? 0 : chroma == 3 ? 12 : 8;
    for (uint32_t list = 0; list < lists; list++)
        if (take(from, 1))
            skip_scaling_list(from, list < 6 ? 16 : 64);
    return chroma;
}

static gbti_crop read_h264(bits *from) {
    uint32_t profile = take(from, 24) >> 16;
    skip_numbers(from, 1);
    uint32_t chroma = take_h264_sampling(from, profile);
    skip_numbers(from, 1);
    uint32_t order = take_number(from); /* pic_order_cnt_type */
    take(from, order == 1);
    skip_numbers(from, order < 2 ? order + 1 : 0);
    skip_numbers(from, order == 1 ? take_number(from) : 0);
    skip_numbers(from, 1); /* max_num_ref_frames */
    take(from, 1);
    uint32_t across = take_number(from) + 1, down = take_number(from) + 1, fields = 2 - take(from, 1);
    take(from, fields); /* mb_adaptive_frame_field_flag, direct_8x8_inference_flag */
    return take_crop(from, 16 * across, 16 * down * fields, chroma == 1 ? 2 : 1,
                     (chroma == 1 ? 2 : 1) * fields);
}

static gbti_crop read_hevc(bits *from) {
    enum {
        PROFILE_BITS = 88,
        LEVEL_BITS = 8
    };
    uint32_t sub_layers = take(from, 16) >> 1 & 7;
    from->at += PROFILE_BITS + LEVEL_BITS;
    uint32_t present = take(from, sub_layers ? 16 : 0);
    for (uint32_t i = 0; i < sub_layers; i++)
        from->at += (present >> (15 - 2 * i) & 1) * PROFILE_BITS + (present >> (14 - 2 * i) & 1) * LEVEL_BITS;
    skip_numbers(from, 1);
    uint32_t chroma = take_number(from);
    take(from, chroma == 3);
    uint32_t width = take_number(from), height = take_number(from), unit = chroma == 1 ? 2 : 1;
    return take_crop(from, width, height, unit, unit);
}

/* It goes first, in place of the oldest or of one with the same far corner. */
static void remember(gbti_crop crop, gbti_crop *crops) {
    size_t at = 0;
    while (at + 1 < GBTI_CROPS && (crops[at].right != crop.right || crops[at].bottom != crop.bottom))
        at++;
    memmove(crops + 1, crops, at * sizeof *crops);
    crops[0] = crop;
}

static void try_set(gbt_codec codec, gbti_set_finder *finder, gbti_crop *crops) {
    bits from = {finder->set, 8 * (uint64_t)finder->size};
    gbti_crop crop = (codec == GBT_CODEC_H264 ? read_h264 : read_hevc)(&from);
    if (!is_whole(&from))
        return;
    finder->is_in_set = false;
    if (crop.left < crop.right && crop.top < crop.bottom)
        remember(crop, crops);
}

static void take_byte(gbt_codec codec, gbti_set_finder *finder, uint8_t byte, gbti_crop *crops) {
    enum {
        START_CODE = 1,
        ESCAPE = 3,
        H264_SET = 7,
        HEVC_SET = 33
    };
    uint32_t before = finder->recent & 0xFFFFFF;
    finder->recent = before << 8 | byte;
    if (before == START_CODE) {
        if (finder->is_in_set)
            try_set(codec, finder, crops);
        finder->is_in_set = codec == GBT_CODEC_H264 ? (byte & 31) == H264_SET : byte >> 1 == HEVC_SET;
        finder->size = 0;
    } else if (finder->is_in_set && (finder->recent & 0xFFFFFF) != ESCAPE &&
               finder->size < sizeof finder->set) {
        finder->set[finder->size++] = byte;
    }
}

void gbti_crops_read(gbt_codec codec, const uint8_t *data, size_t size, gbti_set_finder *finder,
                     gbti_crop *crops) {
    for (const uint8_t *at = data, *end = data + size; at < end; at++) {
        /* Only the two bytes before a 1 matter, so most of a picture is passed over. */
        if (!finder->is_in_set && (finder->recent & 0xFFFFFF) != 1) {
            const uint8_t *one = memchr(at, 1, (size_t)(end - at)), *next = one ? one : end;
            at = next - at > 2 ? next - 2 : at;
        }
        take_byte(codec, finder, *at, crops);
    }
    if (finder->is_in_set)
        try_set(codec, finder, crops);
}
