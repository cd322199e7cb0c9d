/* Conversion, against a scalar reference, by each means that the machine has. */
#include <math.h>
#include <string.h>

#include "support/matrix.h"
#include "tests/drivers/means.h"
#include "tests/drivers/reference.h"
#include "tests/fixtures/taps.h"
#ifdef HAVE_CUDA
#include "support/cu.h"
#endif

/* Vulkan has no surface of an sRGB image. */
static uint32_t means_for(gbt_resource texture) {
    bool is_srgb = format_info(resource_info(hub, texture).format).number == GBT_NUMBER_SRGB;
    return is_srgb ? means & ~(uint32_t)GBT_CONVERT_INLINE_ONLY : means;
}

static void both_ways(gbt_convert_desc desc) {
    desc.flags |= means_for(desc.texture);
    expect_conversion(port, host, desc, true);
    expect_conversion(port, host, desc, false);
}

BY_EACH_MEANS(every_format) {
    static const char *const orders[] = {"rgba", "bgr", "l", "argb", "gr", "xbgr", "rgb"};
    subject made;
    uint32_t turn = 0;
    for (size_t index = 0; matrix_subject(index, &made); index++) {
        if (strcmp(strrchr(made.name, '/') ? strrchr(made.name, '/') : "", "/2d") != 0)
            continue;
        gbt_resource texture = texture_of(made.texture.format, 28, 10);
        uint32_t plane = format_info(made.texture.format).plane_count - 1;
        for (int i = 0; i < 2; i++, turn++)
            both_ways((gbt_convert_desc){.element = GBT_ELEMENT_U8 + turn % 5,
                                         .layout = turn / 3 % 2,
                                         .channels = orders[turn % COUNT_OF(orders)],
                                         .texture = texture,
                                         .plane = plane,
                                         .width = 13,
                                         .height = 5});
        OK(gbt_resource_destroy(hub, texture));
    }
    assert_int_equal(turn, 2 * 43);
}

/* Rows of 140 pixels are whole vectors, and span two blocks. Then nothing is aligned. */
BY_EACH_MEANS(every_element_and_layout) {
    static const char *const orders[] = {"l", "bgr", "rgba"};
    gbt_resource texture = texture_of(GBT_FORMAT_RGBA8_UNORM, 150, 12);
    for (gbt_element element = GBT_ELEMENT_U8; element <= GBT_ELEMENT_F32; element++) {
        for (uint32_t i = 0; i < 2 * COUNT_OF(orders); i++) {
            gbt_convert_desc desc = {.element = element,
                                     .layout = i % 2,
                                     .channels = orders[i / 2],
                                     .texture = texture,
                                     .x = 4,
                                     .y = 1,
                                     .width = 140,
                                     .height = 9};
            both_ways(desc);
            desc.width = 138 - i;
            desc.x = i % 2 ? 8 : 3;
            desc.offset = i < 3 ? 4 : 0;
            desc.row_stride = 2400 + (i == 5 ? 4 : 0);
            both_ways(desc);
        }
    }
}

BY_EACH_MEANS(steps_and_strides) {
    const uint32_t all = GBT_CONVERT_FLIP | GBT_CONVERT_DECODE_SRGB | GBT_CONVERT_SCALE | GBT_CONVERT_CLAMP |
                         GBT_CONVERT_ENCODE_SRGB;
    const gbt_format formats[] = {GBT_FORMAT_BGRA8_UNORM, GBT_FORMAT_RGBA8_SRGB, GBT_FORMAT_RGBA32_FLOAT,
                                  GBT_FORMAT_RG16_FLOAT};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const gbt_convert_desc plain = {.element = GBT_ELEMENT_F32,
                                        .layout = GBT_LAYOUT_CHW,
                                        .channels = "gbra",
                                        .texture = texture_of(formats[i], 20, 7),
                                        .width = 20,
                                        .height = 7};
        gbt_convert_desc desc = plain;
        for (desc.flags = 1; desc.flags < all; desc.flags *= 2)
            both_ways(desc);
        memcpy(desc.scale, (float[]){0.5F, -2, 0, 3}, sizeof desc.scale);
        memcpy(desc.bias, (float[]){0.25F, 1, -0.125F, 0}, sizeof desc.bias);
        desc.flags = GBT_CONVERT_SCALE;
        desc.channels = "l";
        both_ways(desc);
        desc.channels = plain.channels;
        both_ways(desc);
        desc.flags = all;
        desc.low = 0.125F;
        desc.high = 0.75F;
        both_ways(desc);

        desc = plain; /* transposed, and every axis backwards */
        desc.layout = GBT_LAYOUT_STRIDED;
        desc.offset = 4000;
        desc.row_stride = -4;
        desc.pixel_stride = -32;
        desc.channel_stride = -700;
        both_ways(desc);
        desc.row_stride = desc.channel_stride = 0; /* broadcast */
        desc.flags = means_for(desc.texture);
        expect_conversion(port, host, desc, true);
    }
}

