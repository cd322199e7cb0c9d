/* Pictures that become frames: all that comes after the decoder. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/video.h"
#include "tests/fixtures/own_vulkan.h"

static bool is_halved(const gbt_picture *picture) {
    return picture->format.chroma != GBT_CHROMA_444;
}

static bool is_420(const gbt_picture *picture) {
    return picture->format.chroma == GBT_CHROMA_420;
}

static uint32_t across(const gbt_picture *picture, uint32_t plane) {
    return plane && is_halved(picture) ? (picture->format.width + 1) / 2 : picture->format.width;
}

static uint32_t down(const gbt_picture *picture, uint32_t plane) {
    return plane && is_420(picture) ? (picture->format.height + 1) / 2 : picture->format.height;
}

/* The seed may be a constant colour: its top byte is then 0xFF, and the rest Y, Cb and Cr. */
static uint32_t sample_at(const gbt_picture *picture, uint32_t plane, uint32_t x, uint32_t y) {
    uint32_t seed = (uint32_t)picture->timestamp;
    return seed >> 24 == 0xFF ? seed >> (16 - 8 * plane) & 0xFF
                              : pattern_word((y * 3 + plane) * 4099 + x, seed) >> 7 &
                                    ((1U << picture->format.bit_depth) - 1);
}

/* Into a new buffer. An odd seed gives pitches that suit no vector. */
static gbt_picture upload(gbt_port *host, gbt_video_format format, uint32_t flags, uint32_t seed) {
    gbt_picture picture = {sizeof picture, flags, seed, format};
    uint64_t sample = format.bit_depth > 8 ? 2 : 1, size = 2 * sample;
    uint32_t together = is_halved(&picture) && !(flags & GBT_PICTURE_THREE_PLANES);
    uint32_t shift = sample == 1 || flags & GBT_PICTURE_LOW_BITS ? 0 : 16 - format.bit_depth;
    for (uint32_t plane = 3 - together; plane--;) { /* backward, as YV12 has its chroma */
        picture.planes[plane] = size;
        picture.row_pitches[plane] =
            sample * ((across(&picture, plane) << (plane && together)) + seed % 2 * 3);
        size += picture.row_pitches[plane] * down(&picture, plane);
    }
    size = (size + 3) / 4 * 4;
    uint8_t *bytes = allocate(size);
    for (uint32_t plane = 0; plane < 3; plane++) {
        uint32_t paired = plane && together, stored = paired ? 1 : plane;
        for (uint32_t i = 0; i < across(&picture, plane) * down(&picture, plane); i++) {
            uint32_t x = i % across(&picture, plane), y = i / across(&picture, plane);
            uint32_t value = sample_at(&picture, plane, x, y) << shift;
            memcpy(bytes + picture.planes[stored] + y * picture.row_pitches[stored] +
                       sample * ((x << paired) + plane - stored),
                   &value, sample);
        }
    }
    picture.buffer = new_buffer(size, "picture");
    OK(gbt_host_write(host, picture.buffer, 0, bytes, size));
    free(bytes);
    return picture;
}

static gbt_decoder *new_decoder(gbt_port *port, const gbt_decoder_desc *desc) {
    gbt_decoder *decoder;
    OK(gbt_decoder_create(port, desc, &decoder));
    return decoder;
}

static gbt_video_frame copy(gbt_decoder *decoder, const gbt_picture *picture) {
    gbt_video_frame frame = {.struct_size = sizeof frame};
    OK(gbt_decoder_copy_picture(decoder, picture, NULL, 0, &frame));
    return frame;
}

