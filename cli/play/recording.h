/* A recording encodes pictures into a video file, which plays even if it is never finished. */
#pragma once

#include "cli/play/filters.h"
#include "display/picture.h"

typedef struct recording {
    const char *path;
    const struct container *container;
    AVFormatContext *file; /* The file is opened at the first picture. */
    AVCodecContext *encoder;
    filter_chain filters;
    AVFrame *frame;
    AVPacket *packet;
    uint32_t width, height; /* Later pictures are fitted to this size, which is the first one's. */
    int64_t last_ms;
} recording;

/* This dies if the name's suffix is not that of a known container. */
recording recording_open(const char *path);
void recording_add(recording *self, const picture *image, double seconds);
void recording_close(recording *self);
