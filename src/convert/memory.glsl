// The shader's buffers and image. TEXEL is the image's format. Without it, the texels are packed in a band.
#ifdef VULKAN
layout(push_constant) uniform Constants { gbti_shader_constants given; };
#else
layout(binding = 2, std430) readonly buffer Constants { gbti_shader_constants given; };
#endif
layout(binding = 0, std430) buffer Picture { uint picture[]; };
#ifdef TEXEL
layout(binding = 2, TEXEL) uniform uimage2DArray image;
#else
layout(binding = 1, std430) buffer Band { uint band[]; };
#endif

struct conversion {
    gbti_conversion_params params;
};
#define JOB conversion

// Other threads may be writing the rest of the word.
#define LOAD(memory, at, bits) (memory[(at) / 4u] >> (at) % 4u * 8u & mask_of(bits))
#define STORE(memory, at, bits, raw)                                            \
    if ((bits) == 32u) {                                                        \
        memory[(at) / 4u] = (raw);                                              \
    } else {                                                                    \
        atomicAnd(memory[(at) / 4u], ~(mask_of(bits) << (at) % 4u * 8u));       \
        atomicOr(memory[(at) / 4u], ((raw) & mask_of(bits)) << (at) % 4u * 8u); \
    }

uint element_at(uint index, uint x, uint y, uint channel) {
    return given.start + index * given.picture_stride + y * given.row_stride + x * given.pixel_stride +
           channel * given.channel_stride;
}

words load_elements(JOB job, uint index, uint x, uint y) {
    words elements = words(uint[](0u, 0u, 0u, 0u));
    for (uint c = 0u; c < 4u; c++) {
        uint at = element_at(index, x, y, c);
        if (c < job.params.picture_channels)
            elements.of[c] = LOAD(picture, at, job.params.picture_bits);
    }
    return elements;
}

void store_elements(JOB job, uint index, uint x, uint y, words elements) {
    for (uint c = 0u; c < job.params.picture_channels; c++) {
        uint at = element_at(index, x, y, c);
        STORE(picture, at, job.params.picture_bits, elements.of[c])
    }
}

#ifdef TEXEL
words load_texel(JOB job, place at) {
    uvec4 texel = imageLoad(image, ivec3(at.x, at.y, at.layer));
    return words(uint[](texel.x, texel.y, texel.z, texel.w));
}

// Two planes are read only from a band.
uint load_chroma(JOB job, place at) {
    return 0u;
}

void store_texel(JOB job, place at, words raw) {
    uint used = mask_of(min(8u * texel_size(job.params), 32u));
    imageStore(image, ivec3(at.x, at.y, at.layer), uvec4(raw.of[0] & used, raw.of[1], raw.of[2], raw.of[3]));
}
#else
uint texel_at(JOB job, place at) {
    uint row = at.layer * (given.band_size_pair >> 16) + at.y - (given.steps_and_band_top >> 16);
    return (row * (given.band_size_pair & 0xFFFFu) + at.x) * texel_size(job.params);
}

words load_texel(JOB job, place at) {
    words raw = words(uint[](0u, 0u, 0u, 0u));
    uint size = texel_size(job.params), first = texel_at(job, at);
    for (uint i = 0u; i < 4u; i++) {
        if (4u * i < size)
            raw.of[i] = LOAD(band, first + 4u * i, min(8u * size, 32u));
    }
    return raw;
}

uint load_chroma(JOB job, place at) {
    uint row = (at.y - (given.steps_and_band_top >> 16)) / 2u, width = ((given.band_size_pair & 0xFFFFu) + 1u) / 2u;
    uint bits = 2u * job.params.texel_bits, first = given.chroma_start + (row * width + at.x / 2u) * (bits / 8u);
    return LOAD(band, first, bits);
}

void store_texel(JOB job, place at, words raw) {
    uint size = texel_size(job.params), first = texel_at(job, at), bits = min(8u * size, 32u);
    for (uint i = 0u; 4u * i < size; i++) {
        STORE(band, first + 4u * i, bits, raw.of[i])
    }
}
#endif
