/* The core's own objects.
 *
 * Locks, outermost first: a channel's turn, a ring's or a channel's lock, hub.structure_lock, hub.copy_lock,
 * a module's or a worker's, hub.lock, the courier's. */
#ifndef GBTI_OBJECTS_H
#define GBTI_OBJECTS_H

#include <gpubaton/fence.h>
#include <gpubaton/host.h>
#include <gpubaton/pool.h>

#include "core/backend.h"

#define GBTI_SLOT_BIT(slot) ((uint64_t)1 << (slot))
#define GBTI_PORT_BIT(port) GBTI_SLOT_BIT((port)->slot)
#define GBTI_EACH_SLOT(slot, mask)                                                                       \
    for (uint64_t rest_##slot = (mask), slot; rest_##slot && ((slot) = gbti_lowest_bit(rest_##slot), 1); \
         rest_##slot &= rest_##slot - 1)

/* One allocation. A resource has a second only where a port needs a copy. */
struct gbti_replica {
    gbti_replica *next;
    gbti_context *allocator; /* whose worker serves it; for memory from outside, a service */
    gbti_context
        *keeper; /* with which the memory goes: the allocator, or the context that it was adopted from */
    gbti_view *origin;             /* the allocator's view */
    const gbti_context *registrar; /* of a Direct3D 11 object, which can have only one */
    uint32_t exports;              /* GBTI_HANDLE_* */
    uint32_t plane_count;
    uint64_t version; /* current if it equals the resource's */
    /* Masks of port slots, and the values that those ports signalled on release. */
    uint64_t writer; /* one bit at most */
    uint64_t write_value;
    uint64_t readers; /* since that write */
    uint64_t users;   /* ever */
    uint64_t last_use[GBT_MAX_PORTS];
    const char *export_gap; /* why an adopted object has no opaque handle */
    bool is_external;       /* another process may use it */
    uint64_t own_bytes;     /* allocated by the library */
    gbti_spec specs[GBTI_MAX_PLANES];
    gbti_allocation allocations[GBTI_MAX_PLANES];
};

/* `imports` is under hub.lock, the rest under structure_lock. */
struct gbti_block {
    gbti_os_handle handle;
    uint32_t references;
    gbti_block_import *imports;
    /* While an object in it is adopted, it is in hub.blocks. */
    gbti_block *next;
    uint32_t adoptions;
    const gbti_context *owner;
    uint64_t name, size;
};

struct gbti_block_import {
    gbti_block_import *next;
    gbti_block *block;
    gbti_context *context;
    void *native;
    uint32_t views;
};

typedef struct gbti_callback gbti_callback;

/* It lasts as long as the view of the caller's object. */
struct gbti_adoption {
    gbti_adoption *next;
    gbti_resource *resource;
    const gbti_context *context;
    uint64_t object;
    uint64_t object_type;
    gbti_block *block;
    gbti_callback *callbacks;
    char gap[GBTI_REASON_SIZE];
};

typedef struct gbti_shuttle {
    struct gbti_shuttle *next;
    void *pages;
    gbti_context *contexts[2];
    gbti_staging *stagings[2];
    gbti_wait last_use; /* by either carrier */
} gbti_shuttle;

struct gbti_resource {
    gbt_resource handle;
    uint64_t references;
    gbt_access access; /* of the holders */
    bool exclusive;
    bool lists_ports;
    bool is_external;  /* exported or imported, so it makes no copies */
    bool is_read_only; /* a channel's frame, at a subscriber */
    uint64_t holders;
    uint64_t listed_ports;
    uint64_t planned_ports; /* for which its memory was chosen */
    uint64_t version;       /* grows with each write */
    uint64_t stamp;         /* finds a handle that one call names twice */
    gbti_view *views;       /* newest first, so an importer comes before its allocator */
    gbti_replica *replicas;
    gbti_resource *next; /* in hub.retired, or among a pool's spares */
    gbt_pool *pool;
    bool is_being_saved; /* a port that is being detached holds it, to save its contents */
    gbti_shuttle *shuttles;
    gbti_spec spec;
    char label[GBTI_LABEL_SIZE];
};

struct gbt_pool {
    gbt_pool *next;
    gbt_hub *hub;
    uint64_t byte_limit;
    gbti_resource *spares; /* oldest first */
    gbti_resource **spares_end;
    gbt_pool_stats stats;
    char label[GBTI_LABEL_SIZE];
};

typedef struct gbti_table_entry {
    gbti_resource *resource;
    uint32_t next_free; /* an index plus one */
} gbti_table_entry;

typedef struct gbti_async_read {
    gbt_ticket ticket; /* 0: free */
    gbt_port *host;
    gbt_port *source; /* NULL once `status` and `bytes` hold the outcome */
    uint64_t value;
    uint32_t size;
    gbt_status status;
    uint8_t bytes[GBT_ASYNC_READ_MAX_SIZE];
} gbti_async_read;

typedef struct gbti_courier gbti_courier;
typedef struct gbti_tenant gbti_tenant;

enum {
    GBTI_ADOPTION_BUCKETS = 1024
};

struct gbt_hub {
    gbti_mutex lock;
    gbti_mutex structure_lock; /* attaching, detaching, allocating and freeing */
    gbti_mutex copy_lock;      /* refreshing a stale replica */
    gbt_hub_desc desc;
    char device[128];
    gbti_context *contexts; /* oldest first; changed under both structure_lock and lock */
    gbt_port *ports[GBT_MAX_PORTS];
    uint64_t port_slots; /* all that are taken */
    uint64_t user_slots; /* those that are not workers */
    gbti_table_entry *table;
    uint32_t table_size;
    uint32_t first_free; /* an index plus one */
    uint64_t stamp;
    gbti_resource *retired;
    gbt_pool *pools;
    gbti_binary *binaries;
    bool has_had_binary_port;
    gbti_saved_error
        unanswered; /* why a driver could not say what it can view, until the plan is concluded */
    gbt_counters counters;
    gbt_fence *fences;
    uint32_t watched_peers; /* while there are any, host waits look after the fences */
    bool has_carriers;
    gbti_courier *courier;
    gbti_block *blocks;
    gbti_tenant *tenants; /* under structure_lock */
    struct gbt_module *converter;
    gbti_adoption *adoptions[GBTI_ADOPTION_BUCKETS];
    gbti_async_read async_reads[GBT_ASYNC_READ_MAX_PENDING];
};

#endif
