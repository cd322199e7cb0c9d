/* Shared by the files of the OpenGL backend. It uses direct state access, so it binds almost nothing. */
#pragma once

#ifdef _WIN32
#include <windows.h>
#undef MemoryBarrier
#define GBTI_GL_IMPORTS(X)        \
    X(ImportMemoryWin32HandleEXT) \
    X(ImportSemaphoreWin32HandleEXT) X(AcquireKeyedMutexWin32EXT) X(ReleaseKeyedMutexWin32EXT)
#else
#define GBTI_GL_IMPORTS(X) X(ImportMemoryFdEXT) X(ImportSemaphoreFdEXT)
#endif

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include <gpubaton/opengl.h>

#include "backend/core_calls.h"
#include "core/base/conversion.h"

#define GBTI_GL_FUNCTIONS(X)                            \
    X(BindBuffer)                                       \
    X(BindBufferBase)                                   \
    X(BindBufferRange)                                  \
    X(BindImageTexture)                                 \
    X(BindSampler)                                      \
    X(BindTexture)                                      \
    X(BlitNamedFramebuffer)                             \
    X(CheckNamedFramebufferStatus)                      \
    X(ClearNamedBufferData)                             \
    X(ClearTexImage)                                    \
    X(ClientWaitSync)                                   \
    X(CopyImageSubData)                                 \
    X(CopyNamedBufferSubData)                           \
    X(CreateBuffers)                                    \
    X(CreateFramebuffers)                               \
    X(CreateShaderProgramv)                             \
    X(CreateTextures)                                   \
    X(DeleteBuffers)                                    \
    X(DeleteFramebuffers)                               \
    X(DeleteProgram)                                    \
    X(DeleteSamplers)                                   \
    X(DeleteSync)                                       \
    X(DeleteTextures)                                   \
    X(Disable)                                          \
    X(Disablei)                                         \
    X(DispatchCompute)                                  \
    X(Enable)                                           \
    X(Enablei)                                          \
    X(FenceSync)                                        \
    X(Flush)                                            \
    X(GenSamplers)                                      \
    X(GenTextures)                                      \
    X(GetError)                                         \
    X(GetInteger64i_v)                                  \
    X(GetInteger64v)                                    \
    X(GetIntegeri_v)                                    \
    X(GetIntegerv)                                      \
    X(GetInternalformativ)                              \
    X(GetNamedBufferParameteri64v)                      \
    X(GetNamedRenderbufferParameteriv)                  \
    X(GetObjectLabel)                                   \
    X(GetProgramInfoLog)                                \
    X(GetProgramiv)                                     \
    X(GetString)                                        \
    X(GetStringi)                                       \
    X(GetTexLevelParameteriv)                           \
    X(GetTextureLevelParameteriv)                       \
    X(GetTextureParameteriv)                            \
    X(GetTextureSubImage)                               \
    X(IsBuffer)                                         \
    X(IsEnabled)                                        \
    X(IsRenderbuffer)                                   \
    X(IsSampler)                                        \
    X(IsTexture)                                        \
    X(MapNamedBufferRange)                              \
    X(MemoryBarrier)                                    \
    X(NamedBufferStorage)                               \
    X(NamedBufferSubData)                               \
    X(NamedFramebufferDrawBuffer)                       \
    X(NamedFramebufferReadBuffer)                       \
    X(NamedFramebufferRenderbuffer)                     \
    X(NamedFramebufferTexture)                          \
    X(NamedFramebufferTextureLayer)                     \
    X(ObjectLabel)                                      \
    X(PixelStorei)                                      \
    X(PopDebugGroup)                                    \
    X(PushDebugGroup)                                   \
    X(ProgramUniform1i)                                 \
    X(SamplerParameteri)                                \
    X(TextureParameteri)                                \
    X(TextureStorage1D)                                 \
    X(TextureStorage2D)                                 \
    X(TextureStorage2DMultisample)                      \
    X(TextureStorage3D)                                 \
    X(TextureSubImage1D)                                \
    X(TextureSubImage2D)                                \
    X(TextureSubImage3D)                                \
    X(TextureView)                                      \
    X(UseProgram)                                       \
    /* GL_EXT_memory_object */                          \
    X(CreateMemoryObjectsEXT)                           \
    X(DeleteMemoryObjectsEXT)                           \
    X(GetUnsignedBytei_vEXT)                            \
    X(GetUnsignedBytevEXT)                              \
    X(MemoryObjectParameterivEXT)                       \
    X(NamedBufferStorageMemEXT)                         \
    X(TextureStorageMem1DEXT)                           \
    X(TextureStorageMem2DEXT)                           \
    X(TextureStorageMem3DEXT)                           \
    /* GL_EXT_semaphore and GL_NV_timeline_semaphore */ \
    X(CreateSemaphoresNV)                               \
    X(DeleteSemaphoresEXT)                              \
    X(GenSemaphoresEXT)                                 \
    GBTI_GL_IMPORTS(X)                                  \
    X(SemaphoreParameterivNV)                           \
    X(SemaphoreParameterui64vEXT)                       \
    X(SignalSemaphoreEXT)                               \
    X(WaitSemaphoreEXT)

