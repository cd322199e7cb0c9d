/* Shared by the files of the stand-in for CUDA. Its device memory is the host's, and every call runs at once.
 */
#pragma once

#include <cuda.h>

#include "doubles.h"

/* An array, a mipmapped array of one level, and a surface object. */
typedef struct cuda_array {
    uint8_t *bytes;
    size_t row, height;
    bool has_surface;
} cuda_array;

/* Every call that needs a context checks that there is one. */
void expect_context(void);
/* Counts what has to be destroyed again. */
CUresult made(void *handle, void *object);
CUresult destroyed(void *object);
