/* What the core does for the services that are built on it: kernels, conversion, rings, channels, video. */
#ifndef GBTI_SERVICES_H
#define GBTI_SERVICES_H

#include "core/core.h"
#include "core/kernels.h"

/* ---- tenant.c ---- */

/* An object of a service's that lives in a hub. The hooks but `stop` are called under structure_lock, so they
 * discard what a driver has to free. */
struct gbti_tenant {
    /* It has been destroyed, or the hub ends. */
    void (*free)(gbti_tenant *self);
    /* Optional: the context's ports are idle, and it is about to close. */
    void (*context_closes)(gbti_tenant *self, gbti_context *context);
    /* Optional: whether the devices are done with it, once it is destroyed. */
    bool (*is_idle)(gbti_tenant *self);
    /* Optional: the hub is about to end, and its ports are idle. It may destroy fences, and nothing else. */
    void (*stop)(gbti_tenant *self);
    gbti_node node;
};

/* Under structure_lock. */
void gbti_tenant_add(gbt_hub *hub, gbti_tenant *tenant);
/* With no lock. */
void gbti_tenant_destroy(gbt_hub *hub, gbti_tenant *tenant);

/* ---- runner.c ---- */

/* The backend that is CUDA itself, or the reason why the hub cannot use it. */
gbt_status gbti_runner_backend(gbt_hub *hub, const gbti_backend **backend);
/* Under structure_lock. A context of it on the hub's device, or on `device`: with `any`, maybe the caller's.
 */
gbt_status gbti_helper_get(gbt_hub *hub, const gbt_device_info *device, bool any, gbti_context **context);
/* The stream that runs what the port's own queue cannot. */
gbt_status gbti_runner_get(gbt_port *port, gbt_port **runner);

/* ---- job.c ---- */

/* Work of the library's, in the order of a port of the caller's. */
typedef struct gbti_job {
    /* Is called while the port holds the resources, with the views of `executor`: itself, or its runner. */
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
/* Locked. Gives the job the port's views, and checks its states. */
gbt_status gbti_job_find_views(gbt_port *port, gbti_job *job);
/* How the resources would pass to the runner, if there is one, whose views it makes. */
gbt_status gbti_job_route(gbt_port *port, gbt_port *runner, gbti_job *job, gbt_route *route);
/* With a NULL `runner`, on the port's own queue. */
gbt_status gbti_job_run(gbt_port *port, gbt_port *runner, gbti_job *job);

/* ---- progress.c ---- */

/* A value of a port that may have been detached since. */
typedef struct gbti_mark {
    uint64_t serial;
    uint64_t value;
} gbti_mark;

/* Never blocks. The work of a port that is gone, or has failed, is done. */
bool gbti_mark_is_reached(gbt_hub *hub, gbti_mark mark);
/* False if the mark is not reached within `timeout_ns` and its port's timeout. */
bool gbti_mark_await(gbt_hub *hub, gbti_mark mark, uint64_t timeout_ns);
gbti_mark gbti_last_write(gbt_hub *hub, gbt_resource handle);
/* Whether no port holds the resource, and its last write and the reads since have run, but for `except`.
 * Never blocks. */
bool gbti_uses_are_done(gbt_hub *hub, gbt_resource handle, gbti_mark except);
/* Locked. NULL if it was detached. */
gbt_port *gbti_port_by_serial(const gbt_hub *hub, uint64_t serial);

/* ---- outside.c ---- */

/* Whichever port uses the resource next does so after the fence's value, for which `port` waits. */
gbt_status gbti_outside_enter(gbt_port *port, gbt_resource handle, gbt_fence *fence, uint64_t value);
/* The port's later work follows every use of the resource so far. With NULL, the CPU waits for them. */
gbt_status gbti_outside_leave(gbt_hub *hub, gbt_port *port, gbt_resource handle);
/* An import that `port` has to be able to use, that other ports may, and that none may write. */
gbt_status gbti_outside_import(gbt_port *port, const gbt_resource_import_desc *desc, gbt_resource *handle);

#endif
