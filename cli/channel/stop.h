/* For commands that run until they are stopped, and should then close their channel. */
#pragma once

#include <stdbool.h>

/* The first SIGINT or SIGTERM is only noted. */
void catch_stop(void);
bool is_stopped(void);
/* Sleeps until seconds_now() has reached that; false if it is stopped. */
bool sleep_until(double time);
