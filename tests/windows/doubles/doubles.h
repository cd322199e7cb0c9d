/* Test doubles for what Wine lacks: shared handles, and the CUDA, Vulkan, OpenGL and OpenCL calls that take
 * them. They are one library, nvcuda.dll, which puts itself between gpubaton.dll and the real drivers when it
 * is loaded.
 *
 * They end the program at any breach of the APIs' rules. Each importer works on a mirror of the memory, which
 * is brought up to date only by a wait and written back only by a signal, so a missing one gives wrong bytes.
 * They say nothing about a real driver. */
#pragma once

#include "support/d3d.h"
#include "tests/doubles/rule.h"

/* ---- For tests ---- */

typedef struct double_controls {
    bool is_removed;   /* every Direct3D device */
    void *back_buffer; /* a texture that says it is a swap chain's */
    unsigned d3d11_fences_made;
    bool has_no_d3d12;
    bool has_no_fences;                     /* Direct3D 11 */
    bool shares_two_channels;               /* Direct3D 11 */
    bool has_no_extended_sharing;           /* Direct3D 11 */
    bool is_on_other_gpu;                   /* CUDA */
    bool opencl_lacks_nt, opencl_lacks_kmt; /* handles */
    /* What has happened so far. */
    unsigned registrations, maps, last_map_count, last_map_flags, imports;
} double_controls;
double_controls *doubles(void);
/* Checks that every handle is closed, and every object released but for the doubles' own reference. */
void doubles_reset(void);
/* As another process would leave a texture's keyed mutex: held, or abandoned. */
void double_mutex_set(ID3D11Resource *texture, HRESULT outcome);

/* These give every device NV12 and P010, for the rest of the process. */
void double_add_planes_to_d3d11(ID3D11Device *device, ID3D11DeviceContext *context);
void double_add_planes_to_d3d12(ID3D12Device *device);
/* The real texture behind a view of that format. */
ID3D11Resource *double_d3d11_plane(ID3D11Resource *texture, DXGI_FORMAT viewed);

/* ---- hooks.c ---- */

typedef void (*function)(void);
typedef struct replacement {
    const char *name;
    function own;
    void *real; /* where the real one is stored, or NULL */
} replacement;
/* `list` ends with one that has no name. */
function replace(const replacement *list, const char *name, function real);
/* Changes a slot of a vtable. Does nothing if `real` has been set. */
void patch(const void *slot, function own, void *real);
#define PATCH(object, method, own, real) patch(&(object)->lpVtbl->method, (function)(own), &(real))

extern const replacement d3d12_functions[], d3d11_functions[], vulkan_functions[], opengl_functions[],
    opencl_functions[];
extern const function missing_cuda_function;
void d3d11_reset(void);

/* ---- handles.c ---- */

typedef enum shared_kind {
    SHARED_RESOURCE,
    SHARED_HEAP,
    SHARED_FENCE,
    SHARED_D3D11,
    SHARED_D3D11_KMT,
    /* Vulkan's, for which a resource or a fence of Direct3D 12's stands. */
    SHARED_OPAQUE,
    SHARED_OPAQUE_KMT,
    SHARED_TIMELINE,
    SHARED_BINARY,
    SHARED_BINARY_KMT,
    SHARED_KINDS
} shared_kind;

typedef struct keyed_mutex {
    const struct mirror *holder;
    uint64_t key;    /* It was last released with this key. */
    HRESULT outcome; /* of taking it, if another process is in the way */
} keyed_mutex;

typedef struct shared {
    shared_kind kind;
    void *object; /* Direct3D 12's */
    keyed_mutex *keyed_mutex;
    uint64_t size;     /* of Vulkan's memory, else 0 */
    bool is_dedicated; /* the same */
    uint32_t waits;    /* for a binary semaphore, so far */
} shared;

/* A real handle, unless the kind is KMT. The object is retained. */
HANDLE share(shared what);
const shared *shared_by(HANDLE handle);
/* Holds a reference until the reset, where it must be the last. */
void watch(void *object);
void handles_reset(void);

/* ---- d3d12.c ---- */

ID3D12Device *the_device(void);
LUID the_luid(void);
/* A buffer, or a 2D texture of one level, as packed bytes. */
uint64_t packed_size(ID3D12Resource *resource);
void move_packed(ID3D12Resource *resource, uint8_t *bytes, bool writing);

/* ---- d3d11.c ---- */

/* Of a 2D or 3D texture of one level; a buffer has no format, and one row. */
gbt_texture_desc d3d11_shape_of(ID3D11Resource *object);
/* As move_packed. */
void move_d3d11(ID3D11Resource *object, uint8_t *bytes, uint64_t size, bool writing);

/* ---- mirror.c ---- */

typedef struct mirror {
    struct mirror *next;
    const void *api; /* whose waits and signals move it */
    ID3D12Resource *source;
    void (*move)(const struct mirror *self, uint8_t *bytes, bool writing);
    void *native;
    uint64_t size;
    uint8_t *clean; /* its bytes when it last agreed with the source */
} mirror;

/* With `is_original`, its bytes go to the source; else they come from it. */
mirror *mirror_open(mirror described, bool is_original);
void mirror_close(mirror *self);
void mirror_pull(mirror *self);
void mirror_push(mirror *self);
/* `api`'s queue must be idle. */
void mirrors_wait(const void *api, ID3D12Fence *fence, uint64_t value);
void mirrors_signal(const void *api, ID3D12Fence *fence, uint64_t value);
/* The same by a handle of any kind of semaphore. A binary one ignores `value`. */
void semaphore_wait(const void *api, const shared *semaphore, uint64_t value);
void semaphore_signal(const void *api, const shared *semaphore, uint64_t value);
/* The mirror of a texture with a keyed mutex is moved by these alone. */
HRESULT mirror_take(mirror *self, keyed_mutex *mutex, uint64_t key, DWORD timeout_ms);
void mirror_give(mirror *self, keyed_mutex *mutex, uint64_t key);
void mirrors_expect_none(void);
