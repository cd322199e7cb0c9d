layout(local_size_x = 16, local_size_y = 16) in;

layout(binding = 0, std430) buffer Shared { uint words[]; };
layout(binding = 1, std430) buffer Snapshot { uint snapshot[]; };
#if defined(VARIANT_FILL_TEXTURE)
layout(binding = 2) writeonly uniform image2D stored;
#elif defined(VARIANT_READ_TEXTURE) || defined(VARIANT_SAMPLE_FLOAT)
layout(binding = 3) uniform sampler2D sampled;
#elif defined(VARIANT_SAMPLE_UINT)
layout(binding = 3) uniform usampler2D sampled;
#elif defined(VARIANT_SAMPLE_SINT)
layout(binding = 3) uniform isampler2D sampled;
#endif

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    uint index = at.y * args[0].x + at.x, seed = args[0].w;
    bool is_float = args[1].x != 0u;
    if (at.x >= args[0].x || at.y >= args[0].y || index >= args[0].z)
        return;

#if defined(VARIANT_FILL_BUFFER)
    words[index] = pattern_word(index, seed);
#elif defined(VARIANT_READ_BUFFER)
    snapshot[index] = words[index];
#elif defined(VARIANT_FOLD_BUFFER)
    words[index] = pattern_word(words[index], seed);
#elif defined(VARIANT_FILL_TEXTURE)
    vec4 texel = unpackUnorm4x8(pattern_word(index, seed));
    for (uint channel = 0u; is_float && channel < 4u; channel++)
        texel[channel] = float(pattern_whole(4u * index + channel, seed));
    imageStore(stored, ivec2(at), texel);
#elif defined(VARIANT_READ_TEXTURE)
    vec4 texel = texelFetch(sampled, ivec2(at), 0);
    if (!is_float)
        snapshot[index] = packUnorm4x8(texel);
    for (uint channel = 0u; is_float && channel < 4u; channel++)
        snapshot[4u * index + channel] = floatBitsToUint(texel[channel]);
#elif defined(VARIANT_SAMPLE_FLOAT)
    for (uint channel = 0u; channel < 4u; channel++)
        snapshot[4u * index + channel] = floatBitsToUint(texelFetch(sampled, ivec2(at), 0)[channel]);
#elif defined(VARIANT_SAMPLE_UINT) || defined(VARIANT_SAMPLE_SINT)
    for (uint channel = 0u; channel < 4u; channel++)
        snapshot[4u * index + channel] = uint(texelFetch(sampled, ivec2(at), 0)[channel]);
#elif defined(VARIANT_SPIN)
    uint word = 1u;
    for (uint turn = 0u; turn < seed; turn++)
        word = pattern_word(word, seed);
    if (word == 0u) // keeps the loop; the values that we give never get here
        snapshot[0] = seed;
#endif
}
