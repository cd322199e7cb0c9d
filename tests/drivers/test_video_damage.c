/* Which pictures damage reaches, for streams that are described by hand. Python's tests do the same with
 * NVDEC. */
#include "tests/fixtures/harness.h"

#ifdef HAVE_NVDEC
#include <stdio.h>
#include <string.h>

#include "backend/cuda/nvdec.h"
#include "video/video.h"

enum {
    SURFACES = 6
};

/* A letter for each picture of H.264, which is predicted from the one before: I is an IDR picture, and P a
 * plain one. R starts a recovery of three frames, E has errors, and - is lost. Gives x for each that is
 * marked. */
static const char *marks_of(const char *stream) {
    static char marks[64];
    static gbti_step step;
    gbti_damage damage = {0};
    int count = 0, frame_num = 5;
    memset(marks, 0, sizeof marks);
    memset(&step, 0, sizeof step);
    for (const char *letter = stream; *letter; letter++) {
        frame_num = *letter == 'I' ? 0 : (frame_num + 1) % 16;
        if (*letter == '-')
            continue;
        CUVIDPICPARAMS *picture = &step.of.picture;
        picture->CurrPicIdx = count % SURFACES;
        picture->ref_pic_flag = true;
        picture->intra_pic_flag = step.is_idr = *letter == 'I';
        picture->CodecSpecific.h264.frame_num = frame_num;
        picture->CodecSpecific.h264.dpb[0] = (CUVIDH264DPBENTRY){
            count ? (count - 1) % SURFACES : -1, (frame_num + 15) % 16, .used_for_reference = 3};
        step.headers.recovery_points += *letter == 'R';
        step.headers.recovery_length = 3;
        gbti_damage_add(&damage, GBT_CODEC_H264, &step);
        marks[count++] = *letter;
        /* The report on a picture comes when it is shown, which is after the next is decoded. */
        for (int shown = count - 2; shown < count - (letter[1] != 0); shown++) {
            if (shown < 0)
                continue;
            gbti_damage_report(&damage, shown % SURFACES, marks[shown] == 'E');
            marks[shown] = gbti_damage_reaches(&damage, shown % SURFACES) ? 'x' : '.';
        }
    }
    return marks;
}

CASE(damage_lasts_until_a_key_frame_or_the_end_of_a_recovery) {
    static const char *const cases[][2] = {{"IPPPPPPPPPPPPPPPPPPPRPPPIP", ".........................."},
                                           {"PPPIPP", "xxx..."},
                                           {"PPRPPPPP", "xxxxx..."},
                                           {"RPPPP", "xxx.."},
                                           {"IPEPPPPPPIP", "..xxxxxxx.."},
                                           {"IPEPRPPPP", "..xxxxx.."},
                                           {"IPRPEPPPRPPPP", "....xxxxxxx.."},
                                           {"IPP-PPIP", "...xx.."}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(marks_of(cases[i][0]), cases[i][1]);
}

/* Packs zeros and ones behind a start code, and ends them with ones. Gives the size. */
static uint32_t pack_unit(const char *digits, uint8_t *unit, size_t room) {
    size_t at = 24;
    memset(unit, 0xFF, room);
    memcpy(unit, (uint8_t[]){0, 0, 1}, 3);
    for (; *digits; digits++) {
        if (*digits == '0')
            unit[at / 8] = (uint8_t)(unit[at / 8] ^ 0x80 >> at % 8);
        at += *digits != ' ';
    }
    return (uint32_t)(at / 8 + 1);
}

/* Its sets are {-8 -10 -12 -16}, then {-4 -6 4} and {-2 -4 2 6}, each derived from the one before. */
static gbti_headers hevc_headers(void) {
    const char *digits = "01000010 00000001 00000001 "
                         "11111111 11111111 11111111 11111111 11111111 11111111 "
                         "11111111 11111111 11111111 11111111 11111111 11111111 "
                         "1 010 0001001 0001001 0 111 1 111 111111 0 110 00100 "
                         "00101 1 0001000 1 010 1 010 1 00100 1 "
                         "1 0 00100 1 1 00 00 1 "
                         "1 0 010 1 1 1 1";
    uint8_t unit[64];
    gbti_headers headers = {0};
    gbti_nal nal = {.recent = UINT32_MAX};
    gbti_nal_read(GBT_CODEC_HEVC, unit, pack_unit(digits, unit, sizeof unit), &nal, &headers);
    gbti_nal_end(GBT_CODEC_HEVC, &nal, &headers);
    return headers;
}

/* Whether picture 100 is marked, if its slice ends in `set` and the parser lists those pictures for it. */
static bool hevc_is_marked(const char *set, const int *orders) {
    static gbti_step step;
    gbti_damage damage = {.time = 2};
    char digits[128];
    uint8_t slice[32];
    snprintf(digits, sizeof digits, "00000010 00000001 1 1 1 0100 %s", set);
    step = (gbti_step){.headers = hevc_headers()};
    step.of.picture.nBitstreamDataLen = pack_unit(digits, slice, sizeof slice);
    step.of.picture.pBitstreamData = slice;
    CUVIDHEVCPICPARAMS *hevc = &step.of.picture.CodecSpecific.hevc;
    hevc->num_short_term_ref_pic_sets = 3;
    hevc->CurrPicOrderCntVal = 100;
    for (int i = 0; orders[i]; i++) {
        damage.surfaces[i + 1].time = 2;
        damage.surfaces[i + 1].order = orders[i];
        hevc->RefPicIdx[i] = i + 1;
        hevc->RefPicSetStCurrBefore[hevc->NumPocStCurrBefore++] = (unsigned char)i;
    }
    gbti_damage_add(&damage, GBT_CODEC_HEVC, &step);
    return gbti_damage_reaches(&damage, 0);
}

CASE(a_substitute_for_a_lost_hevc_picture_is_noticed) {
    static const struct {
        const char *set;
        int orders[5];
    } cases[] = {{"1 00", {92, 90, 88, 84}},                     /* the sequence's first set */
                 {"1 01", {96, 94, 104}},                        /* its second */
                 {"1 10", {98, 96, 102, 106}},                   /* its third */
                 {"0 0 011 1 1 1 1 0", {99}},                    /* the slice's own, which only keeps 98 */
                 {"0 1 1 0 1 1 00 1 1 1", {99, 103, 107, 101}}}; /* the slice's, derived from the third */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(hevc_is_marked(cases[i].set, cases[i].orders));
        for (size_t lost = 0; cases[i].orders[lost]; lost++) {
            int orders[5];
            memcpy(orders, cases[i].orders, sizeof orders);
            orders[lost] = 50;
            assert_true(hevc_is_marked(cases[i].set, orders));
        }
    }
}
#else
CASE(a_substitute_for_a_lost_hevc_picture_is_noticed) {
    skip_because("built without NVDEC's headers");
}

CASE(damage_lasts_until_a_key_frame_or_the_end_of_a_recovery) {
    skip_because("built without NVDEC's headers");
}
#endif

GROUP(video_damage, TEST(a_substitute_for_a_lost_hevc_picture_is_noticed),
      TEST(damage_lasts_until_a_key_frame_or_the_end_of_a_recovery))
