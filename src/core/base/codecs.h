/* This file declares the part of a backend that decodes video. */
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

/* This struct holds what the stream's headers have said, where a decoder's own reading is unreliable. */
typedef struct gbti_headers {
    gbt_colour colour;     /* This is read for VP9 and AV1. */
    uint32_t depth_of_444; /* This is the bit depth of VP9 that is not 4:2:0, and otherwise 0. */
    /* H.264 and HEVC crops are kept newest first. A picture's crop is found by its right and bottom edges. */
    gbti_crop crops[GBTI_CROPS];
    /* These two are also for H.264 and HEVC, and count from the stream's start. */
    uint32_t parameter_sets, recovery_points;
    /* The last recovery point's length is in reference frames for H.264, and in picture order for HEVC. */
    int32_t recovery_length;
    /* These fields come from HEVC's last sequence parameter set. The count is 0 if slices may refer to
     * another parameter set. */
    uint32_t sequence_id, reference_set_count;
    gbti_reference_set reference_sets[GBTI_MOST_REFERENCE_SETS];
} gbti_headers;

typedef struct gbti_packet {
    const void *data; /* NULL ends the stream. */
    size_t size;
    int64_t timestamp;
    const gbti_headers *headers;
} gbti_packet;

typedef struct gbti_stream gbti_stream;

/* A stream keeps its port, but `settle` and `close` need only the context. */
struct gbti_codec_ops {
    gbt_status (*open)(gbt_port *port, gbt_codec codec, uint32_t flags, gbti_stream **stream);
    /* This function waits until the port has read every picture that was mapped. */
    gbt_status (*settle)(gbti_stream *stream);
    void (*close)(gbti_stream *stream);
    gbt_status (*send)(gbti_stream *stream, const gbti_packet *packet);
    gbt_status (*reset)(gbti_stream *stream);
    /* This function gives the next picture's format and timestamp, or fails as gbt_decoder_receive does. */
    gbt_status (*peek)(gbti_stream *stream, gbt_picture *picture);
    /* This function adds the next picture's planes, for work that is enqueued before `unmap`. */
    gbt_status (*map)(gbti_stream *stream, gbt_picture *picture, bool *is_damaged);
    /* Unless `was_taken`, the picture stays the next one. The last error is left alone. False means that the
     * end of the port's reads could not be marked, so the caller must wait for those reads. */
    bool (*unmap)(gbti_stream *stream, bool was_taken);
};
