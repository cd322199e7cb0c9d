/* The reaper is a thread that works while the caller makes no call. It frees what destroyed resources have
 * left, and lets queues past their waits for a dead process. It sleeps while there is nothing to do. */
#include "core/memory/reaper.h"

#include "core/memory/collect.h"
#include "core/state/discard.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"

enum {
    SHORTEST_PAUSE_NS = 250000,
    FIRST_PAUSE_NS = 2000000, /* A launch often follows a destroy, and a free should not race with it. */
    LONGEST_PAUSE_NS = 16000000
};

static void *run(void *argument) {
    gbt_hub *hub = argument;
    gbti_reaper *self = &hub->reaper;
    gbti_mutex_lock(&hub->lock);
    for (uint64_t pause = FIRST_PAUSE_NS; !self->is_stopped;) {
        self->is_asleep |= !gbti_reaper_has_work_locked(hub);
        if (self->is_asleep) {
            gbti_condition_wait(&self->woken, &hub->lock);
            pause = FIRST_PAUSE_NS;
            continue;
        }
        gbti_condition_wait_until(&self->woken, &hub->lock,
                                  gbti_now_ns() + (hub->has_garbage_at_hand ? SHORTEST_PAUSE_NS : pause));
        pause = pause < LONGEST_PAUSE_NS ? 2 * pause : pause;
        if (self->is_stopped || !gbti_background_enter())
            break;
        gbti_fences_hold_up_locked(hub);
        gbti_mutex_unlock(&hub->lock);
        gbti_collect_retired(hub, GBTI_COLLECT_IN_REAPER);
        gbti_background_leave();
        gbti_mutex_lock(&hub->lock);
    }
    gbti_mutex_unlock(&hub->lock);
    return NULL;
}

void gbti_reaper_start(gbt_hub *hub) {
    gbti_reaper *self = &hub->reaper;
    gbti_condition_init(&self->woken);
    self->is_asleep = true;
    self->is_started = gbti_thread_start(&self->thread, run, hub);
}

void gbti_reaper_stop(gbt_hub *hub) {
    gbti_reaper *self = &hub->reaper;
    gbti_mutex_lock(&hub->lock);
    self->is_stopped = true;
    gbti_condition_wake_all(&self->woken);
    gbti_mutex_unlock(&hub->lock);
    if (self->is_started)
        gbti_thread_join(self->thread);
}
