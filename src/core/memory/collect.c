/* This file decides which garbage can be freed without holding anything up.
 *
 * A free in CUDA waits for every kernel in the context, and meanwhile blocks every other thread that calls
 * the driver, in Vulkan and OpenGL too. So moving the free to another thread is no help: the free has to wait
 * for a moment when the context is idle. */
#include "core/memory/collect.h"

#include "core/memory/dispose.h"
#include "core/memory/retire.h"
#include "core/state/child.h"
#include "core/state/context.h"
#include "core/state/discard.h"
#include "core/state/fork.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"
#include "core/sync/last_use.h"
#include "core/sync/timeline.h"

enum {
    FINISH_NS = 100000000,
    TURN_NS = 1000000,  /* A brief collector stops after this time, once it has freed enough items. */
    LEAST_STEPS = 16,   /* Enough is this many items, plus a share of the backlog. */
    BACKLOG_SHARE = 16, /* The share is 1 in this many of the items that the reaper cannot free. */
    /* Once this much garbage waits for a context that is never idle, the collector waits for the context. */
    MOST_PUT_OFF_BYTES = 256 << 20,
    MOST_PUT_OFF_ITEMS = 256
};

typedef struct collection {
    gbt_hub *hub;
    gbti_collector collector;
    const gbti_context *forced; /* This context's garbage is freed even if that stalls. */
    uint64_t start, steps, least_steps;
    const gbti_context *idle; /* This context was seen idle at `idle_ns`. */
    uint64_t idle_ns;
} collection;

static uint64_t slots_of_native_context(const gbti_context *context) {
    uint64_t slots = 0;
    GBTI_EACH_SLOT (slot, context->hub->port_slots) {
        const gbti_context *other = context->hub->ports[slot]->context;
        if (other->backend == context->backend && other->identity[0] == context->identity[0])
            slots |= GBTI_SLOT_BIT(slot);
    }
    return slots;
}

static bool has_reached_locked(gbt_port *port, uint64_t value) {
    gbt_status status = gbti_poll_pinned_locked(port, value);
    return status == GBT_OK || status == GBT_ERROR_DRIVER;
}

static bool ports_are_idle_locked(const gbti_context *context) {
    GBTI_EACH_SLOT (slot, slots_of_native_context(context)) {
        gbt_port *port = context->hub->ports[slot];
        if ((port->has_unsignalled_work && !context->backend->port->context_is_idle) ||
            !has_reached_locked(port, port->signalled))
            return false;
    }
    return true;
}

/* A pile is overdue once it is full and the work that was queued when it filled up has run. So a single long
 * kernel is never waited for. */
static bool is_overdue_locked(const gbti_context *context, gbti_garbage_pile *pile) {
    if (pile->bytes < MOST_PUT_OFF_BYTES && pile->count < MOST_PUT_OFF_ITEMS)
        return false;
    GBTI_EACH_SLOT (slot, slots_of_native_context(context)) {
        gbt_port *port = context->hub->ports[slot];
        if (!pile->is_full)
            port->last_value_before_full = port->signalled;
        else if (!has_reached_locked(port, port->last_value_before_full))
            return false;
    }
    bool was_full = pile->is_full;
    pile->is_full = true;
    return was_full;
}

static bool driver_is_idle_locked(gbti_context *context, uint64_t patience_ns) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    gbti_mutex_unlock(&context->hub->lock);
    bool is_idle = !context->backend->port->context_is_idle ||
                   context->backend->port->context_is_idle(context, patience_ns);
    gbti_mutex_lock(&context->hub->lock);
    return is_idle;
}

static bool may_stall(const collection *self, const gbti_context *owner) {
    return self->collector == GBTI_COLLECT_ALL || owner == self->forced;
}

