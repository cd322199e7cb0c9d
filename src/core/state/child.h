#pragma once

#include "core/state/objects.h"

void gbti_tenants_stop(gbt_hub *hub);
/* Frees the destroyed tenants that are idle, unless another thread has structure_lock. */
void gbti_tenants_collect(gbt_hub *hub);
/* Under structure_lock. */
void gbti_tenants_free(gbt_hub *hub);
/* Under structure_lock. */
void gbti_tenants_leave_context(gbti_context *context);

/* An object of a service's that lives in a hub. The hooks but `stop` are called under structure_lock, so they
 * discard what a driver has to free. */
struct gbti_tenant {
    /* It has been destroyed, or the hub ends. */
    void (*free)(gbti_tenant *self);
    /* Optional: the context's ports are idle, and it is about to close. */
    void (*context_closes)(gbti_tenant *self, gbti_context *context);
    /* Optional: whether the devices are done with it, once it is destroyed. */
    bool (*is_idle)(gbti_tenant *self);
    /* Optional: the hub is about to end, and its ports are idle. It may destroy fences, and nothing else. */
    void (*stop)(gbti_tenant *self);
    gbti_node node;
};

/* Under structure_lock. */
void gbti_tenant_add(gbt_hub *hub, gbti_tenant *tenant);