BY_EACH_MEANS(every_shape) {
    subject made;
    uint32_t shapes = 0;
    for (size_t index = 0; matrix_subject(index, &made); index++) {
        if (made.texture.format != GBT_FORMAT_RGBA8_UNORM && made.texture.format != GBT_FORMAT_R16_FLOAT)
            continue;
        gbt_resource texture;
        made.texture.usage = 0;
        if (!linear_if_possible())
            made.texture.flags &= ~(uint32_t)GBT_RESOURCE_LINEAR;
        OK(gbt_texture_create(hub, &made.texture, &texture));
        texel_layout layout = texel_layout_of(hub, texture);
        const texel_piece *piece = &layout.pieces[layout.count > 1];
        both_ways((gbt_convert_desc){.element = GBT_ELEMENT_F16,
                                     .channels = "rgb",
                                     .texture = texture,
                                     .level = piece->level,
                                     .layer = piece->depth - 1,
                                     .width = piece->width,
                                     .height = piece->height});
        OK(gbt_resource_destroy(hub, texture));
        shapes++;
    }
    assert_int_equal(shapes, 2 * 11);
}

/* Converts a row of floats, and gives each texel's bits. */
static void expect_texel_bits(gbt_format format, const uint32_t (*cases)[2], uint32_t count) {
    gbt_resource buffer = new_buffer(8 * (uint64_t)count, "cases"), texture = texture_of(format, count, 1);
    uint8_t got[256];
    uint32_t size = gbt_format_size(format);
    OK(gbt_host_write(host, buffer, 0, cases, 8 * (uint64_t)count));
    OK(gbt_convert_to_texture(port, GBT_DESC(gbt_convert_desc, means, buffer, .element = GBT_ELEMENT_F32,
                                             .channels = "r", .pixel_stride = 8, .texture = texture)));
    OK(gbt_host_read_texture(host, texture, NULL, got, sizeof got));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, got + (size_t)i * size, size);
        if (bits != cases[i][1])
            fail_msg("0x%08x became 0x%x in %s, not 0x%x", cases[i][0], bits, gbt_format_name(format),
                     cases[i][1]);
    }
}

BY_EACH_MEANS(edge_values) {
#define EXPECT(format, ...)                                             \
    do {                                                                \
        const uint32_t cases[][2] = {__VA_ARGS__};                      \
        expect_texel_bits(GBT_FORMAT_##format, cases, COUNT_OF(cases)); \
    } while (0)
    const uint32_t nan = 0x7FC00000, big = 0x7F800000, minus = 0x80000000, one = 0x3F800000;
    EXPECT(R8_UNORM, {nan, 0}, {big, 255}, {minus | big, 0}, {one, 255}, {0x3F000000, 128});
    EXPECT(R8_SNORM, {nan, 0}, {big, 127}, {minus | big, 0x81}, {minus | one, 0x81});
    EXPECT(R8_SINT, {nan, 0}, {big, 127}, {minus | big, 0x80}, {0x40200000, 2},
           {0x40600000, 4}); /* 2.5 and 3.5 */
    EXPECT(R32_UINT, {nan, 0}, {big, UINT32_MAX}, {0x4F800000, UINT32_MAX}, {0x4F7FFFFF, 0xFFFFFF00},
           {minus | one, 0});
    EXPECT(R32_SINT, {big, INT32_MAX}, {0x4F000000, INT32_MAX}, {minus | big, minus},
           {minus | one, UINT32_MAX});
    /* Ties go to even; 65520 is the first to overflow; 2^-24 is the least half. */
    EXPECT(R16_FLOAT, {nan, 0x7FFF}, {big, 0x7C00}, {minus, 0x8000}, {0x3F801000, 0x3C00},
           {0x3F803000, 0x3C02}, {0x477FEFFF, 0x7BFF}, {0x477FF000, 0x7C00}, {0x33800000, 1}, {0x33000000, 0},
           {0x387FF000, 0x400});
    EXPECT(R32_FLOAT, {nan, nan}, {minus, minus}, {big, big});
    EXPECT(DEPTH32_FLOAT, {nan, 0}, {big, one}, {minus | one, 0}, {0x3E800000, 0x3E800000});
}

CASE(a_large_srgb_texture_passes_in_bands) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    both_ways((gbt_convert_desc){.flags = GBT_CONVERT_FLIP,
                                 .element = GBT_ELEMENT_U8,
                                 .channels = "g",
                                 .texture = texture_of(GBT_FORMAT_RGBA8_SRGB, 4001, 530),
                                 .width = 4001,
                                 .height = 530});
}

