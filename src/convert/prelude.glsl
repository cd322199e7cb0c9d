// The build joins this file, conversion_params.h, pixel.h, ycbcr.h, memory.glsl, any_pixel.h and convert.comp.
#define GBTI_GLSL
#define uint32_t uint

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
