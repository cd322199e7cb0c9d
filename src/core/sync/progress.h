#pragma once

#include "core/base/backend.h"

/* A value of a port that may have been detached since. */
typedef struct gbti_sync_point {
    uint64_t serial;
    uint64_t value;
} gbti_sync_point;

/* Never blocks. The work of a port that is gone, or has failed, is done. */
bool gbti_sync_point_is_reached(gbt_hub *hub, gbti_sync_point point);
/* False if the point is not reached within `timeout_ns` and its port's timeout. */
bool gbti_sync_point_await(gbt_hub *hub, gbti_sync_point point, uint64_t timeout_ns);
gbti_sync_point gbti_last_write(gbt_hub *hub, gbt_resource handle);
/* Whether no port holds the resource, and its last write and the reads since have run, but for `except`.
 * Never blocks. */
bool gbti_uses_are_done(gbt_hub *hub, gbt_resource handle, gbti_sync_point except);
