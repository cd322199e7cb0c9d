/* Follows damage through the references between pictures. NVDEC reports only a picture's own errors, and
 * takes whatever a surface holds for a reference that never came. */
#include "nvdec.h"

enum {
    MOST_REFERENCES = 16
};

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
    for (const CUVIDH264DPBENTRY *each = picture->dpb; each < picture->dpb + MOST_REFERENCES; each++) {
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

static references of_hevc(const gbti_damage *damage, const CUVIDHEVCPICPARAMS *picture) {
    const unsigned char *const sets[] = {picture->RefPicSetStCurrBefore, picture->RefPicSetStCurrAfter,
                                         picture->RefPicSetLtCurr};
    const int counts[] = {picture->NumPocStCurrBefore, picture->NumPocStCurrAfter, picture->NumPocLtCurr};
    references found = {0};
    for (size_t set = 0; set < sizeof sets / sizeof *sets; set++)
        for (int i = 0; i < counts[set] && i < (int)sizeof picture->RefPicSetLtCurr; i++)
            add_reference(damage, sets[set][i] < MOST_REFERENCES ? picture->RefPicIdx[sets[set][i]] : -1,
                          &found);
    return found;
}

/* In VP9 and AV1 each frame hands its probabilities on, so all after a fault share it until a key frame. */
static references references_of(const gbti_damage *damage, gbt_codec codec, const CUVIDPICPARAMS *picture) {
    if (codec == GBT_CODEC_H264)
        return of_h264(damage, &picture->CodecSpecific.h264);
    if (codec == GBT_CODEC_HEVC)
        return of_hevc(damage, &picture->CodecSpecific.hevc);
    return (references){damage->time ? 1U << damage->last_surface : 0};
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
    references from = references_of(damage, codec, picture);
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
