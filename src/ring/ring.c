/* A ring's life, and its slots' resources. */
#include "ring/ring.h"

#include <stdlib.h>

#include "core/memory/collect.h"
#include "core/memory/create.h"
#include "core/state/child.h"
#include "core/state/fork.h"
#include "core/sync/progress.h"

static void free_ring(gbti_hub_child *child) {
    gbt_ring *ring = (gbt_ring *)child;

    gbti_condition_destroy(&ring->changed);
    gbti_mutex_destroy(&ring->lock);
    free(ring);
}

static gbt_status create_all(gbt_hub *hub, const gbt_buffer_desc *buffer, const gbt_texture_desc *texture,
                             uint32_t count, gbt_resource *resources, gbti_storage *shape) {
    gbti_resource draft;
    GBTI_TRY(gbti_slot_draft(hub, buffer, texture, &draft));
    *shape = gbti_storage_for(&draft.spec);
    for (uint32_t i = 0; i < count; i++) {
        gbt_status status = gbti_resource_create(hub, &draft, &resources[i]);
        if (status != GBT_OK) {
            gbti_slots_destroy(hub, resources, i);
            return status;
        }
    }
    return GBT_OK;
}

bool gbti_ring_slot_is_free(const gbt_ring *ring, const gbti_ring_slot *slot) {
    GBTI_ASSERT_HELD(&ring->lock);
    return slot != ring->producer.slot && !slot->reading && !(slot->owed & ring->present) &&
           (ring->policy == GBT_RING_EVERY_FRAME || slot != ring->newest);
}

gbt_resource gbti_ring_slot_renew(gbt_ring *ring, gbti_ring_slot *slot) {
    GBTI_ASSERT_HELD(&ring->lock);
    if (!slot->replacement.resource)
        return 0;
    gbt_resource old = slot->storage.resource;
    slot->storage = slot->replacement;
    slot->replacement = (gbti_storage){0};
    slot->written = gbti_last_write(ring->hub, slot->storage.resource);
    return old;
}

gbt_status gbt_ring_resize(gbt_ring *ring, const gbt_buffer_desc *buffer, const gbt_texture_desc *texture) {
    GBTI_REQUIRE_IN_HUB(ring);
    uint32_t count = ring->slot_count;
    gbt_resource made[GBT_MAX_RING_SLOTS], old[2 * GBT_MAX_RING_SLOTS] = {0};
    gbti_storage shape;
    GBTI_TRY(gbti_ring_blame(create_all(ring->hub, buffer, texture, count, made, &shape), ring));
    gbti_mutex_lock(&ring->lock);
    for (uint32_t i = 0; i < count; i++) {
        gbti_ring_slot *slot = &ring->slots[i];
        old[i] = slot->replacement.resource;
        slot->replacement = shape;
        slot->replacement.resource = made[i];
        if (gbti_ring_slot_is_free(ring, slot))
            old[count + i] = gbti_ring_slot_renew(ring, slot);
    }
    gbti_mutex_unlock(&ring->lock);
    gbti_slots_destroy(ring->hub, old, 2 * count);
    return GBT_OK;
}

static gbt_status check_desc(gbt_ring_desc *desc) {
    bool latest = desc->policy == GBT_RING_LATEST_FRAME;
    GBTI_TRY(gbti_check_flags(desc->flags, GBT_RING_REPEAT, "gbt_ring_desc.flags"));
    GBTI_TRY(gbti_check_flags(desc->reserved, 0, "gbt_ring_desc.reserved"));
    GBTI_TRY(gbti_check_policy(desc->policy));
    if (desc->flags & GBT_RING_REPEAT && !latest)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "GBT_RING_REPEAT goes with GBT_RING_LATEST_FRAME");
    if (desc->consumer_count > GBT_MAX_RING_CONSUMERS || desc->slot_count > GBT_MAX_RING_SLOTS)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a ring has at most %d consumers and %d slots",
                         GBT_MAX_RING_CONSUMERS, GBT_MAX_RING_SLOTS);
    desc->consumer_count = desc->consumer_count ? desc->consumer_count : 1;
    desc->slot_count = desc->slot_count ? desc->slot_count : desc->consumer_count + 2;
    if (latest && desc->slot_count < desc->consumer_count + 2)
        return GBTI_FAIL(
            GBT_ERROR_BAD_ARGUMENT,
            "the latest frame needs %u slots: one for each consumer, the newest, and the producer's",
            desc->consumer_count + 2);
    return GBT_OK;
}

gbt_status gbt_ring_create(gbt_hub *hub, const gbt_ring_desc *desc, gbt_ring **ring) {
    GBTI_REQUIRE(ring);
    *ring = NULL;
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(desc);
    gbt_ring_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_ring_desc"));
    GBTI_TRY(check_desc(&given));
    gbt_ring *made = calloc(1, sizeof *made + given.slot_count * sizeof *made->slots);
    if (!made)
        return GBTI_NO_MEMORY();
    made->child.free = free_ring;
    made->hub = hub;
    made->policy = given.policy;
    made->flags = given.flags;
    made->slot_count = given.slot_count;
    made->consumer_count = given.consumer_count;
    made->present = UINT32_MAX >> (GBT_MAX_RING_CONSUMERS - given.consumer_count);
    gbti_copy_text(made->label, sizeof made->label, given.label && *given.label ? given.label : "unnamed");
    gbti_mutex_init(&made->lock, GBTI_LOCK_FRAMES);
    gbti_condition_init(&made->changed);
    gbt_status status = gbt_ring_resize(made, given.buffer, given.texture);
    if (status != GBT_OK) {
        free_ring(&made->child);
        return status;
    }
    gbti_mutex_lock(&hub->structure_lock);
    gbti_child_add(hub, &made->child);
    gbti_mutex_unlock(&hub->structure_lock);
    *ring = made;
    return GBT_OK;
}

gbt_status gbt_ring_destroy(gbt_ring *ring) {
    if (!ring)
        return GBT_OK;
    gbt_hub *hub = ring->hub;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    for (const gbti_ring_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++)
        if (slot->reading || slot == ring->producer.slot)
            return gbti_ring_blame(
                GBTI_FAIL(GBT_ERROR_BUSY, "a %s is begun; end it first", slot->reading ? "read" : "write"),
                ring);
    for (const gbti_ring_slot *slot = ring->slots; slot < ring->slots + ring->slot_count; slot++)
        gbti_slots_destroy(hub, (gbt_resource[]){slot->storage.resource, slot->replacement.resource}, 2);
    gbti_child_destroy(hub, &ring->child);
    return GBT_OK;
}

gbt_status gbt_ring_get_info(gbt_ring *ring, gbt_ring_info *info) {
    GBTI_REQUIRE_IN_HUB(ring);
    GBTI_REQUIRE(info);
    gbti_mutex_lock(&ring->lock);
    gbt_ring_info value = {.struct_size = 0,
                           .slot_count = ring->slot_count,
                           .written = ring->producer.next,
                           .dropped = ring->dropped,
                           .skipped = ring->skipped};
    for (uint32_t i = 0; i < ring->slot_count; i++) {
        const gbti_ring_slot *slot = &ring->slots[i];
        value.resources[i] = slot->replacement.resource ? slot->replacement.resource : slot->storage.resource;
    }
    gbti_mutex_unlock(&ring->lock);
    return gbti_desc_write(info, &value, sizeof value, "gbt_ring_info");
}
