/* On Linux, each function of the driver's that no other file defines answers "not supported". */
#include "tests/doubles/cuda_double.h"

CUresult double_refuse(void);
CUresult double_refuse(void) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

#define DEFINE_WEAKLY(name) \
    __asm__(".weak " CUDA_DRIVER_TEXT(name) "\n.set " CUDA_DRIVER_TEXT(name) ", double_refuse");
CUDA_DRIVER_FUNCTIONS(DEFINE_WEAKLY)
