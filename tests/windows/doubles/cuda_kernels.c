/* The stand-in's modules. Whatever is loaded, its kernels are the examples', compiled here for the CPU, and
 * one that stands for the library's conversion of bytes. */
#include <string.h>

#include "convert/parameters.h"
#include "tests/doubles/cuda_double.h"

#include "doubles.h"

typedef struct uchar4 {
    uint8_t x, y, z, w;
} uchar4;
typedef struct float2 {
    float x, y;
} float2;
typedef uint64_t cudaSurfaceObject_t;
static struct { unsigned x, y; } blockIdx, blockDim, threadIdx;

static void *texel_at(cudaSurfaceObject_t surface, size_t x, size_t y) {
    cuda_array *array = as_pointer(surface);
    RULE(x < array->row && y < array->height);
    return double_array_bytes(array) + y * array->row + x;
}

#define KERNEL static
#define surf2Dwrite(value, surface, x, y) memcpy(texel_at(surface, x, y), &(value), sizeof(value))
#define surf2Dread(value, surface, x, y) memcpy(value, texel_at(surface, x, y), sizeof *(value))
#include "examples/windows/kernels.h"

/* This only moves bytes, as a decoder's pass does for a plane. */
static void to_texture_8(const gbti_convert_parameters *job) {
    const gbti_conversion_params *params = &job->params;
    size_t channels = params->texel_channels;
    RULE(!job->row_pitch && params->texel_bits == 8 && params->picture_channels == channels);
    const uint8_t *picture = as_pointer(job->picture);
    for (int64_t y = 0; y < params->height; y++)
        for (int64_t x = 0; x < params->width; x++)
            for (int64_t channel = 0; channel < (int64_t)channels; channel++)
                *(uint8_t *)texel_at(job->texels, (params->x + x) * channels + channel, params->y + y) =
                    picture[y * job->row_stride + x * job->pixel_stride + channel * job->channel_stride];
}

/* Each of the examples' has two parameters of eight bytes. */
static const struct kernel {
    const char *name;
    function run;
} kernels[] = {{"place", (function)place},
               {"brightness", (function)brightness},
               {"paint", (function)paint},
               {"to_texture_8", (function)to_texture_8}};

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
                            void **optionValues) {
    (void)image, (void)numOptions, (void)options, (void)optionValues;
    return made(module, allocate(1));
}

CUresult cuModuleUnload(CUmodule hmod) {
    return destroyed(hmod);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    (void)hmod;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        *hfunc = (CUfunction)&kernels[i];
        if (strcmp(kernels[i].name, name) == 0)
            return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    (void)hfunc;
    *pi = attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    (void)hfunc, (void)attrib, (void)value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    (void)func;
    *paramSize = sizeof(uint64_t);
    *paramOffset = paramIndex * *paramSize;
    return paramIndex < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
    (void)hStream;
    expect_context();
    if (((const struct kernel *)f)->run == (function)to_texture_8) {
        to_texture_8(extra[1]);
        return CUDA_SUCCESS;
    }
    RULE(gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1 && !sharedMemBytes && !kernelParams != !extra);
    uint64_t parameters[2];
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        parameters[i] = extra ? ((const uint64_t *)extra[1])[i] : *(const uint64_t *)kernelParams[i];
    blockDim.x = blockDimX;
    for (blockIdx.y = 0; blockIdx.y < gridDimY; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < gridDimX; blockIdx.x++)
            for (threadIdx.x = 0; threadIdx.x < blockDimX; threadIdx.x++)
                ((void (*)(uint64_t, uint64_t))((const struct kernel *)f)->run)(parameters[0], parameters[1]);
    return CUDA_SUCCESS;
}
