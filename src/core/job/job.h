#pragma once

#include "core/base/kernels.h"

/* Work of the library's, in the order of a port of the caller's. */
typedef struct gbti_job {
    /* Is called while the port holds the resources, with the views of `executor`: itself, or its kernel
     * stream. */
    gbt_status (*enqueue)(struct gbti_job *job, gbt_port *executor, const void **work);
    uint32_t count;
    gbt_use uses[GBT_MAX_LAUNCH_RESOURCES]; /* entry_state is the state that it is in, and is left in */
    gbti_touch touches[GBT_MAX_LAUNCH_RESOURCES];
} gbti_job;

/* For a device pointer of the caller's that a job is to use. */
gbt_status gbti_port_expect_mapped(const gbt_port *port, uint64_t address, uint64_t size);
/* A resource that is added twice is used in a mode that covers both. */
gbt_status gbti_job_add(gbti_job *job, gbt_resource resource, gbt_access access, uint32_t state);
/* The executor's view of a resource that was added. */
gbti_view *gbti_job_view(const gbti_job *job, gbt_resource resource, uint32_t plane);
/* Gives the job the port's views, and checks its states. */
gbt_status gbti_job_find_views_locked(gbt_port *port, gbti_job *job);
/* How the resources would pass to the kernel stream, if there is one, whose views it makes. */
gbt_status gbti_job_route(gbt_port *port, gbt_port *kernel_stream, gbti_job *job, gbt_route *route);
/* With a NULL `kernel_stream`, on the port's own queue. */
gbt_status gbti_job_run(gbt_port *port, gbt_port *kernel_stream, gbti_job *job);
