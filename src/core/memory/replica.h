#pragma once

#include "core/base/backend.h"

/* Under structure_lock. Allocates, for the ports in `slots`, a replica that is cleared to zero. */
gbt_status gbti_replica_create(gbt_hub *hub, gbti_resource *resource, uint64_t slots);
/* Under structure_lock. Makes a replica of a draft that has external memory, which its allocator imports. */
gbt_status gbti_replica_on_external_memory(gbt_hub *hub, gbti_resource *resource, const gbti_replica *draft);
/* Adds the replica and its origin to the resource. */
void gbti_replica_link_locked(gbt_hub *hub, gbti_resource *resource, gbti_replica *replica);

typedef enum gbti_purpose {
    GBTI_FOR_CONTENTS,
    GBTI_FOR_MEMORY,
    GBTI_FOR_REGISTERING
} gbti_purpose;

/* Lets go of the lock while it makes a replica. Finds the resource and the port's view of it. */
gbt_status gbti_view_get_locked(gbt_port *port, gbt_resource handle, gbti_purpose purpose,
                                gbti_resource **resource, gbti_view **view);
