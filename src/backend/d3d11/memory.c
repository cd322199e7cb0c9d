/* Direct3D 11's own buffers and textures, and textures that it opens by a handle. */
#include "d3d11_backend.h"

#include <stdlib.h>

enum {
    LARGEST_CONSTANT_BUFFER = 65536,
    LARGEST_STRIDE = 2048
};

static const uint64_t largest_buffer = (uint64_t)2 << 30;

static gbt_status describe_buffer(const gbti_spec *spec, D3D11_BUFFER_DESC *desc) {
    gbt_usage usage = spec->usage;
    *desc = (D3D11_BUFFER_DESC){(UINT)spec->padded_size, D3D11_USAGE_DEFAULT};
    if (spec->padded_size > largest_buffer)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest buffer in Direct3D 11 is %llu bytes",
                         (unsigned long long)largest_buffer);
    if (usage & GBT_USAGE_UNIFORM && !spec->usage_is_default) {
        if (usage != GBT_USAGE_UNIFORM || spec->size > LARGEST_CONSTANT_BUFFER || spec->size % 16)
            return GBTI_FAIL(
                GBT_ERROR_UNSUPPORTED,
                "a constant buffer in Direct3D 11 has no other use, and is a multiple of 16 bytes up to %d",
                LARGEST_CONSTANT_BUFFER);
        desc->BindFlags = D3D11_BIND_CONSTANT_BUFFER;
        return GBT_OK;
    }
    desc->BindFlags =
        (usage & GBT_USAGE_VERTEX ? D3D11_BIND_VERTEX_BUFFER : 0) |
        (usage & GBT_USAGE_INDEX ? D3D11_BIND_INDEX_BUFFER : 0) |
        (usage & GBT_USAGE_STORAGE ? D3D11_BIND_SHADER_RESOURCE | D3D11_BIND_UNORDERED_ACCESS : 0);
    if (usage == GBT_USAGE_STORAGE && spec->stride && spec->stride % 4 == 0 &&
        spec->stride <= LARGEST_STRIDE) {
        desc->MiscFlags = D3D11_RESOURCE_MISC_BUFFER_STRUCTURED;
        desc->StructureByteStride = spec->stride;
    } else if (usage & GBT_USAGE_STORAGE) {
        desc->MiscFlags = D3D11_RESOURCE_MISC_BUFFER_ALLOW_RAW_VIEWS;
    }
    if (usage & GBT_USAGE_INDIRECT && spec->padded_size >= 12) /* the least that holds any arguments */
        desc->MiscFlags |= D3D11_RESOURCE_MISC_DRAWINDIRECT_ARGS;
    return GBT_OK;
}

static gbt_status find_bind_flags(const gbti_d11_context *context, const gbti_spec *spec, UINT *bind) {
    UINT has = 0;
    UINT shape = gbti_shape_is_1d(spec->shape) ? D3D11_FORMAT_SUPPORT_TEXTURE1D
                 : spec->shape == GBT_SHAPE_3D ? D3D11_FORMAT_SUPPORT_TEXTURE3D
                                               : D3D11_FORMAT_SUPPORT_TEXTURE2D;
    GBTI_TRY(GBTI_D11_ASK(CheckFormatSupport, ID3D11Device, context->device, (DXGI_FORMAT)spec->format->dxgi,
                          &has));
    bool is_srgb = spec->format->number == GBT_NUMBER_SRGB;
    gbt_usage can =
        GBT_USAGE_SAMPLED | (has & D3D11_FORMAT_SUPPORT_RENDER_TARGET ? GBT_USAGE_RENDER_TARGET : 0) |
        (has & D3D11_FORMAT_SUPPORT_TYPED_UNORDERED_ACCESS_VIEW && !is_srgb ? GBT_USAGE_STORAGE : 0);
    gbt_usage missing = spec->usage_is_default ? 0 : spec->usage & ~can & ~(is_srgb ? GBT_USAGE_STORAGE : 0U);
    if (!(has & shape) || missing)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "Direct3D 11 on %s has no %s %s texture%s",
                         context->base.device.name, gbt_shape_name(spec->shape), spec->format->name,
                         !(has & shape)                ? ""
                         : missing & GBT_USAGE_STORAGE ? " for storage"
                                                       : " for rendering");
    can &= spec->usage;
    *bind = D3D11_BIND_SHADER_RESOURCE | (can & GBT_USAGE_RENDER_TARGET ? D3D11_BIND_RENDER_TARGET : 0) |
            (can & GBT_USAGE_STORAGE ? D3D11_BIND_UNORDERED_ACCESS : 0);
    return GBT_OK;
}

