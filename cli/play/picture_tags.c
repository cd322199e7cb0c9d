#include "cli/play/picture_tags.h"

#include <string.h>

enum {
    PNG_SIGNATURE_SIZE = 8,
    PNG_CHUNK_OVERHEAD = 12,
    RIFF_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 8,
    TIFF_ENTRY_SIZE = 12,
    TIFF_SHORT = 3,
    COMPRESSION_TAG = 0x103,
    ORIENTATION_TAG = 0x112,
    TILE_WIDTH_TAG = 0x142,
    DNG_VERSION_TAG = 0xC612,
    OLD_JPEG_COMPRESSION = 6,
    JPEG_COMPRESSION = 7
};

typedef struct bytes {
    const uint8_t *data;
    uint64_t size;
    bool is_big_endian;
} bytes;

/* The result is 0 past the end. */
static uint64_t number_at(bytes from, uint64_t at, uint32_t size) {
    uint64_t value = 0;
    for (uint32_t i = 0; at + size <= from.size && i < size; i++)
        value = value << 8 | from.data[at + (from.is_big_endian ? i : size - 1 - i)];
    return value;
}

static bool has_name_at(bytes from, uint64_t at, const char *name) {
    return from.data && at + 4 <= from.size && memcmp(from.data + at, name, 4) == 0;
}

static bytes bytes_after(bytes from, uint64_t at) {
    return at < from.size ? (bytes){from.data + at, from.size - at, from.is_big_endian} : (bytes){0};
}

/* The result is 0 if the first directory does not have the tag. */
static uint32_t tiff_tag(bytes tiff, uint32_t tag) {
    tiff.is_big_endian = number_at(tiff, 0, 1) == 'M';
    uint64_t directory = number_at(tiff, 4, 4);
    for (uint64_t i = 0, at = directory + 2; i < number_at(tiff, directory, 2); i++, at += TIFF_ENTRY_SIZE)
        if (number_at(tiff, at, 2) == tag)
            return (uint32_t)number_at(tiff, at + 8, number_at(tiff, at + 2, 2) == TIFF_SHORT ? 2 : 4);
    return 0;
}

/* Some writers keep the prefix that EXIF has in a JPEG. */
static picture_tags tags_of_exif(bytes exif) {
    exif = bytes_after(exif, has_name_at(exif, 0, "Exif") ? sizeof "Exif\0" : 0);
    return (picture_tags){.orientation = tiff_tag(exif, ORIENTATION_TAG)};
}

/* libavcodec reads tiles and JPEG only in a camera's raw file, which is a DNG. */
static picture_tags tags_of_tiff(bytes file) {
    picture_tags tags = tags_of_exif(file);
    uint32_t compression = tiff_tag(file, COMPRESSION_TAG);
    if (!tiff_tag(file, DNG_VERSION_TAG))
        tags.unreadable = compression == OLD_JPEG_COMPRESSION || compression == JPEG_COMPRESSION
                              ? "a TIFF with JPEG compression"
                          : tiff_tag(file, TILE_WIDTH_TAG) ? "a TIFF in tiles"
                                                           : NULL;
    return tags;
}

static picture_tags tags_of_png(bytes file) {
    for (uint64_t at = PNG_SIGNATURE_SIZE; at < file.size; at += PNG_CHUNK_OVERHEAD + number_at(file, at, 4))
        if (has_name_at(file, at + 4, "eXIf"))
            return tags_of_exif(bytes_after(file, at + CHUNK_HEADER_SIZE));
    return (picture_tags){0};
}

static picture_tags tags_of_webp(bytes file) {
    for (uint64_t at = RIFF_HEADER_SIZE; at < file.size;
         at += CHUNK_HEADER_SIZE + (number_at(file, at + 4, 4) + 1) / 2 * 2)
        if (has_name_at(file, at, "EXIF"))
            return tags_of_exif(bytes_after(file, at + CHUNK_HEADER_SIZE));
    return (picture_tags){0};
}

picture_tags picture_tags_of_packet(enum AVCodecID codec, const AVPacket *packet) {
    bytes file = {packet->data, (uint64_t)packet->size, codec == AV_CODEC_ID_PNG};
    return codec == AV_CODEC_ID_TIFF   ? tags_of_tiff(file)
           : codec == AV_CODEC_ID_PNG  ? tags_of_png(file)
           : codec == AV_CODEC_ID_WEBP ? tags_of_webp(file)
                                       : (picture_tags){0};
}

/* This gives the contents of the first box with the name, or no bytes. */
static bytes box_named(bytes boxes, const char *name) {
    for (uint64_t at = 0, size; (size = number_at(boxes, at, 4)) >= CHUNK_HEADER_SIZE; at += size)
        if (has_name_at(boxes, at + 4, name)) {
            boxes.size = FFMIN(boxes.size, at + size);
            return bytes_after(boxes, at + CHUNK_HEADER_SIZE);
        }
    return (bytes){0};
}

picture_tags picture_tags_of_heif(const uint8_t *start, uint64_t size) {
    /* A row is for no mirror or one of the two axes. A column is a number of quarter turns to the left. */
    static const uint8_t orientations[3][4] = {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}};
    bytes meta = bytes_after(box_named((bytes){start, size, true}, "meta"), 4);
    bytes properties = box_named(box_named(meta, "iprp"), "ipco"), mirror = box_named(properties, "imir");
    uint64_t turns = number_at(box_named(properties, "irot"), 0, 1) & 3;
    bytes auxiliary = bytes_after(box_named(properties, "auxC"), 4);
    static const char alpha[] = "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha";
    return (picture_tags){orientations[mirror.size ? 1 + (number_at(mirror, 0, 1) & 1) : 0][turns],
                          auxiliary.size >= sizeof alpha && !memcmp(auxiliary.data, alpha, sizeof alpha)};
}
