/* The arithmetic of a conversion, in what CUDA and GLSL have in common. The includer supplies FUNCTION,
 * PARAMS, UNROLLED and these functions: as_bits, as_float, half_bits, half_value, nearest, power,
 * multiply_add and saturated. */

struct values {
    float of[4];
};

struct words {
    uint32_t of[4];
};

FUNCTION uint32_t mask_of(uint32_t bits) {
    return 0xFFFFFFFFU >> (32U - bits);
}

/* NaN gives `low`. */
FUNCTION float within(float value, float low, float high) {
    return value > low ? (value < high ? value : high) : low;
}

FUNCTION float decode(uint32_t number, uint32_t bits, uint32_t raw) {
    if (number == GBTI_UNORM)
        return float(raw) * (1.0F / float(mask_of(bits)));
    if (number == GBTI_UINT)
        return float(raw);
    if (number == GBTI_FLOAT)
        return bits == 16U ? half_value(raw) : as_float(raw);
    if (number == GBTI_BRAIN_FLOAT)
        return as_float(raw << 16);
    float whole = float(int(raw << (32U - bits)) >> (32U - bits));
    return number == GBTI_SINT ? whole : within(whole * (1.0F / float(mask_of(bits) >> 1)), -1.0F, 1.0F);
}

FUNCTION uint32_t encode(uint32_t number, uint32_t bits, float value) {
    uint32_t most = mask_of(bits), raw = as_bits(value);
    bool is_nan = (raw & 0x7FFFFFFFU) > 0x7F800000U;
    if (number == GBTI_UNORM)
        return uint32_t(nearest(saturated(value) * float(most)));
    if (number == GBTI_FLOAT)
        return bits == 16U ? half_bits(value) : raw;
    if (number == GBTI_BRAIN_FLOAT)
        return is_nan ? 0x7FFFU : (raw + 0x7FFFU + (raw >> 16 & 1U)) >> 16;
    if (is_nan)
        return 0U;
    /* The largest 32-bit integers are no floats, so they are not reached by clamping. */
    if (number == GBTI_UINT)
        return value >= float(most) ? most : uint32_t(nearest(value > 0.0F ? value : 0.0F));
    float top = float(most >> 1);
    float whole = number == GBTI_SINT ? within(value, -top - 1.0F, top) : within(value, -1.0F, 1.0F) * top;
    return whole >= top ? most >> 1 : uint32_t(int(nearest(whole))) & most;
}

FUNCTION float from_srgb(float value) {
    return value > 0.04045F ? power((value + 0.055F) * (1.0F / 1.055F), 2.4F) : value * (1.0F / 12.92F);
}

FUNCTION float to_srgb(float value) {
    return value > 0.0031308F ? 1.055F * power(value, 1.0F / 2.4F) - 0.055F : value * 12.92F;
}

FUNCTION values transform(PARAMS params, values pixel) {
    if ((params.steps & GBTI_STEP_DECODE) != 0U) {
        UNROLLED for (int c = 0; c < 3; c++) pixel.of[c] = from_srgb(pixel.of[c]);
    }
    if ((params.steps & GBTI_STEP_SCALE) != 0U) {
        UNROLLED for (int c = 0; c < 4; c++) pixel.of[c] =
            multiply_add(pixel.of[c], params.scale[c], params.bias[c]);
    }
    if ((params.steps & GBTI_STEP_CLAMP) != 0U) {
        UNROLLED for (int c = 0; c < 4; c++) pixel.of[c] = within(pixel.of[c], params.low, params.high);
    }
    if ((params.steps & GBTI_STEP_ENCODE) != 0U) {
        UNROLLED for (int c = 0; c < 3; c++) pixel.of[c] = to_srgb(pixel.of[c]);
    }
    return pixel;
}

/* By selection, since indexing would take the values out of their registers. */
FUNCTION float source_of(PARAMS params, int channel, values from, float missing) {
    uint32_t source = params.sources >> (8 * channel) & 0xFFU;
    return source == 0U   ? from.of[0]
           : source == 1U ? from.of[1]
           : source == 2U ? from.of[2]
           : source == 3U ? from.of[3]
                          : missing;
}

