/* Runs a graph both ways from the same contents, and compares the results on the host. */
#include "graph/captured_graph.h"

#include <stdlib.h>

#include "core/access/access.h"
#include "core/job/alias.h"
#include "core/job/kernel_stream.h"
#include "core/state/port.h"
#include "core/state/resource.h"

typedef struct range {
    gbt_resource resource;
    uint64_t start, size; /* in CUDA; the size is 0 unless the graph writes there */
} range;

/* The three snapshots each have all the ranges, one after another. */
typedef struct comparison {
    gbt_graph *graph;
    gbt_port *port, *kernel_stream;
    range *ranges;
    gbt_use *borrowed_uses;
    gbt_resource *borrowed;
    uint32_t borrowed_count;
    uint64_t size;
    uint8_t *before, *by_stream, *by_queue;
} comparison;

static gbt_status find_ranges_locked(comparison *self) {
    const gbti_graph_memory *memory = &self->graph->memory;
    for (uint32_t i = 0; i < memory->use_count; i++) {
        const gbt_use *use = &memory->uses[i];
        gbti_resource *resource;
        GBTI_TRY(gbti_resource_find_locked(self->port->hub, self->port, use->resource, &resource));
        gbti_view *cuda = gbti_view_find(resource, self->graph->context);
        self->ranges[i].resource = use->resource;
        if (cuda && use->access != GBT_READ)
            gbti_view_range_locked(cuda, &self->ranges[i].start, &self->ranges[i].size);
        self->size += self->ranges[i].size;
        if (resource->holders & GBTI_PORT_BIT(self->port))
            continue;
        self->borrowed_uses[self->borrowed_count] =
            (gbt_use){use->resource, use->access == GBT_READ ? GBT_READ : GBT_WRITE};
        self->borrowed[self->borrowed_count++] = use->resource;
    }
    return GBT_OK;
}

/* The port holds the resources and is idle, so nothing else can be using their memory. */
static gbt_status transfer(const comparison *self, uint8_t *snapshot, bool to_host) {
    const gbti_kernel_runtime_ops *cuda = self->kernel_stream->context->backend->kernel_runtime;
    GBTI_TRY(gbt_port_finish(self->port));
    for (const range *each = self->ranges; each < self->ranges + self->graph->memory.use_count; each++) {
        uint64_t host = (uintptr_t)snapshot;
        if (each->size)
            GBTI_TRY(cuda->copy(self->kernel_stream, to_host ? host : each->start,
                                to_host ? each->start : host, each->size));
        snapshot += each->size;
    }
    return GBT_OK;
}

static gbt_status run_and_restore(const comparison *self, uint32_t flags, uint8_t *result) {
    GBTI_TRY(gbt_graph_launch(self->port, self->graph, flags));
    GBTI_TRY(transfer(self, result, true));
    return transfer(self, self->before, false);
}

static gbt_status run_both_ways(const comparison *self) {
    GBTI_TRY(transfer(self, self->before, true));
    GBTI_TRY(run_and_restore(self, GBT_LAUNCH_NO_INLINE, self->by_stream));
    return run_and_restore(self, GBT_LAUNCH_INLINE_ONLY, self->by_queue);
}

static void find_difference(const comparison *self, gbt_graph_difference *difference) {
    uint64_t at = 0;
    for (const range *each = self->ranges; each < self->ranges + self->graph->memory.use_count; each++) {
        for (uint64_t offset = 0; offset < each->size; offset++, at++) {
            if (self->by_stream[at] == self->by_queue[at] || difference->byte_count++)
                continue;
            difference->resource = each->resource;
            difference->offset = offset;
        }
    }
}

static gbt_status compare(comparison *self, gbt_graph_difference *difference) {
    GBTI_TRY(gbti_kernel_stream_get(self->port, &self->kernel_stream));
    gbti_mutex_lock(&self->port->hub->lock);
    gbt_status status = find_ranges_locked(self);
    gbti_mutex_unlock(&self->port->hub->lock);
    GBTI_TRY(status);
    self->before = malloc(3 * self->size + 1);
    if (!self->before)
        return GBTI_NO_MEMORY();
    self->by_stream = self->before + self->size;
    self->by_queue = self->by_stream + self->size;
    GBTI_TRY(gbt_acquire_uses(self->port, self->borrowed_uses, self->borrowed_count));
    GBTI_TRY(gbti_access_return(self->port, self->borrowed, self->borrowed_count, run_both_ways(self)));
    find_difference(self, difference);
    return GBT_OK;
}

gbt_status gbt_graph_check(gbt_port *port, gbt_graph *graph, gbt_graph_difference *difference) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_VULKAN));
    GBTI_REQUIRE(difference);
    GBTI_TRY(gbt_graph_query(port, graph, GBT_LAUNCH_INLINE_ONLY, &(gbt_route){sizeof(gbt_route)}));
    size_t room = (size_t)graph->memory.use_count + 1;
    gbt_graph_difference value = {0};
    comparison self = {.graph = graph,
                       .port = port,
                       .ranges = calloc(room, sizeof *self.ranges),
                       .borrowed_uses = calloc(room, sizeof *self.borrowed_uses),
                       .borrowed = calloc(room, sizeof *self.borrowed)};
    gbt_status status =
        self.ranges && self.borrowed_uses && self.borrowed ? compare(&self, &value) : GBTI_NO_MEMORY();
    free(self.ranges);
    free(self.borrowed_uses);
    free(self.borrowed);
    free(self.before);
    GBTI_TRY(status);
    return gbti_desc_write(difference, &value, sizeof value, "gbt_graph_difference");
}
