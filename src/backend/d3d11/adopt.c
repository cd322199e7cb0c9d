/* The caller's own buffers, textures and fences. */
#include "d3d11_backend.h"

#include <stdio.h>

typedef struct d11_foreign {
    gbti_foreign base;
    ID3D11Resource *object;
    D3D11_USAGE usage;
    UINT misc_flags;
    bool is_typeless, is_multisampled, is_redrawn;
} d11_foreign;

#define SET_REASON(foreign, ...) snprintf((foreign)->base.reason, sizeof(foreign)->base.reason, __VA_ARGS__)

static gbt_status expect_own(const gbt_port *port, void *child, const char *what) {
    ID3D11Device *device;
    ID3D11DeviceChild_GetDevice((ID3D11DeviceChild *)child, &device);
    gbti_dx_release(device);
    if (device != gbti_d11_context_of(port->context)->device)
        return GBTI_FAIL(GBT_ERROR_DEVICE_MISMATCH, "the %s is of another ID3D11Device than port '%s'", what,
                         port->label);
    return GBT_OK;
}

/* The bytes of depth with no stencil and one sample can simply be copied. */
static gbt_status plan_copy(const gbt_port *port, gbti_dx_texture *texture, d11_foreign *foreign) {
    const gbti_dx_depth *depth = texture->is_depth ? gbti_dx_depth_of(texture->format) : NULL;
    const gbti_format *format = gbti_format_from_dxgi(texture->format);
    foreign->is_multisampled = texture->samples > 1;
    if (depth) {
        foreign->is_redrawn = depth->has_stencil || foreign->is_multisampled;
        gbti_dx_take_depth_as_colour(depth, texture, &foreign->base);
        texture->samples = 1;
    }
    if (!format || !format->planes[0])
        return GBT_OK;
    UINT has = 0, needed = D3D11_FORMAT_SUPPORT_SHADER_LOAD | D3D11_FORMAT_SUPPORT_RENDER_TARGET;
    foreign->is_redrawn = true;
    GBTI_TRY(GBTI_D11_ASK(CheckFormatSupport, ID3D11Device, gbti_d11_context_of(port->context)->device,
                          texture->format, &has));
    if (needed & ~has)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "Direct3D 11 on %s cannot both read and draw the planes of %s",
                         port->context->device.name, format->name);
    return GBT_OK;
}

static gbt_status read_desc(const gbt_port *port, gbt_format wanted, d11_foreign *foreign) {
    D3D11_RESOURCE_DIMENSION dimension;
    gbti_dx_texture texture;
    ID3D11Resource_GetType(foreign->object, &dimension);
    if (dimension == D3D11_RESOURCE_DIMENSION_BUFFER) {
        D3D11_BUFFER_DESC desc;
        ID3D11Buffer_GetDesc((ID3D11Buffer *)foreign->object, &desc);
        foreign->base.size = desc.ByteWidth;
        foreign->usage = desc.Usage;
        foreign->misc_flags = desc.MiscFlags;
        return GBT_OK;
    }
    if (dimension == D3D11_RESOURCE_DIMENSION_TEXTURE1D) {
        D3D11_TEXTURE1D_DESC desc;
        ID3D11Texture1D_GetDesc((ID3D11Texture1D *)foreign->object, &desc);
        texture = (gbti_dx_texture){.format = desc.Format,
                                    .dimensions = 1,
                                    .width = desc.Width,
                                    .height = 1,
                                    .depth = desc.ArraySize,
                                    .levels = desc.MipLevels,
                                    .samples = 1};
        foreign->usage = desc.Usage;
    } else if (dimension == D3D11_RESOURCE_DIMENSION_TEXTURE3D) {
        D3D11_TEXTURE3D_DESC desc;
        ID3D11Texture3D_GetDesc((ID3D11Texture3D *)foreign->object, &desc);
        texture = (gbti_dx_texture){.format = desc.Format,
                                    .dimensions = 3,
                                    .width = desc.Width,
                                    .height = desc.Height,
                                    .depth = desc.Depth,
                                    .levels = desc.MipLevels,
                                    .samples = 1};
        foreign->usage = desc.Usage;
    } else {
        D3D11_TEXTURE2D_DESC desc;
        ID3D11Texture2D_GetDesc((ID3D11Texture2D *)foreign->object, &desc);
        texture = (gbti_dx_texture){.format = desc.Format,
                                    .dimensions = 2,
                                    .width = desc.Width,
                                    .height = desc.Height,
                                    .depth = desc.ArraySize,
                                    .levels = desc.MipLevels,
                                    .samples = desc.SampleDesc.Count,
                                    .is_cube = desc.MiscFlags & D3D11_RESOURCE_MISC_TEXTURECUBE,
                                    .is_depth = desc.BindFlags & D3D11_BIND_DEPTH_STENCIL};
        foreign->usage = desc.Usage;
        foreign->misc_flags = desc.MiscFlags;
    }
    GBTI_TRY(plan_copy(port, &texture, foreign));
    foreign->is_typeless = gbti_dx_is_typeless(texture.format);
    GBTI_TRY(gbti_dx_read_texture(&texture, wanted, &foreign->base));
    foreign->base.texture.usage = foreign->is_redrawn ? GBT_USAGE_SAMPLED | GBT_USAGE_RENDER_TARGET : 0;
    return gbti_d11_check_format(gbti_format_find(foreign->base.texture.format));
}

