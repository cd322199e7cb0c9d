/* This file reads what a file says, beyond its pixels, about how its picture looks. */
#pragma once

#include "cli/play/source.h"

typedef struct appearance {
    bool is_transposed; /* Rows become columns first, and the two flips follow. */
    bool flips_across, flips_down;
    double pixel_width; /* This is a pixel's width over its height. */
    bool is_hdr, has_wide_gamut;
} appearance;

/* With no frame, the container and the stream's first header decide. */
appearance appearance_of(const source *from, const AVFrame *frame);
appearance appearance_of_colour(uint32_t primaries, uint32_t transfer);
/* This says what has to be done to the picture, such as "turned". It is NULL if nothing has. */
const char *appearance_change(const appearance *self);
/* Prints a line for each thing that changes the picture and is not applied. A line is printed only once. */
void appearance_name_dropped(const source *from, const AVFrame *frame);
