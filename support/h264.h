/* Writes H.264 streams whose every sample is known, for tests and benchmarks that have no encoder. A key
 * frame holds raw samples. Each other frame is that one with one raw macroblock changed. */
#pragma once

#include <gpubaton/video.h>

#include "support/app.h"

typedef struct h264_plan {
    uint32_t width, height; /* after cropping, and even, like the next two */
    uint32_t left, top;
    gbt_colour colour;
    uint32_t frames;
    uint32_t seed;
    bool swaps_pairs;       /* frames 1 and 2 are coded in the other order, and so on */
    uint32_t single_slices; /* that many of the key frame's macroblocks, the first, have a slice each */
} h264_plan;

typedef struct h264_packet {
    uint8_t *data;
    size_t size;
    uint32_t frame; /* its place in display order */
} h264_packet;

/* One packet for each frame. The first has the headers. */
h264_packet *h264_write(const h264_plan *plan);
void h264_free(const h264_plan *plan, h264_packet *packets);
/* `x` and `y` count the plane's own samples in the cropped picture. */
uint8_t h264_sample(const h264_plan *plan, uint32_t frame, uint32_t plane, uint32_t x, uint32_t y);
