/* Launches or records a graph, as one job. */
#include "graph/captured_graph.h"

#include <string.h>

#include "core/job/job.h"
#include "core/job/kernel_stream.h"
#include "core/job/recorded.h"
#include "core/state/fork.h"
#include "core/state/port.h"

typedef struct launch {
    gbti_job job;
    gbt_graph *graph;
    const gbti_graph_plan *plan;
    const char *reason; /* why the port's own queue does not run it */
    gbt_port *kernel_stream;
} launch;

static gbti_launch chain_of(const launch *made) {
    gbti_launch first = made->plan->launches[0];
    first.touches = made->job.touches;
    first.touch_count = made->job.count;
    return first;
}

static gbt_status enqueue(gbti_job *job, gbt_port *executor, const void **work) {
    const launch *made = (launch *)job;
    const gbti_backend *backend = executor->context->backend;
    if (backend->kernel_runtime)
        return backend->kernel_runtime->graph_launch(executor, made->graph->contents.executable);
    gbti_launch chain = chain_of(made);
    return backend->kernels->launch(executor, &chain, work);
}

static gbt_status prepare(launch *made, gbt_port *port, gbt_graph *graph, uint32_t flags) {
    gbti_context *context;
    *made = (launch){.job.enqueue = enqueue, .graph = graph};
    if (graph->hub != port->hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it is another hub's");
    GBTI_TRY(gbti_port_check(port));
    GBTI_TRY(gbti_check_route_flags(flags, "flags"));
    GBTI_TRY(gbti_expect_queue_on(port, &graph->device, "it"));
    GBTI_TRY(gbti_graph_context(graph, &context));
    GBTI_TRY(gbti_graph_plan_get(graph, port, &made->plan));
    GBTI_TRY(gbti_job_begin(&made->job, port, graph->memory.use_count));
    made->job.count = graph->memory.use_count;
    memcpy(made->job.uses, graph->memory.uses, made->job.count * sizeof *made->job.uses);
    if (port->context->backend->kernel_runtime)
        return GBT_OK;
    made->reason = gbti_port_inline_reason(port, flags);
    if (!made->reason && *made->plan->reason)
        made->reason = made->plan->reason;
    if (made->reason && flags & GBT_LAUNCH_INLINE_ONLY)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "it has to run inline, and cannot: %s", made->reason);
    return made->reason ? gbti_kernel_stream_get(port, &made->kernel_stream) : GBT_OK;
}

gbt_status gbt_graph_launch(gbt_port *port, gbt_graph *graph, uint32_t flags) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(graph);
    launch made;
    gbt_status status = prepare(&made, port, graph, flags);
    if (status == GBT_OK)
        status = gbti_job_run(port, made.kernel_stream, &made.job);
    return gbti_blame_graph(status, graph, port);
}

gbt_status gbt_graph_query(gbt_port *port, gbt_graph *graph, uint32_t flags, gbt_route *route) {
    GBTI_REQUIRE_IN_HUB(port);
    GBTI_REQUIRE(graph);
    GBTI_REQUIRE(route);
    launch made;
    gbt_route value;
    gbt_status status = prepare(&made, port, graph, flags);
    if (status == GBT_OK)
        status = gbti_job_route(port, made.kernel_stream, &made.job, made.reason, &value);
    GBTI_TRY(gbti_blame_graph(status, graph, port));
    return gbti_desc_write(route, &value, sizeof value, "gbt_route");
}

/* Nothing is held, so the lock keeps the views. */
static gbt_status record(gbt_port *port, void *commands, gbt_graph *graph) {
    launch made;
    GBTI_TRY(prepare(&made, port, graph, GBT_LAUNCH_INLINE_ONLY));
    gbti_launch chain = chain_of(&made);
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_job_find_views_locked(port, &made.job);
    if (status == GBT_OK)
        status = gbti_recorded_note_locked(port, commands, &made.job);
    if (status == GBT_OK)
        port->context->backend->kernels->record(port, commands, &chain);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

gbt_status gbt_vulkan_record_graph(gbt_port *port, struct VkCommandBuffer_T *commands, gbt_graph *graph) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_VULKAN));
    GBTI_REQUIRE(commands);
    GBTI_REQUIRE(graph);
    return gbti_blame_graph(record(port, commands, graph), graph, port);
}
