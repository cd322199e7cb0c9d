/* gpubaton send */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/channel/sender.h"
#include "cli/channel/stop.h"
#include "cli/play/player.h"

static const double picture_seconds = 1.0 / 30;

static void put(sender *out, const gbt_video_frame *frame) {
    sender_put(out, frame->textures->resource, (VkExtent2D){frame->textures->width, frame->textures->height});
}

/* Leaves the last frame in `last`. */
static void send_once(player *video, sender *out, gbt_video_frame *last) {
    const double longest_lag = 0.25; /* after that, it goes on from where it is */
    gbt_video_frame next = {.struct_size = sizeof next};
    double started = seconds_now();
    while (!is_stopped() && player_next(video, &next)) {
        drop_frame(video->hub, last);
        *last = next;
        if (seconds_now() - started > video->position + longest_lag)
            started = seconds_now() - video->position;
        if (sleep_until(started + video->position))
            put(out, last);
    }
    if (video->count > 1)
        sleep_until(started + player_end(video));
}

static void send_until_stopped(player *video, sender *out, gbt_video_frame *last) {
    send_once(video, out, last);
    if (is_stopped())
        return;
    player_expect_picture(video);
    if (*video->from->damage)
        fprintf(stderr, "gpubaton: %s is damaged or cut off, and gave %llu frames: %s\n", video->given->file,
                (unsigned long long)video->count, video->from->damage);
    for (double due = 0; video->count == 1 && sleep_until(due);) {
        due = fmax(due + picture_seconds, seconds_now());
        put(out, last);
    }
    while (!is_stopped() && !video->from->is_pipe) {
        player_expect_picture(video);
        player_rewind(video);
        send_once(video, out, last);
    }
}

static int run(const options *given) {
    player video = {given, .from = source_open(given->file)};
    gbt_video_frame last = {0};
    video.hub = open_hub(given, 0);
    catch_stop();
    player_attach(&video);
    sender out = sender_open(video.hub, given->name);
    video.graphics = out.port;
    player_start(&video, GBT_OUTPUT_RGBA8);
    send_until_stopped(&video, &out, &last);
    drop_frame(video.hub, &last);
    player_stop(&video);
    sender_close(&out);
    close_hub(video.hub);
    return EXIT_SUCCESS;
}

const command send_command = {
    "send", run,
    "Usage: gpubaton send NAME FILE [--decoder nvdec|software]\n"
    "\n"
    "Publishes a file as a channel of the latest frame, in RGBA8, until Ctrl-C or SIGTERM.\n"
    "`gpubaton view NAME`, or any program of this user's, can subscribe to it.\n"
    "\n"
    "  NAME             up to 63 bytes, with no slash and no dot at its start\n"
    "  FILE             a picture, sent 30 times a second, or a video, in a loop; a pipe or - is sent once\n"
    "  --decoder NAME   as for play\n"};
