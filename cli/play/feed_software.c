#include <stdlib.h>

#include "cli/play/feed.h"

typedef struct software {
    feed base;
    source *from;
    AVCodecContext *codec;
    AVFrame *decoded;
    uploader upload;
} software;

static gbt_picture describe(const AVFrame *decoded) {
    const AVPixFmtDescriptor *layout = av.av_pix_fmt_desc_get(decoded->format);
    int depth = layout->comp[0].depth, halved = layout->log2_chroma_w;
    const uint64_t kind = AV_PIX_FMT_FLAG_PLANAR | AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_FLOAT;
    if ((layout->flags & kind) != AV_PIX_FMT_FLAG_PLANAR || layout->nb_components < 3 || !decoded->data[2] ||
        halved > 1 || layout->log2_chroma_h != halved || (depth != 8 && depth != 10 && depth != 12) ||
        decoded->linesize[0] < 0)
        die("the video's pixels are %s; gpubaton takes 4:2:0 and 4:4:4, of 8, 10 or 12 bits", layout->name);
    gbt_colour colour = av_colour(layout->flags & AV_PIX_FMT_FLAG_RGB ? AVCOL_SPC_RGB : decoded->colorspace,
                                  decoded->color_range);
    colour.primaries = decoded->color_primaries;
    colour.transfer = decoded->color_trc;
    return (gbt_picture){sizeof(gbt_picture),
                         GBT_PICTURE_THREE_PLANES | GBT_PICTURE_LOW_BITS,
                         decoded->pts,
                         {(uint32_t)decoded->width, (uint32_t)decoded->height,
                          halved ? GBT_CHROMA_420 : GBT_CHROMA_444, (uint32_t)depth, colour}};
}

static gbt_status upload(software *own, gbt_video_frame *frame) {
    const AVFrame *decoded = own->decoded;
    gbt_picture picture = describe(decoded);
    uint64_t sizes[GBT_MAX_VIDEO_PLANES], sample = picture.format.bit_depth > 8 ? 2 : 1;
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES; i++) {
        uint32_t halved = i && picture.format.chroma == GBT_CHROMA_420;
        picture.row_pitches[i] = (uint64_t)decoded->linesize[i];
        sizes[i] = picture.row_pitches[i] * ((picture.format.height - 1) >> halved) +
                   sample * ((picture.format.width + halved) >> halved);
    }
    if (decoded->decode_error_flags || decoded->flags & AV_FRAME_FLAG_CORRUPT)
        source_note_damage(own->from, "a picture has errors");
    return uploader_put(&own->upload, picture, (const uint8_t *const *)decoded->data, sizes, frame);
}

static gbt_status next(feed *self, gbt_video_frame *frame) {
    software *own = (software *)self;
    for (;;) {
        int result = av.avcodec_receive_frame(own->codec, own->decoded);
        if (result == 0)
            return upload(own, frame);
        if (result == AVERROR_EOF)
            return GBT_ERROR_CLOSED;
        if (result == AVERROR(EAGAIN))
            result = av.avcodec_send_packet(own->codec, source_read(own->from));
        if (result == AVERROR(ENOMEM) || result == AVERROR(ENOSYS))
            av_must(result, "decode the video");
        if (result < 0)
            source_note_damage(own->from, av_text(result));
    }
}

static void close_feed(feed *self) {
    software *own = (software *)self;
    uploader_close(&own->upload);
    av.av_frame_free(&own->decoded);
    av.avcodec_free_context(&own->codec);
    free(own);
}

feed *software_feed(gbt_hub *hub, gbt_port *port, source *from, gbt_decoder_desc desc) {
    const AVCodecParameters *parameters = from->stream->codecpar;
    const AVCodec *codec = av.avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        die("FFmpeg has no decoder for the video's codec, %s", av.avcodec_get_name(parameters->codec_id));
    software *own = allocate(sizeof *own);
    *own = (software){{next, close_feed},
                      from,
                      av_made(av.avcodec_alloc_context3(codec)),
                      av_made(av.av_frame_alloc()),
                      uploader_open(hub, port, desc)};
    av_must(av.avcodec_parameters_to_context(own->codec, parameters), "copy the stream's header");
    /* On threads, H.264 may give out a frame before it has marked the frame's damage. */
    own->codec->thread_count = codec->id == AV_CODEC_ID_H264 ? 1 : 0;
    own->codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* crop exactly */
    if (codec->id !=
        AV_CODEC_ID_H264) /* which marks the damage that it hides; others hide it without a word */
        own->codec->err_recognition |= AV_EF_EXPLODE;
    av_must(av.avcodec_open2(own->codec, codec, NULL), "open its decoder");
    return &own->base;
}
