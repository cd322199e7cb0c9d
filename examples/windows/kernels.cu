#include <stdint.h>

#define KERNEL extern "C" __global__
#include "kernels.h"
