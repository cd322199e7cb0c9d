#pragma once

#include "core/state/objects.h"

void gbti_children_stop(gbt_hub *hub);
/* This function frees the destroyed children that are idle, unless another thread holds structure_lock. */
void gbti_children_collect(gbt_hub *hub);
/* structure_lock must be held. */
void gbti_children_free(gbt_hub *hub);
/* structure_lock must be held. */
void gbti_children_leave_context(gbti_context *context);

/* A child is an object that lives in a hub, such as a ring or a module. Every hook but `stop` runs under
 * structure_lock, so the hooks pass whatever a driver has to free to gbti_discard. */
struct gbti_hub_child {
    /* This hook runs when the child has been destroyed, or when the hub ends. */
    void (*free)(gbti_hub_child *self);
    /* This optional hook runs when the context's ports are idle and the context is about to close. */
    void (*context_closes)(gbti_hub_child *self, gbti_context *context);
    /* This optional hook tells whether the devices are done with a destroyed child. */
    bool (*is_idle)(gbti_hub_child *self);
    /* This optional hook runs when the hub is about to end and its ports are idle. The hook may destroy
     * fences, and nothing else. */
    void (*stop)(gbti_hub_child *self);
    gbti_node node;
};

/* structure_lock must be held. */
void gbti_child_add(gbt_hub *hub, gbti_hub_child *child);
