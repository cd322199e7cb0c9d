#pragma once

#include "core/state/child.h"
#include "core/state/objects.h"

/* This enum says who is collecting. Each collector may do more than the one before. */
typedef enum gbti_collector {
    GBTI_COLLECT_IN_HAND_OFF, /* A hand-off frees only what the reaper cannot. */
    GBTI_COLLECT_IN_REAPER,
    GBTI_COLLECT_IN_CALL,
    GBTI_COLLECT_IN_FINISH, /* A finish has no time limit, but waits behind no device's work. */
    GBTI_COLLECT_ALL        /* This collector even waits behind a device's work. */
} gbti_collector;

/* No lock may be held. The last error is left alone. */
void gbti_collect_retired(gbt_hub *hub, gbti_collector collector);
bool gbti_hand_off_has_to_collect_locked(const gbt_hub *hub);
/* gbt_port_finish collects with this function, which also waits for the library's own work on objects that
 * were adopted from the port's context. */
gbt_status gbti_collect_for(gbt_port *port);
/* No lock may be held. If `status` says that memory has run out, this function frees all garbage, unless a
 * queue waits for another process. The result is true if it collected. */
bool gbti_make_room(gbt_hub *hub, gbt_status status);
/* No lock may be held. */
void gbti_child_destroy(gbt_hub *hub, gbti_hub_child *child);
