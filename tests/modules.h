/* The forms in which the build compiles kernels.cu and battery.cu. Without the toolkit they are empty. */
#ifndef TESTS_MODULES_H
#define TESTS_MODULES_H

#include <gpubaton/kernel.h>

#include "harness.h"
#include "kernel/module.h"

#ifdef HAVE_CUDA
#define MODULES extern const blob
#else
#define MODULES __attribute__((unused)) static const blob
#endif
MODULES kernels_module, kernels_ptx_module, sm_75_module, sm_90_module, compressed_module, talks_module,
    talks_ptx_module, managed_module, managed_ptx_module, battery_module, battery_ptx_module,
    battery_sm_90_module, battery_sm_120_module;

static inline void need_toolkit(void) {
    if (!kernels_module.size)
        skip_because("the tests were built without the CUDA toolkit");
}

/* What the library makes of the kernel, with no driver. */
static inline gbt_status survey_of(const blob *code, uint32_t architecture, const char *name,
                                   gbti_survey *survey) {
    gbti_code_parts parts;
    GBTI_TRY(gbti_code_inspect((gbti_bytes){code->data, code->size}, architecture, &parts));
    return gbti_survey_kernel(parts.cubin.all.size ? &parts.cubin : NULL, name, survey);
}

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
