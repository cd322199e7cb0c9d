/** @file
 * This header declares video decoders, which turn compressed packets into shared textures.
 *
 * A decoder works in its port's context and queue, whichever thread calls it. NVDEC owns the surfaces that it
 * decodes into, so each frame takes exactly one more pass on the device, which counts as a copy. A decoder is
 * destroyed with its hub. */
#ifndef GPUBATON_VIDEO_H
#define GPUBATON_VIDEO_H

#include <gpubaton/convert.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A decoder turns one stream of packets into frames. */
typedef struct gbt_decoder gbt_decoder;

/** A codec is one of the `GBT_CODEC_` constants below. */
typedef uint32_t gbt_codec;
enum {
    GBT_CODEC_NONE = 0, /**< The decoder takes no packets, and serves only gbt_decoder_copy_picture(). */
    GBT_CODEC_H264 = 1, /**< The packets are H.264, with start codes unless `extradata` says otherwise. */
    GBT_CODEC_HEVC = 2, /**< The packets are HEVC, with start codes unless `extradata` says otherwise. */
    GBT_CODEC_VP9 = 3,  /**< The packets are VP9 frames or superframes. */
    GBT_CODEC_AV1 = 4   /**< The packets are AV1 OBUs with their sizes, as in MP4, Matroska and IVF. */
};

/** Gives the name of a codec.
 *
 * @param codec is the codec to name.
 * @return The static text is "none", "h264", "hevc", "vp9", "av1" or "unknown".
 * @errors The call cannot fail.
 * @threads Any thread may call this.
 * @blocking The call never blocks. */
GBT_EXPORT const char *gbt_codec_name(gbt_codec codec);

/* ---- Pictures ---- */

/** A value of this type says how a picture's chroma is subsampled. */
typedef uint32_t gbt_chroma;
enum {
    GBT_CHROMA_420 = 0, /**< Chroma has half the width and height of luma, rounded up. */
    GBT_CHROMA_444 = 1, /**< Chroma has the same size as luma. */
    GBT_CHROMA_422 = 2  /**< Chroma has half the width of luma, rounded up, and the same height. */
};

/** This struct holds a picture's colour tags. A tag is 0 if it is missing, or if it is H.273's "unspecified".
 */
typedef struct gbt_colour {
    /** The picture uses this matrix. */
    gbt_matrix matrix;
    /** This field is 1 for full range, or 0 if 8-bit luma runs from 16 to 235. */
    uint32_t full_range;
    /** This is H.273's number for the primaries. The library never applies it. */
    uint32_t primaries;
    /** This is H.273's number for the transfer function. The library never applies it. */
    uint32_t transfer;
} gbt_colour;

/** This struct describes a decoded picture. */
typedef struct gbt_video_format {
    /** The picture has this width, after cropping. */
    uint32_t width;
    /** The picture has this height, after cropping. */
    uint32_t height;
    /** The picture has this subsampling. */
    gbt_chroma chroma;
    /** A sample has 8 to 16 bits, by default 8. A deeper sample lies in the top bits of two bytes. */
    uint32_t bit_depth;
    /** The picture has these colour tags. */
    gbt_colour colour;
    /** This field must be 0. */
    uint32_t reserved[4];
} gbt_video_format;

enum {
    GBT_MAX_VIDEO_PLANES = 3 /**< A picture has at most this many planes. */
};

/* ---- Decoders ---- */

/** A value of this type says which textures a decoder makes of each picture. */
typedef uint32_t gbt_video_output;
enum {
    /** The frame is one RGBA8 texture, made with the stream's matrix and range. Each chroma sample serves the
     * pixels that it covers, with no filter. */
    GBT_OUTPUT_RGBA8 = 0,
    /** The frame is made as for GBT_OUTPUT_RGBA8, and is one texture of 16-bit floats. */
    GBT_OUTPUT_RGBA16F = 1,
    /** A 4:2:0 frame is one NV12 or P010 texture. Any other frame is made as for GBT_OUTPUT_SEPARATE_PLANES.
     */
    GBT_OUTPUT_PLANES = 2,
    /** Each plane is a UNORM texture of its own. Luma is R8 or R16. Chroma is one RG8 or RG16 texture for
     * 4:2:0 and 4:2:2, and two more textures like luma's for 4:4:4. */
    GBT_OUTPUT_SEPARATE_PLANES = 3
};

