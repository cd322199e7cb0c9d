#pragma once

#include "core/base/backend.h"

/* structure_lock must be held. This function makes room for one more resource. */
gbt_status gbti_table_reserve_locked(gbt_hub *hub);
/* structure_lock must be held. This function gives the resource a handle and one reference. */
gbt_resource gbti_table_enter_locked(gbt_hub *hub, gbti_resource *resource);
/* A destroyed resource is found only for a `port` that holds it. `port` may be NULL. */
gbt_status gbti_resource_find_locked(gbt_hub *hub, const gbt_port *port, gbt_resource handle,
                                     gbti_resource **out);
gbt_status gbti_resource_get_spec(const gbt_port *port, gbt_resource handle, gbti_spec *spec);
/* structure_lock must be held. `visit` is called for live, spare and retired resources, until it fails. */
gbt_status gbti_resources_visit_locked(gbt_hub *hub, gbt_status (*visit)(gbti_resource *, void *),
                                       void *user);
/* This function gives the ports that may use the resource, for which its memory is planned. */
uint64_t gbti_resource_ports_locked(const gbt_hub *hub, const gbti_resource *resource);
gbt_status gbti_resource_expect_port_locked(const gbti_resource *resource, const gbt_port *port);
/* This function names the resource and the port, which may be NULL, in the current error. */
void gbti_error_name(const gbti_resource *resource, const gbt_port *port);

/* This function calls gbti_error_name if `status` is a failure, and returns `status`. */
static inline gbt_status gbti_blame(gbt_status status, const gbti_resource *resource, const gbt_port *port) {
    if (status != GBT_OK)
        gbti_error_name(resource, port);
    return status;
}

/* This function describes the replica that `allocator` would make, and allocates nothing. */
void gbti_replica_draft(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec);
/* This function gives a replica that has the contents, or NULL if the contents are lost. */
gbti_replica *gbti_replica_current_locked(const gbti_resource *resource);
/* This function fills the core's fields of a view that a backend made. */
void gbti_view_describe(gbti_view *view, gbti_context *context, gbti_replica *replica, uint32_t plane,
                        gbt_memory_route route);
gbti_view *gbti_view_find(const gbti_resource *resource, const gbti_context *context);
/* This function finds the resource, and waits while a detach is saving its contents. The caller never took
 * that hold, so the hold should cause no conflict. hub.lock is dropped during the wait. */
gbt_status gbti_find_after_evacuation_locked(const gbt_port *port, gbt_resource handle,
                                             gbti_resource **resource);
/* This function makes the resource's handle stale. */
void gbti_table_remove_locked(gbt_hub *hub, const gbti_resource *resource);
