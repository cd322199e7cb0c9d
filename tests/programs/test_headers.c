/* What the library reads for itself in a video's headers. */
#include <stdlib.h>
#include <string.h>

#include "support/h264.h"
#include "tests/fixtures/harness.h"
#include "video/video.h"

/* As two pieces, the first of `cut` bytes. */
static void read_units(gbt_codec codec, const uint8_t *bytes, size_t size, size_t cut,
                       gbti_headers *headers) {
    gbti_nal nal = {0};
    for (size_t at = 0; at < size;)
        at += gbti_nal_read(codec, bytes + at, (at < cut ? cut : size) - at, &nal, headers);
    gbti_nal_end(codec, &nal, headers);
}

/* The first bytes of streams that libvpx and libaom wrote. */
CASE(vp9_and_av1_headers_give_their_tags) {
    static const struct {
        gbt_codec codec;
        size_t size;
        const char *bytes;
        gbt_colour wanted;
    } cases[] = {
        {GBT_CODEC_VP9, 6, "\x82\x49\x83\x42\x50\x03", {GBT_MATRIX_BT709, 1}},
        {GBT_CODEC_VP9, 6, "\x92\x49\x83\x42\x50\x01", {GBT_MATRIX_BT2020}},
        {GBT_CODEC_VP9, 6, "\xb1\x24\xc1\xa1\x5c\x00", {GBT_MATRIX_BT601, 1}},
        {GBT_CODEC_VP9, 6, "\xa2\x49\x83\x42\xe0\x03", {GBT_MATRIX_GBR, 1}},
        {GBT_CODEC_VP9, 6, "\x82\x49\x83\x42\x00\x03", {0}},
        {GBT_CODEC_AV1, 14, "\x12\x00\x0a\x0a\x00\x00\x00\x02\xaf\xff\x9f\xff\x31\x08", {0, 1}},
        {GBT_CODEC_AV1,
         36,
         "\x12\x00\x0a\x20\x04\x00\x00\x00\x04\x00\x00\x00\x65\x78\x00\x00\x00\x0a\x53\x00\x00\x03\x5f\x91"
         "\x5f\x90\xba\xaf\xff\x9f\xff\x3a\x12\x20\x12\x08",
         {GBT_MATRIX_BT2020, 0, 9, 16}},
        {GBT_CODEC_AV1,
         25,
         "\x12\x00\x0a\x15\x44\x00\x00\x00\x04\x00\x00\x00\x67\x40\x00\x00\xba\xaf\xff\x9f\xb7\xa0\x40\x40"
         "\x31",
         {GBT_MATRIX_BT709, 1}},
        {GBT_CODEC_AV1,
         17,
         "\x12\x00\x0a\x0d\x20\x00\x00\x02\xaf\xff\x9f\xff\x34\x04\x34\x00\x80",
         {GBT_MATRIX_GBR, 1, 1, 13}},
        {GBT_CODEC_AV1, 13, "\x12\x00\x0a\x09\x18\x15\x7f\xfd\xb2\x04\x04\x0d\x08", {GBT_MATRIX_BT601, 1}},
    };
    const gbt_colour before = {77, 1, 78, 79};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t size = 0; size <= cases[i].size; size++) { /* cut off, it gives these tags or none */
            uint8_t *bytes = memcpy(allocate(size), cases[i].bytes, size);
            gbti_headers got = {before};
            gbti_tags_read(cases[i].codec, bytes, size, &got);
            free(bytes);
            if (size == cases[i].size || memcmp(&got.colour, &before, sizeof before) != 0)
                assert_memory_equal(&got.colour, &cases[i].wanted, sizeof before);
            if (size == cases[i].size)
                assert_int_equal(got.depth_of_444, i == 2 ? 12 : i == 3 ? 8 : 0);
        }
    }
}

