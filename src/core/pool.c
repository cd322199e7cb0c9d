/* Pools. A spare is a resource with no handle, which keeps its views and its record of uses.
 *
 * Any thread adds a spare at the end of the list, under hub.lock. Only a holder of structure_lock takes one
 * out, and so may let go of hub.lock while it walks the list. */
#include "core/core.h"

#include <stdlib.h>

gbt_status gbt_pool_create(gbt_hub *hub, const gbt_pool_desc *desc, gbt_pool **pool) {
    GBTI_REQUIRE(pool);
    *pool = NULL;
    GBTI_REQUIRE(hub);
    gbt_pool_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_pool_desc"));
    GBTI_TRY(gbti_check_flags(given.reserved, 0, "gbt_pool_desc.reserved"));
    gbt_pool *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->hub = hub;
    made->byte_limit = given.byte_limit ? given.byte_limit : UINT64_MAX;
    made->spares_end = &made->spares;
    gbti_copy_text(made->label, sizeof made->label, given.label && *given.label ? given.label : "unnamed");
    gbti_mutex_lock(&hub->lock);
    made->next = hub->pools;
    *pool = hub->pools = made;
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

void gbti_pool_return(gbti_resource *resource) {
    gbt_pool *pool = resource->pool;
    resource->next = NULL;
    *pool->spares_end = resource;
    pool->spares_end = &resource->next;
    pool->stats.taken--;
    pool->stats.taken_bytes -= resource->spec.size;
    pool->stats.spare++;
    pool->stats.spare_bytes += resource->spec.size;
}

static gbti_resource *remove_spare(gbt_pool *pool, gbti_resource **link) {
    gbti_resource *spare = *link;
    *link = spare->next;
    if (!*link)
        pool->spares_end = link;
    pool->stats.spare--;
    pool->stats.spare_bytes -= spare->spec.size;
    return spare;
}

static void drop_spare(gbt_pool *pool, gbti_resource **link) {
    gbti_resource *spare = remove_spare(pool, link);
    spare->pool = NULL;
    spare->next = pool->hub->retired;
    pool->hub->retired = spare;
    pool->hub->counters.retired++;
    pool->stats.dropped++;
}

static bool is_idle(gbt_hub *hub, const gbti_resource *spare) {
    gbti_mutex_unlock(&hub->lock);
    bool idle = gbti_resource_is_idle(hub, spare);
    gbti_mutex_lock(&hub->lock);
    return idle;
}

/* It might copy where a new one would share. */
static bool is_planned_otherwise(const gbt_hub *hub, const gbti_resource *spare,
                                 const gbti_resource *wanted) {
    return spare->spec.flags & GBT_RESOURCE_ALLOW_COPY &&
           gbti_resource_ports(hub, wanted) != spare->planned_ports;
}

/* Ports may have come and gone since the spare was planned. */
static bool can_stand_for(gbt_hub *hub, const gbti_resource *spare, const gbti_resource *wanted) {
    uint64_t slots = gbti_resource_ports(hub, wanted);
    if (!gbti_spec_equal(&spare->spec, &wanted->spec) || !gbti_replica_current(spare) ||
        is_planned_otherwise(hub, spare, wanted) ||
        gbti_plan_expect_copies(hub, wanted, spare->replicas, slots) != GBT_OK)
        return false;
    GBTI_EACH_SLOT (slot, slots) {
        gbti_reach reach;
        if (!gbti_view_find(spare, hub->ports[slot]->context) &&
            gbti_plan_reach(hub->ports[slot], spare, &reach) != GBT_OK)
            return false;
    }
    return true;
}

static gbti_resource *reuse(gbt_pool *pool, const gbti_resource *wanted) {
    for (gbti_resource **link = &pool->spares; *link;) {
        if (can_stand_for(pool->hub, *link, wanted) && is_idle(pool->hub, *link))
            return remove_spare(pool, link);
        if (is_planned_otherwise(pool->hub, *link, *link)) /* its own ports have changed */
            drop_spare(pool, link);
        else
            link = &(*link)->next;
    }
    return NULL;
}

/* Even with `freed` bytes of spares dropped. */
static bool lacks_room(const gbt_pool *pool, uint64_t size, uint64_t freed) {
    return pool->stats.taken_bytes + pool->stats.spare_bytes - freed > pool->byte_limit - size;
}

static gbt_status expect_room(gbt_pool *pool, uint64_t size) {
    const gbt_pool_stats *stats = &pool->stats;
    if (size > pool->byte_limit)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "%llu bytes are more than the limit of pool '%s', %llu",
                         (unsigned long long)size, pool->label, (unsigned long long)pool->byte_limit);
    /* Count first, so that a take that is refused drops nothing. */
    uint64_t idle_bytes = 0;
    for (const gbti_resource *spare = pool->spares; spare && lacks_room(pool, size, idle_bytes);
         spare = spare->next)
        idle_bytes += is_idle(pool->hub, spare) ? spare->spec.size : 0;
    if (lacks_room(pool, size, idle_bytes))
        return GBTI_FAIL(
            GBT_ERROR_BUSY,
            "pool '%s' has no room for %llu bytes: of its %llu, %llu are taken, and the GPU is still "
            "using %llu that were returned",
            pool->label, (unsigned long long)size, (unsigned long long)pool->byte_limit,
            (unsigned long long)stats->taken_bytes, (unsigned long long)(stats->spare_bytes - idle_bytes));
    return GBT_OK;
}

