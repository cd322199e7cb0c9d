/* Decides, once for each port, whether a graph runs inline there, and makes its chain of launches if so.
 */
#include "graph/captured_graph.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/rows.h"
#include "core/job/alias.h"
#include "core/memory/collect.h"
#include "core/memory/replica.h"
#include "core/state/port.h"
#include "core/state/resource.h"

/* Each step returns GBT_ERROR_UNSUPPORTED, with the reason as its message, if the graph has to take the
 * stream. */

static gbt_status refuse_node(const gbt_graph *graph, uint32_t index, const char *reason) {
    char text[GBTI_GRAPH_REASON_SIZE];
    gbti_graph_node_explain(&graph->contents.nodes[index], reason, text);
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s", text);
}

static const char *find_size_reason(const gbti_graph_node *node, const gbt_port *port) {
    gbti_signature signature = {.size = (uint32_t)node->launch.parameter_size,
                                .static_shared = node->static_shared};
    return port->context->backend->kernels->launch_reason(port->context, &signature,
                                                          node->launch.shared_bytes);
}

static gbt_status check_nodes(const gbt_graph *graph, const gbt_port *port) {
    for (uint32_t i = 0; i < graph->contents.node_count; i++) {
        const gbti_graph_node *node = &graph->contents.nodes[i];
        const char *reason = node->reason ? node->reason : find_size_reason(node, port);
        if (!reason && node->launch.function && !node->launch.parameter_size)
            reason = "CUDA shows the machine code only of a kernel that has parameters";
        if (reason)
            return refuse_node(graph, i, reason);
    }
    return GBT_OK;
}

/* A graph's kernels come from CUDA's own copy of their modules, so they cannot have all that a launch can. */
static const char *find_code_reason(const gbti_survey *survey) {
    if (*survey->reason)
        return survey->reason;
    for (size_t i = 0; i < sizeof survey->surfaces / sizeof *survey->surfaces; i++)
        if (survey->surfaces[i])
            return "Vulkan does not know CUDA's surface objects; launch that kernel by itself";
    if (survey->reads_user_constants)
        return "it reads a __constant__ variable, of which Vulkan would have a second copy; pass a parameter";
    return survey->calls_through_pointers
               ? "it calls a function through a pointer, which may be to CUDA's code"
               : NULL;
}

static gbt_status check_code(const gbt_graph *graph) {
    for (uint32_t i = 0; i < graph->contents.node_count; i++) {
        const gbti_node_code *code = &graph->code[i];
        if (!graph->contents.nodes[i].launch.function)
            continue;
        const char *reason =
            code->module ? find_code_reason(&code->survey) : "CUPTI did not show its machine code";
        if (reason)
            return refuse_node(graph, i, reason);
    }
    return GBT_OK;
}

/* The padding of a struct often holds an old pointer, which the kernel never reads. */
static bool is_read(const gbt_graph *graph, const gbti_graph_pointer *pointer) {
    uint32_t word = pointer->offset / 4;
    return pointer->is_stored || !graph->code[pointer->node].module ||
           graph->code[pointer->node].survey.parameters_read[word / 64] >> word % 64 & 1;
}

static gbt_status check_pointers(const gbt_graph *graph) {
    const gbti_graph_pointer *first = NULL;
    for (uint32_t i = 0; i < graph->memory.pointers.count; i++) {
        const gbti_graph_pointer *each = &graph->memory.pointers.items[i];
        if (!each->is_shared && is_read(graph, each) && (!first || each->node < first->node))
            first = each;
    }
    if (!first)
        return GBT_OK;
    char reason[GBTI_REASON_SIZE];
    snprintf(
        reason, sizeof reason,
        "its pointer 0x%llx, %sat byte %u of its parameters, lies outside shared memory; put that memory "
        "in a buffer",
        (unsigned long long)first->address, first->is_stored ? "in the table " : "", first->offset);
    return refuse_node(graph, first->node, reason);
}

/* CUDA's view is NULL if CUDA has never had the resource, and so has no pointer to it. */
typedef gbt_status view_step(gbti_view *view, gbti_view *cuda);

static gbt_status step_resource_locked(const gbt_graph *graph, gbt_port *port, gbt_resource handle,
                                       view_step *step) {
    gbti_resource *resource;
    gbti_view *view;
    GBTI_TRY(gbti_view_get_locked(port, handle, GBTI_FOR_MEMORY, &resource, &view));
    gbti_view *cuda = graph->context ? gbti_view_find(resource, graph->context) : NULL;
    return cuda && cuda != view ? gbti_blame(step(view, cuda), resource, NULL) : GBT_OK;
}

static gbt_status step_resources(const gbt_graph *graph, gbt_port *port, view_step *step) {
    gbt_status status = GBT_OK;
    for (uint32_t i = 0; status == GBT_OK && i < graph->memory.use_count; i++) {
        gbti_mutex_lock(&graph->hub->lock);
        status = step_resource_locked(graph, port, graph->memory.uses[i].resource, step);
        gbti_mutex_unlock(&graph->hub->lock);
    }
    return status;
}

