/* These tests convert between RGB and Y'CbCr, and compare with the formulas of BT.601, BT.709 and BT.2020 in
 * doubles. */
#include <gpubaton/video.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/drivers/means.h"

typedef struct coding {
    gbt_matrix matrix;
    bool is_full;
    uint32_t depth;
} coding;

static void find_shares(gbt_matrix matrix, double *red, double *blue) {
    *red = matrix == GBT_MATRIX_BT709 ? 0.2126 : matrix == GBT_MATRIX_BT2020 ? 0.2627 : 0.299;
    *blue = matrix == GBT_MATRIX_BT709 ? 0.0722 : matrix == GBT_MATRIX_BT2020 ? 0.0593 : 0.114;
}

static double within(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

/* The component is 0 for Y', 1 for Cb and 2 for Cr. */
static double code_of(coding as, const double rgb[3], uint32_t component) {
    double red, blue, levels = pow(2, as.depth);
    find_shares(as.matrix, &red, &blue);
    double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    if (!component)
        return as.is_full ? luma * (levels - 1) : (219 * luma + 16) * levels / 256;
    double chroma = component == 1 ? (rgb[2] - luma) / (2 - 2 * blue) : (rgb[0] - luma) / (2 - 2 * red);
    return within(as.is_full ? chroma * (levels - 1) + levels / 2 : (224 * chroma + 128) * levels / 256, 0,
                  levels - 1);
}

static double channel_of(coding as, const double codes[3], uint32_t channel) {
    double red, blue, levels = pow(2, as.depth), e[3], rgb[3];
    find_shares(as.matrix, &red, &blue);
    e[0] = as.is_full ? codes[0] / (levels - 1) : (codes[0] * 256 / levels - 16) / 219;
    for (size_t i = 1; i < 3; i++)
        e[i] = as.is_full ? (codes[i] - levels / 2) / (levels - 1) : (codes[i] * 256 / levels - 128) / 224;
    rgb[0] = e[0] + 2 * (1 - red) * e[2];
    rgb[2] = e[0] + 2 * (1 - blue) * e[1];
    rgb[1] = (e[0] - red * rgb[0] - blue * rgb[2]) / (1 - red - blue);
    return within(rgb[channel], 0, 1);
}

/* A picture of floats has three for each pixel, on the host and in a buffer. */
typedef struct floats {
    uint32_t width, height;
    float *values;
    gbt_resource buffer;
} floats;

static uint64_t size_of(floats picture) {
    return 3 * sizeof(float) * picture.width * picture.height;
}

/* Some of the values lie outside the range from 0 to 1. */
static floats random_floats(uint32_t width, uint32_t height) {
    floats made = {width, height};
    made.values = allocate(size_of(made));
    for (uint32_t i = 0; i < 3 * width * height; i++)
        made.values[i] = (float)(pattern_word(i, width) >> 8 & 0xFFF) / 3500.0F - 0.08F;
    made.buffer = new_buffer(size_of(made), "floats");
    OK(gbt_host_write(host, made.buffer, 0, made.values, size_of(made)));
    return made;
}

static void read_back(floats picture) {
    OK(gbt_host_read(host, picture.buffer, 0, picture.values, size_of(picture)));
}

static gbt_convert_desc describe(floats picture, gbt_resource texture, gbt_convert_desc options) {
    options.struct_size = sizeof options;
    options.flags |= means;
    options.buffer = picture.buffer;
    options.element = GBT_ELEMENT_F32;
    options.channels = "rgb";
    options.texture = texture;
    options.picture_width = picture.width;
    options.picture_height = picture.height / (options.count ? options.count : 1);
    return options;
}

static void to_texture(floats picture, gbt_resource texture, gbt_convert_desc options) {
    gbt_convert_desc desc = describe(picture, texture, options);
    OK(gbt_convert_to_texture(port, &desc));
}

static floats from_texture(gbt_resource texture, uint32_t width, uint32_t height, gbt_convert_desc options) {
    floats picture = random_floats(width, height);
    gbt_convert_desc desc = describe(picture, texture, options);
    OK(gbt_convert_from_texture(port, &desc));
    read_back(picture);
    return picture;
}

static gbt_convert_desc with_coding(gbt_convert_desc options, coding as) {
    options.matrix = as.matrix;
    options.flags |= as.is_full ? GBT_CONVERT_FULL_RANGE : 0;
    return options;
}

/* A Y'CbCr picture on the host has the layout that its descriptor gives. */
typedef struct samples {
    gbt_picture layout;
    uint8_t *bytes;
    uint64_t size;
} samples;

static uint32_t shift_across(const samples *of, uint32_t component) {
    return component && of->layout.format.chroma != GBT_CHROMA_444;
}

static uint32_t shift_down(const samples *of, uint32_t component) {
    return component && of->layout.format.chroma == GBT_CHROMA_420;
}

static bool is_paired(const samples *of, uint32_t component) {
    return shift_across(of, component) && !(of->layout.flags & GBT_PICTURE_THREE_PLANES);
}

static samples random_samples(gbt_video_format format, uint32_t flags, uint32_t padding) {
    samples made = {{sizeof(gbt_picture), flags, .format = format}};
    for (uint32_t plane = 0; plane < (is_paired(&made, 1) ? 2U : 3U); plane++) {
        uint32_t across = shift_across(&made, plane), down = shift_down(&made, plane);
        made.layout.planes[plane] = made.size;
        made.layout.row_pitches[plane] =
            (((format.width + across) >> across << is_paired(&made, plane)) + padding)
            << (format.bit_depth > 8);
        made.size += made.layout.row_pitches[plane] * ((format.height + down) >> down);
    }
    made.size = (made.size + 3) / 4 * 4;
    made.bytes = allocate(made.size);
    for (uint32_t i = 0; i < made.size; i++)
        made.bytes[i] = (uint8_t)(pattern_word(i, format.height) >> 9);
    return made;
}

static samples copy_of(samples from) {
    from.bytes = memcpy(allocate(from.size), from.bytes, from.size);
    return from;
}

/* The column and the row are the luma's. */
static uint64_t offset_of(const samples *of, uint32_t component, uint32_t x, uint32_t y) {
    uint32_t paired = is_paired(of, component), plane = paired ? 1 : component;
    return of->layout.planes[plane] + (y >> shift_down(of, component)) * of->layout.row_pitches[plane] +
           (((x >> shift_across(of, component) << paired) + component - plane)
            << (of->layout.format.bit_depth > 8));
}

/* Stray low bits make a code that is no whole number. */
static double code_at(const samples *of, uint32_t component, uint32_t x, uint32_t y) {
    uint32_t depth = of->layout.format.bit_depth, raw = 0;
    memcpy(&raw, of->bytes + offset_of(of, component, x, y), depth > 8 ? 2 : 1);
    return depth == 8 || of->layout.flags & GBT_PICTURE_LOW_BITS ? raw : ldexp(raw, (int)depth - 16);
}

static void move_planes(samples *planes, gbt_resource texture, bool to_host) {
    for (uint32_t plane = 0; plane < 2; plane++) {
        const gbt_region *region = GBT_DESC(gbt_region, .plane = plane);
        uint8_t *bytes = planes->bytes + planes->layout.planes[plane];
        uint64_t size = planes->layout.row_pitches[plane] * ((planes->layout.format.height + plane) >> plane);
        OK(to_host ? gbt_host_read_texture(host, texture, region, bytes, size)
                   : gbt_host_write_texture(host, texture, region, bytes, size));
    }
}

static gbt_resource random_planes(uint32_t width, uint32_t height, uint32_t depth, uint32_t flags,
                                  samples *planes) {
    gbt_resource texture;
    OK(gbt_texture_create(hub,
                          GBT_DESC(gbt_texture_desc, depth > 8 ? GBT_FORMAT_P010 : GBT_FORMAT_NV12, width,
                                   height, .flags = flags),
                          &texture));
    *planes = random_samples((gbt_video_format){width, height, .bit_depth = depth}, 0, 0);
    move_planes(planes, texture, false);
    return texture;
}

static void find_mean(floats rgb, uint32_t x, uint32_t y, uint32_t across, uint32_t down, double mean[3]) {
    uint32_t columns = x + across < rgb.width ? 1 + across : 1, rows = y + down < rgb.height ? 1 + down : 1;
    for (uint32_t c = 0; c < 3; c++) {
        mean[c] = 0;
        for (uint32_t i = 0; i < columns * rows; i++)
            mean[c] += within(rgb.values[3 * ((y + i / columns) * rgb.width + x + i % columns) + c], 0, 1) /
                       (columns * rows);
    }
}

/* The RGB is coded from that column and row on, and every other byte is as it was before. All three are
 * freed. */
static void expect_coded(samples got, samples before, floats rgb, coding as, uint32_t left, uint32_t top) {
    for (uint32_t component = 0; component < 3; component++) {
        uint32_t across = shift_across(&got, component), down = shift_down(&got, component);
        for (uint32_t y = 0; y < rgb.height; y += 1 + down) {
            for (uint32_t x = 0; x < rgb.width; x += 1 + across) {
                double mean[3], code = code_at(&got, component, left + x, top + y);
                find_mean(rgb, x, y, across, down, mean);
                if (code != floor(code) ||
                    fabs(code - code_of(as, mean, component)) > 0.5 + ldexp(1, (int)as.depth - 19))
                    fail_msg("component %u at (%u, %u) of %ux%u is %g, not %g", component, x, y, rgb.width,
                             rgb.height, code, code_of(as, mean, component));
                uint64_t at = offset_of(&got, component, left + x, top + y);
                memcpy(before.bytes + at, got.bytes + at, as.depth > 8 ? 2 : 1);
            }
        }
    }
    assert_memory_equal(got.bytes, before.bytes, got.size);
    free(got.bytes);
    free(before.bytes);
    free(rgb.values);
}

/* Both are freed. */
static void expect_same(floats got, floats wanted) {
    for (uint32_t i = 0; i < 3 * got.width * got.height; i++)
        if (!(fabsf(got.values[i] - wanted.values[i]) < 2e-5F))
            fail_msg("channel %u at (%u, %u) of %ux%u is %f, not %f", i % 3, i / 3 % got.width,
                     i / 3 / got.width, got.width, got.height, got.values[i], wanted.values[i]);
    free(got.values);
    free(wanted.values);
}

static floats decoded(const samples *planes, coding as) {
    floats rgb = random_floats(planes->layout.format.width, planes->layout.format.height);
    for (uint32_t i = 0; i < 3 * rgb.width * rgb.height; i++) {
        uint32_t x = i / 3 % rgb.width, y = i / 3 / rgb.width;
        const double codes[] = {code_at(planes, 0, x, y), code_at(planes, 1, x, y), code_at(planes, 2, x, y)};
        rgb.values[i] = (float)channel_of(as, codes, i % 3);
    }
    OK(gbt_host_write(host, rgb.buffer, 0, rgb.values, size_of(rgb)));
    return rgb;
}

static coding coding_number(uint32_t number) {
    static const gbt_matrix matrices[] = {GBT_MATRIX_BT601, GBT_MATRIX_BT709, GBT_MATRIX_BT2020};
    return (coding){matrices[number % 3], number / 3 % 2, number / 6 % 2 ? 10 : 8};
}

/* The other steps are checked elsewhere, so the same conversion with a texture of floats is the reference for
 * them. */
static void expect_both_ways(coding as, uint32_t width, uint32_t height, uint32_t texture_flags,
                             gbt_convert_desc options) {
    samples before;
    gbt_resource texture = random_planes(width, height, as.depth, texture_flags, &before),
                 twin = texture_of(GBT_FORMAT_RGBA32_FLOAT, width, height);
    uint32_t count = options.count ? options.count : 1, columns = options.count ? options.columns : 1;
    uint32_t region_width = options.width ? options.width : width,
             region_height = options.height ? options.height : height;
    floats picture = random_floats(options.picture_width ? options.picture_width : region_width,
                                   count * (options.picture_height ? options.picture_height : region_height));
    floats all = decoded(&before, as);
    to_texture(all, twin, (gbt_convert_desc){0});
    free(all.values);
    expect_same(from_texture(texture, picture.width, picture.height, with_coding(options, as)),
                from_texture(twin, picture.width, picture.height, options));

    to_texture(picture, texture, with_coding(options, as));
    to_texture(picture, twin, options);
    free(picture.values);
    gbt_convert_desc covered = {.x = options.x,
                                .y = options.y,
                                .width = region_width * columns,
                                .height = region_height * count / columns};
    samples got = copy_of(before);
    move_planes(&got, texture, true);
    expect_coded(got, before, from_texture(twin, covered.width, covered.height, covered), as, options.x,
                 options.y);
}

BY_EACH_MEANS(every_matrix_range_and_depth) {
    static const uint32_t sizes[][2] = {{33, 17}, {64, 8}, {1, 1}, {130, 3}, {2, 35}};
    for (uint32_t i = 0; i < 12; i++)
        expect_both_ways(coding_number(i), sizes[i % 5][0], sizes[i % 5][1],
                         i % 4 == 3 ? linear_if_possible() : 0, (gbt_convert_desc){0});
}

BY_EACH_MEANS(steps_regions_and_tiles) {
    static const gbt_convert_desc cases[] = {
        {.flags = GBT_CONVERT_FLIP},
        {.flags = GBT_CONVERT_SCALE, .scale = {0.5F, 2, -1}, .bias = {0.25F, -0.5F, 1}},
        {.x = 4, .y = 2, .width = 10, .height = 6},
        {.x = 30, .y = 20, .width = 7, .height = 3},
        {.picture_width = 11, .picture_height = 6},
        {.flags = GBT_CONVERT_FLIP, .picture_width = 50, .picture_height = 9, .filter = GBT_FILTER_NEAREST},
        {.picture_width = 80, .picture_height = 61, .filter = GBT_FILTER_BILINEAR},
        {.x = 2, .y = 4, .width = 8, .height = 6, .count = 6, .columns = 3},
    };
    for (uint32_t i = 0; i < COUNT_OF(cases); i++)
        expect_both_ways(coding_number(5 * i), 37, 23, 0, cases[i]);
}

/* A shader reads these planes in several bands. */
BY_EACH_MEANS(large_planes) {
    expect_both_ways(coding_number(7), 16001, 151, 0, (gbt_convert_desc){0});
    expect_both_ways(
        coding_number(7), 16001, 151, 0,
        (gbt_convert_desc){.picture_width = 300, .picture_height = 77, .filter = GBT_FILTER_BILINEAR});
}

static samples written(gbt_resource texture, samples before, uint32_t flags) {
    samples got = copy_of(before);
    got.layout.buffer = new_buffer(got.size, "picture");
    OK(gbt_host_write(host, got.layout.buffer, 0, got.bytes, got.size));
    OK(gbt_picture_write(port, texture, &got.layout, flags));
    OK(gbt_host_read(host, got.layout.buffer, 0, got.bytes, got.size));
    return got;
}

static void expect_written(gbt_resource texture, coding as, gbt_video_format format, uint32_t layout,
                           uint32_t flags) {
    gbt_resource_info info = resource_info(hub, texture);
    floats source = random_floats(info.width, info.height);
    to_texture(source, texture, (gbt_convert_desc){0});
    free(source.values);
    format.bit_depth = as.depth;
    format.colour = (gbt_colour){as.matrix, as.is_full};
    samples before = random_samples(format, layout, 3);
    expect_coded(written(texture, before, flags), before,
                 from_texture(texture, format.width, format.height, (gbt_convert_desc){.flags = flags}), as,
                 0, 0);
}

BY_EACH_MEANS(a_texture_becomes_every_kind_of_picture) {
    static const gbt_format formats[] = {GBT_FORMAT_RGBA8_UNORM, GBT_FORMAT_BGRA8_UNORM,
                                         GBT_FORMAT_RGBA16_FLOAT, GBT_FORMAT_RGB10A2_UNORM};
    static const uint32_t flags[] = {0, GBT_CONVERT_FLIP, 0, GBT_CONVERT_ENCODE_SRGB, GBT_CONVERT_FLIP};
    for (uint32_t i = 0; i < 36; i++) {
        coding as = coding_number(i / 3 + i);
        uint32_t width = 20 + i / 2, height = 1 + i / 3, is_resized = i % 7 == 6;
        as.depth += i % 11 == 10 ? 6 : 0;
        expect_written(texture_of(formats[i % 4], width + 30 * is_resized, height + 9 * is_resized), as,
                       (gbt_video_format){width, height, i % 3}, i / 3 % 4, flags[i % 5]);
    }
}

/* A shader reads a linear texture in bands. */
BY_EACH_MEANS(a_large_linear_texture_becomes_a_picture) {
    gbt_resource texture;
    OK(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA32_FLOAT, 701, 803, .flags = linear_if_possible()),
        &texture));
    expect_written(texture, coding_number(1), (gbt_video_format){701, 803}, 0, GBT_CONVERT_FLIP);
}

