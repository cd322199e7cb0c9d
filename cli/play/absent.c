/* These stand in for all that reads or writes a video, where FFmpeg's headers were not found. */
#include "cli/cli.h"

static _Noreturn void lack_ffmpeg(const char *path) {
    die("this gpubaton was built without FFmpeg's headers, so it cannot open %s", path);
}

picture load_first_frame(const char *path, uint32_t largest_side) {
    (void)largest_side;
    lack_ffmpeg(path);
}

static int refuse(const options *given) {
    lack_ffmpeg(given->file);
}

const command play_command = {"play", refuse, "This gpubaton was built without FFmpeg's headers.\n"};
const command send_command = {"send", refuse, "This gpubaton was built without FFmpeg's headers.\n"};
const command record_command = {"record", refuse, "This gpubaton was built without FFmpeg's headers.\n"};
