/* A subscriber's state, under its endpoint's lock. Only a caller frees a link that was answered. */
#pragma once

#include "channel/endpoint.h"
#include "channel/folder.h"
#include "channel/inbox.h"

/* A connection to one publisher. */
typedef struct gbti_link {
    gbti_connection connection;
    gbti_inbox inbox;
    uint64_t given_below; /* one more than the number of the last frame that it gave; 0 for none */
    bool is_abandoned;    /* it has ended, and the port cannot view the frames that are left */
} gbti_link;

struct gbt_subscriber {
    gbti_endpoint endpoint;
    gbti_folder folder; /* open only while it connects */
    gbti_link *link;    /* until its end is told */
    gbti_link *next;    /* to the next publisher, while the end of `link` is still to be told */
    gbti_link *source;  /* of the last frame that was given: `link`, or one that has ended */
    bool is_reading;
    uint64_t skipped;
    uint64_t invalid;               /* of the links whose end was told */
    char refusal[GBTI_REASON_SIZE]; /* why there is no link */
};

/* Whether the publisher is gone, and so leaves the frames alone. After any other end it may write on. */
static inline bool gbti_link_is_sound(const gbti_link *link) {
    gbt_status end = link->connection.end;
    return !end || end == GBT_ERROR_CLOSED || end == GBT_ERROR_PEER_LOST;
}

/* ---- subscriber_serve.c: locked ---- */

void gbti_subscriber_serve(gbti_endpoint *endpoint, gbti_watch *watch);
/* Whether its write has run. */
bool gbti_link_is_whole(gbti_link *link, const gbti_arrival *arrival);
/* The newest of which that is true, or NULL. */
gbti_arrival *gbti_link_last_whole(gbti_link *link);
/* The frames that were given and will never be whole. */
uint32_t gbti_link_count_invalid(gbti_link *link);
/* Ends it because of the current error, even if its publisher is gone: it gives no more frames. */
void gbti_link_spoil(gbti_link *link);
void gbti_link_release(gbti_link *link, gbti_arrival *arrival);
/* Drops the frames that a newer one has made needless. */
void gbti_link_tidy(gbti_link *link);

/* ---- subscriber.c: with no lock ---- */

/* For a link that the subscriber no longer points to. NULL is ignored. */
void gbti_link_free(gbt_hub *hub, gbti_link *link, bool hub_ends);