gbt_status gbti_d11_check_format(const gbti_format *format) {
    if (format->number == GBT_NUMBER_DEPTH)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "Direct3D 11 can neither share nor register %s; write the depth to r32-float",
                         format->name);
    return GBT_OK;
}

/* The formats that every driver for Direct3D 11.1 shares. */
static bool is_always_shared(const gbti_format *format) {
    return format->id == GBT_FORMAT_RGBA8_UNORM || format->id == GBT_FORMAT_RGBA8_SRGB ||
           format->blue_first || format->id == GBT_FORMAT_RGB10A2_UNORM ||
           format->id == GBT_FORMAT_RGBA16_FLOAT;
}

static gbt_status check_extended_sharing(const gbti_d11_context *context, const gbti_spec *spec) {
    D3D11_FEATURE_DATA_D3D11_OPTIONS options = {0};
    D3D11_FEATURE_DATA_FORMAT_SUPPORT2 support = {(DXGI_FORMAT)spec->format->dxgi};
    GBTI_TRY(GBTI_D11_ASK(CheckFeatureSupport, ID3D11Device, context->device, D3D11_FEATURE_D3D11_OPTIONS,
                          &options, sizeof options));
    GBTI_TRY(GBTI_D11_ASK(CheckFeatureSupport, ID3D11Device, context->device, D3D11_FEATURE_FORMAT_SUPPORT2,
                          &support, sizeof support));
    if (options.ExtendedResourceSharing &&
        (is_always_shared(spec->format) || support.OutFormatSupport2 & D3D11_FORMAT_SUPPORT2_SHAREABLE))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D 11 on %s cannot open this %s texture by a handle",
                     context->base.device.name, spec->format->name);
}

/* Whether it would be made as a texture that needs no extended sharing. */
static bool is_plainest(const gbti_d11_context *context, const gbti_spec *spec) {
    UINT bind;
    return is_always_shared(spec->format) && spec->levels == 1 && spec->layers == 1 &&
           find_bind_flags(context, spec, &bind) == GBT_OK &&
           bind == (D3D11_BIND_SHADER_RESOURCE | D3D11_BIND_RENDER_TARGET);
}

static gbt_status check_shareable(const gbti_d11_context *context, const gbti_spec *spec,
                                  const gbti_allocation *allocation) {
    enum {
        SIMULTANEOUS_ACCESS = 0x20 /* of D3D12_RESOURCE_FLAGS */
    };
    if (!spec->format || (spec->shape != GBT_SHAPE_2D && spec->shape != GBT_SHAPE_2D_ARRAY))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D 11 shares only 2D textures by a handle");
    if (allocation->is_keyed)
        return is_plainest(context, spec) ? GBT_OK : check_extended_sharing(context, spec);
    if (allocation->os_memory != GBTI_MEMORY_USUAL)
        return GBT_OK;
    /* One that is yet to be allocated has no size, and will have that flag. */
    if (allocation->size && !(allocation->placed_flags & SIMULTANEOUS_ACCESS) &&
        (!is_always_shared(spec->format) || allocation->lacks & GBT_USAGE_RENDER_TARGET))
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "Direct3D 11 opens %s only if it is made with D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS",
            spec->format->name);
    return check_extended_sharing(context, spec);
}

