/* A decoder's life and its public calls. */
#include "video/video.h"

#include <stdlib.h>

#include "core/base/scratch.h"
#include "core/memory/collect.h"
#include "core/state/child.h"
#include "core/state/discard.h"
#include "core/state/fork.h"
#include "core/state/port.h"
#include "core/sync/handoff.h"
#include "video/framing.h"

enum {
    LARGEST_PACKET = 1 << 30,
    STREAM_BYTES = 128 << 20 /* about what a decoder's surfaces take */
};

struct gbt_decoder {
    gbti_hub_child child;
    gbt_hub *hub;
    uint64_t port; /* its serial, as it may be detached first */
    gbti_context *context;
    const gbti_codec_ops *ops;
    gbti_stream *stream; /* NULL with no codec, and once the context has closed */
    gbti_headers headers;
    gbti_nal nal;
    gbti_framing framing;
    gbti_scratch packet; /* This holds the last packet that was given start codes. */
    bool has_begun;      /* A packet has been sent since the decoder was made or reset. */
    uint64_t next_number;
    bool flushed;
    gbti_output output;
};

static gbt_status blame(gbt_status status, const gbt_decoder *decoder) {
    if (status != GBT_OK)
        gbti_error_prefix("decoder '%s': ", decoder->output.label);
    return status;
}

static void close_stream(gbti_context *context, void *stream) {
    context->backend->codecs->close(stream);
}

static void context_closes(gbti_hub_child *child, gbti_context *context) {
    gbt_decoder *decoder = (gbt_decoder *)child;
    if (context != decoder->context || !decoder->stream)
        return;
    gbti_discard(context, close_stream, decoder->stream, STREAM_BYTES);
    decoder->stream = NULL;
}

static void free_decoder(gbti_hub_child *child) {
    gbt_decoder *decoder = (gbt_decoder *)child;
    context_closes(child, decoder->context);
    free(decoder->framing.headers);
    free(decoder->packet.data);
    free(decoder);
}

static gbt_status open_stream(gbt_decoder *decoder, gbt_port *port, const gbt_decoder_desc *desc) {
    const gbti_backend *backend = port->context->backend;
    GBTI_TRY(gbti_check_flags(desc->flags, GBT_DECODER_LOW_LATENCY | GBT_DECODER_BYTE_STREAM,
                              "gbt_decoder_desc.flags"));
    if (desc->codec > GBT_CODEC_AV1)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "codec %u is not a GBT_CODEC_*", desc->codec);
    if (desc->flags & GBT_DECODER_BYTE_STREAM && desc->codec != GBT_CODEC_H264 &&
        desc->codec != GBT_CODEC_HEVC)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "only H.264 and HEVC have a byte stream; send whole packets");
    if (backend->caps.is_host)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the host has no queue; make it on a device's port");
    if (!desc->codec)
        return GBT_OK;
    GBTI_TRY(gbti_framing_read(desc->codec, (gbti_bytes){desc->extradata, (size_t)desc->extradata_size},
                               &decoder->framing));
    if (desc->flags & GBT_DECODER_BYTE_STREAM && decoder->framing.length_size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the extradata says that the packets have lengths, so they are no byte stream");
    if (!backend->codecs)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "port '%s' is of %s, and NVDEC needs a CUDA port",
                         port->label, gbt_api_name(backend->api));
    GBTI_TRY(gbti_port_check(port));
    decoder->ops = backend->codecs;
    return decoder->ops->open(port, desc->codec, desc->flags, &decoder->stream);
}

