#include "cli/play/decoding.h"

decoding decoding_open(source *from) {
    const AVCodecParameters *parameters = from->stream->codecpar;
    const AVCodec *codec = av.avcodec_find_decoder(parameters->codec_id);
    if (!codec)
        die("FFmpeg has no decoder for the codec of %s, %s", from->path,
            av.avcodec_get_name(parameters->codec_id));
    decoding made = {from, av_made(av.avcodec_alloc_context3(codec)), av_made(av.av_frame_alloc())};
    av_must(av.avcodec_parameters_to_context(made.codec, parameters), "copy the stream's header");
    /* On threads, H.264 may give out a frame before it has marked the frame's damage. */
    made.codec->thread_count = codec->id == AV_CODEC_ID_H264 || from->is_picture ? 1 : 0;
    made.codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* crop exactly */
    /* Most decoders hide damage without a word. H.264 marks it, and TIFF would take any unknown tag for it.
     */
    if (codec->id != AV_CODEC_ID_H264 && codec->id != AV_CODEC_ID_TIFF)
        made.codec->err_recognition |= AV_EF_EXPLODE;
    av_must(av.avcodec_open2(made.codec, codec, NULL), "open its decoder");
    return made;
}

AVFrame *decoding_next(decoding *self) {
    for (;;) {
        int result = av.avcodec_receive_frame(self->codec, self->frame);
        if (result == 0 && (self->frame->decode_error_flags || self->frame->flags & AV_FRAME_FLAG_CORRUPT))
            source_note_damage(self->from, "a picture has errors");
        if (result == 0 || result == AVERROR_EOF)
            return result ? NULL : self->frame;
        if (result == AVERROR(EAGAIN))
            result = av.avcodec_send_packet(self->codec, source_read(self->from));
        if (result == AVERROR(ENOMEM) || result == AVERROR(ENOSYS))
            av_must(result, "decode the video");
        if (result < 0)
            source_note_damage(self->from, av_text(result));
    }
}

void decoding_close(decoding *self) {
    av.av_frame_free(&self->frame);
    av.avcodec_free_context(&self->codec);
}
