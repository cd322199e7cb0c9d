/* Remembers where faults have struck, so that a sweep can pass over the calls that would only repeat one. */
#ifndef TESTS_CALL_PATHS_H
#define TESTS_CALL_PATHS_H

#include <stdbool.h>

/* The functions on the stack, innermost first, that tell one path from another; 0 if paths are not kept. */
extern unsigned path_depth;
/* While set, a fault that is due on a path where one has struck moves on to the next call. */
extern bool only_new_paths;

/* Called for call number `call`. `*due` is the number that is to fail, or 0 for none. The tests have
 * `own_frames` between the library and this. */
bool fault_strikes(unsigned long call, unsigned long *due, unsigned own_frames);

#endif
