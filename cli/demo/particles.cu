/* The CUDA twin of particles.comp. */
#include "particles.h"

static __device__ uint32_t colour_at(particle p, const particle_launch &launch) {
    float sum[4] = {};
    for (int i = 0; i < 9; i++) {
        float u = p.u + (i % 3 - 1) / (3.0f * launch.args.columns),
              v = p.v + (i / 3 - 1) / (3.0f * launch.args.rows);
        float4 texel = tex2D<float4>(launch.picture, u * launch.texels_x, v * launch.texels_y);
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

extern "C" __global__ void step_particles(particle_launch launch) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= launch.args.count)
        return;
    particle &p = reinterpret_cast<particle *>(launch.particles)[index];
    if (launch.args.frame % CYCLE == 0) {
        p = emit(index, launch.args);
        p.colour = colour_at(p, launch);
    } else {
        p = advance(p, index, launch.args);
    }
}