/* Sequence parameter sets that x264 and x265 wrote, and FFmpeg then cropped. */
CASE(h264_and_hevc_headers_give_their_crop_however_they_are_cut) {
    static const struct {
        gbt_codec codec;
        size_t size;
        const char *bytes;
        gbti_crop wanted;
    } cases[] = {
        {GBT_CODEC_H264,
         29,
         "\x00\x00\x01\x67\x42\xc0\x0d\xd9\x01\x50\x87\x88\x9f\x01\x10\x00\x00\x03\x00\x10\x00\x00"
         "\x03\x03\x20\xf1\x42\xa4\x80",
         {0, 0, 322, 244}},
        {GBT_CODEC_H264,
         30,
         "\x00\x00\x01\x67\x64\x00\x0d\xac\xd9\x41\x50\x87\x20\x86\x7c\x04\x40\x00\x00\x03\x00\x40"
         "\x00\x00\x0c\x83\xc5\x0a\x65\x80",
         {6, 4, 322, 244}},
        {GBT_CODEC_H264,
         30,
         "\x00\x00\x01\x67\x64\x00\x15\xac\xd9\x41\x51\x0e\x84\x32\x60\x22\x00\x00\x03\x00\x02\x00"
         "\x00\x03\x00\x64\x3e\x28\x53\x2c",
         {2, 8, 322, 244}},
        {GBT_CODEC_H264,
         31,
         "\x00\x00\x01\x67\xf4\x00\x0d\x91\x9b\x28\x2a\x10\xe4\x1e\x86\xe0\x22\x00\x00\x03\x00\x02"
         "\x00\x00\x03\x00\x64\x1e\x28\x53\x2c",
         {3, 1, 322, 244}},
        {GBT_CODEC_HEVC,
         51,
         "\x00\x00\x01\x42\x01\x02\x01\x60\x00\x00\x03\x00\x90\x00\x00\x03\x00\x00\x03\x00\x3c\x00"
         "\x00\xa0\x0a\x48\x0f\x99\x08\xde\x59\x59\x8a\xcd\x24\x99\x5e\x02\xd0\x10\x00\x00\x03\x00"
         "\x10\x00\x00\x03\x01\x90\x80",
         {6, 4, 322, 244}},
        {GBT_CODEC_HEVC,
         47,
         "\x00\x00\x01\x42\x01\x01\x04\x08\x00\x00\x03\x00\x9c\x08\x00\x00\x03\x00\x00\x3c\x90\x01"
         "\x49\x01\xf3\x47\x31\x5b\x2c\xac\xd2\x49\x95\xe0\x2d\x01\x00\x00\x03\x00\x01\x00\x00\x03"
         "\x00\x19\x08",
         {1, 5, 322, 244}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        for (size_t cut = 0; cut < cases[i].size; cut++) {
            gbti_headers headers = {0};
            const gbti_crop *crops = headers.crops;
            read_units(cases[i].codec, bytes, cases[i].size, cut, &headers);
            assert_memory_equal(crops, &cases[i].wanted, sizeof *crops);
            assert_int_equal(crops[1].right, 0);
        }
    }
}

CASE(the_newest_crop_of_each_size_is_kept) {
    gbti_headers headers = {0};
    const h264_plan plans[] = {
        {30, 20, 2, 4, .frames = 3}, {64, 64, .frames = 3}, {26, 24, 6, 0, .frames = 3}};
    for (const h264_plan *plan = plans; plan < plans + COUNT_OF(plans); plan++) {
        h264_packet *packets = h264_write(plan);
        for (uint32_t i = 0; i < plan->frames; i++)
            read_units(GBT_CODEC_H264, packets[i].data, packets[i].size, 0, &headers);
        h264_free(plan, packets);
    }
    const gbti_crop wanted[GBTI_CROPS] = {{6, 0, 32, 24}, {0, 0, 64, 64}};
    assert_memory_equal(headers.crops, wanted, sizeof wanted);
}

CASE(a_recovery_point_is_found_behind_other_messages) {
    static const uint8_t h264[] = {0, 0, 1, 6, 5, 2, 6, 6, 6, 2, 0x0A, 0x40, 0x80, 0, 0, 1, 0x41, 6, 1, 0xC0},
                         hevc[] = {0, 0, 1, 0x4E, 1, 6, 1, 0x14, 0x80, 0, 0, 1, 0x4E, 1, 5, 1, 9, 0x80};
    for (size_t cut = 0; cut < sizeof hevc; cut++) {
        gbti_headers of_h264 = {0}, of_hevc = {0};
        read_units(GBT_CODEC_H264, h264, sizeof h264, cut, &of_h264);
        read_units(GBT_CODEC_HEVC, hevc, sizeof hevc, cut, &of_hevc);
        assert_true(of_h264.recovery_points == 1 && of_h264.recovery_length == 19);
        assert_true(of_hevc.recovery_points == 1 && of_hevc.recovery_length == 5);
    }
}

CASE(noise_gives_no_crop_that_is_inside_out) {
    static const uint8_t starts[][5] = {
        {0, 0, 1, 0x67, 100}, {0, 0, 1, 0x42, 1}, {0x0A, 60}, {0x82, 0x49, 0x83, 0x42}};
    static const gbt_codec codecs[] = {GBT_CODEC_H264, GBT_CODEC_HEVC, GBT_CODEC_AV1, GBT_CODEC_VP9};
    for (uint32_t seed = 0; seed < 40000; seed++) {
        size_t size = 5 + seed % 61;
        uint8_t *bytes = allocate(size);

        gbti_headers headers = {0};
        for (uint32_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(pattern_word(i, seed) >> (seed % 3 ? 8 : 31));
        memcpy(bytes, starts[seed % 4], sizeof *starts);
        if (seed % 4 < 2)
            read_units(codecs[seed % 4], bytes, size, 0, &headers);
        else
            gbti_tags_read(codecs[seed % 4], bytes, size, &headers);
        free(bytes);
        assert_true(headers.crops->left <= headers.crops->right &&
                    headers.crops->top <= headers.crops->bottom);
        assert_true(headers.colour.full_range <= 1 && headers.colour.matrix <= GBT_MATRIX_GBR);
    }
}

GROUP(headers, TEST(vp9_and_av1_headers_give_their_tags),
      TEST(h264_and_hevc_headers_give_their_crop_however_they_are_cut),
      TEST(the_newest_crop_of_each_size_is_kept), TEST(a_recovery_point_is_found_behind_other_messages),
      TEST(noise_gives_no_crop_that_is_inside_out))
