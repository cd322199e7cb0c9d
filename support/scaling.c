#include "support/scaling.h"

#include <gpubaton/host.h>
#include <gpubaton/pool.h>
#include <stdlib.h>

#include "support/foreign.h"
#include "support/gl.h"

enum {
    BUFFER_SIZE = 256,

    HELD_AT_ONCE = 1000
};

typedef struct crowd {
    gbt_hub *hub;
    uint32_t count;
    vk_object **objects;
    gbt_resource *resources;
    double adopting_seconds, destroying_seconds;
} crowd;

static crowd adopt_crowd(tester *vulkan, uint32_t count) {
    crowd made = {vulkan->hub, count, allocate(count * sizeof(vk_object *)),
                  allocate(count * sizeof(gbt_resource))};
    gbt_vulkan_memory block = {0};

    for (uint32_t i = 0; i < count; i++) {
        vk_object *object = made.objects[i] = vk_object_create(vulkan->port, NULL, BUFFER_SIZE, UNBOUND, 0);
        uint64_t step =
            object->needs.alignment > object->needs.size ? object->needs.alignment : object->needs.size;
        if (i == 0)
            block = vk_object_block(object, step * count, false);
        vk_object_bind(object, block, step * i);
    }
    made.objects[0]->owns_memory = true;
    double start = seconds_now();
    for (uint32_t i = 0; i < count; i++)
        must(vk_object_adopt(vulkan->port, made.objects[i],
                             GBT_DESC(gbt_adopt_desc, .ports = &vulkan->port, .port_count = 1),
                             &made.resources[i]));
    made.adopting_seconds = seconds_now() - start;
    return made;
}

static void *destroy_resources(void *argument) {
    crowd *self = argument;
    double start = seconds_now();
    for (uint32_t i = 0; i < self->count; i++)
        must(gbt_resource_destroy(self->hub, self->resources[i]));
    self->destroying_seconds = seconds_now() - start;
    return NULL;
}

/* Gives the mean time to destroy and free one. */
static double free_crowd(crowd *self, gbt_port *idle_owner) {
    double start = seconds_now();
    must(gbt_port_finish(idle_owner));
    double seconds = self->destroying_seconds + seconds_now() - start;
    for (uint32_t i = self->count; self->objects && i--;)
        vk_object_destroy(self->objects[i]);
    free((void *)self->objects);
    free(self->resources);
    return 1e6 * seconds / self->count;
}

double cost_of_adopting(tester *vulkan, uint32_t count) {
    crowd all = adopt_crowd(vulkan, count);
    destroy_resources(&all);
    free_crowd(&all, vulkan->port);
    return 1e6 * all.adopting_seconds / count;
}

static uint32_t held_from(const crowd *self, uint32_t first) {
    return self->count - first < HELD_AT_ONCE ? self->count - first : HELD_AT_ONCE;
}

double cost_of_destroying_while_busy(tester *vulkan, uint32_t count) {
    crowd all = adopt_crowd(vulkan, count);
    for (uint32_t i = 0; i < count; i += HELD_AT_ONCE)
        must(gbt_acquire(vulkan->port, &all.resources[i], held_from(&all, i), GBT_READ));
    tester_stall(vulkan, 0.05 + 1e-5 * count);
    for (uint32_t i = 0; i < count; i += HELD_AT_ONCE)
        must(gbt_release(vulkan->port, &all.resources[i], held_from(&all, i)));
    destroy_resources(&all);
    vulkan->ops->finish(vulkan);
    return free_crowd(&all, vulkan->port);
}

double cost_of_destroying_off_thread(gbt_hub *hub, gbt_port *opengl, uint32_t count) {
    crowd all = {hub, count, .resources = allocate(count * sizeof(gbt_resource))};
    gl_load(opengl);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t name = gl_object_create(NULL, BUFFER_SIZE);
        must(gbt_opengl_adopt_buffer(opengl, name,
                                     GBT_DESC(gbt_adopt_desc, .ports = &opengl, .port_count = 1,
                                              .done = gl_buffer_destroy, .user = as_pointer(name)),
                                     &all.resources[i]));
    }
    must(gbt_port_finish(opengl));
    run_on_another_thread(destroy_resources, &all);
    return free_crowd(&all, opengl);
}

/* On the host alone, as a driver's allocations would hide the pool's own work. */
double cost_of_pool_sizes(uint32_t count, uint32_t largest, uint64_t byte_limit) {
    gbt_hub *hub;
    gbt_port *host;
    gbt_pool *pool;
    gbt_resource buffer;
    must(gbt_hub_create(GBT_DESC(gbt_hub_desc, .disabled_apis = GBT_API_BIT(GBT_API_VULKAN)), &hub));
    must(gbt_host_attach(hub, NULL, &host));
    must(gbt_pool_create(hub, GBT_DESC(gbt_pool_desc, .byte_limit = byte_limit), &pool));
    double start = 0;
    for (uint64_t i = 0; i < 2 * (uint64_t)count; i++) {
        start =
            i == count ? seconds_now() : start; /* In the first round the system has to find the memory. */
        must(gbt_pool_take_buffer(pool, GBT_DESC(gbt_buffer_desc, .size = 1 + i % count * largest / count),
                                  &buffer));
        must(gbt_resource_destroy(hub, buffer));
    }
    double seconds = seconds_now() - start;
    must(gbt_hub_destroy(hub));
    return 1e6 * seconds / count;
}
