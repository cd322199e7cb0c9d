/* This file keeps a pool's lists. A spare has no handle, but keeps its views and its record of uses. */
#include "core/state/spare.h"

#include <stdlib.h>

#include "core/state/objects.h"

uint64_t gbti_spare_key(const gbti_spec *spec) {
    uint64_t extent = gbti_map_mix(gbti_map_mix(spec->size, spec->width), spec->height);
    return gbti_map_mix(gbti_map_mix(extent, spec->format ? spec->format->id : spec->stride), spec->usage);
}

void gbti_pool_free_if_unused_locked(gbt_pool *pool) {
    GBTI_ASSERT_HELD(&pool->hub->lock);
    if (!pool->is_destroyed || pool->stats.taken)
        return;
    gbti_list_remove(&pool->hub->pools, &pool->node);
    gbti_map_free(&pool->by_spec);
    free(pool);
}

void gbti_pool_forget_locked(gbti_resource *resource) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    gbt_pool *pool = resource->pool;
    if (!pool)
        return;
    pool->stats.taken--;
    pool->stats.taken_bytes -= resource->spec.size;
    resource->pool = NULL;
    gbti_pool_free_if_unused_locked(pool);
}

void gbti_pool_return_locked(gbti_resource *resource) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    gbt_pool *pool = resource->pool;
    bool is_wanted = !pool->is_destroyed;
    gbti_pool_forget_locked(resource);
    if (!is_wanted)
        return;
    resource->pool = pool;
    gbti_list_append(&pool->busy, &resource->spare);
    pool->stats.spare++;
    pool->stats.spare_bytes += resource->spec.size;
}

void gbti_pool_note_idle_locked(gbti_resource *spare) {
    GBTI_ASSERT_RANK_HELD(GBTI_LOCK_HUB);
    gbt_pool *pool = spare->pool;
    gbti_list_remove(&pool->busy, &spare->spare);
    gbti_list_append(&pool->idle, &spare->spare);
    gbti_map_add(&pool->by_spec, &spare->by_spec, gbti_spare_key(&spare->spec));
    pool->idle_count++;
    pool->idle_bytes += spare->spec.size;
}
