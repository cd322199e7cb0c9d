/* NVDEC. Its parser calls back for each picture to decode and to show, and cannot be paused, while a caller
 * may have nowhere to put a frame. So the callbacks only queue steps, which run when a frame is asked for. */
#pragma once

#include "cuda_backend.h"

#include <ffnvcodec/dynlink_nvcuvid.h>

#include "core/base/codecs.h"

/* clang-format off */
#define GBTI_NVDEC_FUNCTIONS(X) \
    X(CreateDecoder) X(CreateVideoParser) X(DecodePicture) X(DestroyDecoder) X(DestroyVideoParser) \
    X(GetDecodeStatus) X(GetDecoderCaps) X(MapVideoFrame64) X(ParseVideoData) X(UnmapVideoFrame64)
/* clang-format on */
#define GBTI_NVDEC_DECLARE(name) tcuvid##name *name; /* NOLINT(bugprone-macro-parentheses) */
extern struct gbti_nvdec_functions { GBTI_NVDEC_FUNCTIONS(GBTI_NVDEC_DECLARE) } gbti_nvdec;
#define GBTI_NVDEC(name, ...) gbti_cu_check(gbti_nvdec.name(__VA_ARGS__), "cuvid" #name)

enum {
    GBTI_NVDEC_MOST_SURFACES = 32,
    GBTI_NVDEC_MAPPINGS = 4,
    GBTI_NVDEC_AHEAD = 2 /* frames that are decoded beyond the one that is shown, to keep the engine busy */
};

typedef enum gbti_step_kind {
    GBTI_BEGIN_SEQUENCE,
    GBTI_DECODE,
    GBTI_DISPLAY
} gbti_step_kind;

typedef struct gbti_step {
    struct gbti_step *next;
    gbti_step_kind kind;
    int64_t timestamp; /* of the packet that caused it */
    gbti_headers headers;
    bool is_idr;       /* in H.264 */
    bool follows_loss; /* the parser has passed over something since the last picture */
    union {
        CUVIDEOFORMAT sequence; /* min_num_decode_surfaces is what the parser was told to use */
        CUVIDPICPARAMS picture; /* it points into `bytes` */
        CUVIDPARSERDISPINFO display;
    } of;
    gbti_scratch bytes;
} gbti_step;

/* What was last decoded into one of NVDEC's surfaces. */
typedef struct gbti_surface {
    bool is_valid;
    int64_t timestamp;
    gbt_video_format format;
    uint32_t left, top;
} gbti_surface;

/* Which pictures are predicted from one that is missing or has errors. Such a fault has a time: a picture's
 * own errors are at its time, and what is missing before it is one earlier. */
typedef struct gbti_damage {
    struct {
        uint64_t time;         /* rises by two with each picture that is decoded; 0 for no picture */
        uint64_t newest_fault; /* of those that it has or inherits; 0 for none */
        uint64_t mends;        /* from this picture on in display order, faults before that time are over */
        int order;             /* HEVC's picture order count */
        uint32_t
            unchecked; /* the surfaces, among its own and its ancestors', that NVDEC has not reported on */
    } surfaces[GBTI_NVDEC_MOST_SURFACES];
    uint64_t time, mended;
    uint64_t last_loss; /* in H.264, whose parser does not say which pictures use what is lost */
    int last_surface;
    int last_frame_num;                       /* of H.264's last reference picture */
    uint32_t parameter_sets, recovery_points; /* as of the last picture */
    struct {
        uint64_t time; /* 0 unless a recovery is under way */
        int start, length;
    } recovery;
} gbti_damage;

/* Unmapping is not known to wait for readers, so a picture stays mapped until `read` has passed. */
typedef struct gbti_mapping {
    unsigned long long pointer;
    unsigned pitch;
    int surface;
    CUevent read;
} gbti_mapping;

struct gbti_stream {
    gbt_port *port;
    gbti_context *context;
    uint64_t timeout_ns;
    gbt_codec codec;
    uint32_t flags;
    /* The parser's side. */
    CUvideoparser parser;
    const gbti_packet *packet; /* that is being parsed */
    gbti_step *steps, **steps_end, *spare_steps;
    uint64_t packets,
        pictures; /* since the last reset; a picture counts when it is decoded, and when it is shown */
    uint32_t surface_count;
    int entry_surface; /* of the picture that an open group of pictures was entered at, until it is shown;
                          else -1 */
    bool lacks_memory, has_ended, has_loss;
    uint64_t faults;
    /* The decoder's side. */
    CUvideodecoder decoder;
    CUVIDEOFORMAT sequence;
    bool has_references, lost_references;
    gbti_surface surfaces[GBTI_NVDEC_MOST_SURFACES];
    gbti_damage damage;
    gbti_mapping mappings[GBTI_NVDEC_MAPPINGS];
    uint64_t mapped, unmapped; /* counts, which index `mappings` */
    bool next_is_mapped;
};

static inline CUstream gbti_nvdec_queue(const gbti_stream *stream) {
    return ((const gbti_cu_port *)stream->port->native)->stream;
}

/* VP9 and AV1 show a frame in the packet that is timed for it, though they may have decoded it long before.
 */
static inline bool gbti_nvdec_shows_by_packet(const gbti_stream *stream) {
    return stream->codec == GBT_CODEC_VP9 || stream->codec == GBT_CODEC_AV1;
}

static inline void gbti_nvdec_trace(const gbti_stream *stream, const char *step) {
    gbti_cu_trace(stream->context, "NVDEC", step);
}

/* nvdec_support.c */
gbt_status gbti_nvdec_load(void);
cudaVideoCodec gbti_nvdec_codec(gbt_codec codec);
cudaVideoSurfaceFormat gbti_nvdec_surface_format(const CUVIDEOFORMAT *sequence);
/* In the context. With no sequence, whether the card has the codec at all. */
gbt_status gbti_nvdec_expect_support(const gbti_stream *stream, const CUVIDEOFORMAT *sequence);

/* nvdec_parser.c */
/* Replaces any parser that the stream has, and drops its steps. */
gbt_status gbti_nvdec_parser_open(gbti_stream *stream);
void gbti_nvdec_parser_close(gbti_stream *stream);
gbt_status gbti_nvdec_parse(gbti_stream *stream, const gbti_packet *packet);
void gbti_nvdec_drop_step(gbti_stream *stream, gbti_step **link);

/* nvdec_damage.c, which calls no driver */
/* For each picture, in the order of decoding. */
void gbti_damage_add(gbti_damage *damage, gbt_codec codec, const gbti_step *step);
/* Takes NVDEC's report on the picture in that surface. */
void gbti_damage_report(gbti_damage *damage, int surface, bool has_errors);
/* For each picture, in display order. */
bool gbti_damage_reaches(gbti_damage *damage, int surface);

/* nvdec_surfaces.c, all in the context */
gbt_status gbti_nvdec_begin_sequence(gbti_stream *stream, const CUVIDEOFORMAT *sequence);
gbt_status gbti_nvdec_decode(gbti_stream *stream, gbti_step *step);
gbt_status gbti_nvdec_map(gbti_stream *stream, const CUVIDPARSERDISPINFO *display, gbt_picture *picture,
                          bool *is_damaged);
/* The port has been given its reads of the last picture that was mapped. */
bool gbti_nvdec_mark_reads(gbti_stream *stream);
gbt_status gbti_nvdec_unmap_all(gbti_stream *stream);
void gbti_nvdec_destroy_decoder(gbti_stream *stream);
