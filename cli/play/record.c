/* gpubaton record */
#include <stdio.h>
#include <stdlib.h>

#include "cli/channel/stop.h"
#include "cli/channel/watcher.h"
#include "cli/play/recording.h"
#include "support/files.h"

/* While the publisher is silent, its last picture is written again, so the file keeps the time. */
static const double longest_still = 0.5;

static gbt_status record(watcher *from, recording *to) {
    picture image = {0};
    double started = 0, last = 0;
    gbt_status status = GBT_OK;
    while (!is_stopped() && !*from->end && (!from->given->frames || from->count < from->given->frames)) {
        status = watcher_take(from);
        double now = seconds_now();
        if (status == GBT_OK)
            watcher_download(from, &image);
        else if (!from->count || now - last < longest_still)
            continue;
        started = started > 0 ? started : now;
        last = now;
        recording_add(to, &image, now - started);
    }
    free(image.pixels);
    return status;
}

static int run(const options *given) {
    recording to = recording_open(given->file);
    expect_writable(given->file, NULL);
    watcher from = watcher_open(given, NULL);
    catch_stop();
    gbt_status status = record(&from, &to);
    const char *encoder = from.count ? to.encoder->codec->name : NULL;
    recording_close(&to);
    if (from.count) {
        watcher_print_summary(&from);
        printf("wrote         %s, with %s\n", given->file, encoder);
    }
    close_hub(from.hub);
    if (!from.count)
        die("no frame came, so %s was not written", given->file);
    if (status == GBT_ERROR_PEER_LOST || (*from.end && given->frames))
        die("%s, after %u frames", from.end, from.count);
    return EXIT_SUCCESS;
}

const command record_command = {
    "record", run,
    "Usage: gpubaton record NAME FILE [--frames N]\n"
    "\n"
    "Writes a channel's textures to a video file, until the publisher closes, or until Ctrl-C or SIGTERM.\n"
    "Like view, it waits for a publisher, takes the latest frame, and never holds the publisher up.\n"
    "\n"
    "  FILE         a name that ends in .mp4, .mov, .mkv or .ts for H.264, or in .webm for VP9\n"
    "  --frames N   stop after that many\n"};
