/* The conversion kernels. In all but `any_pixel` and `ycbcr_pixel`, each thread has four pixels, so that it
 * loads and stores vectors. The grid has a layer of blocks for each picture. */
#include <cuda_fp16.h>
#include <gpubaton/format.h>

#include "convert/parameters.h"

#define FUNCTION static __device__ __forceinline__
#define PARAMS const gbti_conversion_params &
#define UNROLLED _Pragma("unroll")
#define as_bits __float_as_uint
#define as_float __uint_as_float
#define half_bits(value) __half_as_ushort(__float2half_rn(value))
#define half_value(bits) __half2float(__ushort_as_half(bits))
#define nearest rintf
#define power __powf
#define multiply_add fmaf
#define saturated __saturatef

#include "convert/pixel.h"
#include "convert/ycbcr.h"

using parameters = gbti_convert_parameters;
constexpr int pixels = GBTI_PIXELS_EACH;

template <typename T> struct alignas(4 * sizeof(T)) four { T of[4]; };

template <bool Store, typename T> FUNCTION void move(T &near, T &far) {
    if (Store)
        far = near;
    else
        near = far;
}

/* A texel has `size` bytes. A cube is addressed as layers, as the cube functions do too. */
template <bool Store, typename T>
FUNCTION void move_texels(const parameters &p, place at, int size, T &bytes) {
    int x = at.x * size, y = at.y, layer = at.layer;
    cudaSurfaceObject_t surface = p.texels;
#define MOVE(kind, ...) \
    (Store ? surf##kind##write(bytes, surface, __VA_ARGS__) : surf##kind##read(&bytes, surface, __VA_ARGS__))
    if (p.row_pitch)
        move<Store>(bytes, *reinterpret_cast<T *>(p.texels + y * p.row_pitch + x));
    else if (p.shape == GBT_SHAPE_2D)
        MOVE(2D, x, y);
    else if (p.shape == GBT_SHAPE_3D)
        MOVE(3D, x, y, layer);
    else if (p.shape == GBT_SHAPE_1D)
        MOVE(1D, x);
    else if (p.shape == GBT_SHAPE_1D_ARRAY)
        MOVE(1DLayered, x, layer);
    else
        MOVE(2DLayered, x, y, layer);
}

template <bool Store, typename T> FUNCTION void move_texel_as(const parameters &p, place at, words &raw) {
    union {
        words all;
        T first;
    } texel = {raw};
    move_texels<Store>(p, at, sizeof(T), texel.first);
    raw = texel.all;
}

template <bool Store> FUNCTION void move_texel(const parameters &p, place at, words &raw) {
    switch (texel_size(p.params)) {
    case 1:
        return move_texel_as<Store, uint8_t>(p, at, raw);
    case 2:
        return move_texel_as<Store, uint16_t>(p, at, raw);
    case 4:
        return move_texel_as<Store, uint32_t>(p, at, raw);
    case 8:
        return move_texel_as<Store, uint2>(p, at, raw);
    default:
        return move_texel_as<Store, uint4>(p, at, raw);
    }
}

/* Between pixels and the vectors of their elements as those lie in memory: in planes if Channels is 1, else
 * with that many side by side. */
template <bool Store, int Channels, typename T>
FUNCTION void regroup(T (&elements)[pixels][4], four<T> (&vectors)[4]) {
    UNROLLED for (int at = 0; at < (Channels == 3 ? 12 : 16); at++)
        move<Store>(Channels == 1 ? elements[at % 4][at / 4] : elements[at / Channels][at % Channels],
                    vectors[at / 4].of[at % 4]);
}

template <bool Store, typename T>
FUNCTION void regroup(const parameters &p, T (&elements)[pixels][4], four<T> (&vectors)[4]) {
    if (p.packing == GBTI_PLANAR)
        regroup<Store, 1>(elements, vectors);
    else if (p.params.picture_channels == 3)
        regroup<Store, 3>(elements, vectors);
    else
        regroup<Store, 4>(elements, vectors);
}

/* All the loads come before any use, or each would wait for the one before. */
template <bool Store, typename T>
FUNCTION void move_vectors(const parameters &p, char *at, T (&elements)[pixels][4]) {
    int64_t step = p.packing == GBTI_PLANAR ? p.channel_stride : sizeof(four<T>);
    four<T> vectors[4] = {};
    if (Store)
        regroup<true>(p, elements, vectors);
    UNROLLED for (int i = 0; i < 4; i++) if (i < p.params.picture_channels)
        move<Store>(vectors[i], *reinterpret_cast<four<T> *>(at + i * step));
    if (!Store)
        regroup<false>(p, elements, vectors);
}

FUNCTION char *pixel_at(const parameters &p, int64_t index, int64_t x, int64_t y) {
    return reinterpret_cast<char *>(p.picture + index * p.picture_stride + y * p.row_stride +
                                    x * p.pixel_stride);
}

template <bool Store, typename T>
FUNCTION void move_elements(const parameters &p, int x, int y, int count, T (&elements)[pixels][4]) {
    char *at = pixel_at(p, blockIdx.z, x, y);
    if (count == pixels && p.packing != GBTI_SCATTERED)
        return move_vectors<Store>(p, at, elements);
    UNROLLED for (int c = 0; c < 4; c++) {
        UNROLLED for (int i = 0; i < pixels; i++) if (c < p.params.picture_channels && i < count) move<Store>(
            elements[i][c], *reinterpret_cast<T *>(at + i * p.pixel_stride + c * p.channel_stride));
    }
}

/* Told what elements of that size can be, the compiler leaves the rest out. */
template <typename T> FUNCTION uint32_t number_of(PARAMS params) {
    uint32_t number = params.picture_number;
    if (sizeof(T) == 4)
        return GBTI_FLOAT;
    if (sizeof(T) == 2 && number >= GBTI_FLOAT)
        return number == GBTI_FLOAT ? GBTI_FLOAT : GBTI_BRAIN_FLOAT;
    return number == GBTI_UINT ? GBTI_UINT : GBTI_UNORM;
}

/* One copy of the code for any format serves all four pixels, which take turns at the front. */
template <typename T> FUNCTION void rotate(T (&queue)[pixels], const T &last) {
    UNROLLED for (int i = 1; i < pixels; i++) queue[i - 1] = queue[i];
    queue[pixels - 1] = last;
}

FUNCTION void store_texels(const parameters &p, int x, int y, int count, values (&texels)[pixels]) {
    const gbti_conversion_params &params = p.params;
    place at = place_of(params, blockIdx.z, x, y);
    if (p.is_wide && count == pixels) {
        auto pack = [&](int i) { return pack_texel(GBTI_UNORM, 8, texels[i]).of[0]; };
        uint4 wide = {pack(0), pack(1), pack(2), pack(3)};
        return move_texels<true>(p, at, 4, wide);
    }
#pragma unroll 1
    for (int i = 0; i < count; i++, at.x++) {
        words raw = pack_texel(params.texel_number, params.texel_bits, texels[0]);
        move_texel<true>(p, at, raw);
        rotate(texels, values{});
    }
}

template <typename T>
FUNCTION void store_as_texels(const parameters &p, PARAMS params, int x, int y, int count,
                              T (&elements)[pixels][4]) {
    values texels[pixels];
    UNROLLED for (int i = 0; i < pixels; i++) {
        UNROLLED for (int c = 0; c < 4; c++) texels[i].of[c] =
            decode(number_of<T>(params), 8 * sizeof(T), elements[i][c]);
        texels[i] = texel_from(params, texels[i]);
    }
    store_texels(p, x, y, count, texels);
}

/* The commonest conversion has a copy of the code, which the compiler strips of every other step.
 */
template <typename T> FUNCTION void to_texture(const parameters &p, int x, int y, int count) {
    constexpr uint32_t rgb_in_order = GBTI_NO_CHANNEL << 24 | 0x020100,
                       plain_steps = GBTI_STEP_TO_TEXTURE | GBTI_STEP_SCALE;
    T elements[pixels][4] = {};
    move_elements<false>(p, x, y, count, elements);
    if (p.is_wide && count == pixels && p.params.sources == rgb_in_order &&
        !(p.params.steps & ~plain_steps)) {
        gbti_conversion_params plain = p.params;
        plain.sources = rgb_in_order;
        plain.steps &= plain_steps;
        return store_as_texels(p, plain, x, y, pixels, elements);
    }
    store_as_texels(p, p.params, x, y, count, elements);
}

template <typename T> FUNCTION void from_video(const parameters &p, int x, int y, int count) {
    T samples[pixels][4] = {};
    values texels[pixels] = {};
    move_elements<false>(p, x, y, count, samples);
    uint64_t row = p.chroma + chroma_row(p.params, y) * p.chroma_row_stride;
    UNROLLED for (int i = 0; i < pixels; i++) {
        uint64_t at = row + chroma_column(p.params, x + min(i, count - 1));
        samples[i][1] = *reinterpret_cast<const T *>(at);
        samples[i][2] = *reinterpret_cast<const T *>(at + p.chroma_channel_stride);
        UNROLLED for (int c = 0; c < 3; c++) texels[i].of[c] =
            decode(GBTI_UNORM, 8 * sizeof(T), samples[i][c]);
        texels[i] = texel_from_video(p.params, texels[i]);
    }
    store_texels(p, x, y, count, texels);
}

template <typename T> FUNCTION void from_texture(const parameters &p, int x, int y, int count) {
    const gbti_conversion_params &params = p.params;
    T elements[pixels][4];
    values texels[pixels] = {};
    place at = place_of(params, blockIdx.z, x, y);
    if (p.is_wide && count == pixels) {
        uint4 wide;
        move_texels<false>(p, at, 4, wide);
        uint32_t each[] = {wide.x, wide.y, wide.z, wide.w};
        UNROLLED for (int i = 0; i < pixels; i++) texels[i] = unpack_texel(GBTI_UNORM, 8, 4, {each[i]});
    } else {
#pragma unroll 1
        for (int i = 0; i < pixels; i++, at.x++) {
            words raw = {};
            if (i < count)
                move_texel<false>(p, at, raw);
            rotate(texels, unpack_texel(params.texel_number, params.texel_bits, params.texel_channels, raw));
        }
    }
    UNROLLED for (int i = 0; i < pixels; i++) {
        values pixel = finished_picture(params, linearized(params, texels[i]));
        UNROLLED for (int c = 0; c < 4; c++) elements[i][c] =
            encode(number_of<T>(params), 8 * sizeof(T), pixel.of[c]);
    }
    move_elements<true>(p, x, y, count, elements);
}

#define KERNEL(direction, bits)                                                                    \
    extern "C" __global__ void __launch_bounds__(GBTI_THREADS_ACROSS *GBTI_THREADS_DOWN)           \
        direction##_##bits(const __grid_constant__ parameters p) {                                 \
        int x = (blockIdx.x * GBTI_THREADS_ACROSS + threadIdx.x) * pixels;                         \
        int y = blockIdx.y * GBTI_THREADS_DOWN + threadIdx.y;                                      \
        if (x < p.params.width && y < p.params.height)                                             \
            direction<uint##bits##_t>(p, x, y, min(pixels, static_cast<int>(p.params.width) - x)); \
    }