gbt_status gbti_d11_check_view(const gbti_context *base, const gbti_spec *spec,
                               const gbti_allocation *allocation, uint32_t kind) {
    GBTI_TRY(gbti_dx_check_spec(spec));
    if (spec->format)
        GBTI_TRY(gbti_d11_check_format(spec->format));
    if (kind)
        GBTI_TRY(check_shareable((const gbti_d11_context *)base, spec, allocation));
    if (allocation->os_memory == GBTI_MEMORY_D3D12_HEAP)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "Direct3D 11 cannot open a heap; make the resource a committed one");
    return spec->format ? find_bind_flags((const gbti_d11_context *)base, spec, &(UINT){0})
                        : describe_buffer(spec, &(D3D11_BUFFER_DESC){0});
}

gbt_status gbti_d11_create(const gbti_d11_context *context, const gbti_spec *spec, D3D11_USAGE usage,
                           bool is_keyed, ID3D11Resource **object) {
    bool is_staging = usage == D3D11_USAGE_STAGING;
    UINT bind = 0, access = is_staging ? D3D11_CPU_ACCESS_READ : 0;
    if (!spec->format) {
        D3D11_BUFFER_DESC desc = {(UINT)spec->padded_size, usage, .CPUAccessFlags = access};
        if (!is_staging)
            GBTI_TRY(describe_buffer(spec, &desc));
        return GBTI_D11(CreateBuffer, ID3D11Device, context->device, &desc, NULL, (ID3D11Buffer **)object);
    }
    if (!is_staging)
        GBTI_TRY(find_bind_flags(context, spec, &bind));
    DXGI_FORMAT format = (DXGI_FORMAT)spec->format->dxgi;
    if (gbti_shape_is_1d(spec->shape)) {
        D3D11_TEXTURE1D_DESC desc = {spec->width, spec->levels, spec->layers, format, usage, bind, access};
        return GBTI_D11(CreateTexture1D, ID3D11Device, context->device, &desc, NULL,
                        (ID3D11Texture1D **)object);
    }
    if (spec->shape == GBT_SHAPE_3D) {
        D3D11_TEXTURE3D_DESC desc = {spec->width, spec->height, spec->depth, spec->levels,
                                     format,      usage,        bind,        access};
        return GBTI_D11(CreateTexture3D, ID3D11Device, context->device, &desc, NULL,
                        (ID3D11Texture3D **)object);
    }
    UINT misc = is_keyed ? D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX | D3D11_RESOURCE_MISC_SHARED_NTHANDLE
                : gbti_shape_is_cube(spec->shape) && !is_staging ? D3D11_RESOURCE_MISC_TEXTURECUBE
                                                                 : 0;
    D3D11_TEXTURE2D_DESC desc = {spec->width, spec->height, spec->levels, spec->layers, format,
                                 {1},         usage,        bind,         access,       misc};
    return GBTI_D11(CreateTexture2D, ID3D11Device, context->device, &desc, NULL, (ID3D11Texture2D **)object);
}

gbt_status gbti_d11_view_of(gbti_context *context, ID3D11Resource *object, gbti_view **view) {
    gbti_d11_view *made = malloc(sizeof *made);
    if (!made) {
        gbti_dx_release(object);
        return GBTI_NO_MEMORY();
    }
    *made = (gbti_d11_view){.base.context = context, .object = object};
    D3D11_RESOURCE_DIMENSION dimension;
    ID3D11Resource_GetType(object, &dimension);
    if (dimension == D3D11_RESOURCE_DIMENSION_BUFFER) {
        D3D11_BUFFER_DESC desc;
        ID3D11Buffer_GetDesc((ID3D11Buffer *)object, &desc);
        made->is_constant = desc.BindFlags & D3D11_BIND_CONSTANT_BUFFER;
    }
    gbt_status status = gbti_dx_query(GBT_API_D3D11, object, &IID_IDXGIKeyedMutex, &made->mutex);
    if (status == GBT_OK)
        *view = &made->base;
    else
        gbti_d11_view_destroy(&made->base);
    return status;
}

gbt_status gbti_d11_allocate(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                             gbti_view **view) {
    ID3D11Resource *object;
    GBTI_TRY(
        gbti_d11_create(gbti_d11_context_of(base), spec, D3D11_USAGE_DEFAULT, allocation->is_keyed, &object));
    allocation->size = spec->padded_size;
    allocation->dedicated = true;
    return gbti_d11_view_of(base, object, view);
}

