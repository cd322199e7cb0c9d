/* Shared by the files of the CUDA backend. */
#pragma once

#include "cuda_driver/cuda_driver.h"

#include <gpubaton/cuda.h>

#include "backend/core_calls.h"
#include "core/base/kernels.h"

typedef struct gbti_cu_optional_functions {
    /* These are declared here, since cudaGL.h needs OpenGL's headers. */
    CUresult (*register_gl_buffer)(CUgraphicsResource *resource, unsigned name, unsigned flags);
    CUresult (*register_gl_image)(CUgraphicsResource *resource, unsigned name, unsigned target,
                                  unsigned flags);
    /* These two are only on Windows. */
    CUresult (*register_d3d11)(CUgraphicsResource *resource, void *object, unsigned flags);
    CUresult (*get_luid)(char *luid, unsigned *nodes, CUdevice device);
    /* cuFuncGetParamInfo, cuFuncGetName and cuGraphGetEdges_v2 are newer than the oldest toolkit and driver.
     */
    CUresult (*parameter_info)(CUfunction function, size_t index, size_t *offset, size_t *size);
    CUresult (*function_name)(const char **name, CUfunction function);
    CUresult (*graph_edges)(CUgraph graph, CUgraphNode *from, CUgraphNode *to, uint64_t *data, size_t *count);
} gbti_cu_optional_functions;

extern cuda_driver gbti_cu;
extern gbti_cu_optional_functions gbti_cu_optional;

enum {
    GBTI_CU_PROBE_MODULES = 8
};

/* See idle.c. */
typedef struct gbti_cu_probe {
    gbti_mutex lock;
    gbti_condition changed;
    gbti_thread thread;
    bool has_thread, is_closing, was_idle;
    uint64_t asked, answered;
    CUmodule modules[GBTI_CU_PROBE_MODULES];
    uint32_t stock;
} gbti_cu_probe;

typedef struct gbti_cu_context {
    gbti_context base;
    CUcontext handle;
    unsigned long long id; /* which no later context has, unlike the handle */
    gbti_cu_probe probe;
    CUdevice device;
    bool retains_primary;
    uint32_t architecture;
    int driver_version;  /* 12080 for CUDA 12.8 */
    CUdeviceptr zeros;   /* to clear arrays with, which have no memset */
    CUcontext last_peer; /* to which access was last enabled */
    int largest_texture[GBT_SHAPE_CUBE_ARRAY + 1][3];
} gbti_cu_context;

/* This is imported memory, or a fallback device's. Mappings that overlap need not be coherent, so there is
 * one, of all of it. */
typedef struct gbti_cu_external_memory {
    CUexternalMemory memory;
    CUdeviceptr base;
    size_t virtual_size; /* Unless this is 0, cuMemMap made the mapping, and there is no `memory`. */
} gbti_cu_external_memory;

/* A semaphore is either the private device's, or a fallback device's counter. */
typedef struct gbti_cu_semaphore {
    CUexternalSemaphore external;
    uint64_t *counter;
    CUdeviceptr counter_address; /* This is 0 if only the host uses the counter. */
    bool has_file;               /* The counter's maker keeps its file until the export. */
    gbti_os_handle file;
} gbti_cu_semaphore;

typedef struct gbti_cu_image gbti_cu_image;

typedef struct gbti_cu_view {
    gbti_view base;
    CUdeviceptr pointer;
    CUmipmappedArray levels;
    gbti_cu_image *images;
    /* What is behind them, unless that is external memory or the caller's. */
    void *own_external;
    CUexternalSemaphore mutex; /* a keyed one */
    CUgraphicsResource registered;
    unsigned map_flags;
    const gbt_port *mapper; /* while it is mapped */
    CUdeviceptr own_memory;
    void *own_pinned;
} gbti_cu_view;

enum {
    GBTI_CU_EVENTS = 16
};