enum {
    /** The decoder gives each frame as soon as the stream allows. By default it first decodes two more, which
     * gives more frames a second. */
    GBT_DECODER_LOW_LATENCY = 1 << 0,
    /** H.264 and HEVC packets may be cut anywhere. Each frame then comes one picture later, and its timestamp
     * is 0. */
    GBT_DECODER_BYTE_STREAM = 1 << 1
};

/** This descriptor holds the options of gbt_decoder_create(). */
typedef struct gbt_decoder_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds GBT_DECODER_LOW_LATENCY and GBT_DECODER_BYTE_STREAM. */
    uint32_t flags;
    /** The packets are of this codec. */
    gbt_codec codec;
    /** The decoder makes these textures. The default is GBT_OUTPUT_RGBA8. */
    gbt_video_output output;
    /** RGB is made with this matrix and range if the stream names no matrix. Give the container's tags, for
     * example. The default is BT.709 for a picture that is wider than 1024 or taller than 576, and otherwise
     * BT.601. */
    gbt_colour assumed;
    /** You may keep this many frames of the decoder's pool at once. The default is 8, and the most is 1024.
     */
    uint32_t frame_limit;
    /** At that limit, a call waits this long for another thread to destroy a frame. By default it does not
     * wait. */
    uint32_t timeout_ms;
    /** The pool's textures have these uses, and always GBT_USAGE_STORAGE. */
    gbt_usage usage;
    /** The pool's textures have these `GBT_RESOURCE_` flags. */
    uint32_t texture_flags;
    /** Messages use this name for the decoder and its textures. */
    const char *label;
    /** Only these ports and the decoder's port may use the textures. By default every port may. */
    gbt_port *const *ports;
    /** This is the length of `ports`. */
    uint32_t port_count;
    /** Ports of these APIs will attach later, and must be able to share the memory. The field is a mask of
     * GBT_API_BIT values. */
    uint32_t later_apis;
    /** This is the stream's header as its container has it, which FFmpeg calls extradata. H.264 and HEVC from
     * MP4 and Matroska need it. The library copies the bytes. */
    const void *extradata;
    /** This is the length of `extradata` in bytes, up to 1 MiB. */
    uint64_t extradata_size;
} gbt_decoder_desc;

/** Creates a decoder. Once its port is detached, every call on the decoder but gbt_decoder_destroy() gives
 * GBT_ERROR_STALE_HANDLE.
 *
 * @param port is a CUDA port. With GBT_CODEC_NONE, it may be any port on which gbt_convert_to_texture()
 *   works.
 * @param desc holds the options, or is NULL for a decoder with no codec.
 * @param decoder receives the new decoder.
 * @errors GBT_ERROR_UNSUPPORTED means that the card or the machine lacks what the message names.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_decoder_create(gbt_port *port, const gbt_decoder_desc *desc, gbt_decoder **decoder);

/** Destroys a decoder. Frames that you still have stay valid. If the call fails, the decoder still exists.
 *
 * @param decoder is the decoder to destroy. NULL is ignored.
 * @errors Only the common errors can occur.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call waits until the port has read NVDEC's surfaces. */
GBT_EXPORT gbt_status gbt_decoder_destroy(gbt_decoder *decoder);

