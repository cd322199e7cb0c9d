/* libavcodec decodes a source on the CPU. */
#pragma once

#include "cli/play/source.h"

typedef struct decoding {
    source *from;
    AVCodecContext *codec;
    AVFrame *frame;
} decoding;

decoding decoding_open(source *from);
/* The next frame, which lasts until the next call; NULL at the end. Any damage is noted in the source. */
AVFrame *decoding_next(decoding *self);
void decoding_close(decoding *self);
