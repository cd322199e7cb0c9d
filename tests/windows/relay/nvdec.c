/* This nvcuvid.dll passes each call to Linux's NVDEC driver. Two structs have longs, which are wider there.
 */
#include <cuda.h>
#include <stdlib.h>

#include "linux.h"

#include <ffnvcodec/dynlink_nvcuvid.h>

#define LINUX __attribute__((sysv_abi))

static void *find(const char *name) {
    return linux_find("libnvcuvid.so.1", name);
}

/* The driver calls back with Linux's convention. */
typedef struct parser {
    CUVIDPARSERPARAMS given;
    CUvideoparser real;
} parser;

static int LINUX on_sequence(const parser *self, CUVIDEOFORMAT *format) {
    return self->given.pfnSequenceCallback(self->given.pUserData, format);
}

static int LINUX on_decode(const parser *self, CUVIDPICPARAMS *picture) {
    return self->given.pfnDecodePicture(self->given.pUserData, picture);
}

static int LINUX on_display(const parser *self, CUVIDPARSERDISPINFO *display) {
    return self->given.pfnDisplayPicture(self->given.pUserData, display);
}

__declspec(dllexport) int cuvidCreateVideoParser(parser **made, const CUVIDPARSERPARAMS *given) {
    parser *self = malloc(sizeof *self);
    if (!self)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUVIDPARSERPARAMS own = self->given = *given;
    own.pUserData = self;
    own.pfnSequenceCallback = (void *)on_sequence;
    own.pfnDecodePicture = (void *)on_decode;
    own.pfnDisplayPicture = (void *)on_display;
    int result = (int)LINUX_CALL(find(__func__), &self->real, &own, 0, 0);
    if (result == CUDA_SUCCESS)
        *made = self;
    else
        free(self);
    return result;
}

__declspec(dllexport) int cuvidDestroyVideoParser(parser *self) {
    int result = (int)LINUX_CALL(find(__func__), self->real, 0, 0, 0);
    free(self);
    return result;
}

__declspec(dllexport) int cuvidParseVideoData(const parser *self, const CUVIDSOURCEDATAPACKET *given) {
    uint64_t packet[] = {given->flags, given->payload_size, (uintptr_t)given->payload, given->timestamp};
    return (int)LINUX_CALL(find(__func__), self->real, packet, 0, 0);
}

__declspec(dllexport) int cuvidCreateDecoder(CUvideodecoder *decoder, const CUVIDDECODECREATEINFO *given) {
    struct {
        uint64_t width, height, surfaces;
        uint32_t codec, chroma;
        uint64_t flags, extra_bits, is_intra_only, most_width, most_height, reserved;
        __typeof__(given->display_area) shown;
        uint32_t output_format, deinterlacing;
        uint64_t target_width, target_height, outputs;
        void *lock;
        __typeof__(given->target_rect) target;
        uint64_t unused[5];
    } info = {given->ulWidth,
              given->ulHeight,
              given->ulNumDecodeSurfaces,
              given->CodecType,
              given->ChromaFormat,
              given->ulCreationFlags,
              given->bitDepthMinus8,
              given->ulIntraDecodeOnly,
              given->ulMaxWidth,
              given->ulMaxHeight,
              0,
              given->display_area,
              given->OutputFormat,
              given->DeinterlaceMode,
              given->ulTargetWidth,
              given->ulTargetHeight,
              given->ulNumOutputSurfaces,
              given->vidLock,
              given->target_rect};
    return (int)LINUX_CALL(find(__func__), decoder, &info, 0, 0);
}

RELAY(cuvidDecodePicture, find)
RELAY(cuvidDestroyDecoder, find)
RELAY(cuvidGetDecodeStatus, find)
RELAY(cuvidGetDecoderCaps, find)
RELAY(cuvidMapVideoFrame64, find)
RELAY(cuvidUnmapVideoFrame64, find)

/* The DLL is missing where Linux has no driver. */
BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    return reason != DLL_PROCESS_ATTACH || find("cuvidCreateDecoder");
}
