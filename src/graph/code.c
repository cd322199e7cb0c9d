/* Gets and surveys the machine code of a graph's kernels, and loads it where the graph runs inline. */
#include "graph/captured_graph.h"

#include <stdlib.h>
#include <string.h>

/* The build supplies this PTX, empty if it had no compiler for it. */
extern const gbti_bytes gbti_rows_kernel[1];

/* Many nodes lie in one module, which may have megabytes. */
typedef struct copies {
    const gbti_graph_contents *contents;
    gbti_cubin *cubins;
    uint32_t count;
    uint32_t *of_nodes; /* each counted from 1, or 0 */
    bool lacks_memory;
} copies;

static void copy_code(void *user, uint32_t index, gbti_bytes code) {
    copies *all = user;
    gbti_cubin cubin;
    if (all->of_nodes[index] || number(code, 0, 4) != GBTI_ELF_MAGIC ||
        gbti_cubin_open(code, &cubin) != GBT_OK ||
        !gbti_cubin_find(&cubin, ".text.", all->contents->nodes[index].name))
        return;
    for (uint32_t i = 0; i < all->count; i++) {
        if (all->cubins[i].all.size == code.size &&
            memcmp(all->cubins[i].all.data, code.data, code.size) == 0) {
            all->of_nodes[index] = i + 1;
            return;
        }
    }
    void *copy = malloc(code.size);
    all->lacks_memory |= !copy;
    if (!copy)
        return;
    gbti_cubin_open((gbti_bytes){memcpy(copy, code.data, code.size), code.size}, &all->cubins[all->count]);
    all->of_nodes[index] = ++all->count;
}

/* The modules take the copies. Those of an earlier try that failed stay until the graph ends. */
static gbt_status make_modules(gbt_graph *graph, copies *all) {
    gbt_module **grown =
        realloc(graph->modules, (graph->module_count + all->count + 1) * sizeof(gbt_module *));
    if (!grown)
        return GBTI_NO_MEMORY();
    graph->modules = grown;
    gbt_status status = GBT_OK;
    gbti_mutex_lock(&graph->hub->structure_lock);
    for (uint32_t i = 0; status == GBT_OK && i < all->count; i++) {
        status = gbti_module_of_cubin(graph->hub, &all->cubins[i], &graph->modules[graph->module_count]);
        graph->module_count += status == GBT_OK;
        all->cubins[i] = (gbti_cubin){0};
    }
    gbti_mutex_unlock(&graph->hub->structure_lock);
    return status;
}

static gbt_status survey_nodes(gbt_graph *graph, const copies *all, gbti_node_code *code) {
    gbt_module *const *modules = graph->modules + graph->module_count - all->count;
    for (uint32_t i = 0; i < graph->contents.node_count; i++) {
        gbt_kernel *kernel;
        if (!all->of_nodes[i])
            continue;
        code[i].module = modules[all->of_nodes[i] - 1];
        GBTI_TRY(gbti_module_find(code[i].module, graph->contents.nodes[i].name, &kernel));
        code[i].survey = kernel->signature.survey;
    }
    return GBT_OK;
}

static gbt_status read_all(gbt_graph *graph, copies *all, gbti_node_code *code) {
    gbti_context *context;
    bool has_kernels = false;
    for (uint32_t i = 0; i < graph->contents.node_count; i++)
        has_kernels |= graph->contents.nodes[i].launch.function != NULL;
    GBTI_TRY(gbti_graph_context(graph, &context));
    if (has_kernels)
        GBTI_TRY(
            context->backend->kernel_runtime->graph_read_code(context, &graph->contents, copy_code, all));
    if (all->lacks_memory)
        return GBTI_NO_MEMORY();
    GBTI_TRY(make_modules(graph, all));
    return survey_nodes(graph, all, code);
}

gbt_status gbti_graph_read_code(gbt_graph *graph) {
    GBTI_ASSERT_HELD(&graph->lock);
    if (graph->code)
        return GBT_OK;
    size_t room = (size_t)graph->contents.node_count + 1;
    copies all = {&graph->contents, calloc(room, sizeof *all.cubins), 0, calloc(room, sizeof *all.of_nodes)};
    gbti_node_code *code = calloc(room, sizeof *code);
    gbt_status status = all.cubins && all.of_nodes && code ? read_all(graph, &all, code) : GBTI_NO_MEMORY();
    for (uint32_t i = 0; i < all.count; i++)
        free((void *)all.cubins[i].all.data);
    free(all.cubins);
    free(all.of_nodes);
    if (status == GBT_OK)
        graph->code = code;
    else
        free(code);
    return status;
}

static gbt_status need_rows_module(gbt_graph *graph) {
    if (graph->rows_module)
        return GBT_OK;
    if (!gbti_rows_kernel->size)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this gpubaton was built without nvcc");
    gbti_bytes with_end = {gbti_rows_kernel->data, gbti_rows_kernel->size + 1};
    gbti_mutex_lock(&graph->hub->structure_lock);
    gbt_status status = gbti_module_of_library(graph->hub, with_end, (gbti_bytes){0}, &graph->rows_module);
    gbti_mutex_unlock(&graph->hub->structure_lock);
    return status;
}

gbt_status gbti_graph_function(gbt_graph *graph, uint32_t index, const gbt_port *port, void **function) {
    GBTI_ASSERT_HELD(&graph->lock);
    const gbti_graph_node *node = &graph->contents.nodes[index];
    gbt_kernel *kernel;
    if (!node->launch.function)
        GBTI_TRY(need_rows_module(graph));
    GBTI_TRY(node->launch.function ? gbti_module_find(graph->code[index].module, node->name, &kernel)
                                   : gbti_module_find(graph->rows_module, "move_rows", &kernel));
    return gbti_kernel_function(kernel, port, function);
}
