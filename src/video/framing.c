/* The records are those of ISO/IEC 14496-15. */
#include "video/framing.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_EXTRADATA = 1 << 20,
    HEVC_ARRAYS_AT = 22
};

typedef struct reader {
    gbti_bytes bytes;
    size_t at;
    bool is_cut_short;
} reader;

static size_t left_in(const reader *from) {
    return from->bytes.size - from->at;
}

static gbti_bytes take_bytes(reader *from, size_t size) {
    from->is_cut_short |= size > left_in(from);
    gbti_bytes taken = {(const uint8_t *)from->bytes.data + from->at,
                        size < left_in(from) ? size : left_in(from)};
    from->at += taken.size;
    return taken;
}

static uint32_t take_big_endian(reader *from, size_t size) {
    gbti_bytes taken = take_bytes(from, size);
    uint32_t value = 0;
    for (size_t i = 0; i < taken.size; i++)
        value = value << 8 | ((const uint8_t *)taken.data)[i];
    return value;
}

/* This function copies one unit behind a start code, at `size` bytes into `out`, and gives the new size. */
static size_t copy_unit(reader *from, uint32_t length_size, uint8_t *out, size_t size) {
    static const uint8_t start_code[] = {0, 0, 0, 1};
    gbti_bytes unit = take_bytes(from, take_big_endian(from, length_size));
    if (!unit.size)
        return size;
    if (out) {
        memcpy(out + size, start_code, sizeof start_code);
        memcpy(out + size + sizeof start_code, unit.data, unit.size);
    }
    return size + sizeof start_code + unit.size;
}

size_t gbti_add_start_codes(gbti_bytes packet, uint32_t length_size, uint8_t *out) {
    size_t size = 0;
    for (reader from = {packet}; left_in(&from);)
        size = copy_unit(&from, length_size, out, size);
    return size;
}

bool gbti_has_lengths(gbti_bytes packet, uint32_t length_size) {
    reader from = {packet};
    size_t size = 0;
    while (left_in(&from))
        size = copy_unit(&from, length_size, NULL, size);
    return size && !from.is_cut_short;
}

bool gbti_has_start_code(gbti_bytes packet) {
    const uint8_t *bytes = packet.data;
    size_t zeros = 0;
    while (zeros < packet.size && !bytes[zeros])
        zeros++;
    return zeros >= 2 && zeros < packet.size && bytes[zeros] == 1;
}

static void copy_units(reader *from, uint32_t count, gbti_framing *framing) {
    while (count-- && !from->is_cut_short)
        framing->headers_size = copy_unit(from, 2, framing->headers, framing->headers_size);
}

static void read_h264_record(reader *from, gbti_framing *framing) {
    take_bytes(from, 4);
    framing->length_size = (take_big_endian(from, 1) & 3) + 1;
    copy_units(from, take_big_endian(from, 1) & 31, framing);
    copy_units(from, take_big_endian(from, 1), framing);
}

static void read_hevc_record(reader *from, gbti_framing *framing) {
    take_bytes(from, HEVC_ARRAYS_AT - 1);
    framing->length_size = (take_big_endian(from, 1) & 3) + 1;
    for (uint32_t arrays = take_big_endian(from, 1); arrays--;) {
        take_bytes(from, 1); /* the type of the array's units */
        copy_units(from, take_big_endian(from, 2), framing);
    }
}

gbt_status gbti_framing_read(gbt_codec codec, gbti_bytes extradata, gbti_framing *framing) {
    *framing = (gbti_framing){0};
    if (!extradata.size || (codec != GBT_CODEC_H264 && codec != GBT_CODEC_HEVC))
        return GBT_OK;
    if (!extradata.data || extradata.size > LARGEST_EXTRADATA)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the extradata is NULL, or has more than %d bytes",
                         LARGEST_EXTRADATA);
    /* A unit of one byte grows the most, from three bytes to five. */
    gbti_framing read = {.headers = malloc(2 * extradata.size)};
    if (!read.headers)
        return GBTI_NO_MEMORY();
    reader from = {extradata};
    if (gbti_has_start_code(extradata))
        memcpy(read.headers, extradata.data, read.headers_size = extradata.size);
    else
        (codec == GBT_CODEC_H264 ? read_h264_record : read_hevc_record)(&from, &read);
    if (from.is_cut_short) {
        free(read.headers);
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the extradata's %zu bytes are cut short, or are not those of %s", extradata.size,
                         gbt_codec_name(codec));
    }
    *framing = read;
    return GBT_OK;
}
