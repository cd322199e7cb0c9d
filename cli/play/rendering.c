#include "cli/play/rendering.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* HDR's reference white of 203 nits becomes 1. Half of that stays as it is, and the rest, up to 1,000 nits,
 * is compressed. */
#define TONE_MAPPING                                                                                    \
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=709,tonemap=mobius:param=0.5:peak=4.93:desat=0," \
    "zscale=t=709,"
#define GAMUT_MAPPING "zscale=t=linear,format=gbrpf32le,zscale=p=709:t=709,"

/* The matrix is assumed as the library's decoder assumes it. */
static void complete_tags(AVFrame *frame, const appearance *look) {
    if (av.av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_RGB)
        frame->colorspace = AVCOL_SPC_RGB;
    else if (frame->colorspace == AVCOL_SPC_UNSPECIFIED || frame->colorspace == AVCOL_SPC_RGB)
        frame->colorspace =
            frame->width > 1024 || frame->height > 576 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
    if (look->is_hdr && frame->color_primaries == AVCOL_PRI_UNSPECIFIED)
        frame->color_primaries = AVCOL_PRI_BT2020;
    if (look->has_wide_gamut && frame->color_trc == AVCOL_TRC_UNSPECIFIED)
        frame->color_trc = AVCOL_TRC_BT709;
}

static void write_filters(const rendering *self, const AVFrame *frame, const appearance *look, char *text) {
    double width = frame->width * look->pixel_width, height = frame->height;
    double shrinking = fmax(1, fmax(width, height) / self->largest_side);
    const char *colour = look->is_hdr ? TONE_MAPPING : look->has_wide_gamut ? GAMUT_MAPPING : "";
    snprintf(text, sizeof self->filters,
             "buffer=video_size=%dx%d:pix_fmt=%d:time_base=1/1:pixel_aspect=1/1,"
             "scale=%.0f:%.0f:flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp,%s%sformat=rgba,%s%"
             "s%sbuffersink",
             frame->width, frame->height, frame->format, fmax(1, width / shrinking),
             fmax(1, height / shrinking), *colour ? "format=gbrp16le,setparams=colorspace=gbr:range=pc," : "",
             colour, look->is_transposed ? "transpose=cclock_flip," : "", look->flips_across ? "hflip," : "",
             look->flips_down ? "vflip," : "");
}

static void build_graph(rendering *self) {
    AVFilterInOut *open_inputs, *open_outputs;
    if (strstr(self->filters, "zscale") && !av.avfilter_get_by_name("zscale"))
        die("HDR and wide gamuts need FFmpeg's zscale filter, and this FFmpeg was built without libzimg");
    av.avfilter_graph_free(&self->graph);
    self->graph = av_made(av.avfilter_graph_alloc());
    av_must(av.avfilter_graph_parse2(self->graph, self->filters, &open_inputs, &open_outputs),
            "make its filters");
    self->input = self->graph->filters[0];
    self->output = self->graph->filters[self->graph->nb_filters - 1];
    av_must(av.avfilter_graph_config(self->graph, NULL), "convert the picture");
}

const picture *rendering_draw(rendering *self, AVFrame *frame, const appearance *look) {
    char filters[sizeof self->filters];
    complete_tags(frame, look);
    write_filters(self, frame, look, filters);
    if (strcmp(filters, self->filters) != 0) {
        memcpy(self->filters, filters, sizeof filters);
        build_graph(self);
    }
    AVFrame *made = self->frame = self->frame ? self->frame : av_made(av.av_frame_alloc());
    av_must(av.av_buffersrc_write_frame(self->input, frame), "take the picture");
    av_must(av.av_buffersink_get_frame(self->output, made), "convert the picture");
    if (self->image.width != (uint32_t)made->width || self->image.height != (uint32_t)made->height) {
        free(self->image.pixels);
        self->image = picture_new((uint32_t)made->width, (uint32_t)made->height);
    }
    av.av_image_copy_plane(self->image.pixels, 4 * made->width, made->data[0], made->linesize[0],
                           4 * made->width, made->height);
    av.av_frame_unref(made);
    return &self->image;
}

void rendering_close(rendering *self) {
    av.avfilter_graph_free(&self->graph);
    av.av_frame_free(&self->frame);
    free(self->image.pixels);
}
