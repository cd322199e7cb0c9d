#pragma once

#include "core/state/objects.h"

/* Under copy_lock. Finds or makes the resource's shuttle between two contexts. */
gbt_status gbti_shuttle_get(gbti_resource *resource, gbti_context *a, gbti_context *b, gbti_shuttle **out);
/* The room that a level of that size takes in a shuttle. */
uint64_t gbti_shuttle_room(uint64_t size);
/* Locked. Moves those that the context has pinned to the list at `taken`. */
void gbti_shuttles_take(gbti_resource *resource, const gbti_context *context, gbti_shuttle **taken);
void gbti_shuttles_free(gbti_shuttle *shuttle);