CASE(an_adopted_image_is_converted_in_its_layout) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    const VkImageLayout sampled = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    const gbt_texture_desc shape = {sizeof shape, GBT_FORMAT_RGBA8_UNORM, 9, 5, GBT_SHAPE_2D, 1, 1, 1};
    for (placement place = IN_PLAIN_MEMORY; place <= IN_DEDICATED_MEMORY; place++) {
        vk_object *object = vk_object_create(port, &shape, 0, place, VK_IMAGE_USAGE_STORAGE_BIT);
        gbt_convert_desc desc = {sizeof desc, .element = GBT_ELEMENT_U8, .channels = "bgr", .width = 9,
                                 .height = 5};
        OK(vk_object_adopt(port, object,
                           GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY,
                                    .done = vk_object_destroy, .user = object),
                           &desc.texture));
        expect_conversion(port, host, desc, true);
        expect_conversion(port, host, desc, false);

        desc.buffer = new_buffer(136, "black");
        OK(gbt_acquire_uses(port, &(gbt_use){desc.texture, GBT_WRITE, sampled}, 1));
        REFUSED(gbt_convert_to_texture(port, &desc), BAD_ARGUMENT, "set `state`");
        desc.state = sampled;
        OK(gbt_convert_to_texture(port, &desc));
        OK(gbt_release(port, &desc.texture, 1));
        REFUSED(gbt_convert_to_texture(port, &desc), BAD_ARGUMENT, "a texture that the port holds");
        uint32_t texels[9 * 5];
        OK(gbt_host_read_texture(host, desc.texture, NULL, texels, sizeof texels));
        assert_int_equal(texels[0] & texels[44], 0xFF000000);
    }
}

CASE(opengl_converts_in_its_own_queue) {
    use(GBT_API_OPENGL, 0);
    const gbt_texture_desc shape = {sizeof shape, GBT_FORMAT_RGBA8_UNORM, 16, 16, GBT_SHAPE_CUBE, 1, 6, 1};
    gbt_convert_desc desc = {.element = GBT_ELEMENT_F32,
                             .channels = "rgb",
                             .texture = texture_of(GBT_FORMAT_RGBA8_SRGB, 16, 16),
                             .width = 16,
                             .height = 16};
    both_ways(desc);
    uint32_t name = gl_object_create(&shape, 0);
    OK(gbt_opengl_adopt_texture(
        port, name, GBT_DESC(gbt_adopt_desc, .done = gl_texture_destroy, .user = as_pointer(name)),
        &desc.texture));
    desc.layer = 4;
    both_ways(desc);
    assert_int_equal(hub_counters(hub).stream_launches, 0);
}

CASE(a_foreign_pointer_is_converted_and_checked) {
    use(GBT_API_CUDA, 0);
#ifdef HAVE_CUDA
    for (placement place = IN_PLAIN_MEMORY; place <= IN_DEDICATED_MEMORY; place++) {
        cu_object *memory = cu_object_create(port, 4096, place);
        uint8_t back[16];
        gbt_convert_desc desc = {sizeof desc, .pointer = memory->pointer, .element = GBT_ELEMENT_U8,
                                 .channels = "bgra", .texture = new_texture(32, 32)};
        cu_enter(port);
        CU(cuMemsetD32Async, memory->pointer, 0x04030201, 1024, gbt_cuda_stream(port));
        OK(gbt_convert_to_texture(port, &desc));
        expect_every_word(need(GBT_API_VULKAN), desc.texture, 0x04010203);
        desc.channels = "aagg";
        OK(gbt_convert_from_texture(port, &desc));
        OK(gbt_port_finish(port));
        CU(cuMemcpyDtoH, back, memory->pointer + 4080, sizeof back);
        assert_memory_equal(back + 12, "\4\4\2\2", 4);
        cu_leave();

        desc.row_stride = (int64_t)1 << 30;
        REFUSED(gbt_convert_from_texture(port, &desc), BAD_ARGUMENT, "not all memory of this CUDA context");
        desc.row_stride = 0;
        desc.pointer = (uintptr_t)back;
        REFUSED(gbt_convert_from_texture(port, &desc), BAD_ARGUMENT, "not all memory of this CUDA context");

        OK(gbt_cuda_adopt_buffer(port, memory->pointer + 1, 4000,
                                 GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY,
                                          .done = cu_object_destroy, .user = memory),
                                 &desc.buffer));
        REFUSED(gbt_convert_to_texture(port, GBT_DESC(gbt_convert_desc, .buffer = desc.buffer,
                                                      .element = GBT_ELEMENT_U16, .channels = "l",
                                                      .texture = desc.texture)),
                BAD_ARGUMENT, "its address");
    }
