#pragma once

#include "core/base/backend.h"

/* The call drops hub.lock temporarily. */
gbt_status gbti_local_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* The call drops hub.lock temporarily. */
gbt_status gbti_local_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* The call drops hub.lock temporarily. */
void gbti_local_fence_update_locked(gbt_fence *fence);
