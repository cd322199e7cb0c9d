/* This file keeps the table of resources, and finds a resource's replicas and views. */
#include "core/state/resource.h"

#include <stdlib.h>

#include "core/state/log.h"
#include "core/state/objects.h"

/* A handle's low bits are a table index. Its high bits are a serial number that is unique in the process, so
 * another hub's handle is stale too. */
enum {
    INDEX_BITS = 22,
    MOST_RESOURCES = 1 << INDEX_BITS
};

static uint32_t index_of(gbt_resource handle) {
    return (uint32_t)(handle & (MOST_RESOURCES - 1));
}

gbt_status gbti_table_reserve_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    GBTI_ASSERT_HELD(&hub->lock);
    if (hub->first_free)
        return GBT_OK;
    if (hub->table_size == MOST_RESOURCES)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "a hub has at most %d resources", MOST_RESOURCES);
    uint32_t size = hub->table_size ? hub->table_size * 2 : 64;
    gbti_table_entry *table = realloc(hub->table, size * sizeof *table);
    if (!table)
        return GBTI_NO_MEMORY();
    for (uint32_t i = hub->table_size; i < size; i++)
        table[i] = (gbti_table_entry){.next_free = i + 1 < size ? i + 2 : 0};
    hub->first_free = hub->table_size + 1;
    hub->table = table;
    hub->table_size = size;
    return GBT_OK;
}

gbt_resource gbti_table_enter_locked(gbt_hub *hub, gbti_resource *resource) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    GBTI_ASSERT_HELD(&hub->lock);
    GBTI_ASSERT(hub->first_free);
    uint32_t index = hub->first_free - 1;
    hub->first_free = hub->table[index].next_free;
    hub->table[index].resource = resource;
    hub->counters.resources++;
    resource->references = 1;
    return resource->handle = gbti_next_serial() << INDEX_BITS | index;
}

void gbti_table_remove_locked(gbt_hub *hub, const gbti_resource *resource) {
    GBTI_ASSERT_HELD(&hub->lock);
    GBTI_ASSERT(hub->table[index_of(resource->handle)].resource == resource);
    hub->table[index_of(resource->handle)] = (gbti_table_entry){.next_free = hub->first_free};
    hub->first_free = index_of(resource->handle) + 1;
}

gbt_status gbti_resource_find_locked(gbt_hub *hub, const gbt_port *port, gbt_resource handle,
                                     gbti_resource **out) {
    GBTI_ASSERT_HELD(&hub->lock);
    if (!handle)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the resource is 0, which no resource ever is");
    gbti_resource *resource =
        index_of(handle) < hub->table_size ? hub->table[index_of(handle)].resource : NULL;
    if (!resource || resource->handle != handle) {
        gbti_error_set(GBT_ERROR_STALE_HANDLE, GBT_API_NONE, 0,
                       "resource 0x%llx was destroyed, or is not this hub's", (unsigned long long)handle);
        gbti_error_set_resource(handle);
        return GBT_ERROR_STALE_HANDLE;
    }
    *out = resource;
    if (!resource->references && !(port && resource->holders & GBTI_PORT_BIT(port)))
        return gbti_blame(GBTI_FAIL(GBT_ERROR_STALE_HANDLE, "it was destroyed"), resource, port);
    return GBT_OK;
}

void gbti_error_name(const gbti_resource *resource, const gbt_port *port) {
    const char *kind = resource->spec.kind == GBT_KIND_BUFFER ? "buffer" : "texture";
    if (port)
        gbti_error_prefix("%s '%s' on port '%s': ", kind, resource->label, port->label);
    else
        gbti_error_prefix("%s '%s': ", kind, resource->label);
    gbti_error_set_resource(resource->handle);
}

gbt_status gbti_resource_get_spec(const gbt_port *port, gbt_resource handle, gbti_spec *spec) {
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_resource_find_locked(port->hub, port, handle, &resource);
    if (status == GBT_OK)
        *spec = resource->spec;
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

gbt_status gbti_resources_visit_locked(gbt_hub *hub, gbt_status (*visit)(gbti_resource *, void *),
                                       void *user) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    GBTI_ASSERT_HELD(&hub->lock);
    for (gbti_node *node = hub->handleless.first; node; node = node->next)
        GBTI_TRY(visit(GBTI_OWNER(node, gbti_resource, handleless), user));
    for (uint32_t i = 0; i < hub->table_size; i++)
        if (hub->table[i].resource)
            GBTI_TRY(visit(hub->table[i].resource, user));
    return GBT_OK;
}

uint64_t gbti_resource_ports_locked(const gbt_hub *hub, const gbti_resource *resource) {
    GBTI_ASSERT_HELD(&hub->lock);
    return resource->lists_ports ? resource->listed_ports : hub->user_slots;
}

gbt_status gbti_resource_expect_port_locked(const gbti_resource *resource, const gbt_port *port) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    if (gbti_resource_ports_locked(port->hub, resource) & GBTI_PORT_BIT(port))
        return GBT_OK;
    return gbti_blame(GBTI_FAIL(GBT_ERROR_NOT_REGISTERED,
                                "it was made for other ports; add this one with gbt_resource_register"),
                      resource, port);
}

void gbti_replica_draft(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec) {
    bool is_host = allocator->caps.is_host;
    uint32_t lacking = (is_host || spec->usage & GBT_USAGE_HOST_VISIBLE ? 0 : GBTI_HANDLE_HOST_POINTER) |
                       (is_host || !spec->format || gbti_spec_is_linear(spec) ? 0 : GBTI_HANDLE_CPU_MEMORY);
    *draft = (gbti_replica){.allocator = allocator,
                            .owner = allocator,
                            .exports = allocator->caps.exports & ~lacking,
                            .plane_count = gbti_spec_plane_count(spec)};
    for (uint32_t plane = 0; plane < draft->plane_count; plane++) {
        draft->specs[plane] = gbti_spec_plane(spec, plane);
        draft->allocations[plane].os_memory = allocator->allocates_as;
    }
}

gbti_replica *gbti_replica_current_locked(const gbti_resource *resource) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    gbti_replica *replica = resource->replicas;
    while (replica && replica->version != resource->version)
        replica = replica->next;
    return replica;
}

void gbti_view_describe(gbti_view *view, gbti_context *context, gbti_replica *replica, uint32_t plane,
                        gbt_memory_route route) {
    *view = (gbti_view){.context = context,
                        .replica = replica,
                        .spec = replica ? &replica->specs[plane] : NULL,
                        .allocation = replica ? &replica->allocations[plane] : NULL,
                        .serial = gbti_next_serial(),
                        .route = route};
}

gbti_view *gbti_view_find(const gbti_resource *resource, const gbti_context *context) {
    gbti_view *view = resource->views;
    while (view && view->context != context)
        view = view->next;
    return view;
}

gbt_status gbti_find_after_evacuation_locked(const gbt_port *port, gbt_resource handle,
                                             gbti_resource **resource) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_hub *hub = port->hub;
    for (uint64_t start = 0;;) {
        GBTI_TRY(gbti_resource_find_locked(hub, port, handle, resource));
        if (!(*resource)->is_being_saved)
            return GBT_OK;
        if (!start)
            gbti_count_host_wait(hub);
        start = start ? start : gbti_now_ns();
        if (gbti_now_ns() - start >= port->timeout_ns)
            return GBT_OK;
        gbti_mutex_unlock(&hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&hub->lock);
    }
}
