#pragma once

#include "core/base/backend.h"

/* Retires the resource, or returns it to its pool, if it has no reference and no holder. */
void gbti_resource_settle_locked(gbt_hub *hub, gbti_resource *resource);
/* Drops a reference. */
void gbti_resource_unref_locked(gbt_hub *hub, gbti_resource *resource);
/* With no lock. Retires a resource that never got a handle. */
void gbti_resource_abort(gbt_hub *hub, gbti_resource *resource);
/* A resource with no handle waits for the devices, and then is garbage or an idle spare. */
void gbti_retire_locked(gbt_hub *hub, gbti_resource *resource);
void gbti_unretire_locked(gbt_hub *hub, gbti_resource *resource);
/* Lets go of the lock meanwhile. Moves on the resources whose ports have come far enough. */
void gbti_waiting_poll_locked(gbt_hub *hub, gbti_waiting kind, bool is_in_call);
void gbti_waiting_forget_port_locked(gbt_port *port);
