#pragma once

#include "core/state/objects.h"

/* Whichever port uses the resource next does so after the fence's value, for which `port` waits. */
gbt_status gbti_outside_enter(gbt_port *port, gbt_resource handle, gbt_fence *fence, uint64_t value);
/* The port's later work follows every use of the resource so far. With NULL, the CPU waits for them. */
gbt_status gbti_outside_leave(gbt_hub *hub, gbt_port *port, gbt_resource handle);
/* An import that `port` has to be able to use, that other ports may, and that none may write. */
gbt_status gbti_outside_import(gbt_port *port, const gbt_resource_import_desc *desc, gbt_resource *handle);
