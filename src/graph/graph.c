/* A graph's life. */
#include "graph/captured_graph.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory/collect.h"
#include "core/state/discard.h"
#include "core/state/fork.h"
#include "core/state/port.h"

gbt_status gbti_blame_graph(gbt_status status, const gbt_graph *graph, const gbt_port *port) {
    if (status != GBT_OK && port)
        gbti_error_prefix("graph '%s' on port '%s': ", graph->label, port->label);
    else if (status != GBT_OK)
        gbti_error_prefix("graph '%s': ", graph->label);
    return status;
}

gbt_status gbti_graph_context(gbt_graph *graph, gbti_context **context) {
    gbti_mutex_lock(&graph->hub->lock);
    *context = graph->context && !graph->context->gone ? graph->context : NULL;
    gbti_mutex_unlock(&graph->hub->lock);
    return *context
               ? GBT_OK
               : GBTI_FAIL(GBT_ERROR_PORT_LOST, "its pointers went with the last port of its CUDA context");
}

void gbti_graph_node_explain(const gbti_graph_node *node, const char *reason, char *text) {
    char name[120];
    gbti_name_in_source(node->name, name, sizeof name);
    const char *quote = node->launch.function ? "'" : "";
    snprintf(text, GBTI_GRAPH_REASON_SIZE, "node %u, %s%s%s: %.360s", node->number, quote, name, quote,
             reason);
}

/* CUDA keeps an executable graph until its launches have ended. */
static void leave_cuda(gbt_graph *graph) {
    gbti_mutex_lock(&graph->hub->lock);
    gbti_context *context = graph->context;
    graph->context = NULL;
    gbti_mutex_unlock(&graph->hub->lock);
    if (context && !context->gone && graph->contents.executable)
        gbti_discard(context, context->backend->kernel_runtime->executable_destroy,
                     graph->contents.executable, 0);
}

static void context_closes(gbti_hub_child *child, gbti_context *context) {
    gbt_graph *graph = (gbt_graph *)child;
    if (graph->context == context)
        leave_cuda(graph);
}

/* The modules are children of the hub by themselves. */
static void free_graph(gbti_hub_child *child) {
    gbt_graph *graph = (gbt_graph *)child;
    leave_cuda(graph);
    gbti_graph_plans_drop(graph, true);
    gbti_graph_memory_free(NULL, &graph->memory);
    for (uint32_t i = 0; i < graph->contents.node_count; i++)
        free(graph->contents.nodes[i].launch.parameters);
    free(graph->contents.nodes);
    free(graph->stored.items);
    free(graph->code);
    free(graph->modules);
    gbti_mutex_destroy(&graph->lock);
    free(graph);
}

static int compare_stages(const void *first, const void *second) {
    const gbti_graph_node *a = first, *b = second;
    return a->stage != b->stage ? (a->stage > b->stage) - (a->stage < b->stage)
                                : (a->number > b->number) - (a->number < b->number);
}

static gbt_status fill_graph(gbt_graph *graph, gbt_port *cuda, const gbt_graph_desc *desc) {
    gbti_graph_contents *contents = &graph->contents;
    GBTI_TRY(graph->context->backend->kernel_runtime->graph_read(graph->context, desc->graph, contents));
    if (contents->node_count)
        qsort(contents->nodes, contents->node_count, sizeof *contents->nodes, compare_stages);
    gbti_graph_memory direct;
    GBTI_TRY(gbti_graph_find_memory(graph, desc->uses, desc->use_count, &direct));
    gbt_status status = gbti_graph_search_tables(cuda, &direct, &graph->stored);
    if (status == GBT_OK && !graph->stored.count) {
        graph->memory = direct;
        return GBT_OK;
    }
    if (status == GBT_OK)
        status = gbti_graph_find_memory(graph, desc->uses, desc->use_count, &graph->memory);
    gbti_graph_memory_free(graph->hub, &direct);
    return status;
}

gbt_status gbt_graph_create(gbt_port *cuda, const gbt_graph_desc *desc, gbt_graph **graph) {
    GBTI_REQUIRE(graph);
    *graph = NULL;
    GBTI_TRY(gbti_port_expect(cuda, GBT_API_CUDA));
    GBTI_TRY(gbti_port_check(cuda));
    GBTI_REQUIRE(desc);
    gbt_graph_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_graph_desc"));
    GBTI_REQUIRE(given.graph);
    gbt_hub *hub = cuda->hub;
    gbt_graph *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    *made = (gbt_graph){.child = {free_graph, context_closes},
                        .hub = hub,
                        .device = cuda->context->device,
                        .context = cuda->context};
    gbti_copy_text(made->label, sizeof made->label, given.label && *given.label ? given.label : "unnamed");
    gbti_mutex_init(&made->lock, GBTI_LOCK_FRAMES);
    gbt_status status = gbti_blame_graph(fill_graph(made, cuda, &given), made, NULL);
    gbti_mutex_lock(&hub->structure_lock);
    if (status == GBT_OK)
        gbti_child_add(hub, &(*graph = made)->child);
    else
        free_graph(&made->child);
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}

gbt_status gbt_graph_destroy(gbt_graph *graph) {
    if (!graph)
        return GBT_OK;
    GBTI_TRY(gbti_hub_expect_unforked(graph->hub));
    for (uint32_t i = 0; i < graph->module_count; i++)
        gbt_module_destroy(graph->modules[i]);
    gbt_module_destroy(graph->rows_module);
    gbti_graph_memory_free(graph->hub, &graph->memory);
    gbti_child_destroy(graph->hub, &graph->child);
    return GBT_OK;
}

gbt_status gbt_graph_set_uses(gbt_graph *graph, const gbt_use *uses, uint32_t count) {
    GBTI_REQUIRE_IN_HUB(graph);
    gbti_graph_memory found, before = graph->memory;
    GBTI_TRY(gbti_blame_graph(gbti_graph_find_memory(graph, uses, count, &found), graph, NULL));
    gbti_graph_plans_drop(graph, true);
    graph->memory = found;
    gbti_graph_memory_free(graph->hub, &before);
    return GBT_OK;
}

gbt_status gbt_graph_get_info(gbt_graph *graph, gbt_graph_info *info) {
    GBTI_REQUIRE(graph);
    GBTI_REQUIRE(info);
    const gbti_graph_memory *memory = &graph->memory;
    gbt_graph_info value = {.node_count = graph->contents.node_count,
                            .uses = memory->uses,
                            .pointers = memory->addresses,
                            .outside_pointers = memory->outside_addresses,
                            .use_count = memory->use_count,
                            .pointer_count = memory->address_count,
                            .outside_pointer_count = memory->outside_count};
    return gbti_desc_write(info, &value, sizeof value, "gbt_graph_info");
}
