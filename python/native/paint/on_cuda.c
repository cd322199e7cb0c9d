/* The kernels are launched by the driver, since gbt_launch needs a newer one than a window does. */
#include "../driver.h"

#include <stdlib.h>

#include "paint.h"
#include "support/embedded.h"

#define FUNCTION static inline
#include "pixel.h"

extern const blob paint_module;

enum {
    MOST_MEASURING_BLOCKS = 32 /* Each way, this many blocks fill a GPU, and make few atomic operations. */
};

struct painter {
    CUmodule module;
    CUfunction measure, settle, paint;
};

static gbt_status load(painter *self) {
    TRY(CU(cuModuleLoadDataEx, &self->module, paint_module.data, 0, NULL, NULL));
    TRY(CU(cuModuleGetFunction, &self->measure, self->module, "measure"));
    TRY(CU(cuModuleGetFunction, &self->settle, self->module, "settle"));
    return CU(cuModuleGetFunction, &self->paint, self->module, "paint");
}

static gbt_status unload(painter *self, gbt_status status) {
    if (self->module)
        driver.cuModuleUnload(self->module);
    free(self);
    return status;
}

static gbt_status create(painter **made) {
    *made = calloc(1, sizeof **made);
    if (!*made)
        return fail(GBT_ERROR_OUT_OF_MEMORY, 0, "there is no memory for a window's kernels");
    gbt_status status = load(*made);
    return status == GBT_OK ? GBT_OK : unload(*made, status);
}

gbt_status painter_create(gbt_port *cuda, painter **made) {
    RETURN_IN_CONTEXT(cuda, create(made));
}

gbt_status painter_destroy(gbt_port *cuda, painter *self) {
    RETURN_IN_CONTEXT(cuda, unload(self, GBT_OK));
}

static uint32_t blocks_for(uint32_t pixels, uint32_t each, uint32_t most) {
    uint32_t blocks = (pixels - 1) / each + 1;
    return blocks < most ? blocks : most;
}

static gbt_status launch(CUfunction kernel, CUstream stream, const paint_job *job, uint32_t width,
                         uint32_t height, uint32_t most_blocks) {
    return CU(cuLaunchKernel, kernel, blocks_for(width, PAINT_BLOCK_WIDTH, most_blocks),
              blocks_for(height, PAINT_BLOCK_HEIGHT, most_blocks), 1, PAINT_BLOCK_WIDTH, PAINT_BLOCK_HEIGHT,
              1, 0, stream, (void *[]){(void *)job}, NULL);
}

static gbt_status run(CUstream stream, const painter *self, const paint_job *job) {
    if (needs_measure(job))
        TRY(launch(self->measure, stream, job, job->grid_width, job->grid_height, MOST_MEASURING_BLOCKS));
    TRY(CU(cuLaunchKernel, self->settle, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){(void *)job}, NULL));
    return launch(self->paint, stream, job, job->painted_width, job->painted_height, UINT32_MAX);
}

gbt_status painter_run(gbt_port *cuda, const painter *self, const paint_job *job) {
    RETURN_IN_CONTEXT(cuda, run(gbt_cuda_stream(cuda), self, job));
}
