#pragma once

#include "core/base/backend.h"

/* A port has imported this semaphore, and waits in the port's queue may still name it. The semaphore is a
 * fence's, or a detached peer's timeline. */
typedef struct gbti_import {
    struct gbti_import *next;
    const gbt_fence *fence; /* This is NULL once no new work will use the import. */
    void *semaphore;
    uint64_t unused_from;
} gbti_import;

/* This function finds or makes the port's import of the fence, and may drop hub.lock temporarily. */
gbt_status gbti_timeline_import_fence_locked(gbt_port *port, const gbt_fence *fence, gbti_os_handle handle,
                                             gbti_import **import);
void gbti_timeline_forget_fence_locked(gbt_port *port, const gbt_fence *fence);
/* This function imports a private device's semaphore into `context`. */
gbt_status gbti_semaphore_share(gbti_context *private_device, void *original, bool binary,
                                gbti_context *context, void **semaphore);
/* This function consumes the handle of a timeline, which a private device like `maker` has made. */
gbt_status gbti_timeline_import(gbti_context *context, const gbti_context *maker, bool is_for_queue,
                                gbti_os_handle handle, void **semaphore);
gbt_status gbti_timeline_open(gbt_port *port);
void gbti_timeline_close(gbt_port *port);
/* This function gives the port's record of `producer`, whose timeline is imported if `import` is set. */
gbt_status gbti_timeline_peer_locked(gbt_port *port, const gbt_port *producer, bool import, gbti_peer **peer);
/* This function only asks the driver: it takes no lock, counts no host wait, and sets no message for
 * GBT_ERROR_TIMEOUT. */
gbt_status gbti_observe(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* This function returns GBT_ERROR_TIMEOUT, and sets no message, if `producer` has not reached `value`. */
gbt_status gbti_poll(gbt_port *producer, uint64_t value);
/* This function calls gbti_poll with the port pinned and hub.lock dropped. */
gbt_status gbti_poll_pinned_locked(gbt_port *port, uint64_t value);
/* This function remembers that the host has seen the port reach `value`. */
void gbti_timeline_note_reached(gbt_port *port, uint64_t value);
