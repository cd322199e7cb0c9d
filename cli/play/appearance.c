#include "cli/play/appearance.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *text_of(const AVDictionary *metadata, const char *key) {
    const AVDictionaryEntry *entry = av.av_dict_get(metadata, key, NULL, 0);
    return entry ? entry->value : "";
}

static const AVFrameSideData *side_data_of(const AVFrame *frame, enum AVFrameSideDataType type) {
    return frame ? av.av_frame_get_side_data(frame, type) : NULL;
}

/* The point (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y). */
static const int32_t *display_matrix_of(const source *from, const AVFrame *frame) {
    const AVFrameSideData *own = side_data_of(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    return own ? (const void *)own->data : source_side_data(from, AV_PKT_DATA_DISPLAYMATRIX);
}

static void read_orientation(const source *from, const AVFrame *frame, appearance *self) {
    long exif = from->tags.orientation || !frame ? (long)from->tags.orientation
                                                 : strtol(text_of(frame->metadata, "Orientation"), NULL, 10);
    const int32_t *matrix = display_matrix_of(from, frame);
    if (exif >= 1 && exif <= 8) {
        self->is_transposed = exif >= 5;
        self->flips_across = exif == 2 || exif == 3 || exif == 6 || exif == 7;
        self->flips_down = exif == 3 || exif == 4 || exif == 7 || exif == 8;
    } else if (matrix) {
        self->is_transposed = llabs(matrix[1]) > llabs(matrix[0]);
        self->flips_across = matrix[self->is_transposed ? 3 : 0] < 0;
        self->flips_down = matrix[self->is_transposed ? 1 : 4] < 0;
    }
}

appearance appearance_of_colour(uint32_t primaries, uint32_t transfer) {
    return (appearance){.pixel_width = 1,
                        .is_hdr = transfer == AVCOL_TRC_SMPTE2084 || transfer == AVCOL_TRC_ARIB_STD_B67,
                        .has_wide_gamut = primaries == AVCOL_PRI_BT2020 || primaries == AVCOL_PRI_SMPTE431 ||
                                          primaries == AVCOL_PRI_SMPTE432};
}

appearance appearance_of(const source *from, const AVFrame *frame) {
    const AVCodecParameters *header = from->stream->codecpar;
    appearance self = frame ? appearance_of_colour(frame->color_primaries, frame->color_trc)
                            : appearance_of_colour(header->color_primaries, header->color_trc);
    AVRational shape = av.av_guess_sample_aspect_ratio(from->file, from->stream, (AVFrame *)frame);
    /* A picture's dots per inch become an aspect ratio too, which viewers ignore. */
    if (shape.num > 0 && shape.den > 0 && !from->is_picture)
        self.pixel_width = av_q2d(shape);
    read_orientation(from, frame, &self);
    return self;
}

const char *appearance_change(const appearance *self) {
    return self->is_hdr                                                    ? "tone-mapped"
           : self->has_wide_gamut                                          ? "converted to BT.709's primaries"
           : self->is_transposed || self->flips_across || self->flips_down ? "turned"
           : self->pixel_width != 1                                        ? "stretched"
                                                                           : NULL;
}

static bool mentions_srgb(const AVFrameSideData *profile) {
    static const char name[] = "sRGB", wide_name[] = "s\0R\0G\0B";
    for (size_t at = 0; at + sizeof wide_name <= (size_t)profile->size; at++)
        if (memcmp(profile->data + at, name, strlen(name)) == 0 ||
            memcmp(profile->data + at, wide_name, sizeof wide_name - 1) == 0)
            return true;
    return false;
}

/* A PNG's gamma is given as a fraction. */
static bool has_unusual_gamma(const AVFrame *frame) {
    char *slash;
    double top = strtod(text_of(frame ? frame->metadata : NULL, "gamma"), &slash);
    return *slash == '/' && fabs(top / strtod(slash + 1, NULL) - 1 / 2.2) > 0.02;
}

static bool is_slanted(const int32_t *matrix) {
    const int32_t slight = 1 << 8; /* of 1 << 16 */
    return matrix && llabs(matrix[0]) > slight && llabs(matrix[1]) > slight;
}

void appearance_name_dropped(const source *from, const AVFrame *frame) {
    static uint32_t named;
    const AVFrameSideData *profile = side_data_of(frame, AV_FRAME_DATA_ICC_PROFILE);
    const AVStereo3D *stereo = source_side_data(from, AV_PKT_DATA_STEREO3D);
    const struct {
        bool applies;
        const char *what;
    } all[] = {
        {from->stream->codecpar->field_order > AV_FIELD_PROGRESSIVE,
         "interlacing, so its fields are woven together"},
        {profile && !mentions_srgb(profile), "ICC profile"},
        {has_unusual_gamma(frame), "gamma"},
        {is_slanted(display_matrix_of(from, frame)), "rotation, but for the nearest quarter turn"},
        {*text_of(from->stream->metadata, "alpha_mode") == '1' || from->tags.has_separate_alpha,
         "alpha channel"},
        {stereo && stereo->type != AV_STEREO3D_2D, "stereo layout, so both views are shown"},
        {source_side_data(from, AV_PKT_DATA_SPHERICAL), "spherical projection"},
        {source_side_data(from, AV_PKT_DATA_DOVI_CONF), "Dolby Vision metadata"},
    };
    for (uint32_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i].applies && !(named >> i & 1))
            fprintf(stderr, "gpubaton: dropping the file's %s\n", all[i].what);
        named |= (uint32_t)all[i].applies << i;
    }
}
