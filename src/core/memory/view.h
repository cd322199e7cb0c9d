#pragma once

#include "core/memory/planner.h"

/* `handle->kind` is given. */
gbt_status gbti_replica_export(const gbti_replica *replica, uint32_t plane, gbti_handle *handle);
/* Makes a view of every plane, by handles of that kind. */
gbt_status gbti_view_import_locked(gbti_context *context, gbti_replica *replica, uint32_t kind,
                                   gbt_memory_route route, gbti_view **view);
void gbti_view_link_locked(gbt_hub *hub, gbti_resource *resource, gbti_view *view);
/* For a context that has none. */
gbt_status gbti_view_make_locked(gbt_port *port, gbti_resource *resource, const gbti_reach *reach,
                                 gbti_view **view);
/* Whether a read through the view counts as a write. */
bool gbti_view_reads_alone(const gbti_view *view);
/* Whether this thread may map or destroy the view. */
gbt_status gbti_view_expect_current(const gbti_view *view);
/* Destroys a view that is off its resource's list and, if it is the allocator's, frees the replica. */
void gbti_view_free(gbt_hub *hub, gbti_view *view);
/* Takes a view, and the replica if the view is the allocator's, off the resource's lists and the hub's maps.
 */
void gbti_view_unlink_locked(gbti_resource *resource, gbti_view *view);
