/* Pools: resources that are used again, with their views, in place of being freed and made anew.
 * A pool may be used from any thread, and goes with its hub. */
#ifndef GPUBATON_POOL_H
#define GPUBATON_POOL_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gbt_pool gbt_pool;

typedef struct gbt_pool_desc {
    uint32_t struct_size;
    uint32_t reserved;
    /* On the contents of its resources, taken and spare together. With none, it keeps 128 spares and 256 MiB,
     * or twice the most that was taken at once if that is more. */
    uint64_t byte_limit;
    const char *label;
} gbt_pool_desc;

/* `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_pool_create(gbt_hub *hub, const gbt_pool_desc *desc, gbt_pool **pool);

/* Retires the spare resources. Those that are taken live on as ordinary ones. NULL is ignored. */
GBT_EXPORT gbt_status gbt_pool_destroy(gbt_pool *pool);

/* Like gbt_buffer_create and gbt_texture_create, but the last gbt_resource_destroy returns the resource to
 * the pool. Once the GPU is done with it, a take with an equal descriptor gets it under a new handle and
 * label, with its old contents. To stay within the limit a take drops other spares that the GPU is done
 * with; if that is not enough it gives GBT_ERROR_BUSY, and never waits for the GPU. One that is larger than
 * the whole limit is GBT_ERROR_OUT_OF_MEMORY. */
GBT_EXPORT gbt_status gbt_pool_take_buffer(gbt_pool *pool, const gbt_buffer_desc *desc, gbt_resource *buffer);
GBT_EXPORT gbt_status gbt_pool_take_texture(gbt_pool *pool, const gbt_texture_desc *desc,
                                            gbt_resource *texture);

/* Retires spares, oldest first, until at most `keep_bytes` of them are left. */
GBT_EXPORT gbt_status gbt_pool_trim(gbt_pool *pool, uint64_t keep_bytes);

typedef struct gbt_pool_stats {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t taken;
    uint64_t taken_bytes;
    uint64_t spare;
    uint64_t spare_bytes;
    uint64_t reused; /* takes that got a spare; this and the rest only grow */
    uint64_t created;
    uint64_t dropped; /* spares that were trimmed, or gave way to another resource */
} gbt_pool_stats;

GBT_EXPORT gbt_status gbt_pool_get_stats(gbt_pool *pool, gbt_pool_stats *stats);

#ifdef __cplusplus
}
#endif
#endif
