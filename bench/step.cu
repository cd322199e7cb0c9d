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

/* Folds the second and third words into the first. */
extern "C" __global__ void fold(many_pointers words) {
    uint32_t *const *at = reinterpret_cast<uint32_t *const *>(words.at);
    *at[0] = fold_step(*at[0], *at[1], *at[2]);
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

extern "C" __global__ void paint(cudaSurfaceObject_t frame, uint64_t number) {
    int x = (blockIdx.x * blockDim.x + threadIdx.x) * sizeof(uint32_t);
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * TEXELS_EACH;
    for (int i = 0; i < TEXELS_EACH; i++)
        surf2Dwrite(static_cast<uint32_t>(number), frame, x, top + i);
}

extern "C" __global__ void fill_randomly(float *floats, uint32_t seed) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    floats[index] = random_float(index, seed);
}

extern "C" __global__ void saxpy(float a, const float4 *x, float4 *y) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    float4 u = x[index], v = y[index];
    y[index] = {fmaf(a, u.x, v.x), fmaf(a, u.y, v.y), fmaf(a, u.z, v.z), fmaf(a, u.w, v.w)};
}

/* A ring's producers, and the consumer that goes with `stamp`. */
extern "C" __global__ void number(uint64_t *frame, uint64_t value) {
    *frame = value;
}

static __device__ uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

extern "C" __global__ void stamp(uint64_t *frame, uint64_t) {
    *frame = nanoseconds();
}

extern "C" __global__ void add_age(uint64_t *total, const uint64_t *frame) {
    *total += nanoseconds() - *frame;
}
