#define INITGUID
#include "support/d3d.h"

void com_must(HRESULT result, const char *call) {
    if (FAILED(result))
        die("%s gave HRESULT 0x%08x", call, (unsigned)result);
}

void com_release(void *object) {
    if (object)
        IUnknown_Release((IUnknown *)object);
}

DXGI_FORMAT dxgi_format_of(gbt_format format) {
#define ONE(ours, theirs, number) [GBT_FORMAT_##ours##_##number] = DXGI_FORMAT_##theirs##_##number
#define INTEGERS(ours, theirs) ONE(ours, theirs, UINT), ONE(ours, theirs, SINT)
#define OF_8(ours, theirs) INTEGERS(ours, theirs), ONE(ours, theirs, UNORM), ONE(ours, theirs, SNORM)
#define OF_16(ours, theirs) OF_8(ours, theirs), ONE(ours, theirs, FLOAT)
#define OF_32(ours, theirs) INTEGERS(ours, theirs), ONE(ours, theirs, FLOAT)
    static const DXGI_FORMAT formats[GBT_FORMAT_P010 + 1] = {
        OF_8(R8, R8),
        OF_8(RG8, R8G8),
        OF_8(RGBA8, R8G8B8A8),
        OF_16(R16, R16),
        OF_16(RG16, R16G16),
        OF_16(RGBA16, R16G16B16A16),
        OF_32(R32, R32),
        OF_32(RG32, R32G32),
        OF_32(RGBA32, R32G32B32A32),
        ONE(BGRA8, B8G8R8A8, UNORM),
        ONE(RGB10A2, R10G10B10A2, UNORM),
        ONE(DEPTH32, D32, FLOAT),
        [GBT_FORMAT_RGBA8_SRGB] = DXGI_FORMAT_R8G8B8A8_UNORM_SRGB,
        [GBT_FORMAT_BGRA8_SRGB] = DXGI_FORMAT_B8G8R8A8_UNORM_SRGB};
    return formats[format];
}

static bool is_1d(const gbt_texture_desc *texture) {
    return texture->shape == GBT_SHAPE_1D || texture->shape == GBT_SHAPE_1D_ARRAY;
}

