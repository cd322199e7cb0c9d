#include "cli/play/readback.h"

#include <stdio.h>
#include <stdlib.h>

#include "display/picture.h"

void print_checksum(tester *reader, const gbt_video_frame *frame) {
    host_planes read = read_frame(reader, frame);
    struct AVMD5 *md5 = av_made(av.av_md5_alloc());
    uint8_t sum[16];
    av.av_md5_init(md5);
    for (size_t i = 0; i < read.count; i++)
        av.av_md5_update(md5, read.planes[i], read.sizes[i]);
    av.av_md5_final(md5, sum);
    av.av_free(md5);
    free_planes(&read);
    for (size_t i = 0; i < sizeof sum; i++)
        printf("%02x", sum[i]);
    printf("\n");
}

static host_planes make_rgb(tester *reader, gbt_port *port, gbt_decoder_desc desc,
                            const gbt_video_format *format, const host_planes *planes) {
    gbt_video_frame frame = {.struct_size = sizeof frame};
    desc.output = GBT_OUTPUT_RGBA8;
    uploader upload = uploader_open(reader->hub, port, desc);
    must(uploader_put(&upload, (gbt_picture){sizeof(gbt_picture), .format = *format},
                      (const uint8_t *const *)planes->planes, planes->sizes, &frame));
    host_planes rgb = read_frame(reader, &frame);
    drop_frame(reader->hub, &frame);
    uploader_close(&upload);
    return rgb;
}

void save_frame(tester *reader, gbt_port *port, const gbt_decoder_desc *desc, const gbt_video_frame *frame,
                const char *path) {
    host_planes read = read_frame(reader, frame);
    if (frame->textures->format != GBT_FORMAT_RGBA8_UNORM) {
        host_planes rgb = make_rgb(reader, port, *desc, &frame->format, &read);
        free_planes(&read);
        read = rgb;
    }
    picture_save(&(picture){frame->format.width, frame->format.height, read.planes[0]}, path);
    free_planes(&read);
}
