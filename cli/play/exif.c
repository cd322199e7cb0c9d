#include "cli/play/exif.h"

#include <string.h>

enum {
    PNG_SIGNATURE_SIZE = 8,
    PNG_CHUNK_OVERHEAD = 12,
    TIFF_ENTRY_SIZE = 12,
    ORIENTATION_TAG = 0x112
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

static uint32_t orientation_in(bytes tiff) {
    tiff.is_big_endian = number_at(tiff, 0, 1) == 'M';
    uint64_t directory = number_at(tiff, 4, 4);
    for (uint64_t i = 0, at = directory + 2; i < number_at(tiff, directory, 2); i++, at += TIFF_ENTRY_SIZE)
        if (number_at(tiff, at, 2) == ORIENTATION_TAG)
            return (uint32_t)number_at(tiff, at + 8, 2);
    return 0;
}

uint32_t exif_orientation(enum AVCodecID codec, const AVPacket *packet) {
    bytes file = {packet->data, (uint64_t)packet->size, true};
    if (codec == AV_CODEC_ID_TIFF)
        return orientation_in(file);
    for (uint64_t at = PNG_SIGNATURE_SIZE; codec == AV_CODEC_ID_PNG && at + PNG_CHUNK_OVERHEAD <= file.size;
         at += PNG_CHUNK_OVERHEAD + number_at(file, at, 4))
        if (memcmp(file.data + at + 4, "eXIf", 4) == 0)
            return orientation_in((bytes){file.data + at + 8, file.size - at - 8});
    return 0;
}
