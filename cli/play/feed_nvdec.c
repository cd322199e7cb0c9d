#include <stdlib.h>

#include "cli/play/feed.h"

/* The timestamp of a picture that an edit list leaves out. */
#define LEFT_OUT (INT64_MIN + 1)

typedef struct hardware {
    feed base;
    gbt_hub *hub;
    source *from;
    AVBSFContext *filter; /* puts start codes and headers into MP4's and Matroska's packets */
    gbt_decoder *decoder;
    bool has_begun; /* A file may start between key frames, and its frames are left out until one is whole. */
} hardware;

gbt_codec source_codec(const source *from) {
    enum AVCodecID id = from->stream->codecpar->codec_id;
    return id == AV_CODEC_ID_H264   ? GBT_CODEC_H264
           : id == AV_CODEC_ID_HEVC ? GBT_CODEC_HEVC
           : id == AV_CODEC_ID_VP9  ? GBT_CODEC_VP9
           : id == AV_CODEC_ID_AV1  ? GBT_CODEC_AV1
                                    : GBT_CODEC_NONE;
}

static gbt_status send_next(hardware *own) {
    AVPacket *packet = source_read(own->from);
    if (!packet)
        return gbt_decoder_flush(own->decoder);
    int result = av.av_bsf_send_packet(own->filter, packet);
    while (result >= 0 && (result = av.av_bsf_receive_packet(own->filter, packet)) >= 0) {
        if (packet->size)
            TRY(gbt_decoder_send(own->decoder, packet->data, (uint64_t)packet->size,
                                 packet->flags & AV_PKT_FLAG_DISCARD ? LEFT_OUT : packet->pts));
        av.av_packet_unref(packet);
    }
    if (result != AVERROR(EAGAIN))
        source_note_damage(own->from, av_text(result));
    return GBT_OK;
}

static gbt_status next(feed *self, gbt_video_frame *frame) {
    hardware *own = (hardware *)self;
    for (;;) {
        gbt_status status = gbt_decoder_receive(own->decoder, NULL, 0, frame);
        if (status == GBT_ERROR_DAMAGED) {
            source_note_damage(own->from, gbt_last_error()->message);
            return GBT_ERROR_CLOSED;
        }
        own->has_begun |= status == GBT_OK && !(frame->flags & GBT_VIDEO_FRAME_DAMAGED);
        if (status == GBT_ERROR_NEEDS_INPUT)
            TRY(send_next(own));
        else if (status == GBT_OK && (frame->timestamp == LEFT_OUT || !own->has_begun))
            drop_frame(own->hub, frame);
        else
            return status;
    }
}

static void close_feed(feed *self) {
    hardware *own = (hardware *)self;
    must(gbt_decoder_destroy(own->decoder));
    av.av_bsf_free(&own->filter);
    free(own);
}

feed *nvdec_feed(gbt_hub *hub, gbt_port *cuda, source *from, gbt_decoder_desc desc) {
    gbt_decoder *decoder;
    desc.codec = source_codec(from);
    if (gbt_decoder_create(cuda, &desc, &decoder) != GBT_OK)
        return NULL;
    hardware *own = allocate(sizeof *own);
    *own = (hardware){{next, close_feed}, hub, from, .decoder = decoder};
    const char *filter = desc.codec == GBT_CODEC_H264   ? "h264_mp4toannexb"
                         : desc.codec == GBT_CODEC_HEVC ? "hevc_mp4toannexb"
                                                        : "null";
    av_must(av.av_bsf_alloc(av.av_bsf_get_by_name(filter), &own->filter), "make a filter");
    av_must(av.avcodec_parameters_copy(own->filter->par_in, from->stream->codecpar),
            "copy the stream's header");
    av_must(av.av_bsf_init(own->filter), "read the stream's header");
    const AVCodecParameters *header =
        own->filter->par_out; /* the filter repeats it only before an IDR picture */
    if (desc.codec <= GBT_CODEC_HEVC && header->extradata_size > 0)
        must(gbt_decoder_send(decoder, header->extradata, (uint64_t)header->extradata_size, 0));
    return &own->base;
}
