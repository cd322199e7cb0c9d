#pragma once

#include "core/state/objects.h"

/* collect_lock must be held, and hub.lock is dropped temporarily. A call frees one part of a resource. */
void gbti_garbage_free_locked(gbt_hub *hub, gbti_garbage *garbage);
/* collect_lock must be held, and the context must be closing. */
void gbti_garbage_free_all(gbti_context *context);
