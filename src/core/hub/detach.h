#pragma once

#include "core/base/backend.h"

/* structure_lock must be held. This function waits for the port, lost or not. With `release`, it also
 * releases what it can of the port's holds. */
gbt_status gbti_port_quiesce(gbt_port *port, bool release);
/* structure_lock must be held. This function takes a port that is idle, or beyond help, out of the hub. A
 * context's last port takes the context along. */
gbt_status gbti_port_remove(gbt_port *port);
/* structure_lock must be held. The context must have no views, and no ports of the caller's. */
void gbti_context_close(gbti_context *context);
