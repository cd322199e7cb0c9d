#pragma once

#include "core/state/objects.h"

/* `port` waits for the fence's value, and the resource's next user is ordered after that wait. */
gbt_status gbti_outside_enter(gbt_port *port, gbt_resource handle, gbt_fence *fence, uint64_t value);
/* The port's later work follows every use of the resource so far. With no `port`, the CPU waits instead. */
gbt_status gbti_outside_leave(gbt_hub *hub, gbt_port *port, gbt_resource handle);
/* This function imports a read-only resource. `port` must be able to use it, and other ports may use it. */
gbt_status gbti_outside_import(gbt_port *port, const gbt_resource_import_desc *desc, gbt_resource *handle);
