/* From packets to steps. NVDEC's parser sorts timestamps, and gives VP9's to hidden frames. So the parser is
 * given no timestamps, and each step carries the timestamp of its packet. */
#include "nvdec.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPARE_SURFACES = GBTI_NVDEC_AHEAD + GBTI_NVDEC_MAPPINGS,
    MOST_SPARE_STEPS = 64,
    PADDING = 64,
    IDR_SLICE = 5
};

/* With `bytes`, it has room for `size` of them there. */
static gbti_step *add_step(gbti_stream *stream, gbti_step_kind kind, size_t size, void **bytes) {
    if (!stream->spare_steps)
        stream->spare_steps = calloc(1, sizeof(gbti_step));
    gbti_step *step = stream->spare_steps;
    if (step && bytes)
        *bytes = gbti_scratch_reserve(&step->bytes, size);
    if (!step || (bytes && !*bytes)) {
        stream->lacks_memory = true;
        return NULL;
    }
    const gbti_packet *packet = stream->packet;
    stream->spare_steps = step->next;
    stream->pictures += kind != GBTI_BEGIN_SEQUENCE;
    step->next = NULL;
    step->kind = kind;
    step->timestamp = packet->timestamp;
    step->headers = *packet->headers;
    *stream->steps_end = step;
    stream->steps_end = &step->next;
    return step;
}

static void free_step(gbti_step *step) {
    free(step->bytes.data);
    free(step);
}

void gbti_nvdec_drop_step(gbti_stream *stream, gbti_step **link) {
    gbti_step *step = *link;
    *link = step->next;
    if (!*link)
        stream->steps_end = link;
    size_t spares = 0;
    for (const gbti_step *spare = stream->spare_steps; spare; spare = spare->next)
        spares++;
    if (spares == MOST_SPARE_STEPS) {
        free_step(step);
        return;
    }
    step->next = stream->spare_steps;
    stream->spare_steps = step;
}

/* The count never falls, so that a surface that the parser still has in mind stays within it. */
static int CUDAAPI on_sequence(void *user, CUVIDEOFORMAT *sequence) {
    gbti_stream *stream = user;
    gbti_step *step = add_step(stream, GBTI_BEGIN_SEQUENCE, 0, NULL);
    if (!step)
        return 0;
    uint32_t wanted = sequence->min_num_decode_surfaces + SPARE_SURFACES;
    wanted = wanted < GBTI_NVDEC_MOST_SURFACES ? wanted : GBTI_NVDEC_MOST_SURFACES;
    stream->surface_count = wanted > stream->surface_count ? wanted : stream->surface_count;
    step->of.sequence = *sequence;
    step->of.sequence.min_num_decode_surfaces = (unsigned char)stream->surface_count;
    return (int)stream->surface_count;
}

static bool is_surface(gbti_stream *stream, int index) {
    bool is_one = index >= 0 && (uint32_t)index < stream->surface_count;
    stream->faults += !is_one;
    stream->has_loss |= !is_one;
    return is_one;
}

static bool is_idr(const CUVIDPICPARAMS *picture) {
    const unsigned char *bits = picture->pBitstreamData;
    unsigned at = 0;
    while (at < picture->nBitstreamDataLen && !bits[at])
        at++;
    return at + 1 < picture->nBitstreamDataLen && (bits[at + 1] & 31) == IDR_SLICE;
}

static int CUDAAPI on_decode(void *user, CUVIDPICPARAMS *picture) {
    gbti_stream *stream = user;
    if (!is_surface(stream, picture->CurrPicIdx))
        return 1;
    if (!stream->pictures && stream->codec == GBT_CODEC_H264 && !is_idr(picture))
        stream->entry_surface = picture->CurrPicIdx;
    /* An AV1 tile has its end listed too. */
    size_t offsets = sizeof(unsigned) * picture->nNumSlices * (stream->codec == GBT_CODEC_AV1 ? 2 : 1);
    size_t size = picture->nBitstreamDataLen;
    void *copy;
    gbti_step *step = add_step(stream, GBTI_DECODE, offsets + size + PADDING, &copy);
    if (!step)
        return 0;
    unsigned char *bits = (unsigned char *)copy + offsets;
    if (offsets)
        memcpy(copy, picture->pSliceDataOffsets, offsets);
    if (size)
        memcpy(bits, picture->pBitstreamData, size);
    memset(bits + size, 0, PADDING);
    step->is_idr = stream->codec == GBT_CODEC_H264 && is_idr(picture);
    step->follows_loss = stream->has_loss;
    stream->has_loss = false;
    step->of.picture = *picture;
    step->of.picture.pSliceDataOffsets = copy;
    step->of.picture.pBitstreamData = bits;
    return 1;
}