gbt_status gbt_decoder_create(gbt_port *port, const gbt_decoder_desc *desc, gbt_decoder **decoder) {
    GBTI_REQUIRE(decoder);
    *decoder = NULL;
    GBTI_REQUIRE_IN_HUB(port);
    gbt_decoder_desc given;
    GBTI_TRY(gbti_desc_read_grown(&given, sizeof given, offsetof(gbt_decoder_desc, extradata), desc,
                                  "gbt_decoder_desc"));
    gbt_decoder *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    *made = (gbt_decoder){.child = {free_decoder, context_closes},
                          .hub = port->hub,
                          .port = port->serial,
                          .context = port->context};
    gbt_status status = gbti_output_open(port, &given, &made->output);
    if (status == GBT_OK)
        status = open_stream(made, port, &given);
    if (blame(status, made) != GBT_OK) {
        gbti_saved_error cause;
        gbti_error_save(&cause);
        gbti_output_close(&made->output);
        gbti_error_restore(&cause);
        free_decoder(&made->child);
        return status;
    }
    gbti_mutex_lock(&port->hub->structure_lock);
    gbti_child_add(port->hub, &made->child);
    gbti_mutex_unlock(&port->hub->structure_lock);
    *decoder = made;
    return GBT_OK;
}

gbt_status gbt_decoder_destroy(gbt_decoder *decoder) {
    if (!decoder)
        return GBT_OK;
    gbt_hub *hub = decoder->hub;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    gbt_status status = decoder->stream ? decoder->ops->settle(decoder->stream) : GBT_OK;
    if (status != GBT_OK && status != GBT_ERROR_DRIVER) /* a context that has failed reads no more */
        return blame(status, decoder);
    gbti_output_close(&decoder->output);
    gbti_child_destroy(hub, &decoder->child);
    return GBT_OK;
}

static gbt_status find_port(const gbt_decoder *decoder, gbt_port **port) {
    gbti_mutex_lock(&decoder->hub->lock);
    *port = gbti_port_by_serial_locked(decoder->hub, decoder->port);
    gbti_mutex_unlock(&decoder->hub->lock);
    return *port ? gbti_port_check(*port) : GBTI_FAIL(GBT_ERROR_STALE_HANDLE, "its port was detached");
}

static gbt_status expect_stream(const gbt_decoder *decoder, gbt_port **port) {
    GBTI_TRY(find_port(decoder, port));
    return decoder->stream ? GBT_OK
                           : GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                                       "it has no codec; use gbt_decoder_copy_picture, or name one");
}

/* The parser ends a picture when it has the unit after it, so a header counts only once that has been sent.
 */
static gbt_status send_byte_stream(gbt_decoder *decoder, const uint8_t *data, size_t size) {
    for (size_t at = 0, piece; at < size; at += piece) {
        gbti_headers before = decoder->headers;
        piece =
            gbti_nal_read(decoder->output.desc.codec, data + at, size - at, &decoder->nal, &decoder->headers);
        GBTI_TRY(decoder->ops->send(
            decoder->stream,
            &(gbti_packet){.data = data + at, .size = piece, .timestamp = 0, .headers = &before}));
    }
    return GBT_OK;
}

static void read_units(gbt_decoder *decoder, const uint8_t *data, size_t size) {
    gbt_codec codec = decoder->output.desc.codec;
    for (size_t at = 0; at < size;)
        at += gbti_nal_read(codec, data + at, size - at, &decoder->nal, &decoder->headers);
    gbti_nal_end(codec, &decoder->nal, &decoder->headers);
}

/* The packet of H.264 or HEVC has start codes. */
static gbt_status send_to_stream(gbt_decoder *decoder, gbti_bytes packet, int64_t timestamp) {
    gbt_codec codec = decoder->output.desc.codec;
    if (decoder->output.desc.flags & GBT_DECODER_BYTE_STREAM)
        return send_byte_stream(decoder, packet.data, packet.size);
    if (codec == GBT_CODEC_VP9 || codec == GBT_CODEC_AV1)
        gbti_tags_read(codec, packet.data, packet.size, &decoder->headers);
    else
        read_units(decoder, packet.data, packet.size);
    return decoder->ops->send(decoder->stream, &(gbti_packet){.data = packet.data,
                                                              .size = packet.size,
                                                              .timestamp = timestamp,
                                                              .headers = &decoder->headers});
}

