#pragma once

#include "core/base/backend.h"

/* Whether CUDA lists the device, and `hub`, which may be NULL, may use it. Fails only for want of memory. */
gbt_status gbti_kernel_stream_sees(gbt_hub *hub, const gbt_device_info *device, bool *sees);
/* The backend that is CUDA itself, or the reason why the hub cannot use it. */
gbt_status gbti_kernel_stream_backend(gbt_hub *hub, const gbti_backend **backend);
/* Under structure_lock. A context of it on the hub's device, or on `device`: with `any`, maybe the caller's.
 */
gbt_status gbti_kernel_context_get(gbt_hub *hub, const gbt_device_info *device, bool any,
                                   gbti_context **context);
/* The stream that runs what the port's own queue cannot. */
gbt_status gbti_kernel_stream_get(gbt_port *port, gbt_port **kernel_stream);