static gbt_status expect_same_memory(gbti_view *view, gbti_view *cuda) {
    return gbti_expect_same_memory(view, cuda);
}

static void shape_rows(gbti_launch *launch) {
    enum {
        THREADS = 256,
        BYTES_EACH = 16,
        MOST_BLOCKS = 1 << 15
    };
    const gbti_rows *rows = launch->parameters;
    uint64_t wanted[] = {rows->width / (THREADS * BYTES_EACH) + 1, rows->height, rows->depth};
    for (size_t i = 0; i < 3; i++) {
        launch->grid[i] = wanted[i] > MOST_BLOCKS ? MOST_BLOCKS : wanted[i] ? (uint32_t)wanted[i] : 1;
        launch->block[i] = i ? 1 : THREADS;
    }
}

/* The nodes of one stage need no barrier between them. */
static gbt_status make_chain(gbt_graph *graph, const gbt_port *port, gbti_launch *launches) {
    const gbti_graph_node *nodes = graph->contents.nodes;
    for (uint32_t i = 0; i < graph->contents.node_count; i++) {
        launches[i] = nodes[i].launch;
        launches[i].waits = i && nodes[i].stage != nodes[i - 1].stage;
        launches[i].next = i + 1 < graph->contents.node_count ? &launches[i + 1] : NULL;
        if (!nodes[i].launch.function)
            shape_rows(&launches[i]);
        gbt_status status = gbti_graph_function(graph, i, port, &launches[i].function);
        GBTI_TRY(status == GBT_ERROR_UNSUPPORTED ? refuse_node(graph, i, gbt_last_error()->message) : status);
    }
    return GBT_OK;
}

static gbt_status go_inline(gbt_graph *graph, gbt_port *port, gbti_launch *launches) {
    GBTI_TRY(check_nodes(graph, port));
    GBTI_TRY(gbti_graph_read_code(graph));
    GBTI_TRY(check_code(graph));
    GBTI_TRY(check_pointers(graph));
    GBTI_TRY(step_resources(graph, port, gbti_alias_locked));
    return make_chain(graph, port, launches);
}

static gbt_status fill_plan(gbt_graph *graph, gbt_port *port, gbti_graph_plan *plan) {
    /* This error is no reason for the stream, which would work on the wrong memory too. */
    GBTI_TRY(step_resources(graph, port, expect_same_memory));
    if (port->context->backend->kernel_runtime || gbti_port_inline_reason(port, 0))
        return GBT_OK;
    gbti_saved_error before;
    gbti_error_save(&before);
    gbt_status status = go_inline(graph, port, plan->launches);
    if (status == GBT_ERROR_UNSUPPORTED)
        gbti_copy_text(plan->reason, sizeof plan->reason, gbt_last_error()->message);
    else
        GBTI_TRY(status);
    gbti_error_restore(&before);
    return GBT_OK;
}

static const gbti_graph_plan *find_plan(gbt_graph *graph, const gbt_port *port) {
    gbti_mutex_lock(&graph->hub->lock);
    const gbti_graph_plan *plan = graph->plans;
    while (plan && plan->port != port->serial)
        plan = plan->next;
    gbti_mutex_unlock(&graph->hub->lock);
    return plan;
}

static gbt_status add_plan(gbt_graph *graph, gbt_port *port, const gbti_graph_plan **plan) {
    gbti_graph_plan *made =
        calloc(1, sizeof *made + ((size_t)graph->contents.node_count + 1) * sizeof(gbti_launch));
    if (!made)
        return GBTI_NO_MEMORY();
    gbt_status status = fill_plan(graph, port, made);
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    made->port = port->serial;
    gbti_graph_plans_drop(graph, false);
    gbti_mutex_lock(&graph->hub->lock);
    made->next = graph->plans;
    *plan = graph->plans = made;
    gbti_mutex_unlock(&graph->hub->lock);
    return GBT_OK;
}

gbt_status gbti_graph_plan_get(gbt_graph *graph, gbt_port *port, const gbti_graph_plan **plan) {
    if ((*plan = find_plan(graph, port)))
        return GBT_OK;
    /* A destroyed buffer may still have, in Vulkan, an address that CUDA has since given to one of the
     * graph's. */
    gbti_collect_retired(graph->hub, GBTI_COLLECT_IN_FINISH);
    gbti_mutex_lock(&graph->lock);
    *plan = find_plan(graph, port);
    gbt_status status = *plan ? GBT_OK : add_plan(graph, port, plan);
    gbti_mutex_unlock(&graph->lock);
    return status;
}

void gbti_graph_plans_drop(gbt_graph *graph, bool all) {
    gbti_mutex_lock(&graph->hub->lock);
    for (gbti_graph_plan **link = &graph->plans, *plan; (plan = *link);) {
        if (!all && gbti_port_by_serial_locked(graph->hub, plan->port)) {
            link = &plan->next;
            continue;
        }
        *link = plan->next;
        free(plan);
    }
    gbti_mutex_unlock(&graph->hub->lock);
}