static void expect_planes(tester *reader, const gbt_video_frame *frame, const gbt_picture *picture) {
    host_planes got = read_frame(reader, frame);
    uint32_t depth = picture->format.bit_depth, sample = depth > 8 ? 2 : 1;
    assert_int_equal(got.count, is_halved(picture) ? 2 : 3);
    for (uint32_t plane = 0; plane < 3; plane++) {
        uint32_t paired = plane && is_halved(picture), stored = paired ? 1 : plane,
                 width = across(picture, plane);
        assert_int_equal(got.sizes[stored], (sample << paired) * width * down(picture, plane));
        for (uint32_t i = 0; i < width * down(picture, plane); i++) {
            uint32_t value = 0;
            memcpy(&value, got.planes[stored] + (size_t)sample * ((i << paired) + plane - stored), sample);
            assert_int_equal(value, sample_at(picture, plane, i % width, i / width) << (8 * sample - depth));
        }
    }
    free_planes(&got);
}

/* From the words of BT.601, BT.709 and BT.2020. */
static void reference_rgb(const gbt_picture *picture, uint32_t x, uint32_t y, double rgb[3]) {
    gbt_colour colour = picture->format.colour;
    double red = colour.matrix == GBT_MATRIX_BT709    ? 0.2126
                 : colour.matrix == GBT_MATRIX_BT2020 ? 0.2627
                                                      : 0.299;
    double blue = colour.matrix == GBT_MATRIX_BT709    ? 0.0722
                  : colour.matrix == GBT_MATRIX_BT2020 ? 0.0593
                                                       : 0.114;
    double levels = pow(2, picture->format.bit_depth), e[3];
    for (uint32_t plane = 0; plane < 3; plane++) {
        double code =
            sample_at(picture, plane, x >> (plane && is_halved(picture)), y >> (plane && is_420(picture)));
        if (plane && colour.matrix != GBT_MATRIX_GBR)
            e[plane] =
                colour.full_range ? (code - levels / 2) / (levels - 1) : (code * 256 / levels - 128) / 224;
        else
            e[plane] = colour.full_range ? code / (levels - 1) : (code * 256 / levels - 16) / 219;
    }
    bool is_gbr = colour.matrix == GBT_MATRIX_GBR;
    rgb[0] = is_gbr ? e[2] : e[0] + 2 * (1 - red) * e[2];
    rgb[2] = is_gbr ? e[1] : e[0] + 2 * (1 - blue) * e[1];
    rgb[1] = is_gbr ? e[0] : (e[0] - red * rgb[0] - blue * rgb[2]) / (1 - red - blue);
}

static double channel_at(const uint8_t *texels, gbt_format format, size_t texel, size_t channel) {
    uint16_t half;
    if (format != GBT_FORMAT_RGBA16_FLOAT)
        return texels[4 * texel + (format == GBT_FORMAT_BGRA8_UNORM && channel < 3 ? 2 - channel : channel)] /
               255.0;
    memcpy(&half, texels + 8 * texel + 2 * channel, sizeof half);
    return half >> 10 ? ldexp(1024 + (half & 1023), (half >> 10) - 25) : ldexp(half, -24);
}

/* Within a little more than half a step of the texture's. */
static void expect_rgb(tester *reader, const gbt_video_frame *frame, const gbt_picture *picture) {
    host_planes got = read_frame(reader, frame);
    gbt_format format = frame->textures->format;
    size_t pitch = resource_info(hub, frame->textures->resource).width;
    double allowed = 0.51 * (format == GBT_FORMAT_RGBA16_FLOAT ? 1.0 / 2048 : 1.0 / 255);
    for (uint32_t i = 0; i < picture->format.width * picture->format.height; i++) {
        uint32_t x = i % picture->format.width, y = i / picture->format.width;
        double wanted[4] = {[3] = 1};
        reference_rgb(picture, x, y, wanted);
        for (size_t c = 0; c < 4; c++)
            if (fabs(channel_at(got.planes[0], format, y * pitch + x, c) - fmin(fmax(wanted[c], 0), 1)) >
                allowed)
                fail_msg("channel %zu at (%u, %u) is %f, not %f", c, x, y,
                         channel_at(got.planes[0], format, y * pitch + x, c), wanted[c]);
    }
    free_planes(&got);
}

enum {
    KINDS = 18
};

