/* These tests give FFmpeg's own frames to the adapter, and compare with the colours that the frames were made
 * from. */
#include <gpubaton/ffmpeg_vulkan.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <math.h>

#include "tests/fixtures/harness.h"

enum {
    WIDTH = 68,
    HEIGHT = 38
};

static gbt_port *port, *host;

/* The colour is the same over each block of 4x4, so no subsampling changes it. The last channel is alpha. */
static double colour_at(uint32_t x, uint32_t y, uint32_t channel) {
    static const uint8_t first[] = {200, 60, 30, 255};
    return (x < 4 && y < 4 ? first[channel]
                           : pattern_word((y / 4 * 64 + x / 4) * 4 + channel, 3) >> 11 & 255) /
           255.0;
}

static double code_at(const AVFrame *frame, uint32_t x, uint32_t y, int component) {
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(frame->format);
    double levels = ldexp(1, about->comp[component].depth), r = colour_at(x, y, 0), b = colour_at(x, y, 2);
    if (about->flags & AV_PIX_FMT_FLAG_RGB || component == 3)
        return colour_at(x, y, component) * (levels - 1);
    bool is_709 = frame->colorspace == AVCOL_SPC_BT709;
    double red = is_709 ? 0.2126 : 0.299, blue = is_709 ? 0.0722 : 0.114;
    double luma = red * r + (1 - red - blue) * colour_at(x, y, 1) + blue * b;
    double chroma = component == 1 ? (b - luma) / (2 - 2 * blue) : (r - luma) / (2 - 2 * red);
    if (frame->color_range == AVCOL_RANGE_JPEG)
        return component ? fmin(chroma * (levels - 1) + levels / 2, levels - 1) : luma * (levels - 1);
    return (component ? 224 * chroma + 128 : 219 * luma + 16) * levels / 256;
}

/* Bits of the number choose the matrix and the range. */
static AVFrame *blank_frame(enum AVPixelFormat format, uint32_t tags) {
    AVFrame *frame = av_frame_alloc();
    frame->format = format;
    frame->width = WIDTH;
    frame->height = HEIGHT;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    for (int i = 0; i < AV_NUM_DATA_POINTERS && frame->buf[i]; i++)
        memset(frame->buf[i]->data, 0, frame->buf[i]->size);
    bool is_rgb = av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_RGB;
    frame->colorspace = tags & 1 ? AVCOL_SPC_BT709 : AVCOL_SPC_UNSPECIFIED;
    frame->color_range = tags & 2 || is_rgb ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    return frame;
}

/* This function writes the colours into a blank frame, or checks that a frame has them. */
static void visit_codes(AVFrame *frame, bool writes) {
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(frame->format);
    for (int c = 0; c < about->nb_components; c++) {
        int across = c == 1 || c == 2 ? about->log2_chroma_w : 0,
            down = c == 1 || c == 2 ? about->log2_chroma_h : 0;
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int x = i % WIDTH, y = i / WIDTH;
            uint16_t code = (uint16_t)lround(code_at(frame, x, y, c));
            if (writes)
                av_write_image_line(&code, frame->data, frame->linesize, about, x >> across, y >> down, c, 1);
            av_read_image_line(&code, (const uint8_t **)frame->data, frame->linesize, about, x >> across,
                               y >> down, c, 1, 0);
            if (fabs(code - code_at(frame, x, y, c)) > 0.6)
                fail_msg("%s has %u for component %d at (%d, %d), not %f", about->name, code, c, x, y,
                         code_at(frame, x, y, c));
        }
    }
}

static AVFrame *coloured_frame(enum AVPixelFormat format, uint32_t tags) {
    AVFrame *frame = blank_frame(format, tags);
    visit_codes(frame, true);
    return frame;
}

static gbt_av_adapter *another_adapter(gbt_video_output output) {
    gbt_av_adapter *adapter;
    OK(gbt_av_adapter_create(hub, port, GBT_DESC(gbt_decoder_desc, .output = output), &adapter));
    return adapter;
}

