#pragma once

#include "core/base/backend.h"

/* structure_lock must be held. `port` must be the last port of its context, and must hold nothing. */
gbt_status gbti_evacuate(gbt_port *port);