static gbt_picture upload_kind(gbt_port *host, uint32_t kind, gbt_colour colour) {
    static const uint32_t sizes[][2] = {{33, 17}, {64, 8}, {1, 1}, {130, 3}, {2, 35}};
    static const uint32_t depths[] = {8, 10, 12, 8, 9, 16};
    gbt_chroma chroma = kind % 3 == 2           ? GBT_CHROMA_444
                        : kind % KINDS % 4 == 2 ? GBT_CHROMA_422
                                                : GBT_CHROMA_420;
    gbt_video_format format = {sizes[kind % 5][0], sizes[kind % 5][1], chroma,
                               depths[kind / 3 % 3 + kind / 9 % 2 * 3], colour};
    return upload(host, format,
                  (kind % 3 == 1 ? GBT_PICTURE_THREE_PLANES : 0) | (kind / 9 % 2 ? GBT_PICTURE_LOW_BITS : 0),
                  kind + 1);
}

static void every_picture_keeps_its_planes(tester *maker) {
    tester *readers[] = {maker, need(GBT_API_OPENGL), need(GBT_API_HOST)};
    for (gbt_video_output output = GBT_OUTPUT_PLANES; output <= GBT_OUTPUT_SEPARATE_PLANES; output++) {
        gbt_decoder *decoder = new_decoder(maker->port, GBT_DESC(gbt_decoder_desc, .output = output));
        for (uint32_t kind = 0; kind < KINDS; kind++) {
            gbt_picture picture = upload_kind(readers[2]->port, kind, (gbt_colour){0});
            gbt_video_frame frame = copy(decoder, &picture);
            bool is_one = output == GBT_OUTPUT_PLANES && is_420(&picture);
            assert_true(frame.number == kind && frame.timestamp == picture.timestamp);
            assert_int_equal(frame.texture_count, is_one ? 1 : is_halved(&picture) ? 2 : 3);
            assert_true(!is_one ||
                        frame.textures->format == (kind % 9 < 3 ? GBT_FORMAT_NV12 : GBT_FORMAT_P010));
            expect_planes(readers[(kind + kind / 3 + output) % 3], &frame, &picture);
            drop_frame(hub, &frame);
        }
        OK(gbt_decoder_destroy(decoder));
    }
}

static void every_picture_becomes_rgb(tester *maker) {
    static const gbt_matrix matrices[] = {GBT_MATRIX_BT601, GBT_MATRIX_BT709, GBT_MATRIX_BT2020,
                                          GBT_MATRIX_GBR};
    tester *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    for (gbt_video_output output = GBT_OUTPUT_RGBA8; output <= GBT_OUTPUT_RGBA16F; output++) {
        gbt_decoder *decoder = new_decoder(maker->port, GBT_DESC(gbt_decoder_desc, .output = output));
        for (uint32_t i = 0; i < 8 * KINDS; i += 1 + 4 * output) {
            if (matrices[i / KINDS % 4] == GBT_MATRIX_GBR && i % 3 != 2) /* which is subsampled */
                continue;
            gbt_picture picture =
                upload_kind(host->port, i, (gbt_colour){matrices[i / KINDS % 4], i / KINDS / 4});
            gbt_video_frame frame = copy(decoder, &picture);
            expect_rgb(opengl, &frame, &picture);
            drop_frame(hub, &frame);
            OK(gbt_resource_destroy(hub, picture.buffer));
        }
    }
}

CASE(planes_are_exact_on_vulkan) {
    every_picture_keeps_its_planes(need(GBT_API_VULKAN));
}

CASE(planes_are_exact_on_cuda) {
    every_picture_keeps_its_planes(need(GBT_API_CUDA));
}

CASE(rgb_matches_the_reference_on_vulkan) {
    every_picture_becomes_rgb(need(GBT_API_VULKAN));
}

CASE(rgb_matches_the_reference_on_cuda) {
    every_picture_becomes_rgb(need(GBT_API_CUDA));
}

