#pragma once

#include "core/base/backend.h"

/* Locked. */
void gbti_garbage_add_resource(gbt_hub *hub, gbti_resource *resource);
