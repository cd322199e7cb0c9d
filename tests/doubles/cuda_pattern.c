/* On Linux, the stand-in's only kernels are those of the test pattern, for buffers and 2D arrays. */
#include <string.h>

#include "support/kernels/pattern.h"
#include "tests/doubles/cuda_double.h"

/* NOLINTBEGIN(misc-unused-parameters): cuda.h names them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void fill_buffer(const void *argument) {
    const pattern_launch *launch = argument;
    for (uint32_t i = 0; i < launch->args.count; i++)
        ((uint32_t *)as_pointer(launch->shared))[i] = pattern_word(i, launch->args.seed);
}

static void read_buffer(const void *argument) {
    const pattern_launch *launch = argument;
    memcpy(as_pointer(launch->snapshot), as_pointer(launch->shared), (size_t)4 * launch->args.count);
}

static void fold_buffer(const void *argument) {
    const pattern_launch *launch = argument;
    uint32_t *words = as_pointer(launch->shared);
    for (uint32_t i = 0; i < launch->args.count; i++)
        words[i] = pattern_word(words[i], launch->args.seed);
}

static uint32_t words_in_row(const pattern_args *args) {
    return args->is_float ? 4 * args->width : args->width;
}

static void *row_of(const pattern_launch *launch, uint32_t y) {
    cuda_array *array = as_pointer(launch->shared);
    RULE(y < array->height && (size_t)4 * words_in_row(&launch->args) <= array->row);
    return double_array_bytes(array) + y * array->row;
}

static void fill_texture(const void *argument) {
    const pattern_args *args = &((const pattern_launch *)argument)->args;
    for (uint32_t y = 0, index = 0; y < args->height; y++) {
        void *row = row_of(argument, y);
        for (uint32_t x = 0; x < words_in_row(args); x++, index++) {
            if (args->is_float)
                ((float *)row)[x] = (float)pattern_whole(index, args->seed);
            else
                ((uint32_t *)row)[x] = pattern_word(index, args->seed);
        }
    }
}

static void read_texture(const void *argument) {
    const pattern_launch *launch = argument;
    size_t size = (size_t)4 * words_in_row(&launch->args);
    for (uint32_t y = 0; y < launch->args.height; y++)
        memcpy((uint8_t *)as_pointer(launch->snapshot) + y * size, row_of(launch, y), size);
}

static void spin(const void *argument) {
    pause_briefly();
}

static const struct CUfunc_st {
    const char *name;
    void (*run)(const void *);
} kernels[] = {{"fill_buffer", fill_buffer},
               {"read_buffer", read_buffer},
               {"fold_buffer", fold_buffer},
               {"fill_texture", fill_texture},
               {"read_texture", read_texture},
               {"spin", spin},
               {NULL}};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return made(module, allocate(1));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
                            void **optionValues) {
    return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule hmod) {
    return destroyed(hmod);
}

/* Any other name gives a kernel that cannot be launched. */
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    const struct CUfunc_st *kernel = kernels;
    while (kernel->name && strcmp(kernel->name, name) != 0)
        kernel++;
    ANSWER(hfunc, (CUfunction)kernel);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
    return f->run ? enqueue(hStream, f->run, *kernelParams, sizeof(pattern_launch))
                  : CUDA_ERROR_NOT_SUPPORTED;
}
/* NOLINTEND(misc-unused-parameters) */
