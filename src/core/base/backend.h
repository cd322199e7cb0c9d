/* This file is the contract between the core and a backend. The core checks everything, so a backend trusts
 * its input. A backend extends gbti_context and gbti_view by embedding each as a first member, and keeps a
 * port's state in gbt_port.native. */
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
    GBTI_BRIEF_NS = 2000000 /* A call that must not stall may wait this long for an answer. */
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
typedef struct gbti_conversion_ops gbti_conversion_ops;
typedef struct gbti_kernel_ops gbti_kernel_ops;
typedef struct gbti_kernel_runtime_ops gbti_kernel_runtime_ops;
typedef struct gbti_replica gbti_replica;
typedef struct gbti_resource gbti_resource;
typedef struct gbti_view gbti_view;

/* ---- Memory ---- */

/* An import consumes `os`, whether or not the import succeeds. */
typedef struct gbti_handle {
    uint32_t kind;
    gbti_os_handle os;
    /* `external` is set if other views may lie in the same memory, which then outlives the view. If *external
     * is NULL, import `os` and store the result there. Otherwise `os` is not set. */
    void **external;
    void *pointer;
    uint32_t name, target;
} gbti_handle;

#define GBTI_ANY_MEMORY_TYPE UINT32_MAX

/* A hold takes a keyed mutex with the first key, and gives it back with the second. */
typedef struct gbti_mutex_keys {
    uint64_t acquire, release;
} gbti_mutex_keys;

typedef struct gbti_allocation {
    /* An importer must repeat these values. */
    uint64_t size;
    uint64_t offset;
    uint32_t memory_type;
    bool dedicated;
    bool is_keyed; /* The allocator is asked for a texture with a keyed mutex. */
    gbti_mutex_keys keys;
    /* The allocator is asked for a packed texture if the driver cannot share the image. The texels are shared
     * in a buffer, and each view has its own image, which hand-offs copy as they do a twin. */
    bool is_packed;
    uint32_t object_usage, object_flags; /* These are Vulkan's flags, or 0 if a buffer may have any. */
    uint32_t object_formats[GBTI_MAX_VIEW_FORMATS]; /* A 0 ends this list of Vulkan view formats. */
    gbti_os_memory os_memory;
    uint32_t placed_flags; /* These are the D3D12_RESOURCE_FLAGS of a resource in a heap. */
    /* The allocator states these fields, or the private device does when it imports external memory. */
    void *mapped; /* This is set if the host can reach the memory. A mapped texture is linear or packed. */
    uint64_t row_pitch;             /* Only a linear texture has a pitch. */
    uint64_t row_offset;            /* A linear texture's first row is this far past `offset`. */
    gbt_usage lacks;                /* The graphics object does not have these uses. */
    bool is_narrowly_made;          /* The image lacks a usage or flag that the library would give it. */
    const char *copy_reason;        /* This says why the memory cannot be copied both ways, or is NULL. */
    gbti_external_memory *external; /* The core sets this for adopted or imported memory. */
    bool exposes_others; /* The core sets this if an export would also expose the caller's other objects. */
} gbti_allocation;

static inline bool gbti_is_direct3d_memory(const gbti_allocation *allocation) {
    return GBTI_IS_WINDOWS && allocation->os_memory < GBTI_MEMORY_OPAQUE_NT;
}

/* A view holds one context's native objects for one plane of a replica. The core fills these fields. */
struct gbti_view {
    gbti_view *next;
    gbti_context *context;
    gbti_replica *replica; /* This is NULL if the context reaches the resource only by transfers. */
    const gbti_spec *spec;
    const gbti_allocation *allocation;
    gbti_view *next_plane;
    /* A view of an adopted object that cannot be shared has a twin: the context's view of the replica. An
     * acquire with `copy_in` copies the twin to the object, and the release of a write copies back. */
    gbti_view *twin;
    /* The object has more samples than the spec says, another format, or several planes. So the copy to its
     * twin is a pass that resolves, widens or splits it, and the library's own work uses the twin. */
    bool is_widened;
    uint64_t serial;
    gbt_memory_route route;
    uint32_t exit_state; /* The current hold ends in this state. */
    bool used;
    bool is_misnamed;          /* The native objects have the label of the resource's previous life. */
    uint64_t snapshot_version; /* The write check last copied the view at this version of the resource. */
    bool has_given_address;    /* The caller has asked for the context's own address of the view. */
    uint32_t hold_count;       /* This counts the holds that outlasted the call that began them. */
    bool holds_mutex;          /* The view holds its keyed mutex, if there is one. */
    uint64_t twin_version;     /* The object last had the contents at this version of the resource. */
    gbti_adoption *adoption;
    gbti_external_import *external;
    gbti_map_entry by_object; /* This is the entry in hub.own_views. */
    gbti_resource *resource;  /* This is set together with `by_object`. */
};

