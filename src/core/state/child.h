#pragma once

#include "core/state/objects.h"

void gbti_children_stop(gbt_hub *hub);
/* Frees the destroyed hub children that are idle, unless another thread has structure_lock. */
void gbti_children_collect(gbt_hub *hub);
/* Under structure_lock. */
void gbti_children_free(gbt_hub *hub);
/* Under structure_lock. */
void gbti_children_leave_context(gbti_context *context);

/* An object that lives in a hub, such as a ring or a module. The hooks but `stop` are called under
 * structure_lock, so they discard what a driver has to free. */
struct gbti_hub_child {
    /* It has been destroyed, or the hub ends. */
    void (*free)(gbti_hub_child *self);
    /* Optional: the context's ports are idle, and it is about to close. */
    void (*context_closes)(gbti_hub_child *self, gbti_context *context);
    /* Optional: whether the devices are done with it, once it is destroyed. */
    bool (*is_idle)(gbti_hub_child *self);
    /* Optional: the hub is about to end, and its ports are idle. It may destroy fences, and nothing else. */
    void (*stop)(gbti_hub_child *self);
    gbti_node node;
};

/* Under structure_lock. */
void gbti_child_add(gbt_hub *hub, gbti_hub_child *child);