/* A length from 256 to 511 looks like a start code. So a packet that reads both ways is taken as the
 * extradata says or, with none, is refused only at the start of a stream. */
static gbt_status give_start_codes(gbt_decoder *decoder, gbti_bytes *packet) {
    uint32_t length_size = decoder->framing.length_size;
    bool is_byte_stream = decoder->output.desc.flags & GBT_DECODER_BYTE_STREAM;
    if (!length_size) {
        bool is_suspect = !decoder->has_begun || (!is_byte_stream && !gbti_has_start_code(*packet));
        if (is_suspect && gbti_has_lengths(*packet, 4))
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "the packet has lengths in place of start codes, as in MP4 and Matroska; give "
                             "the container's extradata when you create the decoder");
        return GBT_OK;
    }
    if (gbti_has_start_code(*packet) && !gbti_has_lengths(*packet, length_size))
        return GBT_OK;
    size_t size = gbti_add_start_codes(*packet, length_size, NULL);
    if (!gbti_scratch_reserve(&decoder->packet, size))
        return GBT_ERROR_OUT_OF_MEMORY;
    *packet =
        (gbti_bytes){decoder->packet.data, gbti_add_start_codes(*packet, length_size, decoder->packet.data)};
    return GBT_OK;
}

static gbt_status send_packet(gbt_decoder *decoder, const void *data, uint64_t size, int64_t timestamp) {
    gbt_port *port;
    gbt_codec codec = decoder->output.desc.codec;
    gbti_bytes packet = {data, (size_t)size},
               headers = {decoder->framing.headers, decoder->framing.headers_size};
    GBTI_TRY(expect_stream(decoder, &port));
    if (!size || size > LARGEST_PACKET)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a packet has from 1 to %d bytes, not %llu", LARGEST_PACKET,
                         (unsigned long long)size);
    if (decoder->flushed)
        return GBTI_FAIL(GBT_ERROR_CLOSED, "it was flushed; call gbt_decoder_reset to begin another stream");
    if (codec == GBT_CODEC_H264 || codec == GBT_CODEC_HEVC)
        GBTI_TRY(give_start_codes(decoder, &packet));
    if (!decoder->has_begun && headers.size)
        GBTI_TRY(send_to_stream(decoder, headers, 0));
    decoder->has_begun = true;
    return packet.size ? send_to_stream(decoder, packet, timestamp) : GBT_OK;
}

gbt_status gbt_decoder_send(gbt_decoder *decoder, const void *data, uint64_t size, int64_t timestamp) {
    GBTI_REQUIRE_IN_HUB(decoder);
    GBTI_REQUIRE(data);
    return blame(send_packet(decoder, data, size, timestamp), decoder);
}

gbt_status gbt_decoder_flush(gbt_decoder *decoder) {
    GBTI_REQUIRE_IN_HUB(decoder);
    gbt_port *port;
    GBTI_TRY(blame(expect_stream(decoder, &port), decoder));
    if (!decoder->flushed)
        GBTI_TRY(blame(decoder->ops->send(decoder->stream, &(gbti_packet){.headers = &decoder->headers}),
                       decoder));
    decoder->flushed = true;
    return GBT_OK;
}

gbt_status gbt_decoder_reset(gbt_decoder *decoder) {
    GBTI_REQUIRE_IN_HUB(decoder);
    gbt_port *port;
    GBTI_TRY(blame(find_port(decoder, &port), decoder));
    if (decoder->stream)
        GBTI_TRY(blame(decoder->ops->reset(decoder->stream), decoder));
    decoder->headers = (gbti_headers){0};
    decoder->nal = (gbti_nal){0};
    decoder->next_number = 0;
    decoder->flushed = decoder->has_begun = false;
    return GBT_OK;
}

static gbt_status write_frame(gbt_video_frame *out, const gbt_video_frame *value) {
    return gbti_desc_write(out, value, sizeof *value, "gbt_video_frame");
}

