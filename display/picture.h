/* Pictures in host memory: RGBA8, top row first, alpha not multiplied in. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct picture {
    uint32_t width, height;
    uint8_t *pixels; /* free() them */
} picture;

picture picture_new(uint32_t width, uint32_t height);
size_t picture_size(const picture *image);
/* This writes a PNG, or dies with one line that names the file and the cause. */
void picture_save(const picture *image, const char *path);
