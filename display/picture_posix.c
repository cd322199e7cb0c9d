#include <png.h>

#include "display/picture_system.h"

void *picture_encode(const picture *image, const char *path, size_t *size) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = PNG_FORMAT_RGBA};
    *size = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *encoded = allocate(*size);
    if (!png_image_write_to_memory(&png, encoded, size, 0, image->pixels, 0, NULL))
        die("cannot encode %s: %s", path, png.message);
    return encoded;
}
