#include "support/cu.h"

struct cu_functions cu;

#define TEXT_OF(name) #name

void cu_load(void) {
    if (cu.cuLaunchKernel)
        return;
#define LOAD(name) \
    cu.name = (__typeof__(cu.name))load_function(LIBRARY("libcuda.so.1", "nvcuda.dll"), TEXT_OF(name));
    CU_FUNCTIONS(LOAD)
}

void cu_must(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return;
    const char *name = NULL;
    cu.cuGetErrorName(result, &name);
    die("%s gave %s", call, name ? name : "an unknown CUresult");
}

void cu_enter(gbt_port *port) {
    cu_load();
    CU(cuCtxPushCurrent, gbt_cuda_context(port));
}

void cu_leave(void) {
    CUcontext popped;
    CU(cuCtxPopCurrent, &popped);
}

CUmodule cu_module(const blob *code) {
    CUmodule module;
    CU(cuModuleLoadData, &module, code->data);
    return module;
}

CUfunction cu_function(CUmodule module, const char *name) {
    CUfunction function;
    CU(cuModuleGetFunction, &function, module, name);
    return function;
}

void cu_launch(CUfunction function, CUstream stream, uint32_t groups_x, uint32_t groups_y, uint32_t threads_x,
               uint32_t threads_y, const void *argument) {
    void *arguments[] = {(void *)argument};
    CU(cuLaunchKernel, function, groups_x, groups_y, 1, threads_x, threads_y, 1, 0, stream, arguments, NULL);
}
