#pragma once

#include "core/state/objects.h"

/* Under collect_lock, and lets go of the lock. Of a resource it frees one part. */
void gbti_garbage_free_locked(gbt_hub *hub, gbti_garbage *garbage);
/* Under collect_lock. For a context that is closing. */
void gbti_garbage_free_all(gbti_context *context);
