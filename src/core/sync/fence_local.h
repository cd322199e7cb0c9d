#pragma once

#include "core/base/backend.h"

/* Lets go of the lock meanwhile. */
gbt_status gbti_local_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Lets go of the lock meanwhile. */
gbt_status gbti_local_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Lets go of the lock meanwhile. */
void gbti_local_fence_update_locked(gbt_fence *fence);
