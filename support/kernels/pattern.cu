/* The CUDA twins of pattern.comp. */
#include "include/gpubaton/format.h"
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

extern "C" __global__ void fold_buffer(pattern_launch launch) {
    place at = my_place(launch.args);
    uint32_t *words = reinterpret_cast<uint32_t *>(launch.shared);
    if (at.inside)
        words[at.index] = pattern_word(words[at.index], launch.args.seed);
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
    else if (launch.shape == GBT_SHAPE_2D_ARRAY)
        surf2DLayeredwrite(pattern_word(at.index, seed), launch.shared, at.x * sizeof(uint32_t), at.y,
                           launch.args.layer);
    else if (launch.shape == GBT_SHAPE_CUBE)
        surfCubemapwrite(pattern_word(at.index, seed), launch.shared, at.x * sizeof(uint32_t), at.y,
                         launch.args.layer);
    else if (launch.shape == GBT_SHAPE_3D)
        surf3Dwrite(pattern_word(at.index, seed), launch.shared, at.x * sizeof(uint32_t), at.y,
                    launch.args.layer);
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

/* From the centre of a cube to a texel's centre on one face. */
static __device__ float3 direction_to(uint32_t face, float s, float t) {
    const float3 directions[] = {{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}};
    return directions[face];
}

template <typename T> static __device__ void sample(const pattern_launch &launch) {
    place at = my_place(launch.args);
    if (!at.inside)
        return;
    float x = at.x + 0.5f, y = at.y + 0.5f;
    uint32_t layer = launch.args.layer;
    float3 to = direction_to(layer % 6, 2 * x / launch.args.width - 1, 2 * y / launch.args.height - 1);
    if (launch.normalized) {
        x /= launch.args.width;
        y /= launch.args.height;
    }
    reinterpret_cast<T *>(launch.snapshot)[at.index] =
        launch.shape == GBT_SHAPE_2D_ARRAY ? tex2DLayered<T>(launch.shared, x, y, layer)
        : launch.shape == GBT_SHAPE_CUBE   ? texCubemap<T>(launch.shared, to.x, to.y, to.z)
        : launch.shape == GBT_SHAPE_CUBE_ARRAY
            ? texCubemapLayered<T>(launch.shared, to.x, to.y, to.z, layer / 6)
            : tex2D<T>(launch.shared, x, y);
}

extern "C" __global__ void sample_float(pattern_launch launch) {
    sample<float4>(launch);
}

extern "C" __global__ void sample_uint(pattern_launch launch) {
    sample<uint4>(launch);
}

extern "C" __global__ void sample_sint(pattern_launch launch) {
    sample<int4>(launch);
}
