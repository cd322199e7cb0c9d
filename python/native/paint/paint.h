/* These functions run a paint job, on the CPU or on a CUDA port. None of them needs the GIL. */
#pragma once

#include <gpubaton/gpubaton.h>

#include "job.h"

/* `state` starts as zeros, and lasts from one frame to the next. */
void paint_on_host(const paint_job *job, paint_state *state);

/* A painter is the kernels and their state, in a port's context. */
typedef struct painter painter;
gbt_status painter_create(gbt_port *cuda, painter **made);
gbt_status painter_run(gbt_port *cuda, const painter *self, const paint_job *job);
/* The port must be idle. */
gbt_status painter_destroy(gbt_port *cuda, painter *self);
