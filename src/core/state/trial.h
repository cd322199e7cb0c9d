#pragma once

#include "core/base/backend.h"

/* structure_lock must be held. This function notes which imports the driver refuses. The context must be new
 * and have a private device. */
void gbti_context_try_imports(gbti_context *context);