/* The call drops hub.lock temporarily. */
static bool check_idle_locked(collection *self, const gbti_context *owner, gbti_garbage_pile *pile,
                              gbti_context *context) {
    if (context->gone || (context == self->idle && gbti_now_ns() - self->idle_ns < TURN_NS))
        return true;
    bool is_known_busy = !ports_are_idle_locked(context);
    /* Behind a wait for another process, a free might never return. */
    bool is_due =
        !gbti_fences_hold_up_locked(self->hub) &&
        (!is_known_busy || (self->collector != GBTI_COLLECT_IN_HAND_OFF && is_overdue_locked(context, pile)));
    bool is_idle =
        is_due &&
        driver_is_idle_locked(context, self->collector == GBTI_COLLECT_IN_FINISH ? FINISH_NS : GBTI_BRIEF_NS);
    if (!is_idle && !may_stall(self, owner))
        return false;
    if (!is_idle || (is_known_busy && !context->backend->port->context_is_idle))
        gbti_count_host_wait(self->hub);
    self->idle = context;
    self->idle_ns = gbti_now_ns();
    return true;
}

static bool has_time(const collection *self) {
    return self->collector >= GBTI_COLLECT_IN_FINISH || self->steps < self->least_steps ||
           gbti_now_ns() - self->start < TURN_NS;
}

static gbti_garbage *first_of(const gbti_garbage_pile *pile) {
    return GBTI_OWNER(pile->items.first, gbti_garbage, node);
}

static void collect_pile_locked(collection *self, gbti_context *owner, uint32_t needs) {
    gbti_garbage_pile *pile = &owner->garbage[needs];
    bool is_allowed = needs & GBTI_NEEDS_CALLER ? self->collector != GBTI_COLLECT_IN_REAPER
                                                : self->collector != GBTI_COLLECT_IN_HAND_OFF;
    if (!pile->count || !is_allowed || !gbti_context_is_current(owner))
        return;
    gbti_context_notice_if_gone_locked(owner);
    while (pile->count && has_time(self)) {
        gbti_context *context = first_of(pile)->context;
        if (needs & GBTI_NEEDS_IDLE && !check_idle_locked(self, owner, pile, context))
            return;
        if (pile->count && first_of(pile)->context == context)
            gbti_garbage_free_locked(self->hub, first_of(pile));
        self->steps++;
    }
    pile->is_full &= pile->count != 0;
}

static void collect(gbt_hub *hub, gbti_collector collector, const gbti_context *forced) {
    GBTI_ASSERT_HELD(&hub->collect_lock);
    gbti_saved_error before;
    gbti_error_save(&before);
    gbti_mutex_lock(&hub->lock);
    gbti_waiting_poll_locked(hub, GBTI_WAITING_RETIRED, collector != GBTI_COLLECT_IN_REAPER);
    uint64_t backlog = collector == GBTI_COLLECT_IN_REAPER ? 0 : hub->garbage_counts[GBTI_NEEDS_CALLER];
    collection self = {.hub = hub,
                       .collector = collector,
                       .forced = forced,
                       .start = gbti_now_ns(),
                       .steps = 0,
                       .least_steps = LEAST_STEPS + backlog / BACKLOG_SHARE};
    for (uint64_t steps = UINT64_MAX; steps != self.steps;) {
        steps = self.steps;
        for (gbti_context *context = hub->contexts; context; context = context->next)
            for (uint32_t needs = 0; needs < GBTI_GARBAGE_PILES; needs++)
                collect_pile_locked(&self, context, needs);
    }
    while (hub->viewless.count)
        gbti_garbage_free_locked(hub, first_of(&hub->viewless));
    hub->has_garbage_at_hand = !has_time(&self);
    gbti_reaper_wake_locked(hub);
    gbti_mutex_unlock(&hub->lock);
    gbti_error_restore(&before);
}

