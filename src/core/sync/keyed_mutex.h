#pragma once

#include "core/base/backend.h"

/* This function gives up the batch's keyed mutexes. Call it after the last work on the batch's views, and
 * before the batch's signals. */
gbt_status gbti_keyed_give(gbt_port *port, const gbti_batch *batch);
/* This function takes all of the batch's keyed mutexes that the port lacks, or takes none. */
gbt_status gbti_keyed_take(gbt_port *port, const gbti_batch *batch);
/* This function gives the batch's keyed mutexes up again if `status` is a failure, and passes `status` on. */
gbt_status gbti_keyed_undo(gbt_port *port, const gbti_batch *batch, gbt_status status);
