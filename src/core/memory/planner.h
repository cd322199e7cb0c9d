#pragma once

#include "core/base/backend.h"

typedef struct gbti_reach {
    gbti_replica *replica; /* NULL: by transfers, or a replica has to be made */
    gbt_memory_route route;
    uint32_t handle_kind; /* 0 if the context is the allocator, or needs no handle */
    bool needs_replica;
} gbti_reach;

/* Locked. Drafts the resource's next replica, for the ports in `slots`. */
gbt_status gbti_plan_replica(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                             gbti_replica *draft);
/* Locked. Whether all the resource's ports can reach that replica. */
gbt_status gbti_plan_expect_all(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *draft);
/* Locked. If the caller listed them and allows copies, each of those ports can reach `first`, or could have
 * one. */
gbt_status gbti_plan_expect_copies(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *first,
                                   uint64_t slots);
/* Locked. How a port gets at a resource. */
gbt_status gbti_plan_reach(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach);
/* Locked. The ports to plan the twin of an adopted object for; none if it can have no twin. That is the port
 * itself, and one that shares only what it allocates, if the port can register that. */
gbt_status gbti_plan_twin(const gbt_port *port, const gbti_resource *resource, uint64_t *slots);
/* Locked. How the context can work on that very replica; all zeros if it cannot. */
gbt_status gbti_plan_reach_replica(const gbti_context *context, gbti_replica *replica, gbti_reach *reach);
/* Locked. Why `context` cannot simply import `replica`; empty if it can. */
void gbti_plan_explain(const gbti_context *context, const gbti_replica *replica, char *reason, size_t size);
