#pragma once

#include <gpubaton/share.h>

#include "core/base/backend.h"

/* This function consumes the handle, which must name a timeline on the port's device. */
gbt_status gbti_fence_adopt(gbt_port *port, gbti_os_handle handle, const char *label, gbt_fence **fence);
/* This function is like gbt_fence_export, for a peer that the caller watches by its own means. */
gbt_status gbti_fence_export_unwatched(gbt_fence *fence, gbt_shared_fence *description,
                                       gbt_os_handle *handle);
