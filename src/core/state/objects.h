/* The core's own objects. */
#pragma once

#include <gpubaton/fence.h>
#include <gpubaton/host.h>
#include <gpubaton/pool.h>

#include "core/base/backend.h"

/* The ranks of the locks, outermost first. Test builds assert this order. A function that needs hub.lock ends
 * in _locked. */
enum {
    GBTI_LOCK_CHANNEL_TURN = 1,
    GBTI_LOCK_FRAMES, /* a ring's or a channel's */
    GBTI_LOCK_FENCE_SIGNAL,
    GBTI_LOCK_STRUCTURE,
    GBTI_LOCK_COLLECT,
    GBTI_LOCK_COPY,
    GBTI_LOCK_MODULE,
    GBTI_LOCK_QUEUE,         /* a utility queue's */
    GBTI_LOCK_PRIVATE_QUEUE, /* a private device's, which as the semaphore bridge serves the other queues */
    GBTI_LOCK_HUB,
    GBTI_LOCK_SIGNAL_THREAD
};

/* One allocation. A resource has a second only where a port needs a copy. */
struct gbti_replica {
    gbti_replica *next;
    gbti_context *allocator; /* whose utility queue serves it; for memory from outside, a private device */
    gbti_context
        *owner; /* with which the memory goes: the allocator, or the context that it was adopted from */
    gbti_view *origin;                 /* the allocator's view */
    const gbti_context *sole_importer; /* of a Direct3D 11 object, which can have only one */
    uint32_t exports;                  /* GBTI_HANDLE_* */
    uint32_t plane_count;
    uint64_t version; /* current if it equals the resource's */
    /* Masks of port slots, and the values that those ports signalled on release. */
    uint64_t writer; /* one bit at most */
    uint64_t write_value;
    uint64_t readers; /* since that write */
    uint64_t users;   /* ever */
    uint64_t last_use[GBT_MAX_PORTS];
    uint64_t unrecorded_users; /* ports in whose queue a failed call has left work on it */
    const char *export_reason; /* why an adopted object has no opaque handle */
    bool is_external;          /* another process may use it */
    uint64_t own_bytes;        /* allocated by the library */
    gbti_spec specs[GBTI_MAX_PLANES];
    gbti_allocation allocations[GBTI_MAX_PLANES];
};

/* Under hub.lock. */
struct gbti_external_memory {
    gbti_os_handle handle;
    uint32_t references;
    gbti_external_import *imports;
    gbti_map_entry by_name; /* in hub.external_memories, while an object in it is adopted */
    uint32_t adoptions;
    const gbti_context *owner;
    uint64_t name, size;
};

struct gbti_external_import {
    gbti_external_import *next;
    gbti_external_memory *external;
    gbti_context *context;
    void *native;
    uint64_t size;
    uint32_t views;
};

typedef struct gbti_callback gbti_callback;

/* It lasts as long as the view of the caller's object, and is under hub.lock. */
struct gbti_adoption {
    gbti_map_entry by_object; /* in hub.adoptions, while adopting the object again gives this resource */
    gbti_resource *resource;
    gbti_context *context;
    bool is_retired, may_export_block;
    uint64_t object;
    uint64_t object_type;
    gbti_external_memory *external;
    gbti_callback *callbacks;
    char reason[GBTI_REASON_SIZE];
};

typedef struct gbti_bounce_buffer {
    struct gbti_bounce_buffer *next;
    void *pages;
    gbti_context *contexts[2];
    gbti_staging *stagings[2];
    gbti_wait last_use; /* by either copy queue */
} gbti_bounce_buffer;

/* An object that a driver is to free, or the next view of a resource. */
typedef struct gbti_garbage {
    gbti_node node;
    gbti_garbage_pile *pile; /* NULL while it is in none */
    uint32_t needs;
    gbti_context *context;
    gbti_destructor *destroy; /* NULL in a resource */
    void *object;
    uint64_t bytes;
} gbti_garbage;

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
    gbti_adoption *adoption;
    gbt_pool *pool;
    bool is_being_saved; /* a port that is being detached holds it, to save its contents */
    gbti_bounce_buffer *bounce_buffers;
    /* While it has no handle. */
    gbti_node handleless;
    gbt_port *awaited; /* in whose heap `wait` is */
    gbti_heap_node wait;
    uint64_t failed_users; /* slots that need not be waited for */
    gbti_garbage garbage;
    bool is_being_freed;
    gbti_node spare;        /* in its pool's `busy` or `idle` */
    gbti_map_entry by_spec; /* in its pool's `by_spec`, while it is idle */
    gbti_spec spec;
    char label[GBTI_LABEL_SIZE];
};

struct gbt_pool {
    gbti_node node;
    gbt_hub *hub;
    uint64_t byte_limit;  /* UINT64_MAX for none */
    gbti_list busy, idle; /* spares that the GPU is using, and is done with; oldest first */
    gbti_map by_spec;
    uint64_t idle_count, idle_bytes;
    uint64_t peak_count, peak_bytes; /* taken and busy at one time */
    bool is_destroyed;               /* it lasts until the last resource that was taken comes back */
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

typedef struct gbti_signal_thread gbti_signal_thread;
typedef struct gbti_hub_child gbti_hub_child;

typedef struct gbti_reaper {
    gbti_thread thread;
    gbti_condition woken;
    bool is_started, is_asleep, is_stopped;
} gbti_reaper;

struct gbt_hub {
    gbti_mutex lock;
    gbti_mutex structure_lock; /* attaching, detaching and allocating */
    gbti_mutex collect_lock;   /* freeing; only a detach, or a call that has to free, waits for it */
    gbti_mutex copy_lock;      /* refreshing a stale replica */
    uint32_t fork_generation;
    gbt_hub_desc desc;
    char device[128];
    gbti_context *contexts; /* oldest first; changed under both structure_lock and lock */
    gbt_port *ports[GBT_MAX_PORTS];
    uint64_t port_slots; /* all that are taken */
    uint64_t user_slots; /* those that are not utility queues */
    gbti_table_entry *table;
    uint32_t table_size;
    uint32_t first_free; /* an index plus one */
    uint64_t stamp;
    gbti_list handleless;                       /* retired and spare resources */
    uint64_t awaited_slots[GBTI_WAITING_KINDS]; /* the ports whose heap is not empty */
    gbti_garbage_pile viewless;                 /* retired resources with nothing left for a driver to free */
    uint64_t garbage_counts[2];                 /* in all piles: without GBTI_NEEDS_CALLER, and with it */
    bool has_garbage_at_hand;                   /* the last collector ran out of time */
    gbti_reaper reaper;
    gbti_list pools;
    gbti_binary *binaries;
    bool has_had_binary_port;
    gbti_saved_error
        unanswered; /* why a driver could not say what it can view, until the plan is concluded */
    gbt_counters counters;
    uint64_t host_waits; /* atomic */
    gbti_list fences;
    gbti_list
        watched_fences; /* with a queue that waits for another process, or destroyed with a signal to come */
    bool has_copy_queues;
    gbti_signal_thread *signal_thread;
    gbti_list children, retired_children; /* under structure_lock */
    struct gbt_module *converter;
    gbti_map adoptions, external_memories, own_views;
    gbti_async_read async_reads[GBT_ASYNC_READ_MAX_PENDING];
};
