/* This file converts one pixel with any steps, in what CUDA and GLSL have in common. Besides what pixel.h
 * needs, the includer supplies JOB, whose `params` are the conversion's, and load_elements, store_elements,
 * load_texel, load_chroma and store_texel. A pixel is named by its picture's index in the batch, and by its
 * column and row. */

FUNCTION bool has_step(PARAMS params, uint32_t steps) {
    return (params.steps & steps) != 0U;
}

/* The result saturates. */
FUNCTION uint32_t same_integer(uint32_t from_number, uint32_t from_bits, uint32_t raw, uint32_t number,
                               uint32_t bits) {
    uint32_t most = mask_of(bits) >> (number == GBTI_SINT ? 1U : 0U);
    if (from_number != GBTI_SINT || raw >> (from_bits - 1U) == 0U)
        return min(raw, most);
    return number == GBTI_SINT ? max(raw | ~mask_of(from_bits), ~most) & mask_of(bits) : 0U;
}

FUNCTION words exact_texel(PARAMS params, words elements) {
    words texel;
    UNROLLED for (int c = 0; c < 4; c++) {
        uint32_t source = params.sources >> (8 * c) & 0xFFU, raw = c == 3 ? 1U : 0U;
        UNROLLED for (int each = 0; each < 4; each++) raw =
            uint32_t(each) == source ? elements.of[each] : raw;
        texel.of[c] = same_integer(params.picture_number, params.picture_bits, raw, params.texel_number,
                                   params.texel_bits);
    }
    return join_channels(params.texel_bits, texel);
}

FUNCTION words exact_elements(PARAMS params, words texel) {
    words elements;
    UNROLLED for (int c = 0; c < 4; c++) {
        uint32_t source = params.sources >> (8 * c) & 0xFFU, raw = source == 3U ? 1U : 0U;
        UNROLLED for (int each = 0; each < 4; each++) {
            if (uint32_t(each) == source && source < params.texel_channels)
                raw = channel_of(params.texel_bits, texel, each);
        }
        elements.of[c] = same_integer(params.texel_number, params.texel_bits, raw, params.picture_number,
                                      params.picture_bits);
    }
    return elements;
}

FUNCTION values decoded_elements(PARAMS params, words elements) {
    values pixel;
    UNROLLED for (int c = 0; c < 4; c++) pixel.of[c] =
        decode(params.picture_number, params.picture_bits, elements.of[c]);
    return pixel;
}

/* The result has the texture's order of channels. `is_video` is a constant, so other kernels have no such
 * code. */
FUNCTION values linear_source(JOB job, bool is_video, uint32_t index, uint32_t x, uint32_t y) {
    if (is_video && has_video(job.params, GBTI_VIDEO_FROM_PLANES)) {
        place at = place_of(job.params, index, x, y);
        return linearized(job.params,
                          rgb_of_samples(job.params, load_texel(job, at).of[0], load_chroma(job, at)));
    }
    if (has_step(job.params, GBTI_STEP_TO_TEXTURE))
        return linearized(
            job.params, reordered(job.params, decoded_elements(job.params, load_elements(job, index, x, y))));
    return linearized(job.params,
                      unpack_texel(job.params.texel_number, job.params.texel_bits, job.params.texel_channels,
                                   load_texel(job, place_of(job.params, index, x, y))));
}

/* A filter is a triangle over the source's pixels from `first` to before `end`. */
struct triangle {
    uint32_t first, end;
    float peak, slope;
};

FUNCTION triangle triangle_at(PARAMS params, uint32_t at, float ratio, uint32_t size) {
    float reach = has_step(params, GBTI_STEP_ANTIALIASED) ? max(ratio, 1.0F) : 1.0F;
    triangle made;
    made.peak = multiply_add(float(at) + 0.5F, ratio, -0.5F);
    made.slope = 1.0F / reach;
    made.first = min(uint32_t(max(made.peak - reach + 1.0F, 0.0F)), size - 1U);
    made.end = min(uint32_t(made.peak + reach + 1.0F), size);
    return made;
}

FUNCTION float weight_at(triangle of, uint32_t at) {
    return max(1.0F - abs(float(at) - of.peak) * of.slope, 0.0F);
}

FUNCTION values blended_source(JOB job, bool is_video, uint32_t index, triangle across, triangle down) {
    values sum;
    float total = 0.0F;
    UNROLLED for (int c = 0; c < 4; c++) sum.of[c] = 0.0F;
    for (uint32_t y = down.first; y < down.end; y++) {
        for (uint32_t x = across.first; x < across.end; x++) {
            float weight = weight_at(across, x) * weight_at(down, y);
            values pixel = linear_source(job, is_video, index, x, y);
            total += weight;
            if (weight > 0.0F) { /* An infinite neighbour that does not count would give NaN. */
                UNROLLED for (int c = 0; c < 4; c++) sum.of[c] = multiply_add(pixel.of[c], weight, sum.of[c]);
            }
        }
    }
    UNROLLED for (int c = 0; c < 4; c++) sum.of[c] /= total;
    return sum;
}

FUNCTION uint32_t nearest_source(uint32_t at, float ratio, uint32_t size) {
    return min(uint32_t(float(at) * ratio), size - 1U);
}

