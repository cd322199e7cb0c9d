/* Committed resources, and views of imported ones. */
#include "d3d12_backend.h"

#include <stdlib.h>

D3D12_RESOURCE_DESC gbti_d12_describe(const gbti_spec *spec, gbt_usage lacks) {
    if (!spec->format) { /* a constant buffer's view is a multiple of 256 bytes long */
        uint64_t size =
            spec->usage & GBT_USAGE_UNIFORM ? (spec->padded_size + 255) & ~(uint64_t)255 : spec->padded_size;
        return (D3D12_RESOURCE_DESC){D3D12_RESOURCE_DIMENSION_BUFFER,
                                     0,
                                     size,
                                     1,
                                     1,
                                     1,
                                     DXGI_FORMAT_UNKNOWN,
                                     {1},
                                     D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
                                     D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS};
    }
    D3D12_RESOURCE_FLAGS target = gbti_spec_is_depth(spec) ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL
                                                           : D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    return (D3D12_RESOURCE_DESC){
        .Dimension = gbti_shape_is_1d(spec->shape) ? D3D12_RESOURCE_DIMENSION_TEXTURE1D
                     : spec->shape == GBT_SHAPE_3D ? D3D12_RESOURCE_DIMENSION_TEXTURE3D
                                                   : D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        .Width = spec->width,
        .Height = spec->height,
        .DepthOrArraySize = (UINT16)(spec->depth * spec->layers),
        .MipLevels = (UINT16)spec->levels,
        .Format = (DXGI_FORMAT)spec->format->dxgi,
        .SampleDesc = {1},
        .Flags = (lacks & GBT_USAGE_RENDER_TARGET ? 0 : target) |
                 (lacks & GBT_USAGE_STORAGE ? 0 : D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS)};
}

/* Like a Vulkan image, a texture is given every use that its format allows. */
static gbt_status find_lacking(const gbti_d12_context *context, const gbti_spec *spec, gbt_usage *lacks) {
    *lacks = 0;
    if (!spec->format)
        return GBT_OK;
    D3D12_FEATURE_DATA_FORMAT_SUPPORT support = {(DXGI_FORMAT)spec->format->dxgi};
    GBTI_TRY(GBTI_D12_ASK(CheckFeatureSupport, ID3D12Device, context->device, D3D12_FEATURE_FORMAT_SUPPORT,
                          &support, sizeof support));
    bool is_depth = gbti_spec_is_depth(spec), is_srgb = spec->format->number == GBT_NUMBER_SRGB;
    if (!(support.Support1 & (D3D12_FORMAT_SUPPORT1_RENDER_TARGET | D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL)))
        *lacks |= GBT_USAGE_RENDER_TARGET;
    if (!(support.Support1 & D3D12_FORMAT_SUPPORT1_TYPED_UNORDERED_ACCESS_VIEW) || is_depth || is_srgb)
        *lacks |= GBT_USAGE_STORAGE;
    gbt_usage missing =
        spec->usage_is_default ? 0 : spec->usage & *lacks & ~(is_depth || is_srgb ? GBT_USAGE_STORAGE : 0U);
    if (!support.Support1 || missing)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "Direct3D 12 on %s has no %s texture%s",
                         context->base.device.name, spec->format->name,
                         !support.Support1             ? ""
                         : missing & GBT_USAGE_STORAGE ? " for storage"
                                                       : " for rendering");
    return GBT_OK;
}

gbt_status gbti_d12_check_view(const gbti_context *base, const gbti_spec *spec,
                               const gbti_allocation *allocation, uint32_t kind) {
    const gbti_d12_context *context = (const gbti_d12_context *)base;
    gbt_usage lacks;
    GBTI_TRY(kind ? gbti_d12_check_import(context, spec, allocation) : gbti_dx_check_spec(spec));
    return find_lacking(context, spec, &lacks);
}

void gbti_d12_measure(const gbti_d12_context *context, ID3D12Resource *object, gbti_allocation *allocation) {
    D3D12_RESOURCE_DESC desc = gbti_d12_desc_of(object);
    D3D12_RESOURCE_ALLOCATION_INFO info;
    context->device->lpVtbl->GetResourceAllocationInfo(context->device, &info, 0, 1, &desc);
    allocation->size = info.SizeInBytes;
    allocation->dedicated = true;
    allocation->memory_type = GBTI_ANY_MEMORY_TYPE;
    allocation->placed_flags = desc.Flags;
    allocation->lacks =
        (desc.Flags & (D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)
             ? 0
             : GBT_USAGE_RENDER_TARGET) |
        (desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS ? 0 : GBT_USAGE_STORAGE);
}

static void finish_view(gbti_d12_view *made, gbti_view **view) {
    D3D12_RESOURCE_DESC desc = gbti_d12_desc_of(made->object);
    made->decays = desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER ||
                   (GBTI_IS_WINDOWS && desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS);
    *view = &made->base;
}

gbt_status gbti_d12_view_of(gbti_context *context, ID3D12Resource *object, gbti_view **view) {
    gbti_d12_view *made = malloc(sizeof *made);
    if (!made) {
        gbti_dx_release(object);
        return GBTI_NO_MEMORY();
    }
    *made = (gbti_d12_view){.base.context = context, .object = object};
    finish_view(made, view);
    return GBT_OK;
}

gbt_status gbti_d12_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                             gbti_view **view) {
    const gbti_d12_context *context = gbti_d12_context_of(base);
    gbt_usage lacks;
    GBTI_TRY(find_lacking(context, spec, &lacks));
    D3D12_RESOURCE_DESC desc = gbti_d12_describe(spec, lacks);
    /* Such a texture is never compressed, so other APIs can read it, and Direct3D 11 can open it. */
    if (base->is_private_device && spec->format && !gbti_spec_is_depth(spec))
        desc.Flags |= D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    ID3D12Resource *object;
    GBTI_TRY(GBTI_D12(CreateCommittedResource, ID3D12Device, context->device,
                      &(D3D12_HEAP_PROPERTIES){D3D12_HEAP_TYPE_DEFAULT},
                      base->is_private_device ? D3D12_HEAP_FLAG_SHARED : D3D12_HEAP_FLAG_NONE, &desc,
                      D3D12_RESOURCE_STATE_COMMON, NULL, &IID_ID3D12Resource, (void **)&object));
    gbti_d12_measure(context, object, allocation);
    return gbti_d12_view_of(base, object, view);
}

gbt_status gbti_d12_export_memory(gbti_view *view, gbti_handle *handle) {
    return gbti_d12_export(view->context, ((gbti_d12_view *)view)->object, &handle->os);
}

gbt_status gbti_d12_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                  const gbti_handle *handle, gbti_view **view) {
    gbti_d12_view *made = calloc(1, sizeof *made);
    if (!made) {
        gbti_os_handle_close(handle->os);
        return GBTI_NO_MEMORY();
    }
    gbt_status status = gbti_d12_import(gbti_d12_context_of(base), spec, allocation, handle, made);
    if (status == GBT_OK)
        finish_view(made, view);
    else
        gbti_d12_view_destroy(&made->base);
    return status;
}

void gbti_d12_view_destroy(gbti_view *view) {
    gbti_d12_view *own = (gbti_d12_view *)view;
    gbti_dx_release(own->object);
    gbti_dx_release(own->heap);
    if (own->beneath)
        own->beneath->context->backend->memory->view_destroy(own->beneath);
    free(own);
}
