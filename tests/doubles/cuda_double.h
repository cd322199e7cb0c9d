/* A stand-in for the CUDA driver, for Linux and Windows. Its device memory is the host's, and every call runs
 * at once. It ends the program at a breach of CUDA's rules, and says nothing about a real driver. */
#pragma once

#include "cuda_driver/cuda_driver.h"

#include <stdbool.h>
#include <stdint.h>

#include "support/app.h"
#include "tests/doubles/rule.h"

#define ANSWER(place, value) return *(place) = (value), CUDA_SUCCESS

/* An array, a mipmapped array of one level, and a surface or texture object. */
typedef struct cuda_array {
    uint8_t *bytes;
    size_t row, height; /* `row` is the pitch in bytes */
    bool has_surface;
} cuda_array;

/* Every call that needs a context checks that there is one. */
void expect_context(void);
/* These count what has to be destroyed again. The second frees `object`. */
CUresult made(void *handle, void *object);
CUresult destroyed(void *object);
/* Runs `work` on a copy of `argument` now or, during a capture, at each launch of the graph. */
CUresult enqueue(CUstream stream, void (*work)(const void *), const void *argument, size_t size);
