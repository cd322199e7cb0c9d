/* This file has what the systems' two ways to read and write pictures have in common. */
#include "display/picture.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "display/picture_system.h"
#include "support/files.h"

picture picture_new(uint32_t width, uint32_t height) {
    return (picture){width, height, allocate((size_t)width * height * 4)};
}

size_t picture_size(const picture *image) {
    return (size_t)image->width * image->height * 4;
}

void picture_expect_within_limit(const char *path, uint32_t width, uint32_t height) {
    if (width > LARGEST_PICTURE_SIDE || height > LARGEST_PICTURE_SIDE)
        die("%s is %ux%u, and the limit is %dx%d", path, width, height, LARGEST_PICTURE_SIDE,
            LARGEST_PICTURE_SIDE);
}

static bool starts_png(const uint8_t *magic) {
    return memcmp(magic, "\x89PNG", 4) == 0;
}

static bool starts_picture(const uint8_t *magic) {
    return starts_png(magic) || memcmp(magic, "\xFF\xD8\xFF", 3) == 0;
}

bool picture_is_one(const char *path) {
    FILE *file = kind_of_file(path) == PLAIN_FILE ? fopen(path, "rb") : NULL;
    uint8_t magic[4];
    bool is_one = file && fread(magic, sizeof magic, 1, file) == 1 && starts_picture(magic);
    if (file)
        fclose(file);
    return is_one;
}

picture picture_load(const char *path) {
    if (kind_of_file(path) == FOLDER)
        die("cannot read %s: it is a folder", path);
    FILE *file = fopen(path, "rb");
    uint8_t magic[4] = {0};
    size_t got = file ? fread(magic, 1, sizeof magic, file) : 0;
    if (!file || ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        die("cannot read %s: %s", path, strerror(errno));
    if (!starts_picture(magic))
        die("%s is %s", path, got ? "not a PNG or JPEG picture" : "empty");
    picture image = picture_decode(path, file, starts_png(magic));
    fclose(file);
    return image;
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
