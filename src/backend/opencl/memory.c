/* Buffers and images: on a GPU's external memory, on the CPU's own, or allocated for a copy. */
#include "opencl_backend.h"

#include <stdlib.h>

static cl_image_format format_of(const gbti_format *format) {
    static const cl_channel_type types[][3] = {
        [GBT_NUMBER_UNORM] = {CL_UNORM_INT8, CL_UNORM_INT16},
        [GBT_NUMBER_SNORM] = {CL_SNORM_INT8, CL_SNORM_INT16},
        [GBT_NUMBER_UINT] = {CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32},
        [GBT_NUMBER_SINT] = {CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32},
        [GBT_NUMBER_FLOAT] = {0, CL_HALF_FLOAT, CL_FLOAT},
        [GBT_NUMBER_SRGB] = {CL_UNORM_INT8},
        [GBT_NUMBER_DEPTH] = {0, 0, CL_FLOAT}};
    if (format->id == GBT_FORMAT_RGB10A2_UNORM) /* OpenCL's own has its channels the other way round */
        return (cl_image_format){CL_R, CL_UNSIGNED_INT32};
    return (cl_image_format){format->blue_first      ? CL_BGRA
                             : format->channels == 4 ? CL_RGBA
                             : format->channels == 2 ? CL_RG
                                                     : CL_R,
                             types[format->number][format->texel_size / format->channels / 2]};
}

static gbt_status check_image(const gbti_cl_context *context, const gbti_spec *spec) {
    const char *device = context->base.device.name;
    bool is_3d = spec->shape == GBT_SHAPE_3D, listed = false;
    if ((!is_3d && spec->shape != GBT_SHAPE_2D) || spec->levels > 1)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "OpenCL shares only 2D and 3D textures of one level; if it "
                                                "does not need this one, list the others in ports");
    cl_image_format wanted = format_of(spec->format);
    for (const cl_image_format *each = context->formats[is_3d];
         each < context->formats[is_3d] + context->format_counts[is_3d]; each++)
        listed |= each->image_channel_order == wanted.image_channel_order &&
                  each->image_channel_data_type == wanted.image_channel_data_type;
    if (!listed)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "OpenCL on %s has no image of %s", device,
                         spec->format->name);
    const size_t *most = context->largest_image[is_3d];
    if (spec->width > most[0] || spec->height > most[1] || spec->depth > most[2])
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the largest texture on %s is %zux%zux%zu, for this shape in OpenCL", device,
                         most[0], most[1], most[2]);
    return GBT_OK;
}

gbt_status gbti_cl_check_view(const gbti_context *base, const gbti_spec *spec,
                              const gbti_allocation *allocation, uint32_t kind) {
    const gbti_cl_context *context = (const gbti_cl_context *)base;
    const char *device = base->device.name;
    if (spec->format)
        GBTI_TRY(check_image(context, spec));
    if (spec->padded_size > context->largest_buffer ||
        (kind == GBTI_HANDLE_OPAQUE && !spec->format && allocation->size > context->largest_buffer))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest object in OpenCL on %s is %llu bytes", device,
                         (unsigned long long)context->largest_buffer);
    if (kind == GBTI_HANDLE_OPAQUE &&
        (allocation->os_memory == GBTI_MEMORY_OPAQUE_KMT ? !context->takes_kmt : base->caps.needs_kmt))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL on %s takes %s KMT handles; attach it before creating the resource", device,
                         base->caps.needs_kmt ? "only" : "no");
    if (!kind && spec->usage & GBT_USAGE_HOST_VISIBLE)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL cannot allocate host-visible memory; attach the host port first");
    /* For external memory, it would have to guess the pitch. */
    if (gbti_spec_is_linear(spec) && kind != GBTI_HANDLE_CPU_MEMORY)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL on %s has no linear textures; use a tiled one, or a buffer", device);
    if (spec->format && kind == GBTI_HANDLE_CPU_MEMORY && !context->aliases_images)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s works on a copy of an image's memory; use a buffer",
                         device);
    if (spec->format && kind == GBTI_HANDLE_OPAQUE && context->assumes_linear)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL on %s would take a tiled texture for a linear one; use a buffer", device);
    if (spec->format && kind == GBTI_HANDLE_OPAQUE && !context->knows_tiling)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "nothing says that OpenCL on %s tiles an image as Vulkan does; use a buffer",
                         device);
    if (kind && allocation->offset % context->alignment)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL on %s needs an offset that is a multiple of %u, not %llu", device,
                         context->alignment, (unsigned long long)allocation->offset);
    if (spec->format && kind == GBTI_HANDLE_OPAQUE && allocation->offset)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "OpenCL cannot import an image at an offset; give it memory of its own");
    return GBT_OK;
}

static cl_image_desc describe_image(const gbti_spec *spec, uint64_t row_pitch) {
    return (cl_image_desc){spec->shape == GBT_SHAPE_3D ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                           spec->width, spec->height, spec->depth, .image_row_pitch = row_pitch};
}

