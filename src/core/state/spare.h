#pragma once

#include "core/state/objects.h"

/* Makes a spare of a resource that was taken, and has lost its handle. */
void gbti_pool_return_locked(gbti_resource *resource);
void gbti_pool_note_idle_locked(gbti_resource *spare);
/* Makes an ordinary resource of one that was taken, if it was. */
void gbti_pool_forget_locked(gbti_resource *resource);
/* Equal for spares that might stand for each other. */
uint64_t gbti_spare_key(const gbti_spec *spec);
void gbti_pool_free_if_unused_locked(gbt_pool *pool);
