#pragma once

#include "core/base/backend.h"

/* Ports have to reach these values before some memory is unused. */
typedef struct gbti_last_uses {
    uint64_t pending; /* The values of these slots have not been waited for. */
    uint64_t values[GBT_MAX_PORTS];
} gbti_last_uses;

/* This function adds the uses by the ports in `slots`. */
void gbti_last_uses_add_locked(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots);
/* This function blocks until the uses have run. Hold structure_lock or collect_lock to keep the ports. */
gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses);
/* This function gives the slots of the ports that have ever used the replica. */
uint64_t gbti_replica_users_locked(const gbti_replica *replica);
/* This function gives the value at which the port in `slot` is done with the replica. */
uint64_t gbti_replica_end_of_use_locked(const gbti_replica *replica, uint64_t slot);
