/* OpenGL buffers and textures, on imported memory or on their own. */
#include "opengl_backend.h"

#include <stdlib.h>

/* Gives the view its object, with storage in view->memory if it has one. */
static gbt_status create_object(gbti_gl_context *context, const gbti_spec *spec, gbti_gl_view *view) {
    const gbti_gl_functions *gl = &context->gl;
    if (spec->kind == GBT_KIND_BUFFER) {
        gl->CreateBuffers(1, &view->buffer);
        if (view->memory)
            gl->NamedBufferStorageMemEXT(view->buffer, (GLsizeiptr)spec->padded_size, view->memory, 0);
        else
            gl->NamedBufferStorage(view->buffer, (GLsizeiptr)spec->padded_size, NULL, GL_DYNAMIC_STORAGE_BIT);
        return gbti_gl_check(context, view->memory ? "glNamedBufferStorageMemEXT" : "glNamedBufferStorage");
    }

    GLsizei width = (GLsizei)spec->width, height = (GLsizei)spec->height;
    if (width > context->largest_texture || height > context->largest_texture)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest OpenGL texture on %s is %dx%d",
                         context->base.device.name, context->largest_texture, context->largest_texture);
    gl->CreateTextures(GL_TEXTURE_2D, 1, &view->texture);
    if (view->memory) {
        gl->TextureParameteri(view->texture, GL_TEXTURE_TILING_EXT, GL_OPTIMAL_TILING_EXT);
        gl->TextureStorageMem2DEXT(view->texture, 1, spec->format->gl_storage, width, height, view->memory,
                                   0);
    } else {
        gl->TextureStorage2D(view->texture, 1, spec->format->gl_storage, width, height);
    }
    gl->TextureParameteri(view->texture, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    gl->TextureParameteri(view->texture, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    gl->TextureParameteri(view->texture, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    return gbti_gl_check(context, view->memory ? "glTextureStorageMem2DEXT" : "glTextureStorage2D");
}

static gbt_status import_opaque(gbti_gl_context *context, const gbti_allocation *allocation,
                                gbti_os_handle handle, gbti_gl_view *view) {
    const gbti_gl_functions *gl = &context->gl;
    GLint dedicated = allocation->dedicated;
    gl->CreateMemoryObjectsEXT(1, &view->memory);
    gl->MemoryObjectParameterivEXT(view->memory, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
    /* Checked apart, so that an earlier error is not taken for a failed import, which leaves the fd ours. */
    GBTI_TRY(gbti_gl_check(context, "glCreateMemoryObjectsEXT"));
    gl->ImportMemoryFdEXT(view->memory, allocation->size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, handle);
    return gbti_gl_check(context, "glImportMemoryFdEXT");
}

/* `handle` is NULL for storage of OpenGL's own. */
static gbt_status make_view(gbti_context *base, const gbti_spec *spec, const gbti_allocation *allocation,
                            const gbti_handle *handle, gbti_view **view) {
    gbti_gl_context *context = gbti_gl_context_of(base);
    gbti_gl_view *made = calloc(1, sizeof *made);
    gbt_status status = made ? GBT_OK : GBTI_NO_MEMORY();
    gbti_gl_clear_errors(context);
    if (status == GBT_OK && handle)
        status = import_opaque(context, allocation, handle->os, made);
    if (status != GBT_OK && handle)
        gbti_os_handle_close(handle->os);
    if (!made)
        return status;
    made->base.context = base;
    if (status == GBT_OK)
        status = create_object(context, spec, made);
    if (status == GBT_OK)
        *view = &made->base;
    else
        gbti_gl_view_destroy(&made->base);
    return status;
}

gbt_status gbti_gl_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view) {
    allocation->size = spec->padded_size;
    return make_view(base, spec, allocation, NULL, view);
}

gbt_status gbti_gl_import_memory(gbti_context *base, const gbti_spec *spec, const gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view) {
    return make_view(base, spec, allocation, handle, view);
}

gbt_status gbti_gl_export_memory(gbti_view *view, gbti_handle *handle) {
    const gbti_gl_view *own = (const gbti_gl_view *)view;
    handle->name = own->buffer ? own->buffer : own->texture;
    return GBT_OK;
}

void gbti_gl_view_destroy(gbti_view *view) {
    const gbti_gl_functions *gl = &gbti_gl_context_of(view->context)->gl;
    gbti_gl_view *own = (gbti_gl_view *)view;
    if (!view->context->gone) {
        gl->DeleteBuffers(1, &own->buffer);
        gl->DeleteTextures(1, &own->texture);
        if (own->memory)
            gl->DeleteMemoryObjectsEXT(1, &own->memory);
    }
    free(own);
}