static void expect_known_colours(gbt_api api) {
    static const struct {
        gbt_colour tags, assumed;
        uint32_t height;
        uint8_t rgb[3];
    } cases[] = {
        {{GBT_MATRIX_BT601_625, 0}, {0}, 720, {213, 54, 21}},
        {{GBT_MATRIX_BT601, 1}, {0}, 2, {201, 62, 33}},
        {{GBT_MATRIX_BT709, 0}, {GBT_MATRIX_BT601, 1}, 2, {227, 68, 18}},
        {{GBT_MATRIX_BT709, 1}, {0}, 2, {213, 73, 29}},
        {{2, 0, 2, 2}, {0}, 576, {213, 54, 21}},
        {{0}, {0}, 578, {227, 68, 18}},
        {{0}, {GBT_MATRIX_BT709, 1}, 2, {213, 73, 29}},
        {{0}, {GBT_MATRIX_GBR}, 2, {213, 54, 21}},
    };
    tester *device = need(api), *host = need(GBT_API_HOST);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        gbt_picture picture = upload(
            host->port, (gbt_video_format){2, cases[i].height, .bit_depth = 8, cases[i].tags}, 0, 0xFF645AC8);
        gbt_video_frame frame = copy(
            new_decoder(device->port, GBT_DESC(gbt_decoder_desc, .assumed = cases[i].assumed)), &picture);
        host_planes got = read_frame(host, &frame);
        for (size_t c = 0; c < 3; c++)
            assert_in_range(got.planes[0][c], cases[i].rgb[c] - 1, cases[i].rgb[c] + 1);
        assert_int_equal(frame.format.colour.matrix, i < 4 ? cases[i].tags.matrix : GBT_MATRIX_UNTAGGED);
        assert_true(frame.colour.matrix && !frame.format.colour.primaries);
        assert_int_equal(frame.colour.full_range, i == 1 || i == 3 || i == 6);
        free_planes(&got);
    }
}

CASE(a_known_colour_follows_the_tags_or_what_is_assumed_on_vulkan) {
    expect_known_colours(GBT_API_VULKAN);
}

CASE(a_known_colour_follows_the_tags_or_what_is_assumed_on_cuda) {
    expect_known_colours(GBT_API_CUDA);
}

CASE(a_picture_at_cuda_pointers_takes_the_same_path) {
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = new_decoder(cuda->port, NULL);
    gbt_picture picture = upload_kind(host->port, 3, (gbt_colour){GBT_MATRIX_BT2020}), pointers = picture;
    gbt_video_frame frame = {.struct_size = sizeof frame};
    pointers.buffer = 0;
    REFUSED(gbt_decoder_copy_picture(decoder, &pointers, NULL, 0, &frame), BAD_ARGUMENT, "this CUDA context");
    OK(gbt_acquire(cuda->port, &picture.buffer, 1, GBT_READ));
    for (size_t i = 0; i < 2; i++)
        pointers.planes[i] += gbt_cuda_pointer(cuda->port, picture.buffer);
    frame = copy(decoder, &pointers);
    expect_rgb(host, &frame, &picture);
}

static gbt_resource new_target(gbt_format format, uint32_t width, uint32_t height, uint32_t flags) {
    gbt_resource texture;
    OK(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, format, width, height, .flags = flags, .label = "own"), &texture));
    return texture;
}