FUNCTION values texel_from(PARAMS params, values picture) {
    values texel;
    UNROLLED for (int c = 0; c < 4; c++) texel.of[c] = source_of(params, c, picture, 0.0F);
    texel = transform(params, texel);
    UNROLLED for (int c = 0; c < 4; c++) {
        if ((params.sources >> (8 * c) & 0xFFU) == GBTI_NO_CHANNEL)
            texel.of[c] = c == 3 ? 1.0F : 0.0F;
    }
    if ((params.steps & GBTI_STEP_DEPTH) != 0U)
        texel.of[0] = within(texel.of[0], 0.0F, 1.0F);
    return texel;
}

/* Scaled, the first and third channels are their differences from luma. */
FUNCTION values texel_from_video(PARAMS params, values samples, float first_weight, float third_weight) {
    values texel;
    UNROLLED for (int c = 0; c < 3; c++) texel.of[c] =
        multiply_add(source_of(params, c, samples, 0.0F), params.scale[c], params.bias[c]);
    if ((params.steps & GBTI_STEP_MATRIX) != 0U) {
        float luma = texel.of[1];
        texel.of[1] = luma - first_weight * texel.of[0] - third_weight * texel.of[2];
        texel.of[0] += luma;
        texel.of[2] += luma;
    }
    UNROLLED for (int c = 0; c < 3; c++) texel.of[c] = within(texel.of[c], 0.0F, 1.0F);
    texel.of[3] = 1.0F;
    return texel;
}

FUNCTION uint32_t chroma_row(PARAMS params, uint32_t y) {
    return (params.steps & GBTI_STEP_HALVED) != 0U ? y / 2U : y;
}

/* In bytes, within the row. */
FUNCTION uint32_t chroma_column(PARAMS params, uint32_t x) {
    return chroma_row(params, x) * params.picture_bits /
           ((params.steps & GBTI_STEP_INTERLEAVED) != 0U ? 4U : 8U);
}

FUNCTION values picture_from(PARAMS params, values texel) {
    values picture;
    values changed = transform(params, texel);
    UNROLLED for (int c = 0; c < 4; c++) {
        if (uint32_t(c) < params.texel_channels)
            texel.of[c] = changed.of[c];
    }
    UNROLLED for (int c = 0; c < 4; c++) picture.of[c] = source_of(params, c, texel, 0.0F);
    return picture;
}

FUNCTION uint32_t channel_bits(uint32_t bits, int channel) {
    return bits == 10U && channel == 3 ? 2U : bits;
}

/* The caller stores only as many bytes as a texel has. */
FUNCTION words pack_texel(uint32_t number, uint32_t bits, values texel) {
    words raw;
    UNROLLED for (int c = 0; c < 4; c++) raw.of[c] = encode(number, channel_bits(bits, c), texel.of[c]);
    if (bits == 16U) {
        raw.of[0] |= raw.of[1] << 16;
        raw.of[1] = raw.of[2] | raw.of[3] << 16;
    } else if (bits < 16U) {
        raw.of[0] |= raw.of[1] << bits | raw.of[2] << (2U * bits) | raw.of[3] << (3U * bits);
    }
    return raw;
}

FUNCTION values unpack_texel(uint32_t number, uint32_t bits, uint32_t channels, words raw) {
    values texel;
    UNROLLED for (int c = 0; c < 4; c++) {
        uint32_t word = bits == 32U ? raw.of[c] : bits == 16U ? raw.of[c / 2] : raw.of[0];
        uint32_t own = channel_bits(bits, c);
        texel.of[c] = uint32_t(c) >= channels
                          ? (c == 3 ? 1.0F : 0.0F)
                          : decode(number, own, word >> (uint32_t(c) * bits & 31U) & mask_of(own));
    }
    return texel;
}

FUNCTION uint32_t texel_size(PARAMS params) {
    return params.texel_bits == 10U ? 4U : params.texel_bits / 8U * params.texel_channels;
}