static gbt_av_adapter *new_adapter(gbt_api api, gbt_video_output output) {
    port = need(api)->port;
    host = need(GBT_API_HOST)->port;
    return another_adapter(output);
}

static gbt_video_frame to_texture(gbt_av_adapter *adapter, const AVFrame *frame) {
    gbt_video_frame result = {.struct_size = sizeof result};
    OK(gbt_av_frame_to_texture(adapter, frame, &result));
    return result;
}

/* The texture is destroyed. The error is counted in steps of 8 bits. */
static void expect_colours(gbt_video_frame result, const AVFrame *frame, enum AVPixelFormat format,
                           double error) {
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(format);
    static uint16_t halves[WIDTH * HEIGHT * 4];
    const gbt_video_texture *texture = result.textures;
    uint32_t count = 4 * texture->width * texture->height,
             is_half = texture->format == GBT_FORMAT_RGBA16_FLOAT;
    assert_int_equal(texture->width, WIDTH - frame->crop_left - frame->crop_right);
    assert_int_equal(texture->height, HEIGHT - frame->crop_top - frame->crop_bottom);
    OK(gbt_host_read_texture(host, texture->resource, NULL, halves, count << is_half));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t x = i / 4 % texture->width + (uint32_t)frame->crop_left,
                 y = i / 4 / texture->width + (uint32_t)frame->crop_top;
        double wanted = 255 * (i % 4 < about->nb_components ? colour_at(x, y, i % 4) : 1);
        double got = !is_half          ? ((const uint8_t *)halves)[i]
                     : halves[i] >> 10 ? 255 * ldexp(1024 + (halves[i] & 1023), (halves[i] >> 10) - 25)
                                       : 0;
        if (fabs(got - wanted) > error)
            fail_msg("%s gives %f for channel %u at (%u, %u), not %f", about->name, got, i % 4, x, y, wanted);
    }
    OK(gbt_resource_destroy(hub, texture->resource));
}

static double error_for(enum AVPixelFormat format) {
    const AVPixFmtDescriptor *about = av_pix_fmt_desc_get(format);
    return about->flags & AV_PIX_FMT_FLAG_RGB ? 0.25 : about->comp[0].depth > 9 ? 0.6 : 2;
}

static const enum AVPixelFormat writable[] = {
    AV_PIX_FMT_NV12,      AV_PIX_FMT_P010,      AV_PIX_FMT_YUV420P,  AV_PIX_FMT_YUV444P,   AV_PIX_FMT_BGR0,
    AV_PIX_FMT_P016,      AV_PIX_FMT_YUV444P16, AV_PIX_FMT_YUV420P9, AV_PIX_FMT_YUV420P10, AV_PIX_FMT_YUV422P,
    AV_PIX_FMT_YUV422P12, AV_PIX_FMT_YUV444P14, AV_PIX_FMT_NV16,     AV_PIX_FMT_P210,      AV_PIX_FMT_RGB24,
    AV_PIX_FMT_ARGB,      AV_PIX_FMT_BGRA64,    AV_PIX_FMT_GBRP,     AV_PIX_FMT_GBRAP16};
enum {
    HARDWARE_FORMATS = 7 /* Every device has the first formats. */
};

