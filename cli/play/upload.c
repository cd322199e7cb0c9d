#include <gpubaton/host.h>

#include "cli/play/feed.h"

uploader uploader_open(gbt_hub *hub, gbt_port *port, gbt_decoder_desc desc) {
    uploader made = {hub, port};
    must(gbt_host_attach(hub, NULL, &made.host));
    must(gbt_decoder_create(port, &desc, &made.decoder));
    return made;
}

void uploader_close(uploader *self) {
    must(gbt_decoder_destroy(self->decoder));
    if (self->buffer)
        must(gbt_resource_destroy(self->hub, self->buffer));
    must(gbt_port_detach(self->host));
}

/* Only the decoder's port need share it, and Direct3D on Linux cannot. */
static void reserve(uploader *self, uint64_t size) {
    if (size <= self->room)
        return;
    if (self->buffer)
        must(gbt_resource_destroy(self->hub, self->buffer));
    gbt_port *ports[] = {self->host, self->port};
    must(gbt_buffer_create(self->hub,
                           GBT_DESC(gbt_buffer_desc, .size = size, .usage = GBT_USAGE_STORAGE,
                                    .label = "upload", .ports = ports, .port_count = COUNT_OF(ports)),
                           &self->buffer));
    self->room = size;
}

gbt_status uploader_put(uploader *self, gbt_picture picture, const uint8_t *const *planes,
                        const uint64_t *sizes, gbt_video_frame *frame) {
    const uint64_t alignment = 256;
    uint64_t size = 0;
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES && sizes[i]; i++) {
        picture.planes[i] = size;
        size += (sizes[i] + alignment - 1) / alignment * alignment;
    }
    reserve(self, size);
    picture.buffer = self->buffer;
    must(gbt_acquire(self->host, &self->buffer, 1, GBT_DISCARD));
    for (size_t i = 0; i < GBT_MAX_VIDEO_PLANES && sizes[i]; i++)
        must(gbt_host_write(self->host, self->buffer, picture.planes[i], planes[i], sizes[i]));
    must(gbt_release(self->host, &self->buffer, 1));
    return gbt_decoder_copy_picture(self->decoder, &picture, NULL, 0, frame);
}