BY_EACH_MEANS(planes_become_a_picture_unchanged) {
    for (uint32_t i = 0; i < 8; i++) {
        samples planes;
        uint32_t depth = i / 4 ? 10 : 8;
        gbt_resource texture = random_planes(13, 7, depth, 0, &planes);
        for (uint32_t at = 0; depth > 8 && at < planes.size; at += 2)
            planes.bytes[at] &= 0xC0;
        move_planes(&planes, texture, false);
        samples before = random_samples(planes.layout.format, i % 4, 1), got = written(texture, before, 0);
        for (uint32_t at = 0; at < 3 * 13 * 7; at++)
            assert_true(code_at(&got, at % 3, at / 3 % 13, at / 39) ==
                        code_at(&planes, at % 3, at / 3 % 13, at / 39));
        free(planes.bytes);
        free(before.bytes);
        free(got.bytes);
    }
}

CASE(an_untagged_picture_comes_back_from_a_decoder_as_it_was) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    gbt_decoder *decoder;
    OK(gbt_decoder_create(port, NULL, &decoder));
    for (uint32_t height = 576; height <= 578; height += 2) {
        gbt_resource texture = texture_of(GBT_FORMAT_RGBA8_UNORM, 1, 1);
        const uint8_t orange[] = {200, 60, 30, 255};
        uint8_t shown[4];
        gbt_video_frame frame = {.struct_size = sizeof frame};
        OK(gbt_host_write_texture(host, texture, NULL, orange, sizeof orange));
        samples before = random_samples((gbt_video_format){2, height, .bit_depth = 10}, 0, 0),
                got = written(texture, before, 0);
        OK(gbt_decoder_copy_picture(decoder, &got.layout, NULL, 0, &frame));
        OK(gbt_host_read_texture(host, frame.textures->resource, GBT_DESC(gbt_region, 1, 500, 1, 1), shown,
                                 sizeof shown));
        assert_memory_equal(shown, orange, sizeof shown);
        free(before.bytes);
        free(got.bytes);
    }
}

