#include <png.h>
#include <string.h>

#include "display/picture_system.h"

#include <jerror.h>
#include <jpeglib.h>

/* Read here, because past a limit of its own libpng calls the header invalid. */
static void expect_png_within_limit(const char *path, FILE *file) {
    png_byte start[24];
    if (fread(start, sizeof start, 1, file) == 1 && memcmp(start + 12, "IHDR", 4) == 0)
        picture_expect_within_limit(path, png_get_uint_32(start + 16), png_get_uint_32(start + 20));
    rewind(file);
}

static _Noreturn void png_failed(const char *path, FILE *file, const png_image *png) {
    if (feof(file))
        die("%s is cut short", path);
    die("%s is a damaged PNG: %s", path, png->message);
}

static picture load_png(const char *path, FILE *file) {
    expect_png_within_limit(path, file);
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_stdio(&png, file))
        png_failed(path, file, &png);
    picture image = picture_new(png.width, png.height);
    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB; /* as viewers take it; libpng would assume linear light */
    if (!png_image_finish_read(&png, NULL, image.pixels, 0, NULL))
        png_failed(path, file, &png);
    return image;
}

static void jpeg_failed(j_common_ptr jpeg) {
    const char *path = jpeg->client_data;
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        die("%s is cut short", path);
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    die("%s is a damaged or unusual JPEG: %s", path, message);
}

/* libjpeg only warns of missing or corrupt data, and paints it grey. */
static void jpeg_remarked(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM)
        jpeg_failed(jpeg);
}

/* Adobe's programs, which write nearly all such files, store the inks inverted. */
static void inks_to_rgba(picture *image, bool inverted) {
    for (uint8_t *pixel = image->pixels; pixel < image->pixels + picture_size(image); pixel += 4) {
        int flip = inverted ? 0 : 255;
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = (uint8_t)((pixel[channel] ^ flip) * (pixel[3] ^ flip) / 255);
        pixel[3] = 255;
    }
}

static picture load_jpeg(const char *path, FILE *file) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = (void *)path};
    errors.error_exit = jpeg_failed;
    errors.emit_message = jpeg_remarked;
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file);
    jpeg_read_header(&jpeg, TRUE);
    picture_expect_within_limit(path, jpeg.image_width, jpeg.image_height);
    picture image = picture_new(jpeg.image_width, jpeg.image_height);
    bool inks = jpeg.out_color_space == JCS_CMYK;
    if (!inks)
        jpeg.out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
        JSAMPROW row = image.pixels + (size_t)jpeg.output_scanline * image.width * 4;
        jpeg_read_scanlines(&jpeg, &row, 1);
    }
    if (inks)
        inks_to_rgba(&image, jpeg.saw_Adobe_marker);
    jpeg_finish_decompress(&jpeg);
    jpeg_destroy_decompress(&jpeg);
    return image;
}

picture picture_decode(const char *path, FILE *file, bool is_png) {
    return is_png ? load_png(path, file) : load_jpeg(path, file);
}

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
