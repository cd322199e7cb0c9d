#pragma once

#include "core/state/objects.h"

/* Lets go of the lock meanwhile. Removes an idle spare that can stand for `wanted`; or gives NULL, and makes
 * room. */
gbt_status gbti_pool_provide_locked(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare);
void gbti_pool_hand_out_locked(gbt_pool *pool, gbti_resource *resource);
void gbti_pools_close_locked(gbt_hub *hub);
