/* A publisher's state, under its endpoint's lock. Only a caller changes the slots. */
#ifndef GBTI_PUBLISHER_H
#define GBTI_PUBLISHER_H

#include "channel/endpoint.h"
#include "channel/folder.h"

enum {
    GBTI_MOST_VISITORS = 16
};

typedef struct gbti_channel_slot {
    gbti_storage storage;
    uint64_t generation;
    uint64_t port; /* the serial of the one that its frame was begun on */
    gbt_shared_resource description;
    gbti_handle_set handles;
} gbti_channel_slot;

/* A subscriber, as its publisher sees it. */
typedef struct gbti_reader {
    gbti_connection connection;
    uint64_t lent;     /* masks of slots: their frames were sent, and are not released; */
    uint64_t reading;  /* or they are, and the reads may still be running */
    bool is_owed;      /* the newest frame, */
    bool awaits_write; /* once that has run, as no signal tells this reader */
    bool is_mourned;   /* its end has been noted */
    struct {
        uint64_t generation;    /* of the memory that it was sent */
        uint64_t written, read; /* the values of the last frame's two signals */
    } slots[GBTI_SLOTS];
} gbti_reader;

/* A connection that has not said what it wants. */
typedef struct gbti_visitor {
    gbti_os_handle socket;
    uint32_t process;
    uint64_t since_ns;
} gbti_visitor;

struct gbt_publisher {
    gbti_endpoint endpoint;
    gbti_listener listener;
    gbti_context *service;
    gbt_ring_policy policy;
    uint32_t slot_count;
    gbti_resource draft;
    uint64_t draft_serial;   /* a port with a later one is not the one that the draft lists */
    uint64_t generation;     /* a slot of an earlier one is not written again */
    gbti_channel_slot spare; /* made by a resize, to prove the draft */
    gbti_channel_slot *begun, *newest;
    gbt_frame frame; /* the newest */
    gbti_mark write; /* of that */
    uint64_t written;
    uint64_t lost, untold_losses;
    uint32_t last_lost; /* a process */
    uint32_t reader_count, visitor_count;
    gbti_reader *readers[GBT_MAX_SUBSCRIBERS];
    gbti_visitor visitors[GBTI_MOST_VISITORS];
    gbti_channel_slot slots[GBTI_SLOTS];
};

static inline bool gbti_publisher_is_latest(const gbt_publisher *self) {
    return self->policy == GBT_RING_LATEST_FRAME;
}

/* ---- publisher_slots.c: locked, but all except the last let go of the lock ---- */

gbt_status gbti_publisher_describe(gbt_publisher *self, const gbt_buffer_desc *buffer,
                                   const gbt_texture_desc *texture);
/* Gives the slot memory of this generation, and frees the older slots in `unused`. */
gbt_status gbti_publisher_furnish(gbt_publisher *self, gbti_channel_slot *slot, uint64_t unused);
void gbti_publisher_clear(gbti_endpoint *endpoint, bool hub_ends);

/* ---- publisher_serve.c: locked ---- */

void gbti_publisher_serve(gbti_endpoint *endpoint, gbti_watch *watch);
void gbti_publisher_hang_up(gbti_endpoint *endpoint);
/* Sends the newest frame if it is owed, and can be sent. */
void gbti_publisher_offer(gbt_publisher *self, gbti_reader *reader);
/* Drops from `reading` the slots whose reads have run. */
void gbti_reader_update(gbti_reader *reader);
uint32_t gbti_publisher_count_connected(const gbt_publisher *self);

#endif
