#include "cli/play/recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NOMINAL_RATE = 30 /* Rate control and the last frame's length go by this. */
};

typedef struct encoder_choice {
    const char *name, *options;
} encoder_choice;

/* No encoder holds frames back, since a recording may be killed. */
static const encoder_choice h264[] = {{"h264_nvenc", "rc=vbr:cq=19:b=0:bf=0:delay=0"},
                                      {"libx264", "preset=veryfast:tune=zerolatency:crf=18"},
                                      {"libopenh264", "b=20M"},
                                      {0}};
static const encoder_choice vp9[] = {
    {"libvpx-vp9", "deadline=realtime:cpu-used=8:lag-in-frames=0:crf=24:b=0"}, {0}};

static const struct container {
    const char *suffix;
    const encoder_choice *encoders;
} containers[] = {{".mp4", h264}, {".mov", h264}, {".mkv", h264}, {".ts", h264}, {".webm", vp9}};

/* Each container takes the options that it knows, and so writes out what it has twice a second. */
static const char muxer_options[] =
    "movflags=empty_moov+default_base_moof:frag_duration=500000:cluster_time_limit=500:flush_packets=1";

static void stay_silent(void *object, int level, const char *format, va_list arguments) {
    (void)object, (void)level, (void)format, (void)arguments;
}

recording recording_open(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(containers); i++)
        if (strcmp(suffix, containers[i].suffix) == 0) {
            av_load();
            av.av_log_set_callback(stay_silent);
            return (recording){path, &containers[i], .frame = av_made(av.av_frame_alloc()),
                               .packet = av_made(av.av_packet_alloc()), .last_ms = -1};
        }
    die("cannot record to %s: the name must end in .mp4, .mov, .mkv, .ts or .webm", path);
}

static AVDictionary *parsed(const char *options) {
    AVDictionary *result = NULL;
    av_must(av.av_dict_parse_string(&result, options, "=", ":", 0), "set an option");
    return result;
}

static void must_write(const recording *self, int result) {
    if (result < 0)
        die("cannot write %s: %s", self->path, av_text(result));
}

/* Only trying tells whether the card has NVENC, and whether that takes the size. */
static void try_encoder(recording *self, const encoder_choice *choice) {
    const AVCodec *codec = av.avcodec_find_encoder_by_name(choice->name);
    if (!codec)
        return;
    AVCodecContext *made = self->encoder = av_made(av.avcodec_alloc_context3(codec));
    made->width = (int)FFALIGN(self->width, 2);
    made->height = (int)FFALIGN(self->height, 2);
    made->pix_fmt = AV_PIX_FMT_YUV420P;
    made->time_base = (AVRational){1, 1000};
    made->framerate = (AVRational){NOMINAL_RATE, 1};
    made->gop_size = 2 * NOMINAL_RATE;
    made->thread_count = 0;
    made->colorspace = AVCOL_SPC_BT709;
    made->color_primaries = AVCOL_PRI_BT709;
    made->color_trc = AVCOL_TRC_IEC61966_2_1;
    made->color_range = AVCOL_RANGE_MPEG;
    made->flags |= self->file->oformat->flags & AVFMT_GLOBALHEADER ? AV_CODEC_FLAG_GLOBAL_HEADER : 0;
    AVDictionary *options = parsed(choice->options);
    if (av.avcodec_open2(made, codec, &options) < 0)
        av.avcodec_free_context(&self->encoder);
    av.av_dict_free(&options);
}

static void begin(recording *self, const picture *first) {
    self->width = first->width;
    self->height = first->height;
    must_write(self, av.avformat_alloc_output_context2(&self->file, NULL, NULL, self->container->suffix));
    for (const encoder_choice *choice = self->container->encoders; choice->name && !self->encoder; choice++)
        try_encoder(self, choice);
    if (!self->encoder)
        die("this FFmpeg has no %s encoder that takes %ux%u",
            self->container->encoders == h264 ? "H.264" : "VP9", self->width, self->height);
    AVStream *stream = av_made(av.avformat_new_stream(self->file, NULL));
    stream->time_base = self->encoder->time_base;
    must_write(self, av.avcodec_parameters_from_context(stream->codecpar, self->encoder));
    size_t room = strlen(self->path) + sizeof "file:";
    char *address = allocate(room);
    snprintf(address, room, "file:%s", self->path);
    must_write(self, av.avio_open(&self->file->pb, address, AVIO_FLAG_WRITE));
    free(address);
    AVDictionary *options = parsed(muxer_options);
    must_write(self, av.avformat_write_header(self->file, &options));
    av.av_dict_free(&options);
}

/* With no frame, the encoder gives its last packets. */
static void encode(recording *self, const AVFrame *frame) {
    int result = av.avcodec_send_frame(self->encoder, frame);
    while (result >= 0 && (result = av.avcodec_receive_packet(self->encoder, self->packet)) == 0) {
        self->packet->duration = 1000 / NOMINAL_RATE;
        av.av_packet_rescale_ts(self->packet, self->encoder->time_base, self->file->streams[0]->time_base);
        must_write(self, av.av_write_frame(self->file, self->packet));
        av.av_packet_unref(self->packet);
    }
    if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
        av_must(result, "encode the video");
}

void recording_add(recording *self, const picture *image, double seconds) {
    char steps[FILTER_STEPS_SIZE];
    if (!self->file)
        begin(self, image);
    double scale = fmin((double)self->width / image->width, (double)self->height / image->height);
    /* The last row or column is repeated to make a side even, since black would bleed into its colour. */
    snprintf(
        steps, sizeof steps,
        "scale=%.0f:%.0f,format=rgba,pad=%d:%d:-1:-1,format=gbrp,fillborders=right=%u:bottom=%u:mode=smear,"
        "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,format="
        "yuv420p,",
        fmax(1, image->width * scale), fmax(1, image->height * scale), self->encoder->width,
        self->encoder->height, self->width % 2, self->height % 2);
    AVFrame *frame = self->frame;
    frame->format = AV_PIX_FMT_RGBA;
    frame->width = (int)image->width;
    frame->height = (int)image->height;
    frame->data[0] = image->pixels;
    frame->linesize[0] = 4 * frame->width;
    frame->pts = self->last_ms = FFMAX(self->last_ms + 1, llround(1000 * seconds));
    encode(self, filter_chain_apply(&self->filters, steps, frame));
}

void recording_close(recording *self) {
    if (self->file) {
        encode(self, NULL);
        must_write(self, av.av_write_trailer(self->file));
        must_write(self, av.avio_closep(&self->file->pb));
    }
    av.avformat_free_context(self->file);
    av.avcodec_free_context(&self->encoder);
    filter_chain_close(&self->filters);
    av.av_frame_free(&self->frame);
    av.av_packet_free(&self->packet);
}
