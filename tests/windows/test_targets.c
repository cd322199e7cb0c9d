/* These tests adopt the kinds of texture that engines make, and use them from the CUDA double. */
#include <gpubaton/cuda.h>
#include <string.h>

#include "stand_in.h"

enum {
    SIDE = 24,
    TARGET = D3D11_BIND_RENDER_TARGET | D3D11_BIND_SHADER_RESOURCE
};

static const float orange[] = {1, 0.2F, 0, 1};
static const uint8_t orange_texel[] = {255, 51, 0, 255};

static ID3D11Resource *make(const tester *d3d11, DXGI_FORMAT format, UINT samples, UINT bind, UINT misc) {
    ID3D11Texture2D *object;
    COM(gbt_d3d11_device(d3d11->port), CreateTexture2D,
        &(D3D11_TEXTURE2D_DESC){SIDE, SIDE, 1, 1, format, {samples}, .BindFlags = bind, .MiscFlags = misc},
        NULL, &object);
    return (ID3D11Resource *)object;
}

static gbt_status adopt(const tester *d3d11, ID3D11Resource *object, gbt_format format, uint32_t flags,
                        gbt_resource *texture) {
    return gbt_d3d11_adopt(
        d3d11->port, object,
        GBT_DESC(gbt_adopt_desc, .flags = flags, .done = com_release, object, .format = format), texture);
}

static void expect_in_cuda(const tester *cuda, gbt_resource texture, const void *texel, size_t size) {
    OK(gbt_acquire(cuda->port, &texture, 1, GBT_READ));
    const uint8_t *bytes = double_array_bytes(gbt_cuda_array(cuda->port, texture));
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++)
        EXPECT(memcmp(bytes + i * size, texel, size) == 0);
    OK(gbt_release(cuda->port, &texture, 1));
}

static void a_typeless_texture_takes_a_format_of_its_family(void) {
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    ID3D11Resource *object = make(d3d11, DXGI_FORMAT_R8G8B8A8_TYPELESS, 1, TARGET, 0);
    gbt_resource texture;
    REFUSED(adopt(d3d11, object, GBT_FORMAT_R32_FLOAT, 0, &texture), INCOMPATIBLE_FORMAT,
            "cannot be read as r32-float");
    REFUSED(adopt(d3d11, object, GBT_FORMAT_BGRA8_UNORM, 0, &texture), INCOMPATIBLE_FORMAT,
            "cannot be read as");
    REFUSED(adopt(d3d11, object, 9999, 0, &texture), INCOMPATIBLE_FORMAT, "cannot be read as");
    REFUSED(adopt(d3d11, object, GBT_FORMAT_RGBA8_UNORM, 0, &texture), UNSUPPORTED,
            "cannot register a typeless");
    OK(adopt(d3d11, object, GBT_FORMAT_RGBA8_UNORM, GBT_RESOURCE_ALLOW_COPY, &texture));
    expect_route(d3d11, cuda, texture, GBT_MEMORY_DEVICE_COPY, GBT_SYNC_GPU);

    object = make(d3d11, DXGI_FORMAT_R32G32_TYPELESS, 1, TARGET, 0);
    OK(adopt(d3d11, object, GBT_FORMAT_RG32_FLOAT, GBT_RESOURCE_ALLOW_COPY, &texture));
    expect_route(d3d11, cuda, texture, GBT_MEMORY_DEVICE_COPY, GBT_SYNC_GPU);

    object = make(d3d11, DXGI_FORMAT_B8G8R8A8_TYPELESS, 1, TARGET, D3D11_RESOURCE_MISC_SHARED);
    OK(adopt(d3d11, object, GBT_FORMAT_BGRA8_UNORM, 0, &texture));
    expect_route(d3d11, cuda, texture, GBT_MEMORY_SHARED, GBT_SYNC_GPU);

    object = make(d3d11, DXGI_FORMAT_R8G8B8A8_UNORM, 1, TARGET, 0);
    REFUSED(adopt(d3d11, object, GBT_FORMAT_RGBA8_SRGB, 0, &texture), INCOMPATIBLE_FORMAT,
            "the object is rgba8-unorm");
    OK(adopt(d3d11, object, GBT_FORMAT_RGBA8_UNORM, 0, &texture));
}

