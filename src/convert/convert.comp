// The conversion as a compute shader, for Vulkan and OpenGL.
layout(local_size_x = 8, local_size_y = 8) in;
#ifdef VULKAN
layout(constant_id = 0) const uint VARIANT = GBTI_VARIANT_ANY;
#endif

gbti_conversion_params unpacked_params() {
    uint numbers = given.numbers;
    return gbti_conversion_params(
        given.size_pair & 0xFFFFu, given.size_pair >> 16, given.origin_pair & 0xFFFFu, given.origin_pair >> 16,
        given.layer_and_columns & 0xFFFFu, given.layer_and_columns >> 16,
        given.picture_size_pair & 0xFFFFu, given.picture_size_pair >> 16, given.steps_and_band_top & 0xFFFFu,
        given.video, numbers & 15u, numbers >> 8 & 255u, numbers >> 4 & 15u,
        numbers >> 16 & 15u, numbers >> 24, numbers >> 20 & 15u,
        given.sources, float[](given.scale[0], given.scale[1], given.scale[2], given.scale[3]),
        float[](given.bias[0], given.bias[1], given.bias[2], given.bias[3]), given.low, given.high,
        float[](given.ratios[0], given.ratios[1]), given.first_factor, given.second_factor);
}

// A software driver runs both sides of every branch, so it gains much from what is constant.
gbti_conversion_params known_params() {
    gbti_conversion_params known = unpacked_params();
    if (VARIANT == GBTI_VARIANT_YCBCR)
        return known;
    if (VARIANT != GBTI_VARIANT_RESIZED)
        known.steps &= ~(GBTI_STEP_BILINEAR | GBTI_STEP_ANTIALIASED);
    if (VARIANT == GBTI_VARIANT_ANY || VARIANT == GBTI_VARIANT_RESIZED)
        return known;
    known.columns = 0u;
    known.picture_number = known.texel_number = GBTI_UNORM;
    if (VARIANT == GBTI_VARIANT_PLANE) {
        known.texel_bits = known.texel_bits == 8u ? 8u : 16u;
    } else {
        known.picture_channels = 1u;
        known.texel_bits = 8u;
        known.texel_channels = 4u;
    }
    return known;
}

values texel_of_frame(JOB job, uint x, uint y) {
    gbti_conversion_params params = job.params;
    values samples = decoded_elements(params, load_elements(job, 0u, x, y));
    if (VARIANT == GBTI_VARIANT_PLANE) {
        float scale = has_step(params, GBTI_STEP_SCALE) ? params.scale[0] : 1.0;
        return values(float[](scale * samples.of[0], scale * samples.of[1], 0.0, 0.0));
    }
    uint at = given.chroma_start + chroma_row(params, y) * given.chroma_row_stride + chroma_column(params, x);
    for (uint c = 1u; c < 3u; c++, at += given.chroma_channel_stride)
        samples.of[c] = decode(GBTI_UNORM, params.picture_bits, LOAD(picture, at, params.picture_bits));
    return texel_from_video(params, samples);
}

void main() {
    JOB job = JOB(known_params());
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y + (given.rows_pair & 0xFFFFu);
    uint width = has_step(job.params, GBTI_STEP_TO_TEXTURE) ? job.params.width : job.params.picture_width;
    if (x >= width || y >= given.rows_pair >> 16)
        return;
    if (VARIANT == GBTI_VARIANT_YCBCR)
        convert_ycbcr_pixel(job, gl_GlobalInvocationID.z, x, y);
    else if (VARIANT == GBTI_VARIANT_PLANE || VARIANT == GBTI_VARIANT_RGBA8 ||
             has_video(job.params, GBTI_VIDEO_FROM_PICTURE))
        store_texel(job, place_of(job.params, 0u, x, y),
                    pack_texel(job.params.texel_number, job.params.texel_bits, texel_of_frame(job, x, y)));
    else
        convert_pixel(job, gl_GlobalInvocationID.z, x, y);
}
