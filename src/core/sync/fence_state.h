#pragma once

#include "core/base/backend.h"
#include "os/presence.h"

/* Only the hub's destruction calls this function. */
void gbti_fences_free_locked(gbt_hub *hub);
/* This function tells whether a queue waits for a value that another process has yet to signal. It also lets
 * such waits through if that process is lost. */
bool gbti_fences_hold_up_locked(gbt_hub *hub);
/* This function marks the peer as lost in each destroyed fence that a queue still waits for. The result is
 * false if there is no such fence. */
bool gbti_fences_give_up(gbt_hub *hub);

/* In a local fence, a point is a signal, which is done when the port reaches `after`. In a semaphore fence, a
 * point is a queued wait for a value that another process owes, and `after` is this hub's last signal below
 * that value. */
typedef struct gbti_fence_point {
    uint64_t value;
    uint64_t after;
    uint64_t port_serial;
    uint32_t slot;
} gbti_fence_point;

/* hub.lock guards every field but `signal_lock`. */
struct gbt_fence {
    gbti_node node;
    gbti_node watched_node; /* This node is in hub.watched_fences while `is_watched` is set. */
    gbt_hub *hub;
    gbti_mutex signal_lock;
    uint64_t submitted; /* This is the highest value that this hub has submitted. */
    uint64_t reached;
    gbti_fence_point *points; /* The points are for values that have not been seen reached. */
    uint32_t point_count, point_room;
    gbti_context *private_device; /* This is NULL for a local fence. */
    void *semaphore;
    gbti_os_handle handle;   /* The semaphore's handle is kept, as an import cannot be exported again. */
    uint64_t last_signaller; /* This is a port's serial. */
    bool is_external;
    bool is_promised; /* A value is waited for only once its signal is submitted. */
    bool is_watched;
    bool has_connection; /* `connection` is watched in place of `presence`. */
    bool peer_lost;      /* Once the peer is lost, `reached` stays where the peer left it. */
    bool destroyed;
    gbti_os_handle connection;
    gbti_presence presence;
    uint32_t host_waits_for_peer; /* This many threads are waiting for the peer's signal. */
    uint64_t alone_since_ns;      /* This is 0 unless a wait has found that no other process has the fence. */
    char label[GBTI_LABEL_SIZE];
};

/* This function takes over `semaphore` and `handle`, unless `semaphore` is NULL. */
gbt_status gbti_fence_new(gbt_hub *hub, const char *label, gbti_context *private_device, void *semaphore,
                          gbti_os_handle handle, gbt_fence **out);
gbt_status gbti_fence_reserve_point_locked(gbt_fence *fence);
void gbti_fence_free_locked(gbt_fence *fence);
void gbti_fence_drop_points_locked(gbt_fence *fence, uint64_t up_to);
gbt_status gbti_fence_check_signal_locked(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_refuse_early_wait_locked(const gbt_fence *fence, uint64_t value);
gbt_status gbti_fence_time_out_locked(const gbt_fence *fence, const gbt_port *port, uint64_t value);
/* This function reads the semaphore's value, and lets the next wait through if the peer is lost. */
gbt_status gbti_semaphore_fence_update_locked(gbt_fence *fence);
/* This function has the reaper watch the fence for as long as is needed, and then frees a destroyed fence. */
void gbti_semaphore_fence_settle_locked(gbt_fence *fence);
