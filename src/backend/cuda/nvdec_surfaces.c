/* NVDEC's decoder and its surfaces: decoding into them, and mapping them. */
#include "nvdec.h"

#include <string.h>

enum {
    MOST_H264_SLICES = 256 /* on driver 580; the capabilities do not tell */
};

/* NVDEC scales a picture whose target has another size, so that is the coded size, and we crop. */
static unsigned even(unsigned size) {
    return (size + 1) & ~1U;
}

static gbt_status unmap_oldest(gbti_stream *stream) {
    const gbti_mapping *oldest = &stream->mappings[stream->unmapped % GBTI_NVDEC_MAPPINGS];
    CUresult result = gbti_cu.cuEventQuery(oldest->read);
    if (result == CUDA_ERROR_NOT_READY)
        gbti_count_host_wait(stream->context->hub);
    for (uint64_t start = gbti_now_ns();
         result == CUDA_ERROR_NOT_READY &&
         (result = gbti_cu.cuEventQuery(oldest->read)) == CUDA_ERROR_NOT_READY;
         gbti_back_off(start))
        if (gbti_now_ns() - start >= stream->timeout_ns)
            return GBTI_FAIL(GBT_ERROR_TIMEOUT, "its port has not read an earlier frame within %llu ms",
                             (unsigned long long)(stream->timeout_ns / 1000000U));
    GBTI_TRY(gbti_cu_check(result, "cuEventQuery"));
    gbti_nvdec_trace(stream, "unmaps");
    stream->next_is_mapped &= ++stream->unmapped != stream->mapped;
    return GBTI_NVDEC(UnmapVideoFrame64, stream->decoder, oldest->pointer);
}

gbt_status gbti_nvdec_unmap_all(gbti_stream *stream) {
    while (stream->unmapped != stream->mapped)
        GBTI_TRY(unmap_oldest(stream));
    return GBT_OK;
}

/* Mapping copies from the surface on the port's stream, which may be behind. */
static gbt_status vacate(gbti_stream *stream, int surface) {
    for (uint64_t at = stream->unmapped; at < stream->mapped; at++)
        while (stream->mappings[at % GBTI_NVDEC_MAPPINGS].surface == surface && stream->unmapped <= at)
            GBTI_TRY(unmap_oldest(stream));
    return GBT_OK;
}

void gbti_nvdec_destroy_decoder(gbti_stream *stream) {
    if (!stream->decoder)
        return;
    gbti_nvdec_trace(stream, "destroys a decoder");
    for (; stream->unmapped != stream->mapped; stream->unmapped++)
        gbti_nvdec.UnmapVideoFrame64(stream->decoder,
                                     stream->mappings[stream->unmapped % GBTI_NVDEC_MAPPINGS].pointer);
    gbti_nvdec.DestroyDecoder(stream->decoder);
    stream->decoder = NULL;
    stream->lost_references = stream->has_references;
    memset(stream->surfaces, 0, sizeof stream->surfaces);
}

static bool can_go_on(const CUVIDEOFORMAT *old, const CUVIDEOFORMAT *now) {
    return old->coded_width == now->coded_width && old->coded_height == now->coded_height &&
           old->chroma_format == now->chroma_format &&
           old->bit_depth_luma_minus8 == now->bit_depth_luma_minus8 &&
           old->bit_depth_chroma_minus8 == now->bit_depth_chroma_minus8 &&
           old->min_num_decode_surfaces == now->min_num_decode_surfaces;
}

static gbt_status remake_decoder(gbti_stream *stream, const CUVIDEOFORMAT *sequence) {
    CUVIDDECODECREATEINFO info = {.ulWidth = sequence->coded_width,
                                  .ulHeight = sequence->coded_height,
                                  .ulNumDecodeSurfaces = sequence->min_num_decode_surfaces,
                                  .CodecType = gbti_nvdec_codec(stream->codec),
                                  .ChromaFormat = sequence->chroma_format,
                                  .ulCreationFlags = cudaVideoCreate_PreferCUVID,
                                  .bitDepthMinus8 = sequence->bit_depth_luma_minus8,
                                  .OutputFormat = gbti_nvdec_surface_format(sequence),
                                  .DeinterlaceMode = cudaVideoDeinterlaceMode_Weave,
                                  .ulTargetWidth = sequence->coded_width,
                                  .ulTargetHeight = sequence->coded_height,
                                  .ulNumOutputSurfaces = GBTI_NVDEC_MAPPINGS};
    GBTI_TRY(gbti_nvdec_unmap_all(stream));
    gbti_context_await_idle(
        stream->context, stream->timeout_ns); /* NVDEC would wait too, and block other threads meanwhile. */
    gbti_nvdec_destroy_decoder(stream);
    gbti_nvdec_trace(stream, "makes a decoder");
    CUvideodecoder decoder;
    GBTI_TRY(GBTI_NVDEC(CreateDecoder, &decoder, &info));
    stream->decoder = decoder;
    return GBT_OK;
}

