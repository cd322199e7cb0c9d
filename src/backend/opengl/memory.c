/* OpenGL buffers and textures, on imported memory or on their own. */
#include "opengl_backend.h"

#include <stdlib.h>

enum {
    SOFTWARE_PADDING = 64
};

gbt_status gbti_gl_check_view(const gbti_context *base, const gbti_spec *spec,
                              const gbti_allocation *allocation, uint32_t kind) {
    /* llvmpipe ignores offsets into imported memory, and refuses a buffer that fills its memory. The
     * library's own allocations avoid both, but memory from outside may not. */
    if (base->device.flags & GBT_DEVICE_SOFTWARE && allocation->offset)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenGL on %s ignores offsets into memory; bind the object at offset 0",
                         base->device.name);
    if (base->device.flags & GBT_DEVICE_SOFTWARE && !spec->format && allocation->size &&
        allocation->size < spec->padded_size + SOFTWARE_PADDING)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenGL on %s refuses a buffer that fills its memory; allocate %d bytes more",
                         base->device.name, SOFTWARE_PADDING);
    if (((const gbti_gl_context *)base)->ignores_vertex_offsets && !spec->format && allocation->offset &&
        spec->usage & ~(gbt_usage)GBT_USAGE_STORAGE)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenGL on %s draws from the wrong place if a buffer lies at an offset; bind it at "
                         "offset 0, or declare only GBT_USAGE_STORAGE",
                         base->device.name);
    return spec->format ? gbti_gl_check_texture((const gbti_gl_context *)base, spec, allocation, kind)
                        : GBT_OK;
}

/* Gives the view its object, with storage in `memory` unless that is 0. */
static gbt_status create_object(gbti_gl_context *context, const gbti_spec *spec, GLuint memory,
                                uint64_t offset, gbti_gl_view *view) {
    const gbti_gl_functions *gl = &context->gl;
    if (spec->kind == GBT_KIND_TEXTURE)
        return gbti_gl_create_texture(context, spec, memory, offset, view);
    gl->CreateBuffers(1, &view->buffer);
    if (memory)
        gl->NamedBufferStorageMemEXT(view->buffer, (GLsizeiptr)spec->padded_size, memory, offset);
    else
        gl->NamedBufferStorage(view->buffer, (GLsizeiptr)spec->padded_size, NULL, GL_DYNAMIC_STORAGE_BIT);
    return gbti_gl_check(context, memory ? "glNamedBufferStorageMemEXT" : "glNamedBufferStorage");
}

static gbt_status import_handle(gbti_gl_context *context, GLuint memory, const gbti_allocation *allocation,
                                gbti_os_handle handle) {
#ifdef _WIN32
    static const GLenum types[] = {[GBTI_MEMORY_USUAL] = GL_HANDLE_TYPE_D3D12_RESOURCE_EXT,
                                   [GBTI_MEMORY_D3D12_HEAP] = GL_HANDLE_TYPE_D3D12_TILEPOOL_EXT,
                                   [GBTI_MEMORY_D3D11_TEXTURE] = GL_HANDLE_TYPE_D3D11_IMAGE_EXT,
                                   [GBTI_MEMORY_D3D11_KMT] = GL_HANDLE_TYPE_D3D11_IMAGE_KMT_EXT,
                                   [GBTI_MEMORY_OPAQUE_NT] = GL_HANDLE_TYPE_OPAQUE_WIN32_EXT,
                                   [GBTI_MEMORY_OPAQUE_KMT] = GL_HANDLE_TYPE_OPAQUE_WIN32_KMT_EXT};
    /* A Direct3D resource's size is ignored, and some drivers insist on 0. */
    context->gl.ImportMemoryWin32HandleEXT(
        memory, allocation->dedicated && gbti_is_direct3d_memory(allocation) ? 0 : allocation->size,
        types[allocation->os_memory], gbti_os_handle_native(handle));
    return gbti_gl_check(context, "glImportMemoryWin32HandleEXT");
#else
    context->gl.ImportMemoryFdEXT(memory, allocation->size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, handle);
    return gbti_gl_check(context, "glImportMemoryFdEXT");
#endif
}

