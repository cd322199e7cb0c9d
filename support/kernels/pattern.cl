// The OpenCL twins of pattern.comp.
#define PLACE                                                   \
    int2 at = (int2)(get_global_id(0), get_global_id(1));       \
    uint index = at.y * args.width + at.x;                      \
    if (at.x >= args.width || index >= args.count)              \
    return

kernel void fill_buffer(pattern_args args, global uint *snapshot, global uint *words) {
    PLACE;
    words[index] = pattern_word(index, args.seed);
}

kernel void read_buffer(pattern_args args, global uint *snapshot, global const uint *words) {
    PLACE;
    snapshot[index] = words[index];
}

kernel void fold_buffer(pattern_args args, global uint *snapshot, global uint *words) {
    PLACE;
    words[index] = pattern_word(words[index], args.seed);
}

kernel void fill_texture(pattern_args args, global uint *snapshot, write_only image2d_t image) {
    PLACE;
    uint seed = args.seed, first = 4 * index;
    write_imagef(image, at,
                 args.is_float ? (float4)(pattern_whole(first, seed), pattern_whole(first + 1, seed),
                                          pattern_whole(first + 2, seed), pattern_whole(first + 3, seed))
                               : convert_float4(as_uchar4(pattern_word(index, seed))) / 255);
}

kernel void read_texture(pattern_args args, global uint *snapshot, read_only image2d_t image) {
    PLACE;
    float4 texel = read_imagef(image, at);
    if (args.is_float)
        ((global float4 *)snapshot)[index] = texel;
    else
        snapshot[index] = as_uint(convert_uchar4_rte(texel * 255));
}

kernel void spin(pattern_args args, global uint *snapshot) {
    PLACE;
    uint word = 1;
    for (uint turn = 0; turn < args.seed; turn++)
        word = pattern_word(word, args.seed);
    if (word == 0)
        *snapshot = args.seed;
}
