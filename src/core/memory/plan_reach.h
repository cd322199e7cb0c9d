#pragma once

#include "core/memory/plan_refusal.h"

/* A reach says how a context gets at a resource. */
typedef struct gbti_reach {
    gbti_replica *replica; /* This is NULL if the context uses transfers, or needs a new replica. */
    gbt_memory_route route;
    uint32_t handle_kind; /* This is 0 if the context is the allocator, or needs no handle. */
    bool needs_replica;
} gbti_reach;

/* Every plan ends with this function. It returns `status`, unless a driver ran out of memory while the
 * planner was asking it. That failure then becomes the error. */
gbt_status gbti_plan_conclude_locked(gbt_hub *hub, gbt_status status);
/* If a port cannot have linear or host-visible memory, its copy is neither linear nor host-visible. */
gbti_spec gbti_plan_spec_of_copy(gbti_spec spec);
/* This function tells whether the context could import the replica by a handle of `kind`, or allocate it if
 * `kind` is 0. */
bool gbti_plan_can_view_locked(const gbti_context *context, const gbti_replica *replica, uint32_t kind,
                               gbti_refusal *refusal);
/* This function tells whether `user` can work on the replica. It leaves reach->replica NULL. */
bool gbti_plan_can_reach_locked(const gbti_replica *replica, const gbti_context *user, gbti_reach *reach,
                                gbti_refusal *refusal);
/* This function finds how a port gets at a resource. */
gbt_status gbti_plan_reach_locked(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach);
/* This function finds how the context can work on this particular replica. *reach is zeroed if it cannot. */
gbt_status gbti_plan_reach_replica_locked(const gbti_context *context, gbti_replica *replica,
                                          gbti_reach *reach);
/* This function says why `context` cannot simply import `replica`. It writes nothing if the context can. */
void gbti_plan_explain_locked(const gbti_context *context, const gbti_replica *replica, char *reason,
                              size_t size);
