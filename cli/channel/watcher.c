#include "cli/channel/watcher.h"

#include <gpubaton/host.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SLICE_MS = 30 /* The caller looks at its window and the signals this often. */
};

static void fit(watcher *self, uint32_t width, uint32_t height) {
    if (width == self->width && height == self->height)
        return;
    if (self->pixels)
        must(gbt_resource_destroy(self->hub, self->pixels));
    self->width = width;
    self->height = height;
    must(gbt_buffer_create(self->hub, GBT_DESC(gbt_buffer_desc, .size = (uint64_t)width * height * 4),
                           &self->pixels));
}

gbt_convert_desc watcher_conversion(const watcher *self, gbt_resource texture) {
    return (gbt_convert_desc){sizeof(gbt_convert_desc), .buffer = self->pixels, .element = GBT_ELEMENT_U8,
                              .channels = "rgba",       .texture = texture,     .width = self->width,
                              .height = self->height};
}

static void keep(watcher *self, const gbt_frame *frame) {
    gbt_format_info format = {.struct_size = sizeof format};
    self->format = resource_info(self->hub, frame->resource).format;
    if (!self->format || gbt_format_get_info(self->format, &format) != GBT_OK || format.plane_count > 1) {
        gbt_hub_destroy(self->hub);
        die("channel '%s' carries %s, and only RGB or grey textures can be viewed or recorded",
            self->given->name, self->format ? gbt_format_name(self->format) : "buffers");
    }
    fit(self, frame->width, frame->height);
    gbt_convert_desc desc = watcher_conversion(self, frame->resource);
    must(gbt_convert_from_texture(self->port, &desc));
    desc.channels = "l"; /* red again, into green and blue */
    desc.pixel_stride = 4;
    desc.row_stride = 4 * (int64_t)self->width;
    for (desc.offset = 1; format.channels == 1 && desc.offset < 3; desc.offset++)
        must(gbt_convert_from_texture(self->port, &desc));
    if (format.channels == 4 || (format.number != GBT_NUMBER_UINT && format.number != GBT_NUMBER_SINT))
        return;
    desc.offset = 3; /* an integer's missing alpha is 1, which is not opaque */
    desc.flags = GBT_CONVERT_SCALE;
    desc.bias[0] = 255;
    must(gbt_convert_from_texture(self->port, &desc));
}

/* The first conversion compiles a shader. A publisher that waits for a subscriber must not start before that.
 */
static void warm_up(watcher *self) {
    gbt_frame frame = {.width = 1, .height = 1};
    must(gbt_texture_create(self->hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 1, 1),
                            &frame.resource));
    keep(self, &frame);
    must(gbt_port_finish(self->port));
    must(gbt_resource_destroy(self->hub, frame.resource));
}

watcher watcher_open(const options *given, window *shown) {
    watcher self = {given, open_hub(given, 0)};
    self.port = attach_graphics(self.hub, GBT_API_VULKAN, shown);
    must(gbt_host_attach(self.hub, NULL, &self.host));
    warm_up(&self);
    must(gbt_subscriber_create(
        self.hub, GBT_DESC(gbt_subscriber_desc, GBT_CHANNEL_OBSERVE, .name = given->name), &self.subscriber));
    self.started = seconds_now();
    return self;
}

gbt_status watcher_take(watcher *self) {
    gbt_frame frame = {.struct_size = sizeof frame};
    gbt_status status = gbt_subscriber_begin_read(self->subscriber, self->port, SLICE_MS, &frame);
    if (status == GBT_ERROR_CLOSED || status == GBT_ERROR_PEER_LOST) {
        snprintf(self->end, sizeof self->end, "%s", gbt_last_error()->message);
        return status;
    }
    if (status == GBT_ERROR_TIMEOUT) {
        if (!self->count && self->started > 0 && seconds_now() - self->started > 1) {
            self->started = 0;
            fprintf(stderr, "gpubaton: waiting for %s\n", gbt_last_error()->message);
        }
        return status;
    }
    must(status);
    bool has_picture = frame.size || (frame.width && frame.height);
    if (has_picture)
        keep(self, &frame);
    must(gbt_subscriber_end_read(self->subscriber));
    self->count += has_picture;
    return has_picture ? GBT_OK : GBT_ERROR_TIMEOUT;
}

void watcher_download(watcher *self, picture *image) {
    if (image->width != self->width || image->height != self->height) {
        picture earlier = *image;
        *image = picture_new(self->width, self->height);
        free(earlier.pixels);
    }
    must(gbt_host_read(self->host, self->pixels, 0, image->pixels, picture_size(image)));
}

void watcher_print_summary(const watcher *self) {
    gbt_subscriber_info info = {.struct_size = sizeof info};
    must(gbt_subscriber_get_info(self->subscriber, &info));
    printf("device        %s\n", port_info(self->port).device.name);
    printf("channel       %s, %ux%u %s\n", self->given->name, self->width, self->height,
           gbt_format_name(self->format));
    printf("route         shared/%s\n", gbt_sync_route_name(info.sync));
    printf("frames        %u, and %llu skipped\n", self->count, (unsigned long long)info.skipped);
}