/* On `pointer` if there is one. */
static gbt_status create(const gbti_cl_context *context, const gbti_spec *spec, void *pointer,
                         uint64_t row_pitch, gbti_cl_view *view) {
    cl_mem_flags flags = CL_MEM_READ_WRITE | (pointer ? CL_MEM_USE_HOST_PTR : 0);
    if ((uintptr_t)pointer % context->alignment)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "OpenCL on %s needs memory that is aligned to %u bytes",
                         context->base.device.name, context->alignment);
    if (!spec->format) {
        GBTI_CL_MAKE(view->object, CreateBuffer, context->handle, flags, spec->padded_size, pointer);
        return GBT_OK;
    }
    cl_image_format format = format_of(spec->format);
    cl_image_desc desc = describe_image(spec, row_pitch);
    GBTI_CL_MAKE(view->object, CreateImage, context->handle, flags, &format, &desc, pointer);
    return GBT_OK;
}

static gbt_status import(const gbti_cl_context *context, const gbti_spec *spec,
                         const gbti_allocation *allocation, gbti_os_handle handle, gbti_cl_view *view) {
    cl_mem_properties properties[] = {0, 0, GBTI_CL_MEMORY_DEVICES, (uintptr_t)context->device, 0, 0};
    gbti_cl_name_handle(properties, handle, GBTI_CL_MEMORY_HANDLE, GBTI_CL_MEMORY_KMT);
    if (spec->format) {
        cl_image_format format = format_of(spec->format);
        cl_image_desc desc = describe_image(spec, 0);
        GBTI_CL_MAKE(view->imported, CreateImageWithProperties, context->handle, properties,
                     CL_MEM_READ_WRITE, &format, &desc, NULL);
    } else {
        GBTI_CL_MAKE(view->imported, CreateBufferWithProperties, context->handle, properties,
                     CL_MEM_READ_WRITE, allocation->size, NULL);
    }
    view->object = view->imported;
    if (!spec->format && allocation->external &&
        spec->padded_size < allocation->size) /* others may lie beside it */
        GBTI_CL_MAKE(view->object, CreateSubBuffer, view->imported, CL_MEM_READ_WRITE,
                     CL_BUFFER_CREATE_TYPE_REGION,
                     (&(cl_buffer_region){allocation->offset, spec->padded_size}));
    return GBT_OK;
}

/* NVIDIA's driver closes a semaphore's file descriptor at the import, but mostly leaves a memory object's
 * open. Now and then it closes that number as it frees the object, so the number must not be reused earlier.
 * An empty file, the placeholder, keeps the number. gbti_cl_view_destroy closes it if the driver has not. */
static gbt_status import_opaque(const gbti_cl_context *context, const gbti_spec *spec,
                                const gbti_allocation *allocation, gbti_os_handle handle,
                                gbti_cl_view *view) {
    uint64_t file = context->needs_placeholders ? gbti_os_handle_file(handle) : 0;
    gbt_status status = view ? import(context, spec, allocation, handle, view) : GBTI_NO_MEMORY();
    if (!view || !view->imported) {
        gbti_os_handle_close(handle);
    } else if (file && gbti_os_handle_file(handle) == file) {
        uint64_t empty = gbti_os_handle_replace_by_empty_file(handle);
        view->placeholder = handle;
        view->placeholder_file = empty ? empty : file; /* With no descriptor left, the import's own stays. */
    } else {
        gbti_os_handle_imported(handle);
    }
    return status;
}

static gbt_status finish_view(gbt_status status, gbti_cl_view *made, gbti_view **view) {
    if (status == GBT_OK)
        *view = &made->base;
    else if (made)
        gbti_cl_view_destroy(&made->base);
    return status;
}

gbt_status gbti_cl_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                            gbti_view **view) {
    gbti_cl_view *made = calloc(1, sizeof *made);
    allocation->size = spec->padded_size;
    return finish_view(made ? create(gbti_cl_context_of(base), spec, NULL, 0, made) : GBTI_NO_MEMORY(), made,
                       view);
}

gbt_status gbti_cl_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                 const gbti_handle *handle, gbti_view **view) {
    const gbti_cl_context *context = gbti_cl_context_of(base);
    gbti_cl_view *made = calloc(1, sizeof *made);
    gbt_status status = handle->kind == GBTI_HANDLE_OPAQUE
                            ? import_opaque(context, spec, allocation, handle->os, made)
                        : made ? create(context, spec, handle->pointer, allocation->row_pitch, made)
                               : GBTI_NO_MEMORY();
    return finish_view(status, made, view);
}

static bool has_one_reference(cl_mem object) {
    cl_uint count = 0;
    gbti_cl.GetMemObjectInfo(object, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count == 1;
}

/* If the program has retained the object, the driver may yet close the placeholder, so that stays open. */
void gbti_cl_view_destroy(gbti_view *view) {
    gbti_cl_view *own = (gbti_cl_view *)view;
    if (own->holder)
        gbti_cl_end_hold(own);
    bool may_close = own->placeholder_file != 0;
    cl_mem objects[] = {own->object == own->imported ? NULL : own->object, own->imported};
    for (int i = 0; i < 2; i++) {
        if (!objects[i])
            continue;
        may_close = may_close && has_one_reference(objects[i]);
        gbti_cl.ReleaseMemObject(objects[i]);
    }
    if (may_close && gbti_os_handle_file(own->placeholder) == own->placeholder_file)
        gbti_os_handle_close(own->placeholder);
    free(own);
}
