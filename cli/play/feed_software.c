#include <gpubaton/host.h>
#include <gpubaton/pool.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/play/decoding.h"
#include "cli/play/feed.h"
#include "cli/play/rendering.h"

enum {
    LARGEST_TEXTURE_SIDE = 16384 /* Every driver that the command runs on has this. */
};

typedef struct software {
    feed base;
    decoding decoder;
    uploader upload;
    gbt_video_output output;
    rendering renderer;
    gbt_pool *textures; /* for what the renderer draws */
} software;

/* Whether the library's decoder can take the planes as they are. */
static bool has_plain_planes(const AVFrame *decoded) {
    const AVPixFmtDescriptor *layout = av.av_pix_fmt_desc_get(decoded->format);
    int depth = layout->comp[0].depth, halved = layout->log2_chroma_w;
    const uint64_t kind = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_FLOAT;
    return (layout->flags & kind) == AV_PIX_FMT_FLAG_PLANAR && layout->nb_components == 3 &&
           decoded->data[2] && halved <= 1 && layout->log2_chroma_h <= halved && depth >= 8 &&
           decoded->linesize[0] > 0 && decoded->width <= LARGEST_TEXTURE_SIDE &&
           decoded->height <= LARGEST_TEXTURE_SIDE;
}

static gbt_picture describe(const AVFrame *decoded) {
    const AVPixFmtDescriptor *layout = av.av_pix_fmt_desc_get(decoded->format);
    gbt_colour colour = av_colour(layout->flags & AV_PIX_FMT_FLAG_RGB ? AVCOL_SPC_RGB : decoded->colorspace,
                                  decoded->color_range);
    colour.primaries = decoded->color_primaries;
    colour.transfer = decoded->color_trc;
    return (gbt_picture){sizeof(gbt_picture),
                         GBT_PICTURE_THREE_PLANES | GBT_PICTURE_LOW_BITS,
                         decoded->best_effort_timestamp,
                         {(uint32_t)decoded->width, (uint32_t)decoded->height,
                          layout->log2_chroma_h   ? GBT_CHROMA_420
                          : layout->log2_chroma_w ? GBT_CHROMA_422
                                                  : GBT_CHROMA_444,
                          (uint32_t)layout->comp[0].depth, colour}};
}

static gbt_status upload_planes(software *own, const AVFrame *decoded, gbt_video_frame *frame) {
    gbt_picture planar = describe(decoded);
    uint64_t sizes[GBT_MAX_VIDEO_PLANES], sample = planar.format.bit_depth > 8 ? 2 : 1;
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++) {
        uint32_t across = i && planar.format.chroma != GBT_CHROMA_444,
                 down = i && planar.format.chroma == GBT_CHROMA_420;
        planar.row_pitches[i] = (uint64_t)decoded->linesize[i];
        sizes[i] = planar.row_pitches[i] * ((planar.format.height - 1) >> down) +
                   sample * ((planar.format.width + across) >> across);
    }
    return uploader_put(&own->upload, planar, (const uint8_t *const *)decoded->data, sizes, frame);
}

static gbt_status upload_rendered(software *own, AVFrame *decoded, const appearance *look,
                                  gbt_video_frame *frame) {
    bool is_first = !own->renderer.image.pixels;
    const picture *image = rendering_draw(&own->renderer, decoded, look);
    if (is_first && (decoded->width > LARGEST_TEXTURE_SIDE || decoded->height > LARGEST_TEXTURE_SIDE))
        fprintf(stderr, "gpubaton: scaling %dx%d down to fit a texture\n", decoded->width, decoded->height);
    *frame = (gbt_video_frame){.struct_size = sizeof *frame,
                               .timestamp = decoded->best_effort_timestamp,
                               .format = {image->width, image->height},
                               .texture_count = 1,
                               .textures = {{0, GBT_FORMAT_RGBA8_UNORM, image->width, image->height}}};
    gbt_resource *texture = &frame->textures->resource;
    TRY(gbt_pool_take_texture(own->textures,
                              GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, image->width, image->height),
                              texture));
    return gbt_host_write_texture(own->upload.host, *texture, NULL, image->pixels, picture_size(image));
}

static gbt_status next(feed *self, gbt_video_frame *frame) {
    software *own = (software *)self;
    const source *from = own->decoder.from;
    AVFrame *decoded = decoding_next(&own->decoder);
    if (!decoded)
        return GBT_ERROR_CLOSED;
    bool is_shown = own->output == GBT_OUTPUT_RGBA8;
    appearance look = is_shown ? appearance_of(from, decoded) : appearance_of_colour(0, 0);
    if (is_shown)
        appearance_name_dropped(from, decoded);
    /* The library's pass does not smooth chroma, which would show in a photo, or in a camera's 4:2:2. */
    bool is_rendered = !has_plain_planes(decoded) || appearance_change(&look) ||
                       (is_shown && (from->is_picture || describe(decoded).format.chroma == GBT_CHROMA_422));
    self->rendered_from = is_rendered ? av.av_pix_fmt_desc_get(decoded->format)->name : NULL;
    self->change = appearance_change(&look);
    return is_rendered ? upload_rendered(own, decoded, &look, frame) : upload_planes(own, decoded, frame);
}

static void close_feed(feed *self) {
    software *own = (software *)self;
    uploader_close(&own->upload);
    must(gbt_pool_destroy(own->textures));
    rendering_close(&own->renderer);
    decoding_close(&own->decoder);
    free(own);
}

feed *software_feed(gbt_hub *hub, gbt_port *port, source *from, gbt_decoder_desc desc) {
    software *own = allocate(sizeof *own);
    *own = (software){{next, close_feed},
                      decoding_open(from),
                      uploader_open(hub, port, desc),
                      desc.output,
                      {LARGEST_TEXTURE_SIDE}};
    must(gbt_pool_create(hub, NULL, &own->textures));
    return &own->base;
}