/* Consumes the handle. */
static gbt_status import_opaque(gbti_gl_context *context, const gbti_allocation *allocation,
                                gbti_os_handle handle, GLuint *out) {
    const gbti_gl_functions *gl = &context->gl;
    GLint dedicated = allocation->dedicated;
    GLuint memory = 0;
    gl->CreateMemoryObjectsEXT(1, &memory);
    gl->MemoryObjectParameterivEXT(memory, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
    /* Checked apart, so that an earlier error is not taken for a failed import, which leaves the fd ours. */
    gbt_status status = gbti_gl_check(context, "glCreateMemoryObjectsEXT");
    if (status == GBT_OK)
        status = import_handle(context, memory, allocation, handle);
    if (status == GBT_OK) {
        gbti_os_handle_imported(handle);
        *out = memory;
    } else {
        gbti_os_handle_close(handle);
        gl->DeleteMemoryObjectsEXT(1, &memory);
    }
    return status;
}

static void delete_objects(const gbti_gl_view *view) {
    const gbti_gl_functions *gl = &gbti_gl_context_of(view->base.context)->gl;
    if (view->parts)
        gl->DeleteTextures((GLsizei)gbti_part_count(view->base.spec), view->parts);
    if (view->integer_views)
        gl->DeleteTextures((GLsizei)view->base.spec->levels, view->integer_views);
    gl->DeleteBuffers(1, &view->bounce);
    if (view->framebuffers[0])
        gl->DeleteFramebuffers(2, view->framebuffers);
    gl->DeleteTextures(1, &view->layer_copy);
    if (view->borrowed)
        return;
    gl->DeleteBuffers(1, &view->buffer);
    gl->DeleteTextures(1, &view->texture);
    if (view->memory)
        gl->DeleteMemoryObjectsEXT(1, &view->memory);
}

/* `handle` is NULL for storage of OpenGL's own. */
static gbt_status make_view(gbti_context *base, const gbti_spec *spec, const gbti_allocation *allocation,
                            const gbti_handle *handle, gbti_view **view) {
    gbti_gl_context *context = gbti_gl_context_of(base);
    GLuint memory = handle && handle->external ? gbti_gl_name_of(*handle->external) : 0;
    gbti_gl_clear_errors(context);
    if (handle && !memory)
        GBTI_TRY(import_opaque(context, allocation, handle->os, &memory));
    gbti_gl_view filled = {.base.context = base,
                           .is_imported = handle != NULL,
                           .is_keyed = handle && handle->kind == GBTI_HANDLE_KEYED};
    if (handle && handle->external)
        *handle->external = gbti_gl_pointer_of(memory);
    else
        filled.memory = memory;
    gbt_status status = create_object(context, spec, memory, allocation->offset, &filled);
    gbti_gl_view *made = status == GBT_OK ? malloc(sizeof *made) : NULL;
    if (!made) {
        delete_objects(&filled);
        return status == GBT_OK ? GBTI_NO_MEMORY() : status;
    }
    *made = filled;
    *view = &made->base;
    return GBT_OK;
}

gbt_status gbti_gl_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view) {
    allocation->size = spec->padded_size;
    return make_view(base, spec, allocation, NULL, view);
}

gbt_status gbti_gl_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view) {
    if (handle->kind != GBTI_HANDLE_GL_OBJECT)
        return make_view(base, spec, allocation, handle, view);
    gbti_gl_view *twin = malloc(sizeof *twin); /* of a texture that this context has allocated */
    if (!twin)
        return GBTI_NO_MEMORY();
    *twin = (gbti_gl_view){
        .base.context = base, .texture = handle->name, .target = handle->target, .borrowed = true};
    *view = &twin->base;
    return GBT_OK;
}

gbt_status gbti_gl_export_memory(gbti_view *view, gbti_handle *handle) {
    const gbti_gl_view *own = (const gbti_gl_view *)view;
    handle->name = own->buffer ? own->buffer : own->texture;
    handle->target = own->target;
    return GBT_OK;
}

void gbti_gl_view_destroy(gbti_view *view) {
    gbti_gl_view *own = (gbti_gl_view *)view;
    if (!view->context->gone)
        delete_objects(own);
    free(own->parts);
    free(own->integer_views);
    free(own);
}

void gbti_gl_external_memory_destroy(gbti_context *base, void *external) {
    GLuint memory = gbti_gl_name_of(external);
    if (!base->gone)
        gbti_gl_context_of(base)->gl.DeleteMemoryObjectsEXT(1, &memory);
}
