/* HEVC's short-term reference picture sets say which other pictures a picture needs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bits;

enum {
    GBTI_MOST_REFERENCES = 16,
    GBTI_MOST_REFERENCE_SETS = 64
};

/* Earlier pictures come before later pictures. Within each group, the nearest comes first. */
typedef struct gbti_reference_set {
    uint32_t count;
    struct gbti_reference {
        int16_t distance; /* The distance is in picture order. */
        bool is_used;     /* The current picture uses the reference, and does not just keep it. */
    } pictures[GBTI_MOST_REFERENCES];
} gbti_reference_set;

/* This function reads st_ref_pic_set, which may derive the set from one of the `earlier_count` sets in
 * `earlier`. The result is false if the set is malformed, or needs an `earlier` that is NULL. */
bool gbti_reference_set_read(struct bits *from, const gbti_reference_set *earlier, uint32_t earlier_count,
                             bool is_in_slice, gbti_reference_set *set);
