#pragma once

#include "core/base/backend.h"

/* A semaphore that a port has imported, and that waits in its queue may name: a fence's, or a detached
 * peer's. */
typedef struct gbti_import {
    struct gbti_import *next;
    const gbt_fence *fence; /* NULL once nothing will use it again */
    void *semaphore;
    uint64_t unused_from;
} gbti_import;

/* May let go of the lock meanwhile. Finds or makes the port's import of the fence's semaphore. */
gbt_status gbti_timeline_import_fence_locked(gbt_port *port, const gbt_fence *fence, gbti_os_handle handle,
                                             gbti_import **import);
void gbti_timeline_forget_fence_locked(gbt_port *port, const gbt_fence *fence);
/* Imports a private device's semaphore into `context`. */
gbt_status gbti_semaphore_share(gbti_context *private_device, void *original, bool binary,
                                gbti_context *context, void **semaphore);
gbt_status gbti_timeline_open(gbt_port *port);
void gbti_timeline_close(gbt_port *port);
/* The port's record of `producer`, with its timeline imported if `import` is set. */
gbt_status gbti_timeline_peer_locked(gbt_port *port, const gbt_port *producer, bool import, gbti_peer **peer);
/* Asks the driver, and no more: no lock, no count, and a bare GBT_ERROR_TIMEOUT. */
gbt_status gbti_observe(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* Whether `producer` has reached `value`: a bare GBT_ERROR_TIMEOUT if it has not. */
gbt_status gbti_poll(gbt_port *producer, uint64_t value);
/* Locked. gbti_poll, which lets go of the lock. */
gbt_status gbti_poll_pinned_locked(gbt_port *port, uint64_t value);
/* Remembers that the host has seen the port reach `value`. */
void gbti_timeline_note_reached(gbt_port *port, uint64_t value);
