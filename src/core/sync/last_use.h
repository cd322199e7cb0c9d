#pragma once

#include "core/base/backend.h"

/* The values that ports have to reach before some memory is unused. */
typedef struct gbti_last_uses {
    uint64_t pending; /* slots whose value has not been waited for */
    uint64_t values[GBT_MAX_PORTS];
} gbti_last_uses;

/* Adds the uses by the ports in `slots`. */
void gbti_last_uses_add_locked(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots);
/* Under structure_lock or collect_lock, which keep the ports. Blocks until the uses have run. */
gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses);
/* The slots of the ports that have ever used the replica. */
uint64_t gbti_replica_users_locked(const gbti_replica *replica);
/* The value at which the user in that slot is done with the replica. */
uint64_t gbti_replica_end_of_use_locked(const gbti_replica *replica, uint64_t slot);