/* Clears the caller's frame, which also shows that it can be written once a frame has been taken. */
static gbt_status begin_frame(const gbt_resource *targets, uint32_t target_count, gbt_video_frame *frame) {
    GBTI_TRY(write_frame(frame, &(gbt_video_frame){0}));
    return target_count && !targets ? GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`targets` is NULL") : GBT_OK;
}

static gbt_status peek(gbt_decoder *decoder, gbt_port **port, gbt_picture *picture) {
    GBTI_TRY(expect_stream(decoder, port));
    GBTI_TRY(decoder->ops->peek(decoder->stream, picture));
    picture->format.colour = gbti_colour_tidy(picture->format.colour);
    return GBT_OK;
}

gbt_status gbt_decoder_peek(gbt_decoder *decoder, gbt_video_frame *frame) {
    GBTI_REQUIRE_IN_HUB(decoder);
    GBTI_REQUIRE(frame);
    gbt_port *port;
    gbt_picture picture;
    gbt_video_frame next;
    GBTI_TRY(begin_frame(NULL, 0, frame));
    GBTI_TRY(blame(peek(decoder, &port, &picture), decoder));
    gbti_output_describe(&decoder->output, &picture, &next);
    next.number = decoder->next_number;
    return write_frame(frame, &next);
}

static gbt_status pass_mapped(gbt_decoder *decoder, gbt_port *port, gbt_picture *picture,
                              gbt_video_frame *frame) {
    bool is_damaged;
    GBTI_TRY(decoder->ops->map(decoder->stream, picture, &is_damaged));
    frame->flags = is_damaged ? GBT_VIDEO_FRAME_DAMAGED : 0;
    gbt_status status = gbti_video_pass(port, &decoder->output, picture, frame);
    return decoder->ops->unmap(decoder->stream, status == GBT_OK)
               ? status
               : gbti_handoff_drain_after_failure(port, NULL, status);
}

/* With no `given` picture, of the stream's next. */
static gbt_status make_frame(gbt_decoder *decoder, const gbt_picture *given, const gbt_resource *targets,
                             uint32_t target_count, gbt_video_frame *out) {
    gbt_port *port;
    gbt_picture picture;
    gbt_video_frame frame;
    GBTI_TRY(begin_frame(targets, target_count, out));
    if (given) {
        GBTI_TRY(find_port(decoder, &port));
        GBTI_TRY(gbti_desc_read(&picture, sizeof picture, given, "gbt_picture"));
        GBTI_TRY(gbti_picture_check(port, &picture));
    } else {
        GBTI_TRY(peek(decoder, &port, &picture));
    }
    gbti_output_describe(&decoder->output, &picture, &frame);
    GBTI_TRY(gbti_output_provide(&decoder->output, port, targets, target_count, &frame));
    gbt_status status = given ? gbti_video_pass(port, &decoder->output, &picture, &frame)
                              : pass_mapped(decoder, port, &picture, &frame);
    if (status != GBT_OK && !target_count)
        gbti_output_take_back(decoder->hub, &frame);
    GBTI_TRY(status);
    frame.number = decoder->next_number++;
    return write_frame(out, &frame);
}

gbt_status gbt_decoder_receive(gbt_decoder *decoder, const gbt_resource *targets, uint32_t target_count,
                               gbt_video_frame *frame) {
    GBTI_REQUIRE_IN_HUB(decoder);
    GBTI_REQUIRE(frame);
    return blame(make_frame(decoder, NULL, targets, target_count, frame), decoder);
}

gbt_status gbt_decoder_copy_picture(gbt_decoder *decoder, const gbt_picture *picture,
                                    const gbt_resource *targets, uint32_t target_count,
                                    gbt_video_frame *frame) {
    GBTI_REQUIRE_IN_HUB(decoder);
    GBTI_REQUIRE(picture);
    GBTI_REQUIRE(frame);
    return blame(make_frame(decoder, picture, targets, target_count, frame), decoder);
}