gbt_status gbti_pool_provide(gbt_pool *pool, const gbti_resource *wanted, gbti_resource **spare) {
    uint64_t size = wanted->spec.size;
    *spare = reuse(pool, wanted);
    if (!*spare)
        GBTI_TRY(expect_room(pool, size));
    if (!*spare && lacks_room(pool, size, 0)) /* what has just become idle may suit */
        *spare = reuse(pool, wanted);
    for (gbti_resource **link = &pool->spares; !*spare && *link && lacks_room(pool, size, 0);) {
        if (is_idle(pool->hub, *link))
            drop_spare(pool, link);
        else
            link = &(*link)->next;
    }
    return GBT_OK;
}

void gbti_pool_hand_out(gbt_pool *pool, gbti_resource *resource) {
    ++*(resource->pool ? &pool->stats.reused : &pool->stats.created);
    resource->pool = pool;
    pool->stats.taken++;
    pool->stats.taken_bytes += resource->spec.size;
}

void gbti_pool_forget(gbti_resource *resource) {
    gbt_pool *pool = resource->pool;
    if (!pool)
        return;
    pool->stats.taken--;
    pool->stats.taken_bytes -= resource->spec.size;
    resource->pool = NULL;
}

static gbt_status leave_pool(gbti_resource *resource, void *pool) {
    if (resource->pool == pool)
        resource->pool = NULL;
    return GBT_OK;
}

void gbti_pool_free(gbt_pool *pool) {
    gbt_hub *hub = pool->hub;
    while (pool->spares)
        drop_spare(pool, &pool->spares);
    gbti_resources_visit(hub, leave_pool, pool);
    gbt_pool **link = &hub->pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    free(pool);
}

static void begin_dropping(gbt_hub *hub) {
    gbti_mutex_lock(&hub->structure_lock);
    gbti_mutex_lock(&hub->lock);
}

static gbt_status end_dropping(gbt_hub *hub) {
    gbti_mutex_unlock(&hub->lock);
    gbti_collect_locked(hub, false);
    gbti_mutex_unlock(&hub->structure_lock);
    return GBT_OK;
}

gbt_status gbt_pool_destroy(gbt_pool *pool) {
    if (!pool)
        return GBT_OK;
    gbt_hub *hub = pool->hub;
    begin_dropping(hub);
    gbti_pool_free(pool);
    return end_dropping(hub);
}

gbt_status gbt_pool_trim(gbt_pool *pool, uint64_t keep_bytes) {
    GBTI_REQUIRE(pool);
    begin_dropping(pool->hub);
    while (pool->spares && pool->stats.spare_bytes > keep_bytes)
        drop_spare(pool, &pool->spares);
    return end_dropping(pool->hub);
}

gbt_status gbt_pool_get_stats(gbt_pool *pool, gbt_pool_stats *stats) {
    GBTI_REQUIRE(pool);
    GBTI_REQUIRE(stats);
    gbti_mutex_lock(&pool->hub->lock);
    gbt_pool_stats now = pool->stats;
    gbti_mutex_unlock(&pool->hub->lock);
    return gbti_desc_write(stats, &now, sizeof now, "gbt_pool_stats");
}
