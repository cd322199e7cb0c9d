/* The fuzzer of modules starts from this one. It is small, and has what the parsers look for. */
#include <cassert>

__constant__ float weights[4];
__device__ unsigned counter;

__device__ __noinline__ float weigh(const float *values, unsigned index) {
    return values[index] * weights[index % 4];
}

extern "C" __global__ void paint(cudaSurfaceObject_t surface, float *values, int count, double bias) {
    __shared__ float row[64];
    row[threadIdx.x] = values[threadIdx.x] + (float)bias;
    __syncthreads();
    surf2Dwrite(weigh(row, count), surface, (int)(4 * threadIdx.x), (int)blockIdx.x);
}

template <int factor> __global__ void scale(unsigned *values) {
    assert(values);
    values[threadIdx.x] = factor * atomicAdd(&counter, 1);
}
template __global__ void scale<2>(unsigned *);