static void read_every_software_format(gbt_api api) {
    static const enum AVPixelFormat others[] = {
        AV_PIX_FMT_GBRP10,     AV_PIX_FMT_YUYV422, AV_PIX_FMT_NV21,
        AV_PIX_FMT_YUV411P,    AV_PIX_FMT_YUV440P, AV_PIX_FMT_YUV420P10BE,
        AV_PIX_FMT_YUVA444P12, AV_PIX_FMT_GBRAP,   AV_PIX_FMT_RGB48BE};
    for (gbt_video_output output = GBT_OUTPUT_RGBA8; output <= GBT_OUTPUT_RGBA16F; output++) {
        gbt_av_adapter *adapter = output ? another_adapter(output) : new_adapter(api, output);
        for (uint32_t i = 0; i < COUNT_OF(writable) + COUNT_OF(others); i++) {
            enum AVPixelFormat format = i < COUNT_OF(writable) ? writable[i] : others[i - COUNT_OF(writable)];
            AVFrame *frame = coloured_frame(format, i + output);
            frame->pts = 1000 + i;
            gbt_video_frame result = to_texture(adapter, frame);
            assert_true(result.number == i && result.timestamp == frame->pts);
            expect_colours(result, frame, format, error_for(format) + (i < COUNT_OF(writable) ? 0 : 0.5));
            av_frame_free(&frame);
        }
        OK(gbt_av_adapter_destroy(adapter));
    }
}

CASE(every_software_format_gives_its_colours_on_vulkan) {
    read_every_software_format(GBT_API_VULKAN);
}

CASE(every_software_format_gives_its_colours_on_opengl) {
    read_every_software_format(GBT_API_OPENGL);
}

CASE(every_software_format_gives_its_colours_on_cuda) {
    read_every_software_format(GBT_API_CUDA);
}

CASE(cropping_and_damage_are_taken_from_the_frame) {
    static const enum AVPixelFormat formats[] = {AV_PIX_FMT_P010,    AV_PIX_FMT_YUV420P, AV_PIX_FMT_RGB24,
                                                 AV_PIX_FMT_YUYV422, AV_PIX_FMT_YUV420P, AV_PIX_FMT_GBRAP};
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_RGBA8);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AVFrame *frame = coloured_frame(formats[i], 1);
        frame->crop_left = 6 + i / 4;
        frame->crop_right = 3;
        frame->crop_top = 10 + i / 4;
        frame->crop_bottom = 1;
        frame->flags = i % 2 ? AV_FRAME_FLAG_CORRUPT : 0;
        gbt_video_frame result = to_texture(adapter, frame);
        assert_int_equal(result.flags, i % 2 ? GBT_VIDEO_FRAME_DAMAGED : 0);
        expect_colours(result, frame, formats[i], 2.5);
        av_frame_free(&frame);
    }
    OK(gbt_av_adapter_destroy(adapter));
}

static uint64_t first_texel(gbt_av_adapter *adapter, AVFrame *frame) {
    uint64_t texel = 0;
    gbt_resource texture = to_texture(adapter, frame).textures->resource;
    OK(gbt_host_read_texture(host, texture, GBT_DESC(gbt_region, .width = 1, .height = 1), &texel,
                             sizeof texel));
    av_frame_free(&frame);
    return texel;
}

CASE(floats_and_grey_keep_their_range) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_RGBA16F);
    AVFrame *floats = blank_frame(AV_PIX_FMT_GBRPF32, 0);
    for (size_t i = 0; i < 3; i++)
        memcpy(floats->data[i], (const float[]){4, -2, 0x1p-10F} + i, sizeof(float));
    assert_int_equal(first_texel(adapter, floats), 0x3C00C00044001400);
    for (uint32_t tags = 0; tags <= 2; tags += 2) {
        AVFrame *grey = blank_frame(AV_PIX_FMT_GRAY8, tags);
        grey->data[0][0] = 235;
        assert_int_equal(first_texel(adapter, grey) & 0xFFFF, 0x3B5F);
    }
    OK(gbt_av_adapter_destroy(adapter));
}

