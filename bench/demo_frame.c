/* The demo's whole frame, with its kernel inline and with semaphores. */
#include <stdlib.h>
#include <string.h>

#include "bench/rig.h"
#include "demo/demo.h"

enum {
    BATCH = 24,
    PARTICLES = 100000
};

typedef struct demo_way {
    contender base;
    scene now;
    side *compute, *graphics;
} demo_way;

static void frame(contender *self) {
    demo_way *way = (demo_way *)self;
    way->compute->frame(way->compute, &way->now);
    way->graphics->frame(way->graphics, &way->now);
    way->now.args.frame++;
}

static demo_way demo_open(const rig *bench, picture source, bool is_inline) {
    demo_way way = {{frame}, scene_create(bench->hub, source, PARTICLES)};
    way.now.is_inline = is_inline;
    way.graphics = vulkan_graphics(bench->vulkan, &way.now, NULL);
    way.compute = cuda_compute(bench->hub, is_inline ? bench->vulkan : bench->cuda, &way.now);
    return way;
}

static picture demo_close(const rig *bench, const demo_way *way) {
    way->compute->close(way->compute);
    way->graphics->close(way->graphics);
    picture last = scene_picture(&way->now, bench->host);
    gbt_resource resources[] = {way->now.picture, way->now.particles, way->now.canvas};
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        must(gbt_resource_destroy(bench->hub, resources[i]));
    return last;
}

void bench_demo_frame(rig *bench, bench_row *rows) {
    picture source = default_picture();
    demo_way in_queue = demo_open(bench, source, true), with_semaphores = demo_open(bench, source, false);
    measure(bench, (contender *[]){&in_queue.base, &with_semaphores.base}, 2, BATCH);
    fill_row(&rows[ROW_DEMO_FRAME], in_queue.base.us, with_semaphores.base.us);
    picture first = demo_close(bench, &in_queue), second = demo_close(bench, &with_semaphores);
    if (memcmp(first.pixels, second.pixels, picture_size(&first)) != 0)
        die("the demo's last frame differs between inline and semaphores");
    free(first.pixels);
    free(second.pixels);
    free(source.pixels);
}
