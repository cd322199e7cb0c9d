/* Kernels for test_kernel.c. With TALKS or MANAGED, a module that needs CUDA itself. */
#include <stdint.h>
#include <stdio.h>

#define KERNEL extern "C" __global__ void

#if defined(MANAGED)
__managed__ uint32_t bonus = 1;
#else
__constant__ uint32_t bonus = 1;
#endif

/* The steps do not commute, so the result shows their order. */
KERNEL step(uint32_t *words, uint32_t factor) {
    uint32_t &word = words[blockIdx.x * blockDim.x + threadIdx.x];
    word = word * factor + bonus;
#if defined(TALKS)
    if (!factor)
        printf("a kernel can print\n");
#endif
}

#if !defined(TALKS) && !defined(MANAGED)
struct __align__(16) wide {
    float of[4];
};

KERNEL mixed(char a, wide b, short c, double d, uint32_t *out, uint8_t e) {
    out[0] = a + b.of[3] + c + d + e;
    out[1] = gridDim.x + 10 * gridDim.y + 100 * gridDim.z +
             1000 * (blockDim.x + 10 * blockDim.y + 100 * blockDim.z);
}

KERNEL __launch_bounds__(64) nothing() {
}

KERNEL copy(uint32_t *to, const uint32_t *from) {
    to[blockIdx.x * blockDim.x + threadIdx.x] = from[blockIdx.x * blockDim.x + threadIdx.x];
}

__device__ uint32_t total;

KERNEL add_to_total(uint32_t amount) {
    total += amount;
}

KERNEL get_total(uint32_t *out) {
    extern __shared__ uint32_t dynamic[];
    *dynamic = total;
    *out = *(volatile uint32_t *)dynamic;
}

KERNEL follow(uint32_t *const *addresses) {
    *addresses[0] += 5;
}

KERNEL paint(cudaSurfaceObject_t surface, uint32_t word) {
    surf2Dwrite(word, surface, 4 * threadIdx.x, blockIdx.x);
}

KERNEL paint_rows(uint32_t *rows, uint64_t pitch, uint32_t word) {
    rows[blockIdx.x * pitch / 4 + threadIdx.x] = word;
}

KERNEL sample(cudaTextureObject_t texture, uint32_t *out) {
    *out = rintf(255 * tex2D<float4>(texture, 1, 0.5F).x);
}

/* Each thread ends with what another has written, at the far end. */
static __device__ void pass_round(uint32_t *shared, uint32_t words, uint32_t *out) {
    shared[words - 1 - threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = shared[words - blockDim.x + threadIdx.x];
}

KERNEL dynamic_shared(uint32_t *out, uint32_t words) {
    extern __shared__ uint32_t dynamic[];
    pass_round(dynamic, words, out);
}

template <int Words> static __device__ void static_shared(uint32_t *out) {
    __shared__ uint32_t fixed[Words];
    pass_round(fixed, Words, out);
}

KERNEL shared_47k(uint32_t *out) {
    static_shared<47 * 256>(out);
}

KERNEL shared_48k(uint32_t *out) {
    static_shared<48 * 256>(out);
}

#if __CUDA_ARCH__ >= 900
KERNEL __cluster_dims__(2, 1, 1) cluster(uint32_t *out) {
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*out));
}
#endif
#endif
