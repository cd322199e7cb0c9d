#pragma once

#include "core/base/backend.h"

/* Under structure_lock. Makes room for one more resource. */
gbt_status gbti_table_reserve_locked(gbt_hub *hub);
/* Under structure_lock. Gives the resource a handle and one reference. */
gbt_resource gbti_table_enter_locked(gbt_hub *hub, gbti_resource *resource);
/* A destroyed resource is found only for a `port` that holds it; `port` may be NULL. */
gbt_status gbti_resource_find_locked(gbt_hub *hub, const gbt_port *port, gbt_resource handle,
                                     gbti_resource **out);
/* Under structure_lock. Calls `visit` for live, spare and retired resources, until it fails. */
gbt_status gbti_resources_visit_locked(gbt_hub *hub, gbt_status (*visit)(gbti_resource *, void *),
                                       void *user);
/* The ports that a resource's memory is planned for. */
uint64_t gbti_resource_ports_locked(const gbt_hub *hub, const gbti_resource *resource);
gbt_status gbti_resource_expect_port_locked(const gbti_resource *resource, const gbt_port *port);
/* Names the resource and the port, which may be NULL, in the current error. */
void gbti_error_name(const gbti_resource *resource, const gbt_port *port);

/* Calls gbti_error_name if `status` is a failure, and passes `status` on. */
static inline gbt_status gbti_blame(gbt_status status, const gbti_resource *resource, const gbt_port *port) {
    if (status != GBT_OK)
        gbti_error_name(resource, port);
    return status;
}

/* The replica that `allocator` would make, with no memory. */
void gbti_replica_draft(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec);
/* The replica that has the contents; NULL if they are lost. */
gbti_replica *gbti_replica_current_locked(const gbti_resource *resource);
/* Fills the core's fields of a view that a backend made. */
void gbti_view_describe(gbti_view *view, gbti_context *context, gbti_replica *replica, uint32_t plane,
                        gbt_memory_route route);
gbti_view *gbti_view_find(const gbti_resource *resource, const gbti_context *context);
/* Lets go of the lock while it waits. A hold that the caller never took is to be no conflict. */
gbt_status gbti_find_after_evacuation_locked(const gbt_port *port, gbt_resource handle,
                                             gbti_resource **resource);
/* Makes the resource's handle stale. */
void gbti_table_remove_locked(gbt_hub *hub, const gbti_resource *resource);
