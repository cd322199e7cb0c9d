/* The courier: a thread that passes one device's progress on to another, with which it shares no semaphore.
 * It waits for a carrier, then signals the gate that another carrier's queue is waiting at. Both sides' work
 * is submitted beforehand, and it takes none of the hub's locks, so it cannot be part of a deadlock. */
#include "core/sync/signal_thread.h"

#include <stdlib.h>

#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/sync/timeline.h"

enum {
    MOST_ERRANDS = 256,
    SLICE_NS = 50000000
};

typedef struct errand {
    gbt_port *producer;
    uint64_t value;
    gbt_port *consumer;
    uint64_t gate_value;
} errand;

struct gbti_courier {
    gbti_thread thread;
    gbti_mutex lock;
    gbti_condition changed;
    errand errands[MOST_ERRANDS];
    uint64_t posted, finished;
    const gbt_port *leaving; /* nothing waits for this one any more */
    bool stopping;
};

/* Holding the courier's lock, of which it lets go. */
static void run_errand(gbti_courier *courier, errand next) {
    gbt_status status = GBT_ERROR_TIMEOUT;
    while (status == GBT_ERROR_TIMEOUT && !courier->stopping && courier->leaving != next.producer &&
           courier->leaving != next.consumer) {
        gbti_mutex_unlock(&courier->lock);
        status = gbti_observe(next.producer, next.value, SLICE_NS);
        gbti_mutex_lock(&courier->lock);
    }
    if (status != GBT_OK && status != GBT_ERROR_TIMEOUT)
        gbti_log(next.consumer->hub, GBT_LOG_WARNING, "a copy from %s has failed: %s",
                 next.producer->context->device.name, gbt_last_error()->message);
    gbti_context *context = next.consumer->context;
    context->backend->semaphore_signal(context, next.consumer->gate, next.gate_value);
}

static void *run(void *argument) {
    gbti_courier *courier = argument;
    gbti_mutex_lock(&courier->lock);
    while (courier->finished < courier->posted || !courier->stopping) {
        if (courier->finished == courier->posted) {
            gbti_condition_wait(&courier->changed, &courier->lock);
            continue;
        }
        run_errand(courier, courier->errands[courier->finished % MOST_ERRANDS]);
        courier->finished++;
        gbti_condition_wake_all(&courier->changed);
    }
    gbti_mutex_unlock(&courier->lock);
    return NULL;
}

static void free_courier(gbti_courier *courier) {
    gbti_condition_destroy(&courier->changed);
    gbti_mutex_destroy(&courier->lock);
    free(courier);
}

static gbti_courier *start(void) {
    gbti_courier *courier = calloc(1, sizeof *courier);
    if (!courier)
        return NULL;
    gbti_mutex_init(&courier->lock);
    gbti_condition_init(&courier->changed);
    if (gbti_thread_start(&courier->thread, run, courier))
        return courier;
    free_courier(courier);
    return NULL;
}

bool gbti_courier_post(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait) {
    gbt_hub *hub = consumer->hub;
    gbti_courier *courier = hub->courier = hub->courier ? hub->courier : start();
    if (!courier)
        return false;
    gbti_mutex_lock(&courier->lock);
    bool has_room = courier->posted - courier->finished < MOST_ERRANDS;
    if (has_room) {
        *wait = (gbti_wait){producer, consumer->gate, ++consumer->gate_value};
        courier->errands[courier->posted++ % MOST_ERRANDS] = (errand){producer, value, consumer, wait->value};
        gbti_condition_wake_all(&courier->changed);
    }
    gbti_mutex_unlock(&courier->lock);
    return has_room;
}

bool gbti_courier_holds_up(gbt_hub *hub) {
    gbti_courier *courier = hub->courier;
    if (!courier)
        return false;
    gbti_mutex_lock(&courier->lock);
    bool any = courier->finished < courier->posted;
    gbti_mutex_unlock(&courier->lock);
    return any;
}

static bool has_errand_for(const gbti_courier *courier, const gbt_port *port) {
    for (uint64_t i = courier->finished; i < courier->posted; i++)
        if (courier->errands[i % MOST_ERRANDS].producer == port ||
            courier->errands[i % MOST_ERRANDS].consumer == port)
            return true;
    return false;
}

void gbti_courier_forget(const gbt_port *carrier) {
    gbti_mutex_lock(&carrier->hub->lock);
    gbti_courier *courier = carrier->hub->courier;
    gbti_mutex_unlock(&carrier->hub->lock);
    if (!courier)
        return;
    gbti_mutex_lock(&courier->lock);
    courier->leaving = carrier;
    while (has_errand_for(courier, carrier))
        gbti_condition_wait(&courier->changed, &courier->lock);
    courier->leaving = NULL;
    gbti_mutex_unlock(&courier->lock);
}

void gbti_courier_stop(gbt_hub *hub) {
    gbti_courier *courier = hub->courier;
    if (!courier)
        return;
    gbti_mutex_lock(&courier->lock);
    courier->stopping = true;
    gbti_condition_wake_all(&courier->changed);
    gbti_mutex_unlock(&courier->lock);
    gbti_thread_join(courier->thread);
    free_courier(courier);
    hub->courier = NULL;
}
