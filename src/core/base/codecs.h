/* The part of a backend that decodes video. */
#pragma once

#include <gpubaton/video.h>

#include "core/base/backend.h"
#include "core/base/reference_set.h"

typedef struct gbti_crop {
    uint32_t left, top, right, bottom;
} gbti_crop;

enum {
    GBTI_CROPS = 8
};

/* What the stream's headers have said so far, where a decoder's own reading is not to be trusted. */
typedef struct gbti_headers {
    gbt_colour colour;           /* of VP9 and AV1 */
    uint32_t depth_of_444;       /* of VP9 that is not 4:2:0; else 0 */
    gbti_crop crops[GBTI_CROPS]; /* of H.264 and HEVC, newest first; a picture's is known by its far corner */
    /* The next two are also theirs, and count from the stream's start. */
    uint32_t parameter_sets, recovery_points;
    int32_t recovery_length; /* of the last: in reference frames for H.264, and in picture order for HEVC */
    /* These are of HEVC's last sequence parameter set. The count is 0 if slices may mean another one. */
    uint32_t sequence_id, reference_set_count;
    gbti_reference_set reference_sets[GBTI_MOST_REFERENCE_SETS];
} gbti_headers;

typedef struct gbti_packet {
    const void *data; /* NULL ends the stream */
    size_t size;
    int64_t timestamp;
    const gbti_headers *headers;
} gbti_packet;

typedef struct gbti_stream gbti_stream;

/* A stream keeps its port, but `settle` and `close` need only the context. */
struct gbti_codec_ops {
    gbt_status (*open)(gbt_port *port, gbt_codec codec, uint32_t flags, gbti_stream **stream);
    /* Waits until the port has read every picture that was mapped. */
    gbt_status (*settle)(gbti_stream *stream);
    void (*close)(gbti_stream *stream);
    gbt_status (*send)(gbti_stream *stream, const gbti_packet *packet);
    gbt_status (*reset)(gbti_stream *stream);
    /* Gives the next picture's format and timestamp, or why there is none, as gbt_decoder_receive does. */
    gbt_status (*peek)(gbti_stream *stream, gbt_picture *picture);
    /* Adds that picture's planes, for work that the port is given before `unmap`. */
    gbt_status (*map)(gbti_stream *stream, gbt_picture *picture, bool *is_damaged);
    /* Unless it was taken, the picture stays the next one. Leaves the last error alone. False if it could not
     * mark the end of the port's reads, which the caller must then wait for. */
    bool (*unmap)(gbti_stream *stream, bool was_taken);
};
