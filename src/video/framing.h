/* MP4 and Matroska put a length before each unit of H.264 and HEVC, and keep the parameter sets in their
 * extradata. NVDEC wants start codes, so this file rewrites both. */
#pragma once

#include <gpubaton/video.h>
#include <stdbool.h>

#include "core/base/kernels.h"

typedef struct gbti_framing {
    uint32_t length_size; /* This is 0 if the packets have start codes. */
    uint8_t *headers;     /* These are the parameter sets with start codes. Free them. */
    size_t headers_size;
} gbti_framing;

/* The extradata of other codecs is ignored, since their key frames repeat it. */
gbt_status gbti_framing_read(gbt_codec codec, gbti_bytes extradata, gbti_framing *framing);
/* This function tells whether lengths of that many bytes divide the packet exactly. */
bool gbti_has_lengths(gbti_bytes packet, uint32_t length_size);
bool gbti_has_start_code(gbti_bytes packet);
/* This function gives the size of the packet with start codes, and writes that packet unless `out` is NULL. A
 * last unit that is cut short stays so. */
size_t gbti_add_start_codes(gbti_bytes packet, uint32_t length_size, uint8_t *out);