KERNEL(to_texture, 8)
KERNEL(to_texture, 16)
KERNEL(to_texture, 32)
KERNEL(from_texture, 8)
KERNEL(from_texture, 16)
KERNEL(from_texture, 32)
KERNEL(from_video, 8)
KERNEL(from_video, 16)

#define JOB const parameters &

template <bool Store, typename T> FUNCTION void move_pixel(JOB p, char *at, words &elements) {
    UNROLLED for (int c = 0; c < 4; c++) {
        T element = static_cast<T>(elements.of[c]);
        if (c < p.params.picture_channels)
            move<Store>(element, *reinterpret_cast<T *>(at + c * p.channel_stride));
        elements.of[c] = element;
    }
}

template <bool Store> FUNCTION words move_pixel(JOB p, char *at, words elements) {
    if (p.params.picture_bits == 8)
        move_pixel<Store, uint8_t>(p, at, elements);
    else if (p.params.picture_bits == 16)
        move_pixel<Store, uint16_t>(p, at, elements);
    else
        move_pixel<Store, uint32_t>(p, at, elements);
    return elements;
}

FUNCTION words load_elements(JOB p, uint32_t index, uint32_t x, uint32_t y) {
    return move_pixel<false>(p, pixel_at(p, index, x, y), {});
}

