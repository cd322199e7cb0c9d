#pragma once

#include "core/base/backend.h"

/* This function gives at least `size` bytes, and does not keep the old contents. If memory runs out, it sets
 * the error and returns NULL. */
void *gbti_scratch_reserve(gbti_scratch *scratch, size_t size);
