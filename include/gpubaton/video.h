/* Video: compressed packets in, shared textures out.
 *
 * A decoder works in its port's context and queue, whichever thread calls, and each call is a use of that
 * port. NVDEC owns its surfaces, so a frame takes exactly one pass on the device, which counts as a copy. */
#ifndef GPUBATON_VIDEO_H
#define GPUBATON_VIDEO_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_decoder gbt_decoder;

typedef uint32_t gbt_codec;
enum {
    GBT_CODEC_NONE = 0, /* only for gbt_decoder_copy_picture */
    GBT_CODEC_H264 = 1, /* this and HEVC with start codes, as in Annex B */
    GBT_CODEC_HEVC = 2,
    GBT_CODEC_VP9 = 3,
    GBT_CODEC_AV1 = 4 /* OBUs with their sizes, as in MP4, Matroska and IVF */
};

/* "none", "h264", "hevc", "vp9" or "av1". */
GBT_EXPORT const char *gbt_codec_name(gbt_codec codec);

/* ---- What a picture is ---- */

typedef uint32_t gbt_chroma;
enum {
    GBT_CHROMA_420 = 0, /* half the width and height, rounded up */
    GBT_CHROMA_444 = 1
};

/* The numbers of ITU-T H.273, which FFmpeg uses too, but for the first and the last. */
typedef uint32_t gbt_matrix;
enum {
    GBT_MATRIX_UNTAGGED = 0,
    GBT_MATRIX_BT709 = 1,
    GBT_MATRIX_FCC = 4,
    GBT_MATRIX_BT601_625 = 5, /* the same matrix as the next */
    GBT_MATRIX_BT601 = 6,
    GBT_MATRIX_SMPTE240 = 7,
    GBT_MATRIX_BT2020 = 9,
    GBT_MATRIX_GBR = 256 /* H.273's 0: the planes are green, blue and red */
};

/* A tag that is missing is 0. H.273's 2, "unspecified", is taken for that. */
typedef struct gbt_colour {
    gbt_matrix matrix;
    uint32_t full_range; /* 0: luma runs from 16 to 235, in 8 bits */
    uint32_t primaries;  /* these two are H.273's numbers. They are passed on, and never applied. */
    uint32_t transfer;
} gbt_colour;

typedef struct gbt_video_format {
    uint32_t width; /* after cropping */
    uint32_t height;
    gbt_chroma chroma;
    uint32_t
        bit_depth; /* 8, 10 or 12; default 8. Past 8, a sample has two bytes, and lies in the top bits. */
    gbt_colour colour;
    uint32_t reserved[4];
} gbt_video_format;

enum {
    GBT_MAX_VIDEO_PLANES = 3
};

/* ---- Decoders ---- */

typedef uint32_t gbt_video_output;
enum {
    GBT_OUTPUT_RGBA8 =
        0, /* by the stream's matrix and range; a chroma sample serves the pixels that it covers */
    GBT_OUTPUT_RGBA16F = 1,
    GBT_OUTPUT_PLANES = 2, /* one NV12 or P010 texture; for 4:4:4, as below */
    /* R8 or R16 for luma. Then one RG8 or RG16 for 4:2:0, and two more like luma for 4:4:4. All are UNORM. */
    GBT_OUTPUT_SEPARATE_PLANES = 3
};

enum {
    /* Give each frame as soon as the stream allows. Otherwise two more are decoded first, which is faster. */
    GBT_DECODER_LOW_LATENCY = 1 << 0,
    /* H.264 and HEVC: packets may be cut anywhere. Frames come one later, and their timestamps are 0. */
    GBT_DECODER_BYTE_STREAM = 1 << 1
};

typedef struct gbt_decoder_desc {
    uint32_t struct_size;
    uint32_t flags; /* GBT_DECODER_* */
    gbt_codec codec;
    gbt_video_output output;
    /* The matrix and range for RGB where the stream names no matrix: a container's, say. By default BT.709
     * for more than 1024x576, else BT.601. */
    gbt_colour assumed;

    /* The pool: how many of its frames you may hold at once (default 8, at most 1024), and how long one more
     * waits for another thread to destroy one (default: not at all). */
    uint32_t frame_limit;
    uint32_t timeout_ms;
    /* For its textures, as in gbt_texture_desc. GBT_USAGE_STORAGE and the decoder's port are added. */
    gbt_usage usage;
    uint32_t texture_flags;
    const char *label;
    gbt_port *const *ports;
    uint32_t port_count;
    uint32_t later_apis;
} gbt_decoder_desc;

/* A codec needs a CUDA port; GBT_ERROR_UNSUPPORTED says what the card or the machine lacks. With
 * GBT_CODEC_NONE, any port on which gbt_convert_to_texture works will do. Once the port is detached, every
 * call but gbt_decoder_destroy is GBT_ERROR_STALE_HANDLE. */
GBT_EXPORT gbt_status gbt_decoder_create(gbt_port *port, const gbt_decoder_desc *desc, gbt_decoder **decoder);

