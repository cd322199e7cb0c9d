#include <gpubaton/kernel.h>
#include <stdlib.h>

#include "demo/demo.h"

extern const blob particles_module;

typedef struct cuda_side {
    side base;
    gbt_port *port;
    gbt_module *module;
    gbt_kernel *kernel;
    gbt_resource held[2];
    uint32_t held_count;
} cuda_side;

static void frame(side *self, const scene *now) {
    const cuda_side *own = (cuda_side *)self;
    gbt_arg args[] = {GBT_VALUE(now->args), GBT_POINTER(now->particles, GBT_WRITE),
                      GBT_SURFACE(now->picture, GBT_READ), GBT_VALUE(now->source.width),
                      GBT_VALUE(now->source.height)};
    must(gbt_launch(own->port,
                    GBT_DESC(gbt_launch_desc, GBT_LAUNCH_INLINE_ONLY, own->kernel, {particle_groups(now)},
                             {PARTICLE_GROUP}, .arg_count = COUNT_OF(args), .args = args)));
}

static void close_side(side *self) {
    cuda_side *own = (cuda_side *)self;
    must(gbt_release(own->port, own->held, own->held_count));
    must(gbt_module_destroy(own->module));
    free(own);
}

side *cuda_compute(gbt_hub *hub, gbt_port *port, const scene *start) {
    cuda_side *own = allocate(sizeof *own);
    *own = (cuda_side){
        {frame, close_side}, port, .held = {start->picture, start->particles}, start->is_inline ? 2 : 0};
    must(gbt_module_load(hub,
                         GBT_DESC(gbt_module_desc, .code = particles_module.data,
                                  .size = particles_module.size, .label = "particles", .port = port),
                         &own->module));
    must(gbt_module_get_kernel(own->module, "step_particles", &own->kernel));
    must(gbt_acquire(port, own->held, own->held_count, GBT_WRITE));
    return &own->base;
}