static gbt_status read_usage(ID3D11Resource *object, DXGI_USAGE *usage) {
    IDXGIResource *resource;
    *usage = 0;
    GBTI_TRY(gbti_dx_query(GBT_API_D3D11, object, &IID_IDXGIResource, &resource));
    gbt_status status = resource ? GBTI_D11_ASK(GetUsage, IDXGIResource, resource, usage) : GBT_OK;
    gbti_dx_release(resource);
    return status;
}

/* No API may touch a texture with a keyed mutex without taking that. */
static void choose_exports(const gbt_port *port, DXGI_USAGE usage, d11_foreign *foreign) {
    const gbti_context *context = port->context;
    UINT flags = foreign->misc_flags;
    foreign->base.allocation_name = foreign->base.object;
    foreign->base.allocation =
        (gbti_allocation){.dedicated = true,
                          .memory_type = GBTI_ANY_MEMORY_TYPE,
                          .os_memory = flags & D3D11_RESOURCE_MISC_SHARED_NTHANDLE ? GBTI_MEMORY_D3D11_TEXTURE
                                                                                   : GBTI_MEMORY_D3D11_KMT};
    foreign->base.has_keyed_mutex = flags & D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX;
    if (foreign->base.is_widened)
        return;
    foreign->base.exports =
        foreign->base.has_keyed_mutex || foreign->is_typeless ? 0 : GBTI_HANDLE_D3D11_OBJECT;
    if (foreign->base.size && foreign->base.has_keyed_mutex) {
        SET_REASON(foreign, "CUDA cannot register a buffer with a keyed mutex; create it without one");
    } else if (usage & DXGI_USAGE_BACK_BUFFER) {
        foreign->base.exports = 0;
        SET_REASON(foreign,
                   "a swap chain's buffer can be neither shared nor registered; draw into a texture");
    } else if (gbti_d11_was_exported(foreign->object)) {
        SET_REASON(
            foreign,
            "Direct3D 11 makes one NT handle for a texture, and an earlier adoption had it; keep it adopted");
    } else if (flags & D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX) {
        foreign->base.exports = GBTI_HANDLE_KEYED;
        SET_REASON(foreign,
                   "only Direct3D 11, CUDA and OpenGL with GL_EXT_win32_keyed_mutex take its keyed mutex; "
                   "create it with D3D11_RESOURCE_MISC_SHARED in place of that");
    } else if (foreign->is_typeless && !(flags & D3D11_RESOURCE_MISC_SHARED)) {
        SET_REASON(
            foreign,
            "CUDA cannot register a typeless texture; make it a 2D texture with D3D11_RESOURCE_MISC_SHARED");
    } else if (foreign->base.size || !(flags & D3D11_RESOURCE_MISC_SHARED)) {
        SET_REASON(foreign, "only CUDA can reach it in place; for other APIs, make it a 2D texture with "
                            "D3D11_RESOURCE_MISC_SHARED");
    } else if (!context->private_device) {
        SET_REASON(foreign, "%.250s",
                   context->caps.imports & GBTI_HANDLE_OPAQUE ? context->private_device_reason
                                                              : context->caps.memory_reason);
    } else {
        foreign->base.exports = GBTI_HANDLE_OPAQUE;
    }
}