CASE(what_would_give_wrong_colours_is_refused) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_RGBA8);
    gbt_video_frame result = {.struct_size = sizeof result};
    gbt_resource rgb = new_texture(8, 8), luma;
    OK(gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_R8_UNORM, 8, 8), &luma));
    AVFrame *frames[] = {blank_frame(AV_PIX_FMT_YUVA420P, 0), blank_frame(AV_PIX_FMT_YUV444P, 2),
                         blank_frame(AV_PIX_FMT_RGBA, 0), blank_frame(AV_PIX_FMT_GBRPF32BE, 0)};
    frames[0]->colorspace = AVCOL_SPC_YCGCO;
    REFUSED(gbt_av_frame_to_texture(adapter, frames[0], &result), INCOMPATIBLE_FORMAT, "colorspace is ycgco");
    REFUSED(gbt_av_frame_to_texture(adapter, frames[3], &result), INCOMPATIBLE_FORMAT,
            "convert it to gbrapf32");
    REFUSED(gbt_av_frame_from_texture(adapter, luma, 0, frames[2]), INCOMPATIBLE_FORMAT,
            "this one is r8-unorm");
    frames[1]->width = 1280;
    REFUSED(gbt_av_frame_from_texture(adapter, rgb, 0, frames[1]), BAD_ARGUMENT, "in a JPEG");
    frames[1]->colorspace = AVCOL_SPC_RGB;
    REFUSED(gbt_av_frame_from_texture(adapter, rgb, 0, frames[1]), INCOMPATIBLE_FORMAT, "colorspace is gbr");
    for (size_t i = 0; i < 8; i++)
        to_texture(adapter, frames[2]);
    REFUSED(gbt_av_frame_to_texture(adapter, frames[2], &result), BUSY, "frame_limit");
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        av_frame_free(&frames[i]);
    OK(gbt_av_adapter_destroy(adapter));
}

static gbt_resource coloured_texture(void) {
    uint8_t texels[WIDTH * HEIGHT * 4];
    gbt_resource texture = new_texture(WIDTH, HEIGHT);
    for (uint32_t i = 0; i < sizeof texels; i++)
        texels[i] = (uint8_t)lround(255 * colour_at(i / 4 % WIDTH, HEIGHT - 1 - i / 4 / WIDTH, i % 4));
    OK(gbt_host_write_texture(host, texture, NULL, texels, sizeof texels));
    return texture;
}

CASE(an_upside_down_texture_fills_every_software_format) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_OPENGL, GBT_OUTPUT_RGBA8);
    gbt_resource texture = coloured_texture();
    for (uint32_t i = 0; i < COUNT_OF(writable); i++) {
        AVFrame *frame = blank_frame(writable[i], i);
        OK(gbt_av_frame_from_texture(adapter, texture, GBT_CONVERT_FLIP, frame));
        visit_codes(frame, false);
        av_frame_free(&frame);
    }
    OK(gbt_av_adapter_destroy(adapter));
}

CASE(planes_pass_through_a_texture_unchanged) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_PLANES);
    AVFrame *from = coloured_frame(AV_PIX_FMT_YUV420P10, 1), *to = blank_frame(AV_PIX_FMT_P010, 1);
    gbt_video_frame result = to_texture(adapter, from);
    assert_int_equal(result.textures->format, GBT_FORMAT_P010);
    OK(gbt_av_frame_from_texture(adapter, result.textures->resource, 0, to));
    visit_codes(to, false);
    av_frame_free(&from);
    av_frame_free(&to);
    OK(gbt_av_adapter_destroy(adapter));
}

static VkImageTiling vulkan_tiling;

static AVFrame *hardware_frame(AVBufferRef *device, const AVFrame *like) {
    AVBufferRef *reference = av_hwframe_ctx_alloc(device);
    AVHWFramesContext *frames = (AVHWFramesContext *)reference->data;
    AVFrame *frame = av_frame_alloc();
    frames->format = frames->device_ctx->type == AV_HWDEVICE_TYPE_CUDA ? AV_PIX_FMT_CUDA : AV_PIX_FMT_VULKAN;
    frames->sw_format = like->format;
    frames->width = WIDTH;
    frames->height = HEIGHT;
    if (frames->format == AV_PIX_FMT_VULKAN)
        ((AVVulkanFramesContext *)frames->hwctx)->tiling = vulkan_tiling;
    assert_int_equal(av_hwframe_ctx_init(reference), 0);
    assert_int_equal(av_hwframe_get_buffer(reference, frame, 0), 0);
    assert_int_equal(av_frame_copy_props(frame, like), 0);
    av_buffer_unref(&reference);
    return frame;
}

