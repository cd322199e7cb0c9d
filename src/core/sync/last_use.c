/* This file finds the values that ports have to reach before a replica's memory is unused. */
#include "core/sync/last_use.h"

#include "core/state/objects.h"
#include "core/sync/handoff.h"

uint64_t gbti_replica_users_locked(const gbti_replica *replica) {
    GBTI_ASSERT_HELD(&replica->allocator->hub->lock);
    return (replica->users | replica->unrecorded_users) & replica->allocator->hub->port_slots;
}

uint64_t gbti_replica_end_of_use_locked(const gbti_replica *replica, uint64_t slot) {
    GBTI_ASSERT_HELD(&replica->allocator->hub->lock);
    uint64_t recorded = replica->users & GBTI_SLOT_BIT(slot) ? replica->last_use[slot] : 0;
    uint64_t unrecorded = replica->unrecorded_users & GBTI_SLOT_BIT(slot)
                              ? replica->allocator->hub->ports[slot]->unrecorded_work_ends
                              : 0;
    return recorded > unrecorded ? recorded : unrecorded;
}

void gbti_last_uses_add_locked(gbti_last_uses *uses, const gbti_replica *replica, uint64_t slots) {
    GBTI_ASSERT_HELD(&replica->allocator->hub->lock);
    GBTI_EACH_SLOT (slot, gbti_replica_users_locked(replica) & slots) {
        if (gbti_replica_end_of_use_locked(replica, slot) <= uses->values[slot])
            continue;
        uses->values[slot] = gbti_replica_end_of_use_locked(replica, slot);
        uses->pending |= GBTI_SLOT_BIT(slot);
    }
}

static bool has_signalled(gbt_port *port, uint64_t value) {
    gbti_mutex_lock(&port->hub->lock);
    bool is_submitted = value <= port->signalled;
    gbti_mutex_unlock(&port->hub->lock);
    return is_submitted;
}

/* A failed call may have been unable to submit the signal. A port of the library's can submit it here. */
static gbt_status expect_signal(gbt_port *port, uint64_t value) {
    if (has_signalled(port, value))
        return GBT_OK;
    if (port->is_internal) {
        gbti_mutex_lock(&port->queue_lock);
        gbti_handoff_give(port, NULL);
        gbti_mutex_unlock(&port->queue_lock);
    }
    if (has_signalled(port, value))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_BUSY, "a failed call has left work on port '%s' that nothing follows yet",
                     port->label);
}

gbt_status gbti_last_uses_await(const gbt_port *waiter, gbti_last_uses *uses) {
    GBTI_ASSERT(gbti_mutex_is_held(&waiter->hub->structure_lock, 0) ||
                gbti_mutex_is_held(&waiter->hub->collect_lock, 0));
    GBTI_EACH_SLOT (slot, uses->pending) {
        gbt_port *user = waiter->hub->ports[slot];
        GBTI_TRY(expect_signal(user, uses->values[slot]));
        GBTI_TRY(gbti_wait_until_harmless(user, uses->values[slot], waiter->timeout_ns));
    }
    uses->pending = 0;
    return GBT_OK;
}
