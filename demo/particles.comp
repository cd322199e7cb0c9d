layout(local_size_x = PARTICLE_GROUP) in;
layout(binding = 0, std430) buffer Particles { particle particles[]; };
layout(binding = 3) uniform sampler2D picture;

// The mean of nine samples across the particle's cell, with alpha multiplied in.
uint colour_at(particle p, particle_args given) {
    vec4 sum = vec4(0.0);
    for (int i = 0; i < 9; i++) {
        vec2 offset = vec2(i % 3 - 1, i / 3 - 1) / (3.0 * vec2(given.columns, given.rows));
        vec4 texel = textureLod(picture, vec2(p.u, p.v) + offset, 0.0);
        sum += vec4(texel.rgb * texel.a, texel.a);
    }
    return packUnorm4x8(sum / 9.0);
}

void main() {
    particle_args given = given_args();
    uint index = gl_GlobalInvocationID.x;
    if (index >= given.count)
        return;
    particle p;
    if (given.frame % CYCLE == 0u) {
        p = emit(index, given);
        p.colour = colour_at(p, given);
    } else {
        p = advance(particles[index], index, given);
    }
    particles[index] = p;
}
