/* Stands in for play, and for sending videos, where FFmpeg's headers were not found. */
#include "cli/channel/sender.h"

static int refuse(const options *given) {
    die("this gpubaton was built without FFmpeg's headers, so it cannot play %s", given->file);
}

void send_video(gbt_hub *hub, const options *given) {
    (void)hub;
    refuse(given);
}

const command play_command = {"play", refuse, "This gpubaton was built without FFmpeg's headers.\n"};