D3D12_RESOURCE_DESC d3d12_desc_of(const gbt_texture_desc *texture, uint64_t size) {
    if (!texture)
        return (D3D12_RESOURCE_DESC){D3D12_RESOURCE_DIMENSION_BUFFER, 0, size, 1, 1, 1, .SampleDesc = {1},
                                     D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    return (D3D12_RESOURCE_DESC){is_1d(texture)                   ? D3D12_RESOURCE_DIMENSION_TEXTURE1D
                                 : texture->shape == GBT_SHAPE_3D ? D3D12_RESOURCE_DIMENSION_TEXTURE3D
                                                                  : D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                 0,
                                 texture->width,
                                 texture->height,
                                 (UINT16)(texture->depth * texture->layers),
                                 (UINT16)texture->levels,
                                 dxgi_format_of(texture->format),
                                 {1},
                                 .Flags = texture->format == GBT_FORMAT_DEPTH32_FLOAT
                                              ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL
                                              : D3D12_RESOURCE_FLAG_NONE};
}

ID3D12Resource *d3d12_object_create(ID3D12Device *device, D3D12_RESOURCE_DESC desc, D3D12_HEAP_TYPE heap,
                                    D3D12_HEAP_FLAGS flags) {
    ID3D12Resource *object;
    COM(device, CreateCommittedResource, &(D3D12_HEAP_PROPERTIES){heap}, flags, &desc,
        heap == D3D12_HEAP_TYPE_UPLOAD     ? D3D12_RESOURCE_STATE_GENERIC_READ
        : heap == D3D12_HEAP_TYPE_READBACK ? D3D12_RESOURCE_STATE_COPY_DEST
                                           : D3D12_RESOURCE_STATE_COMMON,
        NULL, &IID_ID3D12Resource, (void **)&object);
    return object;
}

void d3d12_transition(ID3D12GraphicsCommandList *list, ID3D12Resource *object, D3D12_RESOURCE_STATES from,
                      D3D12_RESOURCE_STATES to) {
    D3D12_RESOURCE_BARRIER barrier = {
        D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
        .Transition = {object, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, from, to}};
    ID3D12GraphicsCommandList_ResourceBarrier(list, 1, &barrier);
}

ID3D12GraphicsCommandList *d3d12_begin(ID3D12Device *device) {
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    COM(device, CreateCommandAllocator, D3D12_COMMAND_LIST_TYPE_DIRECT, &IID_ID3D12CommandAllocator,
        (void **)&allocator);
    COM(device, CreateCommandList, 0, D3D12_COMMAND_LIST_TYPE_DIRECT, allocator, NULL,
        &IID_ID3D12GraphicsCommandList, (void **)&list);
    COM(list, SetPrivateDataInterface, &IID_ID3D12CommandAllocator, (IUnknown *)allocator);
    com_release(allocator);
    return list;
}

void d3d12_execute(ID3D12CommandQueue *queue, ID3D12GraphicsCommandList *list) {
    com_must(ID3D12GraphicsCommandList_Close(list), "Close");
    ID3D12CommandQueue_ExecuteCommandLists(queue, 1, (ID3D12CommandList **)&list);
}

void d3d12_finish(ID3D12CommandQueue *queue) {
    ID3D12Device *device;
    ID3D12Fence *fence;
    COM(queue, GetDevice, &IID_ID3D12Device, (void **)&device);
    COM(device, CreateFence, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, (void **)&fence);
    COM(queue, Signal, fence, 1);
    while (!ID3D12Fence_GetCompletedValue(fence))
        pause_briefly();
    com_release(fence);
    com_release(device);
}

#ifdef _WIN32
ID3D11Resource *d3d11_object_create(ID3D11Device *device, const gbt_texture_desc *texture, uint64_t size,
                                    D3D11_USAGE usage, UINT misc_flags) {
    bool is_staging = usage == D3D11_USAGE_STAGING;
    UINT access = is_staging ? D3D11_CPU_ACCESS_READ : 0, bind = is_staging ? 0
                                                                 : texture  ? D3D11_BIND_SHADER_RESOURCE
                                                                            : D3D11_BIND_VERTEX_BUFFER;
    void *object = NULL;
    if (!texture) {
        COM(device, CreateBuffer, &(D3D11_BUFFER_DESC){(UINT)size, usage, bind, access, misc_flags}, NULL,
            (ID3D11Buffer **)&object);
        return object;
    }
    DXGI_FORMAT format = dxgi_format_of(texture->format);
    if (texture->format == GBT_FORMAT_DEPTH32_FLOAT)
        bind = D3D11_BIND_DEPTH_STENCIL;
    if (texture->shape == GBT_SHAPE_CUBE || texture->shape == GBT_SHAPE_CUBE_ARRAY)
        misc_flags |= D3D11_RESOURCE_MISC_TEXTURECUBE;
    if (is_1d(texture))
        ID3D11Device_CreateTexture1D(
            device,
            (&(D3D11_TEXTURE1D_DESC){texture->width, texture->levels, texture->layers, format, usage, bind,
                                     access, misc_flags}),
            NULL, (ID3D11Texture1D **)&object);
    else if (texture->shape == GBT_SHAPE_3D)
        ID3D11Device_CreateTexture3D(
            device,
            (&(D3D11_TEXTURE3D_DESC){texture->width, texture->height, texture->depth, texture->levels, format,
                                     usage, bind, access, misc_flags}),
            NULL, (ID3D11Texture3D **)&object);
    else
        ID3D11Device_CreateTexture2D(device,
                                     (&(D3D11_TEXTURE2D_DESC){texture->width,
                                                              texture->height,
                                                              texture->levels,
                                                              texture->layers,
                                                              format,
                                                              {1},
                                                              usage,
                                                              bind,
                                                              access,
                                                              misc_flags}),
                                     NULL, (ID3D11Texture2D **)&object);
    return object;
}
#endif