/* Marks a texture whose one NT handle has been made. */
static const GUID exported_key = {
    0x67707562, 0x6174, 0x6F6E, {0x9A, 0x41, 0x5C, 0x0E, 0xD3, 0xD1, 0x10, 0x02}};

bool gbti_d11_was_exported(ID3D11Resource *object) {
    return ID3D11Resource_GetPrivateData(object, &exported_key, &(UINT){1}, &(char){0}) == S_OK;
}

gbt_status gbti_d11_export(ID3D11Resource *object, gbti_os_memory kind, gbti_os_handle *handle) {
    IDXGIResource1 *resource;
    HANDLE made = NULL;
    bool is_kmt = kind == GBTI_MEMORY_D3D11_KMT;
    GBTI_TRY(GBTI_D11(QueryInterface, ID3D11Resource, object,
                      is_kmt ? &IID_IDXGIResource : &IID_IDXGIResource1, (void **)&resource));
    gbt_status status = is_kmt
                            ? GBTI_D11(GetSharedHandle, IDXGIResource1, resource, &made)
                            : GBTI_D11(CreateSharedHandle, IDXGIResource1, resource, NULL,
                                       DXGI_SHARED_RESOURCE_READ | DXGI_SHARED_RESOURCE_WRITE, NULL, &made);
    gbti_dx_release(resource);
    if (status == GBT_ERROR_DRIVER && !is_kmt)
        gbti_error_append("; Direct3D 11 may make only one NT handle for a texture, so keep it adopted");
    GBTI_TRY(status);
    if (!made)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this Direct3D 11 has no shared handles");
    if (!is_kmt)
        ID3D11Resource_SetPrivateData(object, &exported_key, 1, "");
    *handle = gbti_os_handle_of(made, !is_kmt);
    return GBT_OK;
}

gbt_status gbti_d11_export_memory(gbti_view *view, gbti_handle *handle) {
    gbti_d11_view *own = (gbti_d11_view *)view;
    handle->pointer = own->object;
    if (handle->kind != GBTI_HANDLE_KEYED)
        return GBT_OK;
    if (!own->handle)
        GBTI_TRY(gbti_d11_export(own->object, view->allocation->os_memory, &own->handle));
    return gbti_handle_duplicate(own->handle, &handle->os);
}

gbt_status gbti_d11_import_memory(gbti_context *base, const gbti_spec *spec, gbti_allocation *allocation,
                                  const gbti_handle *handle, gbti_view **view) {
    (void)spec;
    if (handle->kind == GBTI_HANDLE_D3D11_OBJECT) /* This is a twin that the same device made. */
        return gbti_d11_view_of(base, gbti_dx_retain(handle->pointer), view);
    const gbti_d11_context *context = gbti_d11_context_of(base);
    HANDLE native = gbti_os_handle_native(handle->os);
    void *object;
    gbt_status status = allocation->os_memory == GBTI_MEMORY_D3D11_KMT
                            ? GBTI_D11(OpenSharedResource, ID3D11Device, context->device, native,
                                       &IID_ID3D11Texture2D, &object)
                            : GBTI_D11(OpenSharedResource1, ID3D11Device1, context->device_1, native,
                                       &IID_ID3D11Texture2D, &object);
    gbti_os_handle_close(handle->os);
    GBTI_TRY(status);
    return gbti_d11_view_of(base, object, view);
}

void gbti_d11_view_destroy(gbti_view *view) {
    gbti_d11_view *own = (gbti_d11_view *)view;
    if (own->mutex && view->holds_mutex) /* its port was lost */
        IDXGIKeyedMutex_ReleaseSync(own->mutex, own->undo_key);
    if (own->handle)
        gbti_os_handle_close(own->handle);
    gbti_d11_redraw_free(own->redraw);
    gbti_dx_release(own->mutex);
    gbti_dx_release(own->object);
    free(own);
}
