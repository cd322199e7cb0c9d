/* CUDA's views: of imported memory, of a registered OpenGL or Direct3D 11 object, or of memory of its own. */
#include "cuda_backend.h"

#include <stdlib.h>

enum {
    ROW_ALIGNMENT = 256 /* past what any device's texture objects need */
};

static bool has_pointer(const gbti_spec *spec) {
    return spec->kind == GBT_KIND_BUFFER || gbti_spec_is_linear(spec);
}

static gbt_status allocate_exportable(const gbti_spec *spec, gbti_allocation *allocation,
                                      gbti_cu_view *view) {
    gbti_cu_external_memory *made = malloc(sizeof *made);
    gbt_status status =
        made ? gbti_cu_virtual_allocate(gbti_cu_context_of(view->base.context), spec->padded_size, made)
             : GBTI_NO_MEMORY();
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    view->own_external = made;
    view->pointer = made->base;
    allocation->size = made->virtual_size;
    allocation->memory_type = GBTI_ANY_MEMORY_TYPE;
    return GBT_OK;
}

static gbt_status allocate_own(const gbti_spec *spec, gbti_allocation *allocation, gbti_cu_view *view) {
    if (view->base.context->caps.is_fallback)
        return allocate_exportable(spec, allocation, view);
    allocation->size = spec->padded_size;
    if (!has_pointer(spec)) {
        CUDA_ARRAY3D_DESCRIPTOR array = gbti_cu_describe_array(spec);
        return GBTI_CU(cuMipmappedArrayCreate, &view->levels, &array, spec->levels);
    }
    if (spec->format) {
        allocation->row_pitch = ((uint64_t)spec->width * spec->format->texel_size + ROW_ALIGNMENT - 1) /
                                ROW_ALIGNMENT * ROW_ALIGNMENT;
        allocation->size = allocation->row_pitch * spec->height;
    }
    if (!(spec->usage & GBT_USAGE_HOST_VISIBLE)) {
        GBTI_TRY(GBTI_CU(cuMemAlloc, &view->own_memory, allocation->size));
        view->pointer = view->own_memory;
        return GBT_OK;
    }
    GBTI_TRY(GBTI_CU(cuMemHostAlloc, &view->own_pinned, allocation->size, CU_MEMHOSTALLOC_DEVICEMAP));
    allocation->mapped = view->own_pinned;
    return GBTI_CU(cuMemHostGetDevicePointer, &view->pointer, view->own_pinned, 0);
}

/* Sets *external only once the driver has taken the handle. */
static gbt_status import_external_memory(const gbti_allocation *allocation, gbti_os_handle handle,
                                         void **external) {
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {
        .size = allocation->size, .flags = allocation->dedicated ? CUDA_EXTERNAL_MEMORY_DEDICATED : 0};
#ifdef _WIN32
    static const CUexternalMemoryHandleType types[] = {
        [GBTI_MEMORY_USUAL] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE,
        [GBTI_MEMORY_D3D12_HEAP] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP,
        [GBTI_MEMORY_D3D11_TEXTURE] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE,
        [GBTI_MEMORY_D3D11_KMT] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT,
        [GBTI_MEMORY_OPAQUE_NT] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32,
        [GBTI_MEMORY_OPAQUE_KMT] = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT};
    memory.type = types[allocation->os_memory];
    memory.handle.win32.handle = gbti_os_handle_native(handle);
#else
    memory.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD;
    memory.handle.fd = handle;
#endif
    gbti_cu_external_memory *made = calloc(1, sizeof *made);
    gbt_status status = made ? GBTI_CU(cuImportExternalMemory, &made->memory, &memory) : GBTI_NO_MEMORY();
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    gbti_os_handle_imported(handle);
    *external = made;
    return GBT_OK;
}

/* With no Vulkan driver, memory of CUDA's own is imported in the way that CUDA documents for it. */
static bool is_virtual(const gbti_context *context, const gbti_allocation *allocation) {
    return !GBTI_IS_WINDOWS && allocation->memory_type == GBTI_ANY_MEMORY_TYPE &&
           (!context->private_device || context->caps.is_fallback);
}

