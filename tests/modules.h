/* The forms in which the build compiles kernels.cu. Without the toolkit they are empty. */
#ifndef TESTS_MODULES_H
#define TESTS_MODULES_H

#include <gpubaton/kernel.h>

#include "harness.h"

#ifdef HAVE_CUDA
#define MODULES extern const blob
#else
#define MODULES __attribute__((unused)) static const blob
#endif
MODULES kernels_module, kernels_ptx_module, sm_75_module, sm_90_module, compressed_module, talks_module,
    talks_ptx_module, managed_module, managed_ptx_module;

static inline void need_cuda_driver(void) {
    uint32_t gpus;
    if (gbt_device_list(GBT_API_CUDA, NULL, 0, &gpus) != GBT_OK)
        skip_because(gbt_last_error()->message);
}

static inline gbt_module *load(const blob *code) {
    gbt_module *module;
    OK(gbt_module_load(
        hub, GBT_DESC(gbt_module_desc, .code = code->data, .size = code->size, .label = "tests"), &module));
    return module;
}

static inline gbt_kernel *kernel_of(gbt_module *module, const char *name) {
    gbt_kernel *kernel;
    OK(gbt_module_get_kernel(module, name, &kernel));
    return kernel;
}

#endif
