#pragma once

#include "core/memory/planner.h"

/* Under structure_lock. Gives every context that can have one its copy queue. */
void gbti_copy_queues_open(gbt_hub *hub);
/* Brings a stale replica up to date, for a port that holds the resource. */
gbt_status gbti_refresh(gbt_port *port, gbti_resource *resource, gbti_replica *replica);
/* Fills in the route between two ports that have different replicas, but for its memory_reason. */
void gbti_refresh_route_locked(const gbt_port *from, const gbti_reach *source, const gbt_port *to,
                               const gbti_reach *target, gbt_route *route);
