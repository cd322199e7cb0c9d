/* Frames of H.264 from NVDEC, as textures that Vulkan acquires. A demuxer would give the packets. */
#include <gpubaton/cuda.h>
#include <gpubaton/host.h>
#include <gpubaton/video.h>
#include <gpubaton/vulkan.h>

#include "example.h"

/* A red key frame of 256x144, with its headers. */
static const char packet[] =
    "\x00\x00\x00\x01\x67\x64\x00\x0c\xac\xd9\x41\x01\x3b\x01\x10\x00\x00\x03\x00\x10\x00\x00\x03\x03"
    "\x20\xf1\x42\x99\x60\x00\x00\x00\x01\x68\xeb\xe0\x43\x2c\x8b\x00\x00\x01\x65\x88\x84\x00\xeb\xfe"
    "\xe6\xc0\xf9\x96\x55\x0d\x57\x7f\xfd\x69\x3d\x2b\xf8\xcd\x22\xe5\x25\xe2\x93\x0c\xad\xe0\xfa\x71"
    "\x00\xcb\x90\xd0\xf2\xe8\xdc\x39\x27\x8f\x8b\x3c\x3c\x51\x67\xc8\xc1\x40\x00\x00\x35\x80\x43\xa0"
    "\xe1\xf9\xeb\xb1";

static gbt_hub *hub;
static gbt_port *vulkan, *host;
static uint32_t red_frames;

static void use_frames(gbt_decoder *decoder) {
    gbt_video_frame frame = {.struct_size = sizeof frame};
    gbt_status status;
    while ((status = gbt_decoder_receive(decoder, NULL, 0, &frame)) == GBT_OK) {
        gbt_resource texture = frame.textures[0].resource;
        check(gbt_acquire(vulkan, &texture, 1, GBT_READ));
        /* Here a renderer samples gbt_vulkan_image_view(vulkan, texture). */
        check(gbt_release(vulkan, &texture, 1));

        uint8_t corner[4];
        check(gbt_host_read_texture(host, texture, GBT_DESC(gbt_region, .width = 1, .height = 1), corner, 4));
        red_frames += corner[0] > 250 && corner[1] < 5 && corner[2] < 5;
        check(gbt_resource_destroy(hub, texture)); /* back to the decoder's pool */
    }
    if (status != GBT_ERROR_NEEDS_INPUT && status != GBT_ERROR_CLOSED)
        check(status);
}

int main(void) {
    gbt_port *cuda;
    gbt_decoder *decoder;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(
        hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), &cuda));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_decoder_create(cuda, GBT_DESC(gbt_decoder_desc, .codec = GBT_CODEC_H264), &decoder));
    for (int64_t time = 0; time < 10; time++) {
        check(gbt_decoder_send(decoder, packet, sizeof packet - 1, time));
        use_frames(decoder);
    }
    check(gbt_decoder_flush(decoder));
    use_frames(decoder);
    check(gbt_hub_destroy(hub));
    expect("red frames", red_frames, 10);
    return 0;
}
