#pragma once

#include "core/state/child.h"
#include "core/state/objects.h"

/* Who collects, from the one that may do least. */
typedef enum gbti_collector {
    GBTI_COLLECT_IN_HAND_OFF, /* only what the reaper cannot */
    GBTI_COLLECT_IN_REAPER,
    GBTI_COLLECT_IN_CALL,
    GBTI_COLLECT_IN_FINISH, /* however long that takes, but behind no device's work */
    GBTI_COLLECT_ALL        /* even behind that */
} gbti_collector;

/* With no lock. The last error is left alone. */
void gbti_collect_retired(gbt_hub *hub, gbti_collector collector);
bool gbti_hand_off_has_to_collect_locked(const gbt_hub *hub);
/* For gbt_port_finish. It also waits for the library's own work on objects adopted from the port's context.
 */
gbt_status gbti_collect_for(gbt_port *port);
/* With no lock. If `status` says that memory has run out, frees all garbage; true if there was any. */
bool gbti_make_room(gbt_hub *hub, gbt_status status);
/* With no lock. */
void gbti_child_destroy(gbt_hub *hub, gbti_hub_child *child);
