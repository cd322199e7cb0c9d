// The conversion as a compute shader. With TEXEL, an image's format; without, texels are packed in a buffer.
#version 450
#extension GL_GOOGLE_include_directive : require

#define uint32_t uint
#include "core/base/conversion_params.h"

layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Constants {
    gbti_conversion_params params;
    uint start, pixel_stride, row_stride, channel_stride;
    uint chroma_start, chroma_row_stride, chroma_channel_stride;
    float first_weight, third_weight;
} given;
layout(constant_id = 0) const uint VARIANT = GBTI_VARIANT_ANY;
gbti_conversion_params known;
layout(binding = 0, std430) buffer Picture { uint picture[]; };
#ifdef TEXEL
layout(binding = 2, TEXEL) uniform uimage2DArray image;
#else
layout(binding = 1, std430) buffer Band { uint band[]; };
#endif

// packHalf2x16 may round either way, and flush small values.
uint half_bits(float value) {
    uint bits = floatBitsToUint(value), sign = bits >> 16 & 0x8000u, size = bits & 0x7FFFFFFFu;
    if (size > 0x7F800000u)
        return 0x7FFFu;
    if (size < 0x38800000u)
        return sign | uint(roundEven(abs(value) * 16777216.0));
    return sign | min((size - 0x38000000u + 0xFFFu + (size >> 13 & 1u)) >> 13, 0x7C00u);
}

float half_value(uint bits) {
    uint size = bits & 0x7FFFu;
    uint wide = size < 0x400u ? floatBitsToUint(float(size) / 16777216.0)
                              : (size << 13) + (size < 0x7C00u ? 0x38000000u : 0x70000000u);
    return uintBitsToFloat(wide | (bits & 0x8000u) << 16);
}

#define FUNCTION
#define PARAMS gbti_conversion_params
#define UNROLLED
#define as_bits floatBitsToUint
#define as_float uintBitsToFloat
#define nearest roundEven
#define power pow
#define multiply_add fma
#define saturated(value) within(value, 0.0, 1.0)
#include "convert/pixel.h"

// Other threads may be writing the rest of the word.
#define LOAD(memory, at, bits) (memory[(at) / 4u] >> (at) % 4u * 8u & mask_of(bits))
#define STORE(memory, at, bits, raw)                                       \
    if ((bits) == 32u) {                                                   \
        memory[(at) / 4u] = (raw);                                         \
    } else {                                                               \
        atomicAnd(memory[(at) / 4u], ~(mask_of(bits) << (at) % 4u * 8u));  \
        atomicOr(memory[(at) / 4u], ((raw) & mask_of(bits)) << (at) % 4u * 8u); \
    }

void move_texel(uvec2 pixel, bool store, inout words raw) {
#ifdef TEXEL
    ivec3 at = ivec3(pixel + uvec2(known.x, known.y), known.layer);
    if (store) {
        uint used = mask_of(min(8u * texel_size(known), 32u));
        imageStore(image, at, uvec4(raw.of[0] & used, raw.of[1], raw.of[2], raw.of[3]));
    } else {
        uvec4 texel = imageLoad(image, at);
        raw = words(uint[](texel.x, texel.y, texel.z, texel.w));
    }
#else
    uint size = texel_size(known), bits = min(8u * size, 32u);
    for (uint i = 0u; 4u * i < size; i++) {
        uint at = (pixel.y * known.width + pixel.x) * size + 4u * i;
        if (store) {
            STORE(band, at, bits, raw.of[i])
        } else {
            raw.of[i] = LOAD(band, at, bits);
        }
    }
#endif
}

values with_chroma(uvec2 pixel, values samples) {
    gbti_conversion_params params = known;
    uint at = given.chroma_start + chroma_row(params, pixel.y) * given.chroma_row_stride + chroma_column(params, pixel.x);
    for (uint c = 1u; c < 3u; c++, at += given.chroma_channel_stride)
        samples.of[c] = decode(GBTI_UNORM, params.picture_bits, LOAD(picture, at, params.picture_bits));
    return texel_from_video(params, samples, given.first_weight, given.third_weight);
}

values texel_of(uvec2 pixel, values elements) {
    if (VARIANT == GBTI_VARIANT_PLANE) {
        float scale = (known.steps & GBTI_STEP_SCALE) != 0u ? known.scale[0] : 1.0;
        return values(float[](scale * elements.of[0], scale * elements.of[1], 0.0, 0.0));
    }
    if (VARIANT == GBTI_VARIANT_RGBA8 || (known.steps & GBTI_STEP_CHROMA) != 0u)
        return with_chroma(pixel, elements);
    return texel_from(known, elements);
}

// A software driver runs both sides of every branch, so it gains much from what is constant.
void know_params() {
    known = given.params;
    if (VARIANT == GBTI_VARIANT_ANY)
        return;
    known.picture_number = known.texel_number = GBTI_UNORM;
    if (VARIANT == GBTI_VARIANT_PLANE) {
        known.texel_bits = known.texel_bits == 8u ? 8u : 16u;
    } else {
        known.picture_channels = 1u;
        known.texel_bits = 8u;
        known.texel_channels = 4u;
    }
}

void main() {
    know_params();
    gbti_conversion_params params = known;
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= params.width || pixel.y >= params.height)
        return;
    uint first = given.start + pixel.y * given.row_stride + pixel.x * given.pixel_stride;
    values elements = values(float[](0.0, 0.0, 0.0, 0.0));
    words raw = words(uint[](0u, 0u, 0u, 0u));
    if (VARIANT != GBTI_VARIANT_ANY || (params.steps & GBTI_STEP_TO_TEXTURE) != 0u) {
        for (uint c = 0u; c < params.picture_channels; c++) {
            uint at = first + c * given.channel_stride;
            elements.of[c] = decode(params.picture_number, params.picture_bits, LOAD(picture, at, params.picture_bits));
        }
        values texel = texel_of(pixel, elements);
        raw = pack_texel(params.texel_number, params.texel_bits, texel);
        move_texel(pixel, true, raw);
        return;
    }
    move_texel(pixel, false, raw);
    elements = picture_from(params, unpack_texel(params.texel_number, params.texel_bits, params.texel_channels, raw));
    for (uint c = 0u; c < params.picture_channels; c++) {
        uint at = first + c * given.channel_stride;
        uint element = encode(params.picture_number, params.picture_bits, elements.of[c]);
        STORE(picture, at, params.picture_bits, element)
    }
}