#endif
}

CASE(held_conversions_reuse_their_commands) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    gbt_resource both[] = {new_buffer(16, "floats"), texture_of(GBT_FORMAT_RGBA32_FLOAT, 1, 1)};
    const gbt_convert_desc *add_one =
        GBT_DESC(gbt_convert_desc, GBT_CONVERT_SCALE | means, .buffer = both[0], .element = GBT_ELEMENT_F32,
                 .channels = "rgba", .texture = both[1], .scale = {1}, .bias = {1});
    OK(gbt_acquire(port, both, 2, GBT_WRITE));
    gbt_vulkan_handles own = {sizeof own};
    OK(gbt_vulkan_get_handles(port, &own));
    unsigned long allocated = 0;
    for (int i = 0; i < 200; i++) {
        OK(gbt_convert_to_texture(port, add_one));
        OK(gbt_convert_from_texture(port, add_one));
        VK(QueueWaitIdle, own.queue);
        allocated = i == 100 ? allocations : allocated;
    }
    assert_int_equal(allocations, allocated);
    OK(gbt_release(port, both, 2));
    float red;
    OK(gbt_host_read(host, both[0], 0, &red, sizeof red));
    assert_true(red == 400);
}

CASE(a_descriptor_of_the_first_release_is_taken) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    gbt_convert_desc desc = {offsetof(gbt_convert_desc, count), .buffer = new_buffer(64, "black"),
                             .element = GBT_ELEMENT_U8,         .channels = "rgb",
                             .texture = new_texture(4, 4),      .count = UINT32_MAX};
    OK(gbt_convert_to_texture(port, &desc));
    expect_every_word(need(GBT_API_HOST), desc.texture, 0xFF000000);
    desc.struct_size -= 4;
    REFUSED(gbt_convert_to_texture(port, &desc), BAD_ARGUMENT, "struct_size");
}

CASE(mistakes_are_named_and_change_nothing) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    gbt_resource sampled_only;
    OK(gbt_texture_create(hub,
                          GBT_DESC(gbt_texture_desc, GBT_FORMAT_R8_UNORM, 4, 4, .usage = GBT_USAGE_SAMPLED),
                          &sampled_only));
    const gbt_convert_desc good = {sizeof good, .buffer = new_buffer(96, "picture"),
                                   .element = GBT_ELEMENT_U16, .channels = "rgb",
                                   .texture = new_texture(4, 4)};