/* Sets *external, and closes the handle, only if it succeeds. */
static gbt_status import_virtual(gbti_context *context, const gbti_allocation *allocation,
                                 gbti_os_handle handle, void **external) {
    gbti_cu_external_memory *made = malloc(sizeof *made);
    gbt_status status =
        made ? gbti_cu_virtual_import(gbti_cu_context_of(context), handle, allocation->size, made)
             : GBTI_NO_MEMORY();
    if (status != GBT_OK) {
        free(made);
        return status;
    }
    gbti_os_handle_close(handle);
    *external = made;
    return GBT_OK;
}

static gbt_status map_from(gbti_cu_external_memory *external, const gbti_spec *spec,
                           const gbti_allocation *allocation, gbti_cu_view *view) {
    if (has_pointer(spec)) {
        if (!external->base)
            GBTI_TRY(GBTI_CU(cuExternalMemoryGetMappedBuffer, &external->base, external->memory,
                             &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){.size = allocation->size}));
        view->pointer = external->base + allocation->offset + allocation->row_offset;
        return GBT_OK;
    }
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC levels = {allocation->offset, gbti_cu_describe_array(spec),
                                                        spec->levels};
    /* CUDA must be told if the image is a colour attachment. Most images are, whatever the caller declared,
     * because OpenGL assumes that an image has every usage. */
    if (!(allocation->lacks & GBT_USAGE_RENDER_TARGET) && !gbti_spec_is_depth(spec))
        levels.arrayDesc.Flags |= CUDA_ARRAY3D_COLOR_ATTACHMENT;
    /* In an array with several levels, NVIDIA's Vulkan leaves room for a whole chain of levels in each layer,
     * and CUDA does not. So CUDA maps the whole chain, which puts its layers where Vulkan's are. */
    if (spec->layers > 1 && spec->levels > 1)
        levels.numLevels = gbti_spec_most_levels(spec);
    return GBTI_CU(cuExternalMemoryGetMappedMipmappedArray, &view->levels, external->memory, &levels);
}

static gbt_status import_opaque(const gbti_spec *spec, const gbti_allocation *allocation,
                                const gbti_handle *handle, void **external, gbti_cu_view *view) {
    gbti_cu_trace(view->base.context, "gpubaton", "imports memory");
#ifdef _WIN32
    if (handle->kind == GBTI_HANDLE_KEYED)
        GBTI_TRY(gbti_cu_mutex_import(handle->os, view));
#endif
    if (!*external)
        GBTI_TRY(is_virtual(view->base.context, allocation)
                     ? import_virtual(view->base.context, allocation, handle->os, external)
                     : import_external_memory(allocation, handle->os, external));
    return map_from(*external, spec, allocation, view);
}

static gbt_status register_object(const gbti_spec *spec, const gbti_handle *handle, gbti_cu_view *view) {
    unsigned flags =
        spec->format && spec->usage & GBT_USAGE_STORAGE ? CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST : 0;
    if (handle->kind == GBTI_HANDLE_D3D11_OBJECT)
        return gbti_cu_check(gbti_cu_optional.register_d3d11(&view->registered, handle->pointer, flags),
                             "cuGraphicsD3D11RegisterResource");
    if (spec->kind == GBT_KIND_BUFFER)
        return gbti_cu_check(gbti_cu_optional.register_gl_buffer(&view->registered, handle->name, flags),
                             "cuGraphicsGLRegisterBuffer");
    return gbti_cu_check(
        gbti_cu_optional.register_gl_image(&view->registered, handle->name, handle->target, flags),
        "cuGraphicsGLRegisterImage");
}

static gbt_status fill_allocated(gbti_cu_view *view, const gbti_spec *spec, gbti_allocation *allocation) {
    GBTI_CU_RETURN_IN(view->base.context, allocate_own(spec, allocation, view));
}

static gbt_status fill_imported(gbti_cu_view *view, const gbti_spec *spec, const gbti_allocation *allocation,
                                const gbti_handle *handle) {
    void **external = handle->external ? handle->external : &view->own_external;
    GBTI_CU_RETURN_IN(view->base.context, handle->kind & GBTI_HANDLES_OS
                                              ? import_opaque(spec, allocation, handle, external, view)
                                              : register_object(spec, handle, view));
}