/* Most collectors wait only briefly for the lock, since its holder may be in a free that stalls. */
static bool take_turn(gbt_hub *hub, gbti_collector collector) {
    uint64_t patience_ns = collector == GBTI_COLLECT_IN_FINISH ? FINISH_NS
                           : collector == GBTI_COLLECT_IN_CALL ? GBTI_BRIEF_NS
                                                               : 0;
    if (collector == GBTI_COLLECT_ALL) {
        gbti_mutex_lock(&hub->collect_lock);
        return true;
    }
    for (uint64_t start = gbti_now_ns(); !gbti_mutex_try_lock(&hub->collect_lock); gbti_back_off(start))
        if (gbti_now_ns() - start >= patience_ns)
            return false;
    return true;
}

bool gbti_hand_off_has_to_collect_locked(const gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    uint64_t awaited = hub->awaited_slots[GBTI_WAITING_RETIRED];
    return hub->garbage_counts[GBTI_NEEDS_CALLER] || awaited != gbti_unattended_slots_locked(hub, awaited);
}

void gbti_collect_retired(gbt_hub *hub, gbti_collector collector) {
    if (collector >= GBTI_COLLECT_IN_CALL)
        gbti_children_collect(hub);
    gbti_mutex_lock(&hub->lock);
    bool has_work = hub->counters.retired || hub->garbage_counts[0] || hub->garbage_counts[GBTI_NEEDS_CALLER];
    gbti_reaper_wake_locked(hub);
    gbti_mutex_unlock(&hub->lock);
    if (!has_work || !take_turn(hub, collector))
        return;
    collect(hub, collector, NULL);
    gbti_mutex_unlock(&hub->collect_lock);
}

bool gbti_make_room(gbt_hub *hub, gbt_status status) {
    if (status != GBT_ERROR_OUT_OF_MEMORY)
        return false;
    gbti_mutex_lock(&hub->lock);
    bool has_garbage = hub->garbage_counts[0] || hub->garbage_counts[GBTI_NEEDS_CALLER];
    bool may_stall_for_ever = gbti_fences_hold_up_locked(hub);
    gbti_mutex_unlock(&hub->lock);
    if (has_garbage && !may_stall_for_ever)
        gbti_collect_retired(hub, GBTI_COLLECT_ALL);
    return has_garbage && !may_stall_for_ever;
}

gbt_status gbti_collect_for(gbt_port *port) {
    gbt_hub *hub = port->hub;
    gbti_mutex_lock(&hub->lock);
    bool has_adoptions = port->context->retired_adoptions;
    gbti_mutex_unlock(&hub->lock);
    if (!has_adoptions) {
        gbti_collect_retired(hub, GBTI_COLLECT_IN_FINISH);
        return GBT_OK;
    }
    gbti_last_uses own_work = {0};
    gbti_mutex_lock(&hub->collect_lock);
    gbti_mutex_lock(&hub->lock);
    GBTI_EACH_SLOT (slot, own_work.pending = hub->port_slots & ~hub->user_slots)
        own_work.values[slot] = hub->ports[slot]->last_adopted_use;
    /* With no callback, only this call's return tells the caller that the library is done with the object. */
    bool must_free = port->context->retired_adoptions_without_callback && !gbti_fences_hold_up_locked(hub);
    gbti_mutex_unlock(&hub->lock);
    gbt_status status = gbti_last_uses_await(port, &own_work);
    if (status == GBT_OK)
        collect(hub, GBTI_COLLECT_IN_FINISH, must_free ? port->context : NULL);
    gbti_mutex_unlock(&hub->collect_lock);
    return status;
}

gbt_status gbt_hub_collect(gbt_hub *hub) {
    GBTI_REQUIRE_HUB(hub);
    gbti_collect_retired(hub, GBTI_COLLECT_IN_CALL);
    return GBT_OK;
}

void gbti_child_destroy(gbt_hub *hub, gbti_hub_child *child) {
    gbti_mutex_lock(&hub->structure_lock);
    gbti_list_remove(&hub->children, &child->node);
    if (child->is_idle)
        gbti_list_append(&hub->retired_children, &child->node);
    else
        child->free(child);
    gbti_mutex_unlock(&hub->structure_lock);
    gbti_collect_retired(hub, GBTI_COLLECT_IN_CALL);
}
