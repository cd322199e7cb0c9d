/* Which pictures damage reaches, for streams that are described by hand. Python's tests do the same with
 * NVDEC. */
#include "harness.h"

#ifdef HAVE_NVDEC
#include <string.h>

#include "backend/cuda/nvdec.h"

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
#else
CASE(damage_lasts_until_a_key_frame_or_the_end_of_a_recovery) {
    skip_because("built without NVDEC's headers");
}
#endif

GROUP(video_damage, TEST(damage_lasts_until_a_key_frame_or_the_end_of_a_recovery))
