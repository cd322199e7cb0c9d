#pragma once

#include "core/base/backend.h"

/* This function makes an exportable fence, and takes only hub.lock. The private device must share timelines
 * and have its utility queue. */
gbt_status gbti_fence_create_on(gbti_context *private_device, const char *label, gbt_fence **fence);