/* This function tells whether the view works on a copy of the shared memory. */
static inline bool gbti_view_is_copy(const gbti_view *view) {
    return view->twin || (view->allocation && view->allocation->is_packed);
}

/* An adopted object holds all its planes, and so is the view of each. */
static inline gbti_view *gbti_view_plane(gbti_view *view, uint32_t plane) {
    while (plane-- && !view->twin)
        view = view->next_plane;
    return view;
}

/* Staging memory is host memory that a context's queues can copy to and from. */
typedef struct gbti_staging {
    void *data;
    uint64_t size;
} gbti_staging;

/* A copy moves a range of a buffer or a box of a texture. In staging memory, the data has no padding. */
typedef struct gbti_copy {
    bool to_staging;
    gbti_staging *staging;
    uint64_t staging_offset;
    uint64_t offset, size;
    gbti_box box;
} gbti_copy;

/* A backend describes the caller's object in this struct, and may extend it by embedding it first. */
typedef struct gbti_foreign {
    uint64_t object; /* `object` and `object_type` identify the object within its context. */
    uint64_t object_type;
    uint64_t size;            /* Only a buffer has a size. */
    gbt_texture_desc texture; /* This has the format, extent, linear flag, and the usage that a twin needs. */
    bool takes_shape;         /* The layers may be adopted as another shape than texture.shape. */
    bool may_change_storage;  /* After an adoption is destroyed, the name may stand for other storage. */
    uint32_t state;           /* The object is in this state, given as an exit_state. */
    bool goes_back;           /* When the adoption ends, the port acquires the object one last time. */
    uint32_t home_state; /* That acquire, and every release to a twin, leaves the object in this state. */
    bool is_widened;     /* See gbti_view.is_widened. */
    bool has_keyed_mutex;
    const char *one_way_reason; /* This says why a twin cannot be copied back, or is NULL. */
    uint32_t exports;           /* This is a mask of GBTI_HANDLE_*. */
    uint64_t allocation_name;   /* Objects in one allocation have the same name. */
    uint64_t footprint;         /* The object takes up this many bytes of the allocation. */
    gbti_allocation allocation;
    char reason[GBTI_REASON_SIZE]; /* This says why there is no opaque handle, with the remedy. */
} gbti_foreign;

/* A destructor frees an object that no device uses any more, as soon as the free would stall nothing. */
typedef void gbti_destructor(gbti_context *context, void *object);

typedef struct gbti_part {
    uint32_t plane, level, layer;
} gbti_part;

/* This function gives the part's index in a table of levels * (layers + 1) entries. */
static inline size_t gbti_part_index(const gbti_spec *spec, const gbti_part *part) {
    return (size_t)part->level * (spec->layers + 1) +
           (part->layer == GBT_ALL_LAYERS ? spec->layers : part->layer);
}

static inline size_t gbti_part_count(const gbti_spec *spec) {
    return (size_t)spec->levels * (spec->layers + 1);
}

/* ---- Contexts and ports ---- */

/* These imports are tried when a context attaches. */
enum {
    GBTI_TRIAL_BUFFER,
    GBTI_TRIAL_TEXTURE,
    GBTI_TRIAL_SEMAPHORE,
    GBTI_TRIALS
};

/* These flags say what is needed before a piece of garbage can be freed. */
enum {
    GBTI_NEEDS_CALLER = 1 << 0, /* The free must run in a caller's call, with the context current. */
    GBTI_NEEDS_IDLE = 1 << 1,   /* The context must be idle, as the free waits for all its work. */
    GBTI_GARBAGE_PILES = 4
};

typedef struct gbti_garbage_pile {
    gbti_list items;
    uint64_t count, bytes;
    bool is_full;
} gbti_garbage_pile;

/* The capabilities say what a context can do. They start as a copy of gbti_backend.caps, and the backend
 * completes them before the attach. The attach removes any that the driver refuses in a trial, and they are
 * read-only afterwards. */
