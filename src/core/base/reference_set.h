/* HEVC's short-term reference picture sets, which tell what a picture needs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bits;

enum {
    GBTI_MOST_REFERENCES = 16,
    GBTI_MOST_REFERENCE_SETS = 64
};

/* Earlier pictures come first, and on each side the nearest is the first. */
typedef struct gbti_reference_set {
    uint32_t count;
    struct gbti_reference {
        int16_t distance; /* in picture order */
        bool is_used;     /* by this picture, and not just kept for later ones */
    } pictures[GBTI_MOST_REFERENCES];
} gbti_reference_set;

/* Reads st_ref_pic_set, which may derive the set from one of the `earlier_count` earlier ones. It gives false
 * if the set is malformed, or needs `earlier` and that is NULL. */
bool gbti_reference_set_read(struct bits *from, const gbti_reference_set *earlier, uint32_t earlier_count,
                             bool is_in_slice, gbti_reference_set *set);
