/* What a publisher and a subscriber share: a thread that answers the other side, and waiting for it. */
#pragma once

#include "channel/connection.h"
#include "core/base/list.h"
#include "core/state/child.h"
#include "core/state/fork.h"
#include "ring/slot.h"

enum {
    GBTI_MESSAGES_AT_ONCE = 256 /* from one peer, before the others get their turn */
};

typedef struct gbti_endpoint gbti_endpoint;

typedef struct gbti_endpoint_ops {
    /* Locked. Takes in the news, never blocks, and fills in what to sleep on. */
    void (*serve)(gbti_endpoint *self, gbti_watch *watch);
    /* Locked. Whether no frame is begun, and no work is left on the devices; else the error. */
    gbt_status (*expect_idle)(gbti_endpoint *self, bool time_is_up);
    /* The thread has ended. Closes the connections, */
    void (*hang_up)(gbti_endpoint *self);
    /* and then frees the rest. When the hub ends, the resources go with that instead. */
    void (*clear)(gbti_endpoint *self, bool hub_ends);
} gbti_endpoint_ops;

struct gbti_endpoint {
    gbti_hub_child child;
    const gbti_endpoint_ops *ops;
    gbt_hub *hub;
    char name[GBT_CHANNEL_NAME_SIZE];
    uint32_t flags;
    gbti_mutex turn; /* a caller's, for a whole call */
    gbti_mutex lock; /* for the state; it is never held during a hand-off or a wait */
    gbti_condition changed;
    gbti_list waiters; /* These are the calls that wait for this endpoint and others at once. */
    gbti_thread thread;
    gbti_os_handle bell;
    gbti_watch watched; /* by the thread */
    bool is_running, is_destroyed;
    bool is_pinned;      /* the caller is using connections without the lock, so none may be freed */
    gbt_sync_route sync; /* of the last begin */
    uint64_t port;       /* its port's serial */
};

#define GBTI_REQUIRE_ENDPOINT(end) \
    GBTI_REQUIRE(end);             \
    GBTI_TRY(gbti_hub_expect_unforked((end)->endpoint.hub))

/* Allocates `size` bytes of zeros that start with an endpoint. */
gbt_status gbti_endpoint_new(gbt_hub *hub, const gbti_endpoint_ops *ops, size_t size, const char *name,
                             uint32_t flags, gbti_endpoint **out);
/* Starts the thread if `status` is GBT_OK. After any failure, the endpoint is freed. */
gbt_status gbti_endpoint_start(gbti_endpoint *self, gbt_status status);
gbt_status gbti_endpoint_destroy(gbti_endpoint *self);

/* Around a call: both locks are held between the two. The second names the channel in an error. */
void gbti_endpoint_enter(gbti_endpoint *self);
gbt_status gbti_endpoint_leave(gbti_endpoint *self, gbt_status status);
gbt_status gbti_endpoint_blame(const gbti_endpoint *self, gbt_status status);
/* Around the part of a call that may block: the lock is let go between the two. */
void gbti_endpoint_pin(gbti_endpoint *self);
void gbti_endpoint_unpin(gbti_endpoint *self);
/* Locked. Does the thread's work now. */
void gbti_endpoint_serve(gbti_endpoint *self);

/* A peer's signal, if that is all that a caller is waiting for. */
typedef struct gbti_awaited {
    gbt_fence *fence;
    uint64_t value;
} gbti_awaited;

/* Gives GBT_ERROR_TIMEOUT, with the reason, for not yet. */
typedef gbt_status gbti_readiness(gbti_endpoint *self, void *user, gbti_awaited *awaited);
/* Locked, but lets go of the lock. Returns what `check` last gave. */
gbt_status gbti_endpoint_await(gbti_endpoint *self, uint64_t deadline, gbti_readiness *check, void *user);

/* With no lock. Waits for up to GBT_MAX_AWAITED_SUBSCRIBERS endpoints, and gives the mask of those for which
 * `check` passes; 0 if the time is up. */
uint64_t gbti_endpoints_await(gbti_endpoint *const *endpoints, uint32_t count, uint64_t deadline,
                              gbti_readiness *check, void *user);

/* Pinned. Acquires the frame's resource, unless that is left to the caller. */
gbt_status gbti_endpoint_acquire(gbti_endpoint *self, gbt_port *port, gbt_resource resource,
                                 gbt_access access);
/* Pinned. Ends that hold, and refuses any other. */
gbt_status gbti_endpoint_release(gbti_endpoint *self, gbt_resource resource);
/* Pinned. Gives the begin's port, behind every use of the resource; or waits for those, and gives NULL. */
gbt_status gbti_endpoint_follow(gbti_endpoint *self, gbt_resource resource, bool has_semaphores,
                                gbt_port **port);
