/* Pictures in host memory: RGBA8, top row first, alpha not multiplied in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LARGEST_PICTURE_SIDE = 8192
};

typedef struct picture {
    uint32_t width, height;
    uint8_t *pixels; /* free() them */
} picture;

picture picture_new(uint32_t width, uint32_t height);
size_t picture_size(const picture *image);
/* Whether the file starts like a PNG or a JPEG. */
bool picture_is_one(const char *path);

/* These die with one line that names the file and the cause. */
picture picture_load(const char *path);
void picture_save(const picture *image, const char *path);
