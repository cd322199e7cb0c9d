#pragma once

#include "core/base/backend.h"

void gbti_garbage_add_resource_locked(gbt_hub *hub, gbti_resource *resource);
