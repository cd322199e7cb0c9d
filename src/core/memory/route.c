/* This file finds the route between two ports for a resource or descriptor. Nothing is made or imported. */
#include <stdio.h>

#include "core/memory/create.h"
#include "core/memory/planner.h"
#include "core/memory/refresh.h"
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "core/sync/order.h"

typedef struct route_end {
    const gbt_port *port;
    gbti_reach reach;
    const char *twin_reason;
    gbti_replica draft; /* This is the copy that the port would get. */
} route_end;

static gbt_status find_end_locked(const gbt_port *port, const gbti_resource *resource, route_end *end) {
    GBTI_TRY(gbti_resource_expect_port_locked(resource, port));
    const gbti_view *view = gbti_view_find(resource, port->context);
    end->port = port;
    end->twin_reason = view && view->twin ? view->adoption->reason : NULL;
    if (view) {
        end->reach = (gbti_reach){.replica = view->replica, .route = view->route};
        return GBT_OK;
    }
    GBTI_TRY(gbti_blame(gbti_plan_reach_locked(port, resource, &end->reach), resource, port));
    if (!end->reach.needs_replica)
        return GBT_OK;
    end->reach = (gbti_reach){.replica = &end->draft, .route = GBT_MEMORY_SHARED};
    return gbti_blame(gbti_plan_replica_locked(port->hub, resource, GBTI_PORT_BIT(port), &end->draft),
                      resource, port);
}

static void explain_memory_locked(const route_end *source, const route_end *target,
                                  const gbti_resource *resource, gbt_route *route) {
    const route_end *ends[] = {target, source};
    for (size_t i = 0; i < 2 && !*route->memory_reason; i++) {
        const route_end *other = ends[1 - i];
        if (ends[i]->twin_reason)
            gbti_copy_text(route->memory_reason, sizeof route->memory_reason, ends[i]->twin_reason);
        else
            gbti_plan_explain_locked(ends[i]->port->context,
                                     other->reach.replica ? other->reach.replica : resource->replicas,
                                     route->memory_reason, sizeof route->memory_reason);
    }
}

static gbt_status find_route_locked(const gbt_port *from, const gbt_port *to, const gbti_resource *resource,
                                    gbt_route *route) {
    route_end source, target;
    GBTI_TRY(find_end_locked(from, resource, &source));
    GBTI_TRY(find_end_locked(to, resource, &target));
    if (source.reach.replica == &source.draft && target.reach.replica == &target.draft &&
        source.draft.allocator == target.draft.allocator)
        target.reach.replica = &source.draft; /* The first port to come makes the copy for both. */

    if (source.reach.replica && source.reach.replica == target.reach.replica) {
        route->memory = source.reach.route > target.reach.route ? source.reach.route : target.reach.route;
        route->sync =
            gbti_order_route(from, to, source.reach.replica, route->sync_reason, sizeof route->sync_reason);
    } else if (source.reach.replica && target.reach.replica) {
        gbti_refresh_route_locked(from, &source.reach, to, &target.reach, route);
    } else if (resource->replicas->allocations->copy_reason) {
        return gbti_blame(GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the host cannot copy it both ways, as %s",
                                    resource->replicas->allocations->copy_reason),
                          resource, NULL);
    } else {
        route->memory = GBT_MEMORY_HOST_COPY;
        route->sync = GBT_SYNC_HOST;
        snprintf(route->sync_reason, sizeof route->sync_reason, "the CPU makes the copy");
    }
    if (route->memory != GBT_MEMORY_SHARED)
        explain_memory_locked(&source, &target, resource, route);
    return GBT_OK;
}

static gbt_status route_of_resource_locked(const gbt_port *from, const gbt_port *to, gbt_resource handle,
                                           gbt_route *route) {
    gbti_resource *resource;
    GBTI_TRY(gbti_resource_find_locked(from->hub, NULL, handle, &resource));
    if (!resource->replicas)
        return gbti_blame(GBTI_FAIL(GBT_ERROR_CONTENTS_LOST, "its memory went with a port that was detached"),
                          resource, NULL);
    return find_route_locked(from, to, resource, route);
}

static gbt_status route_of_draft_locked(const gbt_port *from, const gbt_port *to, const gbti_resource *draft,
                                        gbt_route *route) {
    gbti_resource resource = *draft;
    gbti_replica first;
    GBTI_TRY(gbti_blame(
        gbti_plan_replica_locked(from->hub, draft, gbti_resource_ports_locked(from->hub, draft), &first),
        draft, NULL));
    resource.replicas = &first;
    return find_route_locked(from, to, &resource, route);
}

/* The route is for `draft` if that is given, and otherwise for `handle`. */
static gbt_status answer(const gbt_port *from, const gbt_port *to, gbt_resource handle,
                         const gbti_resource *draft, gbt_route *route) {
    if (from->hub != to->hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "ports '%s' and '%s' belong to different hubs", from->label,
                         to->label);
    gbt_route value = {0};
    gbti_mutex_lock(&from->hub->lock);
    gbt_status status = draft ? route_of_draft_locked(from, to, draft, &value)
                              : route_of_resource_locked(from, to, handle, &value);
    gbti_mutex_unlock(&from->hub->lock);
    GBTI_TRY(status);
    return gbti_desc_write(route, &value, sizeof value, "gbt_route");
}

/* This is a macro so that the error names the public function and its argument. */
#define REQUIRE_ALL(from, to, route) \
    GBTI_REQUIRE_IN_HUB(from);       \
    GBTI_REQUIRE(to);                \
    GBTI_REQUIRE(route)

gbt_status gbt_resource_get_route(gbt_port *from, gbt_port *to, gbt_resource resource, gbt_route *route) {
    REQUIRE_ALL(from, to, route);
    return answer(from, to, resource, NULL, route);
}

gbt_status gbt_buffer_query(gbt_port *from, gbt_port *to, const gbt_buffer_desc *desc, gbt_route *route) {
    REQUIRE_ALL(from, to, route);
    GBTI_REQUIRE(desc);
    gbti_resource draft;
    GBTI_TRY(gbti_draft_buffer(from->hub, desc, &draft));
    return answer(from, to, 0, &draft, route);
}

gbt_status gbt_texture_query(gbt_port *from, gbt_port *to, const gbt_texture_desc *desc, gbt_route *route) {
    REQUIRE_ALL(from, to, route);
    GBTI_REQUIRE(desc);
    gbti_resource draft;
    GBTI_TRY(gbti_draft_texture(from->hub, desc, &draft));
    return answer(from, to, 0, &draft, route);
}
