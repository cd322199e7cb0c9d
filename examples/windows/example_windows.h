/* What the Direct3D examples have in common. */
#pragma once

#define COBJMACROS
#define INITGUID
#include <windows.h>

#include <gpubaton/cuda.h>
#include <gpubaton/host.h>
#include <gpubaton/kernel.h>

#include "../example.h"

/* The build links in the bytes of kernels.cu, from nvcc -fatbin. */
extern const struct blob {
    const void *data;
    size_t size;
} kernels_module;

static inline void check_com(HRESULT result) {
    if (FAILED(result))
        exit(fprintf(stderr, "HRESULT 0x%08lx\n", (unsigned long)result) > 0);
}

/* A CUDA port, and one kernel for it. */
static inline gbt_kernel *start_cuda(gbt_hub *hub, const char *name, gbt_port **cuda) {
    gbt_module *module;
    gbt_kernel *kernel;
    check(gbt_cuda_attach(
        hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), cuda));
    check(gbt_module_load(
        hub, GBT_DESC(gbt_module_desc, .code = kernels_module.data, .size = kernels_module.size), &module));
    check(gbt_module_get_kernel(module, name, &kernel));
    return kernel;
}
