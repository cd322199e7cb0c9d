/* The CUDA halves of the round trips. */
#include "step.h"

extern "C" __global__ void step(uint32_t *counter) {
    *counter = cuda_step(*counter);
}

/* A thread for each buffer. */
extern "C" __global__ void step_many(many_pointers counters) {
    uint32_t *counter = reinterpret_cast<uint32_t *>(counters.at[threadIdx.x]);
    *counter = cuda_step(*counter);
}

extern "C" __global__ void step_image(cudaSurfaceObject_t frame) {
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * sizeof(uint32_t);
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * TEXELS_EACH;
    uint32_t texels[TEXELS_EACH];
    for (int i = 0; i < TEXELS_EACH; i++)
        texels[i] = surf2Dread<uint32_t>(frame, x, top + i);
    for (int i = 0; i < TEXELS_EACH; i++)
        surf2Dwrite(cuda_step(texels[i]), frame, x, top + i);
}