CASE(mistakes_are_named_and_change_nothing) {
    use(GBT_API_VULKAN, GBT_CONVERT_NO_INLINE);
    const gbt_convert_desc good = {
        sizeof good,       .buffer = new_buffer(4096, "picture"),        .element = GBT_ELEMENT_U8,
        .channels = "rgb", .texture = texture_of(GBT_FORMAT_NV12, 8, 8), .matrix = GBT_MATRIX_BT709};
    gbt_resource rgb = texture_of(GBT_FORMAT_RGBA8_UNORM, 8, 8);
    gbt_convert_desc desc;
#define WITH(change, status, words)                              \
    desc = good, change;                                         \
    REFUSED(gbt_convert_to_texture(port, &desc), status, words); \
    REFUSED(gbt_convert_from_texture(port, &desc), status, words)
    WITH(desc.texture = rgb, INCOMPATIBLE_FORMAT, "goes with NV12 or P010");
    WITH(desc.texture = good.buffer, BAD_ARGUMENT, "is a buffer");
    WITH(desc.matrix = 10, INCOMPATIBLE_FORMAT, "matrix 10");
    WITH(desc.matrix = GBT_MATRIX_GBR, INCOMPATIBLE_FORMAT, "green, blue and red");
    WITH(desc.plane = 1, BAD_ARGUMENT, "both planes");
    WITH(desc.x = 1, BAD_ARGUMENT, "cuts through chroma");
    WITH(desc.height = 3, BAD_ARGUMENT, "cuts through chroma");
    WITH(desc.offset = 4000, BAD_ARGUMENT, "ends at byte");
    WITH(desc.state = 1, BAD_ARGUMENT, "a texture that the port holds");
    WITH((desc.matrix = 0, desc.flags = GBT_CONVERT_FULL_RANGE), BAD_ARGUMENT, "goes with a `matrix`");

    gbt_picture picture = {sizeof picture, .format = {8, 8}, .buffer = good.buffer, .planes = {0, 1024}};
    REFUSED(gbt_picture_write(port, rgb, &picture, GBT_CONVERT_SCALE), BAD_ARGUMENT, "flags");
    REFUSED(gbt_picture_write(port, good.texture, &picture, GBT_CONVERT_FLIP), BAD_ARGUMENT,
            "takes no flags");
    REFUSED(gbt_picture_write(port, texture_of(GBT_FORMAT_P010, 8, 8), &picture, 0), INCOMPATIBLE_FORMAT,
            "with over 8 bits");
    REFUSED(gbt_picture_write(port, texture_of(GBT_FORMAT_R8_UNORM, 8, 8), &picture, 0), INCOMPATIBLE_FORMAT,
            "must be RGB");
    REFUSED(gbt_picture_write(host, rgb, &picture, 0), BAD_ARGUMENT, "no queue");
    picture.planes[1] = 4090;
    REFUSED(gbt_picture_write(port, rgb, &picture, 0), BAD_ARGUMENT, "plane 1: it spans");
    assert_int_equal(holder_count(good.buffer) + holder_count(good.texture) + holder_count(rgb), 0);
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
}

GROUP(ycbcr, TESTS_BY_EACH_MEANS(every_matrix_range_and_depth), TESTS_BY_EACH_MEANS(steps_regions_and_tiles),
      TESTS_BY_EACH_MEANS(large_planes), TESTS_BY_EACH_MEANS(a_texture_becomes_every_kind_of_picture),
      TESTS_BY_EACH_MEANS(a_large_linear_texture_becomes_a_picture),
      TESTS_BY_EACH_MEANS(planes_become_a_picture_unchanged),
      TEST(an_untagged_picture_comes_back_from_a_decoder_as_it_was),
      TEST(mistakes_are_named_and_change_nothing))
