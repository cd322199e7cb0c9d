/* This file says how a conversion's Y'CbCr is coded, and plans the passes that read and write it. */
#pragma once

#include <gpubaton/convert.h>

#include "core/base/conversion.h"

/* `red` and `blue` are the shares of those colours in luma. */
typedef struct gbti_coding {
    uint32_t video; /* This holds GBTI_VIDEO_ flags, and the depth. It is 0 for any other conversion. */
    double red, blue;
} gbti_coding;

/* This function sets the shares, or fails for a matrix that has none. */
gbt_status gbti_coding_set_matrix(gbt_matrix matrix, gbti_coding *coding);

/* This function gives the coding of a conversion that has a matrix, and whose texture is `whole`. A
 * conversion to the texture takes two passes, and the descriptor's plane says which this is. */
gbt_status gbti_coding_of_texture(const gbt_convert_desc *desc, bool to_texture, const gbti_spec *whole,
                                  gbti_coding *coding);

/* The conversion was planned as for RGB of the luma's size, but for its strides. */
gbt_status gbti_coding_apply(const gbti_coding *coding, const gbt_convert_desc *desc,
                             const gbti_spec *texture, gbti_conversion *conversion);
