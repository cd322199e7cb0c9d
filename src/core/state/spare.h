#pragma once

#include "core/state/objects.h"

/* Locked. Makes a spare of a resource that was taken, and has lost its handle. */
void gbti_pool_return(gbti_resource *resource);
/* Locked. */
void gbti_pool_note_idle(gbti_resource *spare);
/* Locked. Makes an ordinary resource of one that was taken, if it was. */
void gbti_pool_forget(gbti_resource *resource);
/* Equal for spares that might stand for each other. */
uint64_t gbti_spare_key(const gbti_spec *spec);
/* Locked. */
void gbti_pool_free_if_unused(gbt_pool *pool);
