/* Measures what it costs to pass 16 buffers from Vulkan to OpenGL and back: one by one, and in one call. */
#include <gpubaton/opengl.h>
#include <gpubaton/vulkan.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BUFFERS = 16,
    FRAMES = 100
};

static gbt_hub *hub;
static gbt_port *ports[2];
static gbt_resource buffers[BUFFERS];

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
        exit(1);
    }
}

static double microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void run_frame(uint32_t batch) {
    for (uint32_t first = 0; first < BUFFERS; first += batch)
        for (int i = 0; i < 2; i++) {
            check(gbt_acquire(ports[i], &buffers[first], batch, GBT_WRITE));
            /* The port's work on these buffers goes here. */
            check(gbt_release(ports[i], &buffers[first], batch));
        }
}

static void measure(uint32_t batch) {
    gbt_counters before = {.struct_size = sizeof before}, after = before;
    run_frame(batch); /* The first frame imports the buffers, so it is not timed. */
    check(gbt_port_finish(ports[1]));
    check(gbt_hub_get_counters(hub, &before));
    double start = microseconds();
    for (int frame = 0; frame < FRAMES; frame++)
        run_frame(batch);
    check(gbt_hub_get_counters(hub, &after));
    check(gbt_port_finish(ports[1]));
    printf("%2u at a time: %.0f us, %.1f GPU waits, %.1f host waits and %.0f bytes copied in a frame\n",
           batch, (microseconds() - start) / FRAMES, (double)(after.gpu_waits - before.gpu_waits) / FRAMES,
           (double)(after.host_waits - before.host_waits) / FRAMES,
           (double)(after.bytes_copied - before.bytes_copied) / FRAMES);
}

int main(void) {
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &ports[0]));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &ports[1]));
    for (int i = 0; i < BUFFERS; i++)
        check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 1 << 20, .usage = GBT_USAGE_STORAGE),
                                &buffers[i]));

    gbt_route route = {.struct_size = sizeof route};
    check(gbt_resource_get_route(ports[0], ports[1], buffers[0], &route));
    printf("The route is %s/%s. %s %s\n", gbt_memory_route_name(route.memory),
           gbt_sync_route_name(route.sync), route.memory_reason, route.sync_reason);
    measure(1);
    measure(BUFFERS);
    check(gbt_hub_destroy(hub));
    return route.memory != GBT_MEMORY_SHARED;
}