CASE(the_callers_textures_are_filled_from_their_corner) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_decoder *decoder = new_decoder(vulkan->port, NULL);
    gbt_picture picture = upload_kind(host->port, 0, (gbt_colour){GBT_MATRIX_BT709});
    gbt_video_frame frame = {.struct_size = sizeof frame};
    gbt_resource target = new_target(GBT_FORMAT_BGRA8_UNORM, 40, 20, 0);
    uint32_t kept = 0x12345678;
    const gbt_region *outside = GBT_DESC(gbt_region, 33, 16, 1, 1);
    OK(gbt_host_write_texture(host->port, target, outside, &kept, sizeof kept));
    OK(gbt_decoder_copy_picture(decoder, &picture, &target, 1, &frame));
    assert_int_equal(frame.textures->resource, target);
    expect_rgb(host, &frame, &picture);
    OK(gbt_host_read_texture(host->port, target, outside, &kept, sizeof kept));
    assert_int_equal(kept, 0x12345678);

    decoder = new_decoder(vulkan->port, GBT_DESC(gbt_decoder_desc, .output = GBT_OUTPUT_SEPARATE_PLANES));
    gbt_resource planes[] = {new_target(GBT_FORMAT_R8_UNORM, 33, 17, 0),
                             new_target(GBT_FORMAT_RG8_UNORM, 17, 9, 0)};
    OK(gbt_acquire(vulkan->port, &planes[1], 1, GBT_READ));
    REFUSED(gbt_decoder_copy_picture(decoder, &picture, planes, 2, &frame), NOT_ACQUIRED, "for reading only");
    OK(gbt_release(vulkan->port, &planes[1], 1));
    OK(gbt_acquire(vulkan->port, &planes[1], 1, GBT_WRITE));
    OK(gbt_decoder_copy_picture(decoder, &picture, planes, 2, &frame));
    assert_int_equal(holder_count(planes[0]), 0);
    OK(gbt_release(vulkan->port, &planes[1], 1));
    expect_planes(host, &frame, &picture);
}

/* A shader writes it through a buffer, in more than one band. */
CASE(a_large_linear_texture_has_its_chroma_in_step) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_picture picture =
        upload(host->port, (gbt_video_format){1021, 1100, .bit_depth = 8, {GBT_MATRIX_BT709}}, 0, 1);
    gbt_video_frame frame =
        copy(new_decoder(vulkan->port, GBT_DESC(gbt_decoder_desc, .output = GBT_OUTPUT_RGBA16F,
                                                .texture_flags = GBT_RESOURCE_LINEAR)),
             &picture);
    expect_rgb(host, &frame, &picture);
}

static void *drop_soon(void *frame) {
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    drop_frame(hub, frame);
    return NULL;
}

CASE(held_frames_stay_and_an_exhausted_pool_is_an_error_or_a_wait) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_picture pictures[3];
    for (uint32_t i = 0; i < 3; i++)
        pictures[i] = upload_kind(host->port, 4 * i, (gbt_colour){0});
    const uint32_t timeouts[] = {0, 20, 30000};
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        gbt_decoder *decoder =
            new_decoder(vulkan->port, GBT_DESC(gbt_decoder_desc, .output = GBT_OUTPUT_PLANES,
                                               .frame_limit = 2, .timeout_ms = timeouts[i]));
        gbt_video_frame first = copy(decoder, &pictures[0]), second = copy(decoder, &pictures[1]),
                        third = second;
        pthread_t other;
        if (i < 2)
            check_status(gbt_decoder_copy_picture(decoder, &pictures[2], NULL, 0, &third),
                         i ? GBT_ERROR_TIMEOUT : GBT_ERROR_BUSY, "all 2 frames", __FILE__, __LINE__);
        assert_int_equal(pthread_create(&other, NULL, drop_soon, &second), 0);
        if (i < 2)
            pthread_join(other, NULL);
        third = copy(decoder, &pictures[2]);
        if (i == 2)
            pthread_join(other, NULL);
        assert_int_equal(third.number, 2);
        OK(gbt_decoder_destroy(decoder));
        expect_planes(host, &first, &pictures[0]);
        expect_planes(host, &third, &pictures[2]);
    }
}

