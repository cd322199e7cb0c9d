/* Fields are named as in H.265, 7.3.7. */
#include "core/base/reference_set.h"

#include "core/base/bits.h"

static int64_t rank_of(int64_t distance) {
    return distance < 0 ? -distance : distance + UINT16_MAX;
}

static bool insert(gbti_reference_set *set, int64_t distance, bool is_used) {
    if (set->count == GBTI_MOST_REFERENCES || distance < INT16_MIN || distance > INT16_MAX)
        return false;
    uint32_t at = set->count++;
    for (; at && rank_of(set->pictures[at - 1].distance) > rank_of(distance); at--)
        set->pictures[at] = set->pictures[at - 1];
    set->pictures[at] = (struct gbti_reference){(int16_t)distance, is_used};
    return true;
}

/* The candidates are the source's references and the source's own picture, all shifted equally. */
static bool derive(bits *from, const gbti_reference_set *source, gbti_reference_set *set) {
    int64_t sign = take(from, 1) ? -1 : 1;
    int64_t shift = sign * ((int64_t)take_number(from) + 1);
    for (uint32_t i = 0; i <= source->count; i++) {
        int64_t distance = shift + (i < source->count ? source->pictures[i].distance : 0);
        bool is_used = take(from, 1);
        if ((is_used || take(from, 1)) && distance && !insert(set, distance, is_used))
            return false;
    }
    return is_whole(from);
}

bool gbti_reference_set_read(bits *from, const gbti_reference_set *earlier, uint32_t earlier_count,
                             bool is_in_slice, gbti_reference_set *set) {
    set->count = 0;
    if (earlier_count && take(from, 1)) {                    /* inter_ref_pic_set_prediction_flag */
        uint32_t back = is_in_slice ? take_number(from) : 0; /* delta_idx_minus1 */
        return earlier && back < earlier_count && derive(from, &earlier[earlier_count - 1 - back], set);
    }
    uint32_t before = take_number(from), after = take_number(from);
    for (int side = -1; side <= 1; side += 2) {
        int64_t distance = 0;
        for (uint32_t i = 0; i < (side < 0 ? before : after); i++) {
            distance += (int64_t)take_number(from) + 1;
            if (!insert(set, side * distance, take(from, 1)))
                return false;
        }
    }
    return is_whole(from);
}
