/* The CPU's time for hand-offs between CUDA and Vulkan in a hub with 10,000 live resources, and in one
 * with 10. Every resource has its views, and ten that are spread over the hub take turns. */
#include "bench/rig.h"

enum {
    IN_USE = 10,
    BATCH = 20
};

typedef struct way {
    contender base;
    gbt_hub *hub;
    gbt_port *cuda, *vulkan;
    gbt_resource in_use[IN_USE];
    uint32_t next;
} way;

static void trip(contender *self) {
    way *own = (way *)self;
    gbt_use use = {own->in_use[own->next++ % IN_USE], GBT_WRITE};
    must(gbt_acquire_uses(own->cuda, &use, 1));
    if (!gbt_cuda_pointer(own->cuda, use.resource))
        die("%s", gbt_last_error()->message);
    must(gbt_release(own->cuda, &use.resource, 1));
    must(gbt_vulkan_submit(own->vulkan, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 1, .uses = &use)));
}

static void finish(contender *self) {
    must(gbt_port_finish(((way *)self)->vulkan));
}

static way open_way(const rig *bench, uint32_t count) {
    way own = {{trip, .finish = finish}};
    must(gbt_hub_create(NULL, &own.hub));
    must(gbt_cuda_attach(
        own.hub, GBT_DESC(gbt_cuda_desc, GBT_CUDA_MAKE_STREAM, gbt_cuda_context(bench->cuda)), &own.cuda));
    must(make_port(own.hub, GBT_API_VULKAN, &own.vulkan));
    for (uint32_t i = 0; i < count; i++) {
        gbt_resource *buffer = &own.in_use[i / (count / IN_USE)];
        must(gbt_buffer_create(own.hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_STORAGE),
                               buffer));
        must(gbt_resource_register(own.cuda, *buffer));
        must(gbt_resource_register(own.vulkan, *buffer));
    }
    return own;
}

void bench_many_resources(rig *bench, bench_row *rows) {
    way few = open_way(bench, IN_USE), many = open_way(bench, 10000);
    contender *contenders[] = {&many.base, &few.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_ACQUIRE_10K], many.base.host_us, few.base.host_us);
    if (hub_counters(many.hub).gpu_waits < many.base.trips)
        die("the hand-offs were not ordered on the GPU; see gpubaton doctor");
    must(gbt_hub_destroy(many.hub));
    must(gbt_hub_destroy(few.hub));
}
