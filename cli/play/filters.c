#include "cli/play/filters.h"

#include <stdio.h>
#include <string.h>

static void build_graph(filter_chain *self) {
    AVFilterInOut *open_inputs, *open_outputs;
    av.avfilter_graph_free(&self->graph);
    self->graph = av_made(av.avfilter_graph_alloc());
    av_must(av.avfilter_graph_parse2(self->graph, self->text, &open_inputs, &open_outputs),
            "make its filters");
    self->input = self->graph->filters[0];
    self->output = self->graph->filters[self->graph->nb_filters - 1];
    av_must(av.avfilter_graph_config(self->graph, NULL), "convert the picture");
}

AVFrame *filter_chain_apply(filter_chain *self, const char *steps, const AVFrame *frame) {
    char text[sizeof self->text];
    snprintf(text, sizeof text,
             "buffer=video_size=%dx%d:pix_fmt=%d:time_base=1/1:pixel_aspect=1/1,%sbuffersink", frame->width,
             frame->height, frame->format, steps);
    if (strcmp(text, self->text) != 0) {
        memcpy(self->text, text, sizeof text);
        build_graph(self);
    }
    self->frame = self->frame ? self->frame : av_made(av.av_frame_alloc());
    av.av_frame_unref(self->frame);
    av_must(av.av_buffersrc_write_frame(self->input, frame), "take the picture");
    av_must(av.av_buffersink_get_frame(self->output, self->frame), "convert the picture");
    return self->frame;
}

void filter_chain_close(filter_chain *self) {
    av.avfilter_graph_free(&self->graph);
    av.av_frame_free(&self->frame);
}
