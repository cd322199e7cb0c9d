#pragma once

#include "core/base/backend.h"

void gbti_reaper_stop(gbt_hub *hub);
/* If no thread can be started, the caller's own calls still collect. */
void gbti_reaper_start(gbt_hub *hub);