/* What is shown before the entry is predicted from pictures that never came. In HEVC the parser drops those.
 */
static int CUDAAPI on_display(void *user, CUVIDPARSERDISPINFO *display) {
    gbti_stream *stream = user;
    if (!display || !is_surface(stream, display->picture_index) ||
        (stream->entry_surface >= 0 && stream->entry_surface != display->picture_index))
        return 1;
    stream->entry_surface = -1;
    gbti_step *step = add_step(stream, GBTI_DISPLAY, 0, NULL);
    if (step)
        step->of.display = *display;
    return step != NULL;
}

void gbti_nvdec_parser_close(gbti_stream *stream) {
    if (stream->parser)
        gbti_nvdec.DestroyVideoParser(stream->parser);
    stream->parser = NULL;
    *stream->steps_end = stream->spare_steps;
    for (gbti_step *next; stream->steps; stream->steps = next) {
        next = stream->steps->next;
        free_step(stream->steps);
    }
    stream->spare_steps = NULL;
    stream->steps_end = &stream->steps;
}

gbt_status gbti_nvdec_parser_open(gbti_stream *stream) {
    CUVIDPARSERPARAMS parameters = {.CodecType = gbti_nvdec_codec(stream->codec),
                                    .ulMaxNumDecodeSurfaces = 1,
                                    .ulErrorThreshold = 100, /* decode whatever there is of a picture */
                                    .pUserData = stream,
                                    .pfnSequenceCallback = on_sequence,
                                    .pfnDecodePicture = on_decode,
                                    .pfnDisplayPicture = on_display};
    CUvideoparser parser;
    gbti_nvdec_trace(stream, "makes a parser");
    GBTI_TRY(GBTI_NVDEC(CreateVideoParser, &parser, &parameters));
    gbti_nvdec_parser_close(stream);
    stream->parser = parser;
    stream->packets = stream->pictures = stream->faults = 0;
    stream->surface_count = 0;
    stream->entry_surface = -1;
    stream->lacks_memory = stream->has_ended = stream->has_loss = false;
    return GBT_OK;
}

gbt_status gbti_nvdec_parse(gbti_stream *stream, const gbti_packet *packet) {
    CUVIDSOURCEDATAPACKET given = {!packet->data                             ? CUVID_PKT_ENDOFSTREAM
                                   : stream->flags & GBT_DECODER_BYTE_STREAM ? 0
                                                                             : CUVID_PKT_ENDOFPICTURE,
                                   (tcu_ulong)packet->size, packet->data};
    uint64_t before = stream->pictures;
    stream->packet = packet;
    gbti_nvdec_trace(stream, "parses");
    CUresult result = stream->lacks_memory ? CUDA_SUCCESS : gbti_nvdec.ParseVideoData(stream->parser, &given);
    uint32_t depth = packet->headers->depth_of_444;
    if (depth && packet->data &&
        stream->pictures == before) /* it passes over those profiles, and we refuse them */
        on_sequence(stream, &(CUVIDEOFORMAT){.bit_depth_luma_minus8 = (unsigned char)(depth - 8),
                                             .chroma_format = cudaVideoChromaFormat_444});
    stream->packet = NULL;
    gbt_status status =
        stream->lacks_memory ? GBTI_NO_MEMORY() : gbti_cu_check_memory(result, "cuvidParseVideoData");
    if (status != GBT_OK) {
        stream->lacks_memory = true;
        gbti_error_append(", and a picture is lost; reset it");
        return status;
    }
    /* The parser passes over a packet that it cannot read without a word, as it does those before a key
     * frame. */
    bool is_unread =
        packet->data && before && stream->pictures == before && gbti_nvdec_shows_by_packet(stream);
    stream->faults += result != CUDA_SUCCESS || is_unread;
    stream->has_loss |= result != CUDA_SUCCESS || is_unread;
    stream->packets += packet->data != NULL;
    stream->has_ended = !packet->data;
    return GBT_OK;
}
