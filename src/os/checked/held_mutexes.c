/* Each thread's list of the mutexes that it holds. */
#include "os/assert.h"

enum {
    MOST_HELD = 16
};

static GBTI_THREAD_LOCAL const gbti_mutex *held[MOST_HELD];
static GBTI_THREAD_LOCAL uint32_t held_count;

bool gbti_mutex_is_held(const gbti_mutex *mutex, uint32_t rank) {
    for (uint32_t i = 0; i < held_count; i++)
        if (mutex ? held[i] == mutex : held[i]->rank == rank)
            return true;
    return false;
}

void gbti_mutex_check_order(const gbti_mutex *mutex) {
    GBTI_ASSERT(!gbti_mutex_is_held(mutex, 0));
    for (uint32_t i = 0; mutex->rank && i < held_count; i++)
        GBTI_ASSERT(held[i]->rank < mutex->rank);
}

void gbti_mutex_note_held(const gbti_mutex *mutex, bool is_held) {
    GBTI_ASSERT(is_held ? held_count < MOST_HELD : gbti_mutex_is_held(mutex, 0));
    if (is_held && held_count < MOST_HELD)
        held[held_count++] = mutex;
    for (uint32_t i = 0; !is_held && i < held_count; i++)
        if (held[i] == mutex)
            held[i] = held[--held_count];
}