#define GBTI_GL_DECLARE(name) __typeof__(&gl##name) name; /* NOLINT(bugprone-macro-parentheses) */
typedef struct gbti_gl_functions {
    GBTI_GL_FUNCTIONS(GBTI_GL_DECLARE)
} gbti_gl_functions;

#define GBTI_GL_BGRA8 0x93A1        /* GL_BGRA8_EXT, which only the headers of OpenGL ES have */
#define GBTI_GL_IMAGE_UNIT 2        /* as the shaders declare it */
#define GBTI_GL_LABEL " (gpubaton)" /* This ends the label of each object that the library makes. */

/* EGL, GLX or WGL. */
typedef struct gbti_gl_system {
    void *(*current_context)(void);
    gbti_function (*find)(const char *name);
} gbti_gl_system;

typedef struct gbti_gl_context {
    gbti_context base;
    gbti_gl_functions gl;
    gbti_gl_system system;
    void *handle;
    void *display; /* the EGLDisplay or HDC of a context that the library made */
    GLint largest_texture, largest_volume, largest_cube, most_layers;
    bool imports_linear;
    bool ignores_image_usage;    /* an image's layout does not depend on how Vulkan made it */
    bool ignores_vertex_offsets; /* of a buffer in imported memory */
    bool stores_bgra;
    /* EGL gives a destroyed context's handle to the next context. So a sampler with a unique label marks the
     * caller's context, and a context that has the handle but lacks the marker is a new one. */
    GLuint marker;
    char marker_label[40];
    uint32_t unpushed_groups;
    bool computes; /* The driver offers compute shaders and storage buffers. */
    GLint64 largest_binding;
    GLuint depth_program;       /* Each of these is made when it is first needed. */
    GLuint integer_programs[2]; /* for unsigned and for signed samples */
    GLuint converters[GBTI_CONVERSION_SHADERS * GBTI_VARIANTS];
    GLuint constants, band;
    GLsync probe;          /* behind the work that was queued when the context was last found busy */
    uint32_t busy_answers; /* in a row */
} gbti_gl_context;

/* How a texture whose memory has blue first is stored. */
typedef enum gbti_gl_order {
    GBTI_GL_AS_IT_IS,  /* any other format too */
    GBTI_GL_BGRA,      /* the driver has such storage */
    GBTI_GL_REORDERED, /* as RGBA, in OpenGL's own memory, which only pixel transfers reach */
    GBTI_GL_SWIZZLED   /* as if it were RGBA, which only a sampler puts right */
} gbti_gl_order;

