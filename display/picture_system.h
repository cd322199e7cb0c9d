/* libpng encodes pictures on Linux, and the Windows Imaging Component does on Windows. */
#pragma once

#include "display/picture.h"
#include "support/app.h"

/* The caller frees the PNG's bytes. `path` is only for messages. */
void *picture_encode(const picture *image, const char *path, size_t *size);
