/** @file
 * This header declares pools, which keep resources and their views for reuse.
 *
 * A resource that has come back to its pool is a spare. A pool may be used from any thread, and is destroyed
 * with its hub. */
#ifndef GPUBATON_POOL_H
#define GPUBATON_POOL_H

#include <gpubaton/gpubaton.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A pool hands out resources, and takes them back when they are destroyed. */
typedef struct gbt_pool gbt_pool;

/** This descriptor holds the options of gbt_pool_create(). */
typedef struct gbt_pool_desc {
    /** Set this to the size of the struct. */
    uint32_t struct_size;
    /** This field must be 0. */
    uint32_t reserved;
    /** The contents of the pool's taken and spare resources may total this many bytes. With no limit, the
     * pool keeps up to 128 spares and 256 MiB, or twice the most that was ever taken at once if that is
     * more. */
    uint64_t byte_limit;
    /** Messages use this name for the pool. */
    const char *label;
} gbt_pool_desc;

/** Creates an empty pool.
 *
 * @param hub is the hub that will own the pool.
 * @param desc holds the options, or is NULL for the defaults.
 * @param pool receives the new pool.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_pool_create(gbt_hub *hub, const gbt_pool_desc *desc, gbt_pool **pool);

/** Destroys a pool and its spares. Resources that are taken live on as ordinary resources.
 *
 * @param pool is the pool to destroy. NULL is ignored.
 * @errors Only the common errors can occur.
 * @threads No other thread may be using the pool.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_pool_destroy(gbt_pool *pool);

/** Takes a spare buffer with an equal descriptor from a pool, or else creates a buffer.
 *
 * The buffer's last gbt_resource_destroy() returns it to the pool. The pool hands a spare out again only when
 * the GPU is done with it. The spare then has a new handle and label, and its old contents. To stay within
 * its limit, the pool drops other spares that the GPU is done with.
 *
 * @param pool is the pool.
 * @param desc describes the buffer.
 * @param buffer receives the buffer.
 * @errors GBT_ERROR_BUSY means that dropping spares would not make enough room. GBT_ERROR_OUT_OF_MEMORY is
 *   also given for a buffer that is larger than the whole limit. The errors of gbt_buffer_create() can occur
 *   too.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call never waits for a spare that the GPU is still using. */
GBT_EXPORT gbt_status gbt_pool_take_buffer(gbt_pool *pool, const gbt_buffer_desc *desc, gbt_resource *buffer);

/** Takes a spare texture with an equal descriptor from a pool, or else creates a texture. The rules of
 * gbt_pool_take_buffer() apply.
 *
 * @param pool is the pool.
 * @param desc describes the texture.
 * @param texture receives the texture.
 * @errors The errors of gbt_pool_take_buffer() and gbt_texture_create() can occur.
 * @threads Any thread may call this. If there is no Vulkan driver and OpenGL allocates, its context must be
 *   current.
 * @blocking The call never waits for a spare that the GPU is still using. */
GBT_EXPORT gbt_status gbt_pool_take_texture(gbt_pool *pool, const gbt_texture_desc *desc,
                                            gbt_resource *texture);

/** Destroys a pool's spares, the oldest first.
 *
 * @param pool is the pool.
 * @param keep_bytes is the most that the remaining spares may total.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_pool_trim(gbt_pool *pool, uint64_t keep_bytes);

/** This struct counts what a pool has and what it has done. The last three fields only grow. */
typedef struct gbt_pool_stats {
    uint32_t struct_size; /**< Set this to the size of the struct. */
    uint32_t reserved;    /**< This field must be 0. */
    uint64_t taken;       /**< This many resources are in use. */
    uint64_t taken_bytes; /**< The resources in use total this many bytes. */
    uint64_t spare;       /**< The pool keeps this many spares. */
    uint64_t spare_bytes; /**< The spares total this many bytes. */
    uint64_t reused;      /**< This many takes got a spare. */
    uint64_t created;     /**< This many takes created a resource. */
    uint64_t dropped;     /**< This many spares were trimmed, or gave way to another resource. */
} gbt_pool_stats;

/** Reads a pool's counters.
 *
 * @param pool is the pool.
 * @param stats receives the counters.
 * @errors Only the common errors can occur.
 * @threads Any thread may call this.
 * @blocking The call does not wait for the GPU. */
GBT_EXPORT gbt_status gbt_pool_get_stats(gbt_pool *pool, gbt_pool_stats *stats);

#ifdef __cplusplus
}
#endif
#endif