gbt_status gbti_nvdec_begin_sequence(gbti_stream *stream, const CUVIDEOFORMAT *sequence) {
    const int left = sequence->display_area.left, right = sequence->display_area.right,
              top = sequence->display_area.top, bottom = sequence->display_area.bottom;
    bool needs_decoder = !stream->decoder || !can_go_on(&stream->sequence, sequence);
    if (needs_decoder) /* Each seek begins a sequence, and need not ask the card again. */
        GBTI_TRY(gbti_nvdec_expect_support(stream, sequence));
    if (left < 0 || left >= right || (unsigned)right > sequence->coded_width || top < 0 || top >= bottom ||
        (unsigned)bottom > sequence->coded_height)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the stream crops %ux%u to the box from (%d, %d) to (%d, %d)",
                         sequence->coded_width, sequence->coded_height, left, top, right, bottom);
    if (needs_decoder)
        GBTI_TRY(remake_decoder(stream, sequence));
    stream->sequence = *sequence;
    return GBT_OK;
}

static gbti_crop crop_of(const CUVIDEOFORMAT *sequence, const gbti_headers *headers) {
    gbti_crop parsed = {.left = (uint32_t)sequence->display_area.left,
                        .top = (uint32_t)sequence->display_area.top,
                        .right = (uint32_t)sequence->display_area.right,
                        .bottom = (uint32_t)sequence->display_area.bottom};
    for (const gbti_crop *crop = headers->crops; crop < headers->crops + GBTI_CROPS; crop++)
        if (crop->right == parsed.right && crop->bottom == parsed.bottom)
            return *crop;
    return parsed;
}

static gbti_surface describe(const gbti_stream *stream, const gbti_step *step) {
    const CUVIDEOFORMAT *sequence = &stream->sequence;
    gbti_crop crop = crop_of(sequence, &step->headers);
    gbt_chroma chroma = sequence->chroma_format == cudaVideoChromaFormat_444   ? GBT_CHROMA_444
                        : sequence->chroma_format == cudaVideoChromaFormat_422 ? GBT_CHROMA_422
                                                                               : GBT_CHROMA_420;
    gbt_matrix matrix = sequence->video_signal_description.matrix_coefficients;
    gbt_colour parsed = {.matrix = matrix ? matrix : GBT_MATRIX_GBR,
                         .full_range = sequence->video_signal_description.video_full_range_flag,
                         .primaries = sequence->video_signal_description.color_primaries,
                         .transfer = sequence->video_signal_description.transfer_characteristics};
    gbt_video_format format = {.width = crop.right - crop.left,
                               .height = crop.bottom - crop.top,
                               .chroma = chroma,
                               .bit_depth = 8U + sequence->bit_depth_luma_minus8,
                               .colour = gbti_nvdec_shows_by_packet(stream) ? step->headers.colour : parsed};
    return (gbti_surface){
        .is_valid = true, .timestamp = step->timestamp, .format = format, .left = crop.left, .top = crop.top};
}

gbt_status gbti_nvdec_decode(gbti_stream *stream, gbti_step *step) {
    CUVIDPICPARAMS *picture = &step->of.picture;
    gbti_surface *surface = &stream->surfaces[picture->CurrPicIdx];
    if (stream->lost_references && !picture->intra_pic_flag && gbti_nvdec_shows_by_packet(stream))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the size changes between key frames, to %ux%u",
                         stream->sequence.coded_width, stream->sequence.coded_height);
    GBTI_TRY(vacate(stream, picture->CurrPicIdx));
    if (stream->codec == GBT_CODEC_AV1)
        GBTI_TRY(vacate(stream, picture->CodecSpecific.av1.decodePicIdx));
    gbti_nvdec_trace(stream, "decodes");
    CUresult result = gbti_nvdec.DecodePicture(stream->decoder, picture);
    bool is_bad = result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_IMAGE;
    if (is_bad && stream->codec == GBT_CODEC_H264 && picture->nNumSlices > MOST_H264_SLICES)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "a picture has %u slices, and NVDEC on %s takes at most %d",
                         picture->nNumSlices, stream->context->device.name, MOST_H264_SLICES);
    if (!is_bad)
        GBTI_TRY(gbti_cu_check(result, "cuvidDecodePicture"));
    if (!picture->second_field)
        *surface = describe(stream, step);
    gbti_damage_add(&stream->damage, stream->codec, step);
    if (is_bad)
        gbti_damage_report(&stream->damage, picture->CurrPicIdx, true);
    surface->is_valid &= !is_bad;
    stream->faults += is_bad;
    stream->has_references = true;
    stream->lost_references = false;
    return GBT_OK;
}

