/* Wine has no NV12 or P010. Here such a texture is really its first plane, and keeps the second as private
 * data. Only the calls that Direct3D allows on one plane reach the second. */
#include "doubles.h"

static const GUID second_key = {0xD0B1E5, 12, 2, {0}};
static ID3D11DeviceVtbl real_11;
static ID3D11DeviceContextVtbl real_context;
static ID3D11Texture2DVtbl real_texture;
static ID3D12DeviceVtbl real_12;
static ID3D12GraphicsCommandListVtbl real_list;
static ID3D12ResourceVtbl real_resource;

static bool is_planar(DXGI_FORMAT format) {
    return format == DXGI_FORMAT_NV12 || format == DXGI_FORMAT_P010;
}

static DXGI_FORMAT plane_format(DXGI_FORMAT format, int plane) {
    static const DXGI_FORMAT planes[][2] = {{DXGI_FORMAT_R8_UNORM, DXGI_FORMAT_R8G8_UNORM},
                                            {DXGI_FORMAT_R16_UNORM, DXGI_FORMAT_R16G16_UNORM}};
    return planes[format == DXGI_FORMAT_P010][plane];
}

static DXGI_FORMAT planar_format(DXGI_FORMAT first) {
    return first == DXGI_FORMAT_R8_UNORM ? DXGI_FORMAT_NV12 : DXGI_FORMAT_P010;
}

/* ---- Direct3D 11 ---- */

static ID3D11Resource *second_in_11(void *texture) {
    ID3D11Resource *second = NULL;
    if (ID3D11Resource_GetPrivateData((ID3D11Resource *)texture, &second_key, &(UINT){sizeof(void *)},
                                      &second) == S_OK)
        com_release(second);
    return second;
}

static HRESULT STDMETHODCALLTYPE create_texture(ID3D11Device *device, const D3D11_TEXTURE2D_DESC *desc,
                                                const D3D11_SUBRESOURCE_DATA *data, ID3D11Texture2D **made) {
    if (!is_planar(desc->Format))
        return real_11.CreateTexture2D(device, desc, data, made);
    RULE(!data && desc->Width % 2 == 0 && desc->Height % 2 == 0);
    ID3D11Texture2D *planes[2];
    for (int i = 0; i < 2; i++) {
        D3D11_TEXTURE2D_DESC plane = *desc;
        plane.Format = plane_format(desc->Format, i);
        plane.Width >>= i;
        plane.Height >>= i;
        com_must(real_11.CreateTexture2D(device, &plane, NULL, &planes[i]), "CreateTexture2D");
    }
    COM(planes[0], SetPrivateDataInterface, &second_key, (IUnknown *)planes[1]);
    com_release(planes[1]);
    *made = planes[0];
    return S_OK;
}

static void STDMETHODCALLTYPE describe_texture(ID3D11Texture2D *texture, D3D11_TEXTURE2D_DESC *desc) {
    real_texture.GetDesc(texture, desc);
    if (second_in_11(texture))
        desc->Format = planar_format(desc->Format);
}

static HRESULT STDMETHODCALLTYPE check_format(ID3D11Device *device, DXGI_FORMAT format, UINT *support) {
    return real_11.CheckFormatSupport(device, is_planar(format) ? plane_format(format, 1) : format, support);
}

ID3D11Resource *double_d3d11_plane(ID3D11Resource *texture, DXGI_FORMAT viewed) {
    ID3D11Resource *second = second_in_11(texture);
    return second && (viewed == DXGI_FORMAT_R8G8_UNORM || viewed == DXGI_FORMAT_R16G16_UNORM) ? second
                                                                                              : texture;
}

static HRESULT STDMETHODCALLTYPE create_source(ID3D11Device *device, ID3D11Resource *object,
                                               const D3D11_SHADER_RESOURCE_VIEW_DESC *desc,
                                               ID3D11ShaderResourceView **view) {
    return real_11.CreateShaderResourceView(device, desc ? double_d3d11_plane(object, desc->Format) : object,
                                            desc, view);
}

static HRESULT STDMETHODCALLTYPE create_target(ID3D11Device *device, ID3D11Resource *object,
                                               const D3D11_RENDER_TARGET_VIEW_DESC *desc,
                                               ID3D11RenderTargetView **view) {
    return real_11.CreateRenderTargetView(device, desc ? double_d3d11_plane(object, desc->Format) : object,
                                          desc, view);
}

static void STDMETHODCALLTYPE copy_whole(ID3D11DeviceContext *context, ID3D11Resource *to,
                                         ID3D11Resource *from) {
    RULE(!second_in_11(to) == !second_in_11(from));
    real_context.CopyResource(context, to, from);
    if (second_in_11(to))
        real_context.CopyResource(context, second_in_11(to), second_in_11(from));
}