/** Gives a decoder one packet, as a demuxer gives it. A packet holds a whole picture, headers, or both. The
 * library copies the bytes, and keeps them until gbt_decoder_receive() needs them.
 *
 * @param decoder is the decoder.
 * @param data holds the packet.
 * @param size is the packet's length in bytes.
 * @param timestamp comes back with the packet's picture, and may be in any unit.
 * @errors GBT_ERROR_CLOSED means that the decoder was flushed and has not been reset.
 *   GBT_ERROR_BAD_ARGUMENT means that the packet has lengths in place of start codes, and the decoder has no
 * extradata.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_decoder_send(gbt_decoder *decoder, const void *data, uint64_t size,
                                       int64_t timestamp);

/** Ends the stream, so that you can receive its last frames.
 *
 * @param decoder is the decoder.
 * @errors Only the common errors can occur.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_decoder_flush(gbt_decoder *decoder);

/** Makes a decoder forget its stream, with the stream's errors and the frames that were not received. To
 * seek, call this, and then send a key frame. Send the stream's headers before it, unless they are in the
 * extradata.
 *
 * @param decoder is the decoder.
 * @errors Only the common errors can occur.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_decoder_reset(gbt_decoder *decoder);

/** This struct describes one texture of a decoded frame. */
typedef struct gbt_video_texture {
    gbt_resource resource; /**< This is the texture. */
    gbt_format format;     /**< The texture has this format. */
    uint32_t width;        /**< The frame fills this many columns of the texture. */
    uint32_t height;       /**< The frame fills this many rows of the texture. */
    uint32_t reserved;     /**< This field must be 0. */
} gbt_video_texture;

enum {
    /** The picture may be wrong. It has errors, or is predicted from a picture that had errors or never came.
     */
    GBT_VIDEO_FRAME_DAMAGED = 1 << 0
};

/** This struct describes a decoded frame. */
typedef struct gbt_video_frame {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask may hold GBT_VIDEO_FRAME_DAMAGED. */
    uint32_t flags;
    /** This many frames came before this one, since the decoder was created or reset. */
    uint64_t number;
    /** The frame's packet had this timestamp. */
    int64_t timestamp;
    /** This is the picture's format, with the stream's own colour tags. */
    gbt_video_format format;
    /** These are the stream's tags, with the assumed matrix and range if the stream names no matrix. The
     * library makes RGB with them, and so should you. */
    gbt_colour colour;
    /** This many entries of `textures` are filled. */
    uint32_t texture_count;
    /** This field must be 0. */
    uint32_t reserved;
    /** These textures hold the frame. */
    gbt_video_texture textures[GBT_MAX_VIDEO_PLANES];
} gbt_video_frame;

/** Gives the next frame in display order. The frame is written on the decoder's port and released, so any
 * port can acquire it. If the call fails, the same frame stays the next one.
 *
 * With no targets, the textures come from the decoder's pool, and you return each with
 * gbt_resource_destroy(). A target of your own must be 2D, have GBT_USAGE_STORAGE, and be at least as large
 * as gbt_decoder_peek() says. It must have the format that the peek gives or, for RGB, any format with four
 * channels that are not integers. The decoder's port may hold the targets for writing.
 *
 * @param decoder is the decoder.
 * @param targets lists your own textures for the frame, or is NULL.
 * @param target_count is the length of `targets`.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors GBT_ERROR_NEEDS_INPUT asks for another packet or a flush. GBT_ERROR_CLOSED means that the flushed
 *   stream has ended, and GBT_ERROR_DAMAGED that it has ended and could not all be decoded. GBT_ERROR_BUSY or
 *   GBT_ERROR_TIMEOUT means that you have `frame_limit` frames. GBT_ERROR_UNSUPPORTED means that the card
 *   cannot decode the next picture. GBT_ERROR_INCOMPATIBLE_FORMAT means that the library cannot make RGB with
 *   the stream's matrix, or that a target has the wrong format, shape or usage. The errors of
 *   gbt_texture_create() and gbt_acquire() can occur too.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call waits until NVDEC has decoded the frame, which counts as a host wait. For a stream's
 *   first picture, and after a change of size, it waits for all of the CUDA context's work. The call also
 *   waits if other ports are still reading every texture that was returned to the pool. */
GBT_EXPORT gbt_status gbt_decoder_receive(gbt_decoder *decoder, const gbt_resource *targets,
                                          uint32_t target_count, gbt_video_frame *frame);

/** Describes the frame that gbt_decoder_receive() would give, and leaves it the next one.
 *
 * @param decoder is the decoder.
 * @param frame receives all of the description but the flags and the resources.
 * @errors The errors that gbt_decoder_receive() gives for the stream can occur.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call decodes as far as that frame, so it may block as gbt_decoder_receive() does. */
GBT_EXPORT gbt_status gbt_decoder_peek(gbt_decoder *decoder, gbt_video_frame *frame);

