/* A frame takes up to three launches. Each window loads the module anew, and so has its own state. */
#define FUNCTION static __device__ __forceinline__
#include "pixel.h"

static __device__ paint_state state;

struct extremes {
    float least, most;
    uint32_t changes;
};

FUNCTION void measure_pixel(const paint_job &job, uint32_t x, uint32_t y, extremes &found) {
    const char *pixel = find_pixel(&job, x, y);
    for (uint32_t channel = 0; pixel && channel < job.channels; channel++) {
        float value = load_float(job.element, pixel + channel * job.strides[4]);
        if (is_colour(&job, channel) && fabsf(value) <= FLT_MAX) {
            found.least = fminf(found.least, value);
            found.most = fmaxf(found.most, value);
        }
    }
    found.changes += pixel && job.colouring == PAINT_GUESSED_LABELS && differs_from_left(&job, pixel, x, y);
}

extern "C" __global__ void measure(const __grid_constant__ paint_job job) {
    extremes found = {INFINITY, -INFINITY};
    for (uint32_t y = blockIdx.y * blockDim.y + threadIdx.y; y < job.grid_height; y += gridDim.y * blockDim.y)
        for (uint32_t x = blockIdx.x * blockDim.x + threadIdx.x; x < job.grid_width;
             x += gridDim.x * blockDim.x)
            measure_pixel(job, x, y, found);
    for (int distance = warpSize / 2; distance; distance /= 2) {
        found.least = fminf(found.least, __shfl_down_sync(~0U, found.least, distance));
        found.most = fmaxf(found.most, __shfl_down_sync(~0U, found.most, distance));
        found.changes += __shfl_down_sync(~0U, found.changes, distance);
    }
    if (threadIdx.x || found.least > found.most)
        return;
    atomicMax(&state.measure.inverted_least, ~key_of(found.least));
    atomicMax(&state.measure.most, key_of(found.most));
    if (found.changes)
        atomicAdd(&state.measure.changes, found.changes);
}

extern "C" __global__ void settle(const __grid_constant__ paint_job job) {
    settle_look(&job, &state);
}

extern "C" __global__ void paint(const __grid_constant__ paint_job job) {
    uint32_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const paint_look look = state.look;
    if (x < job.painted_width && y < job.painted_height)
        paint_pixel(&job, &look, x, y);
}
