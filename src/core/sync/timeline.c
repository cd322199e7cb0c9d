/* This file shares each port's timeline with other ports, and watches the timeline from the host. */
#include "core/sync/timeline.h"

#include <stdlib.h>

#include "core/state/context.h"
#include "core/state/discard.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"

gbt_status gbti_semaphore_share(gbti_context *private_device, void *original, bool binary,
                                gbti_context *context, void **semaphore) {
    gbti_os_handle handle;
    GBTI_TRY(private_device->backend->private_device->semaphore_export(private_device, original, &handle));
    return context->backend->semaphores->import_handle(context, binary, handle, semaphore);
}

gbt_status gbti_timeline_import(gbti_context *context, const gbti_context *maker, bool is_for_queue,
                                gbti_os_handle handle, void **semaphore) {
    return maker->caps.is_fallback
               ? maker->backend->private_device->counter_import(context, is_for_queue, handle, semaphore)
               : context->backend->semaphores->import_handle(context, false, handle, semaphore);
}

static gbt_status import_timeline(gbti_context *context, const gbt_port *owner, void **semaphore) {
    return gbti_semaphore_share(owner->context->private_device, owner->timeline, false, context, semaphore);
}

gbt_status gbti_timeline_open(gbt_port *port) {
    gbti_context *context = port->context;
    gbti_context *private_device = context->private_device;
    if (port->is_copy_queue && context == private_device)
        GBTI_TRY(private_device->backend->private_device->semaphore_create(private_device, false,
                                                                           &port->signal_semaphore));
    /* A fallback device's queue is followed by its API's own means. */
    if (!private_device || private_device->caps.is_fallback || !private_device->caps.shares_timelines ||
        !context->caps.shares_timelines)
        return GBT_OK;
    GBTI_TRY(
        private_device->backend->private_device->semaphore_create(private_device, false, &port->timeline));
    return import_timeline(context, port, &port->semaphore);
}

/* A NULL semaphore is ignored. */
static void discard_semaphore_locked(gbti_context *context, void *semaphore) {
    if (semaphore)
        gbti_discard_locked(context, context->backend->semaphores->destroy, semaphore, 0);
}

/* This function discards the imports that the port's queue is done with, or with `all`, every import. */
static void reap_imports_locked(gbt_port *port, bool all) {
    for (gbti_import **link = &port->imports; *link;) {
        gbti_import *old = *link;
        if (!all && (old->fence || old->unused_from > port->signalled ||
                     gbti_observe(port, old->unused_from, 0) != GBT_OK)) {
            link = &old->next;
            continue;
        }
        *link = old->next;
        discard_semaphore_locked(port->context, old->semaphore);
        free(old);
    }
}

/* The import runs without hub.lock. A driver may wait for its queues during an import, and the lock is needed
 * to let those queues past a dead peer. */
gbt_status gbti_timeline_import_fence_locked(gbt_port *port, const gbt_fence *fence, gbti_os_handle handle,
                                             gbti_import **import) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    for (*import = port->imports; *import; *import = (*import)->next)
        if ((*import)->fence == fence)
            return GBT_OK;
    reap_imports_locked(port, false);
    gbti_mutex_unlock(&port->hub->lock);
    void *semaphore = NULL;
    gbti_import *made = malloc(sizeof *made);
    gbt_status status = made ? gbti_handle_duplicate(handle, &handle) : GBTI_NO_MEMORY();
    if (status == GBT_OK)
        status = gbti_timeline_import(port->context, fence->private_device, true, handle, &semaphore);
    gbti_mutex_lock(&port->hub->lock);
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    *made = (gbti_import){.next = port->imports, .fence = fence, .semaphore = semaphore};
    *import = port->imports = made;
    return GBT_OK;
}

void gbti_timeline_forget_fence_locked(gbt_port *port, const gbt_fence *fence) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    for (gbti_import *import = port->imports; import; import = import->next)
        if (import->fence == fence)
            import->fence = NULL;
}

void gbti_timeline_close(gbt_port *port) {
    gbti_mutex_lock(&port->hub->lock);
    discard_semaphore_locked(port->context, port->signal_semaphore);
    reap_imports_locked(port, true);
    for (uint32_t slot = 0; slot < GBT_MAX_PORTS; slot++)
        discard_semaphore_locked(port->context, port->peers[slot].semaphore);
    discard_semaphore_locked(port->context, port->semaphore);
    discard_semaphore_locked(port->context->private_device, port->timeline);
    gbti_mutex_unlock(&port->hub->lock);
}

gbt_status gbti_timeline_peer_locked(gbt_port *port, const gbt_port *producer, bool import,
                                     gbti_peer **peer) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbti_peer *known = &port->peers[producer->slot];
    if (known->serial != producer->serial) {
        reap_imports_locked(port, false);
        if (known->semaphore) {
            gbti_import *old = malloc(sizeof *old);
            if (!old)
                return GBTI_NO_MEMORY();
            *old = (gbti_import){.next = port->imports,
                                 .fence = NULL,
                                 .semaphore = known->semaphore,
                                 .unused_from = port->signalled + 1};
            port->imports = old;
        }
        *known = (gbti_peer){.serial = producer->serial};
    }
    if (import && !known->semaphore)
        GBTI_TRY(import_timeline(port->context, producer, &known->semaphore));
    *peer = known;
    return GBT_OK;
}

gbt_status gbti_observe(gbt_port *producer, uint64_t value, uint64_t timeout_ns) {
    gbti_context *context = producer->context;
    if (producer->observer == GBTI_OBSERVE_TIMELINE || (context->gone && producer->timeline))
        return context->private_device->backend->private_device->semaphore_wait(
            context->private_device, producer->timeline, value, timeout_ns);
    /* Destroying a context finishes its work. */
    if (producer->observer == GBTI_OBSERVE_IMMEDIATE || context->gone)
        return GBT_OK;
    GBTI_TRY(gbti_context_expect_current(context));
    return context->backend->port->wait(producer, value, timeout_ns);
}

void gbti_timeline_note_reached(gbt_port *port, uint64_t value) {
    gbti_mutex_lock(&port->hub->lock);
    if (value > port->completed)
        port->completed = value;
    gbti_mutex_unlock(&port->hub->lock);
}

gbt_status gbti_poll(gbt_port *producer, uint64_t value) {
    gbti_mutex_lock(&producer->hub->lock);
    bool reached = value <= producer->completed;
    gbti_mutex_unlock(&producer->hub->lock);
    if (reached)
        return GBT_OK;
    GBTI_TRY(gbti_observe(producer, value, 0));
    gbti_timeline_note_reached(producer, value);
    return GBT_OK;
}

gbt_status gbti_poll_pinned_locked(gbt_port *port, uint64_t value) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    if (value <= port->completed)
        return GBT_OK;
    if (value > port->signalled ||
        (port->observer == GBTI_OBSERVE_OWN_THREAD && !gbti_context_is_current(port->context)))
        return GBT_ERROR_TIMEOUT;
    gbti_context_notice_if_gone_locked(port->context);
    port->pins++;
    gbti_mutex_unlock(&port->hub->lock);
    gbt_status status = gbti_poll(port, value);
    gbti_mutex_lock(&port->hub->lock);
    port->pins--;
    return status;
}
