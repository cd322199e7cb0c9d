/* Finds the resources that a graph's pointers lie in, and joins them with the uses that the caller states. */
#include "graph/captured_graph.h"

#include <stdlib.h>

#include "core/job/alias.h"
#include "core/state/resource.h"

static gbt_status check_stated(const gbt_graph *graph, const gbt_use *stated, uint32_t count) {
    if (count && !stated)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "`uses` is NULL, and has a count");
    for (uint32_t i = 0; i < count; i++)
        if (stated[i].access < GBT_READ || stated[i].access > GBT_DISCARD || stated[i].entry_state ||
            stated[i].exit_state || stated[i].reserved)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "uses[%u] must have a resource and a mode, and no more",
                             i);
    for (uint32_t i = 0; !count && i < graph->contents.node_count; i++) {
        char text[GBTI_GRAPH_REASON_SIZE];
        if (!graph->contents.nodes[i].hides_memory)
            continue;
        gbti_graph_node_explain(&graph->contents.nodes[i],
                                "the library cannot see what it uses; state its resources", text);
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s", text);
    }
    return GBT_OK;
}

/* Marks the pointers in the range, and tells whether there are any. */
static bool mark_pointers(gbti_graph_memory *memory, uint64_t start, uint64_t size) {
    uint32_t low = 0;
    for (uint32_t high = memory->pointers.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (memory->pointers.items[middle].address < start)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t at = low;
    for (; at < memory->pointers.count && memory->pointers.items[at].address - start < size; at++)
        memory->pointers.items[at].is_shared = true;
    return at > low;
}

/* The hub's stamp marks the resources that are listed already. */
static void add_use_locked(gbt_hub *hub, gbti_resource *resource, gbt_access access,
                           gbti_graph_memory *memory) {
    resource->stamp = hub->stamp;
    resource->references++;
    memory->uses[memory->use_count++] = (gbt_use){.resource = resource->handle, .access = access};
}

static gbt_status add_stated_locked(gbt_hub *hub, const gbt_use *stated, uint32_t count,
                                    gbti_graph_memory *memory) {
    for (uint32_t i = 0; i < count; i++) {
        gbti_resource *resource;
        GBTI_TRY(gbti_resource_find_locked(hub, NULL, stated[i].resource, &resource));
        if (resource->stamp == hub->stamp)
            return gbti_blame(GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the uses name it twice"), resource, NULL);
        add_use_locked(hub, resource, stated[i].access, memory);
    }
    return GBT_OK;
}

static gbt_status add_found_locked(gbti_context *context, gbti_graph_memory *memory) {
    gbt_hub *hub = context->hub;
    for (uint32_t i = 0; i < hub->table_size; i++) {
        gbti_resource *resource = hub->table[i].resource;
        gbti_view *view = resource && resource->references ? gbti_view_find(resource, context) : NULL;
        /* Between holds, a registered view keeps an address that may now be another resource's. */
        if (view && view->route == GBT_MEMORY_REGISTERED && !resource->holders)
            continue;
        bool is_used = false;
        for (gbti_view *plane = view; plane; plane = plane->next_plane) {
            uint64_t start, size;
            gbti_view_range_locked(plane, &start, &size);
            is_used |= mark_pointers(memory, start, size);
        }
        if (is_used && view->route == GBT_MEMORY_REGISTERED)
            return gbti_blame(gbti_expect_same_memory(view, view), resource, NULL);
        if (is_used && resource->stamp != hub->stamp)
            add_use_locked(hub, resource, resource->is_read_only ? GBT_READ : GBT_WRITE, memory);
    }
    return GBT_OK;
}

static gbt_status find_uses_locked(gbti_context *context, const gbt_use *stated, uint32_t count,
                                   gbti_graph_memory *memory) {
    gbt_hub *hub = context->hub;
    memory->uses = malloc(((size_t)hub->table_size + 1) * sizeof *memory->uses);
    if (!memory->uses)
        return GBTI_NO_MEMORY();
    hub->stamp++;
    GBTI_TRY(add_stated_locked(hub, stated, count, memory));
    GBTI_TRY(add_found_locked(context, memory));
    gbt_use *fitted = realloc(memory->uses, ((size_t)memory->use_count + 1) * sizeof *fitted);
    if (!fitted)
        return GBTI_NO_MEMORY();
    memory->uses = fitted;
    return GBT_OK;
}

static gbt_status fill_memory(gbt_graph *graph, const gbt_use *stated, uint32_t count,
                              gbti_graph_memory *memory) {
    gbti_context *context;
    GBTI_TRY(check_stated(graph, stated, count));
    GBTI_TRY(gbti_graph_context(graph, &context));
    GBTI_TRY(gbti_graph_find_pointers(context, graph, memory));
    gbti_mutex_lock(&graph->hub->lock);
    gbt_status status = find_uses_locked(context, stated, count, memory);
    gbti_mutex_unlock(&graph->hub->lock);
    for (uint32_t i = 0; i < memory->pointers.count; i++) {
        const gbti_graph_pointer *each = &memory->pointers.items[i];
        if (!each->is_shared && (!i || each->address != each[-1].address))
            memory->outside_addresses[memory->outside_count++] = each->address;
    }
    return status;
}

gbt_status gbti_graph_find_memory(gbt_graph *graph, const gbt_use *stated, uint32_t count,
                                  gbti_graph_memory *memory) {
    *memory = (gbti_graph_memory){0};
    gbt_status status = fill_memory(graph, stated, count, memory);
    if (status != GBT_OK)
        gbti_graph_memory_free(graph->hub, memory);
    return status;
}

void gbti_graph_memory_free(gbt_hub *hub, gbti_graph_memory *memory) {
    for (uint32_t i = 0; hub && i < memory->use_count; i++)
        gbt_resource_destroy(hub, memory->uses[i].resource);
    free(memory->pointers.items);
    free(memory->addresses);
    free(memory->uses);
    *memory = (gbti_graph_memory){0};
}
