/* This file gives the names of public values. */
#include <gpubaton/video.h>
#include <stddef.h>

#define QUOTED(number) #number
#define VERSION_TEXT(major, minor, patch) QUOTED(major) "." QUOTED(minor) "." QUOTED(patch)
#define NAME_IN(names, value) name_in(names, sizeof(names) / sizeof *(names), (size_t)(value))

static const char *name_in(const char *const *names, size_t count, size_t value) {
    return value < count && names[value] ? names[value] : "unknown";
}

const char *gbt_version(void) {
    return VERSION_TEXT(GBT_VERSION_MAJOR, GBT_VERSION_MINOR, GBT_VERSION_PATCH);
}

const char *gbt_api_name(gbt_api api) {
    static const char *const names[] = {
        [GBT_API_HOST] = "host",     [GBT_API_CUDA] = "cuda",     [GBT_API_VULKAN] = "vulkan",
        [GBT_API_OPENGL] = "opengl", [GBT_API_OPENCL] = "opencl", [GBT_API_D3D12] = "d3d12",
        [GBT_API_D3D11] = "d3d11",
    };
    return NAME_IN(names, api);
}

const char *gbt_status_name(gbt_status status) {
    static const char *const names[] = {
        [GBT_OK] = "ok",
        [GBT_ERROR_BAD_ARGUMENT] = "bad argument",
        [GBT_ERROR_STALE_HANDLE] = "stale handle",
        [GBT_ERROR_NOT_REGISTERED] = "not registered",
        [GBT_ERROR_ALREADY_ACQUIRED] = "already acquired",
        [GBT_ERROR_NOT_ACQUIRED] = "not acquired",
        [GBT_ERROR_CONFLICT] = "conflict",
        [GBT_ERROR_INCOMPATIBLE_FORMAT] = "incompatible format",
        [GBT_ERROR_DEVICE_MISMATCH] = "device mismatch",
        [GBT_ERROR_WRONG_CUDA_CONTEXT] = "wrong CUDA context",
        [GBT_ERROR_WRONG_THREAD] = "wrong thread",
        [GBT_ERROR_UNSUPPORTED] = "unsupported",
        [GBT_ERROR_OUT_OF_MEMORY] = "out of memory",
        [GBT_ERROR_TIMEOUT] = "timeout",
        [GBT_ERROR_BUSY] = "busy",
        [GBT_ERROR_CONTENTS_LOST] = "contents lost",
        [GBT_ERROR_PORT_LOST] = "port lost",
        [GBT_ERROR_DRIVER] = "driver error",
        [GBT_ERROR_OUT_OF_ORDER] = "out of order",
        [GBT_ERROR_PEER_LOST] = "peer lost",
        [GBT_ERROR_DROPPED] = "dropped",
        [GBT_ERROR_CLOSED] = "closed",
        [GBT_ERROR_NEEDS_INPUT] = "needs input",
        [GBT_ERROR_DAMAGED] = "damaged",
    };
    return NAME_IN(names, status);
}

const char *gbt_shape_name(gbt_shape shape) {
    static const char *const names[] = {
        [GBT_SHAPE_1D] = "1d",
        [GBT_SHAPE_2D] = "2d",
        [GBT_SHAPE_3D] = "3d",
        [GBT_SHAPE_CUBE] = "cube",
        [GBT_SHAPE_1D_ARRAY] = "1d-array",
        [GBT_SHAPE_2D_ARRAY] = "2d-array",
        [GBT_SHAPE_CUBE_ARRAY] = "cube-array",
    };
    return NAME_IN(names, shape);
}

const char *gbt_memory_route_name(gbt_memory_route memory) {
    static const char *const names[] = {
        [GBT_MEMORY_SHARED] = "shared",
        [GBT_MEMORY_REGISTERED] = "registered",
        [GBT_MEMORY_DEVICE_COPY] = "device-copy",
        [GBT_MEMORY_HOST_COPY] = "host-copy",
    };
    return NAME_IN(names, memory);
}

const char *gbt_sync_route_name(gbt_sync_route sync) {
    static const char *const names[] = {
        [GBT_SYNC_INLINE] = "inline", [GBT_SYNC_GPU] = "gpu", [GBT_SYNC_HOST] = "host"};
    return NAME_IN(names, sync);
}

const char *gbt_codec_name(gbt_codec codec) {
    static const char *const names[] = {"none", "h264", "hevc", "vp9", "av1"};
    return NAME_IN(names, codec);
}
