/* Garbage is an object that no device uses any more, and that a driver has yet to free. Each context keeps a
 * pile for each combination of needs, so that a collector looks only at what it is able to free. */
#include "core/state/discard.h"

#include <stdlib.h>

#include "core/state/objects.h"

uint64_t gbti_unattended_slots_locked(const gbt_hub *hub, uint64_t slots) {
    GBTI_ASSERT_HELD(&hub->lock);
    GBTI_EACH_SLOT (slot, slots)
        if (hub->ports[slot]->observer != GBTI_OBSERVE_TIMELINE &&
            hub->ports[slot]->context->caps.needs_caller)
            slots &= ~GBTI_SLOT_BIT(slot);
    return slots;
}

bool gbti_reaper_has_work_locked(const gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    return hub->garbage_counts[0] || hub->watched_fences.first ||
           gbti_unattended_slots_locked(hub, hub->awaited_slots[GBTI_WAITING_RETIRED]);
}

void gbti_reaper_wake_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    gbti_reaper *self = &hub->reaper;
    if (!self->is_asleep || !gbti_reaper_has_work_locked(hub))
        return;
    self->is_asleep = false;
    gbti_background_prepare();
    gbti_condition_wake_all(&self->woken);
}

void gbti_garbage_add_to_locked(gbt_hub *hub, gbti_garbage_pile *pile, gbti_garbage *garbage,
                                uint32_t needs) {
    GBTI_ASSERT_HELD(&hub->lock);
    GBTI_ASSERT(!garbage->pile);
    garbage->pile = pile;
    garbage->needs = needs;
    pile->count++;
    pile->bytes += garbage->bytes;
    gbti_list_append(&pile->items, &garbage->node);
    hub->garbage_counts[needs & GBTI_NEEDS_CALLER]++;
}

void gbti_garbage_add_locked(gbti_garbage *garbage, gbti_context *owner, uint32_t needs) {
    GBTI_ASSERT_HELD(&owner->hub->lock);
    gbti_garbage_add_to_locked(owner->hub, &owner->garbage[needs], garbage, needs);
}

void gbti_garbage_remove_locked(gbt_hub *hub, gbti_garbage *garbage) {
    GBTI_ASSERT_HELD(&hub->lock);
    if (!garbage->pile)
        return;
    garbage->pile->count--;
    garbage->pile->bytes -= garbage->bytes;
    gbti_list_remove(&garbage->pile->items, &garbage->node);
    hub->garbage_counts[garbage->needs & GBTI_NEEDS_CALLER]--;
    garbage->pile = NULL;
}

void gbti_discard_locked(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    gbti_garbage *garbage = malloc(sizeof *garbage);
    if (!garbage) { /* Stalling is better than leaking. */
        destroy(context, object);
        return;
    }
    *garbage = (gbti_garbage){.context = context, .destroy = destroy, .object = object, .bytes = bytes};
    gbti_garbage_add_locked(garbage, context,
                            (context->caps.needs_caller ? GBTI_NEEDS_CALLER : 0) |
                                (context->caps.frees_when_idle ? GBTI_NEEDS_IDLE : 0));
    gbti_reaper_wake_locked(context->hub);
}

void gbti_discard(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes) {
    gbti_mutex_lock(&context->hub->lock);
    gbti_discard_locked(context, destroy, object, bytes);
    gbti_mutex_unlock(&context->hub->lock);
}

static void destroy_staging(gbti_context *context, void *staging) {
    context->backend->transfer->staging_destroy(context, staging);
}

void gbti_staging_discard(gbti_context *context, gbti_staging *staging) {
    gbti_discard(context, destroy_staging, staging, staging->size);
}
