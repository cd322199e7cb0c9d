/* The CUDA twin of particles.comp. It filters a surface itself, since a texture object would not run inline.
 */
#include "particles.h"

struct source {
    cudaSurfaceObject_t surface;
    int width, height;
};

static __device__ float4 sample(source picture, float u, float v) {
    float x = u * picture.width - 0.5f, y = v * picture.height - 0.5f, left = floorf(x), top = floorf(y);
    float4 sum = {};
    for (int i = 0; i < 4; i++) {
        float weight = (i % 2 ? x - left : 1 - (x - left)) * (i / 2 ? y - top : 1 - (y - top)) / 255;
        int column = min(max(static_cast<int>(left) + i % 2, 0), picture.width - 1);
        int row = min(max(static_cast<int>(top) + i / 2, 0), picture.height - 1);
        uchar4 texel = surf2Dread<uchar4>(picture.surface, 4 * column, row);
        sum = {sum.x + weight * texel.x, sum.y + weight * texel.y, sum.z + weight * texel.z,
               sum.w + weight * texel.w};
    }
    return sum;
}

static __device__ uint32_t colour_at(particle p, const particle_args &args, source picture) {
    float sum[4] = {};
    for (int i = 0; i < 9; i++) {
        float4 texel = sample(picture, p.u + (i % 3 - 1) / (3.0f * args.columns),
                              p.v + (i / 3 - 1) / (3.0f * args.rows));
        sum[0] += texel.x * texel.w;
        sum[1] += texel.y * texel.w;
        sum[2] += texel.z * texel.w;
        sum[3] += texel.w;
    }
    uint32_t colour = 0;
    for (int channel = 0; channel < 4; channel++)
        colour |= __float2uint_rn(__saturatef(sum[channel] / 9) * 255) << 8 * channel;
    return colour;
}

extern "C" __global__ void step_particles(particle_args args, particle *particles,
                                          cudaSurfaceObject_t picture, int width, int height) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= args.count)
        return;
    particle &p = particles[index];
    if (args.frame % CYCLE == 0) {
        p = emit(index, args);
        p.colour = colour_at(p, args, {picture, width, height});
    } else {
        p = advance(p, index, args);
    }
}
