/* The process's forks, and its exit. */
#include "os/os.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_HANDLES = 1 << 20, /* the kernel's own default limit */
    EXIT_PATIENCE_NS = 1000000000
};

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t private_handles[MOST_HANDLES / 64]; /* a bit for each, under that lock */
static size_t words_used;
static uint32_t generation = 1;
static atomic_int busy_threads;
static atomic_bool is_exiting;

static void lock(void) {
    pthread_mutex_lock(&fork_lock);
}

void gbti_forks_allow(void) {
    pthread_mutex_unlock(&fork_lock);
}

static void start_child(void) {
    for (size_t word = 0; word < words_used; word++)
        for (; private_handles[word]; private_handles[word] &= private_handles[word] - 1)
            close((int)(64 * word + gbti_lowest_bit(private_handles[word])));
    generation++;
    busy_threads = 0;
    gbti_forks_allow();
}

static void watch_forks(void) {
    pthread_atfork(lock, gbti_forks_allow, start_child);
}

uint32_t gbti_fork_generation(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, watch_forks);
    return generation;
}

/* These run in the reverse order of their registration, so the function comes before the lock is taken. */
void gbti_before_each_fork(void (*function)(void)) {
    gbti_fork_generation();
    pthread_atfork(function, NULL, NULL);
}

void gbti_forks_hold_off(void) {
    gbti_fork_generation();
    lock();
}

void gbti_os_handle_set_private(gbti_os_handle handle) {
    if (handle < 0 || handle >= MOST_HANDLES)
        return;
    size_t word = (size_t)handle / 64;
    private_handles[word] |= (uint64_t)1 << handle % 64;
    words_used = word < words_used ? words_used : word + 1;
}

void gbti_os_handle_close(gbti_os_handle handle) {
    gbti_forks_hold_off();
    if (handle >= 0 && handle < MOST_HANDLES)
        private_handles[handle / 64] &= ~((uint64_t)1 << handle % 64);
    gbti_forks_allow();
    close(handle);
}

static void await_busy_threads(void) {
    is_exiting = true;
    for (uint64_t start = gbti_now_ns(); busy_threads && gbti_now_ns() - start < EXIT_PATIENCE_NS;)
        gbti_back_off(start);
}

void gbti_background_prepare(void) {
    static atomic_flag is_registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_registered))
        atexit(await_busy_threads);
}

bool gbti_background_enter(void) {
    busy_threads++;
    if (!is_exiting)
        return true;
    busy_threads--;
    return false;
}

void gbti_background_leave(void) {
    busy_threads--;
}
