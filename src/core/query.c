/* Questions about a resource. None of them changes anything. */
#include "core/core.h"

#include <stdio.h>

static gbt_resource_info describe(const gbti_resource *resource) {
    const gbti_spec *spec = &resource->spec;
    const gbti_replica *first = resource->replicas;
    gbt_resource_info info = {
        .kind = spec->kind,
        .size = spec->size,
        .allocation_size = first ? first->allocation.size : 0,
        .stride = spec->stride,
        .format = spec->format ? spec->format->id : GBT_FORMAT_NONE,
        .width = spec->width,
        .height = spec->height,
        .usage = spec->usage,
        .flags = spec->flags,
        .allocator = first ? first->origin->context->backend->api : GBT_API_NONE,
        .later_apis = spec->later_apis,
    };
    gbti_copy_text(info.label, sizeof info.label, resource->label);
    return info;
}

gbt_status gbt_resource_get_info(gbt_hub *hub, gbt_resource resource, gbt_resource_info *info) {
    GBTI_REQUIRE(hub);
    GBTI_REQUIRE(info);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find(hub, NULL, resource, &found);
    if (status == GBT_OK) {
        gbt_resource_info value = describe(found);
        status = gbti_desc_write(info, &value, sizeof value, "gbt_resource_info");
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbt_resource_get_holders(gbt_hub *hub, gbt_resource resource, gbt_holder *holders,
                                    uint32_t capacity, uint32_t *count) {
    GBTI_REQUIRE(count);
    *count = 0;
    GBTI_REQUIRE(hub);
    if (capacity)
        GBTI_REQUIRE(holders);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find(hub, NULL, resource, &found);
    GBTI_EACH_SLOT (slot, status == GBT_OK ? found->holders : 0) {
        if (*count < capacity)
            holders[*count] = (gbt_holder){.port = hub->ports[slot], .access = found->access};
        ++*count;
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

static gbt_status reach_of(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach) {
    GBTI_TRY(gbti_resource_expect_port(resource, port));
    const gbti_view *view = gbti_view_find(resource, port->context);
    if (!view)
        return gbti_blame(gbti_plan_reach(port, resource, reach), resource, port);
    *reach = (gbti_reach){.replica = view->replica, .route = view->route};
    return GBT_OK;
}

static gbt_status find_route(const gbt_port *from, const gbt_port *to, gbt_resource handle,
                             gbt_route *route) {
    gbti_resource *resource;
    gbti_reach source, target;
    GBTI_TRY(gbti_resource_find(from->hub, NULL, handle, &resource));
    if (!resource->replicas)
        return gbti_blame(GBTI_FAIL(GBT_ERROR_CONTENTS_LOST, "its memory went with a port that was detached"),
                          resource, NULL);
    GBTI_TRY(reach_of(from, resource, &source));
    GBTI_TRY(reach_of(to, resource, &target));

    bool one_replica = source.replica && source.replica == target.replica;
    route->memory = !one_replica                  ? GBT_MEMORY_HOST_COPY
                    : source.route > target.route ? source.route
                                                  : target.route;
    if (route->memory != GBT_MEMORY_SHARED) {
        const gbti_replica *first = one_replica ? source.replica : resource->replicas;
        gbti_plan_explain(to->context, first, route->memory_reason, sizeof route->memory_reason);
        if (!*route->memory_reason)
            gbti_plan_explain(from->context, first, route->memory_reason, sizeof route->memory_reason);
    }
    if (one_replica) {
        route->sync =
            gbti_order_route(from, to, source.replica, route->sync_reason, sizeof route->sync_reason);
    } else {
        route->sync = GBT_SYNC_HOST;
        snprintf(route->sync_reason, sizeof route->sync_reason, "the CPU makes the copy");
    }
    return GBT_OK;
}

gbt_status gbt_resource_get_route(gbt_port *from, gbt_port *to, gbt_resource resource, gbt_route *route) {
    GBTI_REQUIRE(from);
    GBTI_REQUIRE(to);
    GBTI_REQUIRE(route);
    if (from->hub != to->hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "ports '%s' and '%s' belong to different hubs", from->label,
                         to->label);
    gbt_route value = {0};
    gbti_mutex_lock(&from->hub->lock);
    gbt_status status = find_route(from, to, resource, &value);
    gbti_mutex_unlock(&from->hub->lock);
    GBTI_TRY(status);
    return gbti_desc_write(route, &value, sizeof value, "gbt_route");
}
