/* The signal thread passes one device's progress on to another device, with which the first shares no
 * semaphore. The thread waits for one copy queue, then signals the semaphore that another copy queue is
 * waiting for. Both queues' work is submitted beforehand, and the thread takes none of the hub's locks, so it
 * cannot be part of a deadlock. */
#include "core/sync/signal_thread.h"

#include <stdlib.h>

#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/sync/timeline.h"

enum {
    MOST_PENDING_SIGNALS = 256,
    SLICE_NS = 50000000
};

typedef struct pending_signal {
    gbt_port *producer;
    uint64_t value;
    gbt_port *consumer;
    uint64_t signal_value;
} pending_signal;

struct gbti_signal_thread {
    gbti_thread thread;
    gbti_mutex lock;
    gbti_condition changed;
    pending_signal pending_signals[MOST_PENDING_SIGNALS];
    uint64_t posted, finished;
    const gbt_port *leaving; /* This copy queue is being removed, so the thread stops waiting for it. */
    bool stopping;
};

/* The signal thread's lock must be held, and is dropped during the wait. */
static void pass_signal(gbti_signal_thread *signal_thread, pending_signal next) {
    gbt_status status = GBT_ERROR_TIMEOUT;
    while (status == GBT_ERROR_TIMEOUT && !signal_thread->stopping &&
           signal_thread->leaving != next.producer && signal_thread->leaving != next.consumer) {
        gbti_mutex_unlock(&signal_thread->lock);
        status = gbti_observe(next.producer, next.value, SLICE_NS);
        gbti_mutex_lock(&signal_thread->lock);
    }
    if (status != GBT_OK && status != GBT_ERROR_TIMEOUT)
        gbti_log(next.consumer->hub, GBT_LOG_WARNING, "a copy from %s has failed: %s",
                 next.producer->context->device.name, gbt_last_error()->message);
    gbti_context *context = next.consumer->context;
    context->backend->private_device->semaphore_signal(context, next.consumer->signal_semaphore,
                                                       next.signal_value);
}

static void *run(void *argument) {
    gbti_signal_thread *signal_thread = argument;
    gbti_mutex_lock(&signal_thread->lock);
    while (signal_thread->finished < signal_thread->posted || !signal_thread->stopping) {
        if (signal_thread->finished == signal_thread->posted) {
            gbti_condition_wait(&signal_thread->changed, &signal_thread->lock);
            continue;
        }
        pass_signal(signal_thread,
                    signal_thread->pending_signals[signal_thread->finished % MOST_PENDING_SIGNALS]);
        signal_thread->finished++;
        gbti_condition_wake_all(&signal_thread->changed);
    }
    gbti_mutex_unlock(&signal_thread->lock);
    return NULL;
}

static void free_signal_thread(gbti_signal_thread *signal_thread) {
    gbti_condition_destroy(&signal_thread->changed);
    gbti_mutex_destroy(&signal_thread->lock);
    free(signal_thread);
}

static gbti_signal_thread *start(void) {
    gbti_signal_thread *signal_thread = calloc(1, sizeof *signal_thread);
    if (!signal_thread)
        return NULL;
    gbti_mutex_init(&signal_thread->lock, GBTI_LOCK_SIGNAL_THREAD);
    gbti_condition_init(&signal_thread->changed);
    if (gbti_thread_start(&signal_thread->thread, run, signal_thread))
        return signal_thread;
    free_signal_thread(signal_thread);
    return NULL;
}

bool gbti_signal_thread_post_locked(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait) {
    GBTI_ASSERT_HELD(&producer->hub->lock);
    gbt_hub *hub = consumer->hub;
    gbti_signal_thread *signal_thread = hub->signal_thread =
        hub->signal_thread ? hub->signal_thread : start();
    if (!signal_thread)
        return false;
    gbti_mutex_lock(&signal_thread->lock);
    bool has_room = signal_thread->posted - signal_thread->finished < MOST_PENDING_SIGNALS;
    if (has_room) {
        *wait = (gbti_wait){
            .producer = producer, .semaphore = consumer->signal_semaphore, .value = ++consumer->signal_value};
        signal_thread->pending_signals[signal_thread->posted++ % MOST_PENDING_SIGNALS] = (pending_signal){
            .producer = producer, .value = value, .consumer = consumer, .signal_value = wait->value};
        gbti_condition_wake_all(&signal_thread->changed);
    }
    gbti_mutex_unlock(&signal_thread->lock);
    return has_room;
}

bool gbti_signal_thread_holds_up_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    gbti_signal_thread *signal_thread = hub->signal_thread;
    if (!signal_thread)
        return false;
    gbti_mutex_lock(&signal_thread->lock);
    bool any = signal_thread->finished < signal_thread->posted;
    gbti_mutex_unlock(&signal_thread->lock);
    return any;
}

static bool has_pending_signal_for(const gbti_signal_thread *signal_thread, const gbt_port *port) {
    for (uint64_t i = signal_thread->finished; i < signal_thread->posted; i++)
        if (signal_thread->pending_signals[i % MOST_PENDING_SIGNALS].producer == port ||
            signal_thread->pending_signals[i % MOST_PENDING_SIGNALS].consumer == port)
            return true;
    return false;
}

void gbti_signal_thread_forget(const gbt_port *copy_queue) {
    gbti_mutex_lock(&copy_queue->hub->lock);
    gbti_signal_thread *signal_thread = copy_queue->hub->signal_thread;
    gbti_mutex_unlock(&copy_queue->hub->lock);
    if (!signal_thread)
        return;
    gbti_mutex_lock(&signal_thread->lock);
    signal_thread->leaving = copy_queue;
    while (has_pending_signal_for(signal_thread, copy_queue))
        gbti_condition_wait(&signal_thread->changed, &signal_thread->lock);
    signal_thread->leaving = NULL;
    gbti_mutex_unlock(&signal_thread->lock);
}

void gbti_signal_thread_stop(gbt_hub *hub) {
    gbti_signal_thread *signal_thread = hub->signal_thread;
    if (!signal_thread)
        return;
    gbti_mutex_lock(&signal_thread->lock);
    signal_thread->stopping = true;
    gbti_condition_wake_all(&signal_thread->changed);
    gbti_mutex_unlock(&signal_thread->lock);
    gbti_thread_join(signal_thread->thread);
    free_signal_thread(signal_thread);
    hub->signal_thread = NULL;
}