static void a_multisampled_target_is_resolved(void) {
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    ID3D11Resource *object = make(d3d11, DXGI_FORMAT_R8G8B8A8_TYPELESS, 4, TARGET, 0);
    ID3D11RenderTargetView *view;
    gbt_resource texture;
    COM(gbt_d3d11_device(d3d11->port), CreateRenderTargetView, object,
        &(D3D11_RENDER_TARGET_VIEW_DESC){DXGI_FORMAT_R8G8B8A8_UNORM, D3D11_RTV_DIMENSION_TEXTURE2DMS}, &view);
    OK(adopt(d3d11, object, GBT_FORMAT_RGBA8_UNORM, GBT_RESOURCE_ALLOW_COPY, &texture));
    OK(gbt_acquire(d3d11->port, &texture, 1, GBT_DISCARD));
    ID3D11DeviceContext_ClearRenderTargetView(gbt_d3d11_context(d3d11->port), view, orange);
    OK(gbt_release(d3d11->port, &texture, 1));
    com_release(view);
    expect_in_cuda(cuda, texture, orange_texel, sizeof orange_texel);
    REFUSED(gbt_acquire(cuda->port, &texture, 1, GBT_WRITE), INCOMPATIBLE_FORMAT, "multisampled");
}

static void depth_arrives_as_one_channel(void) {
    const struct {
        DXGI_FORMAT own, viewed;
        gbt_format shared;
        const void *quarter;
    } cases[] = {{DXGI_FORMAT_R32_TYPELESS, DXGI_FORMAT_D32_FLOAT, GBT_FORMAT_R32_FLOAT, &(float){0.25F}},
                 {DXGI_FORMAT_D32_FLOAT, DXGI_FORMAT_D32_FLOAT, GBT_FORMAT_R32_FLOAT, &(float){0.25F}},
                 {DXGI_FORMAT_D16_UNORM, DXGI_FORMAT_D16_UNORM, GBT_FORMAT_R16_UNORM, &(uint16_t){16384}},
                 {DXGI_FORMAT_R32G8X24_TYPELESS, DXGI_FORMAT_D32_FLOAT_S8X24_UINT, GBT_FORMAT_R32_FLOAT,
                  &(float){0.25F}},
                 {DXGI_FORMAT_D24_UNORM_S8_UINT, DXGI_FORMAT_D24_UNORM_S8_UINT, GBT_FORMAT_R32_FLOAT,
                  &(float){0x400000 / (float)0xFFFFFF}}};
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ID3D11Resource *object = make(d3d11, cases[i].own, 1, D3D11_BIND_DEPTH_STENCIL, 0);
        ID3D11DepthStencilView *view;
        gbt_resource texture;
        COM(gbt_d3d11_device(d3d11->port), CreateDepthStencilView, object,
            &(D3D11_DEPTH_STENCIL_VIEW_DESC){cases[i].viewed, D3D11_DSV_DIMENSION_TEXTURE2D}, &view);
        OK(adopt(d3d11, object, 0, GBT_RESOURCE_ALLOW_COPY, &texture));
        EXPECT(resource_info(hub, texture).format == cases[i].shared);
        OK(gbt_acquire(d3d11->port, &texture, 1, GBT_DISCARD));
        ID3D11DeviceContext_ClearDepthStencilView(gbt_d3d11_context(d3d11->port), view, D3D11_CLEAR_DEPTH,
                                                  0.25F, 0);
        OK(gbt_release(d3d11->port, &texture, 1));
        com_release(view);
        expect_in_cuda(cuda, texture, cases[i].quarter, gbt_format_size(cases[i].shared));
    }
}

