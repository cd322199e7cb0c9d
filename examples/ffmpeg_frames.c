/* FFmpeg decodes a file, and each frame becomes a texture that Vulkan holds. Usage: ffmpeg_frames FILE */
#include <gpubaton/cuda.h>
#include <gpubaton/ffmpeg.h>
#include <gpubaton/host.h>
#include <gpubaton/vulkan.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <stdio.h>
#include <stdlib.h>

static gbt_hub *hub;
static gbt_port *vulkan, *host;

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s\n", gbt_last_error()->message);
        exit(1);
    }
}

static int check_av(int result) {
    if (result < 0) {
        fprintf(stderr, "%s\n", av_err2str(result));
        exit(1);
    }
    return result;
}

static void show(gbt_av_adapter *adapter, const AVFrame *decoded) {
    gbt_video_frame frame = {.struct_size = sizeof frame};
    check(gbt_av_frame_to_texture(adapter, decoded, &frame));
    gbt_resource texture = frame.textures[0].resource;
    check(gbt_acquire(vulkan, &texture, 1, GBT_READ));
    /* Here a renderer samples gbt_vulkan_image_view(vulkan, texture). */
    check(gbt_release(vulkan, &texture, 1));

    uint8_t corner[4];
    check(gbt_host_read_texture(host, texture, GBT_DESC(gbt_region, .width = 1, .height = 1), corner, 4));
    printf("A frame of %s starts with %d %d %d.\n", av_get_pix_fmt_name(decoded->format), corner[0],
           corner[1], corner[2]);
    check(gbt_resource_destroy(hub, texture)); /* The texture goes back to the adapter. */
}

int main(int count, char **arguments) {
    AVFormatContext *file = NULL;
    const AVCodec *codec;
    check_av(count == 2 ? avformat_open_input(&file, arguments[1], NULL, NULL) : AVERROR(EINVAL));
    check_av(avformat_find_stream_info(file, NULL));
    int stream = check_av(av_find_best_stream(file, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0));
    AVCodecContext *decoder = avcodec_alloc_context3(codec);
    check_av(avcodec_parameters_to_context(decoder, file->streams[stream]->codecpar));

    gbt_port *cuda;
    gbt_av_adapter *adapter;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    /* With no CUDA, FFmpeg decodes in software, and Vulkan converts. */
    bool has_cuda =
        gbt_cuda_attach(hub,
                        GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM),
                        &cuda) == GBT_OK;
    if (has_cuda)
        check(gbt_av_cuda_device_create(cuda, &decoder->hw_device_ctx));
    check(gbt_av_adapter_create(hub, has_cuda ? cuda : vulkan, NULL, &adapter));
    check_av(avcodec_open2(decoder, codec, NULL));

    AVPacket *packet = av_packet_alloc();
    AVFrame *decoded = av_frame_alloc();
    for (int result; (result = avcodec_receive_frame(decoder, decoded)) != AVERROR_EOF;) {
        if (result != AVERROR(EAGAIN)) {
            check_av(result);
            show(adapter, decoded);
        } else if (av_read_frame(file, packet) < 0) {
            check_av(avcodec_send_packet(decoder, NULL));
        } else if (packet->stream_index == stream) {
            check_av(avcodec_send_packet(decoder, packet));
        }
        av_packet_unref(packet);
    }

    av_frame_free(&decoded);
    av_packet_free(&packet);
    check(gbt_av_adapter_destroy(adapter));
    avcodec_free_context(&decoder);
    avformat_close_input(&file);
    check(gbt_hub_destroy(hub));
    return 0;
}
