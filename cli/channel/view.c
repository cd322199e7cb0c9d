/* gpubaton view */
#include <gpubaton/channel.h>
#include <gpubaton/convert.h>
#include <gpubaton/host.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/channel/stop.h"
#include "cli/cli.h"
#include "display/picture.h"
#include "display/screen.h"
#include "support/files.h"

enum {
    SLICE_MS = 30 /* between looks at the window and the signals */
};

typedef struct viewer {
    const options *given;
    gbt_hub *hub;
    gbt_port *port;
    gbt_subscriber *subscriber;
    window *shown;
    screen *display;
    VkExtent2D size;      /* of the last frame, */
    gbt_resource pixels;  /* which is kept here as RGBA8, */
    gbt_resource texture; /* and for a window, here too */
    gbt_format format;
    uint32_t count;
    char end[1024]; /* why its publisher is gone; empty if it is not */
} viewer;

static void fit(viewer *self, VkExtent2D size) {
    if (size.width == self->size.width && size.height == self->size.height)
        return;
    if (self->pixels)
        must(gbt_resource_destroy(self->hub, self->pixels));
    if (self->texture)
        must(gbt_resource_destroy(self->hub, self->texture));
    self->size = size;
    must(gbt_buffer_create(
        self->hub, GBT_DESC(gbt_buffer_desc, .size = (uint64_t)size.width * size.height * 4), &self->pixels));
    if (self->shown)
        must(gbt_texture_create(self->hub,
                                GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, size.width, size.height),
                                &self->texture));
}

static gbt_convert_desc conversion(const viewer *self, gbt_resource texture, const char *channels) {
    return (gbt_convert_desc){sizeof(gbt_convert_desc),   .buffer = self->pixels, .element = GBT_ELEMENT_U8,
                              .channels = channels,       .texture = texture,     .width = self->size.width,
                              .height = self->size.height};
}

static void keep(viewer *self, const gbt_frame *frame) {
    gbt_format_info format = {.struct_size = sizeof format};
    self->format = resource_info(self->hub, frame->resource).format;
    if (!self->format || gbt_format_get_info(self->format, &format) != GBT_OK || format.plane_count > 1) {
        gbt_hub_destroy(self->hub);
        die("channel '%s' carries %s, and only RGB or grey textures can be viewed", self->given->name,
            self->format ? gbt_format_name(self->format) : "buffers");
    }
    fit(self, (VkExtent2D){frame->width, frame->height});
    gbt_convert_desc desc = conversion(self, frame->resource, "rgba");
    must(gbt_convert_from_texture(self->port, &desc));
    desc.channels = "l"; /* red again, into green and blue */
    desc.pixel_stride = 4;
    desc.row_stride = 4 * (int64_t)self->size.width;
    for (desc.offset = 1; format.channels == 1 && desc.offset < 3; desc.offset++)
        must(gbt_convert_from_texture(self->port, &desc));
    if (format.channels == 4 || (format.number != GBT_NUMBER_UINT && format.number != GBT_NUMBER_SINT))
        return;
    desc.offset = 3; /* an integer's missing alpha is 1, which is not opaque */
    desc.flags = GBT_CONVERT_SCALE;
    desc.bias[0] = 255;
    must(gbt_convert_from_texture(self->port, &desc));
}

static gbt_status take_frame(viewer *self) {
    gbt_frame frame = {.struct_size = sizeof frame};
    TRY(gbt_subscriber_begin_read(self->subscriber, self->port, SLICE_MS, &frame));
    bool has_picture = frame.size || (frame.width && frame.height);
    if (has_picture)
        keep(self, &frame);
    must(gbt_subscriber_end_read(self->subscriber));
    self->count += has_picture;
    if (has_picture && self->shown) {
        gbt_convert_desc desc = conversion(self, self->texture, "rgba");
        must(gbt_convert_to_texture(self->port, &desc));
    }
    return GBT_OK;
}

