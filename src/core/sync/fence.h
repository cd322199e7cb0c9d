#pragma once

#include "core/base/backend.h"

/* An exportable fence on a service that shares timelines, and has its worker. Takes only hub.lock. */
gbt_status gbti_fence_create_on(gbti_context *service, const char *label, gbt_fence **fence);
