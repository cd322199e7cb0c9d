/* This file decides which of a pool's spares is reused, and which are dropped. */
#include "core/memory/pool.h"

#include <stdlib.h>

#include "core/memory/collect.h"
#include "core/memory/planner.h"
#include "core/memory/retire.h"
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "core/state/spare.h"

/* A pool with no limit keeps this much, or twice what has been in use at one time if that is more. */
enum {
    LEAST_KEPT_COUNT = 128,
    LEAST_KEPT_BYTES = 256 << 20
};

gbt_status gbt_pool_create(gbt_hub *hub, const gbt_pool_desc *desc, gbt_pool **pool) {
    GBTI_REQUIRE(pool);
    *pool = NULL;
    GBTI_REQUIRE_HUB(hub);
    gbt_pool_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_pool_desc"));
    GBTI_TRY(gbti_check_flags(given.reserved, 0, "gbt_pool_desc.reserved"));
    gbt_pool *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->hub = hub;
    made->byte_limit = given.byte_limit ? given.byte_limit : UINT64_MAX;

    gbti_copy_text(made->label, sizeof made->label, given.label && *given.label ? given.label : "unnamed");
    gbti_mutex_lock(&hub->lock);
    gbti_list_append(&hub->pools, &made->node);
    *pool = made;
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

static gbti_resource *spare_of(gbti_node *node) {
    return GBTI_OWNER(node, gbti_resource, spare);
}

static void remove_spare_locked(gbt_pool *pool, gbti_resource *spare) {
    bool is_idle = spare->by_spec.link;
    gbti_unretire_locked(pool->hub, spare);
    gbti_list_remove(is_idle ? &pool->idle : &pool->busy, &spare->spare);
    gbti_map_remove(&pool->by_spec, &spare->by_spec);
    pool->idle_count -= is_idle;
    pool->idle_bytes -= is_idle ? spare->spec.size : 0;
    pool->stats.spare--;
    pool->stats.spare_bytes -= spare->spec.size;
}

static void drop_spare_locked(gbt_pool *pool, gbti_resource *spare) {
    remove_spare_locked(pool, spare);
    spare->pool = NULL;
    gbti_retire_locked(pool->hub, spare);
    pool->stats.dropped++;
}

static void drop_oldest_locked(gbt_pool *pool) {
    drop_spare_locked(pool, spare_of(pool->idle.first ? pool->idle.first : pool->busy.first));
}

/* A spare that was planned for other ports might copy where a new resource would share. */
static bool is_planned_otherwise_locked(const gbt_hub *hub, const gbti_resource *spare,
                                        const gbti_resource *wanted) {
    return spare->spec.flags & GBT_RESOURCE_ALLOW_COPY &&
           gbti_resource_ports_locked(hub, wanted) != spare->planned_ports;
}

/* Ports may have come and gone since the spare was planned. */
static bool can_stand_for_locked(gbt_hub *hub, const gbti_resource *spare, const gbti_resource *wanted) {
    uint64_t slots = gbti_resource_ports_locked(hub, wanted);
    if (!gbti_spec_equal(&spare->spec, &wanted->spec) || !gbti_replica_current_locked(spare) ||
        is_planned_otherwise_locked(hub, spare, wanted) ||
        gbti_plan_expect_copies_locked(hub, wanted, spare->replicas, slots) != GBT_OK)
        return false;
    GBTI_EACH_SLOT (slot, slots) {
        gbti_reach reach;
        if (!gbti_view_find(spare, hub->ports[slot]->context) &&
            gbti_plan_reach_locked(hub->ports[slot], spare, &reach) != GBT_OK)
            return false;
    }
    return true;
}

static gbti_resource *reuse_locked(gbt_pool *pool, const gbti_resource *wanted) {
    uint64_t key = gbti_spare_key(&wanted->spec);
    for (gbti_map_entry *entry = gbti_map_find(&pool->by_spec, key, NULL), *next; entry; entry = next) {
        gbti_resource *spare = GBTI_OWNER(entry, gbti_resource, by_spec);
        next = gbti_map_find(&pool->by_spec, key, entry);
        if (can_stand_for_locked(pool->hub, spare, wanted)) {
            remove_spare_locked(pool, spare);
            return spare;
        }
        if (is_planned_otherwise_locked(pool->hub, spare, spare)) /* The spare's own ports have changed. */
            drop_spare_locked(pool, spare);
    }
    return NULL;
}

/* This function tells whether `size` bytes would not fit, even after dropping `freed` bytes of spares. */
static bool lacks_room(const gbt_pool *pool, uint64_t size, uint64_t freed) {
    return pool->stats.taken_bytes + pool->stats.spare_bytes - freed > pool->byte_limit - size;
}

static gbt_status expect_room(gbt_pool *pool, uint64_t size) {
    const gbt_pool_stats *stats = &pool->stats;
    if (size > pool->byte_limit)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "%llu bytes are more than the limit of pool '%s', %llu",
                         (unsigned long long)size, pool->label, (unsigned long long)pool->byte_limit);
    uint64_t idle_bytes = pool->idle_bytes;
    if (lacks_room(pool, size, idle_bytes))
        return GBTI_FAIL(
            GBT_ERROR_BUSY,
            "pool '%s' has no room for %llu bytes: of its %llu, %llu are taken, and the GPU is still "
            "using %llu that were returned",
            pool->label, (unsigned long long)size, (unsigned long long)pool->byte_limit,
            (unsigned long long)stats->taken_bytes, (unsigned long long)(stats->spare_bytes - idle_bytes));
    return GBT_OK;
}

