/* A chain of libavfilter's filters is made again whenever its text changes. */
#pragma once

#include "cli/play/ffmpeg.h"

enum {
    FILTER_STEPS_SIZE = 512
};

typedef struct filter_chain {
    char text[2 * FILTER_STEPS_SIZE];
    AVFilterGraph *graph;
    AVFilterContext *input, *output;
    AVFrame *frame;
} filter_chain;

/* `steps` lists the filters, each with a comma after it. The result lasts until the next call. */
AVFrame *filter_chain_apply(filter_chain *self, const char *steps, const AVFrame *frame);
void filter_chain_close(filter_chain *self);
