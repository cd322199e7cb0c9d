/* This file has what the systems' two ways to write pictures have in common. */
#include "display/picture.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "display/picture_system.h"

picture picture_new(uint32_t width, uint32_t height) {
    return (picture){width, height, allocate((size_t)width * height * 4)};
}

size_t picture_size(const picture *image) {
    return (size_t)image->width * image->height * 4;
}

/* The picture is encoded first, so that a failure there leaves an earlier file whole. */
void picture_save(const picture *image, const char *path) {
    size_t size;
    void *encoded = picture_encode(image, path, &size);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(encoded, 1, size, file) != size || fclose(file) != 0)
        die("cannot write %s: %s", path, strerror(errno));
    free(encoded);
}
