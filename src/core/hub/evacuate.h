#pragma once

#include "core/base/backend.h"

/* Under structure_lock, for the last port of a context, which holds nothing. */
gbt_status gbti_evacuate(gbt_port *port);