typedef struct gbti_gl_view {
    gbti_view base;
    GLuint memory; /* unless it is external memory */
    GLuint buffer;
    GLuint texture; /* or renderbuffer */
    GLenum target;
    gbti_gl_order order;
    bool borrowed; /* the object is the caller's */
    bool is_imported;
    bool is_mutable;
    bool is_keyed; /* `memory` has a keyed mutex */
    GLuint bounce; /* a buffer, through which a mutable texture is copied */
    GLuint *parts;
    GLuint *integer_views; /* one for each level, as an array of its layers */
    /* These serve a widened object. With no framebuffers, it is copied through `bounce`. */
    GLuint framebuffers[2]; /* of the object, and of what it is blitted to */
    GLuint layer_copy;      /* one layer of depth with one sample, or of integers with all theirs */
    bool is_multisampled, is_depth;
} gbti_gl_view;

static inline gbti_gl_context *gbti_gl_context_of(gbti_context *context) {
    return (gbti_gl_context *)context;
}

/* The core keeps semaphores and external memory as pointers. */
static inline GLuint gbti_gl_name_of(const void *pointer) {
    return (GLuint)(uintptr_t)pointer;
}

static inline void *gbti_gl_pointer_of(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* window_system_egl.c or window_system_wgl.c */
/* Sets the context's system and handle to those that are current. */
gbt_status gbti_gl_find_current(gbti_gl_context *context);
gbt_status gbti_gl_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count);
gbt_status gbti_gl_make_context(gbti_gl_context *context, const gbti_device_choice *choice);
gbt_status gbti_gl_bind_made(gbti_gl_context *context, bool current);
void gbti_gl_unmake_context(gbti_gl_context *context);
/* The thread's current context, to put back if a made one has to go again. */
typedef struct gbti_gl_binding {
    void *display, *draw, *read, *context;
} gbti_gl_binding;
gbti_gl_binding gbti_gl_binding_save(void);
void gbti_gl_binding_restore(const gbti_gl_binding *binding);

/* context.c */
/* Loads the functions of a current context, and fills in what the core needs to know of it. */
gbt_status gbti_gl_state_capabilities(gbti_gl_context *context);
gbt_status gbti_gl_marker_create(gbti_gl_context *context);
void gbti_gl_marker_destroy(gbti_gl_context *context);
bool gbti_gl_context_was_destroyed(const gbti_context *base);
/* Around calls that may fail. Hand-offs are never checked: glGetError can stall a threaded driver. */
void gbti_gl_clear_errors(gbti_gl_context *context);
gbt_status gbti_gl_check(gbti_gl_context *context, const char *call);
const char *gbti_gl_error_name(GLenum error);

/* compute.c */
/* The caller's state that a dispatch changes. */
typedef struct gbti_gl_compute_state {
    GLint program, generic_buffer, buffers[3], image[6];
    GLint64 starts[3], sizes[3];
} gbti_gl_compute_state;
/* The text is the shader's, but for its #version. */
gbt_status gbti_gl_program_create(gbti_gl_context *context, const char *first, const char *rest,
                                  GLuint *program);
/* Checks that the program in use could be put back. */
gbt_status gbti_gl_expect_free_to_compute(const gbti_gl_functions *gl);
void gbti_gl_compute_begin(const gbti_gl_functions *gl, GLuint program, gbti_gl_compute_state *saved);
void gbti_gl_compute_end(const gbti_gl_functions *gl, const gbti_gl_compute_state *saved);

/* debug.c */
extern const gbti_debug_ops gbti_gl_debug_ops;
bool gbti_gl_is_own_object(const gbti_gl_functions *gl, GLenum type, GLuint name);

/* convert.c */
extern const gbti_conversion_ops gbti_gl_conversion_ops;
void gbti_gl_converter_free(gbti_gl_context *context);

/* widen.c */
/* Makes the program that reads depth, which also shows that the driver's compute shaders work. */
gbt_status gbti_gl_expect_compute(gbti_gl_context *context);
/* `depth_format` is the object's sized format, or 0 for colour. */
gbt_status gbti_gl_widening_create(gbti_gl_view *view, const gbti_spec *spec, GLenum depth_format);
/* Copies a widened object to its twin, or back. */
void gbti_gl_widen(gbti_gl_view *view, bool to_object);