typedef struct gbti_caps {
    /* These fields describe memory. */
    uint32_t exports;          /* The context exports its own memory as these GBTI_HANDLE_* kinds. */
    uint32_t imports;          /* The context imports these GBTI_HANDLE_* kinds. */
    const char *memory_reason; /* This says why opaque handles cannot be imported, with the remedy. */
    bool is_host;              /* The context is on no device, and can reach any resource by transfers. */
    bool is_cpu;               /* The context works on the CPU, so never on a GPU's memory. */
    bool allocates;       /* The context can allocate, and run a utility queue, without the caller's queue. */
    bool allocates_keyed; /* The context offers keyed mutexes, for when it has no shared semaphore. */
    bool packs_textures;  /* The context can allocate with gbti_allocation.is_packed. */
    bool has_native_usage; /* A descriptor may give native flags for this API. */
    bool needs_measures;   /* A private device must state the size and uses of memory before an import. */
    bool needs_kmt;        /* On Windows, the context imports no NT handles. */
    /* The context is a fallback device: a private device that a channel uses when the private API has no
     * driver. It allocates only a channel's slots, and shares only with contexts of its own API. Its
     * timelines are counters in shared host memory. */
    bool is_fallback;
    /* These fields describe copies between replicas. */
    bool has_copy_queue; /* The context can run a copy queue without the caller's queue. */
    bool copies_depth;   /* The copy queue can copy depth textures. */
    bool pins_pages;     /* The context can turn given pages into staging memory. */
    /* These fields describe ordering. */
    bool shares_timelines;     /* The context imports timelines. A private device also exports them. */
    bool shares_binaries;      /* The context shares binary semaphores in the same way. */
    bool waits_within_api;     /* A port can wait for any port of its API without a shared timeline. */
    bool waits_within_context; /* The context's ports can wait for each other without a shared timeline. */
    bool submits_late;         /* A waiter can miss this context's binary signal if the signal has not run. */
    bool texture_reads_are_exclusive; /* Overlapping reads are not known to be safe. */
    const char *sync_reason;          /* This says why semaphores cannot be shared, with the remedy. */
    /* These fields describe lifetime. */
    bool library_made;    /* The library made the context, so the caller cannot have destroyed it. */
    bool needs_caller;    /* The library's own threads must not call into the context. */
    bool frees_when_idle; /* Freeing anything but a view may wait for all the context's queues. */
    /* These fields describe debugging. */
    bool has_debugger;    /* A tool shows the context's debug groups. */
    bool converts_texels; /* A copy to staging memory may change the bits of a float or a signed texel. */
    /* This field describes kernels. */
    const char *kernel_reason; /* This says why kernels cannot run, with the remedy, or is NULL. */
} gbti_caps;

/* A context stands for one native context or device. Its ports share its views. */
struct gbti_context {
    /* The backend sets these fields. */
    const gbti_backend *backend;
    const void *identity[2]; /* The same native context always has the same identity. */
    gbt_device_info device;
    gbti_caps caps;
    /* A private device allocates memory of this type. An importer with needs_kmt changes the type. */
    gbti_os_memory allocates_as;
    /* A kernel sets this word if one of its assertions fails. The pointer is NULL until a kernel might. */
    volatile uint32_t *volatile failed_assertion;
    /* The core keeps these fields. */
    gbti_context *next;
    gbt_hub *hub;
    bool is_private_device;
    bool is_kernel_context; /* See kernel_stream.c. */
    bool gone;              /* The native context was destroyed, so call no driver function. */
    uint32_t port_count;
    gbt_port *utility_queue;
    gbt_port *copy_queue;
    gbti_context *private_device; /* This is the library's own context on the same device. */
    /* A private device caches the OS's kind of its memory handles, then of its semaphore handles. */
    uint64_t handle_kinds[2];
    char private_device_reason[GBTI_REASON_SIZE];
    /* Each text says why the trial import of a buffer, a texture or a semaphore failed, or is empty. */
    char refusals[GBTI_TRIALS][GBTI_REASON_SIZE];
    gbti_garbage_pile garbage[GBTI_GARBAGE_PILES]; /* The index is a mask of GBTI_NEEDS_*. */
    gbti_garbage_pile returning;                   /* See core/memory/give_back.c. */
    uint64_t retired_adoptions, retired_adoptions_without_callback;
};

/* An observer says how the host learns that a port has reached a value. */
typedef enum gbti_observer {
    GBTI_OBSERVE_BACKEND,    /* The backend's `wait` works on any thread. */
    GBTI_OBSERVE_OWN_THREAD, /* The backend's `wait` works only where the context is current. */
    GBTI_OBSERVE_TIMELINE,   /* The host waits on the private device's side of the shared timeline. */
    GBTI_OBSERVE_IMMEDIATE   /* The port has no queue. */
} gbti_observer;