gbti_cu_view *gbti_cu_view_new(gbti_context *context) {
    gbti_cu_view *view = calloc(1, sizeof *view);
    if (view)
        view->base.context = context;
    return view;
}

static gbt_status keep_if_whole(gbt_status status, gbti_cu_view *made, gbti_view **view) {
    if (status == GBT_OK)
        *view = &made->base;
    else if (made)
        gbti_cu_view_destroy(&made->base);
    return status;
}

gbt_status gbti_cu_allocate(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view) {
    gbti_cu_view *made = gbti_cu_view_new(context);
    return keep_if_whole(made ? fill_allocated(made, spec, allocation) : GBTI_NO_MEMORY(), made, view);
}

gbt_status gbti_cu_import_memory(gbti_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view) {
    gbti_cu_view *made = gbti_cu_view_new(context);
    gbt_status status = made ? fill_imported(made, spec, allocation, handle) : GBTI_NO_MEMORY();
    bool imported = handle->external ? *handle->external != NULL : made && made->own_external;
    if (handle->kind & GBTI_HANDLES_OS && !imported)
        gbti_os_handle_close(handle->os);
    return keep_if_whole(status, made, view);
}

gbt_status gbti_cu_export_memory(gbti_view *view, gbti_handle *handle) {
    GBTI_CU_RETURN_IN(view->context, gbti_cu_virtual_export(((gbti_cu_view *)view)->pointer, &handle->os));
}

void gbti_cu_external_memory_destroy(gbti_context *context, void *external) {
    gbti_cu_external_memory *own = external;
    gbti_cu_scope scope;
    if (gbti_cu_enter_to_free(context, &scope)) {
        if (own->virtual_size)
            gbti_cu_virtual_free(own);
        else if (own->base) /* destroying an import does not free its mappings */
            gbti_cu.cuMemFree(own->base);
        if (own->memory)
            gbti_cu.cuDestroyExternalMemory(own->memory);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(own);
}

/* In the context. Only a lost port leaves one. */
static void end_mapping(gbti_cu_view *view) {
    if (view->mapper)
        gbti_cu.cuGraphicsUnmapResources(1, &view->registered, NULL);
    view->mapper = NULL;
}

void gbti_cu_view_abandon(gbt_port *port, gbti_view *view) {
    gbti_cu_scope scope;
    if (!gbti_cu_enter_to_free(port->context, &scope))
        return;
    for (view = view->twin ? view->twin : view; view; view = view->next_plane)
        if (((gbti_cu_view *)view)->mapper == port)
            end_mapping((gbti_cu_view *)view);
    gbti_cu_leave(&scope, GBT_OK);
}

static void free_memory(gbti_cu_view *view) {
    end_mapping(view);
    if (view->registered)
        gbti_cu.cuGraphicsUnregisterResource(view->registered);
    if (view->mutex)
        gbti_cu.cuDestroyExternalSemaphore(view->mutex);
    if (view->own_pinned)
        gbti_cu.cuMemFreeHost(view->own_pinned);
    if (view->own_memory)
        gbti_cu.cuMemFree(view->own_memory);
    if (view->levels)
        gbti_cu.cuMipmappedArrayDestroy(view->levels);
}

void gbti_cu_view_destroy(gbti_view *view) {
    gbti_cu_view *own = (gbti_cu_view *)view;
    gbti_cu_scope scope;
    bool entered = gbti_cu_enter_to_free(view->context, &scope);
    gbti_cu_free_images(own, entered);
    if (entered) {
        free_memory(own);
        gbti_cu_leave(&scope, GBT_OK);
    }
    if (own->own_external)
        gbti_cu_external_memory_destroy(view->context, own->own_external);
    free(own);
}

bool gbti_cu_view_free_waits(const gbti_view *view) {
    const gbti_cu_view *own = (const gbti_cu_view *)view;
    return own->own_external || own->levels || own->registered || own->own_memory || own->own_pinned;
}
