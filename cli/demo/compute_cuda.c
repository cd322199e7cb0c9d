#include <stdlib.h>

#include "cli/demo/demo.h"
#include "support/cu.h"

extern const blob particles_module;

typedef struct cuda_side {
    side base;
    gbt_port *port;
    CUmodule module;
    CUfunction kernel;
} cuda_side;

static void frame(side *self, const scene *now) {
    const cuda_side *own = (cuda_side *)self;
    gbt_use uses[] = {{now->picture, GBT_READ}, {now->particles, GBT_WRITE}};
    must(gbt_acquire_uses(own->port, uses, COUNT_OF(uses)));
    particle_launch launch = {now->args, gbt_cuda_pointer(own->port, now->particles),
                              gbt_cuda_texture(own->port, now->picture), (float)now->source.width,
                              (float)now->source.height};
    cu_launch(own->kernel, gbt_cuda_stream(own->port), particle_groups(now), 1, PARTICLE_GROUP, 1, &launch);
    must(gbt_release(own->port, (gbt_resource[]){now->picture, now->particles}, 2));
}

static void close_side(side *self) {
    CU(cuModuleUnload, ((cuda_side *)self)->module);
    cu_leave();
    free(self);
}

side *cuda_compute(gbt_port *port) {
    cuda_side *own = allocate(sizeof *own);
    cu_enter(port);
    *own = (cuda_side){{frame, close_side}, port, cu_module(&particles_module)};
    own->kernel = cu_function(own->module, "step_particles");
    return &own->base;
}