/* Waits for the port to have read NVDEC's surfaces; if that fails, the decoder is still there.
 * Frames that you hold stay valid. A decoder also goes with its hub. NULL is ignored. */
GBT_EXPORT gbt_status gbt_decoder_destroy(gbt_decoder *decoder);

/* Takes one packet as a demuxer gives it: a whole picture, headers, or both. The bytes are copied, and wait
 * until gbt_decoder_receive needs them. The timestamp, in any unit, comes back with that picture. */
GBT_EXPORT gbt_status gbt_decoder_send(gbt_decoder *decoder, const void *data, uint64_t size,
                                       int64_t timestamp);

/* Ends the stream, so that its last frames can be received. A packet is then GBT_ERROR_CLOSED until a reset.
 */
GBT_EXPORT gbt_status gbt_decoder_flush(gbt_decoder *decoder);

/* Forgets the stream, with its errors and the frames that were not received. To seek, reset, then send the
 * stream's headers and a key frame. */
GBT_EXPORT gbt_status gbt_decoder_reset(gbt_decoder *decoder);

typedef struct gbt_video_texture {
    gbt_resource resource;
    gbt_format format;
    uint32_t width; /* that the frame fills */
    uint32_t height;
    uint32_t reserved;
} gbt_video_texture;

enum {
    /* The picture may be wrong: it has errors, or is predicted from one that has or that never came. */
    GBT_VIDEO_FRAME_DAMAGED = 1 << 0
};

typedef struct gbt_video_frame {
    uint32_t struct_size;
    uint32_t flags;  /* GBT_VIDEO_FRAME_* */
    uint64_t number; /* from 0 at creation and at each reset */
    int64_t timestamp;
    gbt_video_format format; /* with the stream's own tags */
    gbt_colour colour;       /* those, or what is assumed: for making RGB, here or by you */
    uint32_t texture_count;
    uint32_t reserved;
    gbt_video_texture textures[GBT_MAX_VIDEO_PLANES];
} gbt_video_frame;

/* Gives the next frame in display order, written on the port and released: acquire it anywhere. It blocks
 * until NVDEC has decoded that frame, which counts as a host wait.
 *
 * With no targets, the textures are the pool's, and you drop each with gbt_resource_destroy. Otherwise they
 * are the targets: 2D, with GBT_USAGE_STORAGE, at least as large as gbt_decoder_peek says, and of its formats
 * or, for RGB, of any with four channels that are not integers. The port may hold them for writing.
 *
 *   GBT_ERROR_NEEDS_INPUT          send a packet, or flush
 *   GBT_ERROR_CLOSED               the flushed stream has ended
 *   GBT_ERROR_DAMAGED              the same, but some of it could not be decoded
 *   GBT_ERROR_BUSY, _TIMEOUT       you hold frame_limit frames
 *   GBT_ERROR_UNSUPPORTED          the card cannot decode what comes next; the message names why
 *   GBT_ERROR_INCOMPATIBLE_FORMAT  there is no RGB of its matrix, or a target is of another format
 *
 * A frame that is refused stays the next one. */
GBT_EXPORT gbt_status gbt_decoder_receive(gbt_decoder *decoder, const gbt_resource *targets,
                                          uint32_t target_count, gbt_video_frame *frame);

/* Describes the frame that gbt_decoder_receive would give, but for its flags and resources. */
GBT_EXPORT gbt_status gbt_decoder_peek(gbt_decoder *decoder, gbt_video_frame *frame);

/* ---- Pictures that someone else decoded ---- */

enum {
    GBT_PICTURE_THREE_PLANES = 1 << 0, /* 4:2:0 with Cb and Cr apart, as 4:4:4 always has them */
    GBT_PICTURE_LOW_BITS = 1 << 1      /* a sample of 10 or 12 bits lies in the low bits of its two bytes */
};

typedef struct gbt_picture {
    uint32_t struct_size;
    uint32_t flags; /* GBT_PICTURE_* */
    int64_t timestamp;
    gbt_video_format format;
    /* With a buffer, which needs GBT_USAGE_STORAGE, the planes are offsets in it. Without, they are device
     * pointers of a CUDA port's context, whose other uses you order on the port's stream. */
    gbt_resource buffer;
    uint64_t planes[GBT_MAX_VIDEO_PLANES];      /* Y, then Cb and Cr in turns, or Cb, then Cr */
    uint64_t row_pitches[GBT_MAX_VIDEO_PLANES]; /* in bytes, and equal for Cb and Cr; default: packed */
} gbt_picture;

/* Makes a frame of the picture, as gbt_decoder_receive does of NVDEC's. */
GBT_EXPORT gbt_status gbt_decoder_copy_picture(gbt_decoder *decoder, const gbt_picture *picture,
                                               const gbt_resource *targets, uint32_t target_count,
                                               gbt_video_frame *frame);

#ifdef __cplusplus
}
#endif
#endif
