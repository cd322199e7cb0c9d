#pragma once

#include "core/state/objects.h"

/* This function takes an idle spare that can serve as `wanted` out of the pool. If there is none, it gives
 * NULL and makes room for a new resource. The call drops hub.lock temporarily. */
gbt_status gbti_pool_provide_locked(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare);
void gbti_pool_hand_out_locked(gbt_pool *pool, gbti_resource *resource);
void gbti_pools_close_locked(gbt_hub *hub);
