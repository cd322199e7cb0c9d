#pragma once

#include "core/base/backend.h"

/* A value of a port that may have been detached since. */
typedef struct gbti_mark {
    uint64_t serial;
    uint64_t value;
} gbti_mark;

/* Never blocks. The work of a port that is gone, or has failed, is done. */
bool gbti_mark_is_reached(gbt_hub *hub, gbti_mark mark);
/* False if the mark is not reached within `timeout_ns` and its port's timeout. */
bool gbti_mark_await(gbt_hub *hub, gbti_mark mark, uint64_t timeout_ns);
gbti_mark gbti_last_write(gbt_hub *hub, gbt_resource handle);
/* Whether no port holds the resource, and its last write and the reads since have run, but for `except`.
 * Never blocks. */
bool gbti_uses_are_done(gbt_hub *hub, gbt_resource handle, gbti_mark except);
