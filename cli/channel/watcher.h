/* A watcher observes a channel of textures, and keeps the latest frame in a buffer as RGBA8. */
#pragma once

#include <gpubaton/channel.h>
#include <gpubaton/convert.h>

#include "cli/cli.h"
#include "display/screen.h"

typedef struct watcher {
    const options *given;
    gbt_hub *hub;
    gbt_port *port, *host;
    gbt_subscriber *subscriber;
    gbt_resource pixels;
    uint32_t width, height;
    gbt_format format;
    uint32_t count;
    double started; /* This is 0 once the user has been told of the wait. */
    char end[1024]; /* This says why the publisher is gone, and is empty if it is not. */
} watcher;

/* The port can present to `shown`, which may be NULL. */
watcher watcher_open(const options *given, window *shown);
/* This waits briefly. It gives GBT_OK for a new picture, GBT_ERROR_TIMEOUT for none, or GBT_ERROR_CLOSED or
 * GBT_ERROR_PEER_LOST. */
gbt_status watcher_take(watcher *self);
gbt_convert_desc watcher_conversion(const watcher *self, gbt_resource texture);
/* The picture is made anew if it has another size. */
void watcher_download(watcher *self, picture *image);
void watcher_print_summary(const watcher *self);
