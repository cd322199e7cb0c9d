#pragma once

#include "core/base/backend.h"

/* Under structure_lock, for a new context that has a private device. Notes what its driver refuses. */
void gbti_context_try_imports(gbti_context *context);
