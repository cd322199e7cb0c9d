/* Resources' handles and references. */
#include "core/core.h"

#include <stdlib.h>

/* A handle is a table index under a serial number that is unique in the process, so another hub's handle
 * is stale too. */
enum {
    INDEX_BITS = 22,
    MOST_RESOURCES = 1 << INDEX_BITS
};

static uint32_t index_of(gbt_resource handle) {
    return (uint32_t)(handle & (MOST_RESOURCES - 1));
}

gbt_status gbti_table_reserve(gbt_hub *hub) {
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

gbt_resource gbti_table_enter(gbt_hub *hub, gbti_resource *resource) {
    uint32_t index = hub->first_free - 1;
    hub->first_free = hub->table[index].next_free;
    hub->table[index].resource = resource;
    hub->counters.resources++;
    resource->references = 1;
    return resource->handle = gbti_next_serial() << INDEX_BITS | index;
}

gbt_status gbti_resource_find(gbt_hub *hub, const gbt_port *port, gbt_resource handle, gbti_resource **out) {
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

void gbti_resource_settle(gbt_hub *hub, gbti_resource *resource) {
    if (resource->references || resource->holders)
        return;
    hub->table[index_of(resource->handle)] = (gbti_table_entry){.next_free = hub->first_free};
    hub->first_free = index_of(resource->handle) + 1;
    hub->counters.retired--;
    if (resource->pool)
        gbti_pool_return(resource);
    gbti_retire(hub, resource);
}

void gbti_resource_unref(gbt_hub *hub, gbti_resource *resource) {
    if (--resource->references)
        return;
    hub->counters.resources--;
    hub->counters.retired++;
    gbti_resource_settle(hub, resource);
}

void gbti_resource_abort(gbt_hub *hub, gbti_resource *resource) {
    gbti_mutex_lock(&hub->lock);
    gbti_retire(hub, resource);
    gbti_mutex_unlock(&hub->lock);
}

gbt_status gbti_resources_visit(gbt_hub *hub, gbt_status (*visit)(gbti_resource *, void *), void *user) {
    for (gbti_node *node = hub->handleless.first; node; node = node->next)
        GBTI_TRY(visit(GBTI_OWNER(node, gbti_resource, handleless), user));
    for (uint32_t i = 0; i < hub->table_size; i++)
        if (hub->table[i].resource)
            GBTI_TRY(visit(hub->table[i].resource, user));
    return GBT_OK;
}

uint64_t gbti_resource_ports(const gbt_hub *hub, const gbti_resource *resource) {
    return resource->lists_ports ? resource->listed_ports : hub->user_slots;
}

gbt_status gbti_resource_expect_port(const gbti_resource *resource, const gbt_port *port) {
    if (gbti_resource_ports(port->hub, resource) & GBTI_PORT_BIT(port))
        return GBT_OK;
    return gbti_blame(GBTI_FAIL(GBT_ERROR_NOT_REGISTERED,
                                "it was made for other ports; add this one with gbt_resource_register"),
                      resource, port);
}

gbt_status gbt_resource_retain(gbt_hub *hub, gbt_resource resource) {
    GBTI_REQUIRE_HUB(hub);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find(hub, NULL, resource, &found);
    if (status == GBT_OK)
        found->references++;
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbt_resource_destroy(gbt_hub *hub, gbt_resource resource) {
    GBTI_REQUIRE_HUB(hub);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find(hub, NULL, resource, &found);
    if (status == GBT_OK)
        gbti_resource_unref(hub, found);
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK)
        gbti_collect(hub, GBTI_COLLECT_IN_CALL);
    return status;
}
