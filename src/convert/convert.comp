// The conversion as a compute shader. With TEXEL, an image's format; without, texels are packed in a buffer.
#version 450
#extension GL_GOOGLE_include_directive : require

#define uint32_t uint
#include "core/recipe.h"

layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant) uniform Constants {
    gbti_recipe recipe;
    uint start, pixel_stride, row_stride, channel_stride;
} given;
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
#define RECIPE gbti_recipe
#define UNROLLED
#define as_bits floatBitsToUint
#define as_float uintBitsToFloat
#define nearest roundEven
#define power pow
#define multiply_add fma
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
    ivec3 at = ivec3(pixel + uvec2(given.recipe.x, given.recipe.y), given.recipe.layer);
    if (store) {
        uint used = mask_of(min(8u * texel_size(given.recipe), 32u));
        imageStore(image, at, uvec4(raw.of[0] & used, raw.of[1], raw.of[2], raw.of[3]));
    } else {
        uvec4 texel = imageLoad(image, at);
        raw = words(uint[](texel.x, texel.y, texel.z, texel.w));
    }
#else
    uint size = texel_size(given.recipe), bits = min(8u * size, 32u);
    for (uint i = 0u; 4u * i < size; i++) {
        uint at = (pixel.y * given.recipe.width + pixel.x) * size + 4u * i;
        if (store) {
            STORE(band, at, bits, raw.of[i])
        } else {
            raw.of[i] = LOAD(band, at, bits);
        }
    }
#endif
}

void main() {
    gbti_recipe recipe = given.recipe;
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= recipe.width || pixel.y >= recipe.height)
        return;
    uint first = given.start + pixel.y * given.row_stride + pixel.x * given.pixel_stride;
    values elements = values(float[](0.0, 0.0, 0.0, 0.0));
    words raw = words(uint[](0u, 0u, 0u, 0u));
    if ((recipe.steps & GBTI_STEP_TO_TEXTURE) != 0u) {
        for (uint c = 0u; c < recipe.picture_channels; c++) {
            uint at = first + c * given.channel_stride;
            elements.of[c] = decode(recipe.picture_number, recipe.picture_bits, LOAD(picture, at, recipe.picture_bits));
        }
        raw = pack_texel(recipe.texel_number, recipe.texel_bits, texel_from(recipe, elements));
        move_texel(pixel, true, raw);
        return;
    }
    move_texel(pixel, false, raw);
    elements = picture_from(recipe, unpack_texel(recipe.texel_number, recipe.texel_bits, recipe.texel_channels, raw));
    for (uint c = 0u; c < recipe.picture_channels; c++) {
        uint at = first + c * given.channel_stride;
        uint element = encode(recipe.picture_number, recipe.picture_bits, elements.of[c]);
        STORE(picture, at, recipe.picture_bits, element)
    }
}