FUNCTION void store_elements(JOB p, uint32_t index, uint32_t x, uint32_t y, words elements) {
    move_pixel<true>(p, pixel_at(p, index, x, y), elements);
}

FUNCTION words load_texel(JOB p, place at) {
    words raw = {};
    move_texel<false>(p, at, raw);
    return raw;
}

FUNCTION void store_texel(JOB p, place at, words raw) {
    move_texel<true>(p, at, raw);
}

/* A texture with planes is 2D. */
template <typename T> FUNCTION T load_chroma_as(JOB p, place at) {
    uint32_t x = at.x / 2 * sizeof(T), y = at.y / 2;
    return p.chroma_row_stride ? *reinterpret_cast<const T *>(p.chroma + y * p.chroma_row_stride + x)
                               : surf2Dread<T>(p.chroma, x, y);
}

FUNCTION uint32_t load_chroma(JOB p, place at) {
    return p.params.texel_bits == 8 ? load_chroma_as<uint16_t>(p, at) : load_chroma_as<uint32_t>(p, at);
}

#include "convert/any_pixel.h"

#define PIXEL_KERNEL(name, function)                                                     \
    extern "C" __global__ void __launch_bounds__(GBTI_THREADS_ACROSS *GBTI_THREADS_DOWN) \
        name(const __grid_constant__ parameters p) {                                     \
        uint32_t x = blockIdx.x * GBTI_THREADS_ACROSS + threadIdx.x,                     \
                 y = blockIdx.y * GBTI_THREADS_DOWN + threadIdx.y;                       \
        bool to_texture = has_step(p.params, GBTI_STEP_TO_TEXTURE);                      \
        if (x < (to_texture ? p.params.width : p.params.picture_width) &&                \
            y < (to_texture ? p.params.height : p.params.picture_height))                \
            function(p, blockIdx.z, x, y);                                               \
    }

PIXEL_KERNEL(any_pixel, convert_pixel)
PIXEL_KERNEL(ycbcr_pixel, convert_ycbcr_pixel)
