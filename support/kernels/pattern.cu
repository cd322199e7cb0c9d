/* The CUDA twins of pattern.comp. */
#include "pattern.h"

struct place {
    uint32_t x, y, index;
    bool inside;
};

static __device__ place my_place(const pattern_args &args) {
    uint32_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    uint32_t index = y * args.width + x;
    return {x, y, index, x < args.width && y < args.height && index < args.count};
}

extern "C" __global__ void fill_buffer(pattern_launch launch) {
    place at = my_place(launch.args);
    if (at.inside)
        reinterpret_cast<uint32_t *>(launch.shared)[at.index] = pattern_word(at.index, launch.args.seed);
}

extern "C" __global__ void read_buffer(pattern_launch launch) {
    place at = my_place(launch.args);
    if (at.inside)
        reinterpret_cast<uint32_t *>(launch.snapshot)[at.index] =
            reinterpret_cast<uint32_t *>(launch.shared)[at.index];
}

extern "C" __global__ void fill_texture(pattern_launch launch) {
    place at = my_place(launch.args);
    uint32_t seed = launch.args.seed, first = 4 * at.index;
    if (!at.inside)
        return;
    if (launch.args.is_float)
        surf2Dwrite(make_float4(pattern_whole(first, seed), pattern_whole(first + 1, seed),
                                pattern_whole(first + 2, seed), pattern_whole(first + 3, seed)),
                    launch.shared, at.x * sizeof(float4), at.y);
    else
        surf2Dwrite(pattern_word(at.index, seed), launch.shared, at.x * sizeof(uint32_t), at.y);
}

extern "C" __global__ void read_texture(pattern_launch launch) {
    place at = my_place(launch.args);
    if (!at.inside)
        return;
    float4 texel = tex2D<float4>(launch.shared, at.x + 0.5f, at.y + 0.5f);
    if (launch.args.is_float)
        reinterpret_cast<float4 *>(launch.snapshot)[at.index] = texel;
    else
        reinterpret_cast<uchar4 *>(launch.snapshot)[at.index] = make_uchar4(
            rintf(texel.x * 255), rintf(texel.y * 255), rintf(texel.z * 255), rintf(texel.w * 255));
}

extern "C" __global__ void spin(pattern_launch launch) {
    if (!my_place(launch.args).inside)
        return;
    uint32_t word = 1;
    for (uint32_t turn = 0; turn < launch.args.seed; turn++)
        word = pattern_word(word, launch.args.seed);
    if (word == 0)
        *reinterpret_cast<uint32_t *>(launch.snapshot) = launch.args.seed;
}