/* The last texture is read only after the adapter and FFmpeg's device are gone. */
static void pass_hardware_frames(gbt_av_adapter *adapter, AVBufferRef *device) {
    gbt_resource texture = coloured_texture();
    gbt_video_frame result;
    AVFrame *coloured = NULL;
    for (uint32_t i = 0; i < HARDWARE_FORMATS; i++) {
        if (coloured)
            expect_colours(result, coloured, coloured->format, error_for(coloured->format));
        av_frame_free(&coloured);
        coloured = coloured_frame(writable[i], i);
        AVFrame *decoded = hardware_frame(device, coloured), *encoded = hardware_frame(device, coloured),
                *read = blank_frame(writable[i], i);
        OK(gbt_av_frame_from_texture(adapter, texture, GBT_CONVERT_FLIP, encoded));
        assert_true(av_frame_is_writable(encoded));
        assert_int_equal(av_hwframe_transfer_data(read, encoded, 0), 0);
        visit_codes(read, false);
        assert_int_equal(av_hwframe_transfer_data(decoded, coloured, 0), 0);
        result = to_texture(adapter, decoded);
        av_frame_free(&decoded);
        av_frame_free(&encoded);
        av_frame_free(&read);
    }
    av_buffer_unref(&device);
    OK(gbt_av_adapter_destroy(adapter));
    expect_colours(result, coloured, coloured->format, error_for(coloured->format));
    av_frame_free(&coloured);
}

static AVBufferRef *need_device(enum AVHWDeviceType type) {
    AVBufferRef *device = NULL;
    if (av_hwdevice_ctx_create(&device, type, NULL, NULL, 0) < 0)
        skip_because("FFmpeg cannot make that device");
    return device;
}

static void free_owner(AVHWDeviceContext *device) {
    av_buffer_unref(&(AVBufferRef *){device->user_opaque});
}

/* FFmpeg 5 makes no frame if the device has the extension for DRM modifiers and no modifier, as NVIDIA's has
 * with no display driver. So FFmpeg is given its own device again, and is not told of that extension. */
static AVBufferRef *need_vulkan_device(void) {
    static const char *extensions[64];
    AVBufferRef *owner = need_device(AV_HWDEVICE_TYPE_VULKAN),
                *reference = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_VULKAN);
    AVHWDeviceContext *device = (AVHWDeviceContext *)reference->data;
    AVVulkanDeviceContext *vulkan = device->hwctx;
    *vulkan = *(AVVulkanDeviceContext *)((AVHWDeviceContext *)owner->data)->hwctx;
    int count = 0;
    assert_in_range(vulkan->nb_enabled_dev_extensions, 0, COUNT_OF(extensions));
    for (int i = 0; i < vulkan->nb_enabled_dev_extensions; i++)
        if (strcmp(vulkan->enabled_dev_extensions[i], VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME) != 0)
            extensions[count++] = vulkan->enabled_dev_extensions[i];
    vulkan->enabled_dev_extensions = extensions;
    vulkan->nb_enabled_dev_extensions = count;
    device->user_opaque = owner;
    device->free = free_owner;
    assert_int_equal(av_hwdevice_ctx_init(reference), 0);
    return reference;
}

static void pass_vulkan_frames(gbt_api api, VkImageTiling tiling) {
    gbt_av_adapter *adapter = new_adapter(api, GBT_OUTPUT_RGBA8);
    OK(gbt_av_adapter_enable_vulkan(adapter));
    vulkan_tiling = tiling;
    pass_hardware_frames(adapter, need_vulkan_device());
}

