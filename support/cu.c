#include "support/cu.h"

cuda_driver cu;

static cuda_driver_function find(void *library, const char *name) {
    return load_function(library, name);
}

void cu_load(void) {
    if (!cu.cuWaitExternalSemaphoresAsync)
        cuda_driver_find_all(&cu, CUDA_DRIVER_LIBRARY, find);
}

void cu_must(CUresult result, const char *call) {
    if (result != CUDA_SUCCESS)
        die("%s gave %s", call, cuda_driver_error_name(&cu, result));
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
