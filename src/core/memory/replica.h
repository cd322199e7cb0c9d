#pragma once

#include "core/base/backend.h"

/* structure_lock must be held. This function allocates a zeroed replica for the ports in `slots`. */
gbt_status gbti_replica_create(gbt_hub *hub, gbti_resource *resource, uint64_t slots);
/* structure_lock must be held. The draft has external memory, which its allocator imports. */
gbt_status gbti_replica_on_external_memory(gbt_hub *hub, gbti_resource *resource, const gbti_replica *draft);
/* This function adds the replica and its origin to the resource. */
void gbti_replica_link_locked(gbt_hub *hub, gbti_resource *resource, gbti_replica *replica);

typedef enum gbti_purpose {
    GBTI_FOR_CONTENTS,
    GBTI_FOR_MEMORY,
    GBTI_FOR_REGISTERING
} gbti_purpose;

/* This function finds the resource and the port's view of it. hub.lock is dropped while a replica is made,
 * and during the wait before a registration. */
gbt_status gbti_view_get_locked(gbt_port *port, gbt_resource handle, gbti_purpose purpose,
                                gbti_resource **resource, gbti_view **view);
