/* An OpenGL port: ordered by shared semaphores where there are any. With no timeline, a fence watches it. */
#include "opengl_backend.h"

#include <stdlib.h>

/* A fence is made only when somebody asks, so a release on a registered route costs none. */
typedef struct gl_port {
    uint64_t released;
    uint64_t reached;
    GLsync fence;
    uint64_t fence_value;
} gl_port;

gbt_status gbti_gl_port_open(gbt_port *port, const void *desc) {
    (void)desc;
    port->observer = port->semaphore ? GBTI_OBSERVE_TIMELINE : GBTI_OBSERVE_OWN_THREAD;
    port->native = calloc(1, sizeof(gl_port));
    return port->native ? GBT_OK : GBTI_NO_MEMORY();
}

void gbti_gl_port_close(gbt_port *port) {
    gl_port *own = port->native;
    if (own->fence && !port->context->gone)
        gbti_gl_context_of(port->context)->gl.DeleteSync(own->fence);
    free(own);
}

gbt_status gbti_gl_port_wait(gbt_port *port, uint64_t value, uint64_t timeout_ns) {
    gbti_gl_context *context = gbti_gl_context_of(port->context);
    gl_port *own = port->native;
    for (uint64_t start = gbti_now_ns(); own->reached < value;) {
        if (!own->fence) {
            own->fence = context->gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
            own->fence_value = own->released;
        }
        uint64_t spent = gbti_now_ns() - start;
        GLenum result = context->gl.ClientWaitSync(own->fence, GL_SYNC_FLUSH_COMMANDS_BIT,
                                                   spent < timeout_ns ? timeout_ns - spent : 0);
        if (result == GL_TIMEOUT_EXPIRED)
            return GBT_ERROR_TIMEOUT;
        if (result == GL_WAIT_FAILED)
            return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, GBT_API_OPENGL, result, "glClientWaitSync failed");
        context->gl.DeleteSync(own->fence);
        own->fence = NULL;
        own->reached = own->fence_value;
    }
    return GBT_OK;
}

static gbt_status import_handle(gbti_gl_context *context, GLuint semaphore, gbti_os_handle handle) {
#ifdef _WIN32
    GLenum type = gbti_private_api_of(context->base.hub)->has_d3d12_handles ? GL_HANDLE_TYPE_D3D12_FENCE_EXT
                  : gbti_os_handle_is_kmt(handle) ? GL_HANDLE_TYPE_OPAQUE_WIN32_KMT_EXT
                                                  : GL_HANDLE_TYPE_OPAQUE_WIN32_EXT;
    context->gl.ImportSemaphoreWin32HandleEXT(semaphore, type, gbti_os_handle_native(handle));
    return gbti_gl_check(context, "glImportSemaphoreWin32HandleEXT");
#else
    context->gl.ImportSemaphoreFdEXT(semaphore, GL_HANDLE_TYPE_OPAQUE_FD_EXT, handle);
    return gbti_gl_check(context, "glImportSemaphoreFdEXT");
#endif
}

/* A Direct3D fence is a timeline by its handle's type, and takes its value by the same number. */
_Static_assert(GL_D3D12_FENCE_VALUE_EXT == GL_TIMELINE_SEMAPHORE_VALUE_NV, "one parameter serves both");

gbt_status gbti_gl_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle,
                                    void **semaphore) {
    gbti_gl_context *context = gbti_gl_context_of(base);
    const GLint timeline = GL_SEMAPHORE_TYPE_TIMELINE_NV;
    GLuint name = 0;
    gbti_gl_clear_errors(context);
    bool is_plain = binary || gbti_private_api_of(base->hub)->has_d3d12_handles;
    if (is_plain) {
        context->gl.GenSemaphoresEXT(1, &name);
    } else {
        context->gl.CreateSemaphoresNV(1, &name);
        context->gl.SemaphoreParameterivNV(name, GL_SEMAPHORE_TYPE_NV, &timeline);
    }
    gbt_status status = gbti_gl_check(context, is_plain ? "glGenSemaphoresEXT" : "glCreateSemaphoresNV");
    if (status == GBT_OK)
        status = import_handle(context, name, handle);
    if (status == GBT_OK) {
        gbti_os_handle_imported(handle);
        *semaphore = gbti_gl_pointer_of(name);
    } else {
        gbti_os_handle_close(handle);
        context->gl.DeleteSemaphoresEXT(1, &name);
    }
    return status;
}

void gbti_gl_semaphore_destroy(gbti_context *base, void *semaphore) {
    GLuint name = gbti_gl_name_of(semaphore);
    if (!base->gone)
        gbti_gl_context_of(base)->gl.DeleteSemaphoresEXT(1, &name);
}

/* The objects that a wait or signal is about, in the port's scratch memory. */
typedef struct objects {
    GLuint *buffers;
    GLuint *textures;
    GLenum *layouts;
    GLuint buffer_count;
    GLuint texture_count;
} objects;

