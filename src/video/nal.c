/* NVDEC's parser does not report the left and top crop, the recovery points or the reference picture sets of
 * H.264 and HEVC. So this file reads them from the headers. Fields are named as in the two specifications. */
#include <string.h>

#include "core/base/bits.h"
#include "video/video.h"

static void skip_numbers(bits *from, uint32_t count) {
    while (count-- && is_whole(from))
        take_number(from);
}

/* The offsets count samples of chroma, and in H.264 of fields. `chroma` is chroma_format_idc. */
static gbti_crop take_crop(bits *from, uint32_t width, uint32_t height, uint32_t chroma, uint32_t fields) {
    uint32_t unit_across = chroma == 1 || chroma == 2 ? 2 : 1, unit_down = (chroma == 1 ? 2 : 1) * fields;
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
    return take_crop(from, 16 * across, 16 * down * fields, chroma, fields);
}

static void skip_hevc_scaling_lists(bits *from) {
    static const uint32_t lengths[] = {16, 64, 1 + 64, 1 + 64};
    for (uint32_t size = 0; size < 4; size++)
        for (uint32_t list = 0; list < (size == 3 ? 2 : 6); list++)
            skip_numbers(from, take(from, 1) ? lengths[size] : 1);
}

/* Reads on from the cropping, and gives the number of sets. */
static uint32_t take_reference_sets(bits *from, uint32_t sub_layers, gbti_reference_set *sets) {
    skip_numbers(from, 3); /* the depths, and log2_max_pic_order_cnt_lsb_minus4 */
    skip_numbers(from, 3 * (take(from, 1) ? sub_layers + 1 : 1));
    skip_numbers(from, 6);         /* the sizes of blocks */
    if (take(from, take(from, 1))) /* scaling_list_enabled_flag, sps_scaling_list_data_present_flag */
        skip_hevc_scaling_lists(from);
    if (take(from, 3) & 1) { /* pcm_enabled_flag */
        take(from, 8);
        skip_numbers(from, 2);
        take(from, 1);
    }
    uint32_t count = take_number(from);
    for (uint32_t i = 0; i < count; i++)
        if (i == GBTI_MOST_REFERENCE_SETS || !gbti_reference_set_read(from, sets, i, false, &sets[i]))
            return 0;
    return count;
}

static gbti_crop read_hevc(bits *from, gbti_headers *headers) {
    enum {
        PROFILE_BITS = 88,
        LEVEL_BITS = 8
    };
    uint32_t sub_layers = take(from, 16) >> 1 & 7;
    from->at += PROFILE_BITS + LEVEL_BITS;
    uint32_t present = take(from, sub_layers ? 16 : 0);
    for (uint32_t i = 0; i < sub_layers; i++)
        from->at += (present >> (15 - 2 * i) & 1) * PROFILE_BITS + (present >> (14 - 2 * i) & 1) * LEVEL_BITS;
    uint32_t id = take_number(from), chroma = take_number(from);
    take(from, chroma == 3);
    uint32_t width = take_number(from), height = take_number(from);
    gbti_crop crop = take_crop(from, width, height, chroma, 1);
    bits rest = *from;
    bool is_another = headers->parameter_sets && id != headers->sequence_id;
    headers->reference_set_count =
        is_another ? 0 : take_reference_sets(&rest, sub_layers, headers->reference_sets);
    headers->sequence_id = id;
    return crop;
}

/* It goes first, in place of the oldest or of one with the same far corner. */
static void remember(gbti_crop crop, gbti_crop *crops) {
    size_t at = 0;
    while (at + 1 < GBTI_CROPS && (crops[at].right != crop.right || crops[at].bottom != crop.bottom))
        at++;
    memmove(crops + 1, crops, at * sizeof *crops);
    crops[0] = crop;
}

static void read_parameter_set(gbt_codec codec, bits *from, gbti_headers *headers) {
    gbti_crop crop = codec == GBT_CODEC_H264 ? read_h264(from) : read_hevc(from, headers);
    headers->parameter_sets++;
    if (is_whole(from) && crop.left < crop.right && crop.top < crop.bottom)
        remember(crop, headers->crops);
}

static uint32_t take_sei_number(bits *from) {
    uint32_t sum = 0, byte;
    while ((byte = take(from, 8)) == 255)
        sum += byte;
    return sum + byte;
}

static void read_sei(gbt_codec codec, bits *from, gbti_headers *headers) {
    enum {
        RECOVERY_POINT = 6
    };
    take(from, codec == GBT_CODEC_H264 ? 0 : 8); /* the rest of the unit's header */
    while (is_whole(from) && take_sei_number(from) != RECOVERY_POINT) {
        uint64_t size = take_sei_number(from);
        from->at += 8 * size;
    }
    take_sei_number(from);
    uint32_t code = take_number(from);
    if (!is_whole(from) || code > UINT16_MAX)
        return;
    headers->recovery_points++;
    headers->recovery_length = codec == GBT_CODEC_H264 ? (int32_t)code
                               : code % 2              ? (int32_t)(code / 2 + 1)
                                                       : 0;
}

void gbti_nal_end(gbt_codec codec, gbti_nal *nal, gbti_headers *headers) {
    bits from = {.data = nal->bytes, .size = 8 * (uint64_t)nal->size};
    if (nal->kind != GBTI_NAL_OTHER)
        (nal->kind == GBTI_NAL_SEI ? read_sei : read_parameter_set)(codec, &from, headers);
    nal->kind = GBTI_NAL_OTHER;
    nal->size = 0;
}

/* True if a unit that `headers` takes in has ended. */
static bool take_byte(gbt_codec codec, gbti_nal *nal, uint8_t byte, gbti_headers *headers) {
    enum {
        START_CODE = 1,
        ESCAPE = 3,
        H264_SEI = 6,
        H264_SET = 7,
        HEVC_SET = 33,
        HEVC_SEI = 39
    };
    bool is_header = (nal->recent & 0xFFFFFF) == START_CODE, is_kept = nal->kind != GBTI_NAL_OTHER;
    nal->recent = nal->recent << 8 | byte;
    if (is_header) {
        bool is_h264 = codec == GBT_CODEC_H264;
        uint32_t type = is_h264 ? byte & 31 : byte >> 1;
        gbti_nal_end(codec, nal, headers);
        nal->kind = type == (is_h264 ? H264_SET : HEVC_SET)   ? GBTI_NAL_PARAMETER_SET
                    : type == (is_h264 ? H264_SEI : HEVC_SEI) ? GBTI_NAL_SEI
                                                              : GBTI_NAL_OTHER;
    } else if (is_kept && (nal->recent & 0xFFFFFF) != ESCAPE && nal->size < sizeof nal->bytes) {
        nal->bytes[nal->size++] = byte;
    }
    return is_header && is_kept;
}

size_t gbti_nal_read(gbt_codec codec, const uint8_t *data, size_t size, gbti_nal *nal,
                     gbti_headers *headers) {
    for (const uint8_t *at = data, *end = data + size; at < end; at++) {
        /* Only the two bytes before a 1 matter, so most of a picture is passed over. */
        if (nal->kind == GBTI_NAL_OTHER && (nal->recent & 0xFFFFFF) != 1) {
            const uint8_t *one = memchr(at, 1, (size_t)(end - at)), *next = one ? one : end;
            at = next - at > 2 ? next - 2 : at;
        }
        if (take_byte(codec, nal, *at, headers))
            return (size_t)(at + 1 - data);
    }
    return size;
}