CASE(a_frame_that_is_still_being_read_is_not_overwritten) {
    tester *reader = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_port *maker;
    OK(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE, .timeout_ms = 2000),
                         &maker));
    gbt_decoder *decoder = new_decoder(maker, GBT_DESC(gbt_decoder_desc, .frame_limit = 1));
    gbt_picture picture = upload_kind(host->port, 0, (gbt_colour){GBT_MATRIX_BT709});
    gbt_video_frame frame = copy(decoder, &picture);
    OK(gbt_acquire(reader->port, &frame.textures->resource, 1, GBT_READ));
    gate closed = gate_close(reader->port);
    OK(gbt_release(reader->port, &frame.textures->resource, 1));
    drop_frame(hub, &frame);
    gbt_status status = gbt_decoder_copy_picture(decoder, &picture, NULL, 0, &frame);
    gate_open(&closed);
    REFUSED(status, TIMEOUT, "the GPU is still using");
    assert_int_equal(copy(decoder, &picture).number, 1);
}

CASE(textures_and_their_imports_are_reused) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_decoder *decoder =
        new_decoder(vulkan->port, GBT_DESC(gbt_decoder_desc, .frame_limit = 1, .usage = GBT_USAGE_SAMPLED,
                                           .ports = &opengl->port, .port_count = 1));
    gbt_picture picture = upload_kind(host->port, 1, (gbt_colour){GBT_MATRIX_BT709});
    gbt_counters first = {0};
    for (uint64_t i = 0; i < 300; i++) {
        gbt_video_frame frame = copy(decoder, &picture);
        OK(gbt_acquire(opengl->port, &frame.textures->resource, 1, GBT_READ));
        OK(gbt_release(opengl->port, &frame.textures->resource, 1));
        REFUSED(gbt_acquire(host->port, &frame.textures->resource, 1, GBT_READ), NOT_REGISTERED, "");
        drop_frame(hub, &frame);
        gbt_counters now = hub_counters(hub);
        first = i ? first : now;
        assert_true(now.views_created == first.views_created && now.bytes_allocated == first.bytes_allocated);
        assert_int_equal(now.bytes_copied, first.bytes_copied + i * 64 * 8 * 3 / 2);
    }
}

CASE(a_bad_picture_or_target_is_named_and_takes_no_frame) {
    gbt_port *vulkan = need(GBT_API_VULKAN)->port, *host = need(GBT_API_HOST)->port;
    gbt_decoder *decoder =
        new_decoder(vulkan, GBT_DESC(gbt_decoder_desc, .frame_limit = 1, .label = "camera"));
    gbt_picture good = upload_kind(host, 4, (gbt_colour){0}), bad;
    gbt_video_frame frame = {.struct_size = sizeof frame};
#define WITH(change, status, words) \
    bad = good, bad.change, REFUSED(gbt_decoder_copy_picture(decoder, &bad, NULL, 0, &frame), status, words)
    WITH(format.width = 0, BAD_ARGUMENT, "decoder 'camera': the picture is 0x35");
    WITH(format.height = 36, BAD_ARGUMENT, "plane 0: it spans");
    WITH(format.bit_depth = 17, BAD_ARGUMENT, "not from 8 to 16");
    WITH(format.chroma = 3, BAD_ARGUMENT, "GBT_CHROMA_");
    WITH(format.colour.matrix = 10, INCOMPATIBLE_FORMAT, "only the planes");
    WITH(flags = 0, BAD_ARGUMENT, "GBT_PICTURE_THREE_PLANES");
    WITH(planes[1] = UINT64_MAX - 1, BAD_ARGUMENT, "plane 1: it spans");
    WITH(planes[1] = 1, BAD_ARGUMENT, "must be even");
    WITH(planes[1] = good.planes[2], BAD_ARGUMENT, "the same place");
    WITH(row_pitches[0] = 2, BAD_ARGUMENT, "a row has 4 bytes");
    WITH(row_pitches[2] = 4, BAD_ARGUMENT, "one pitch");
    WITH(buffer = 0, BAD_ARGUMENT, "only a CUDA port takes a pointer");
    WITH(buffer = new_texture(64, 64), INCOMPATIBLE_FORMAT, "must be a buffer");
    OK(gbt_acquire(host, &good.buffer, 1, GBT_WRITE));
    WITH(timestamp = 0, CONFLICT, "holds it for writing");
    OK(gbt_release(host, &good.buffer, 1));

    gbt_resource targets[] = {new_texture(2, 34), new_target(GBT_FORMAT_RGBA8_UINT, 2, 35, 0), good.buffer};
    REFUSED(gbt_decoder_copy_picture(decoder, &good, targets, 2, &frame), BAD_ARGUMENT, "needs 1 targets");
    REFUSED(gbt_decoder_copy_picture(decoder, &good, NULL, 1, &frame), BAD_ARGUMENT, "NULL");
    REFUSED(gbt_decoder_copy_picture(decoder, &good, &targets[0], 1, &frame), BAD_ARGUMENT, "needs 2x35");
    REFUSED(gbt_decoder_copy_picture(decoder, &good, &targets[1], 1, &frame), INCOMPATIBLE_FORMAT,
            "rgba8-uint");
    REFUSED(gbt_decoder_copy_picture(decoder, &good, &targets[2], 1, &frame), INCOMPATIBLE_FORMAT,
            "2D texture");
    REFUSED(gbt_decoder_copy_picture(decoder, &good, NULL, 0, &(gbt_video_frame){8}), BAD_ARGUMENT,
            "struct_size");
    assert_int_equal(copy(decoder, &good).number, 0);
}

