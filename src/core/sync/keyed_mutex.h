#pragma once

#include "core/base/backend.h"

/* Gives up the batch's keyed mutexes: after the last work on its views, and before its signals. */
gbt_status gbti_keyed_give(gbt_port *port, const gbti_batch *batch);
/* Takes those of the batch's keyed mutexes that the port lacks: all, or none. */
gbt_status gbti_keyed_take(gbt_port *port, const gbti_batch *batch);
/* Gives those mutexes up again if `status` is a failure; passes it on. */
gbt_status gbti_keyed_undo(gbt_port *port, const gbti_batch *batch, gbt_status status);
