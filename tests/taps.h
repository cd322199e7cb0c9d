/* Taps that the linker puts between the library's own files, so that the library needs no test hooks. */
#ifndef TESTS_TAPS_H
#define TESTS_TAPS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Counts this thread's heap allocations, not those inside drivers. */
extern _Thread_local unsigned long allocations;
/* The blocks that any thread has allocated so, less those freed. */
extern atomic_long heap_blocks;
/* The allocation with this count fails; 0 for none. */
extern _Thread_local unsigned long failing_allocation;
/* This thread's closes of a file descriptor that was not open. */
extern _Thread_local unsigned long stray_closes;
/* While set, an acquire waits for nothing. */
extern bool waits_removed;
/* While set, a socket's peer is another user: to the end that connected, or to the one that accepted. */
extern atomic_bool publisher_is_a_stranger, visitor_is_a_stranger;
/* A Vulkan device of this name is the default one under another UUID, and gets a private device of its own.
 */
#define STAGED_DEVICE "Staged GPU"
/* While set, a CUDA context that is attached is on that device. */
extern bool cuda_is_staged;

#endif
