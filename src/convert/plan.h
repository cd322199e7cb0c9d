/* From a conversion's descriptor to what its kernels need. */
#pragma once

#include "convert/coding.h"

/* `texture` is the plane's or, with a coding, the luma's. Fills in all but the variant and the touches, and
 * checks all but where the picture ends. */
gbt_status gbti_conversion_plan(const gbt_convert_desc *desc, bool to_texture, const gbti_spec *texture,
                                const gbti_coding *coding, gbti_conversion *conversion);

/* Makes a conversion of a frame's luma one of the whole frame. Gives the bytes of chroma. */
uint64_t gbti_conversion_add_chroma(const gbti_chroma *chroma, const gbti_spec *texture,
                                    gbti_conversion *conversion);
