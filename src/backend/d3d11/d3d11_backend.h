/* Shared by the files of the Direct3D 11 backend. */
#pragma once

#include "backend/directx/directx.h"

#include <gpubaton/d3d11.h>

#define GBTI_D11(call, interface, ...) gbti_dx_check(GBT_API_D3D11, interface##_##call(__VA_ARGS__), #call)
#define GBTI_D11_ASK(call, interface, ...) \
    gbti_dx_check_memory(GBT_API_D3D11, interface##_##call(__VA_ARGS__), #call)

/* The context makes each of these when a redraw first needs it. */
typedef struct gbti_d11_pipeline {
    ID3D11DeviceContext1 *immediate;
    ID3DDeviceContextState *state;
    ID3D11VertexShader *triangle;
    ID3D11PixelShader *copies[2]; /* The second reads a multisampled texture. */
} gbti_d11_pipeline;

typedef struct gbti_d11_redraw gbti_d11_redraw;

/* A device and its immediate context, which all its ports are. */
typedef struct gbti_d11_context {
    gbti_context base;
    ID3D11Device *device;
    ID3D11DeviceContext *immediate;
    ID3D11Multithread *protection;
    /* Each is NULL where Direct3D is too old for it. */
    ID3D11Device1 *device_1;
    ID3D11Device5 *device_5;
    ID3D11DeviceContext4 *immediate_4;
    ID3DUserDefinedAnnotation *annotation;
    gbti_d11_pipeline pipeline;
    bool is_protected; /* this context counts among those that keep it on */
} gbti_d11_context;

typedef struct gbti_d11_view {
    gbti_view base;
    ID3D11Resource *object;
    IDXGIKeyedMutex *mutex;
    bool is_multisampled;
    bool is_redrawn;         /* The copy to its twin is a draw. */
    gbti_d11_redraw *redraw; /* The adoption's own acquire makes this. */
    uint64_t undo_key;       /* The mutex was last taken with this key. */
    bool is_constant;        /* such a buffer is written only whole */
    gbti_os_handle handle;   /* once it is exported, since Direct3D 11 makes only one */
} gbti_d11_view;

/* A staging resource of Direct3D's, and the copy that is on its way through it. */
typedef struct gbti_d11_download {
    struct gbti_d11_download *next;
    ID3D11Resource *object;
    uint64_t buffer_size; /* if it is a buffer, and so is kept */
    gbti_copy pending;    /* if it has staging memory */
    uint32_t texel_size;
    bool is_volume;
    uint64_t busy_until;
} gbti_d11_download;

typedef struct gbti_d11_port {
    gbti_mutex lock; /* for all of this */
    uint64_t released, reached;
    /* With no fence, an event is queued only when somebody asks. */
    ID3D11Query *event;
    uint64_t event_value; /* 0 unless it is in flight */
    gbti_d11_download *downloads;
} gbti_d11_port;

static inline gbti_d11_context *gbti_d11_context_of(gbti_context *context) {
    return (gbti_d11_context *)context;
}

/* ---- adopt.c ---- */

uint64_t gbti_d11_object_of(const gbti_view *view);
gbt_status gbti_d11_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                 gbti_view **view);
gbt_status gbti_d11_export_foreign(gbti_context *context, const gbti_foreign *foreign,
                                   gbti_os_handle *handle);

/* ---- memory.c ---- */

/* For D3D11_USAGE_STAGING, only the spec's format, shape and extent count. */
gbt_status gbti_d11_create(const gbti_d11_context *context, const gbti_spec *spec, D3D11_USAGE usage,
                           bool is_keyed, ID3D11Resource **object);
/* Takes over the reference, whatever the outcome. */
gbt_status gbti_d11_view_of(gbti_context *context, ID3D11Resource *object, gbti_view **view);
gbt_status gbti_d11_check_format(const gbti_format *format);
bool gbti_d11_was_exported(ID3D11Resource *object);
gbt_status gbti_d11_export(ID3D11Resource *object, gbti_os_memory kind, gbti_os_handle *handle);
gbt_status gbti_d11_check_view(const gbti_context *base, const gbti_spec *spec,
                               const gbti_allocation *allocation, uint32_t kind);
gbt_status gbti_d11_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                             gbti_view **view);
gbt_status gbti_d11_export_memory(gbti_view *view, gbti_handle *handle);
gbt_status gbti_d11_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                  const gbti_handle *handle, gbti_view **view);
void gbti_d11_view_destroy(gbti_view *view);

/* ---- port.c ---- */

gbt_status gbti_d11_port_open(gbt_port *port, const void *desc);
void gbti_d11_port_close(gbt_port *port);
gbt_status gbti_d11_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns);
gbt_status gbti_d11_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle,
                                     void **semaphore);
void gbti_d11_semaphore_destroy(gbti_context *base, void *semaphore);
gbt_status gbti_d11_mutex_take(gbt_port *port, gbti_view *view, uint64_t key, uint32_t timeout_ms);
gbt_status gbti_d11_mutex_give(gbt_port *port, gbti_view *view, uint64_t key);
gbt_status gbti_d11_acquire(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_d11_release(gbt_port *port, const gbti_batch *batch);

/* ---- redraw.c ---- */

/* structure_lock must be held. */
gbt_status gbti_d11_pipeline_make(gbti_d11_context *context, bool is_multisampled);
/* The view has its twin. After a failure, the view may only be destroyed. */
gbt_status gbti_d11_redraw_prepare(gbti_d11_view *view);
void gbti_d11_redraw_run(const gbti_d11_view *view, bool to_twin);
void gbti_d11_redraw_free(gbti_d11_redraw *redraw);
void gbti_d11_pipeline_free(gbti_d11_pipeline *pipeline);

/* ---- transfer.c ---- */

/* A predicate that the caller has set would skip the library's copies too. */
typedef struct gbti_d11_predication {
    ID3D11Predicate *predicate;
    BOOL value;
} gbti_d11_predication;

gbti_d11_predication gbti_d11_suspend_predication(ID3D11DeviceContext *immediate);
void gbti_d11_resume_predication(ID3D11DeviceContext *immediate, gbti_d11_predication before);

gbt_status gbti_d11_clear(gbt_port *port, gbti_view *view);
gbt_status gbti_d11_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy);
/* Under the port's lock. Ends the pending copies up to what it has reached. */
gbt_status gbti_d11_end_downloads(const gbt_port *port);
void gbti_d11_downloads_free(gbti_d11_port *own);
