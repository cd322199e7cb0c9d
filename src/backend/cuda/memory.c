/* CUDA's views: of imported memory, of a registered OpenGL object, or of memory of its own. */
#include "cuda_backend.h"

#include <stdlib.h>

enum {
    GL_TEXTURE_2D_TARGET = 0x0DE1
};

static void free_image(gbti_cu_image *image) {
    if (image->surface)
        gbti_cu.cuSurfObjectDestroy(image->surface);
    if (image->texture)
        gbti_cu.cuTexObjectDestroy(image->texture);
    free(image);
}

static gbt_status make_objects(gbti_cu_image *image, const gbti_spec *spec) {
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = image->array};
    CUDA_TEXTURE_DESC sampling = {.addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
                                  .filterMode = CU_TR_FILTER_MODE_LINEAR};
    if (spec->usage & GBT_USAGE_STORAGE)
        GBTI_TRY(GBTI_CU(cuSurfObjectCreate, &image->surface, &resource));
    if (spec->usage & GBT_USAGE_SAMPLED)
        GBTI_TRY(GBTI_CU(cuTexObjectCreate, &image->texture, &resource, &sampling, NULL));
    return GBT_OK;
}

/* Objects for an earlier array are kept: a kernel in flight may still use them. */
gbt_status gbti_cu_use_array(gbti_cu_view *view, const gbti_spec *spec, CUarray array) {
    gbti_cu_image *image = view->images;
    while (image && image->array != array)
        image = image->next;
    if (!image) {
        image = calloc(1, sizeof *image);
        if (!image)
            return GBTI_NO_MEMORY();
        *image = (gbti_cu_image){view->images, array};
        gbt_status status = make_objects(image, spec);
        if (status != GBT_OK) {
            free_image(image);
            return status;
        }
        view->images = image;
    }
    view->image = *image;
    return GBT_OK;
}

static CUDA_ARRAY3D_DESCRIPTOR describe_array(const gbti_spec *spec, unsigned flags) {
    return (CUDA_ARRAY3D_DESCRIPTOR){.Width = spec->width,
                                     .Height = spec->height,
                                     .Format = (CUarray_format)spec->format->cuda,
                                     .NumChannels = spec->format->channels,
                                     .Flags = flags | CUDA_ARRAY3D_SURFACE_LDST};
}

static gbt_status allocate_array(const gbti_cu_context *context, const gbti_spec *spec, gbti_cu_view *view) {
    int width, height;
    GBTI_TRY(
        GBTI_CU(cuDeviceGetAttribute, &width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, context->device));
    GBTI_TRY(GBTI_CU(cuDeviceGetAttribute, &height, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
                     context->device));
    if (spec->width > (uint32_t)width || spec->height > (uint32_t)height)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest texture on %s is %dx%d",
                         context->base.device.name, width, height);
    CUDA_ARRAY3D_DESCRIPTOR array = describe_array(spec, 0);
    GBTI_TRY(GBTI_CU(cuArray3DCreate, &view->own_array, &array));
    return gbti_cu_use_array(view, spec, view->own_array);
}

static gbt_status allocate_own(const gbti_cu_context *context, const gbti_spec *spec,
                               gbti_allocation *allocation, gbti_cu_view *view) {
    allocation->size = spec->padded_size;
    if (spec->kind == GBT_KIND_TEXTURE)
        return allocate_array(context, spec, view);
    if (!(spec->usage & GBT_USAGE_HOST_VISIBLE))
        return GBTI_CU(cuMemAlloc, &view->pointer, spec->padded_size);
    GBTI_TRY(GBTI_CU(cuMemHostAlloc, &view->own_pinned, spec->padded_size, CU_MEMHOSTALLOC_DEVICEMAP));
    allocation->mapped = view->own_pinned;
    return GBTI_CU(cuMemHostGetDevicePointer, &view->pointer, view->own_pinned, 0);
}

