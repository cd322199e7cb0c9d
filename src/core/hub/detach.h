#pragma once

#include "core/base/backend.h"

/* Under structure_lock. Waits for the port, lost or not, and with `release` releases what it can. */
gbt_status gbti_port_quiesce(gbt_port *port, bool release);
/* Under structure_lock. Takes a port that is quiet, or beyond help, out of the hub; the last of a context
 * takes the context. */
gbt_status gbti_port_remove(gbt_port *port);
/* Under structure_lock. Closes a context that has no user ports and no views. */
void gbti_context_close(gbti_context *context);