/* With a `limit`, it also stops at the end of its publisher. */
static void watch(viewer *self, uint32_t limit) {
    bool has_said = false;
    for (double start = seconds_now(); !is_stopped() && (!limit || (self->count < limit && !*self->end));) {
        gbt_status status = take_frame(self);
        if (status == GBT_ERROR_CLOSED || status == GBT_ERROR_PEER_LOST) {
            snprintf(self->end, sizeof self->end, "%s", gbt_last_error()->message);
            if (!limit)
                fprintf(stderr, "gpubaton: %s; waiting for the next\n", self->end);
        } else if (status != GBT_ERROR_TIMEOUT) {
            must(status);
        } else if (!self->count && !has_said && seconds_now() - start > 1) {
            has_said = true;
            fprintf(stderr, "gpubaton: waiting for %s\n", gbt_last_error()->message);
        }
        if (self->shown && !window_stays(self->shown))
            return;
        if (self->texture)
            screen_show(self->display, self->texture, self->size);
    }
}

static void save(const viewer *self) {
    gbt_port *host;
    picture image = picture_new(self->size.width, self->size.height);
    must(gbt_host_attach(self->hub, NULL, &host));
    must(gbt_host_read(host, self->pixels, 0, image.pixels, picture_size(&image)));
    picture_save(&image, self->given->out);
    free(image.pixels);
}

static void print_summary(const viewer *self) {
    gbt_subscriber_info info = {.struct_size = sizeof info};
    must(gbt_subscriber_get_info(self->subscriber, &info));
    printf("device        %s\n", port_info(self->port).device.name);
    printf("channel       %s, %ux%u %s\n", self->given->name, self->size.width, self->size.height,
           gbt_format_name(self->format));
    printf("route         shared/%s\n", gbt_sync_route_name(info.sync));
    printf("frames        %u, and %llu skipped\n", self->count, (unsigned long long)info.skipped);
    if (self->given->out)
        printf("wrote         %s\n", self->given->out);
}

static int run(const options *given) {
    viewer self = {given, open_hub(given, 0)};
    uint32_t limit = given->frames ? given->frames : given->out != NULL;
    const char *no_window = NULL;
    if (given->out)
        expect_writable(given->out, NULL);
    must(gbt_subscriber_create(
        self.hub, GBT_DESC(gbt_subscriber_desc, GBT_CHANNEL_OBSERVE, .name = given->name), &self.subscriber));
    self.shown = given->out ? NULL : window_open(GBT_API_VULKAN, &no_window);
    if (no_window)
        printf("no window     %s\n", no_window);
    fflush(stdout);
    self.port = attach_graphics(self.hub, GBT_API_VULKAN, self.shown);
    self.display = self.shown ? screen_open(self.port, self.shown) : NULL;
    catch_stop();
    watch(&self, limit);
    if (self.count && given->out)
        save(&self);
    if (self.count)
        print_summary(&self);
    if (self.display)
        screen_close(self.display);
    close_hub(self.hub);
    if (self.shown)
        window_close(self.shown);
    if (limit && *self.end)
        die("%s, after %u of %u frames", self.end, self.count, limit);
    if (given->out && !self.count)
        die("no frame came, so %s was not written", given->out);
    return EXIT_SUCCESS;
}

const command view_command = {
    "view", run,
    "Usage: gpubaton view NAME [--frames N] [--out FILE.png] [--serve[=[HOST:]PORT]]\n"
    "\n"
    "Shows a channel's textures in a window (Esc closes it). It waits for a publisher, and when that one is\n"
    "gone, for the next. It takes the latest frame, and never holds the publisher up. With --frames or "
    "--out,\n"
    "a publisher that goes too soon is a failure.\n"
    "\n"
    "  --frames N       stop after that many; with --out, the default is 1\n"
    "  --out FILE.png   open no window, and write the last whole frame\n"
    "  --serve          show textures or tensors in a browser; only the Python package's command has this\n"};