#define WITH(change, status, words)                                    \
    do {                                                               \
        gbt_convert_desc desc = good;                                  \
        change;                                                        \
        REFUSED(gbt_convert_to_texture(port, &desc), status, words);   \
        REFUSED(gbt_convert_from_texture(port, &desc), status, words); \
    } while (0)
    WITH(desc.offset = 2, BAD_ARGUMENT, "ends at byte 98, and the buffer has 96");
    WITH(desc.offset = 1, BAD_ARGUMENT, "no multiple of 2");
    WITH(desc.offset = UINT64_MAX - 1, BAD_ARGUMENT, "too far");
    WITH(desc.row_stride = -24, BAD_ARGUMENT, "72 bytes back");
    WITH(desc.row_stride = 22, BAD_ARGUMENT, "row_stride of 22");
    WITH(desc.row_stride = INT64_MIN, BAD_ARGUMENT, "row_stride");
    WITH(desc.pixel_stride = 7, BAD_ARGUMENT, "pixel_stride 7");
    WITH(desc.element = 0, BAD_ARGUMENT, "GBT_ELEMENT_");
    WITH(desc.layout = 3, BAD_ARGUMENT, "GBT_LAYOUT_");
    WITH(desc.flags = 1 << 9, BAD_ARGUMENT, "unknown bits");
    WITH(desc.channels = NULL, BAD_ARGUMENT, "1 to 4 of");
    WITH(desc.channels = "RGB", BAD_ARGUMENT, "\"RGB\"");
    WITH(desc.channels = "rgbax", BAD_ARGUMENT, "1 to 4 of");
    WITH(desc.count = 65536, BAD_ARGUMENT, "at most 65535");
    WITH(desc.columns = UINT32_MAX, BAD_ARGUMENT, "not within");
    WITH((desc.count = 2, desc.columns = 1, desc.picture_stride = 8), BAD_ARGUMENT, "overlap");
    WITH(desc.picture_width = 65536, BAD_ARGUMENT, "no side of over 65535");
    WITH(desc.filter = 4, BAD_ARGUMENT, "GBT_FILTER_");
    WITH(desc.distances[1] = 4, BAD_ARGUMENT, "GBT_CONVERT_DISTANCE");
    WITH(desc.high = 2, BAD_ARGUMENT, "GBT_CONVERT_CLAMP");
    WITH(desc.bias[2] = HUGE_VALF, BAD_ARGUMENT, "bias[2]");
    WITH(desc.scale[0] = 2, BAD_ARGUMENT, "GBT_CONVERT_SCALE");
    WITH(desc.flags = GBT_CONVERT_INLINE_ONLY | GBT_CONVERT_NO_INLINE, UNSUPPORTED, "has to run inline");
    WITH(desc.x = 4, BAD_ARGUMENT, "not within");
    WITH(desc.height = UINT32_MAX, BAD_ARGUMENT, "not within");
    WITH(desc.layer = GBT_ALL_LAYERS, BAD_ARGUMENT, "not within");
    WITH(desc.level = 1, BAD_ARGUMENT, "not within");
    WITH(desc.pointer = 256, BAD_ARGUMENT, "either a buffer or a pointer");
    WITH((desc.buffer = 0, desc.pointer = 256), BAD_ARGUMENT, "only a CUDA port");
    WITH(desc.buffer = good.texture, INCOMPATIBLE_FORMAT, "a buffer's");
    WITH(desc.texture = good.buffer, INCOMPATIBLE_FORMAT, "a texture's");
    WITH(desc.texture = sampled_only, INCOMPATIBLE_FORMAT, "GBT_USAGE_STORAGE");
    gbt_convert_desc twice = good;
    twice.channels = "rgr";
    REFUSED(gbt_convert_to_texture(port, &twice), BAD_ARGUMENT, "names r twice");
    twice.layout = GBT_LAYOUT_STRIDED;
    REFUSED(gbt_convert_from_texture(port, &twice), BAD_ARGUMENT, "overlap");
    REFUSED(gbt_convert_to_texture(host, &good), BAD_ARGUMENT, "no queue");
    REFUSED(gbt_convert_to_texture(port, NULL), BAD_ARGUMENT, "desc is NULL");

    OK(gbt_acquire(port, &good.texture, 1, GBT_READ));
    REFUSED(gbt_convert_to_texture(port, &good), NOT_ACQUIRED, "reading only");
    OK(gbt_release(port, &good.texture, 1));
    OK(gbt_acquire(host, &good.texture, 1, GBT_READ));
    REFUSED(gbt_convert_to_texture(port, &good), CONFLICT, "port 'host'");
    assert_int_equal(holder_count(good.buffer), 0);
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
}

GROUP(convert, TESTS_BY_EACH_MEANS(every_format), TESTS_BY_EACH_MEANS(every_element_and_layout),
      TESTS_BY_EACH_MEANS(steps_and_strides), TESTS_BY_EACH_MEANS(every_shape),
      TESTS_BY_EACH_MEANS(edge_values), TEST(a_large_srgb_texture_passes_in_bands),
      TEST(an_adopted_image_is_converted_in_its_layout), TEST(opengl_converts_in_its_own_queue),
      BINARY_TEST(opengl_converts_in_its_own_queue), TEST(a_foreign_pointer_is_converted_and_checked),
      TEST(held_conversions_reuse_their_commands), TEST(a_descriptor_of_the_first_release_is_taken),
      TEST(mistakes_are_named_and_change_nothing))
