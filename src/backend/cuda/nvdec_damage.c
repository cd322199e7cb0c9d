/* Follows damage through the references between pictures. NVDEC reports only a picture's own errors, and
 * takes whatever a surface holds for a reference that never came. */
#include "nvdec.h"

#include "core/base/bits.h"

/* What a picture is predicted from. */
typedef struct references {
    uint32_t surfaces;
    bool lacks_one;
} references;

static void add_reference(const gbti_damage *damage, int surface, references *found) {
    if (surface >= 0 && surface < GBTI_NVDEC_MOST_SURFACES && damage->surfaces[surface].time)
        found->surfaces |= 1U << surface;
    else
        found->lacks_one = true;
}

static int frames_between(const CUVIDH264PICPARAMS *picture, int earlier) {
    return (picture->frame_num - earlier) & ((16 << (picture->log2_max_frame_num_minus4 & 15)) - 1);
}

/* The parser lists all that the picture might use. A lost one shows as a gap in the numbers, unless the
 * stream has started them again. */
static references of_h264(const gbti_damage *damage, const CUVIDH264PICPARAMS *picture) {
    references found = {0};
    int listed = 0;
    bool has_first = false;
    for (const CUVIDH264DPBENTRY *each = picture->dpb; each < picture->dpb + GBTI_MOST_REFERENCES; each++) {
        listed += each->used_for_reference != 0;
        if (!each->used_for_reference || each->not_existing || each->PicIdx < 0)
            continue;
        has_first |= each->FrameIdx == 0;
        add_reference(damage, each->PicIdx, &found);
    }
    bool starts_again = picture->frame_num == 1 && listed == 1 && has_first;
    found.lacks_one = !starts_again && frames_between(picture, damage->last_frame_num) > 1;
    return found;
}

/* Reads a picture's first slice up to its reference picture set. False if the set cannot be known. */
static bool read_set(const CUVIDHEVCPICPARAMS *picture, const gbti_headers *headers, bits *from,
                     gbti_reference_set *set) {
    uint32_t count = picture->num_short_term_ref_pic_sets, index_bits = 0;
    const gbti_reference_set *sets = count == headers->reference_set_count ? headers->reference_sets : NULL;
    take(from, 16 + 1 + picture->IrapPicFlag);
    take_number(from); /* slice_pic_parameter_set_id */
    take(from, picture->num_extra_slice_header_bits);
    take_number(from); /* slice_type */
    take(from, picture->output_flag_present_flag + 2U * picture->separate_colour_plane_flag);
    take(from, picture->log2_max_pic_order_cnt_lsb_minus4 + 4U);
    if (!take(from, 1)) /* short_term_ref_pic_set_sps_flag */
        return gbti_reference_set_read(from, sets, count, true, set);
    while (1U << index_bits < count)
        index_bits++;
    uint32_t index = take(from, index_bits);
    if (!sets || index >= count)
        return false;
    *set = sets[index];
    return true;
}

static bits first_slice(const CUVIDPICPARAMS *picture, uint8_t *room, size_t size) {
    const uint8_t *at = picture->pBitstreamData, *end = at + picture->nBitstreamDataLen;
    size_t count = 0;
    while (at < end && !*at++)
        continue;
    for (unsigned zeros = 0; at < end && count < size; at++) {
        if (zeros < 2 || *at != 3) /* which is an escape */
            room[count++] = *at;
        zeros = *at ? 0 : zeros + 1;
    }
    return (bits){.data = room, .size = 8 * count};
}

static bool has_order(const gbti_damage *damage, uint32_t surfaces, int64_t order) {
    GBTI_EACH_SLOT (surface, surfaces)
        if (damage->surfaces[surface].order == order)
            return true;
    return false;
}

static bool lacks_one_of_its_set(const gbti_damage *damage, const gbti_step *step, uint32_t surfaces) {
    const CUVIDHEVCPICPARAMS *hevc = &step->of.picture.CodecSpecific.hevc;
    uint8_t room[64];
    bits from = first_slice(&step->of.picture, room, sizeof room);
    gbti_reference_set set;
    if (hevc->IdrPicFlag || !read_set(hevc, &step->headers, &from, &set))
        return false;
    for (const struct gbti_reference *each = set.pictures; each < set.pictures + set.count; each++)
        if (each->is_used && !has_order(damage, surfaces, (int64_t)hevc->CurrPicOrderCntVal + each->distance))
            return true;
    return false;
}

/* The parser puts the nearest picture in the place of a lost one. Mostly, that one is then listed twice. */
static references of_hevc(const gbti_damage *damage, const gbti_step *step) {
    const CUVIDHEVCPICPARAMS *hevc = &step->of.picture.CodecSpecific.hevc;
    const unsigned char *const sets[] = {hevc->RefPicSetStCurrBefore, hevc->RefPicSetStCurrAfter,
                                         hevc->RefPicSetLtCurr};
    const int counts[] = {hevc->NumPocStCurrBefore, hevc->NumPocStCurrAfter, hevc->NumPocLtCurr};
    references found = {0};
    int listed = 0;
    for (size_t set = 0; set < sizeof sets / sizeof *sets; set++)
        for (int i = 0; i < counts[set] && i < (int)sizeof hevc->RefPicSetLtCurr; i++, listed++)
            add_reference(damage, sets[set][i] < GBTI_MOST_REFERENCES ? hevc->RefPicIdx[sets[set][i]] : -1,
                          &found);
    for (uint32_t rest = found.surfaces; rest; rest &= rest - 1)
        listed--;
    found.lacks_one |= listed || lacks_one_of_its_set(damage, step, found.surfaces);
    return found;
}

