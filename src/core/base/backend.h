/* The contract between the core and a backend. The core checks everything, so a backend trusts its input.
 * A backend extends gbti_context and gbti_view by embedding them first, and keeps a port's state in
 * gbt_port.native. */
#pragma once

#include <gpubaton/adopt.h>
#include <gpubaton/fence.h>

#include "core/base/error.h"
#include "core/base/handle_kind.h"
#include "core/base/heap.h"
#include "core/base/list.h"
#include "core/base/map.h"
#include "core/base/spec.h"

enum {
    GBTI_LABEL_SIZE = 64,
    GBTI_REASON_SIZE = 256,
    GBTI_MAX_VIEW_FORMATS = 4,
    GBTI_BRIEF_NS = 2000000 /* how long a call that is not to stall may wait for an answer */
};

#define GBTI_SLOT_BIT(slot) ((uint64_t)1 << (slot))
#define GBTI_PORT_BIT(port) GBTI_SLOT_BIT((port)->slot)
#define GBTI_EACH_SLOT(slot, mask)                                                                       \
    for (uint64_t rest_##slot = (mask), slot; rest_##slot && ((slot) = gbti_lowest_bit(rest_##slot), 1); \
         rest_##slot &= rest_##slot - 1)

typedef struct gbti_adoption gbti_adoption;
typedef struct gbti_backend gbti_backend;
typedef struct gbti_binary gbti_binary;
typedef struct gbti_external_memory gbti_external_memory;
typedef struct gbti_external_import gbti_external_import;
typedef struct gbti_codec_ops gbti_codec_ops;
typedef struct gbti_context gbti_context;
typedef struct gbti_kernel_ops gbti_kernel_ops;
typedef struct gbti_kernel_runtime_ops gbti_kernel_runtime_ops;
typedef struct gbti_replica gbti_replica;
typedef struct gbti_resource gbti_resource;
typedef struct gbti_view gbti_view;

/* ---- Memory ---- */

/* An import consumes `os`, whether it succeeds or not. */
typedef struct gbti_handle {
    uint32_t kind;
    gbti_os_handle os;
    /* Given if other views may lie in the same memory, which then outlives the view. If it points to NULL,
     * import `os` and store the result there; else there is no `os`. */
    void **external;
    void *pointer;
    uint32_t name, target;
} gbti_handle;

#define GBTI_ANY_MEMORY_TYPE UINT32_MAX

typedef struct gbti_allocation {
    /* What an importer must repeat. */
    uint64_t size;
    uint64_t offset;
    uint32_t memory_type;
    bool dedicated;
    bool is_keyed; /* asked of an allocator: a texture with a keyed mutex */
    /* Asked of one too, for a texture that the driver cannot share. Its texels are shared in a buffer, and
     * each view has an image of its own, which hand-offs copy as they do a twin. */
    bool is_packed;
    uint32_t object_usage, object_flags;            /* Vulkan's, unless a buffer may have any */
    uint32_t object_formats[GBTI_MAX_VIEW_FORMATS]; /* its list of view formats, up to a 0 */
    gbti_os_memory os_memory;
    uint32_t placed_flags; /* the D3D12_RESOURCE_FLAGS of a resource in a heap */
    /* Stated by the allocator, or by the private device when it imports memory from outside. */
    void *mapped;        /* if the host can reach it in place; a texture that is not linear is then packed */
    uint64_t row_pitch;  /* of a linear texture, */
    uint64_t row_offset; /* whose first row is this far past `offset` */
    gbt_usage lacks;     /* uses that the graphics object does not have */
    bool is_narrowly_made;          /* an image without every usage and flag that we would give it */
    const char *copy_reason;        /* why it cannot be copied both ways; NULL if it can */
    gbti_external_memory *external; /* the core's, for memory from outside */
    bool exposes_others; /* the core's: an export would also give away other objects of the caller's */
} gbti_allocation;

static inline bool gbti_is_direct3d_memory(const gbti_allocation *allocation) {
    return GBTI_IS_WINDOWS && allocation->os_memory < GBTI_MEMORY_OPAQUE_NT;
}

/* One context's native objects for one plane of a replica. The core fills these fields. */
struct gbti_view {
    gbti_view *next;
    gbti_context *context;
    gbti_replica *replica; /* NULL if the context reaches the resource by transfers only */
    const gbti_spec *spec;
    const gbti_allocation *allocation;
    gbti_view *next_plane;
    /* If the view is of an adopted object that cannot be shared: the context's view of the replica. An
     * acquire with `copy_in` copies that to the object, and the release of a write copies back. */
    gbti_view *twin;
    uint64_t serial;
    gbt_memory_route route;
    uint32_t exit_state; /* of the current hold */
    bool used;
    bool holds_mutex;      /* its keyed mutex, if it has one */
    uint64_t twin_version; /* the resource's, when the object last had its contents */
    gbti_adoption *adoption;
    gbti_external_import *external;
    gbti_map_entry by_object; /* in hub.own_views */
    gbti_resource *resource;  /* set with that entry */
};

/* Whether the view works on a copy of the shared memory. */
static inline bool gbti_view_is_copy(const gbti_view *view) {
    return view->twin || (view->allocation && view->allocation->is_packed);
}

static inline gbti_view *gbti_view_plane(gbti_view *view, uint32_t plane) {
    while (plane--)
        view = view->next_plane;
    return view;
}

/* Host memory that a context's queues can copy to and from. */
typedef struct gbti_staging {
    void *data;
    uint64_t size;
} gbti_staging;

/* A range of a buffer or a box of a texture. In staging memory it is packed. */
typedef struct gbti_copy {
    bool to_staging;
    gbti_staging *staging;
    uint64_t staging_offset;
    uint64_t offset, size;
    gbti_box box;
} gbti_copy;

/* An object of the caller's, as its backend describes it. A backend may extend this by embedding it first. */
typedef struct gbti_foreign {
    uint64_t object; /* with object_type, names it within its context */
    uint64_t object_type;
    uint64_t size;            /* of a buffer */
    gbt_texture_desc texture; /* else its format and extent, and whether it is linear */
    bool takes_shape;         /* its layers may be taken for another shape than that */
    bool may_change_storage;  /* its name says nothing of its storage, once an adoption is destroyed */
    uint32_t state;           /* the exit_state that it is in */
    uint32_t exports;         /* GBTI_HANDLE_* */
    uint64_t allocation_name; /* equal for objects in one allocation */
    uint64_t footprint;       /* the bytes of that which are the object's */
    gbti_allocation allocation;
    char reason[GBTI_REASON_SIZE]; /* why it has no opaque handle, with the remedy */
} gbti_foreign;

/* Frees an object that no device uses any more, as soon as that holds nothing up. */
typedef void gbti_destructor(gbti_context *context, void *object);

typedef struct gbti_part {
    uint32_t plane, level, layer;
} gbti_part;

/* Where a part's objects go in a table of levels * (layers + 1). */
static inline size_t gbti_part_index(const gbti_spec *spec, const gbti_part *part) {
    return (size_t)part->level * (spec->layers + 1) +
           (part->layer == GBT_ALL_LAYERS ? spec->layers : part->layer);
}

static inline size_t gbti_part_count(const gbti_spec *spec) {
    return (size_t)spec->levels * (spec->layers + 1);
}

/* ---- Contexts and ports ---- */

/* The imports that are tried when a context attaches. */
enum {
    GBTI_TRIAL_BUFFER,
    GBTI_TRIAL_TEXTURE,
    GBTI_TRIAL_SEMAPHORE,
    GBTI_TRIALS
};

/* What freeing something needs. */
enum {
    GBTI_NEEDS_CALLER = 1 << 0, /* a call of the caller's, on a thread where the context is current */
    GBTI_NEEDS_IDLE = 1 << 1,   /* an idle context, as the free waits for all of its work */
    GBTI_GARBAGE_PILES = 4
};

typedef struct gbti_garbage_pile {
    gbti_list items;
    uint64_t count, bytes;
    bool is_full;
} gbti_garbage_pile;

/* What a context can do. It starts as a copy of its backend's, which completes it before the attach. The
 * attach takes away what the driver refuses when it is tried. After that it is read-only. */
typedef struct gbti_caps {
    /* Memory. */
    uint32_t exports;          /* GBTI_HANDLE_*: of memory that it allocates */
    uint32_t imports;          /* GBTI_HANDLE_* */
    const char *memory_reason; /* why it cannot import opaque handles, with the remedy */
    bool is_host;              /* it is on no device, and can reach any resource by transfers */
    bool is_cpu;               /* it works on the CPU, so on no memory of a GPU's */
    bool allocates;            /* it can allocate, and run a utility queue, without the caller's queue */
    bool allocates_keyed;      /* it has no shared semaphore, and offers keyed mutexes instead */
    bool packs_textures;       /* it can allocate with gbti_allocation.is_packed */
    bool has_native_usage;     /* it takes flags of its own in a descriptor */
    bool needs_measures;       /* it imports only memory whose size and uses a private device has stated */
    bool needs_kmt;            /* on Windows, it imports no NT handles */
    /* Copies between replicas. */
    bool has_copy_queue; /* it can run a copy queue without the caller's queue */
    bool copies_depth;   /* that queue can copy depth textures */
    bool pins_pages;     /* it can make staging memory of pages that it is given */
    /* Ordering. */
    bool shares_timelines;            /* it can import them and, as a private device, export them */
    bool shares_binaries;             /* it can do so with binary semaphores */
    bool waits_within_api;            /* its ports can wait for any of its API's without a shared timeline */
    bool waits_within_context;        /* its ports can wait for each other without a shared timeline */
    bool submits_late;                /* a binary semaphore's waiter can miss a signal that has not run */
    bool texture_reads_are_exclusive; /* overlapping reads are not known to be safe */
    const char *sync_reason;          /* why it cannot share semaphores, with the remedy */
    /* Lifetime. */
    bool library_made;    /* the caller cannot have destroyed it */
    bool needs_caller;    /* a thread of the library's must not call it */
    bool frees_when_idle; /* freeing anything but a view may wait for all of its queues */
    /* Kernels. */
    const char *kernel_reason; /* why it cannot run them, with the remedy; NULL if it can */
} gbti_caps;

/* A native context or device. Its ports share its views. */
struct gbti_context {
    /* Stated by the backend. */
    const gbti_backend *backend;
    const void *identity[2]; /* equal for the same native context */
    gbt_device_info device;
    gbti_caps caps;
    gbti_os_memory allocates_as; /* a private device's, which an importer that needs_kmt changes */
                                 /* Kept by the core. */
    gbti_context *next;
    gbt_hub *hub;
    bool is_private_device;
    bool is_kernel_context; /* see kernel_stream.c */
    bool gone;              /* the native context was destroyed: call no driver function */
    uint32_t port_count;
    gbt_port *utility_queue;
    gbt_port *copy_queue;
    gbti_context *private_device; /* the library's own context on the same device */
    uint64_t handle_kinds[2];     /* of a private device's memory and semaphores, once known */
    char private_device_reason[GBTI_REASON_SIZE];
    /* Why it cannot import a buffer, a texture or a semaphore after all; empty if it can. */
    char refusals[GBTI_TRIALS][GBTI_REASON_SIZE];
    gbti_garbage_pile garbage[GBTI_GARBAGE_PILES]; /* by needs */
    uint64_t retired_adoptions, retired_adoptions_without_callback;
};

/* How the host learns that a port has reached a value. */
typedef enum gbti_observer {
    GBTI_OBSERVE_BACKEND,    /* port_wait, on any thread */
    GBTI_OBSERVE_OWN_THREAD, /* port_wait, where the context is current */
    GBTI_OBSERVE_TIMELINE,   /* the private device's side of the shared timeline */
    GBTI_OBSERVE_IMMEDIATE   /* it has no queue */
} gbti_observer;

typedef struct gbti_scratch {
    void *data;
    size_t size;
} gbti_scratch;

/* What a port knows of the port in another slot. */
typedef struct gbti_peer {
    uint64_t serial;
    uint64_t waited;
    void *semaphore; /* the peer's timeline, imported */
} gbti_peer;

/* Resources that wait for a port to reach a value. */
typedef enum gbti_waiting {
    GBTI_WAITING_RETIRED,
    GBTI_WAITING_SPARES,
    GBTI_WAITING_KINDS
} gbti_waiting;

struct gbt_port {
    /* Set by the core before port_open. */
    gbt_hub *hub;
    gbti_context *context;
    char label[GBTI_LABEL_SIZE];
    uint64_t timeout_ns;
    void *semaphore;    /* its shared timeline, imported into its context; NULL if it has none */
    bool is_copy_queue; /* a utility queue that only copies; others of its API must be able to wait for it by
                        their own means */
    /* Set by port_open. */
    void *native;
    const void *queue; /* equal for ports of a context that run in one order */
    gbti_observer observer;
    /* For the backend, during one call. */
    gbti_scratch scratch;
    /* The rest is the core's. */
    uint32_t slot;
    uint64_t serial;
    bool is_internal;
    bool lost;
    void *timeline;     /* the private device's side of `semaphore` */
    uint64_t signalled; /* the last value submitted */
    uint64_t completed; /* the last value that the host has seen reached */
    uint32_t pins;      /* calls on other threads that are using this port */
    bool has_unsignalled_work;
    uint64_t unrecorded_work_ends; /* the value that follows what failed calls have left, submitted or not */
    gbti_heap_node *waiting[GBTI_WAITING_KINDS];
    uint64_t last_adopted_use;       /* a utility queue's, of an adopted object that has been retired */
    uint64_t last_value_before_full; /* what it had signalled when too much garbage was waiting for it */
    gbti_peer peers[GBT_MAX_PORTS];
    struct gbti_import *imports;
    void *signal_semaphore; /* a private device's copy queue's: a timeline that the signal thread signals */
    uint64_t signal_value;
    gbt_port *kernel_stream;
    uint32_t unsignalled_jobs;
    gbti_scratch claims, parameters;
    gbti_staging *staging; /* a utility queue's for transfers, another port's for asynchronous reads */
    gbti_mutex queue_lock; /* a utility queue serves every thread */
};

/* ---- Hand-offs ---- */

typedef struct gbti_claim {
    gbti_resource *resource;
    gbti_replica *replica;
    gbti_view *view;
    gbt_access access;
    uint32_t entry_state;
    uint32_t exit_state;
    bool exclusive; /* a write, or a read that counts as one */
    bool first_use; /* the view's first acquire */
    bool copy_in;   /* see gbti_view.twin */
} gbti_claim;

typedef struct gbti_wait {
    gbt_port *producer; /* to be used only if `semaphore` is NULL: a port of the same API */
    void *semaphore;
    uint64_t value;
    gbti_binary *binary; /* NULL unless `semaphore` is a binary one */
} gbti_wait;

/* A semaphore that a release signals, besides the port's timeline. */
typedef struct gbti_signal {
    void *semaphore;
    gbti_binary *binary;
    uint64_t value; /* 0 for a binary one */
} gbti_signal;

typedef struct gbti_batch {
    gbti_claim *claims;
    uint32_t claim_count;
    uint32_t wait_count;
    gbti_wait *waits;
    gbti_signal *signals;
    uint32_t signal_count;
    uint64_t value; /* a release signals it; in an acquire, the next one that will be signalled */
    /* The rest is the core's. */
    const gbti_wait *after;     /* another port's value to wait for, besides what the claims need */
    const gbt_port *bridged_to; /* whom a semaphore bridge passes that on to */
    const gbti_wait *fence_wait;
    const gbti_signal *fence_signal;
    bool must_finish; /* the release blocks until it has run */
} gbti_batch;

/* Which device a context should be made on. */
typedef struct gbti_device_choice {
    const char *text;            /* a UUID or part of a name */
    const gbt_device_info *like; /* else the same device as this */
} gbti_device_choice;

/* What a backend offers an API that is implemented on top of its own, as vkd3d is on Vulkan. The guest drives
 * the context that it opens through the backend's table. */
typedef struct gbti_vkd3d_interop {
    /* The API's loader, through which instances and devices come out able to share. */
    gbt_status (*get_loader)(gbti_function *loader);
    /* `requirements` and `desc` are the API's public structs. */
    gbt_status (*choose_device)(void *instance, const gbti_device_choice *choice, void **device,
                                void *requirements);
    gbt_status (*open)(const void *desc, gbti_context **context);
    void *(*image_of)(const gbti_view *view);
} gbti_vkd3d_interop;

/* ---- The tables ---- */

typedef struct gbti_port_ops {
    gbt_status (*list_devices)(gbt_device_info *devices, uint32_t capacity, uint32_t *count);
    void (*context_close)(gbti_context *context);
    /* Optional: for contexts that are bound to a thread. */
    bool (*context_is_current)(const gbti_context *context);
    /* Optional: whether the caller is known to have destroyed the context. A new one may have its handle. */
    bool (*context_was_destroyed)(const gbti_context *context);
    /* Optional: whether no queue has work, not even one that is no port's. It waits that long at most. */
    bool (*context_is_idle)(gbti_context *context, uint64_t patience_ns);
    /* `desc` is what the backend gave to gbti_port_attach; NULL asks for a port of the library's. */
    gbt_status (*open)(gbt_port *port, const void *desc);
    void (*close)(gbt_port *port);
    /* Gives a bare GBT_ERROR_TIMEOUT, with no message, if the value is not reached in time. */
    gbt_status (*wait)(gbt_port *port, uint64_t value, uint64_t timeout_ns);
    /* Any failure but GBT_ERROR_DRIVER means that nothing was submitted. */
    gbt_status (*acquire)(gbt_port *port, const gbti_batch *batch);
    /* Fails like `acquire`. The signals must be submitted or flushed when it returns. */
    gbt_status (*release)(gbt_port *port, const gbti_batch *batch);
} gbti_port_ops;

typedef struct gbti_memory_ops {
    /* Optional: whether the context could import such memory by a handle of that kind or, for 0, allocate it.
     * It works on any thread. */
    gbt_status (*check_view)(const gbti_context *context, const gbti_spec *spec,
                             const gbti_allocation *allocation, uint32_t kind);
    /* Optional for a context that only imports. */
    gbt_status (*allocate)(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           gbti_view **view);
    /* Optional: it is not called for memory that is mapped already. `handle->kind` is given. */
    gbt_status (*export_memory)(gbti_view *view, gbti_handle *handle);
    /* Only a private device changes `allocation`. */
    gbt_status (*import_memory)(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                const gbti_handle *handle, gbti_view **view);
    void (*view_destroy)(gbti_view *view);
    /* Optional: whether view_destroy would wait for all of the context's work. */
    bool (*view_free_waits)(const gbti_view *view);
    /* Optional: ends what a lost port's acquire has left on a view. It is called under the hub's lock. */
    void (*view_abandon)(gbt_port *port, gbti_view *view);
    /* Optional: without it, each view imports its external memory anew. */
    void (*external_memory_destroy)(gbti_context *context, void *external);
} gbti_memory_ops;

/* A clear or a copy is only enqueued, and the port's next release covers it. */
typedef struct gbti_transfer_ops {
    /* Clears every plane, in place of a new allocation's first acquire. */
    gbt_status (*clear)(gbt_port *port, gbti_view *view);
    /* Copies part of one plane, between an acquire and a release. */
    gbt_status (*copy)(gbt_port *port, gbti_view *view, const gbti_copy *copy);
    /* Optional without has_copy_queue. `from` is of the port's context, or of one that can_copy_between
     * allows. */
    gbt_status (*copy_view)(gbt_port *port, gbti_view *to, gbti_view *from);
    /* Optional. */
    bool (*can_copy_between)(const gbti_context *from, const gbti_context *to);
    /* Pins `pages`, if they are given. */
    gbt_status (*staging_create)(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging);
    void (*staging_destroy)(gbti_context *context, gbti_staging *staging);
} gbti_transfer_ops;

typedef struct gbti_semaphore_ops {
    /* Consumes the handle, whatever the outcome. */
    gbt_status (*import_handle)(gbti_context *context, bool binary, gbti_os_handle handle, void **semaphore);
    void (*destroy)(gbti_context *context, void *semaphore);
} gbti_semaphore_ops;

typedef struct gbti_private_device_ops {
    /* Makes a context of the library's own, to allocate memory and timelines for others. */
    gbt_status (*open)(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **context);
    gbt_status (*semaphore_create)(gbti_context *context, bool binary, void **semaphore);
    gbt_status (*semaphore_export)(gbti_context *context, void *semaphore, gbti_os_handle *handle);
    void (*semaphore_signal)(gbti_context *context, void *semaphore, uint64_t value);
    gbt_status (*semaphore_value)(gbti_context *context, void *semaphore, uint64_t *value);
    gbt_status (*semaphore_wait)(gbti_context *context, void *semaphore, uint64_t value, uint64_t timeout_ns);
} gbti_private_device_ops;

typedef struct gbti_command_ops {
    /* Checks and completes a claim's states, and makes the claim exclusive if they change. */
    gbt_status (*resolve_states)(const gbt_port *port, gbti_claim *claim);
    /* Acquires, runs `work` and releases in one submission, and fails like `acquire`. An empty batch, with a
     * value of 0, signals nothing. */
    gbt_status (*submit)(gbt_port *port, const gbti_batch *batch, const void *work);
} gbti_command_ops;

typedef struct gbti_adoption_ops {
    /* Makes a view that borrows the caller's object. */
    gbt_status (*wrap_foreign)(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                               gbti_view **view);
    /* Optional if no object exports GBTI_HANDLE_OPAQUE. Gives that handle of the object's memory. */
    gbt_status (*export_foreign)(gbti_context *context, const gbti_foreign *foreign, gbti_os_handle *handle);
    /* Optional: what gbti_foreign.object would be for a view's object. */
    uint64_t (*object_of)(const gbti_view *view);
} gbti_adoption_ops;

/* These use key 0, and do nothing for a view with no keyed mutex. */
typedef struct gbti_keyed_mutex_ops {
    /* The core calls this before an acquire. Timing out is a bare GBT_ERROR_TIMEOUT. */
    gbt_status (*take)(gbt_port *port, gbti_view *view, uint32_t timeout_ms);
    /* The backend's release calls this, through gbti_keyed_give. */
    gbt_status (*give)(gbt_port *port, gbti_view *view);
} gbti_keyed_mutex_ops;

/* A table that the API has no use for is NULL. In a backend that was not built, all are. */
struct gbti_backend {
    gbt_api api;
    uint32_t possible_imports; /* GBTI_HANDLE_*, for planning before a port attaches */
    gbti_caps caps;            /* those that every context of the API has */
    const gbti_port_ops *port;
    const gbti_memory_ops *memory;
    const gbti_transfer_ops *transfer;
    const gbti_semaphore_ops *semaphores;
    const gbti_private_device_ops *private_device;
    const gbti_command_ops *commands;
    const gbti_adoption_ops *adoption;
    const gbti_keyed_mutex_ops *keyed_mutex;
    const gbti_kernel_ops *kernels;
    const gbti_kernel_runtime_ops *kernel_runtime;
    const gbti_codec_ops *codecs;
    const gbti_vkd3d_interop *vkd3d_interop;
};