/* This function gives a target pixel's source. A filter that blends is given the target's own column and row.
 */
FUNCTION place source_place(PARAMS params, uint32_t x, uint32_t y, uint32_t target_height) {
    place from;
    from.x = x;
    from.y = y;
    from.layer = 0U;
    if (has_step(params, GBTI_STEP_NEAREST)) {
        /* The filter favours the picture's first row, which a flip has made the last. */
        bool to_texture = has_step(params, GBTI_STEP_TO_TEXTURE), flips = has_step(params, GBTI_STEP_FLIP);
        uint32_t height = to_texture ? params.picture_height : params.height;
        from.x = nearest_source(x, params.ratios[0], to_texture ? params.picture_width : params.width);
        from.y = nearest_source(flips ? target_height - 1U - y : y, params.ratios[1], height);
        from.y = flips ? height - 1U - from.y : from.y;
    }
    return from;
}

FUNCTION values resampled(JOB job, bool is_video, uint32_t index, place from) {
    bool to_texture = has_step(job.params, GBTI_STEP_TO_TEXTURE);
    uint32_t width = to_texture ? job.params.picture_width : job.params.width;
    uint32_t height = to_texture ? job.params.picture_height : job.params.height;
    if (has_step(job.params, GBTI_STEP_BILINEAR | GBTI_STEP_ANTIALIASED))
        return blended_source(job, is_video, index,
                              triangle_at(job.params, from.x, job.params.ratios[0], width),
                              triangle_at(job.params, from.y, job.params.ratios[1], height));
    return linear_source(job, is_video, index, from.x, from.y);
}

FUNCTION words encoded_elements(PARAMS params, values pixel) {
    words elements;
    UNROLLED for (int c = 0; c < 4; c++) elements.of[c] =
        encode(params.picture_number, params.picture_bits, pixel.of[c]);
    return elements;
}

/* The column and the row are the target's. */
FUNCTION void convert_pixel(JOB job, uint32_t index, uint32_t x, uint32_t y) {
    bool to_texture = has_step(job.params, GBTI_STEP_TO_TEXTURE);
    place from = source_place(job.params, x, y, to_texture ? job.params.height : job.params.picture_height);
    words result;
    if (has_step(job.params, GBTI_STEP_EXACT)) {
        result = to_texture ? exact_texel(job.params, load_elements(job, index, from.x, from.y))
                            : exact_elements(job.params,
                                             load_texel(job, place_of(job.params, index, from.x, from.y)));
    } else {
        values pixel = resampled(job, false, index, from);
        if (to_texture)
            result =
                pack_texel(job.params.texel_number, job.params.texel_bits, finished_texel(job.params, pixel));
        else
            result = encoded_elements(job.params, finished_picture(job.params, pixel));
    }
    if (to_texture)
        store_texel(job, place_of(job.params, index, x, y), result);
    else
        store_elements(job, index, x, y, result);
}

/* This function converts as convert_pixel does, for what GBTI_VIDEO_YCBCR names. */
FUNCTION void convert_ycbcr_pixel(JOB job, uint32_t index, uint32_t x, uint32_t y) {
    bool to_texture = has_step(job.params, GBTI_STEP_TO_TEXTURE),
         to_rgb = has_video(job.params, GBTI_VIDEO_FROM_PLANES);
    uint32_t across = has_video(job.params, GBTI_VIDEO_HALVED_ACROSS) ? 2U : 1U;
    uint32_t down = has_video(job.params, GBTI_VIDEO_HALVED_DOWN) ? 2U : 1U;
    uint32_t odd_width = has_video(job.params, GBTI_VIDEO_ODD_WIDTH) ? 1U : 0U;
    uint32_t odd_height = has_video(job.params, GBTI_VIDEO_ODD_HEIGHT) ? 1U : 0U;
    uint32_t width = (to_texture ? job.params.width : job.params.picture_width) * across - odd_width;
    uint32_t height = (to_texture ? job.params.height : job.params.picture_height) * down - odd_height;
    /* A flipped picture's odd row comes first. */
    uint32_t lead = !to_texture && has_step(job.params, GBTI_STEP_FLIP) ? odd_height : 0U;
    values mean;
    UNROLLED for (int c = 0; c < 4; c++) mean.of[c] = c == 3 ? 1.0F : 0.0F;
    for (uint32_t i = 0U; i < across * down; i++) {
        uint32_t column = min(x * across + (i & 1U), width - 1U);
        uint32_t row = min(max(y * down + (i >> 1), lead) - lead, height - 1U);
        values pixel = resampled(job, true, index, source_place(job.params, column, row, height));
        pixel = to_texture ? finished_texel(job.params, pixel) : adjusted(job.params, pixel);
        UNROLLED for (int c = 0; c < 3; c++) mean.of[c] +=
            (to_rgb ? pixel.of[c] : saturated(pixel.of[c])) / float(across * down);
    }
    if (to_texture) {
        store_texel(job, place_of(job.params, index, x, y),
                    join_channels(job.params.texel_bits, samples_of_rgb(job.params, mean)));
        return;
    }
    mean = reordered(job.params, mean);
    store_elements(job, index, x, y,
                   to_rgb ? encoded_elements(job.params, mean) : samples_of_rgb(job.params, mean));
}
