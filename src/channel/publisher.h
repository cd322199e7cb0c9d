/* A publisher's state, under its endpoint's lock. Only a caller changes the slots. */
#pragma once

#include "channel/endpoint.h"
#include "channel/folder.h"
#include "core/sync/progress.h"

enum {
    GBTI_MOST_PENDING_CONNECTIONS = 16
};

typedef struct gbti_channel_slot {
    gbti_storage storage;
    uint64_t generation;
    uint64_t port; /* the serial of the one that its frame was begun on */
    gbt_shared_resource description;
    gbti_handle_set handles;
} gbti_channel_slot;

/* A frame that was ended. */
typedef struct gbti_ended_frame {
    gbti_channel_slot *slot; /* NULL for none */
    gbt_frame frame;
    gbti_sync_point write;
} gbti_ended_frame;

/* A subscriber, as its publisher sees it. */
typedef struct gbti_reader {
    gbti_connection connection;
    uint64_t lent;    /* masks of slots: their frames were sent, and are not released; */
    uint64_t reading; /* or they are, and the reads may still be running */
    bool is_observer;
    bool is_owed;              /* the newest frame, */
    bool awaits_write;         /* once that has run, as no signal tells this reader */
    gbti_ended_frame reserved; /* such a frame, until it is sent */
    bool is_mourned;           /* its end has been noted */
    struct {
        uint64_t generation;    /* of the memory that it was sent */
        uint64_t written, read; /* the values of the last frame's two signals */
    } slots[GBTI_SLOTS];
} gbti_reader;

/* A connection that has not said what it wants. */
typedef struct gbti_pending_connection {
    gbti_os_handle socket;
    uint32_t process;
    uint64_t since_ns;
} gbti_pending_connection;

struct gbt_publisher {
    gbti_endpoint endpoint;
    gbti_listener listener;
    gbti_context *private_device;
    gbt_ring_policy policy;
    uint32_t slot_count;
    gbti_resource draft;
    uint64_t draft_serial;   /* a port with a later one is not the one that the draft lists */
    uint64_t generation;     /* a slot of an earlier one is not written again */
    gbti_channel_slot spare; /* made by a resize, to prove the draft */
    gbti_channel_slot *begun;
    gbti_ended_frame newest;
    gbti_sync_point writes[GBTI_MOST_QUEUED_WRITES]; /* the last, by their numbers */
    /* For every frame, the slots that take turns. One that an observer has is swapped for another. */
    uint8_t rotation[GBT_MAX_CHANNEL_SLOTS];
    bool has_failed; /* It hangs up with no GOODBYE. */
    uint64_t written;
    uint64_t lost, untold_losses;
    uint32_t last_lost; /* a process */
    uint32_t reader_count, pending_connection_count;
    gbti_reader *readers[GBT_MAX_SUBSCRIBERS];
    gbti_pending_connection pending_connections[GBTI_MOST_PENDING_CONNECTIONS];
    gbti_channel_slot slots[GBTI_SLOTS];
};

static inline bool gbti_publisher_is_latest(const gbt_publisher *self) {
    return self->policy == GBT_RING_LATEST_FRAME;
}

static inline uint32_t gbti_publisher_index_of(const gbt_publisher *self, const gbti_channel_slot *slot) {
    return (uint32_t)(slot - self->slots);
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
/* The slots that the reader has, is still reading, or is about to be sent. */
uint64_t gbti_publisher_loans_of(const gbt_publisher *self, gbti_reader *reader);
uint32_t gbti_publisher_count_connected(const gbt_publisher *self);
