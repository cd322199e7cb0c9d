/* Finds the pointers among the nodes' parameters. The parameters have no types, so any eight bytes count that
 * hold an address of CUDA's. A pointer that is missed would fault inline, while a false one costs only speed.
 */
#include "graph/captured_graph.h"

#include <stdlib.h>

#include "core/base/rows.h"

enum {
    /* CUDA's allocations start at multiples of this. */
    GRANULE = 2 << 20,
    /* A kernel may be given its array's address less an offset, such as a convolution's padding. */
    MOST_BIAS = 1 << 20
};

typedef struct finder {
    gbti_context *context;
    const gbti_graph_contents *contents;
    gbti_graph_pointers *found;
} finder;

gbt_status gbti_graph_pointers_add(gbti_graph_pointers *list, gbti_graph_pointer pointer) {
    if (list->count == list->capacity) {
        uint32_t capacity = 2 * list->capacity + 64;
        gbti_graph_pointer *grown = realloc(list->items, capacity * sizeof *grown);
        if (!grown)
            return GBTI_NO_MEMORY();
        list->items = grown;
        list->capacity = capacity;
    }
    list->items[list->count++] = pointer;
    return GBT_OK;
}

/* An array can go on through every mapping that follows in the same reserved range. */
static gbt_status add_mappings(finder *self, gbti_graph_pointer pointer, bool *is_mapped) {
    *is_mapped = false;
    for (gbti_address_range mapping;; pointer.address = mapping.end) {
        GBTI_TRY(
            self->context->backend->kernel_runtime->find_mapping(self->context, pointer.address, &mapping));
        if (mapping.end <= pointer.address)
            return GBT_OK;
        *is_mapped = true;
        GBTI_TRY(gbti_graph_pointers_add(self->found, pointer));
        if (mapping.end >= mapping.reserved_end)
            return GBT_OK;
    }
}

static gbt_status consider(finder *self, gbti_graph_pointer pointer, bool is_certain) {
    bool is_mapped;
    GBTI_TRY(add_mappings(self, pointer, &is_mapped));
    if (is_mapped)
        return GBT_OK;
    if (is_certain || (self->contents->reaches_host_memory && gbti_address_is_readable(pointer.address)))
        return gbti_graph_pointers_add(self->found, pointer);
    uint64_t bias = -pointer.address % GRANULE;
    pointer.address += bias;
    return bias && bias <= MOST_BIAS ? add_mappings(self, pointer, &is_mapped) : GBT_OK;
}

static gbt_status search_node(finder *self, uint32_t index) {
    const gbti_launch *launch = &self->contents->nodes[index].launch;
    gbti_bytes parameters = {launch->parameters, launch->parameter_size};
    if (!launch->function) /* Only the first two fields of a fill or a copy are pointers. */
        parameters = slice(parameters, 0, offsetof(gbti_rows, to_pitch));
    for (uint32_t at = 0; has(parameters, at, sizeof(uint64_t)); at += launch->function ? 4 : 8) {
        uint64_t word = number(parameters, at, sizeof word);
        bool is_certain = word && !launch->function && !self->contents->nodes[index].hides_memory;
        if (is_certain || gbti_may_be_pointer(word))
            GBTI_TRY(consider(self, (gbti_graph_pointer){word, index, at}, is_certain));
    }
    return GBT_OK;
}

static int compare_addresses(const void *first, const void *second) {
    const gbti_graph_pointer *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

gbt_status gbti_graph_find_pointers(gbti_context *context, const gbt_graph *graph,
                                    gbti_graph_memory *memory) {
    gbti_graph_pointers *found = &memory->pointers;
    finder self = {context, &graph->contents, found};
    for (uint32_t i = 0; i < graph->contents.node_count; i++)
        GBTI_TRY(search_node(&self, i));
    for (uint32_t i = 0; i < graph->stored.count; i++)
        GBTI_TRY(add_mappings(&self, graph->stored.items[i], &(bool){0}));
    if (found->count)
        qsort(found->items, found->count, sizeof *found->items, compare_addresses);
    memory->addresses = calloc(2 * (size_t)found->count + 1, sizeof *memory->addresses);
    if (!memory->addresses)
        return GBTI_NO_MEMORY();
    memory->outside_addresses = memory->addresses + found->count;
    for (uint32_t i = 0; i < found->count; i++)
        if (!i || found->items[i].address != found->items[i - 1].address)
            memory->addresses[memory->address_count++] = found->items[i].address;
    return GBT_OK;
}