void double_add_planes_to_d3d11(ID3D11Device *device, ID3D11DeviceContext *context) {
    ID3D11Texture2D *texture;
    COM(device, CreateTexture2D, &(D3D11_TEXTURE2D_DESC){1, 1, 1, 1, DXGI_FORMAT_R8_UNORM, {1}}, NULL,
        &texture);
    PATCH(texture, GetDesc, describe_texture, real_texture.GetDesc);
    com_release(texture);
    PATCH(device, CreateTexture2D, create_texture, real_11.CreateTexture2D);
    PATCH(device, CheckFormatSupport, check_format, real_11.CheckFormatSupport);
    PATCH(device, CreateShaderResourceView, create_source, real_11.CreateShaderResourceView);
    PATCH(device, CreateRenderTargetView, create_target, real_11.CreateRenderTargetView);
    PATCH(context, CopyResource, copy_whole, real_context.CopyResource);
}

/* ---- Direct3D 12 ---- */

static ID3D12Resource *second_in_12(ID3D12Resource *texture) {
    ID3D12Resource *second = NULL;
    if (ID3D12Resource_GetPrivateData(texture, &second_key, &(UINT){sizeof(void *)}, &second) == S_OK)
        com_release(second);
    return second;
}

static D3D12_RESOURCE_DESC *STDMETHODCALLTYPE describe_resource(ID3D12Resource *resource,
                                                                D3D12_RESOURCE_DESC *desc) {
    real_resource.GetDesc(resource, desc);
    if (second_in_12(resource))
        desc->Format = planar_format(desc->Format);
    return desc;
}

static HRESULT STDMETHODCALLTYPE create_resource(ID3D12Device *device, const D3D12_HEAP_PROPERTIES *heap,
                                                 D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                                 D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                                 REFIID id, void **made) {
    if (!is_planar(desc->Format))
        return real_12.CreateCommittedResource(device, heap, flags, desc, state, clear, id, made);
    ID3D12Resource *planes[2];
    for (int i = 0; i < 2; i++) {
        D3D12_RESOURCE_DESC plane = *desc;
        plane.Format = plane_format(desc->Format, i);
        plane.Width >>= i;
        plane.Height >>= i;
        com_must(real_12.CreateCommittedResource(device, heap, flags, &plane, state, clear, id,
                                                 (void **)&planes[i]),
                 "CreateCommittedResource");
    }
    COM(planes[0], SetPrivateDataInterface, &second_key, (IUnknown *)planes[1]);
    PATCH(planes[0], GetDesc, describe_resource, real_resource.GetDesc);
    com_release(planes[1]);
    *made = planes[0];
    return S_OK;
}

static D3D12_TEXTURE_COPY_LOCATION real_place(D3D12_TEXTURE_COPY_LOCATION place) {
    ID3D12Resource *second = second_in_12(place.pResource);
    RULE(!second || place.SubresourceIndex < 2);
    return second && place.SubresourceIndex ? (D3D12_TEXTURE_COPY_LOCATION){second} : place;
}

static void STDMETHODCALLTYPE copy_region(ID3D12GraphicsCommandList *list,
                                          const D3D12_TEXTURE_COPY_LOCATION *to, UINT x, UINT y, UINT z,
                                          const D3D12_TEXTURE_COPY_LOCATION *from, const D3D12_BOX *box) {
    D3D12_TEXTURE_COPY_LOCATION ends[] = {real_place(*to), real_place(*from)};
    real_list.CopyTextureRegion(list, &ends[0], x, y, z, &ends[1], box);
}

static void STDMETHODCALLTYPE record_barriers(ID3D12GraphicsCommandList *list, UINT count,
                                              const D3D12_RESOURCE_BARRIER *barriers) {
    real_list.ResourceBarrier(list, count, barriers);
    for (UINT i = 0; i < count; i++) {
        D3D12_RESOURCE_BARRIER second = barriers[i];
        if (second.Type == D3D12_RESOURCE_BARRIER_TYPE_TRANSITION &&
            (second.Transition.pResource = second_in_12(second.Transition.pResource)))
            real_list.ResourceBarrier(list, 1, &second);
    }
}

void double_add_planes_to_d3d12(ID3D12Device *device) {
    ID3D12GraphicsCommandList *list = d3d12_begin(device);
    PATCH(device, CreateCommittedResource, create_resource, real_12.CreateCommittedResource);
    PATCH(list, CopyTextureRegion, copy_region, real_list.CopyTextureRegion);
    PATCH(list, ResourceBarrier, record_barriers, real_list.ResourceBarrier);
    com_release(list);
}