CASE(a_bad_decoder_is_named) {
    gbt_port *vulkan, *host = need(GBT_API_HOST)->port;
    gbt_decoder *decoder;
    OK(make_port(hub, GBT_API_VULKAN, &vulkan));
#define CREATE(port, ...) gbt_decoder_create(port, GBT_DESC(gbt_decoder_desc, __VA_ARGS__), &decoder)
    REFUSED(CREATE(vulkan, .codec = GBT_CODEC_H264), UNSUPPORTED, "NVDEC needs a CUDA port");
    REFUSED(CREATE(host, 0), BAD_ARGUMENT, "the host has no queue");
    REFUSED(CREATE(vulkan, .codec = 5), BAD_ARGUMENT, "GBT_CODEC_");
    REFUSED(CREATE(vulkan, .output = 4), BAD_ARGUMENT, "GBT_OUTPUT_");
    REFUSED(CREATE(vulkan, GBT_DECODER_BYTE_STREAM, GBT_CODEC_VP9), BAD_ARGUMENT, "send whole packets");
    REFUSED(CREATE(vulkan, .frame_limit = 1025), BAD_ARGUMENT, "at most 1024");
    REFUSED(CREATE(vulkan, .usage = GBT_USAGE_VERTEX), BAD_ARGUMENT, "usage");
    REFUSED(CREATE(vulkan, .port_count = 1), BAD_ARGUMENT, "ports");
    OK(CREATE(vulkan, 0));
    REFUSED(gbt_decoder_send(decoder, "", 1, 0), BAD_ARGUMENT, "it has no codec");
    OK(gbt_port_detach(vulkan));
    REFUSED(gbt_decoder_reset(decoder), STALE_HANDLE, "its port was detached");
    OK(gbt_decoder_destroy(decoder));
}

GROUP(video, TEST(planes_are_exact_on_vulkan), TEST(planes_are_exact_on_cuda),
      TEST(rgb_matches_the_reference_on_vulkan), TEST(rgb_matches_the_reference_on_cuda),
      TEST(a_known_colour_follows_the_tags_or_what_is_assumed_on_vulkan),
      TEST(a_known_colour_follows_the_tags_or_what_is_assumed_on_cuda),
      TEST(a_picture_at_cuda_pointers_takes_the_same_path),
      TEST(the_callers_textures_are_filled_from_their_corner),
      TEST(a_large_linear_texture_has_its_chroma_in_step),
      TEST(held_frames_stay_and_an_exhausted_pool_is_an_error_or_a_wait),
      TEST(a_frame_that_is_still_being_read_is_not_overwritten), TEST(textures_and_their_imports_are_reused),
      TEST(a_bad_picture_or_target_is_named_and_takes_no_frame), TEST(a_bad_decoder_is_named))
