#pragma once

#include "core/memory/planner.h"

/* structure_lock must be held. This function opens a copy queue for every context that can have one. */
void gbti_copy_queues_open(gbt_hub *hub);
/* This function brings a stale replica up to date, for a port that holds the resource. */
gbt_status gbti_refresh(gbt_port *port, gbti_resource *resource, gbti_replica *replica);
/* This function fills in the route between ports that have different replicas, except for memory_reason. */
void gbti_refresh_route_locked(const gbt_port *from, const gbti_reach *source, const gbt_port *to,
                               const gbti_reach *target, gbt_route *route);