gbt_status gbt_d3d11_adopt(gbt_port *port, ID3D11Resource *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource) {
    GBTI_TRY(gbti_adopt_begin(port, GBT_API_D3D11, resource));
    GBTI_REQUIRE(object);
    d11_foreign foreign = {.base.object = (uintptr_t)object, .object = object};
    GBTI_TRY(GBTI_DX_EXPECT(GBT_API_D3D11, object, ID3D11Resource));
    GBTI_TRY(expect_own(port, object, "resource"));
    gbt_adopt_desc given;
    GBTI_TRY(gbti_adopt_read_desc(desc, &given));
    GBTI_TRY(read_desc(port, given.format, &foreign));
    if (foreign.usage != D3D11_USAGE_DEFAULT)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the GPU cannot write an immutable, dynamic or staging "
                                                "resource; create it with D3D11_USAGE_DEFAULT");
    DXGI_USAGE usage;
    GBTI_TRY(read_usage(object, &usage));
    choose_exports(port, usage, &foreign);
    return gbti_adopt(port, desc, &foreign.base, resource);
}

gbt_status gbti_d11_wrap_foreign(gbti_context *context, const gbti_spec *spec, const gbti_foreign *foreign,
                                 gbti_view **view) {
    (void)spec;
    const d11_foreign *own = (const d11_foreign *)foreign;
    if (own->is_redrawn)
        GBTI_TRY(gbti_d11_pipeline_make(gbti_d11_context_of(context), own->is_multisampled));
    GBTI_TRY(gbti_d11_view_of(context, gbti_dx_retain(own->object), view));
    ((gbti_d11_view *)*view)->is_multisampled = own->is_multisampled;
    ((gbti_d11_view *)*view)->is_redrawn = own->is_redrawn;
    return GBT_OK;
}

uint64_t gbti_d11_object_of(const gbti_view *view) {
    return (uintptr_t)((const gbti_d11_view *)view)->object;
}

gbt_status gbti_d11_export_foreign(gbti_context *context, const gbti_foreign *foreign,
                                   gbti_os_handle *handle) {
    (void)context;
    return gbti_d11_export(((const d11_foreign *)foreign)->object, foreign->allocation.os_memory, handle);
}

gbt_status gbt_d3d11_adopt_fence(gbt_port *port, ID3D11Fence *object, const char *label, gbt_fence **fence) {
    GBTI_REQUIRE(fence);
    *fence = NULL;
    GBTI_TRY(gbti_port_expect(port, GBT_API_D3D11));
    GBTI_REQUIRE(object);
    GBTI_TRY(expect_own(port, object, "fence"));
    HANDLE handle;
    HRESULT result = ID3D11Fence_CreateSharedHandle(object, NULL, GENERIC_ALL, NULL, &handle);
    if (result == E_INVALIDARG)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the fence is not shareable; create it with D3D11_FENCE_FLAG_SHARED");
    GBTI_TRY(gbti_dx_check(GBT_API_D3D11, result, "CreateSharedHandle"));
    return gbti_fence_adopt(port, gbti_os_handle_of(handle, true), label, fence);
}