static void two_channels_are_shared_where_the_driver_says_so(void) {
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    expect_route(d3d11, cuda, new_texture(GBT_FORMAT_RG8_UNORM, SIDE, SIDE, 0), GBT_MEMORY_REGISTERED,
                 GBT_SYNC_GPU);
    doubles()->shares_two_channels = true;
    expect_route(d3d11, cuda, new_texture(GBT_FORMAT_RG32_FLOAT, SIDE, SIDE, 0), GBT_MEMORY_SHARED,
                 GBT_SYNC_GPU);
}

static ID3D12Resource *new_d3d12_target(ID3D12Device *device, DXGI_FORMAT format, UINT samples,
                                        D3D12_RESOURCE_FLAGS flags) {
    D3D12_RESOURCE_DESC desc = {
        D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0, SIDE, SIDE, 1, 1, format, {samples}, .Flags = flags};
    return d3d12_object_create(device, desc, D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_NONE);
}

static ID3D12DescriptorHeap *new_heap_of_one_view(ID3D12Device *device, D3D12_DESCRIPTOR_HEAP_TYPE type,
                                                  D3D12_CPU_DESCRIPTOR_HANDLE *view) {
    ID3D12DescriptorHeap *views;
    COM(device, CreateDescriptorHeap, &(D3D12_DESCRIPTOR_HEAP_DESC){type, 1}, &IID_ID3D12DescriptorHeap,
        (void **)&views);
    views->lpVtbl->GetCPUDescriptorHandleForHeapStart(views, view);
    return views;
}

static void direct3d_12_resolves_a_typeless_target(void) {
    tester *d3d12 = need(GBT_API_D3D12), *cuda = need_cuda();
    ID3D12Device *device = gbt_d3d12_device(d3d12->port);
    ID3D12Resource *object =
        new_d3d12_target(device, DXGI_FORMAT_R8G8B8A8_TYPELESS, 4, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    D3D12_CPU_DESCRIPTOR_HANDLE view;
    ID3D12DescriptorHeap *views = new_heap_of_one_view(device, D3D12_DESCRIPTOR_HEAP_TYPE_RTV, &view);
    gbt_resource texture;
    device->lpVtbl->CreateRenderTargetView(
        device, object,
        &(D3D12_RENDER_TARGET_VIEW_DESC){DXGI_FORMAT_R8G8B8A8_UNORM, D3D12_RTV_DIMENSION_TEXTURE2DMS}, view);
    OK(gbt_d3d12_adopt(d3d12->port, GBT_DESC(gbt_d3d12_object, .resource = object),
                       GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object,
                                .format = GBT_FORMAT_RGBA8_UNORM),
                       &texture));
    ID3D12GraphicsCommandList *list = d3d12_begin(device);
    ID3D12GraphicsCommandList_ClearRenderTargetView(list, view, orange, 0, NULL);
    com_must(ID3D12GraphicsCommandList_Close(list), "Close");
    OK(gbt_d3d12_submit(d3d12->port,
                        GBT_DESC(gbt_d3d12_submit_desc, .use_count = 1,
                                 .uses = &(gbt_use){texture, GBT_DISCARD, D3D12_RESOURCE_STATE_RENDER_TARGET},
                                 .lists = (ID3D12CommandList **)&list, .list_count = 1)));
    expect_in_cuda(cuda, texture, orange_texel, sizeof orange_texel);
    OK(gbt_port_finish(d3d12->port));
    com_release(list);
    com_release(views);
}

