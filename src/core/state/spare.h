#pragma once

#include "core/state/objects.h"

/* This function turns a resource that was taken from a pool, and has lost its handle, into a spare. */
void gbti_pool_return_locked(gbti_resource *resource);
void gbti_pool_note_idle_locked(gbti_resource *spare);
/* If the resource was taken from a pool, this function turns it into an ordinary resource. */
void gbti_pool_forget_locked(gbti_resource *resource);
/* Spares that might replace each other have the same key. */
uint64_t gbti_spare_key(const gbti_spec *spec);
void gbti_pool_free_if_unused_locked(gbt_pool *pool);
