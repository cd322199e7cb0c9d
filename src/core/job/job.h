#pragma once

#include "core/base/kernels.h"

/* A job is work of the library's that runs in the order of one of the caller's ports. */
typedef struct gbti_job {
    /* This hook runs while the port holds the resources. The job has the views of `executor`, which is the
     * port itself or its kernel stream. */
    gbt_status (*enqueue)(struct gbti_job *job, gbt_port *executor, const void **work);
    uint32_t count;
    /* The job finds each resource in its entry_state, and leaves it in that state. */
    gbt_use uses[GBT_MAX_LAUNCH_RESOURCES];
    gbti_touch touches[GBT_MAX_LAUNCH_RESOURCES];
} gbti_job;

/* This function checks a device pointer of the caller's that a job is to use. */
gbt_status gbti_port_expect_mapped(const gbt_port *port, uint64_t address, uint64_t size);
/* A resource that is added twice is used in a mode that covers both uses. */
gbt_status gbti_job_add(gbti_job *job, gbt_resource resource, gbt_access access, uint32_t state);
/* This function gives the executor's view of a resource that was added. */
gbti_view *gbti_job_view(const gbti_job *job, gbt_resource resource, uint32_t plane);
/* This function gives the job the port's views, and checks the job's states. */
gbt_status gbti_job_find_views_locked(gbt_port *port, gbti_job *job);
/* This function finds how the resources would pass to the kernel stream, if there is one. It also makes the
 * kernel stream's views. */
gbt_status gbti_job_route(gbt_port *port, gbt_port *kernel_stream, gbti_job *job, gbt_route *route);
/* If `kernel_stream` is NULL, the job runs on the port's own queue. */
gbt_status gbti_job_run(gbt_port *port, gbt_port *kernel_stream, gbti_job *job);
