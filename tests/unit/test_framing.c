/* H.264 and HEVC as MP4 and Matroska have them. */
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "video/framing.h"

#define BYTES(text) ((gbti_bytes){text, sizeof(text) - 1})
#define START "\0\0\0\1"

static void expect_headers(gbt_codec codec, gbti_bytes extradata, uint32_t length_size, gbti_bytes headers) {
    gbti_framing framing;
    OK(gbti_framing_read(codec, extradata, &framing));
    assert_true(framing.length_size == length_size && framing.headers_size == headers.size);
    assert_memory_equal(framing.headers, headers.data, headers.size);
    free(framing.headers);
}

CASE(extradata_gives_the_parameter_sets_and_the_size_of_a_length) {
    expect_headers(GBT_CODEC_H264, BYTES("\1d\0(\377\341\0\3sps\2\0\1p\0\2pq\375\370"), 4,
                   BYTES(START "sps" START "p" START "pq"));
    expect_headers(GBT_CODEC_HEVC, BYTES("\1twenty other bytes..\15\2\240\0\1\0\3vps\241\0\2\0\1s\0\1t"), 2,
                   BYTES(START "vps" START "s" START "t"));
    expect_headers(GBT_CODEC_HEVC, BYTES("\0\0\1vps"), 0, BYTES("\0\0\1vps"));
    gbti_framing framing;
    REFUSED(gbti_framing_read(GBT_CODEC_H264, BYTES("\1d\0(\377\341\0\3sp"), &framing), BAD_ARGUMENT,
            "cut short");
    OK(gbti_framing_read(GBT_CODEC_AV1, BYTES("\201\0\14\0"), &framing));
    assert_null(framing.headers);
}

CASE(lengths_become_start_codes_even_in_a_packet_that_is_cut_short) {
    const gbti_bytes packet = BYTES("\0\0\0\2hi\0\0\0\0\0\0\0\5there"),
                     wanted = BYTES(START "hi" START "there");
    uint8_t out[32];
    for (size_t cut = 0; cut < 3; cut++) {
        gbti_bytes given = {packet.data, packet.size - cut};
        assert_int_equal(gbti_has_lengths(given, 4), !cut);
        assert_int_equal(gbti_add_start_codes(given, 4, out), wanted.size - cut);
        assert_memory_equal(out, wanted.data, wanted.size - cut);
    }
    assert_false(gbti_has_start_code(packet) || gbti_has_lengths(wanted, 4) ||
                 gbti_has_lengths(BYTES("\0\0\0\0"), 4));
}

GROUP(framing, TEST(extradata_gives_the_parameter_sets_and_the_size_of_a_length),
      TEST(lengths_become_start_codes_even_in_a_packet_that_is_cut_short))
