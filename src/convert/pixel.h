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

/* These steps come before any resizing, since only what they give can be averaged. */
FUNCTION values linearized(PARAMS params, values pixel) {
    if ((params.steps & GBTI_STEP_DISTANCE) != 0U)
        pixel.of[0] = 1.0F / multiply_add(pixel.of[0], params.second_factor,
                                          (1.0F - pixel.of[0]) * params.first_factor);
    if ((params.steps & GBTI_STEP_DECODE) != 0U) {
        UNROLLED for (int c = 0; c < 3; c++) pixel.of[c] = from_srgb(pixel.of[c]);
    }
    return pixel;
}

FUNCTION values adjusted(PARAMS params, values pixel) {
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

FUNCTION values reordered(PARAMS params, values from) {
    values to;
    UNROLLED for (int c = 0; c < 4; c++) to.of[c] = source_of(params, c, from, 0.0F);
    return to;
}

FUNCTION values finished_texel(PARAMS params, values linear) {
    values texel = adjusted(params, linear);
    UNROLLED for (int c = 0; c < 4; c++) {
        if ((params.sources >> (8 * c) & 0xFFU) == GBTI_NO_CHANNEL)
            texel.of[c] = c == 3 ? 1.0F : 0.0F;
    }
    if ((params.steps & GBTI_STEP_DEPTH) != 0U)
        texel.of[0] = within(texel.of[0], 0.0F, 1.0F);
    return texel;
}

FUNCTION values texel_from(PARAMS params, values picture) {
    return finished_texel(params, linearized(params, reordered(params, picture)));
}

/* Scaled, the first and third channels are their differences from luma. */
FUNCTION values texel_from_video(PARAMS params, values samples) {
    values texel;
    UNROLLED for (int c = 0; c < 3; c++) texel.of[c] =
        multiply_add(source_of(params, c, samples, 0.0F), params.scale[c], params.bias[c]);
    if ((params.video & GBTI_VIDEO_MATRIX) != 0U) {
        float luma = texel.of[1];
        texel.of[1] = luma - params.first_factor * texel.of[0] - params.second_factor * texel.of[2];
        texel.of[0] += luma;
        texel.of[2] += luma;
    }
    UNROLLED for (int c = 0; c < 3; c++) texel.of[c] = within(texel.of[c], 0.0F, 1.0F);
    texel.of[3] = 1.0F;
    return texel;
}

FUNCTION uint32_t chroma_row(PARAMS params, uint32_t y) {
    return (params.video & GBTI_VIDEO_HALVED_DOWN) != 0U ? y / 2U : y;
}

/* In bytes, within the row. */
FUNCTION uint32_t chroma_column(PARAMS params, uint32_t x) {
    return ((params.video & GBTI_VIDEO_HALVED_ACROSS) != 0U ? x / 2U : x) * params.picture_bits /
           ((params.video & GBTI_VIDEO_INTERLEAVED) != 0U ? 4U : 8U);
}

FUNCTION values finished_picture(PARAMS params, values linear) {
    values texel = adjusted(params, linear);
    UNROLLED for (int c = 0; c < 4; c++) {
        if (uint32_t(c) >= params.texel_channels)
            texel.of[c] = c == 3 ? 1.0F : 0.0F;
    }
    return reordered(params, texel);
}

FUNCTION uint32_t channel_bits(uint32_t bits, int channel) {
    return bits == 10U && channel == 3 ? 2U : bits;
}

/* The caller stores only as many bytes as a texel has. */
FUNCTION words join_channels(uint32_t bits, words raw) {
    if (bits == 16U) {
        raw.of[0] |= raw.of[1] << 16;
        raw.of[1] = raw.of[2] | raw.of[3] << 16;
    } else if (bits < 16U) {
        raw.of[0] |= raw.of[1] << bits | raw.of[2] << (2U * bits) | raw.of[3] << (3U * bits);
    }
    return raw;
}

FUNCTION uint32_t channel_of(uint32_t bits, words raw, int c) {
    uint32_t word = bits == 32U ? raw.of[c] : bits == 16U ? raw.of[c / 2] : raw.of[0];
    return word >> (uint32_t(c) * bits & 31U) & mask_of(channel_bits(bits, c));
}

FUNCTION words pack_texel(uint32_t number, uint32_t bits, values texel) {
    words raw;
    UNROLLED for (int c = 0; c < 4; c++) raw.of[c] = encode(number, channel_bits(bits, c), texel.of[c]);
    return join_channels(bits, raw);
}

FUNCTION values unpack_texel(uint32_t number, uint32_t bits, uint32_t channels, words raw) {
    values texel;
    UNROLLED for (int c = 0; c < 4; c++) texel.of[c] =
        uint32_t(c) >= channels ? (c == 3 ? 1.0F : 0.0F)
                                : decode(number, channel_bits(bits, c), channel_of(bits, raw, c));
    return texel;
}

FUNCTION uint32_t texel_size(PARAMS params) {
    return params.texel_bits == 10U ? 4U : params.texel_bits / 8U * params.texel_channels;
}

struct place {
    uint32_t x, y, layer;
};

/* This function finds a pixel of one of the batch's pictures in the texture. */
FUNCTION place place_of(PARAMS params, uint32_t index, uint32_t x, uint32_t y) {
    place at;
    at.x = params.x + x;
    at.y = params.y + y;
    at.layer = params.layer;
    if (params.columns == 0U) {
        at.layer += index;
    } else {
        at.x += index % params.columns * params.width;
        at.y += index / params.columns * params.height;
    }
    return at;
}