static gbt_status map_next(gbti_stream *stream, const CUVIDPARSERDISPINFO *display) {
    CUVIDPROCPARAMS processing = {.progressive_frame = display->progressive_frame,
                                  .top_field_first = display->top_field_first,
                                  .unpaired_field = display->repeat_first_field < 0,
                                  .output_stream = gbti_nvdec_queue(stream)};
    gbti_mapping *mapping = &stream->mappings[stream->mapped % GBTI_NVDEC_MAPPINGS];
    if (stream->mapped - stream->unmapped == GBTI_NVDEC_MAPPINGS)
        GBTI_TRY(unmap_oldest(stream));
    GBTI_TRY(vacate(stream, display->picture_index)); /* VP9 and AV1 may show a surface twice */
    if (!mapping->read)
        GBTI_TRY(GBTI_CU(cuEventCreate, &mapping->read, CU_EVENT_DISABLE_TIMING));
    gbti_nvdec_trace(stream, "maps");
    gbti_count_host_wait(stream->context->hub); /* for the picture to be decoded */
    GBTI_TRY(GBTI_NVDEC(MapVideoFrame64, stream->decoder, display->picture_index, &mapping->pointer,
                        &mapping->pitch, &processing));
    mapping->surface = display->picture_index;
    stream->mapped++;
    stream->next_is_mapped = true;
    return GBT_OK;
}

static void find_planes(const gbti_stream *stream, const gbti_mapping *mapping, gbt_picture *picture) {
    const gbti_surface *surface = &stream->surfaces[mapping->surface];
    uint64_t sample = surface->format.bit_depth > 8 ? 2 : 1, pitch = mapping->pitch;
    bool is_444 = surface->format.chroma == GBT_CHROMA_444;
    for (uint32_t i = 0; i < (is_444 ? 3U : 2U); i++) {
        uint32_t top = i && surface->format.chroma == GBT_CHROMA_420 ? surface->top / 2 : surface->top;
        uint32_t left = i && !is_444 ? surface->left / 2 * 2 : surface->left;
        picture->planes[i] =
            mapping->pointer + pitch * (i * even(stream->sequence.coded_height) + top) + sample * left;
        picture->row_pitches[i] = pitch;
    }
}

/* What a picture is predicted from was decoded before it, though it may be shown later. */
static gbt_status check_pictures(gbti_stream *stream, int shown) {
    GBTI_EACH_SLOT (surface, stream->damage.surfaces[shown].unchecked | 1U << shown) {
        CUVIDGETDECODESTATUS outcome = {0}; /* not every codec has one */
        CUresult result = gbti_nvdec.GetDecodeStatus(stream->decoder, (int)surface, &outcome);
        if (result == CUDA_ERROR_OUT_OF_MEMORY)
            return gbti_cu_check(result, "cuvidGetDecodeStatus");
        bool has_errors =
            result == CUDA_SUCCESS && (outcome.decodeStatus == cuvidDecodeStatus_Error ||
                                       outcome.decodeStatus == cuvidDecodeStatus_Error_Concealed);
        stream->faults += has_errors;
        if (result != CUDA_SUCCESS || outcome.decodeStatus != cuvidDecodeStatus_InProgress)
            gbti_damage_report(&stream->damage, (int)surface, has_errors);
    }
    return GBT_OK;
}

gbt_status gbti_nvdec_map(gbti_stream *stream, const CUVIDPARSERDISPINFO *display, gbt_picture *picture,
                          bool *is_damaged) {
    GBTI_TRY(gbti_cu_expect_no_capture(gbti_nvdec_queue(stream)));
    if (!stream->next_is_mapped)
        GBTI_TRY(map_next(stream, display));
    find_planes(stream, &stream->mappings[(stream->mapped - 1) % GBTI_NVDEC_MAPPINGS], picture);
    gbt_status status = check_pictures(stream, display->picture_index);
    if (status != GBT_OK)
        gbti_nvdec_mark_reads(stream); /* the mapping's own copy is one */
    *is_damaged = gbti_damage_reaches(&stream->damage, display->picture_index);
    return status;
}

bool gbti_nvdec_mark_reads(gbti_stream *stream) {
    return gbti_cu.cuEventRecord(stream->mappings[(stream->mapped - 1) % GBTI_NVDEC_MAPPINGS].read,
                                 gbti_nvdec_queue(stream)) == CUDA_SUCCESS;
}
