/* The examples' kernels. A block is one row's worth of threads. */

/* Puts the particles along a diagonal, as far as they have come by `frame`. */
KERNEL void place(float2 *points, uint64_t frame) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    float along = (float)((index * 4 + frame) % 64 * 2 + 1) / 64 - 1;
    float2 point = {along, -along};
    points[index] = point;
}

KERNEL void brightness(cudaSurfaceObject_t picture, uint32_t *out) {
    uchar4 texel;
    surf2Dread(&texel, picture, threadIdx.x * 4, blockIdx.y);
    out[blockIdx.y * blockDim.x + threadIdx.x] = (uint32_t)(texel.x + texel.y + texel.z) / 3;
}

KERNEL void paint(cudaSurfaceObject_t picture, uint32_t *numbers) {
    uchar4 texel = {(uint8_t)threadIdx.x, (uint8_t)blockIdx.y, 0, 255};
    surf2Dwrite(texel, picture, threadIdx.x * 4, blockIdx.y);
    numbers[blockIdx.y * blockDim.x + threadIdx.x] = blockIdx.y * 100 + threadIdx.x;
}
