#include <stdlib.h>

#include "cli/play/feed.h"

/* The timestamp of a picture that an edit list leaves out. */
#define LEFT_OUT (INT64_MIN + 1)

typedef struct hardware {
    feed base;
    gbt_hub *hub;
    source *from;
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
    return gbt_decoder_send(own->decoder, packet->data, (uint64_t)packet->size,
                            packet->flags & AV_PKT_FLAG_DISCARD ? LEFT_OUT : packet->pts);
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
    free(own);
}

feed *nvdec_feed(gbt_hub *hub, gbt_port *cuda, source *from, gbt_decoder_desc desc) {
    gbt_decoder *decoder;
    desc.codec = source_codec(from);
    desc.extradata = from->stream->codecpar->extradata;
    desc.extradata_size = (uint64_t)from->stream->codecpar->extradata_size;
    if (gbt_decoder_create(cuda, &desc, &decoder) != GBT_OK)
        return NULL;
    hardware *own = allocate(sizeof *own);
    *own = (hardware){{next, close_feed}, hub, from, .decoder = decoder};
    return &own->base;
}
