#pragma once

#include "core/base/backend.h"

/* Under structure_lock. Makes the utility queue of a context that allocates, unless it has one or needs none.
 */
gbt_status gbti_utility_queue_open(gbti_context *context);
/* Under structure_lock. A port of the library's. */
gbt_status gbti_internal_port_open(gbti_context *context, const char *label, gbt_port **port);
/* Frees a port that is idle and no longer in the hub's slots. */
void gbti_port_free(gbt_port *port);
gbt_status gbti_port_drain(gbt_port *port);
/* Under structure_lock. A NULL `desc` makes a port of the library's. *out is set under the hub's lock. */
gbt_status gbti_port_open(gbti_context *context, const void *desc, const char *label, uint32_t timeout_ms,
                          gbt_port **out);
