/* Replicas, and each context's view of them: made once, then cached. */
#include "core/core.h"

#include <stdlib.h>
#include <string.h>

static void describe_view(gbti_view *view, gbti_context *context, gbti_resource *resource,
                          gbti_replica *replica, gbt_memory_route route) {
    *view = (gbti_view){.context = context,
                        .replica = replica,
                        .spec = &resource->spec,
                        .serial = gbti_next_serial(),
                        .route = route};
}

static void link_view(gbt_hub *hub, gbti_resource *resource, gbti_view *view) {
    view->next = resource->views;
    resource->views = view;
    hub->counters.views_created++;
}

/* A hub with no device yet gets one if the descriptor says that device ports will come. */
static gbt_status choose_allocator(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                                   gbti_context **allocator) {
    gbti_spec spec = resource->spec;
    if (resource->replicas)
        spec.later_apis = 0;
    if (spec.later_apis & ~GBT_API_BIT(GBT_API_HOST)) {
        gbt_device_info storage;
        gbti_device_choice choice = gbti_hub_device_choice(hub, NULL, &storage);
        gbt_status status = gbti_service_get(hub, &choice, allocator);
        if (!slots)
            GBTI_TRY(status);
    }
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_plan_allocator(hub, &spec, slots, allocator);
    gbti_mutex_unlock(&hub->lock);
    GBTI_TRY(status);
    GBTI_TRY(gbti_context_expect_current(*allocator));
    return gbti_worker_open(*allocator);
}

static gbt_status clear(gbti_resource *resource, gbti_replica *replica) {
    gbt_port *worker = replica->origin->context->worker;
    if (!worker) /* the host's memory comes zeroed */
        return GBT_OK;
    gbti_claim claim = {resource, replica, replica->origin, GBT_DISCARD, .exclusive = true};
    gbti_mutex_lock(&worker->worker_lock);
    gbt_status status = gbti_port_check(worker);
    if (status == GBT_OK)
        status = gbti_port_submitted(worker, worker->context->backend->clear(worker, claim.view));
    if (status == GBT_OK)
        status = gbti_handoff_give(worker, &claim);
    gbti_mutex_unlock(&worker->worker_lock);
    return status;
}

gbt_status gbti_replica_create(gbt_hub *hub, gbti_resource *resource, uint64_t slots) {
    gbti_context *allocator;
    GBTI_TRY(choose_allocator(hub, resource, slots, &allocator));
    gbti_replica *replica = calloc(1, sizeof *replica);
    if (!replica)
        return GBTI_NO_MEMORY();
    const gbti_backend *backend = allocator->backend;
    gbt_status status = backend->allocate(allocator, &resource->spec, &replica->allocation, &replica->origin);
    if (status == GBT_OK) {
        describe_view(replica->origin, allocator, resource, replica, GBT_MEMORY_SHARED);
        status = clear(resource, replica);
        if (status != GBT_OK)
            backend->view_destroy(replica->origin);
    }
    if (status != GBT_OK) {
        free(replica);
        return status;
    }

    gbti_mutex_lock(&hub->lock);
    gbti_replica **end = &resource->replicas;
    while (*end)
        end = &(*end)->next;
    *end = replica;
    link_view(hub, resource, replica->origin);
    hub->counters.bytes_allocated += replica->allocation.size;
    gbti_mutex_unlock(&hub->lock);
    gbti_log(hub, GBT_LOG_INFO, "%s allocated %llu bytes for '%s' on %s", gbt_api_name(backend->api),
             (unsigned long long)replica->allocation.size, resource->label, allocator->device.name);
    return GBT_OK;
}

gbti_replica *gbti_replica_current(const gbti_resource *resource) {
    gbti_replica *replica = resource->replicas;
    while (replica && replica->version != resource->version)
        replica = replica->next;
    return replica;
}

gbti_view *gbti_view_find(const gbti_resource *resource, const gbti_context *context) {
    gbti_view *view = resource->views;
    while (view && view->context != context)
        view = view->next;
    return view;
}

static gbt_status import(gbt_port *port, gbti_resource *resource, const gbti_reach *reach, gbti_view **view) {
    gbti_context *context = port->context;
    gbti_replica *replica = reach->replica;
    gbti_handle handle = {.kind = reach->handle_kind};
    if (context->gone)
        return gbti_port_check(port);
    GBTI_TRY(gbti_context_expect_current(context));
    if (handle.kind == GBTI_HANDLE_HOST_POINTER) {
        handle.pointer = replica->allocation.mapped;
    } else if (handle.kind) {
        GBTI_TRY(gbti_context_expect_current(replica->origin->context));
        GBTI_TRY(replica->origin->context->backend->export_memory(replica->origin, &handle));
    }
    GBTI_TRY(context->backend->import_memory(context, &resource->spec, replica ? &replica->allocation : NULL,
                                             &handle, view));
    describe_view(*view, context, resource, replica, reach->route);
    link_view(port->hub, resource, *view);
    gbti_log(port->hub, GBT_LOG_DEBUG, "'%s' reaches port '%s': %s", resource->label, port->label,
             gbt_memory_route_name(reach->route));
    return GBT_OK;
}