typedef struct gbti_scratch {
    void *data;
    size_t size;
} gbti_scratch;

/* A port keeps this record of the port in each other slot. */
typedef struct gbti_peer {
    uint64_t serial;
    uint64_t waited;
    void *semaphore; /* This is the peer's timeline, imported. */
} gbti_peer;

/* A port has a heap for each kind of resource that waits for it to reach a value. */
typedef enum gbti_waiting {
    GBTI_WAITING_RETIRED,
    GBTI_WAITING_SPARES,
    GBTI_WAITING_KINDS
} gbti_waiting;

struct gbt_port {
    /* The core sets these fields before it calls the backend's `open`. */
    gbt_hub *hub;
    gbti_context *context;
    char label[GBTI_LABEL_SIZE];
    uint64_t timeout_ns;
    void *semaphore; /* This is the port's shared timeline, imported into its context, or NULL. */
    /* A copy queue is a port of the library's that only copies. Other copy queues of its API must be able to
     * wait for it by the API's own means. */
    bool is_copy_queue;
    /* The backend's `open` sets these fields. */
    void *native;
    const void *queue; /* Ports of one context that run in one order have the same `queue`. */
    gbti_observer observer;
    /* The backend may use this memory during one call. */
    gbti_scratch scratch;
    /* The remaining fields belong to the core. */
    uint32_t slot;
    uint64_t serial;
    bool is_internal;
    bool lost;
    void *timeline;     /* This is the private device's side of `semaphore`. */
    uint64_t signalled; /* This is the last value whose signal was submitted. */
    uint64_t completed; /* This is the last value that the host has seen reached. */
    uint32_t pins;      /* This counts the calls on other threads that are using the port. */
    bool has_unsignalled_work;
    /* Work that failed calls have left ends at this value, whose signal may not be submitted yet. */
    uint64_t unrecorded_work_ends;
    gbti_heap_node *waiting[GBTI_WAITING_KINDS];
    uint64_t last_adopted_use;       /* A library port's last use of a retired adopted object ends here. */
    uint64_t last_value_before_full; /* The port had signalled this when a garbage pile filled up. */
    gbti_peer peers[GBT_MAX_PORTS];
    struct gbti_import *imports;
    void *signal_semaphore; /* The signal thread signals this timeline of a private device's copy queue. */
    uint64_t signal_value;
    gbt_port *kernel_stream;
    uint32_t unsignalled_jobs;
    gbti_scratch claims, job, parameters;
    struct gbti_recorded_use *recorded_uses; /* See core/job/recorded.c. */
    uint32_t recorded_count, recorded_capacity;
    gbti_staging *staging; /* A utility queue stages transfers here; other ports stage asynchronous reads. */
    gbti_list snapshots;   /* See core/access/write_check.c. */
    uint64_t snapshot_bytes;
    gbti_mutex queue_lock; /* A utility queue needs a lock because it serves every thread. */
};

/* ---- Hand-offs ---- */

typedef struct gbti_claim {
    gbti_resource *resource;
    gbti_replica *replica;
    gbti_view *view;
    gbt_access access;
    uint32_t entry_state;
    uint32_t exit_state;
    bool exclusive; /* The claim is a write, or a read that counts as a write. */
    bool first_use; /* This is the view's first acquire. */
    bool copy_in;   /* See gbti_view.twin. */
    bool is_lost;   /* The adopted object has changed, so the release cannot copy it. */
} gbti_claim;

typedef struct gbti_wait {
    gbt_port *producer; /* Use this port only if `semaphore` is NULL. The port is then of the same API. */
    void *semaphore;
    uint64_t value;
    gbti_binary *binary; /* This is NULL unless `semaphore` is binary. */
} gbti_wait;

/* A release signals such a semaphore in addition to the port's timeline. */
typedef struct gbti_signal {
    void *semaphore;
    gbti_binary *binary;
    uint64_t value; /* The value is 0 for a binary semaphore. */
} gbti_signal;

