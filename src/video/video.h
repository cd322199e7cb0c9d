/* Shared by the files of the video private device. */
#pragma once

#include "convert/coding.h"
#include "core/base/codecs.h"
#include "core/state/objects.h"

/* ---- picture.c ---- */

typedef struct gbti_plane {
    uint32_t width, height;
    uint32_t samples; /* in a pixel */
} gbti_plane;

static inline uint32_t gbti_sample_size(const gbt_video_format *format) {
    return format->bit_depth > 8 ? 2 : 1;
}

static inline bool gbti_picture_is_interleaved(const gbt_picture *picture) {
    return picture->format.chroma != GBT_CHROMA_444 && !(picture->flags & GBT_PICTURE_THREE_PLANES);
}

gbti_plane gbti_picture_plane(const gbt_picture *picture, uint32_t plane);
/* The result holds the GBTI_VIDEO_ flags for the picture's subsampling. */
uint32_t gbti_picture_halving(const gbt_picture *picture);
/* The descriptor has all of the picture's side but the channels. A chroma plane's channels are Cb and Cr. */
gbt_convert_desc gbti_picture_describe_plane(const gbt_picture *picture, uint32_t plane);
/* Checks a picture of the caller's, with its memory, and fills in the defaults. */
gbt_status gbti_picture_check(gbt_port *port, gbt_picture *picture);

/* ---- colour.c ---- */

/* Takes "unspecified" for untagged. */
gbt_colour gbti_colour_tidy(gbt_colour colour);
/* The format's tags, or what is assumed in their place. */
gbt_colour gbti_colour_resolve(const gbt_video_format *format, const gbt_colour *assumed);
gbt_status gbti_colour_check_matrix(gbt_matrix matrix);
/* What makes RGB of samples that are read as 0 to 1, by a matrix that was checked. */
void gbti_colour_plan(const gbt_picture *picture, gbt_colour colour, float scale[3], float bias[3],
                      gbti_chroma *chroma);

/* ---- tags.c ---- */

/* Reads the tags of a VP9 key frame or an AV1 sequence header. Leaves `headers` alone if the packet has none.
 */
void gbti_tags_read(gbt_codec codec, const uint8_t *data, size_t size, gbti_headers *headers);

/* ---- nal.c ---- */

/* A unit of an H.264 or HEVC stream, which may be cut between two packets. */
typedef struct gbti_nal {
    uint32_t recent; /* the stream's last bytes */
    enum {
        GBTI_NAL_OTHER,
        GBTI_NAL_PARAMETER_SET,
        GBTI_NAL_SEI
    } kind;
    uint32_t size;
    uint8_t bytes[2048];
} gbti_nal;

/* Reads on until a unit that `headers` takes in has ended. Gives the number of bytes that it read. */
size_t gbti_nal_read(gbt_codec codec, const uint8_t *data, size_t size, gbti_nal *nal, gbti_headers *headers);
/* The unit ends with its packet. */
void gbti_nal_end(gbt_codec codec, gbti_nal *nal, gbti_headers *headers);

/* ---- output.c ---- */

/* Where frames go. */
typedef struct gbti_output {
    gbt_decoder_desc desc; /* with no pointers */
    char label[GBTI_LABEL_SIZE];
    uint64_t ports[GBT_MAX_PORTS]; /* serials */
    gbt_pool *pools[GBT_MAX_VIDEO_PLANES];
    gbt_video_texture last[GBT_MAX_VIDEO_PLANES]; /* what each pool last gave */
} gbti_output;

gbt_status gbti_output_open(gbt_port *port, const gbt_decoder_desc *desc, gbti_output *output);
void gbti_output_close(gbti_output *output);
/* Fills in all of the frame but its number, flags and resources. */
void gbti_output_describe(const gbti_output *output, const gbt_picture *picture, gbt_video_frame *frame);
/* Gives the frame the targets or, with none, textures of the pool. */
gbt_status gbti_output_provide(gbti_output *output, gbt_port *port, const gbt_resource *targets,
                               uint32_t target_count, gbt_video_frame *frame);
/* Returns the frame's textures to the pool, and leaves the last error alone. */
void gbti_output_take_back(gbt_hub *hub, const gbt_video_frame *frame);

static inline bool gbti_output_is_rgb(const gbti_output *output) {
    return output->desc.output <= GBT_OUTPUT_RGBA16F;
}

/* ---- pass.c ---- */

/* Enqueues the one pass from the picture to the frame's textures. */
gbt_status gbti_video_pass(gbt_port *port, const gbti_output *output, const gbt_picture *picture,
                           const gbt_video_frame *frame);
