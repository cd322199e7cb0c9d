/* The part of gpubaton send that needs FFmpeg. */
#include "cli/channel/sender.h"
#include "cli/channel/stop.h"
#include "cli/play/player.h"

static void send_once(player *video, sender *out) {
    const double longest_lag = 0.25; /* after that, it goes on from where it is */
    gbt_video_frame frame = {.struct_size = sizeof frame};
    double started = seconds_now();
    while (!is_stopped() && player_next(video, &frame)) {
        if (seconds_now() - started > video->position + longest_lag)
            started = seconds_now() - video->position;
        if (sleep_until(started + video->position))
            sender_put(out, frame.textures->resource,
                       (VkExtent2D){frame.textures->width, frame.textures->height});
        drop_frame(video->hub, &frame);
    }
    sleep_until(started + video->position + source_seconds_each(video->from));
}

void send_video(gbt_hub *hub, const options *given) {
    player video = {given, hub, .from = source_open(given->file)};
    player_attach(&video);
    sender out = sender_open(hub, given->name);
    video.graphics = out.port;
    player_start(&video, GBT_OUTPUT_RGBA8);
    for (send_once(&video, &out); !is_stopped(); send_once(&video, &out)) {
        player_expect_picture(&video);
        player_rewind(&video);
    }
    player_stop(&video);
    sender_close(&out);
}
