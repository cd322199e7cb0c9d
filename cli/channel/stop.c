#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "cli/channel/stop.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "support/app.h"

static atomic_bool stopped;

static void note_stop(int number) {
    (void)number;
    stopped = true;
}

void catch_stop(void) {
    struct sigaction action = {.sa_handler = note_stop, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool is_stopped(void) {
    return stopped;
}

bool sleep_until(double time) {
    for (double left; !stopped && (left = time - seconds_now()) > 0;)
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(left, 0.05) * 1e9)}, NULL);
    return !stopped;
}