/* formats.c */
/* The queries of an object's format. */
typedef struct gbti_gl_format {
    GLenum name;
    GLint bits[4], depth_bits, stencil_bits;
} gbti_gl_format;
/* Gives the format that the object has or, if *is_widened is set, the one that holds all its values. */
gbt_status gbti_gl_choose_format(const gbti_gl_functions *gl, const gbti_gl_format *own, gbt_format *id,
                                 bool *is_widened);
/* Gives 0 for a format with no depth. */
GLenum gbti_gl_sized_depth_format(const gbti_gl_format *own);

/* adopt.c */
bool gbti_gl_has_changed(const gbti_view *view);
/* A persistent mapping does not count. */
gbt_status gbti_gl_expect_unmapped(const gbti_gl_functions *gl, GLuint buffer);
gbt_status gbti_gl_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                gbti_view **view);

/* texture.c */
GLenum gbti_gl_target(gbt_shape shape);
gbt_status gbti_gl_check_texture(const gbti_gl_context *context, const gbti_spec *spec,
                                 const gbti_allocation *allocation, bool imported);
/* With storage of its own if `memory` is 0. */
gbt_status gbti_gl_create_texture(gbti_gl_context *context, const gbti_spec *spec, GLuint memory,
                                  uint64_t offset, gbti_gl_view *view);
gbti_view_reader gbti_gl_read_name;

/* memory.c */
gbt_status gbti_gl_check_view(const gbti_context *base, const gbti_spec *spec,
                              const gbti_allocation *allocation, uint32_t kind);
void gbti_gl_external_memory_destroy(gbti_context *base, void *external);
gbt_status gbti_gl_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view);
gbt_status gbti_gl_export_memory(gbti_view *view, gbti_handle *handle);
gbt_status gbti_gl_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view);
void gbti_gl_view_destroy(gbti_view *view);

/* idle.c */
bool gbti_gl_view_free_waits(const gbti_view *view);
bool gbti_gl_context_is_idle(gbti_context *base, uint64_t patience_ns);
void gbti_gl_probe_destroy(gbti_gl_context *context);

/* keyed.c */
gbt_status gbti_gl_mutex_take(gbt_port *port, gbti_view *view, uint64_t key, uint32_t timeout_ms);
gbt_status gbti_gl_mutex_give(gbt_port *port, gbti_view *view, uint64_t key);

/* port.c */
gbt_status gbti_gl_port_open(gbt_port *port, const void *desc);
void gbti_gl_port_close(gbt_port *port);
gbt_status gbti_gl_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns);
gbt_status gbti_gl_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle, void **semaphore);
void gbti_gl_semaphore_destroy(gbti_context *base, void *semaphore);
gbt_status gbti_gl_acquire(gbt_port *port, const gbti_batch *batch);
gbt_status gbti_gl_release(gbt_port *port, const gbti_batch *batch);

/* transfer.c */
gbt_status gbti_gl_clear(gbt_port *port, gbti_view *view);
gbt_status gbti_gl_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy);
/* An error that the caller's object may have caused does not make the port lost. */
gbt_status gbti_gl_check_copy(gbti_gl_context *context, bool of_callers_object);
/* Between a box of the view and an OpenGL buffer; the copy's staging is not used. */
void gbti_gl_copy_texels(const gbti_gl_functions *gl, const gbti_gl_view *view, const gbti_copy *copy,
                         GLuint buffer);
void gbti_gl_copy_view(const gbti_gl_functions *gl, gbti_view *to, gbti_view *from);
gbt_status gbti_gl_staging_create(gbti_context *base, void *pages, uint64_t size, gbti_staging **staging);
void gbti_gl_staging_destroy(gbti_context *base, gbti_staging *staging);