static gbt_status import_opaque(const gbti_spec *spec, const gbti_allocation *allocation,
                                gbti_os_handle handle, gbti_cu_view *view) {
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                               .handle.fd = handle,
                                               .size = allocation->size,
                                               .flags = allocation->dedicated ? CUDA_EXTERNAL_MEMORY_DEDICATED
                                                                              : 0};
    CUexternalMemory imported;
    GBTI_TRY(GBTI_CU(cuImportExternalMemory, &imported, &memory));
    view->imported = imported;
    if (spec->kind == GBT_KIND_BUFFER) {
        CUDA_EXTERNAL_MEMORY_BUFFER_DESC buffer = {.size = spec->padded_size};
        return GBTI_CU(cuExternalMemoryGetMappedBuffer, &view->pointer, imported, &buffer);
    }
    /* The allocator gives every image colour-attachment use, and the two sides must agree. */
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC levels = {
        .arrayDesc = describe_array(spec, CUDA_ARRAY3D_COLOR_ATTACHMENT), .numLevels = 1};
    CUarray array;
    GBTI_TRY(GBTI_CU(cuExternalMemoryGetMappedMipmappedArray, &view->levels, imported, &levels));
    GBTI_TRY(GBTI_CU(cuMipmappedArrayGetLevel, &array, view->levels, 0));
    return gbti_cu_use_array(view, spec, array);
}

static gbt_status register_gl(const gbti_spec *spec, uint32_t name, gbti_cu_view *view) {
    if (spec->kind == GBT_KIND_BUFFER)
        return gbti_cu_check(gbti_cu.register_gl_buffer(&view->registered, name, 0),
                             "cuGraphicsGLRegisterBuffer");
    unsigned flags = spec->usage & GBT_USAGE_STORAGE ? CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST : 0;
    return gbti_cu_check(gbti_cu.register_gl_image(&view->registered, name, GL_TEXTURE_2D_TARGET, flags),
                         "cuGraphicsGLRegisterImage");
}

static gbt_status fill_allocated(gbti_cu_view *view, const gbti_spec *spec, gbti_allocation *allocation) {
    gbti_context *context = view->base.context;
    GBTI_CU_RETURN_IN(context, allocate_own(gbti_cu_context_of(context), spec, allocation, view));
}

static gbt_status fill_imported(gbti_cu_view *view, const gbti_spec *spec, const gbti_allocation *allocation,
                                const gbti_handle *handle) {
    GBTI_CU_RETURN_IN(view->base.context, handle->kind == GBTI_HANDLE_OPAQUE
                                              ? import_opaque(spec, allocation, handle->os, view)
                                              : register_gl(spec, handle->name, view));
}

static gbti_cu_view *view_new(gbti_context *context) {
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
    gbti_cu_view *made = view_new(context);
    return keep_if_whole(made ? fill_allocated(made, spec, allocation) : GBTI_NO_MEMORY(), made, view);
}

gbt_status gbti_cu_import_memory(gbti_context *context, const gbti_spec *spec,
                                 const gbti_allocation *allocation, const gbti_handle *handle,
                                 gbti_view **view) {
    gbti_cu_view *made = view_new(context);
    gbt_status status = made ? fill_imported(made, spec, allocation, handle) : GBTI_NO_MEMORY();
    if (handle->kind == GBTI_HANDLE_OPAQUE && !(made && made->imported))
        gbti_os_handle_close(handle->os);
    return keep_if_whole(status, made, view);
}

static void free_memory(const gbti_cu_view *view) {
    if (view->registered)
        gbti_cu.cuGraphicsUnregisterResource(view->registered);
    else if (view->own_pinned)
        gbti_cu.cuMemFreeHost(view->own_pinned);
    else if (view->pointer) /* destroying an import does not free its mappings */
        gbti_cu.cuMemFree(view->pointer);
    if (view->levels)
        gbti_cu.cuMipmappedArrayDestroy(view->levels);
    if (view->own_array)
        gbti_cu.cuArrayDestroy(view->own_array);
    if (view->imported)
        gbti_cu.cuDestroyExternalMemory(view->imported);
}

void gbti_cu_view_destroy(gbti_view *view) {
    gbti_cu_view *own = (gbti_cu_view *)view;
    gbti_cu_scope scope;
    bool entered = gbti_cu_enter_to_free(view->context, &scope);
    while (own->images) {
        gbti_cu_image *image = own->images;
        own->images = image->next;
        if (entered)
            free_image(image);
        else
            free(image);
    }
    if (entered) {
        free_memory(own);
        gbti_cu_leave(&scope, GBT_OK);
    }
    free(own);
}
