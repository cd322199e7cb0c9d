/* What the library needs from the operating system. */
#ifndef GBTI_OS_H
#define GBTI_OS_H

#include <stdbool.h>
#include <stdint.h>

#include "os/posix/types.h"

void gbti_mutex_init(gbti_mutex *mutex);
void gbti_mutex_destroy(gbti_mutex *mutex);
void gbti_mutex_lock(gbti_mutex *mutex);
bool gbti_mutex_try_lock(gbti_mutex *mutex);
void gbti_mutex_unlock(gbti_mutex *mutex);
void gbti_run_once(gbti_once *once, void (*function)(void));
/* Runs `function` on a thread of its own and waits for it. False if no thread could be made. */
bool gbti_run_on_new_thread(void (*function)(void));

/* A number that no other call in this process returns; never 0. */
uint64_t gbti_next_serial(void);

uint64_t gbti_now_ns(void);
/* One step of a polling loop that began at `start_ns`: yields at first, sleeps later. */
void gbti_back_off(uint64_t start_ns);

typedef void (*gbti_function)(void);

/* Libraries are never closed: drivers keep threads and exit handlers. */
void *gbti_library_open(const char *name);
gbti_function gbti_library_function(void *library, const char *name);

void gbti_os_handle_close(gbti_os_handle handle);

static inline uint32_t gbti_lowest_bit(uint64_t mask) {
    return (uint32_t)__builtin_ctzll(mask);
}

#endif
