/* This file defines the core's own objects. */
#pragma once

#include <gpubaton/fence.h>
#include <gpubaton/host.h>
#include <gpubaton/pool.h>

#include "core/base/backend.h"

/* The locks are ranked, outermost first, and test builds assert this order. The name of a function that needs
 * hub.lock ends in _locked. */
enum {
    GBTI_LOCK_CHANNEL_TURN = 1,
    GBTI_LOCK_FRAMES, /* This is a ring's, a channel's or a graph's lock. */
    GBTI_LOCK_FENCE_SIGNAL,
    GBTI_LOCK_STRUCTURE,
    GBTI_LOCK_COLLECT,
    GBTI_LOCK_COPY,
    GBTI_LOCK_MODULE,
    GBTI_LOCK_QUEUE, /* This is a utility queue's lock. */
    /* A private device's queue comes later, since as the semaphore bridge it serves the other queues. */
    GBTI_LOCK_PRIVATE_QUEUE,
    GBTI_LOCK_HUB,
    GBTI_LOCK_SIGNAL_THREAD
};

/* A replica is one allocation of a resource. A resource has a second replica only if a port needs a copy. */
struct gbti_replica {
    gbti_replica *next;
    /* This context's utility queue serves the replica. For external memory, this is a private device. */
    gbti_context *allocator;
    /* The memory dies with this context: the allocator, or the adopting context. */
    gbti_context *owner;
    gbti_view *origin;                 /* This is the allocator's view. */
    const gbti_context *sole_importer; /* A Direct3D 11 object can have only this one importer. */
    uint32_t exports;                  /* This is a mask of GBTI_HANDLE_*. */
    uint32_t plane_count;
    uint64_t version; /* The replica is current if this equals the resource's version. */
    /* These fields are masks of port slots, and the values that those ports signalled on release. */
    uint64_t writer; /* At most one bit is set. */
    uint64_t write_value;
    uint64_t readers; /* These ports have read the replica since the last write. */
    uint64_t users;   /* These ports have used the replica at some time. */
    uint64_t last_use[GBT_MAX_PORTS];
    uint64_t unrecorded_users; /* A failed call has left work on the replica in these ports' queues. */
    const char *export_reason; /* This says why adopted, keyed or packed memory has no opaque handle. */
    bool is_external;          /* Another process may use the memory. */
    uint64_t own_bytes;        /* The library itself allocated this many bytes. */
    gbti_spec specs[GBTI_MAX_PLANES];
    gbti_allocation allocations[GBTI_MAX_PLANES];
};

