#include <stdlib.h>

#include "demo/demo.h"
#include "support/cl.h"

extern const blob particles_program;

typedef struct opencl_side {
    side base;
    gbt_port *port;
    cl_program program;
    cl_kernel kernel;
} opencl_side;

static void frame(side *self, const scene *now) {
    const opencl_side *own = (opencl_side *)self;
    gbt_use uses[] = {{now->picture, GBT_READ}, {now->particles, GBT_WRITE}};
    must(gbt_acquire_uses(own->port, uses, COUNT_OF(uses)));
    CL_ARG(own->kernel, 0, now->args);
    cl_launch(own->port, own->kernel, now->args.count, 1, PARTICLE_GROUP);
    must(gbt_release(own->port, (gbt_resource[]){now->picture, now->particles}, 2));
}

static void close_side(side *self) {
    CL(ReleaseKernel, ((opencl_side *)self)->kernel);
    CL(ReleaseProgram, ((opencl_side *)self)->program);
    free(self);
}

side *opencl_compute(gbt_port *port, const scene *start) {
    opencl_side *own = allocate(sizeof *own);
    *own = (opencl_side){{frame, close_side}, port, cl_build(port, &particles_program)};
    own->kernel = CL_MAKE(CreateKernel, own->program, "step_particles");
    cl_mem views[] = {gbt_opencl_buffer(port, start->particles), gbt_opencl_image(port, start->picture)};
    for (cl_uint i = 0; i < COUNT_OF(views); i++)
        CL_ARG(own->kernel, 1 + i, views[i]);
    return &own->base;
}
