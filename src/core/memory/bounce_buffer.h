#pragma once

#include "core/state/objects.h"

/* copy_lock must be held. This function finds or makes the resource's bounce buffer between two contexts. */
gbt_status gbti_bounce_buffer_get(gbti_resource *resource, gbti_context *a, gbti_context *b,
                                  gbti_bounce_buffer **out);
/* This function gives the room that a level of `size` bytes takes in a bounce buffer. */
uint64_t gbti_bounce_buffer_room(uint64_t size);
/* This function moves the bounce buffers that the context has pinned to the list at `taken`. */
void gbti_bounce_buffers_take_locked(gbti_resource *resource, const gbti_context *context,
                                     gbti_bounce_buffer **taken);
void gbti_bounce_buffers_free(gbti_bounce_buffer *bounce_buffer);
