/* A ring's state. Its lock covers only that: acquires, releases and frees happen outside it. */
#pragma once

#include "core/state/child.h"
#include "core/sync/progress.h"
#include "ring/slot.h"

typedef struct gbti_ring_slot {
    gbti_storage storage;
    gbti_storage replacement; /* since a resize; it takes over when the slot is next free */
    gbt_frame frame;
    gbti_sync_point written;
    uint32_t reading; /* masks of consumers */
    uint32_t owed;    /* for every frame: those that have yet to end their read */
} gbti_ring_slot;

/* The producer, or a consumer. */
typedef struct gbti_cursor {
    gbti_ring_slot *slot; /* of the frame that it has begun */
    uint64_t port;        /* the serial of the one that the ring acquired it on */
    uint64_t next;        /* the number of the first frame that it has not had */
    uint64_t next_turn;   /* the ring's reads_ended, at which a consumer that missed its turn may have it */
} gbti_cursor;

struct gbt_ring {
    gbti_hub_child child;
    gbt_hub *hub;
    gbti_mutex lock;
    gbti_condition changed;
    gbt_ring_policy policy;
    uint32_t flags, slot_count, consumer_count;
    uint32_t present; /* the consumers that have not left */
    bool closed;
    gbti_ring_slot *newest;
    gbti_sync_point writes[GBTI_MOST_QUEUED_WRITES]; /* the producer's last, by their numbers */
    uint64_t dropped, skipped, reads_ended;
    gbti_cursor producer, consumers[GBT_MAX_RING_CONSUMERS];
    char label[GBTI_LABEL_SIZE];
    gbti_ring_slot slots[];
};

/* Names the ring in the error if `status` is one, and passes it on. */
static inline gbt_status gbti_ring_blame(gbt_status status, const gbt_ring *ring) {
    if (status != GBT_OK)
        gbti_error_prefix("ring '%s': ", ring->label);
    return status;
}

/* Both under the lock. Whether no cursor has the slot's frame, or can still get it. */
bool gbti_ring_slot_is_free(const gbt_ring *ring, const gbti_ring_slot *slot);
/* Puts the replacement in, if there is one, and gives the resource that is to be destroyed, or 0. */
gbt_resource gbti_ring_slot_renew(gbt_ring *ring, gbti_ring_slot *slot);
