#pragma once

#include "core/base/backend.h"

/* A sync point is a value on the timeline of a port, which may since have been detached. */
typedef struct gbti_sync_point {
    uint64_t serial;
    uint64_t value;
} gbti_sync_point;

/* This function never blocks. The work of a port that is gone, or has failed, counts as done. */
bool gbti_sync_point_is_reached(gbt_hub *hub, gbti_sync_point point);
/* The result is false if the wait runs past `timeout_ns` or the port's timeout, whichever is shorter. */
bool gbti_sync_point_await(gbt_hub *hub, gbti_sync_point point, uint64_t timeout_ns);
gbti_sync_point gbti_last_write(gbt_hub *hub, gbt_resource handle);
/* This function tells whether no port holds the resource, and its last write and the reads since have run.
 * The use at `except` is ignored. The call never blocks. */
bool gbti_uses_are_done(gbt_hub *hub, gbt_resource handle, gbti_sync_point except);
