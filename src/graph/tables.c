/* Finds tables of pointers, such as those of cuBLAS's batched calls. A kernel that followed one inline to
 * memory that Vulkan lacks would lose the device. */
#include "graph/captured_graph.h"

#include <stdlib.h>

#include "core/sync/queue.h"

enum {
    FIRST_WORDS = 32,
    MOST_WORDS = 8192
};

typedef struct reader {
    gbt_port *cuda;
    gbti_graph_pointers *found;
    uint64_t *words;
    uint64_t next; /* The memory below this address has been read. */
} reader;

/* A resource that another port is writing stays as it is, since its contents are not settled. */
static gbt_status await_writes(gbt_port *cuda, const gbti_graph_memory *memory) {
    gbti_saved_error before;
    gbti_error_save(&before);
    for (const gbt_use *use = memory->uses; use < memory->uses + memory->use_count; use++)
        if (gbt_acquire(cuda, &use->resource, 1, GBT_READ) == GBT_OK)
            GBTI_TRY(gbt_release(cuda, &use->resource, 1));
    gbti_error_restore(&before);
    return gbti_port_drain(cuda);
}

static gbt_status search_words(reader *self, gbti_graph_pointer table, uint64_t count) {
    gbti_context *context = self->cuda->context;
    const gbti_kernel_runtime_ops *cuda = context->backend->kernel_runtime;
    GBTI_TRY(cuda->copy(self->cuda, (uintptr_t)self->words, self->next, count * sizeof *self->words));
    self->next += count * sizeof *self->words;
    for (const uint64_t *word = self->words; word < self->words + count; word++) {
        gbti_address_range mapping = {0};
        if (gbti_may_be_pointer(*word))
            GBTI_TRY(cuda->find_mapping(context, *word, &mapping));
        if (mapping.end > *word)
            GBTI_TRY(gbti_graph_pointers_add(
                self->found, (gbti_graph_pointer){*word, table.node, table.offset, .is_stored = true}));
    }
    return GBT_OK;
}

/* A table counts as going on for as long as each piece of it has a pointer. */
static gbt_status search_table(reader *self, gbti_graph_pointer table) {
    gbti_context *context = self->cuda->context;
    gbti_address_range mapping;
    GBTI_TRY(context->backend->kernel_runtime->find_mapping(context, table.address, &mapping));
    self->next = table.address > self->next ? table.address : self->next;
    for (uint64_t piece = FIRST_WORDS; self->next + sizeof *self->words <= mapping.end;
         piece = piece < MOST_WORDS ? 2 * piece : piece) {
        uint64_t left = (mapping.end - self->next) / sizeof *self->words;
        uint32_t before = self->found->count;
        GBTI_TRY(search_words(self, table, piece < left ? piece : left));
        if (self->found->count == before)
            break;
    }
    return GBT_OK;
}

gbt_status gbti_graph_search_tables(gbt_port *cuda, const gbti_graph_memory *memory,
                                    gbti_graph_pointers *found) {
    reader self = {cuda, found, malloc(MOST_WORDS * sizeof *self.words)};
    gbt_status status = self.words ? await_writes(cuda, memory) : GBTI_NO_MEMORY();
    const gbti_graph_pointer *all = memory->pointers.items;
    for (uint32_t i = 0; status == GBT_OK && i < memory->pointers.count; i++)
        if (all[i].address % sizeof *self.words == 0 && (!i || all[i].address != all[i - 1].address))
            status = search_table(&self, all[i]);
    free(self.words);
    return status;
}
