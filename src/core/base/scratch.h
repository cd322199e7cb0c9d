#pragma once

#include "core/base/backend.h"

/* At least `size` bytes; the old contents are not kept. NULL if memory ran out, with the error set. */
void *gbti_scratch_reserve(gbti_scratch *scratch, size_t size);
