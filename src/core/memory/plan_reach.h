#pragma once

#include "core/memory/plan_refusal.h"

/* How a context gets at a resource. */
typedef struct gbti_reach {
    gbti_replica *replica; /* NULL: by transfers, or a replica has to be made */
    gbt_memory_route route;
    uint32_t handle_kind; /* 0 if the context is the allocator, or needs no handle */
    bool needs_replica;
} gbti_reach;

/* Ends each plan, and passes `status` on. If a driver ran out of memory while it was asked, that is the
 * error. */
gbt_status gbti_plan_conclude_locked(gbt_hub *hub, gbt_status status);
/* The copy for a port that cannot have linear or host-visible memory is neither. */
gbti_spec gbti_plan_spec_of_copy(gbti_spec spec);
/* Whether the context could import the replica by that kind of handle or, for 0, allocate it. */
bool gbti_plan_can_view_locked(const gbti_context *context, const gbti_replica *replica, uint32_t kind,
                               gbti_refusal *refusal);
/* Whether `user` can work on the replica. This leaves reach->replica NULL. */
bool gbti_plan_can_reach_locked(const gbti_replica *replica, const gbti_context *user, gbti_reach *reach,
                                gbti_refusal *refusal);
/* How a port gets at a resource. */
gbt_status gbti_plan_reach_locked(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach);
/* How the context can work on that very replica; all zeros if it cannot. */
gbt_status gbti_plan_reach_replica_locked(const gbti_context *context, gbti_replica *replica,
                                          gbti_reach *reach);
/* Why `context` cannot simply import `replica`; empty if it can. */
void gbti_plan_explain_locked(const gbti_context *context, const gbti_replica *replica, char *reason,
                              size_t size);
