/* Resources that have lost their handle wait here until the devices are done with them. Each waits in the
 * heap of one port at a time, under the value that the port has to reach, so no step walks them all. */
#include "core/core.h"

static gbti_waiting waiting_kind(const gbti_resource *resource) {
    return resource->pool ? GBTI_WAITING_SPARES : GBTI_WAITING_RETIRED;
}

static uint64_t users_of(const gbti_replica *replica) {
    return (replica->users | replica->unrecorded_users) & replica->allocator->hub->port_slots;
}

/* The value at which the port in that slot, one of users_of, is done with the replica. */
static uint64_t end_of_use(const gbti_replica *replica, uint64_t slot) {
    uint64_t recorded = replica->users & GBTI_SLOT_BIT(slot) ? replica->last_use[slot] : 0;
    uint64_t unrecorded = replica->unrecorded_users & GBTI_SLOT_BIT(slot)
                              ? replica->allocator->hub->ports[slot]->unrecorded_work_ends
                              : 0;
    return recorded > unrecorded ? recorded : unrecorded;
}

static void await_next_use(gbt_hub *hub, gbti_resource *resource) {
    for (const gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        GBTI_EACH_SLOT (slot, users_of(replica) & ~resource->failed_users) {
            gbt_port *port = hub->ports[slot];
            if (end_of_use(replica, slot) <= port->completed)
                continue;
            resource->awaited = port;
            gbti_heap_add(&port->waiting[waiting_kind(resource)], &resource->wait, end_of_use(replica, slot));
            hub->awaited_slots[waiting_kind(resource)] |= GBTI_SLOT_BIT(slot);
            return;
        }
    }
    if (resource->pool)
        gbti_pool_note_idle(resource);
    else
        gbti_garbage_add_resource(hub, resource);
}

static void stop_waiting(gbti_resource *resource) {
    gbt_port *port = resource->awaited;
    if (!port)
        return;
    gbti_waiting kind = waiting_kind(resource);
    gbti_heap_remove(&port->waiting[kind], &resource->wait);
    resource->awaited = NULL;
    if (!port->waiting[kind])
        port->hub->awaited_slots[kind] &= ~GBTI_PORT_BIT(port);
}

/* gbt_port_finish waits for the library's own work on an adopted object. */
static void note_own_work(gbt_hub *hub, const gbti_resource *resource) {
    for (const gbti_replica *replica = resource->replicas; replica; replica = replica->next)
        GBTI_EACH_SLOT (slot, users_of(replica) & ~hub->user_slots)
            if (end_of_use(replica, slot) > hub->ports[slot]->last_adopted_use)
                hub->ports[slot]->last_adopted_use = end_of_use(replica, slot);
}

void gbti_retire(gbt_hub *hub, gbti_resource *resource) {
    gbti_list_append(&hub->handleless, &resource->handleless);
    hub->counters.retired += !resource->pool;
    resource->failed_users = 0;
    if (resource->adoption) {
        gbti_adoption_set_retired(resource->adoption, true);
        note_own_work(hub, resource);
    }
    await_next_use(hub, resource);
}

void gbti_unretire(gbt_hub *hub, gbti_resource *resource) {
    stop_waiting(resource);
    gbti_garbage_remove(hub, &resource->garbage);
    resource->is_being_freed = false;
    gbti_list_remove(&hub->handleless, &resource->handleless);
    hub->counters.retired -= !resource->pool;
    if (resource->adoption)
        gbti_adoption_set_retired(resource->adoption, false);
}

static void pass_waiting(gbt_port *port, gbti_waiting kind, uint64_t value, bool has_failed) {
    while (port->waiting[kind] && port->waiting[kind]->key <= value) {
        gbti_resource *resource = GBTI_OWNER(port->waiting[kind], gbti_resource, wait);
        stop_waiting(resource);
        resource->failed_users |= has_failed ? GBTI_PORT_BIT(port) : 0;
        await_next_use(port->hub, resource);
    }
}

void gbti_waiting_forget_port(gbt_port *port) {
    for (gbti_waiting kind = 0; kind < GBTI_WAITING_KINDS; kind++)
        pass_waiting(port, kind, UINT64_MAX, true);
}

gbt_status gbti_poll_pinned(gbt_port *port, uint64_t value) {
    if (value <= port->completed)
        return GBT_OK;
    if (value > port->signalled ||
        (port->observer == GBTI_OBSERVE_OWN_THREAD && !gbti_context_is_current(port->context)))
        return GBT_ERROR_TIMEOUT;
    gbti_context_notice_if_gone(port->context);
    port->pins++;
    gbti_mutex_unlock(&port->hub->lock);
    gbt_status status = gbti_poll(port, value);
    gbti_mutex_lock(&port->hub->lock);
    port->pins--;
    return status;
}

uint64_t gbti_unattended_slots(const gbt_hub *hub, uint64_t slots) {
    GBTI_EACH_SLOT (slot, slots)
        if (hub->ports[slot]->observer != GBTI_OBSERVE_TIMELINE && hub->ports[slot]->context->needs_caller)
            slots &= ~GBTI_SLOT_BIT(slot);
    return slots;
}

/* True if any resource has moved on. */
static bool poll_port(gbt_port *port, gbti_waiting kind) {
    bool has_moved = false;
    while (port->waiting[kind]) {
        uint64_t value = port->waiting[kind]->key;
        gbt_status status = gbti_poll_pinned(port, value);
        /* A device that has failed will not touch the memory again. */
        if (status != GBT_OK && status != GBT_ERROR_DRIVER)
            break;
        pass_waiting(port, kind, value, status != GBT_OK);
        has_moved = true;
    }
    return has_moved;
}

void gbti_waiting_poll(gbt_hub *hub, gbti_waiting kind, bool is_in_call) {
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        GBTI_EACH_SLOT (slot, hub->awaited_slots[kind])
            if (hub->ports[slot] && (is_in_call || gbti_unattended_slots(hub, GBTI_SLOT_BIT(slot))))
                has_moved |= poll_port(hub->ports[slot], kind);
    }
}

void gbti_last_uses_add(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots) {
    GBTI_EACH_SLOT (slot, users_of(replica) & slots) {
        if (end_of_use(replica, slot) <= uses->values[slot])
            continue;
        uses->values[slot] = end_of_use(replica, slot);
        uses->pending |= GBTI_SLOT_BIT(slot);
    }
}

static bool has_signalled(gbt_port *port, uint64_t value) {
    gbti_mutex_lock(&port->hub->lock);
    bool is_submitted = value <= port->signalled;
    gbti_mutex_unlock(&port->hub->lock);
    return is_submitted;
}

/* A failed call may have been unable to submit the signal. A worker can be asked for it now. */
static gbt_status expect_signal(gbt_port *port, uint64_t value) {
    if (has_signalled(port, value))
        return GBT_OK;
    if (port->is_worker) {
        gbti_mutex_lock(&port->worker_lock);
        gbti_handoff_give(port, NULL);
        gbti_mutex_unlock(&port->worker_lock);
    }
    if (has_signalled(port, value))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_BUSY, "a failed call has left work on port '%s' that nothing follows yet",
                     port->label);
}

gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses) {
    GBTI_EACH_SLOT (slot, uses->pending) {
        gbt_port *user = waiter->hub->ports[slot];
        GBTI_TRY(expect_signal(user, uses->values[slot]));
        GBTI_TRY(gbti_wait_until_harmless(user, uses->values[slot], waiter->timeout_ns));
    }
    uses->pending = 0;
    return GBT_OK;
}