typedef struct gbti_batch {
    gbti_claim *claims;
    uint32_t claim_count;
    uint32_t wait_count;
    gbti_wait *waits;
    gbti_signal *signals;
    uint32_t signal_count;
    uint64_t value; /* A release signals this value. An acquire is given the next value to be signalled. */
    /* The remaining fields belong to the core. */
    const gbti_wait *after;     /* The batch waits for this as well as for what the claims need. */
    const gbt_port *bridged_to; /* A release gives this port a binary signal, if it needs one. */
    const gbti_wait *fence_wait;
    const gbti_signal *fence_signal;
    bool must_finish; /* The release blocks until its signal has run. */
} gbti_batch;

/* A choice says which device a context should be made on. */
typedef struct gbti_device_choice {
    const char *text;            /* This is a UUID or part of a name. */
    const gbt_device_info *like; /* Without `text`, the device must be the same as this. */
} gbti_device_choice;

/* A backend offers this table to a guest API that is implemented on top of its own, as vkd3d is on Vulkan.
 * The guest opens a context here, and drives that context through the backend's tables. */
typedef struct gbti_vkd3d_interop {
    /* This function gives the API's loader. Instances and devices made through it are able to share. */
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
    /* This function is optional. Only contexts that are bound to a thread need it. */
    bool (*context_is_current)(const gbti_context *context);
    /* This optional function tells whether the caller is known to have destroyed the context. A new context
     * may have the old handle. */
    bool (*context_was_destroyed)(const gbti_context *context);
    /* This optional function tells whether every queue is idle, including queues that belong to no port. It
     * waits at most `patience_ns`. */
    bool (*context_is_idle)(gbti_context *context, uint64_t patience_ns);
    /* `desc` is what the backend gave to gbti_port_attach; NULL asks for a port of the library's. */
    gbt_status (*open)(gbt_port *port, const void *desc);
    void (*close)(gbt_port *port);
    /* This function returns GBT_ERROR_TIMEOUT, and sets no message, if the value is not reached in time. */
    gbt_status (*wait)(gbt_port *port, uint64_t value, uint64_t timeout_ns);
    /* Any failure but GBT_ERROR_DRIVER means that nothing was submitted. */
    gbt_status (*acquire)(gbt_port *port, const gbti_batch *batch);
    /* Failures mean the same as for `acquire`. The signals must be submitted or flushed on return. */
    gbt_status (*release)(gbt_port *port, const gbti_batch *batch);
} gbti_port_ops;

typedef struct gbti_memory_ops {
    /* This optional function checks that the context could import such memory by a handle of `kind`, or
     * allocate it if `kind` is 0. The function works on any thread. */
    gbt_status (*check_view)(const gbti_context *context, const gbti_spec *spec,
                             const gbti_allocation *allocation, uint32_t kind);
    /* A context that only imports does not need this function. */
    gbt_status (*allocate)(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           gbti_view **view);
    /* This optional function is not called for memory that is already mapped. `handle->kind` is set. */
    gbt_status (*export_memory)(gbti_view *view, gbti_handle *handle);
    /* Only a private device changes `allocation`. */
    gbt_status (*import_memory)(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                const gbti_handle *handle, gbti_view **view);
    void (*view_destroy)(gbti_view *view);
    /* This optional function tells whether view_destroy would wait for all of the context's work. */
    bool (*view_free_waits)(const gbti_view *view);
    /* This optional function undoes what a lost port's acquire has left on a view. It runs under hub.lock. */
    void (*view_abandon)(gbt_port *port, gbti_view *view);
    /* Without this optional function, each view imports its external memory anew. */
    void (*external_memory_destroy)(gbti_context *context, void *external);
} gbti_memory_ops;

/* A clear or a copy is only enqueued, and the port's next release covers it. */
typedef struct gbti_transfer_ops {
    /* This function clears every plane, in place of a new allocation's first acquire. */
    gbt_status (*clear)(gbt_port *port, gbti_view *view);
    /* This function copies part of one plane, between an acquire and a release. */
    gbt_status (*copy)(gbt_port *port, gbti_view *view, const gbti_copy *copy);
    /* Only a context with has_copy_queue needs this function. `from` belongs to the port's context, or to a
     * context that can_copy_between allows. */
    gbt_status (*copy_view)(gbt_port *port, gbti_view *to, gbti_view *from);
    /* This function is optional. */
    bool (*can_copy_between)(const gbti_context *from, const gbti_context *to);
    /* This function pins `pages`, unless that is NULL. */
    gbt_status (*staging_create)(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging);
    void (*staging_destroy)(gbti_context *context, gbti_staging *staging);
} gbti_transfer_ops;

