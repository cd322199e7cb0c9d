#include "display/picture.h"

#include <errno.h>
#include <libgen.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <jerror.h>
#include <jpeglib.h>

#include "support/app.h"

picture picture_new(uint32_t width, uint32_t height) {
    return (picture){width, height, allocate((size_t)width * height * 4)};
}

size_t picture_size(const picture *image) {
    return (size_t)image->width * image->height * 4;
}

static void expect_within_limit(const char *path, uint32_t width, uint32_t height) {
    if (width > LARGEST_PICTURE_SIDE || height > LARGEST_PICTURE_SIDE)
        die("%s is %ux%u, and the limit is %dx%d", path, width, height, LARGEST_PICTURE_SIDE,
            LARGEST_PICTURE_SIDE);
}

/* Read here, because past a limit of its own libpng calls the header invalid. */
static void expect_png_within_limit(const char *path, FILE *file) {
    png_byte start[24];
    if (fread(start, sizeof start, 1, file) == 1 && memcmp(start + 12, "IHDR", 4) == 0)
        expect_within_limit(path, png_get_uint_32(start + 16), png_get_uint_32(start + 20));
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
    expect_within_limit(path, jpeg.image_width, jpeg.image_height);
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

static bool starts_png(const uint8_t *magic) {
    return memcmp(magic, "\x89PNG", 4) == 0;
}

static bool starts_picture(const uint8_t *magic) {
    return starts_png(magic) || memcmp(magic, "\xFF\xD8\xFF", 3) == 0;
}

bool picture_is_one(const char *path) {
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rb") : NULL;
    uint8_t magic[4];
    bool is_one = file && fread(magic, sizeof magic, 1, file) == 1 && starts_picture(magic);
    if (file)
        fclose(file);
    return is_one;
}

picture picture_load(const char *path) {
    FILE *file = fopen(path, "rb");
    uint8_t magic[4] = {0};
    size_t got = file ? fread(magic, 1, sizeof magic, file) : 0;
    if (!file || ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        die("cannot read %s: %s", path, strerror(errno));
    if (!starts_picture(magic))
        die("%s is %s", path, got ? "not a PNG or JPEG picture" : "empty");
    picture image = starts_png(magic) ? load_png(path, file) : load_jpeg(path, file);
    fclose(file);
    return image;
}

void expect_writable(const char *path, const char *input) {
    struct stat target, source;
    bool exists = stat(path, &target) == 0;
    if (exists && S_ISDIR(target.st_mode))
        die("cannot write %s: it is a folder", path);
    if (exists && input && stat(input, &source) == 0 && source.st_dev == target.st_dev &&
        source.st_ino == target.st_ino)
        die("%s is the input itself; name another file with --out", path);
    char folder[4096];
    snprintf(folder, sizeof folder, "%s", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || access(dirname(folder), W_OK) != 0)
        die("cannot write %s: %s", path, strerror(errno));
}

void picture_save(const picture *image, const char *path) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = PNG_FORMAT_RGBA};
    /* Encoded first, so that a failure there leaves an earlier file whole. */
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *encoded = allocate(size);
    if (!png_image_write_to_memory(&png, encoded, &size, 0, image->pixels, 0, NULL))
        die("cannot encode %s: %s", path, png.message);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(encoded, 1, size, file) != size || fclose(file) != 0)
        die("cannot write %s: %s", path, strerror(errno));
    free(encoded);
}
