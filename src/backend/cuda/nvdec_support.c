/* Loads NVDEC's library, and asks what the card can decode. */
#include "nvdec.h"

#define LIBRARY GBTI_LIBRARY("libnvcuvid.so.1", "nvcuvid.dll")

struct gbti_nvdec_functions gbti_nvdec;
static bool is_there;
static const char *missing;

static void load_once(void) {
    void *library = gbti_library_open(LIBRARY);
    is_there = library;
    if (!library)
        return;
#define LOAD(name)                                                                   \
    gbti_nvdec.name = (tcuvid##name *)gbti_library_function(library, "cuvid" #name); \
    missing = gbti_nvdec.name ? missing : "cuvid" #name;
    GBTI_NVDEC_FUNCTIONS(LOAD)
}

gbt_status gbti_nvdec_load(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, load_once);
    if (!is_there)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, LIBRARY
                         " is missing; install the NVIDIA driver's video libraries or, in a container, add "
                         "`video` to NVIDIA_DRIVER_CAPABILITIES");
    return missing ? GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the NVIDIA driver lacks %s; update it", missing)
                   : GBT_OK;
}

cudaVideoCodec gbti_nvdec_codec(gbt_codec codec) {
    static const cudaVideoCodec codecs[] = {[GBT_CODEC_H264] = cudaVideoCodec_H264,
                                            [GBT_CODEC_HEVC] = cudaVideoCodec_HEVC,
                                            [GBT_CODEC_VP9] = cudaVideoCodec_VP9,
                                            [GBT_CODEC_AV1] = cudaVideoCodec_AV1};
    return codecs[codec];
}

cudaVideoSurfaceFormat gbti_nvdec_surface_format(const CUVIDEOFORMAT *sequence) {
    const int nv16 = 4, p216 = 5; /* Headers before version 13 do not name these. */
    if (sequence->chroma_format == cudaVideoChromaFormat_422)
        return (cudaVideoSurfaceFormat)(sequence->bit_depth_luma_minus8 ? p216 : nv16);
    if (sequence->chroma_format == cudaVideoChromaFormat_444)
        return sequence->bit_depth_luma_minus8 ? cudaVideoSurfaceFormat_YUV444_16Bit
                                               : cudaVideoSurfaceFormat_YUV444;
    return sequence->bit_depth_luma_minus8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
}

static const char *chroma_name(cudaVideoChromaFormat chroma) {
    return chroma == cudaVideoChromaFormat_420   ? "4:2:0"
           : chroma == cudaVideoChromaFormat_444 ? "4:4:4"
           : chroma == cudaVideoChromaFormat_422 ? "4:2:2"
                                                 : "4:0:0";
}

/* Leaves bIsSupported 0 for what gpubaton has no planes for. */
static gbt_status ask(gbt_codec codec, const CUVIDEOFORMAT *kind, CUVIDDECODECAPS *caps) {
    *caps = (CUVIDDECODECAPS){gbti_nvdec_codec(codec), kind->chroma_format, kind->bit_depth_luma_minus8};
    if (kind->chroma_format == cudaVideoChromaFormat_Monochrome || kind->bit_depth_luma_minus8 % 2 ||
        kind->bit_depth_luma_minus8 > 4)
        return GBT_OK;
    GBTI_TRY(GBTI_NVDEC(GetDecoderCaps, caps));
    caps->bIsSupported = caps->bIsSupported && caps->nOutputFormatMask >> gbti_nvdec_surface_format(kind) & 1;
    return GBT_OK;
}

static void append_kinds(gbt_codec codec) {
    const char *before = "; it has";
    for (unsigned char i = 0; i < 9; i++) {
        CUVIDEOFORMAT kind = {.chroma_format = (cudaVideoChromaFormat)(cudaVideoChromaFormat_420 + i / 3),
                              .bit_depth_luma_minus8 = (unsigned char)(i % 3 * 2)};
        CUVIDDECODECAPS caps;
        if (ask(codec, &kind, &caps) != GBT_OK || !caps.bIsSupported)
            continue;
        gbti_error_append("%s %d-bit %s", before, 8 + kind.bit_depth_luma_minus8,
                          chroma_name(kind.chroma_format));
        before = ",";
    }
}

static gbt_status expect_codec(const gbti_stream *stream) {
    const CUVIDEOFORMAT plainest = {.chroma_format = cudaVideoChromaFormat_420};
    CUVIDDECODECAPS caps;
    GBTI_TRY(ask(stream->codec, &plainest, &caps));
    if (caps.bIsSupported)
        return GBT_OK;
    gbt_status status = GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "NVDEC on %s has no %s",
                                  stream->context->device.name, gbt_codec_name(stream->codec));
    const char *before = "; it has";
    for (gbt_codec other = GBT_CODEC_H264; other <= GBT_CODEC_AV1; other++) {
        if (ask(other, &plainest, &caps) != GBT_OK || !caps.bIsSupported)
            continue;
        gbti_error_append("%s %s", before, gbt_codec_name(other));
        before = ",";
    }
    return status;
}

gbt_status gbti_nvdec_expect_support(const gbti_stream *stream, const CUVIDEOFORMAT *sequence) {
    if (!sequence)
        return expect_codec(stream);
    const char *card = stream->context->device.name, *codec = gbt_codec_name(stream->codec);
    unsigned width = sequence->coded_width, height = sequence->coded_height;
    CUVIDDECODECAPS caps;
    GBTI_TRY(ask(stream->codec, sequence, &caps));
    if (!caps.bIsSupported) {
        gbt_status status =
            GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "NVDEC on %s has no %d-bit %s %s", card,
                      8 + sequence->bit_depth_luma_minus8, chroma_name(sequence->chroma_format), codec);
        append_kinds(stream->codec);
        return status;
    }
    if (sequence->bit_depth_chroma_minus8 != sequence->bit_depth_luma_minus8)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "its luma has %d bits and its chroma %d; they must be equal",
                         8 + sequence->bit_depth_luma_minus8, 8 + sequence->bit_depth_chroma_minus8);
    if (width < caps.nMinWidth || height < caps.nMinHeight || width > caps.nMaxWidth ||
        height > caps.nMaxHeight || (uint64_t)(width / 16) * (height / 16) > caps.nMaxMBCount)
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "it is coded at %ux%u, and NVDEC on %s takes %s from %ux%u to %ux%u, with at most %u "
            "blocks of 16x16",
            width, height, card, codec, caps.nMinWidth, caps.nMinHeight, caps.nMaxWidth, caps.nMaxHeight,
            caps.nMaxMBCount);
    return GBT_OK;
}