static void direct3d_12_copies_16_bit_depth(void) {
    tester *d3d12 = need(GBT_API_D3D12), *cuda = need_cuda();
    ID3D12Device *device = gbt_d3d12_device(d3d12->port);
    ID3D12Resource *object =
        new_d3d12_target(device, DXGI_FORMAT_D16_UNORM, 1, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
    D3D12_CPU_DESCRIPTOR_HANDLE view;
    ID3D12DescriptorHeap *views = new_heap_of_one_view(device, D3D12_DESCRIPTOR_HEAP_TYPE_DSV, &view);
    gbt_resource texture;
    device->lpVtbl->CreateDepthStencilView(device, object, NULL, view);
    OK(gbt_d3d12_adopt(
        d3d12->port, GBT_DESC(gbt_d3d12_object, .resource = object),
        GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object), &texture));
    ID3D12GraphicsCommandList *list = d3d12_begin(device);
    ID3D12GraphicsCommandList_ClearDepthStencilView(list, view, D3D12_CLEAR_FLAG_DEPTH, 0.25F, 0, 0, NULL);
    com_must(ID3D12GraphicsCommandList_Close(list), "Close");
    OK(gbt_d3d12_submit(d3d12->port,
                        GBT_DESC(gbt_d3d12_submit_desc, .use_count = 1,
                                 .uses = &(gbt_use){texture, GBT_DISCARD, D3D12_RESOURCE_STATE_DEPTH_WRITE},
                                 .lists = (ID3D12CommandList **)&list, .list_count = 1)));
    expect_in_cuda(cuda, texture, &(uint16_t){16384}, sizeof(uint16_t));
    OK(gbt_port_finish(d3d12->port));
    com_release(list);
    com_release(views);
}

/* Wine's compiler has no multisampled textures. */
static void a_shader_that_does_not_compile_loses_nothing(void) {
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    ID3D11Resource *object = make(d3d11, DXGI_FORMAT_D32_FLOAT, 4, D3D11_BIND_DEPTH_STENCIL, 0);
    REFUSED(adopt(d3d11, object, 0, GBT_RESOURCE_ALLOW_COPY, &(gbt_resource){0}), UNSUPPORTED, "TEXTURE2DMS");
    EXPECT(ID3D11Resource_Release(object) == 0);
    expect_route(d3d11, cuda, new_texture(GBT_FORMAT_RGBA8_UNORM, SIDE, SIDE, 0), GBT_MEMORY_SHARED,
                 GBT_SYNC_GPU);
}

static void a_redraw_leaves_the_callers_state(void) {
    tester *d3d11 = need(GBT_API_D3D11);
    ID3D11DeviceContext *immediate = gbt_d3d11_context(d3d11->port);
    D3D11_VIEWPORT before = {1, 2, 3, 4, 0, 1}, after;
    D3D11_PRIMITIVE_TOPOLOGY topology;
    gbt_resource texture;
    ID3D11DeviceContext_RSSetViewports(immediate, 1, &before);
    ID3D11DeviceContext_IASetPrimitiveTopology(immediate, D3D11_PRIMITIVE_TOPOLOGY_LINELIST);
    OK(adopt(
        d3d11,
        make(d3d11, DXGI_FORMAT_R24G8_TYPELESS, 1, D3D11_BIND_DEPTH_STENCIL | D3D11_BIND_SHADER_RESOURCE, 0),
        0, GBT_RESOURCE_ALLOW_COPY, &texture));
    ID3D11DeviceContext_RSGetViewports(immediate, &(UINT){1}, &after);
    ID3D11DeviceContext_IAGetPrimitiveTopology(immediate, &topology);
    EXPECT(after.TopLeftY == 2 && after.Width == 3 && topology == D3D11_PRIMITIVE_TOPOLOGY_LINELIST);
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(a_typeless_texture_takes_a_format_of_its_family),
                                 TEST(a_multisampled_target_is_resolved),
                                 TEST(depth_arrives_as_one_channel),
                                 TEST(two_channels_are_shared_where_the_driver_says_so),
                                 TEST(direct3d_12_resolves_a_typeless_target),
                                 TEST(direct3d_12_copies_16_bit_depth),
                                 TEST(a_shader_that_does_not_compile_loses_nothing),
                                 TEST(a_redraw_leaves_the_callers_state)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
