#pragma once

#include "core/base/backend.h"

/* Locked, but lets go of the lock. */
gbt_status gbti_local_fence_signal(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Locked, but lets go of the lock. */
gbt_status gbti_local_fence_wait(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Locked, but lets go of the lock. */
void gbti_local_fence_update(gbt_fence *fence);
