#include "cli/play/ffmpeg.h"

#include "support/library.h"

#define NAMED(name, version) \
    LIBRARY("lib" name ".so." AV_STRINGIFY(version), name "-" AV_STRINGIFY(version) ".dll")
#define AVUTIL NAMED("avutil", LIBAVUTIL_VERSION_MAJOR)
#define AVCODEC NAMED("avcodec", LIBAVCODEC_VERSION_MAJOR)
#define AVFORMAT NAMED("avformat", LIBAVFORMAT_VERSION_MAJOR)
#define AVFILTER NAMED("avfilter", LIBAVFILTER_VERSION_MAJOR)

struct av_functions av;

void av_load(void) {
    if (!library_open(AVFORMAT) || !library_open(AVFILTER))
        die("pictures and videos need FFmpeg's libraries " AVFORMAT ", " AVCODEC ", " AVFILTER " and " AVUTIL
            "%s",
            LIBRARY("", " beside the command"));
    const char *library = AVUTIL;
#define LOAD(name) av.name = (__typeof__(av.name))load_function(library, #name);
    AVUTIL_FUNCTIONS(LOAD)
    library = AVCODEC;
    AVCODEC_FUNCTIONS(LOAD)
    library = AVFORMAT;
    AVFORMAT_FUNCTIONS(LOAD)
    library = AVFILTER;
    AVFILTER_FUNCTIONS(LOAD)
}

const char *av_text(int error) {
    static char text[AV_ERROR_MAX_STRING_SIZE];
    av.av_strerror(error, text, sizeof text);
    return text;
}

void av_must(int result, const char *what) {
    if (result < 0)
        die("FFmpeg cannot %s: %s", what, av_text(result));
}

void *av_made(void *object) {
    if (!object)
        die("FFmpeg is out of memory");
    return object;
}

gbt_colour av_colour(enum AVColorSpace space, enum AVColorRange range) {
    return (gbt_colour){space == AVCOL_SPC_RGB ? GBT_MATRIX_GBR : (gbt_matrix)space,
                        range == AVCOL_RANGE_JPEG};
}