/* In VP9 and AV1 each frame hands its probabilities on, so all after a fault share it until a key frame. */
static references references_of(const gbti_damage *damage, gbt_codec codec, const gbti_step *step) {
    if (codec == GBT_CODEC_H264)
        return of_h264(damage, &step->of.picture.CodecSpecific.h264);
    if (codec == GBT_CODEC_HEVC)
        return of_hevc(damage, step);
    return (references){.surfaces = damage->time ? 1U << damage->last_surface : 0};
}

static bool is_intra(gbt_codec codec, const CUVIDPICPARAMS *picture) {
    return codec == GBT_CODEC_VP9   ? !picture->CodecSpecific.vp9.frameType
           : codec == GBT_CODEC_AV1 ? !picture->CodecSpecific.av1.frame_type
                                    : picture->intra_pic_flag;
}

/* Gives the time of the recovery point, if this picture completes its recovery. An intra picture that comes
 * with the stream's headers is a point too, since it is meant to be started from. */
static uint64_t follow_recovery(gbti_damage *damage, gbt_codec codec, const gbti_step *step) {
    const CUVIDPICPARAMS *picture = &step->of.picture;
    const CUVIDH264PICPARAMS *h264 = &picture->CodecSpecific.h264;
    int place = codec == GBT_CODEC_H264 ? h264->frame_num : picture->CodecSpecific.hevc.CurrPicOrderCntVal;
    bool is_point = step->headers.recovery_points != damage->recovery_points;
    bool is_key =
        step->is_idr || (picture->intra_pic_flag && step->headers.parameter_sets != damage->parameter_sets);
    damage->recovery_points = step->headers.recovery_points;
    damage->parameter_sets = step->headers.parameter_sets;
    int length = is_point ? step->headers.recovery_length : 0;
    if ((is_point || is_key) && (!damage->recovery.time || !length)) {
        damage->recovery.time = damage->time;
        damage->recovery.start = place;
        damage->recovery.length = length;
    }
    int64_t passed = codec == GBT_CODEC_H264 ? frames_between(h264, damage->recovery.start)
                                             : (int64_t)place - damage->recovery.start;
    if (passed < damage->recovery.length ||
        (codec == GBT_CODEC_H264 && damage->recovery.length && !picture->ref_pic_flag))
        return 0;
    uint64_t time = damage->recovery.time;
    damage->recovery.time = 0;
    return time;
}

static uint64_t later(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

void gbti_damage_add(gbti_damage *damage, gbt_codec codec, const gbti_step *step) {
    const CUVIDPICPARAMS *picture = &step->of.picture;
    const int own = picture->CurrPicIdx;
    references from = references_of(damage, codec, step);
    bool has_loss = from.lacks_one || step->follows_loss || !damage->time;
    uint64_t fault = has_loss ? damage->time + 1 : 0, mends = 0;
    uint32_t unchecked = 0;
    /* Pictures after an intra one may reach past it, to what was lost, unless it starts the stream anew. */
    if (step->is_idr)
        damage->last_loss = 0;
    else if (codec == GBT_CODEC_H264 && has_loss)
        damage->last_loss = fault;
    if (is_intra(codec, picture))
        fault = from.surfaces = 0;
    else
        fault = later(fault, from.surfaces ? damage->last_loss : damage->time + 1);
    if (picture->second_field) {
        from.surfaces |= 1U << own;
        mends = damage->surfaces[own].mends;
    }
    GBTI_EACH_SLOT (surface, from.surfaces) {
        fault = later(fault, damage->surfaces[surface].newest_fault);
        unchecked |= damage->surfaces[surface].unchecked;
    }
    gbti_damage_report(damage, own, false); /* on the picture that it replaces */
    damage->time += 2;
    damage->surfaces[own].time = damage->time;
    damage->surfaces[own].newest_fault = fault;
    damage->surfaces[own].unchecked = unchecked | 1U << own;
    damage->surfaces[own].mends = later(mends, follow_recovery(damage, codec, step));
    damage->surfaces[own].order =
        codec == GBT_CODEC_HEVC ? picture->CodecSpecific.hevc.CurrPicOrderCntVal : 0;
    damage->last_surface = own;
    if (codec == GBT_CODEC_H264 && (picture->ref_pic_flag || has_loss))
        damage->last_frame_num = picture->CodecSpecific.h264.frame_num - !picture->ref_pic_flag;
}

void gbti_damage_report(gbti_damage *damage, int surface, bool has_errors) {
    for (int i = 0; i < GBTI_NVDEC_MOST_SURFACES; i++) {
        if (has_errors && (i == surface || damage->surfaces[i].unchecked >> surface & 1))
            damage->surfaces[i].newest_fault =
                later(damage->surfaces[i].newest_fault, damage->surfaces[surface].time);
        damage->surfaces[i].unchecked &= ~(1U << surface);
    }
}

bool gbti_damage_reaches(gbti_damage *damage, int surface) {
    damage->mended = later(damage->mended, damage->surfaces[surface].mends);
    return damage->surfaces[surface].newest_fault && damage->surfaces[surface].newest_fault >= damage->mended;
}
