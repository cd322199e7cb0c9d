// The OpenCL twin of particles.comp.
constant sampler_t filtered = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

static uint colour_at(particle p, particle_args given, read_only image2d_t picture) {
    float4 sum = 0;
    for (int i = 0; i < 9; i++) {
        float2 offset = (float2)(i % 3 - 1, i / 3 - 1) / (3 * (float2)(given.columns, given.rows));
        float4 texel = read_imagef(picture, filtered, (float2)(p.u, p.v) + offset);
        sum += (float4)(texel.xyz * texel.w, texel.w);
    }
    return as_uint(convert_uchar4_sat_rte(sum / 9 * 255));
}

kernel void step_particles(particle_args given, global particle *particles, read_only image2d_t picture) {
    uint index = get_global_id(0);
    if (index >= given.count)
        return;
    particle p;
    if (given.frame % CYCLE == 0) {
        p = emit(index, given);
        p.colour = colour_at(p, given, picture);
    } else {
        p = advance(particles[index], index, given);
    }
    particles[index] = p;
}
