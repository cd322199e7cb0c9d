/* libavfilter makes a decoded frame of any pixel format into the RGBA8 picture that a player shows. */
#pragma once

#include "cli/play/appearance.h"
#include "cli/play/filters.h"
#include "display/picture.h"

typedef struct rendering {
    uint32_t largest_side; /* Set this. A larger picture is scaled down. */
    filter_chain filters;
    picture image;
} rendering;

/* The picture lasts until the next call. */
const picture *rendering_draw(rendering *self, AVFrame *frame, const appearance *look);
void rendering_close(rendering *self);
