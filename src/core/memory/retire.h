#pragma once

#include "core/base/backend.h"

/* Locked. Retires the resource, or returns it to its pool, if it has no reference and no holder. */
void gbti_resource_settle(gbt_hub *hub, gbti_resource *resource);
/* Locked. Drops a reference. */
void gbti_resource_unref(gbt_hub *hub, gbti_resource *resource);
/* With no lock. Retires a resource that never got a handle. */
void gbti_resource_abort(gbt_hub *hub, gbti_resource *resource);
/* Locked. A resource with no handle waits for the devices, and then is garbage or an idle spare.
 */
void gbti_retire(gbt_hub *hub, gbti_resource *resource);
/* Locked. */
void gbti_unretire(gbt_hub *hub, gbti_resource *resource);
/* Locked. Lets go of the lock. Moves on the resources whose ports have come far enough. */
void gbti_waiting_poll(gbt_hub *hub, gbti_waiting kind, bool is_in_call);
/* Locked. */
void gbti_waiting_forget_port(gbt_port *port);