/* Makes a copy for this port, or new memory for a resource that lost its own. Called with no lock. */
static gbt_status add_replica(gbt_port *port, gbt_resource handle) {
    gbt_hub *hub = port->hub;
    gbti_resource *resource;
    gbti_reach reach = {0};
    gbti_mutex_lock(&hub->structure_lock); /* keeps the resource from being freed */
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find(hub, port, handle, &resource);
    if (status == GBT_OK)
        status = gbti_plan_reach(port, resource, &reach);
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK && reach.needs_replica) {
        bool for_all = !resource->replicas && gbti_replica_create(hub, resource, hub->user_slots) == GBT_OK;
        if (!for_all)
            status = gbti_blame(gbti_replica_create(hub, resource, GBTI_PORT_BIT(port)), resource, port);
    }
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}

typedef enum purpose {
    FOR_CONTENTS,
    FOR_MEMORY,
    FOR_REGISTERING
} purpose;

static gbt_status get_view(gbt_port *port, gbt_resource handle, purpose wanted, gbti_resource **resource,
                           gbti_view **view) {
    gbt_hub *hub = port->hub;
    for (;;) {
        GBTI_TRY(gbti_resource_find(hub, port, handle, resource));
        if (wanted != FOR_REGISTERING)
            GBTI_TRY(gbti_resource_expect_port(*resource, port));
        if (wanted == FOR_CONTENTS && !gbti_replica_current(*resource))
            return gbti_blame(
                GBTI_FAIL(GBT_ERROR_CONTENTS_LOST,
                          "its contents went with a port that was detached; acquire it with GBT_DISCARD"),
                *resource, port);
        *view = gbti_view_find(*resource, port->context);
        if (*view && (*resource)->replicas)
            return GBT_OK;
        gbti_reach reach;
        GBTI_TRY(gbti_blame(gbti_plan_reach(port, *resource, &reach), *resource, port));
        if (!reach.needs_replica)
            return gbti_blame(import(port, *resource, &reach, view), *resource, port);
        gbti_mutex_unlock(&hub->lock);
        gbt_status status = add_replica(port, handle);
        gbti_mutex_lock(&hub->lock);
        GBTI_TRY(status);
    }
}

gbt_status gbti_view_get(gbt_port *port, gbt_resource handle, bool needs_contents, gbti_resource **resource,
                         gbti_view **view) {
    return get_view(port, handle, needs_contents ? FOR_CONTENTS : FOR_MEMORY, resource, view);
}

gbt_status gbt_resource_register(gbt_port *port, gbt_resource resource) {
    GBTI_REQUIRE(port);
    gbti_resource *found;
    gbti_view *view;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = get_view(port, resource, FOR_REGISTERING, &found, &view);
    if (status == GBT_OK)
        found->listed_ports |= GBTI_PORT_BIT(port);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status check_accessor(const gbt_port *port, const gbti_resource *resource, const gbti_view *view,
                                 gbt_resource_kind kind, gbt_usage usage) {
    if (resource->spec.kind != kind)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the view asked for is a %s's",
                         kind == GBT_KIND_BUFFER ? "buffer" : "texture");
    if (usage & ~resource->spec.usage)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the view asked for needs GBT_USAGE_%s at creation",
                         usage == GBT_USAGE_STORAGE   ? "STORAGE"
                         : usage == GBT_USAGE_SAMPLED ? "SAMPLED"
                                                      : "HOST_VISIBLE");
    bool only_while_held = view->route == GBT_MEMORY_REGISTERED || port->context->backend->is_host;
    if (only_while_held && !(resource->holders & GBTI_PORT_BIT(port)))
        return GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "this view exists only while the port holds the resource");
    return GBT_OK;
}

void gbti_view_copy(gbt_port *port, gbt_api api, gbt_resource resource, gbt_resource_kind kind,
                    gbt_usage usage, void *copy, size_t size) {
    memset(copy, 0, size);
    if (gbti_port_expect(port, api) != GBT_OK)
        return;
    gbti_resource *found;
    gbti_view *view;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = get_view(port, resource, FOR_MEMORY, &found, &view);
    if (status == GBT_OK)
        status = gbti_blame(check_accessor(port, found, view, kind, usage), found, port);
    if (status == GBT_OK)
        memcpy(copy, view, size);
    gbti_mutex_unlock(&port->hub->lock);
}

bool gbti_view_reads_alone(const gbti_view *view) {
    return view->route == GBT_MEMORY_REGISTERED ||
           (view->spec->kind == GBT_KIND_TEXTURE && view->context->texture_reads_are_exclusive);
}

gbt_status gbti_view_expect_current(const gbti_view *view) {
    if (view->route == GBT_MEMORY_REGISTERED)
        GBTI_TRY(gbti_context_expect_current(view->replica->origin->context));
    return gbti_context_expect_current(view->context);
}

void gbti_view_unlink(gbti_resource *resource, gbti_view *view) {
    gbti_view **link = &resource->views;
    while (*link != view)
        link = &(*link)->next;
    *link = view->next;
    if (!view->replica || view->replica->origin != view)
        return;
    gbti_replica **replica = &resource->replicas;
    while (*replica != view->replica)
        replica = &(*replica)->next;
    *replica = view->replica->next;
}

void gbti_view_free(gbt_hub *hub, gbti_view *view) {
    gbti_replica *owned = view->replica && view->replica->origin == view ? view->replica : NULL;
    view->context->backend->view_destroy(view);
    if (!owned)
        return;
    gbti_mutex_lock(&hub->lock);
    hub->counters.bytes_allocated -= owned->allocation.size;
    gbti_mutex_unlock(&hub->lock);
    free(owned);
}
