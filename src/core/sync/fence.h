#pragma once

#include "core/base/backend.h"

/* An exportable fence on a private device that shares timelines, and has its utility queue. Takes only
 * hub.lock. */
gbt_status gbti_fence_create_on(gbti_context *private_device, const char *label, gbt_fence **fence);
