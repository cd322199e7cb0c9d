/* The device side of acquire and release, for user ports and workers alike. */
#include "core/core.h"

static void record_signal(gbt_port *port, uint64_t value) {
    port->signalled = value;
    port->has_unsignalled_work = false;
    if (port->observer == GBTI_OBSERVE_IMMEDIATE)
        port->completed = value;
}

static gbt_status submit_acquire(gbt_port *port, const gbti_batch *batch, const void *work) {
    const gbti_backend *backend = port->context->backend;
    if (work)
        return backend->submit(port, batch, work);
    GBTI_TRY(gbti_keyed_take(port, batch));
    return gbti_keyed_undo(port, batch, backend->acquire(port, batch));
}

static gbt_status submit_release(gbt_port *port, const gbti_batch *batch) {
    GBTI_TRY(gbti_keyed_take(port, batch)); /* an adoption releases what it never acquired */
    return port->context->backend->release(port, batch);
}

gbt_status gbti_handoff_enter(gbt_port *port, gbti_batch *batch, const void *work) {
    gbt_hub *hub = port->hub;
    gbti_dependencies dependencies;
    dependencies.host_only = port->context->backend->is_host;
    batch->value = port->signalled + 1;

    GBTI_TRY(gbti_order_begin(port, batch, &dependencies));
    gbti_signal signals[GBT_MAX_PORTS];
    gbt_status status = work ? gbti_binary_begin_signals(port, batch, signals) : GBT_OK;
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK)
        status = gbti_order_wait_on_host(port, &dependencies);
    if (status == GBT_OK)
        status = gbti_port_submitted(port, submit_acquire(port, batch, work));

    gbti_mutex_lock(&hub->lock);
    gbti_order_end(port, batch, &dependencies, status == GBT_OK);
    gbti_binary_end_signals(batch, status == GBT_OK);
    port->has_unsignalled_work |= status == GBT_OK;
    if (status == GBT_OK && work) {
        record_signal(port, batch->value);
        gbti_order_publish(port, batch);
    }
    return status;
}

gbt_status gbti_handoff_leave(gbt_port *port, gbti_batch *batch) {
    gbt_hub *hub = port->hub;
    batch->value = port->signalled + 1;
    bool must_finish = batch->must_finish;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        must_finish |= gbti_order_waits_at_release(port, batch->claims[i].replica);
    gbti_signal signals[GBT_MAX_PORTS + 1];
    gbt_status status = gbti_binary_begin_signals(port, batch, signals);
    if (batch->fence_signal)
        signals[batch->signal_count++] = *batch->fence_signal;
    bool is_users = hub->user_slots & GBTI_PORT_BIT(port);
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK)
        status = gbti_port_submitted(port, submit_release(port, batch));
    if (!is_users) /* nobody will try this release again */
        status = gbti_keyed_undo(port, batch, status);
    bool submitted = status == GBT_OK;
    if (submitted && must_finish)
        status = gbti_wait_on_host(port, batch->value, port->timeout_ns);

    gbti_mutex_lock(&hub->lock);
    gbti_binary_end_signals(batch, submitted);
    if (submitted)
        record_signal(port, batch->value);
    if (status == GBT_OK)
        gbti_order_publish(port, batch);
    return status;
}

gbt_status gbti_handoff_take(gbt_port *port, gbti_claim *claim) {
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_handoff_enter(port, &(gbti_batch){.claims = claim, .claim_count = 1}, NULL);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status give(gbt_port *port, gbti_claim *claim) {
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status =
        gbti_handoff_leave(port, &(gbti_batch){.claims = claim, .claim_count = claim ? 1 : 0});
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

/* Memory that has just run out is seldom back at once. */
static gbt_status signal_patiently(gbt_port *port) {
    for (uint64_t start = gbti_now_ns();; gbti_back_off(start)) {
        gbt_status status = give(port, NULL);
        if (status != GBT_ERROR_OUT_OF_MEMORY || gbti_now_ns() - start >= port->timeout_ns)
            return status;
    }
}

/* Also for a lost port, whose queue may well be running still. If no signal can be submitted, the port's next
 * one covers the work. */
gbt_status gbti_handoff_see_out(gbt_port *port, gbti_replica *replica, gbt_status status) {
    gbti_saved_error cause;
    gbti_error_save(&cause);
    bool has_signalled = signal_patiently(port) == GBT_OK;
    if (replica && (!has_signalled || gbti_wait_on_host(port, port->signalled, port->timeout_ns) != GBT_OK)) {
        gbti_mutex_lock(&port->hub->lock);
        replica->unrecorded_users |= GBTI_PORT_BIT(port);
        port->unrecorded_work_ends = port->signalled + !has_signalled;
        port->has_unsignalled_work |= !has_signalled;
        gbti_mutex_unlock(&port->hub->lock);
    } else if (!replica && has_signalled) {
        gbti_wait_on_host(port, port->signalled, port->timeout_ns);
    }
    gbti_error_restore(&cause);
    return status;
}

gbt_status gbti_handoff_give(gbt_port *port, gbti_claim *claim) {
    gbt_status status = give(port, claim);
    return status == GBT_OK || !claim ? status : gbti_handoff_see_out(port, claim->view->replica, status);
}
