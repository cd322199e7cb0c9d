#pragma once

#include "core/base/backend.h"
#include "os/presence.h"

/* For the hub's end. */
void gbti_fences_free_locked(gbt_hub *hub);
/* Whether a queue waits for a value that another process has yet to signal. It also lets such waits through
 * if that process is lost. */
bool gbti_fences_hold_up_locked(gbt_hub *hub);
/* Takes the peers of destroyed fences for lost; false if there are none. */
bool gbti_fences_give_up(gbt_hub *hub);

/* Of a local fence: a signal, which is done when the port reaches `after`.
 * Of a semaphore: a queued wait for a value that another process owes, and our last signal before it. */
typedef struct gbti_fence_point {
    uint64_t value;
    uint64_t after;
    uint64_t port_serial;
    uint32_t slot;
} gbti_fence_point;

/* Under hub.lock, but for `signal_lock`. */
struct gbt_fence {
    gbti_node node;
    gbti_node watched_node; /* in hub.watched_fences, with `is_watched` */
    gbt_hub *hub;
    gbti_mutex signal_lock;
    uint64_t submitted; /* by this hub */
    uint64_t reached;
    gbti_fence_point *points; /* of values not yet seen reached */
    uint32_t point_count, point_room;
    gbti_context *private_device; /* NULL for a local fence */
    void *semaphore;
    gbti_os_handle handle;   /* goes with it, as an import cannot be exported again */
    uint64_t last_signaller; /* a port's serial */
    bool is_external;
    bool is_promised; /* a value is waited for only once its signal is submitted */
    bool is_watched;
    bool has_connection; /* which takes the place of `presence` */
    bool peer_lost;      /* `reached` stays where the peer left it */
    bool destroyed;
    gbti_os_handle connection;
    gbti_presence presence;
    uint32_t host_waits_for_peer; /* threads */
    uint64_t alone_since_ns;      /* 0 unless a wait has found nobody else with the fence */
    char label[GBTI_LABEL_SIZE];
};

/* Takes over `semaphore` and `handle`, unless the first is NULL. */
gbt_status gbti_fence_new(gbt_hub *hub, const char *label, gbti_context *private_device, void *semaphore,
                          gbti_os_handle handle, gbt_fence **out);
gbt_status gbti_fence_reserve_point_locked(gbt_fence *fence);
void gbti_fence_free_locked(gbt_fence *fence);
void gbti_fence_drop_points_locked(gbt_fence *fence, uint64_t up_to);
gbt_status gbti_fence_check_signal_locked(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_refuse_early_wait_locked(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_time_out_locked(const gbt_fence *fence, const gbt_port *port, uint64_t value);
/* Reads the semaphore's value, and lets the next wait through if the peer is lost. */
gbt_status gbti_semaphore_fence_update_locked(gbt_fence *fence);
/* Has the reaper look after the fence for as long as it has to, and frees a destroyed one that needs no more.
 */
void gbti_semaphore_fence_settle_locked(gbt_fence *fence);
