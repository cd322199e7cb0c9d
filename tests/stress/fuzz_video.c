/* This is libFuzzer's target for the parsers of video headers; see scripts/fuzz.sh. An input is read as a
 * stream of each codec, and as extradata. */
#include <stdlib.h>
#include <string.h>

#include "video/framing.h"
#include "video/video.h"

#define EXPECT(condition) ((condition) ? (void)0 : abort())

static void read_stream(gbt_codec codec, gbti_bytes stream, size_t piece, gbti_headers *headers) {
    gbti_nal nal = {0};
    for (size_t at = 0; at < stream.size;) {
        size_t size = stream.size - at < piece ? stream.size - at : piece;
        size_t read = gbti_nal_read(codec, (const uint8_t *)stream.data + at, size, &nal, headers);
        EXPECT(read && read <= size);
        at += read;
    }
    gbti_nal_end(codec, &nal, headers);
}

/* The headers do not depend on where the stream is cut into packets. */
static void check_stream(gbt_codec codec, gbti_bytes stream) {
    static gbti_headers whole, cut;
    memset(&whole, 0, sizeof whole);
    memset(&cut, 0, sizeof cut);
    read_stream(codec, stream, stream.size, &whole);
    read_stream(codec, stream, 1 + stream.size % 7, &cut);
    EXPECT(whole.parameter_sets == cut.parameter_sets && whole.recovery_points == cut.recovery_points);
    EXPECT(memcmp(whole.crops, cut.crops, sizeof whole.crops) == 0);
    EXPECT(whole.reference_set_count == cut.reference_set_count &&
           whole.reference_set_count <= GBTI_MOST_REFERENCE_SETS);
    for (const gbti_crop *crop = whole.crops; crop < whole.crops + GBTI_CROPS; crop++)
        EXPECT(!crop->right || (crop->left < crop->right && crop->top < crop->bottom));
    for (uint32_t i = 0; i < whole.reference_set_count; i++)
        EXPECT(whole.reference_sets[i].count <= GBTI_MOST_REFERENCES);
}

static void check_framing(gbt_codec codec, gbti_bytes input) {
    gbti_framing framing;
    if (gbti_framing_read(codec, input, &framing) != GBT_OK)
        return;
    check_stream(codec, (gbti_bytes){framing.headers, framing.headers_size});
    free(framing.headers);
    size_t size = framing.length_size ? gbti_add_start_codes(input, framing.length_size, NULL) : 0;
    if (!size)
        return;
    uint8_t *packet = malloc(size);
    EXPECT(gbti_add_start_codes(input, framing.length_size, packet) == size);
    EXPECT(gbti_has_start_code((gbti_bytes){packet, size}));
    free(packet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static gbti_headers headers;
    for (gbt_codec codec = GBT_CODEC_H264; codec <= GBT_CODEC_HEVC; codec++) {
        check_stream(codec, (gbti_bytes){data, size});
        check_framing(codec, (gbti_bytes){data, size});
    }
    gbti_tags_read(GBT_CODEC_VP9, data, size, &headers);
    gbti_tags_read(GBT_CODEC_AV1, data, size, &headers);
    return 0;
}
