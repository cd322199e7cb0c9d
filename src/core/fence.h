/* Fences. A local one is a list of places on ports' own timelines, so it works wherever hand-offs do. One
 * that can leave the process is a timeline semaphore of a service's. */
#ifndef GBTI_FENCE_H
#define GBTI_FENCE_H

#include "core/core.h"

/* Of a local fence: a signal, which is done when the port reaches `after`.
 * Of a semaphore: a queued wait for a value that another process owes, and our last signal before it. */
typedef struct gbti_mark {
    uint64_t value;
    uint64_t after;
    uint64_t port_serial;
    uint32_t slot;
} gbti_mark;

/* Under hub.lock, but for `signal_lock`, which comes before every other lock. */
struct gbt_fence {
    gbt_fence *next;
    gbt_hub *hub;
    gbti_mutex signal_lock;
    uint64_t submitted; /* by this hub */
    uint64_t reached;
    gbti_mark *marks; /* of values not yet seen reached */
    uint32_t mark_count, mark_room;
    gbti_context *service; /* NULL for a local fence */
    void *semaphore;
    gbti_os_handle handle;   /* goes with it, as an import cannot be exported again */
    uint64_t last_signaller; /* a port's serial */
    bool is_external;
    bool is_promised; /* a value is waited for only once its signal is submitted */
    bool watches_peer;
    bool peer_lost; /* `reached` stays where the peer left it */
    bool destroyed;
    gbti_os_handle connection;
    char label[GBTI_LABEL_SIZE];
};

/* ---- fence.c ---- */

/* Takes over `semaphore` and `handle`, unless the first is NULL. */
gbt_status gbti_fence_new(gbt_hub *hub, const char *label, gbti_context *service, void *semaphore,
                          gbti_os_handle handle, gbt_fence **out);
/* Locked. */
gbt_status gbti_fence_reserve_mark(gbt_fence *fence);
void gbti_fence_drop_marks(gbt_fence *fence, uint64_t up_to);
gbt_status gbti_fence_check_signal(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_refuse_early_wait(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_time_out(const gbt_fence *fence, const gbt_port *port, uint64_t value);

/* ---- fence_local.c and fence_semaphore.c: locked, but they let go of the lock ---- */

gbt_status gbti_local_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value);
gbt_status gbti_local_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value);
void gbti_local_fence_update(gbt_fence *fence);

gbt_status gbti_semaphore_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value);
gbt_status gbti_semaphore_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Keeps the lock. If the peer is lost, lets the next of its waits through. */
gbt_status gbti_semaphore_fence_update(gbt_fence *fence);

#endif
