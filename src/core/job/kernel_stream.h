#pragma once

#include "core/base/backend.h"

/* *sees tells whether CUDA lists the device and `hub`, which may be NULL, may use CUDA. The call fails only
 * for want of memory. */
gbt_status gbti_kernel_stream_sees(gbt_hub *hub, const gbt_device_info *device, bool *sees);
/* This function gives the CUDA backend, or fails with the reason why the hub cannot use CUDA. */
gbt_status gbti_kernel_stream_backend(gbt_hub *hub, const gbti_backend **backend);
/* structure_lock must be held. This function gives a CUDA context on `device`, or on the hub's device if
 * `device` is NULL. With `any`, the context may be the caller's. */
gbt_status gbti_kernel_context_get(gbt_hub *hub, const gbt_device_info *device, bool any,
                                   gbti_context **context);
/* This function gives the stream that runs what the port's own queue cannot. */
gbt_status gbti_kernel_stream_get(gbt_port *port, gbt_port **kernel_stream);
