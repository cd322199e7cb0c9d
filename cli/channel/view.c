/* gpubaton view */
#include <stdio.h>
#include <stdlib.h>

#include "cli/channel/stop.h"
#include "cli/channel/watcher.h"
#include "display/screen.h"
#include "support/files.h"

typedef struct viewer {
    watcher from;
    window *shown;
    screen *display;
    gbt_resource texture; /* A window shows this copy of the last frame. */
    VkExtent2D size;
} viewer;

static void fill_texture(viewer *self) {
    const watcher *from = &self->from;
    if (from->width != self->size.width || from->height != self->size.height) {
        if (self->texture)
            must(gbt_resource_destroy(from->hub, self->texture));
        self->size = (VkExtent2D){from->width, from->height};
        must(gbt_texture_create(from->hub,
                                GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, from->width, from->height),
                                &self->texture));
    }
    gbt_convert_desc desc = watcher_conversion(from, self->texture);
    must(gbt_convert_to_texture(from->port, &desc));
}

/* With a `limit`, it also stops at the end of its publisher. */
static void watch(viewer *self, uint32_t limit) {
    while (!is_stopped() && (!limit || (self->from.count < limit && !*self->from.end))) {
        gbt_status status = watcher_take(&self->from);
        if (status == GBT_OK && self->shown)
            fill_texture(self);
        else if (status != GBT_OK && status != GBT_ERROR_TIMEOUT && !limit)
            fprintf(stderr, "gpubaton: %s; waiting for the next\n", self->from.end);
        if (self->shown && !window_stays(self->shown))
            return;
        if (self->texture)
            screen_show(self->display, self->texture, self->size);
    }
}

static void save(watcher *from) {
    picture image = {0};
    watcher_download(from, &image);
    picture_save(&image, from->given->out);
    free(image.pixels);
    printf("wrote         %s\n", from->given->out);
}

static int run(const options *given) {
    uint32_t limit = given->frames ? given->frames : given->out != NULL;
    const char *no_window = NULL;
    if (given->out)
        expect_writable(given->out, NULL);
    window *shown = given->out ? NULL : window_open(GBT_API_VULKAN, &no_window);
    if (no_window)
        printf("no window     %s\n", no_window);
    fflush(stdout);
    viewer self = {watcher_open(given, shown), .shown = shown};
    watcher *from = &self.from;
    self.display = self.shown ? screen_open(from->port, self.shown) : NULL;
    catch_stop();
    watch(&self, limit);
    if (from->count)
        watcher_print_summary(from);
    if (from->count && given->out)
        save(from);
    if (self.display)
        screen_close(self.display);
    close_hub(from->hub);
    if (self.shown)
        window_close(self.shown);
    if (limit && *from->end)
        die("%s, after %u of %u frames", from->end, from->count, limit);
    if (given->out && !from->count)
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