CASE(vulkan_frames_pass_both_ways_on_vulkan) {
    pass_vulkan_frames(GBT_API_VULKAN, VK_IMAGE_TILING_OPTIMAL);
}

CASE(vulkan_frames_pass_both_ways_on_opengl) {
    pass_vulkan_frames(GBT_API_OPENGL, VK_IMAGE_TILING_OPTIMAL);
}

CASE(linear_vulkan_frames_pass_both_ways) {
    pass_vulkan_frames(GBT_API_VULKAN, VK_IMAGE_TILING_LINEAR);
}

CASE(cuda_frames_pass_both_ways_in_the_ports_context) {
    AVBufferRef *device;
    gbt_av_adapter *adapter = new_adapter(GBT_API_CUDA, GBT_OUTPUT_RGBA8);
    OK(gbt_av_cuda_device_create(port, &device));
    pass_hardware_frames(adapter, device);
}

CASE(cuda_frames_pass_both_ways_in_a_context_of_ffmpegs) {
    need(GBT_API_CUDA);
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_RGBA8);
    pass_hardware_frames(adapter, need_device(AV_HWDEVICE_TYPE_CUDA));
}

/* The result has a checksum of each frame's RGB, and ends with a 0. */
static void sum_frames(gbt_av_adapter *adapter, const char *path, AVBufferRef *device, uint64_t sums[64]) {
    AVFormatContext *file = NULL;
    assert_int_equal(avformat_open_input(&file, path, NULL, NULL), 0);
    AVCodecContext *codec =
        avcodec_alloc_context3(avcodec_find_decoder(file->streams[0]->codecpar->codec_id));
    assert_true(avcodec_parameters_to_context(codec, file->streams[0]->codecpar) >= 0);
    codec->hw_device_ctx = device ? av_buffer_ref(device) : NULL;
    assert_int_equal(avcodec_open2(codec, NULL, NULL), 0);
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    for (size_t count = 0; count < 63;) {
        int status = avcodec_receive_frame(codec, frame);
        if (status == AVERROR(EAGAIN)) {
            assert_int_equal(avcodec_send_packet(codec, av_read_frame(file, packet) < 0 ? NULL : packet), 0);
            av_packet_unref(packet);
            continue;
        }
        if (status < 0)
            break;
        assert_int_equal(frame->format == AV_PIX_FMT_CUDA, device != NULL);
        gbt_video_texture texture = to_texture(adapter, frame).textures[0];
        av_frame_unref(frame);
        size_t size = (size_t)texture.width * texture.height;
        uint32_t *texels = allocate(4 * size);
        OK(gbt_host_read_texture(host, texture.resource, NULL, texels, 4 * size));
        OK(gbt_resource_destroy(hub, texture.resource));
        for (size_t i = 0; i < size; i++)
            sums[count] = sums[count] * 1000003 + texels[i];
        free(texels);
        count++;
    }
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&codec);
    avformat_close_input(&file);
}

CASE(ffmpegs_cuda_decoder_gives_the_frames_of_its_software_decoder) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_CUDA, GBT_OUTPUT_RGBA8);
    const char *folder = getenv("GBT_CLIPS"), *names[] = {"h264.mp4", "hevc-10.mkv"};
    AVBufferRef *devices[2] = {NULL, need_device(AV_HWDEVICE_TYPE_CUDA)};
    OK(gbt_av_cuda_device_create(port, &devices[0]));
    if (!folder)
        skip_because("GBT_CLIPS names no folder that scripts/clips.py has filled");
    for (size_t i = 0; i < 4; i++) {
        uint64_t wanted[64] = {0}, got[64] = {0};
        char path[1024];
        snprintf(path, sizeof path, "%s/%s", folder, names[i % 2]);
        sum_frames(adapter, path, NULL, wanted);
        sum_frames(adapter, path, devices[i / 2], got);
        assert_int_not_equal(wanted[1], 0);
        assert_memory_equal(got, wanted, sizeof got);
    }
    OK(gbt_av_adapter_destroy(adapter));
    av_buffer_unref(&devices[0]);
    av_buffer_unref(&devices[1]);
}