/* ---- Pictures from another decoder, and for an encoder ---- */

enum {
    /** A 4:2:0 or 4:2:2 picture has Cb and Cr in separate planes, as a 4:4:4 picture always has. */
    GBT_PICTURE_THREE_PLANES = 1 << 0,
    /** A sample of over 8 bits lies in the low bits of its two bytes. */
    GBT_PICTURE_LOW_BITS = 1 << 1
};

/** This descriptor names a Y'CbCr picture in GPU memory, as a decoder leaves it or an encoder takes it. */
typedef struct gbt_picture {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This mask holds GBT_PICTURE_THREE_PLANES and GBT_PICTURE_LOW_BITS. */
    uint32_t flags;
    /** The frame gets this timestamp. */
    int64_t timestamp;
    /** The picture has this size, depth and colour. */
    gbt_video_format format;
    /** The picture lies in this buffer, which needs GBT_USAGE_STORAGE. On a CUDA port this field may be 0. */
    gbt_resource buffer;
    /** These are the planes' offsets in the buffer: first Y, and then either Cb and Cr interleaved, or Cb and
     * Cr apart. With no buffer they are device addresses in the CUDA port's context, and you order that
     * memory's other uses on the port's stream. */
    uint64_t planes[GBT_MAX_VIDEO_PLANES];
    /** Each plane's rows lie this many bytes apart. Cb and Cr must have equal pitches. By default the rows
     * are packed. */
    uint64_t row_pitches[GBT_MAX_VIDEO_PLANES];
} gbt_picture;

/** Makes a frame of a picture that another decoder has decoded. The frame takes the same pass and the same
 * pool as a frame of gbt_decoder_receive().
 *
 * @param decoder is the decoder.
 * @param picture names the picture.
 * @param targets lists your own textures for the frame, or is NULL.
 * @param target_count is the length of `targets`.
 * @param frame receives the frame. Set its `struct_size` first.
 * @errors GBT_ERROR_BUSY or GBT_ERROR_TIMEOUT means that you have `frame_limit` frames.
 *   GBT_ERROR_INCOMPATIBLE_FORMAT means that the library cannot make RGB with the picture's matrix, or that a
 *   target has the wrong format, shape or usage. The errors of gbt_texture_create() and
 *   gbt_convert_to_texture() can occur too.
 * @threads Only one thread at a time may use the decoder and its port.
 * @blocking The call waits only for a texture of the pool, or where gbt_convert_to_texture() would block. */
GBT_EXPORT gbt_status gbt_decoder_copy_picture(gbt_decoder *decoder, const gbt_picture *picture,
                                               const gbt_resource *targets, uint32_t target_count,
                                               gbt_video_frame *frame);

/** Writes a texture as a Y'CbCr picture, such as NV12 or P010, for an encoder.
 *
 * An RGB texture is resized to the picture's size, and converted with the picture's matrix and range. If the
 * picture names no matrix, the call uses the one that a decoder assumes by default. Each chroma sample is the
 * mean of the pixels that it covers. An NV12 or P010 texture is copied unchanged, into a 4:2:0 picture of its
 * own size whose samples have as many bytes. The resources are held as in gbt_convert_from_texture().
 *
 * @param port is a port on which gbt_convert_from_texture() works.
 * @param texture has GBT_USAGE_STORAGE. The call reads its first level and layer.
 * @param picture names the memory to write.
 * @param flags may hold GBT_CONVERT_FLIP, for an OpenGL render, and GBT_CONVERT_ENCODE_SRGB, for linear
 * light.
 * @errors GBT_ERROR_INCOMPATIBLE_FORMAT means that the texture is neither RGB nor of the picture's own
 * layout, or that the library does not have the matrix. The errors of gbt_convert_from_texture() can occur
 * too.
 * @threads Only one thread at a time may use the port. An OpenGL port's context must be current.
 * @blocking The call blocks only where gbt_convert_from_texture() would. */
GBT_EXPORT gbt_status gbt_picture_write(gbt_port *port, gbt_resource texture, const gbt_picture *picture,
                                        uint32_t flags);

#ifdef __cplusplus
}
#endif
#endif
