/* Work of several passes holds its resources throughout, so that no other port sees it half done. */
#pragma once

#include <gpubaton/gpubaton.h>

enum {
    GBTI_MOST_BORROWED = 4 /* A picture's buffer goes with at most three textures. */
};

typedef struct gbti_borrowed {
    uint32_t count;
    gbt_resource handles[GBTI_MOST_BORROWED];
} gbti_borrowed;

/* This function acquires those of the resources that the port does not hold. It ignores a handle of 0. */
gbt_status gbti_borrow(gbt_port *port, const gbt_use *uses, uint32_t count, gbti_borrowed *borrowed);
/* The result is `status`, unless that is GBT_OK and the release fails. */
gbt_status gbti_borrowed_return(gbt_port *port, const gbti_borrowed *borrowed, gbt_status status);
