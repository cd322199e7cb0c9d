/* Stands in for play where FFmpeg's headers were not found. */
#include "cli/cli.h"

static int refuse(const options *given) {
    die("this gpubaton was built without FFmpeg's headers, so it cannot play %s", given->file);
}

const command play_command = {"play", refuse, "This gpubaton was built without FFmpeg's headers.\n"};
