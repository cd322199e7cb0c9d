#include "cli/play/rendering.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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
    if (*colour && !av.avfilter_get_by_name("zscale"))
        die("HDR and wide gamuts need FFmpeg's zscale filter, and this FFmpeg was built without libzimg");
    snprintf(
        text, FILTER_STEPS_SIZE,
        "scale=%.0f:%.0f:flags=bicubic+accurate_rnd+full_chroma_int+full_chroma_inp,%s%sformat=rgba,%s%s%s",
        fmax(1, width / shrinking), fmax(1, height / shrinking),
        *colour ? "format=gbrp16le,setparams=colorspace=gbr:range=pc," : "", colour,
        look->is_transposed ? "transpose=cclock_flip," : "", look->flips_across ? "hflip," : "",
        look->flips_down ? "vflip," : "");
}

const picture *rendering_draw(rendering *self, AVFrame *frame, const appearance *look) {
    char steps[FILTER_STEPS_SIZE];
    complete_tags(frame, look);
    write_filters(self, frame, look, steps);
    const AVFrame *made = filter_chain_apply(&self->filters, steps, frame);
    if (self->image.width != (uint32_t)made->width || self->image.height != (uint32_t)made->height) {
        free(self->image.pixels);
        self->image = picture_new((uint32_t)made->width, (uint32_t)made->height);
    }
    av.av_image_copy_plane(self->image.pixels, 4 * made->width, made->data[0], made->linesize[0],
                           4 * made->width, made->height);
    return &self->image;
}

void rendering_close(rendering *self) {
    filter_chain_close(&self->filters);
    free(self->image.pixels);
}
