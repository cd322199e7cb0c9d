#pragma once

#include "core/memory/plan_reach.h"

/* Drafts the resource's next replica, for the ports in `slots`. */
gbt_status gbti_plan_replica_locked(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                                    gbti_replica *draft);
/* Whether all the resource's ports can reach that replica. */
gbt_status gbti_plan_expect_all_locked(gbt_hub *hub, const gbti_resource *resource,
                                       const gbti_replica *draft);
/* If the caller listed them and allows copies, each of those ports can reach `first`, or could have one. */
gbt_status gbti_plan_expect_copies_locked(gbt_hub *hub, const gbti_resource *resource,
                                          const gbti_replica *first, uint64_t slots);
/* The ports to plan the twin of an adopted object for; none if it can have no twin. That is the port itself,
 * and one that shares only what it allocates, if the port can register that. */
gbt_status gbti_plan_twin_locked(const gbt_port *port, const gbti_resource *resource, uint64_t *slots);
