#pragma once

#include "core/base/backend.h"

/* Locked. Gives the wait by which `consumer`, which has a gate, follows `producer`; false if it cannot. */
bool gbti_courier_post(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait);
/* Locked. Whether a queue waits at a gate that is yet to be opened. */
bool gbti_courier_holds_up(gbt_hub *hub);
/* Returns once the courier has no more to do with the carrier. */
void gbti_courier_forget(const gbt_port *carrier);
void gbti_courier_stop(gbt_hub *hub);
