/* This file turns R'G'B' into Y'CbCr and back, in what CUDA and GLSL have in common. It follows pixel.h. */

FUNCTION bool has_video(PARAMS params, uint32_t flags) {
    return (params.video & flags) != 0U;
}

/* A code is the integer that a sample stands for, and `unit` is what one code adds to the sample's bits. */
struct codes {
    float black, luma_span, grey, chroma_span, largest, unit;
};

FUNCTION codes codes_of(PARAMS params) {
    uint32_t depth = params.video >> GBTI_VIDEO_DEPTH_SHIFT;
    bool is_full = has_video(params, GBTI_VIDEO_FULL_RANGE);
    float per_byte = float(1U << (depth - 8U));
    codes made;
    made.largest = float(mask_of(depth));
    made.black = is_full ? 0.0F : 16.0F * per_byte;
    made.luma_span = is_full ? made.largest : 219.0F * per_byte;
    made.grey = 128.0F * per_byte;
    made.chroma_span = is_full ? made.largest : 224.0F * per_byte;
    made.unit = depth == 8U || has_video(params, GBTI_VIDEO_LOW_BITS) ? 1.0F : float(1U << (16U - depth));
    return made;
}

/* `chroma` has Cb in its low half, and Cr in its high half. */
FUNCTION values rgb_of_samples(PARAMS params, uint32_t luma, uint32_t chroma) {
    codes range = codes_of(params);
    float red = params.first_factor, blue = params.second_factor;
    float per_code = 1.0F / range.unit, per_chroma = 2.0F / range.chroma_span;
    float y = (float(luma) * per_code - range.black) * (1.0F / range.luma_span);
    float to_blue =
        (float(chroma & mask_of(params.texel_bits)) * per_code - range.grey) * (per_chroma * (1.0F - blue));
    float to_red = (float(chroma >> params.texel_bits) * per_code - range.grey) * (per_chroma * (1.0F - red));
    values rgb;
    rgb.of[0] = saturated(y + to_red);
    rgb.of[1] = saturated(y - (red * to_red + blue * to_blue) * (1.0F / (1.0F - red - blue)));
    rgb.of[2] = saturated(y + to_blue);
    rgb.of[3] = 1.0F;
    return rgb;
}

FUNCTION uint32_t sample_of(codes range, float code) {
    return uint32_t(nearest(within(code, 0.0F, range.largest)) * range.unit);
}

/* The result is luma, or Cb and Cr. */
FUNCTION words samples_of_rgb(PARAMS params, values rgb) {
    codes range = codes_of(params);
    float red = params.first_factor, blue = params.second_factor;
    /* Built on differences from green, a grey's chroma is exactly neutral. */
    float y = rgb.of[1] + red * (rgb.of[0] - rgb.of[1]) + blue * (rgb.of[2] - rgb.of[1]);
    words samples;
    UNROLLED for (int c = 0; c < 4; c++) samples.of[c] = 0U;
    if (has_video(params, GBTI_VIDEO_TO_LUMA)) {
        samples.of[0] = sample_of(range, range.black + y * range.luma_span);
    } else {
        samples.of[0] =
            sample_of(range, range.grey + (rgb.of[2] - y) / (2.0F - 2.0F * blue) * range.chroma_span);
        samples.of[1] =
            sample_of(range, range.grey + (rgb.of[0] - y) / (2.0F - 2.0F * red) * range.chroma_span);
    }
    return samples;
}