static bool keeps_too_many(const gbt_pool *pool) {
    return pool->byte_limit == UINT64_MAX &&
           ((pool->idle_count >= LEAST_KEPT_COUNT && pool->idle_count >= 2 * pool->peak_count) ||
            (pool->idle_bytes >= LEAST_KEPT_BYTES && pool->idle_bytes > 2 * pool->peak_bytes));
}

gbt_status gbti_pool_provide_locked(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare) {
    GBTI_ASSERT_HELD(&pool->hub->lock);
    uint64_t size = wanted->spec.size;
    *spare = reuse_locked(pool, wanted);
    if (*spare)
        return GBT_OK;
    gbti_waiting_poll_locked(pool->hub, GBTI_WAITING_SPARES, true);
    *spare = reuse_locked(pool, wanted);
    if (*spare)
        return GBT_OK;
    GBTI_TRY(expect_room(pool, size));
    while (pool->idle.first && (lacks_room(pool, size, 0) || keeps_too_many(pool)))
        drop_oldest_locked(pool);
    return GBT_OK;
}

void gbti_pool_hand_out_locked(gbt_pool *pool, gbti_resource *resource) {
    GBTI_ASSERT_HELD(&pool->hub->lock);
    gbt_pool_stats *stats = &pool->stats;
    ++*(resource->pool ? &stats->reused : &stats->created);
    resource->pool = pool;
    stats->taken++;
    stats->taken_bytes += resource->spec.size;
    uint64_t count = stats->taken + stats->spare - pool->idle_count;
    uint64_t bytes = stats->taken_bytes + stats->spare_bytes - pool->idle_bytes;
    pool->peak_count = count > pool->peak_count ? count : pool->peak_count;
    pool->peak_bytes = bytes > pool->peak_bytes ? bytes : pool->peak_bytes;
}

static void close_pool_locked(gbt_pool *pool) {
    while (pool->stats.spare)
        drop_oldest_locked(pool);
    pool->is_destroyed = true;
    gbti_pool_free_if_unused_locked(pool);
}

void gbti_pools_close_locked(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->lock);
    for (gbti_node *node = hub->pools.first, *next; node; node = next) {
        next = node->next;
        close_pool_locked(GBTI_OWNER(node, gbt_pool, node));
    }
}

gbt_status gbt_pool_destroy(gbt_pool *pool) {
    if (!pool)
        return GBT_OK;
    gbt_hub *hub = pool->hub;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    gbti_mutex_lock(&hub->lock);
    close_pool_locked(pool);
    gbti_mutex_unlock(&hub->lock);
    gbti_collect_retired(hub, GBTI_COLLECT_IN_CALL);
    return GBT_OK;
}

gbt_status gbt_pool_trim(gbt_pool *pool, uint64_t keep_bytes) {
    GBTI_REQUIRE_IN_HUB(pool);
    gbti_mutex_lock(&pool->hub->lock);
    gbti_waiting_poll_locked(pool->hub, GBTI_WAITING_SPARES, true);
    while (pool->stats.spare && pool->stats.spare_bytes > keep_bytes)
        drop_oldest_locked(pool);
    gbti_mutex_unlock(&pool->hub->lock);
    gbti_collect_retired(pool->hub, GBTI_COLLECT_IN_CALL);
    return GBT_OK;
}

gbt_status gbt_pool_get_stats(gbt_pool *pool, gbt_pool_stats *stats) {
    GBTI_REQUIRE_IN_HUB(pool);
    GBTI_REQUIRE(stats);
    gbti_mutex_lock(&pool->hub->lock);
    gbt_pool_stats now = pool->stats;
    gbti_mutex_unlock(&pool->hub->lock);
    return gbti_desc_write(stats, &now, sizeof now, "gbt_pool_stats");
}