static gbt_status list_objects(gbt_port *port, const gbti_batch *batch, objects *list) {
    size_t count = (size_t)batch->claim_count * GBTI_MAX_PLANES;
    GLuint *names = gbti_scratch_reserve(&port->scratch, 3 * count * sizeof *names);
    if (!names)
        return GBT_ERROR_OUT_OF_MEMORY;
    *list = (objects){.buffers = names, .textures = names + count, .layouts = names + 2 * count};
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        for (const gbti_view *plane = batch->claims[i].view; plane; plane = plane->next_plane) {
            const gbti_gl_view *view = (const gbti_gl_view *)(plane->twin ? plane->twin : plane);
            if (view->borrowed) /* it has no external memory */
                continue;
            if (view->buffer) {
                list->buffers[list->buffer_count++] = view->buffer;
            } else {
                list->layouts[list->texture_count] = GL_LAYOUT_GENERAL_EXT;
                list->textures[list->texture_count++] = view->texture;
            }
        }
    }
    return GBT_OK;
}

static bool copies_out(const gbti_claim *claim) {
    return claim->view->twin && claim->access != GBT_READ && !claim->is_lost;
}

/* OpenGL would skip the copy of a mapped buffer, and the other ports would read old data. */
static gbt_status check_copies(const gbti_gl_functions *gl, const gbti_batch *batch, bool acquiring) {
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++) {
        GLuint buffer = ((const gbti_gl_view *)claim->view)->buffer;
        if (buffer && (acquiring ? claim->copy_in : copies_out(claim)))
            GBTI_TRY(gbti_gl_expect_unmapped(gl, buffer));
        if (((const gbti_gl_view *)claim->view)->layer_copy && !acquiring && copies_out(claim))
            GBTI_TRY(gbti_gl_expect_free_to_compute(gl));
    }
    return GBT_OK;
}

static gbt_status check_writes(const gbti_batch *batch) {
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (claim->access != GBT_READ && ((const gbti_gl_view *)claim->view)->order == GBTI_GL_SWIZZLED)
            return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                             "OpenGL can only sample this %s texture, as a write would swap red and blue; "
                             "use an rgba8 format",
                             claim->view->spec->format->name);
    return GBT_OK;
}

static void copy_twin(const gbti_gl_functions *gl, gbti_view *view, bool to_object) {
    if (view->is_widened)
        gbti_gl_widen((gbti_gl_view *)view, to_object);
    else
        gbti_gl_copy_view(gl, to_object ? view : view->twin, to_object ? view->twin : view);
}

gbt_status gbti_gl_acquire(gbt_port *port, const gbti_batch *batch) {
    const gbti_gl_functions *gl = &gbti_gl_context_of(port->context)->gl;
    objects list;
    GBTI_TRY(list_objects(port, batch, &list));
    GBTI_TRY(check_copies(gl, batch, true));
    if (!port->is_internal)
        GBTI_TRY(check_writes(batch));
    for (uint32_t i = 0; i < batch->wait_count; i++) {
        GLuint semaphore = gbti_gl_name_of(batch->waits[i].semaphore);
        if (!batch->waits[i].binary)
            gl->SemaphoreParameterui64vEXT(semaphore, GL_TIMELINE_SEMAPHORE_VALUE_NV, &batch->waits[i].value);
        /* The driver's wait makes all memory visible, not only the listed objects. So the core waits for a
         * value once, even if a later acquire takes other objects. `gpubaton verify` checks this with
         * buffers-20 and textures-20. */
        gl->WaitSemaphoreEXT(semaphore, list.buffer_count, list.buffers, list.texture_count, list.textures,
                             list.layouts);
    }
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (claim->copy_in)
            copy_twin(gl, claim->view, true);
    return GBT_OK;
}

/* A binary semaphore takes the value 0. */
static void signal_for(const gbti_gl_functions *gl, GLuint semaphore, uint64_t value, const objects *list) {
    if (value)
        gl->SemaphoreParameterui64vEXT(semaphore, GL_TIMELINE_SEMAPHORE_VALUE_NV, &value);
    gl->SignalSemaphoreEXT(semaphore, list->buffer_count, list->buffers, list->texture_count, list->textures,
                           list->layouts);
}

gbt_status gbti_gl_release(gbt_port *port, const gbti_batch *batch) {
    const gbti_gl_functions *gl = &gbti_gl_context_of(port->context)->gl;
    objects list;
    GBTI_TRY(list_objects(port, batch, &list));
    GBTI_TRY(check_copies(gl, batch, false));
    /* Shader stores are not ordered against anything without it. */
    bool wrote = false;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        wrote |= batch->claims[i].access != GBT_READ;
    if (wrote)
        gl->MemoryBarrier(GL_ALL_BARRIER_BITS);
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++)
        if (copies_out(claim))
            copy_twin(gl, claim->view, false);
    if (batch->claim_count && batch->claims->first_use && batch->claims->view->twin) /* its adoption */
        GBTI_TRY(gbti_gl_check_copy(gbti_gl_context_of(port->context), true));

    GBTI_TRY(gbti_keyed_give(port, batch));

    ((gl_port *)port->native)->released = batch->value;
    for (uint32_t i = 0; i < batch->signal_count; i++)
        signal_for(gl, gbti_gl_name_of(batch->signals[i].semaphore), batch->signals[i].value, &list);
    if (port->semaphore)
        signal_for(gl, gbti_gl_name_of(port->semaphore), batch->value, &list);
    if (port->semaphore || batch->signal_count)
        gl->Flush();
    return GBT_OK;
}
