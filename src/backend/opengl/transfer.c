/* Clears, and copies to and from a mapped buffer. */
#include "opengl_backend.h"

#include <stdlib.h>

typedef struct gl_staging {
    gbti_staging base;
    GLuint buffer;
} gl_staging;

enum {
    STORE_SETTINGS = 7
};

/* The state that a pixel transfer in one direction obeys; the last setting is the alignment. */
typedef struct pixel_state {
    GLenum target;
    GLenum binding;
    GLenum settings[STORE_SETTINGS];
} pixel_state;

static const pixel_state packing = {GL_PIXEL_PACK_BUFFER,
                                    GL_PIXEL_PACK_BUFFER_BINDING,
                                    {GL_PACK_SWAP_BYTES, GL_PACK_ROW_LENGTH, GL_PACK_IMAGE_HEIGHT,
                                     GL_PACK_SKIP_PIXELS, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_IMAGES,
                                     GL_PACK_ALIGNMENT}};
static const pixel_state unpacking = {GL_PIXEL_UNPACK_BUFFER,
                                      GL_PIXEL_UNPACK_BUFFER_BINDING,
                                      {GL_UNPACK_SWAP_BYTES, GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT,
                                       GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_IMAGES,
                                       GL_UNPACK_ALIGNMENT}};

gbt_status gbti_gl_clear(gbt_port *port, gbti_view *view) {
    gbti_gl_context *context = gbti_gl_context_of(port->context);
    const gbti_gl_view *own = (const gbti_gl_view *)view;
    if (own->buffer)
        context->gl.ClearNamedBufferData(own->buffer, GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, NULL);
    else
        context->gl.ClearTexImage(own->texture, 0, view->spec->format->gl_layout, view->spec->format->gl_type,
                                  NULL);
    return gbti_gl_check(context, own->buffer ? "glClearNamedBufferData" : "glClearTexImage");
}

static void copy_texels(const gbti_gl_functions *gl, const gbti_gl_view *view, const gbti_copy *copy) {
    const pixel_state *state = copy->to_staging ? &packing : &unpacking;
    GLint bound, saved[STORE_SETTINGS];
    gl->GetIntegerv(state->binding, &bound);
    gl->BindBuffer(state->target, ((const gl_staging *)copy->staging)->buffer);
    for (size_t i = 0; i < STORE_SETTINGS; i++) {
        gl->GetIntegerv(state->settings[i], &saved[i]);
        gl->PixelStorei(state->settings[i], i == STORE_SETTINGS - 1);
    }

    const gbti_format *format = view->base.spec->format;
    void *offset = (void *)(uintptr_t)copy->staging_offset; /* NOLINT(performance-no-int-to-ptr) */
    GLint x = (GLint)copy->x, y = (GLint)copy->y;
    GLsizei width = (GLsizei)copy->width, height = (GLsizei)copy->height;
    if (copy->to_staging)
        gl->GetTextureSubImage(view->texture, 0, x, y, 0, width, height, 1, format->gl_layout,
                               format->gl_type, (GLsizei)copy->staging->size, offset);
    else
        gl->TextureSubImage2D(view->texture, 0, x, y, width, height, format->gl_layout, format->gl_type,
                              offset);

    for (size_t i = 0; i < STORE_SETTINGS; i++)
        gl->PixelStorei(state->settings[i], saved[i]);
    gl->BindBuffer(state->target, (GLuint)bound);
}

gbt_status gbti_gl_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    gbti_gl_context *context = gbti_gl_context_of(port->context);
    const gbti_gl_functions *gl = &context->gl;
    if (port->is_worker) /* an asynchronous read must not stall */
        gbti_gl_clear_errors(context);
    const gbti_gl_view *own = (const gbti_gl_view *)view;
    GLuint staging = ((const gl_staging *)copy->staging)->buffer;
    GLintptr offset = (GLintptr)copy->offset, staging_offset = (GLintptr)copy->staging_offset;
    gl->MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT);
    if (own->texture)
        copy_texels(gl, own, copy);
    else if (copy->to_staging)
        gl->CopyNamedBufferSubData(own->buffer, staging, offset, staging_offset, (GLsizeiptr)copy->size);
    else
        gl->CopyNamedBufferSubData(staging, own->buffer, staging_offset, offset, (GLsizeiptr)copy->size);
    return port->is_worker ? gbti_gl_check(context, "a copy") : GBT_OK;
}

gbt_status gbti_gl_staging_create(gbti_context *base, uint64_t size, gbti_staging **staging) {
    const GLbitfield mapping =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    gbti_gl_context *context = gbti_gl_context_of(base);
    gl_staging *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    gbti_gl_clear_errors(context);
    context->gl.CreateBuffers(1, &made->buffer);
    context->gl.NamedBufferStorage(made->buffer, (GLsizeiptr)size, NULL, mapping | GL_CLIENT_STORAGE_BIT);
    made->base =
        (gbti_staging){context->gl.MapNamedBufferRange(made->buffer, 0, (GLsizeiptr)size, mapping), size};
    gbt_status status = gbti_gl_check(context, "glNamedBufferStorage");
    if (status == GBT_OK)
        *staging = &made->base;
    else
        gbti_gl_staging_destroy(base, &made->base);
    return status;
}

void gbti_gl_staging_destroy(gbti_context *base, gbti_staging *staging) {
    gl_staging *own = (gl_staging *)staging;
    if (!base->gone)
        gbti_gl_context_of(base)->gl.DeleteBuffers(1, &own->buffer);
    free(own);
}