/* hub.lock guards these fields. */
struct gbti_external_memory {
    gbti_os_handle handle;
    uint32_t references;
    gbti_external_import *imports;
    gbti_map_entry by_name; /* This is in hub.external_memories while an object in the memory is adopted. */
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

/* An adoption lasts as long as the view of the caller's object. hub.lock guards these fields. */
struct gbti_adoption {
    /* This entry is in hub.adoptions while adopting the object again would give this resource. */
    gbti_map_entry by_object;
    gbti_resource *resource;
    gbti_context *context;
    bool is_retired, may_export_block, is_aliased;
    bool is_away;               /* The object is shared in place, and has yet to be given back. */
    bool has_changed;           /* The caller deleted or resized the object during a hold. */
    bool is_returning;          /* A thread is submitting that, without the lock. */
    bool goes_back, is_widened; /* These fields and the next two are as in gbti_foreign. */
    uint32_t home_state;
    const char *one_way_reason;
    gbti_mutex_keys keys;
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
    gbti_wait last_use; /* This is the last use by either copy queue. */
} gbti_bounce_buffer;

/* A piece of garbage is an object that a driver has to free, or the next part of a retired resource. */
typedef struct gbti_garbage {
    gbti_node node;
    gbti_garbage_pile *pile; /* This is NULL while the garbage is in no pile. */
    uint32_t needs;
    gbti_context *context;
    gbti_destructor *destroy; /* This is NULL in gbti_resource.garbage. */
    void *object;
    uint64_t bytes;
} gbti_garbage;

/* The write check has seen these contents at one version of a resource. */
typedef struct gbti_checksum {
    uint64_t key, sum;
} gbti_checksum;

enum {
    GBTI_CHECKSUMS_KEPT = 8
};

/* A snapshot is a copy of a resource that is on its way to the host, in a port's queue. */
typedef struct gbti_snapshot {
    gbti_node node;
    gbt_resource resource;
    uint64_t key, size;
    uint64_t room;  /* The snapshot counts as this much of gbt_port.snapshot_bytes. */
    uint64_t value; /* The port signals this value once the copy is done. */
    gbti_staging *staging;
} gbti_snapshot;

struct gbti_resource {
    gbt_resource handle;
    uint64_t references;
    gbt_access access; /* The holders have this access. */
    bool exclusive;
    bool lists_ports;
    bool is_external;   /* The resource was exported or imported, so it makes no copies. */
    bool is_for_export; /* The resource is a channel's slot, so no error advises a copy. */
    bool is_read_only;  /* The resource is a channel's frame at a subscriber. */
    uint64_t holders;
    uint64_t listed_ports;
    uint64_t planned_ports; /* The memory was chosen for these ports. */
    uint64_t version;       /* The version grows with each write. */
    uint64_t stamp;         /* The stamp detects a handle that one call names twice. */
    gbti_view *views;       /* The newest view is first, so an importer comes before its allocator. */
    gbti_replica *replicas;
    gbti_adoption *adoption;
    gbt_pool *pool;
    bool is_being_saved; /* A port that is being detached holds the resource to save its contents. */
    gbti_bounce_buffer *bounce_buffers;
    /* These fields are used while the resource has no handle. */
    gbti_node handleless;
    gbt_port *awaited; /* `wait` is in this port's heap. */
    gbti_heap_node wait;
    uint64_t failed_users; /* The ports in these slots need not be waited for. */
    gbti_garbage garbage;
    bool is_being_freed;
    gbti_node spare;        /* This node is in the pool's `busy` or `idle` list. */
    gbti_map_entry by_spec; /* This entry is in the pool's `by_spec` while the spare is idle. */
    gbti_checksum checksums[GBTI_CHECKSUMS_KEPT];
    gbti_spec spec;
    char label[GBTI_LABEL_SIZE];
};

struct gbt_pool {
    gbti_node node;
    gbt_hub *hub;
    uint64_t byte_limit;  /* UINT64_MAX means no limit. */
    gbti_list busy, idle; /* The GPU is still using the busy spares. Both lists have the oldest first. */
    gbti_map by_spec;
    uint64_t idle_count, idle_bytes;
    uint64_t peak_count, peak_bytes; /* These are the most ever taken or busy at one time. */
    bool is_destroyed;               /* A destroyed pool lasts until the last taken resource comes back. */
    gbt_pool_stats stats;
    char label[GBTI_LABEL_SIZE];
};

typedef struct gbti_table_entry {
    gbti_resource *resource;
    uint32_t next_free; /* This is an index plus one. */
} gbti_table_entry;

typedef struct gbti_async_read {
    gbt_ticket ticket; /* A ticket of 0 marks a free entry. */
    gbt_port *host;
    gbt_port *source; /* This is NULL once `status` and `bytes` hold the outcome. */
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
    gbti_mutex structure_lock; /* This lock covers attaching, detaching and allocating. */
    /* This lock covers freeing. Only a detach, or a call that has to free, waits for it. */
    gbti_mutex collect_lock;
    gbti_mutex copy_lock; /* This lock covers refreshing a stale replica. */
    uint32_t fork_generation;
    gbt_hub_desc desc;
    char device[128];
    /* The first attach of a device port chooses this API, under structure_lock. */
    const struct gbti_private_api *private_api;
    gbti_context *contexts; /* The oldest is first. A change needs both structure_lock and `lock`. */
    gbt_port *ports[GBT_MAX_PORTS];
    uint64_t port_slots; /* These slots are taken. */
    uint64_t user_slots; /* These slots hold the caller's ports. */
    gbti_table_entry *table;
    uint32_t table_size;
    uint32_t first_free; /* This is an index plus one. */
    uint64_t stamp;
    gbti_list handleless;                       /* This lists the retired and spare resources. */
    uint64_t awaited_slots[GBTI_WAITING_KINDS]; /* These ports' heaps are not empty. */
    gbti_garbage_pile viewless; /* These retired resources have nothing left for a driver to free. */
    uint64_t garbage_counts[2]; /* These count all garbage without GBTI_NEEDS_CALLER, and with it. */
    bool has_garbage_at_hand;   /* The last collector ran out of time. */
    gbti_reaper reaper;
    gbti_list pools;
    gbti_binary *binaries;
    bool has_had_binary_port;
    /* A driver failed with this error when asked what it can view. The error is kept until the plan ends. */
    gbti_saved_error unanswered;
    gbt_counters counters;
    uint64_t host_waits; /* Access to this counter is atomic. */
    gbti_list fences;
    /* A queue waits on these fences for another process, or they are destroyed but still owe a signal. */
    gbti_list watched_fences;
    bool has_copy_queues;
    bool has_profiler; /* A tool listens to NVTX. */
    gbti_signal_thread *signal_thread;
    gbti_list children, retired_children; /* structure_lock guards these lists. */
    struct gbt_module *converter;
    gbti_map adoptions, external_memories, own_views;
    gbti_async_read async_reads[GBT_ASYNC_READ_MAX_PENDING];
};