typedef struct gbti_cu_port {
    CUstream stream;
    bool owns_stream;
    /* With no shared timeline, and for a copy queue, value v is event v % GBTI_CU_EVENTS. A later record only
     * waits longer. */
    CUevent events[GBTI_CU_EVENTS];
    /* Far behind, those are all recorded anew before they complete. This one is not, so the host sees
     * progress. */
    CUevent milestone;
    gbti_mutex milestone_lock;
    uint64_t milestone_value;
    uint64_t reached;
} gbti_cu_port;

static inline gbti_cu_context *gbti_cu_context_of(gbti_context *context) {
    return (gbti_cu_context *)context;
}

static inline void *gbti_cu_address(CUdeviceptr pointer) {
    return (void *)(uintptr_t)pointer; /* NOLINT(performance-no-int-to-ptr) */
}

/* loader.c */
gbt_status gbti_cu_load(void);
gbt_status gbti_cu_check(CUresult result, const char *call);
/* For a call that may be refused with one error or another. Running out of memory is no refusal. */
static inline gbt_status gbti_cu_check_memory(CUresult result, const char *call) {
    return result == CUDA_ERROR_OUT_OF_MEMORY ? gbti_cu_check(result, call) : GBT_OK;
}
#define GBTI_CU(name, ...) gbti_cu_check(gbti_cu.name(__VA_ARGS__), #name)
gbt_status gbti_cu_describe(CUdevice device, gbt_device_info *info);
gbt_status gbti_cu_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count);

/* Says in the debug log which context is current at this step. */
void gbti_cu_trace(const gbti_context *context, const char *who, const char *step);

/* Makes a context current for a while. */
typedef struct gbti_cu_scope {
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode capture_mode;
} gbti_cu_scope;
/* Enough for calls that only enqueue. */
gbt_status gbti_cu_enter_to_enqueue(gbti_context *context, gbti_cu_scope *scope);
/* Keeps any other call from breaking a graph capture on another stream. */
void gbti_cu_relax(gbti_cu_scope *scope);
/* Passes on `status`. */
gbt_status gbti_cu_leave(gbti_cu_scope *scope, gbt_status status);
/* Returns what `call` gives, with the context current during it. */
#define GBTI_CU_RETURN_IN(context, call)                     \
    do {                                                     \
        gbti_cu_scope scope;                                 \
        GBTI_TRY(gbti_cu_enter_to_enqueue(context, &scope)); \
        gbti_cu_relax(&scope);                               \
        return gbti_cu_leave(&scope, call);                  \
    } while (0)
/* For clean-up: false if the context cannot be used. The last error is left alone. */
bool gbti_cu_enter_to_free(gbti_context *context, gbti_cu_scope *scope);
bool gbti_cu_context_was_destroyed(const gbti_context *base);

/* backend.c */
gbt_status gbti_cu_open_kernel_context(gbt_hub *hub, const gbt_device_info *device, gbti_context **out);
gbt_status gbti_cu_open_fallback_device(gbt_hub *hub, const gbti_device_choice *choice, gbti_context **out);

/* virtual_memory.c, all in the context */
/* These two set the mapping in `external`. The import leaves the handle open. */
gbt_status gbti_cu_virtual_allocate(const gbti_cu_context *context, uint64_t size,
                                    gbti_cu_external_memory *external);
gbt_status gbti_cu_virtual_import(const gbti_cu_context *context, gbti_os_handle handle, uint64_t size,
                                  gbti_cu_external_memory *external);
void gbti_cu_virtual_free(const gbti_cu_external_memory *external);
gbt_status gbti_cu_virtual_export(CUdeviceptr pointer, gbti_os_handle *exported);

/* counter_posix.c */
extern const gbti_private_device_ops gbti_cu_fallback_device_ops;
void gbti_cu_counter_close(gbti_context *context, gbti_cu_semaphore *semaphore);

/* idle.c */
void gbti_cu_probe_init(gbti_cu_probe *probe);
/* In the context. */
void gbti_cu_probe_prepare(gbti_cu_probe *probe);
void gbti_cu_probe_close(gbti_cu_context *context);
bool gbti_cu_context_is_idle(gbti_context *base, uint64_t patience_ns);

