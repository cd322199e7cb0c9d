#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "cli/channel/stop.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>

#include "support/app.h"

static atomic_bool stopped;

static void note_stop(int number) {
    signal(number, SIG_DFL); /* A second signal ends the program at once. */
    stopped = true;
}

void catch_stop(void) {
    signal(SIGINT, note_stop);
    signal(SIGTERM, note_stop);
}

bool is_stopped(void) {
    return stopped;
}

bool sleep_until(double time) {
    for (double left; !stopped && (left = time - seconds_now()) > 0;)
        sleep_for(fmin(left, 0.05));
    return !stopped;
}