CASE(mistakes_are_named) {
    gbt_av_adapter *adapter = new_adapter(GBT_API_VULKAN, GBT_OUTPUT_PLANES), *other;
    gbt_video_frame result = {.struct_size = sizeof result};
    gbt_resource texture = coloured_texture();
    AVBufferRef *device;
    AVFrame *empty = av_frame_alloc(), *packed = blank_frame(AV_PIX_FMT_YUYV422, 0),
            *good = blank_frame(AV_PIX_FMT_NV12, 0), *shared = av_frame_clone(good);
    REFUSED(gbt_av_adapter_create(hub, host, NULL, &other), BAD_ARGUMENT, "the host has no queue");
    REFUSED(gbt_av_adapter_create(hub, port, GBT_DESC(gbt_decoder_desc, .codec = GBT_CODEC_H264), &other),
            BAD_ARGUMENT, "takes no codec");
    REFUSED(gbt_av_cuda_device_create(port, &device), BAD_ARGUMENT, "cuda");
    REFUSED(gbt_av_frame_to_texture(adapter, NULL, &result), BAD_ARGUMENT, "NULL");
    REFUSED(gbt_av_frame_to_texture(adapter, empty, &result), BAD_ARGUMENT, "has no picture");
    REFUSED(gbt_av_frame_to_texture(adapter, good, &(gbt_video_frame){0}), BAD_ARGUMENT, "struct_size");
    REFUSED(gbt_av_frame_to_texture(adapter, packed, &result), INCOMPATIBLE_FORMAT, "yuyv422 gives only RGB");
    REFUSED(gbt_av_frame_from_texture(adapter, texture, 0, packed), INCOMPATIBLE_FORMAT,
            "yuyv422 cannot be written");
    REFUSED(gbt_av_frame_from_texture(adapter, texture, 0, good), BUSY, "still has the frame");
    empty->format = AV_PIX_FMT_VAAPI;
    REFUSED(gbt_av_frame_to_texture(adapter, empty, &result), UNSUPPORTED, "av_hwframe_transfer_data");
    shared->crop_right = WIDTH;
    REFUSED(gbt_av_frame_to_texture(adapter, shared, &result), BAD_ARGUMENT, "leaves no pixel");
    assert_int_equal(to_texture(adapter, good).number, 0);
    OK(gbt_av_adapter_destroy(adapter));
    AVFrame *frames[] = {empty, packed, good, shared};
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        av_frame_free(&frames[i]);
}

GROUP(ffmpeg_adapter, TEST(every_software_format_gives_its_colours_on_vulkan),
      TEST(every_software_format_gives_its_colours_on_opengl),
      TEST(every_software_format_gives_its_colours_on_cuda),
      TEST(cropping_and_damage_are_taken_from_the_frame),
      TEST(an_upside_down_texture_fills_every_software_format), TEST(planes_pass_through_a_texture_unchanged),
      TEST(vulkan_frames_pass_both_ways_on_vulkan), TEST(vulkan_frames_pass_both_ways_on_opengl),
      TEST(cuda_frames_pass_both_ways_in_the_ports_context),
      TEST(cuda_frames_pass_both_ways_in_a_context_of_ffmpegs),
      TEST(ffmpegs_cuda_decoder_gives_the_frames_of_its_software_decoder),
      TEST(linear_vulkan_frames_pass_both_ways), TEST(floats_and_grey_keep_their_range),
      TEST(what_would_give_wrong_colours_is_refused), TEST(mistakes_are_named))

int main(void) {
    return run_ffmpeg_adapter();
}