/* graph.c and cupti.c */
gbt_status gbti_cu_graph_read(gbti_context *context, void *graph, gbti_graph_contents *contents);
gbt_status gbti_cu_graph_launch(gbt_port *port, void *executable);
void gbti_cu_executable_destroy(gbti_context *context, void *executable);
gbt_status gbti_cu_graph_read_code(gbti_context *context, const gbti_graph_contents *contents,
                                   gbti_code_reader *read, void *user);

/* kernel.c */
/* In the context. The caller frees signature->offsets, also after a failure. */
gbt_status gbti_cu_read_signature(CUdevice device, CUfunction function, gbti_signature *signature);
extern const gbti_kernel_ops gbti_cu_kernel_ops;
extern const gbti_kernel_runtime_ops gbti_cu_kernel_runtime_ops;

/* nvdec.c */
extern const gbti_codec_ops gbti_cu_codec_ops;

/* memory.c */
gbt_status gbti_cu_allocate(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view);
gbt_status gbti_cu_import_memory(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view);
gbt_status gbti_cu_export_memory(gbti_view *view, gbti_handle *handle);
void gbti_cu_view_destroy(gbti_view *view);
bool gbti_cu_view_free_waits(const gbti_view *view);
void gbti_cu_view_abandon(gbt_port *port, gbti_view *view);
void gbti_cu_external_memory_destroy(gbti_context *context, void *external);
gbti_cu_view *gbti_cu_view_new(gbti_context *context);

/* keyed.c */
/* In the context. Leaves the handle open. */
gbt_status gbti_cu_mutex_import(gbti_os_handle handle, gbti_cu_view *view);
gbt_status gbti_cu_mutex_take(gbt_port *port, gbti_view *view, uint64_t key, uint32_t timeout_ms);
gbt_status gbti_cu_mutex_give(gbt_port *port, gbti_view *view, uint64_t key);

/* adopt.c */
gbt_status gbti_cu_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                gbti_view **view);
gbt_status gbti_cu_export_foreign(gbti_context *context, const gbti_foreign *foreign, gbti_os_handle *handle);

/* texture.c */
CUDA_ARRAY3D_DESCRIPTOR gbti_cu_describe_array(const gbti_spec *spec);
gbt_status gbti_cu_read_texture_limits(gbti_cu_context *context);
gbt_status gbti_cu_check_view(const gbti_context *context, const gbti_spec *spec,
                              const gbti_allocation *allocation, uint32_t kind);
/* These two in the context. */
gbt_status gbti_cu_levels(const gbti_cu_view *view, CUmipmappedArray *levels);
gbt_status gbti_cu_array(const gbti_cu_view *view, uint32_t level, CUarray *array);
/* These fill a gbt_cuda_part, and a CUtexObject of every level. */
gbti_view_reader gbti_cu_read_part, gbti_cu_read_texture;
void gbti_cu_free_images(gbti_cu_view *view, bool in_context);

/* port.c */
gbt_status gbti_cu_port_open(gbt_port *port, const void *desc);
void gbti_cu_port_close(gbt_port *port);
/* In the context. */
gbt_status gbti_cu_expect_no_capture(CUstream stream);
gbt_status gbti_cu_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns);
gbt_status gbti_cu_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                    void **semaphore);
void gbti_cu_semaphore_destroy(gbti_context *context, void *semaphore);
gbt_status gbti_cu_acquire(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_cu_release(gbt_port *port, const gbti_batch *batch);

/* transfer.c */
gbt_status gbti_cu_clear(gbt_port *port, gbti_view *view);
gbt_status gbti_cu_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy);
gbt_status gbti_cu_copy_view(gbt_port *port, gbti_view *to, gbti_view *from);
/* In the context. */
gbt_status gbti_cu_enqueue_view_copy(CUstream stream, const gbti_view *to, const gbti_view *from);
bool gbti_cu_can_copy_between(const gbti_context *from, const gbti_context *to);
gbt_status gbti_cu_staging_create(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging);
void gbti_cu_staging_destroy(gbti_context *context, gbti_staging *staging);
