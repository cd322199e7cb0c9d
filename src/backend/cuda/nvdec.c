/* NVDEC's table: it enters the port's context, and runs the steps in order. */
#include "nvdec.h"

#include <stdlib.h>
#include <string.h>

static void close_stream(gbti_stream *stream) {
    gbti_cu_scope scope;
    bool entered = gbti_cu_enter_to_free(stream->context, &scope);
    gbti_nvdec_parser_close(stream);
    if (entered) {
        gbti_nvdec_destroy_decoder(stream);
        for (size_t i = 0; i < GBTI_NVDEC_MAPPINGS; i++)
            if (stream->mappings[i].read)
                gbti_cu.cuEventDestroy(stream->mappings[i].read);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(stream);
}

static gbt_status start(gbti_stream *stream) {
    GBTI_TRY(gbti_nvdec_expect_support(stream, NULL));
    return gbti_nvdec_parser_open(stream);
}

static gbt_status start_in_context(gbti_stream *stream) {
    GBTI_CU_RETURN_IN(stream->context, start(stream));
}

static gbt_status open_stream(gbt_port *port, gbt_codec codec, uint32_t flags, gbti_stream **stream) {
    GBTI_TRY(gbti_nvdec_load());
    gbti_stream *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    *made = (gbti_stream){.port = port,
                          .context = port->context,
                          .timeout_ns = port->timeout_ns,
                          .codec = codec,
                          .flags = flags,
                          .steps_end = &made->steps};
    gbt_status status = start_in_context(made);
    if (status == GBT_OK)
        *stream = made;
    else
        close_stream(made);
    return status;
}

static gbt_status settle(gbti_stream *stream) {
    if (stream->context->gone)
        return GBT_OK;
    GBTI_CU_RETURN_IN(stream->context, gbti_nvdec_unmap_all(stream));
}

static gbt_status send_packet(gbti_stream *stream, const gbti_packet *packet) {
    GBTI_CU_RETURN_IN(stream->context, gbti_nvdec_parse(stream, packet));
}

/* The decoder is kept, since making one takes tens of milliseconds. */
static gbt_status start_again(gbti_stream *stream) {
    GBTI_TRY(gbti_nvdec_parser_open(stream));
    memset(stream->surfaces, 0, sizeof stream->surfaces);
    stream->damage = (gbti_damage){0};
    stream->has_references = stream->lost_references = stream->next_is_mapped = false;
    return GBT_OK;
}

static gbt_status reset(gbti_stream *stream) {
    GBTI_CU_RETURN_IN(stream->context, start_again(stream));
}

static uint64_t bit_of(int surface) {
    return surface >= 0 && surface < GBTI_NVDEC_MOST_SURFACES ? (uint64_t)1 << surface : 0;
}

/* The surfaces whose pictures the step would spoil. With film grain, AV1 writes two. */
static uint64_t spoiled_by(const gbti_stream *stream, const gbti_step *step) {
    const CUVIDPICPARAMS *picture = &step->of.picture;
    if (step->kind == GBTI_BEGIN_SEQUENCE)
        return UINT64_MAX;
    return bit_of(picture->CurrPicIdx) |
           (stream->codec == GBT_CODEC_AV1 ? bit_of(picture->CodecSpecific.av1.decodePicIdx) : 0);
}

/* Runs steps, past those that show a frame, until enough frames wait or one would be spoiled. Either gives
 * GBT_OK, with a frame first. A step that fails stays, and is reported once the frames before it are gone. */
static gbt_status run_steps(gbti_stream *stream) {
    uint64_t waiting = 0;
    uint32_t frames = 0;
    for (gbti_step **link = &stream->steps; *link;) {
        gbti_step *step = *link;
        if (step->kind == GBTI_DISPLAY && stream->surfaces[step->of.display.picture_index].is_valid) {
            if (++frames > GBTI_NVDEC_AHEAD)
                return GBT_OK;
            waiting |= bit_of(step->of.display.picture_index);
            link = &step->next;
            continue;
        }
        gbt_status status = GBT_OK;
        if (step->kind == GBTI_DISPLAY)
            stream->faults++;
        else if (waiting & spoiled_by(stream, step))
            return GBT_OK;
        else
            status = step->kind == GBTI_DECODE ? gbti_nvdec_decode(stream, step)
                                               : gbti_nvdec_begin_sequence(stream, &step->of.sequence);
        if (status != GBT_OK)
            return frames ? GBT_OK : status;
        gbti_nvdec_drop_step(stream, link);
    }
    if (frames && (stream->has_ended || stream->flags & GBT_DECODER_LOW_LATENCY))
        return GBT_OK;
    if (!stream->has_ended)
        return GBTI_FAIL(GBT_ERROR_NEEDS_INPUT, "it needs another packet, or gbt_decoder_flush");
    if (stream->packets && !stream->pictures)
        return GBTI_FAIL(GBT_ERROR_DAMAGED, "it found no picture; a stream of %s needs %s",
                         gbt_codec_name(stream->codec),
                         gbti_nvdec_shows_by_packet(stream)
                             ? "a key frame, and a profile that NVDEC has"
                             : "its parameter sets, a key frame, and start codes in place of MP4's lengths");
    return stream->faults ? GBTI_FAIL(GBT_ERROR_DAMAGED, "the stream has ended, and some of it was damaged")
                          : GBTI_FAIL(GBT_ERROR_CLOSED, "the stream has ended");
}

static gbt_status describe_next(gbti_stream *stream, gbt_picture *picture) {
    GBTI_TRY(gbti_cu_expect_no_capture(gbti_nvdec_queue(stream)));
    GBTI_TRY(run_steps(stream));
    const gbti_surface *surface = &stream->surfaces[stream->steps->of.display.picture_index];
    *picture = (gbt_picture){.timestamp = gbti_nvdec_shows_by_packet(stream) ? stream->steps->timestamp
                                                                             : surface->timestamp,
                             .format = surface->format};
    return GBT_OK;
}

static gbt_status peek(gbti_stream *stream, gbt_picture *picture) {
    GBTI_CU_RETURN_IN(stream->context, describe_next(stream, picture));
}

static gbt_status map(gbti_stream *stream, gbt_picture *picture, bool *is_damaged) {
    GBTI_CU_RETURN_IN(stream->context,
                      gbti_nvdec_map(stream, &stream->steps->of.display, picture, is_damaged));
}

static bool unmap(gbti_stream *stream, bool was_taken) {
    gbti_cu_scope scope;
    bool is_marked = false;
    if (gbti_cu_enter_to_free(stream->context, &scope)) {
        gbti_nvdec_trace(stream, was_taken ? "has passed a frame on" : "keeps a frame");
        is_marked = gbti_nvdec_mark_reads(stream);
        gbti_cu_leave(&scope, GBT_OK);
    }
    if (was_taken) {
        stream->next_is_mapped = false;
        gbti_nvdec_drop_step(stream, &stream->steps);
    }
    return is_marked;
}

const gbti_codec_ops gbti_cu_codec_ops = {.open = open_stream,
                                          .settle = settle,
                                          .close = close_stream,
                                          .send = send_packet,
                                          .reset = reset,
                                          .peek = peek,
                                          .map = map,
                                          .unmap = unmap};
