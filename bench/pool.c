/* Getting a 4K frame's buffer that CUDA and Vulkan can both use: from a pool, or by making and importing it.
 */
#include <gpubaton/pool.h>

#include "bench/rig.h"

enum {
    BATCH = 4
};

typedef struct way {
    contender base;
    const rig *bench;
    gbt_pool *pool; /* NULL for the baseline */
    gbt_resource buffers[BATCH];
    uint32_t count;
} way;

static void obtain(contender *self) {
    way *own = (way *)self;
    const rig *bench = own->bench;
    const gbt_buffer_desc *desc = GBT_DESC(gbt_buffer_desc, .size = (uint64_t)FRAME_WIDTH * FRAME_HEIGHT * 4);
    gbt_resource *buffer = &own->buffers[own->count++];
    must(own->pool ? gbt_pool_take_buffer(own->pool, desc, buffer)
                   : gbt_buffer_create(bench->hub, desc, buffer));
    if (!gbt_cuda_pointer(bench->cuda, *buffer) || !gbt_vulkan_buffer(bench->vulkan, *buffer))
        die("%s", gbt_last_error()->message);
}

/* Each is used by itself, so that every take has to ask both devices whether they are done with it. */
static void use_and_destroy(contender *self) {
    way *own = (way *)self;
    gbt_port *ports[] = {own->bench->cuda, own->bench->vulkan};
    for (uint32_t i = 0; i < own->count * 2; i++) {
        must(gbt_acquire(ports[i % 2], &own->buffers[i / 2], 1, GBT_DISCARD));
        must(gbt_release(ports[i % 2], &own->buffers[i / 2], 1));
    }
    rig_finish(own->bench);
    for (uint32_t i = 0; i < own->count; i++)
        must(gbt_resource_destroy(own->bench->hub, own->buffers[i]));
    own->count = 0;
}

void bench_pool(rig *bench, bench_row *rows) {
    way fresh = {{obtain, use_and_destroy}, bench}, pooled = fresh;
    must(gbt_pool_create(bench->hub, NULL, &pooled.pool));
    contender *contenders[] = {&pooled.base, &fresh.base};
    measure(bench, contenders, COUNT_OF(contenders), BATCH);
    fill_row(&rows[ROW_POOL_REUSE], pooled.base.host_us, fresh.base.host_us);

    gbt_pool_stats stats = {.struct_size = sizeof stats};
    must(gbt_pool_get_stats(pooled.pool, &stats));
    if (stats.created != BATCH || stats.reused != pooled.base.trips - BATCH)
        die("the pool made %llu buffers where %d would do", (unsigned long long)stats.created, BATCH);
    must(gbt_pool_destroy(pooled.pool));
}