typedef struct gbti_semaphore_ops {
    /* This function consumes the handle, whatever the outcome. */
    gbt_status (*import_handle)(gbti_context *context, bool binary, gbti_os_handle handle, void **semaphore);
    void (*destroy)(gbti_context *context, void *semaphore);
} gbti_semaphore_ops;

typedef struct gbti_private_device_ops {
    /* This optional function tells whether `open` can work on the best GPU. It makes no device. */
    gbt_status (*check_usable)(void);
    /* This function makes a context of the library's own, which allocates memory and timelines for others. */
    gbt_status (*open)(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **context);
    gbt_status (*semaphore_create)(gbti_context *context, bool binary, void **semaphore);
    gbt_status (*semaphore_export)(gbti_context *context, void *semaphore, gbti_os_handle *handle);
    void (*semaphore_signal)(gbti_context *context, void *semaphore, uint64_t value);
    gbt_status (*semaphore_value)(gbti_context *context, void *semaphore, uint64_t *value);
    gbt_status (*semaphore_wait)(gbti_context *context, void *semaphore, uint64_t value, uint64_t timeout_ns);
    /* A fallback device's timelines are imported by this function, into any context of its API. Without
     * `is_for_queue`, only the host may use the result. The function consumes the handle. */
    gbt_status (*counter_import)(gbti_context *context, bool is_for_queue, gbti_os_handle handle,
                                 void **semaphore);
} gbti_private_device_ops;

typedef struct gbti_command_ops {
    /* This function checks and completes a claim's states, and makes the claim exclusive if they change. */
    gbt_status (*resolve_states)(const gbt_port *port, gbti_claim *claim);
    /* This function acquires, runs `work` and releases in one submission. Failures mean the same as for
     * `acquire`. An empty batch with a value of 0 signals nothing. */
    gbt_status (*submit)(gbt_port *port, const gbti_batch *batch, const void *work);
} gbti_command_ops;

typedef struct gbti_adoption_ops {
    /* This function makes a view that borrows the caller's object. After a failure, the core destroys any
     * view. */
    gbt_status (*wrap_foreign)(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                               gbti_view **view);
    /* This function exports the object's memory as GBTI_HANDLE_OPAQUE. It is optional if no object can be. */
    gbt_status (*export_foreign)(gbti_context *context, const gbti_foreign *foreign, gbti_os_handle *handle);
    /* This optional function gives what gbti_foreign.object would be for the view's object. */
    uint64_t (*object_of)(const gbti_view *view);
    /* This optional function tells whether the caller has deleted or resized an object that has a twin. */
    bool (*has_changed)(const gbti_view *view);
} gbti_adoption_ops;

/* These functions use key 0, and do nothing for a view with no keyed mutex. */
typedef struct gbti_keyed_mutex_ops {
    /* The core calls this before an acquire. A timeout returns GBT_ERROR_TIMEOUT and sets no message. */
    gbt_status (*take)(gbt_port *port, gbti_view *view, uint64_t key, uint32_t timeout_ms);
    /* The backend's release calls this, through gbti_keyed_give. */
    gbt_status (*give)(gbt_port *port, gbti_view *view, uint64_t key);
} gbti_keyed_mutex_ops;

/* These functions show the library's work in the API's debuggers. They cannot fail. */
typedef struct gbti_debug_ops {
    /* This function labels one plane's object, which the library has made. */
    void (*set_label)(gbti_view *view, const char *label);
    /* Only a context with has_debugger needs these functions. The text lasts until the group ends. */
    void (*begin_group)(gbt_port *port, const char *text);
    void (*end_group)(gbt_port *port);
} gbti_debug_ops;

/* A table that the API has no use for is NULL. In a backend that was not built, every table is NULL. */
struct gbti_backend {
    gbt_api api;
    uint32_t possible_imports; /* The planner assumes these GBTI_HANDLE_* before a port attaches. */
    gbti_caps caps;            /* Every context of the API has these capabilities. */
    const gbti_port_ops *port;
    const gbti_memory_ops *memory;
    const gbti_transfer_ops *transfer;
    const gbti_semaphore_ops *semaphores;
    const gbti_private_device_ops *private_device;
    const gbti_command_ops *commands;
    const gbti_adoption_ops *adoption;
    const gbti_keyed_mutex_ops *keyed_mutex;
    const gbti_debug_ops *debug;
    const gbti_conversion_ops *conversion;
    const gbti_kernel_ops *kernels;
    const gbti_kernel_runtime_ops *kernel_runtime;
    const gbti_codec_ops *codecs;
    const gbti_vkd3d_interop *vkd3d_interop;
};
