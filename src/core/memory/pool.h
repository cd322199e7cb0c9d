#pragma once

#include "core/state/objects.h"

/* Locked. Lets go of the lock. Removes an idle spare that can stand for `wanted`; or gives NULL, and makes
 * room. */
gbt_status gbti_pool_provide(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare);
/* Locked. */
void gbti_pool_hand_out(gbt_pool *pool, gbti_resource *resource);
/* Locked. */
void gbti_pools_close(gbt_hub *hub);
