/* libpng and libjpeg code pictures on Linux, and the Windows Imaging Component does on Windows. */
#pragma once

#include "display/picture.h"
#include "support/app.h"

void picture_expect_within_limit(const char *path, uint32_t width, uint32_t height);
/* The file is at its start, and is a PNG or a JPEG. */
picture picture_decode(const char *path, FILE *file, bool is_png);
/* The caller frees the PNG's bytes. `path` is only for messages. */
void *picture_encode(const picture *image, const char *path, size_t *size);
