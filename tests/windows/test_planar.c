/* These tests adopt an engine's NV12 and P010 textures, whose planes the doubles keep apart. */
#include <gpubaton/cuda.h>
#include <gpubaton/video.h>
#include <string.h>

#include "stand_in.h"

enum {
    WIDTH = 24,
    HEIGHT = 12,
    MOST_BYTES = 2 * WIDTH * HEIGHT
};

static const struct {
    DXGI_FORMAT native, planes[2];
    gbt_format shared;
    size_t sample_size;
} formats[] = {{DXGI_FORMAT_NV12, {DXGI_FORMAT_R8_UNORM, DXGI_FORMAT_R8G8_UNORM}, GBT_FORMAT_NV12, 1},
               {DXGI_FORMAT_P010, {DXGI_FORMAT_R16_UNORM, DXGI_FORMAT_R16G16_UNORM}, GBT_FORMAT_P010, 2}};

static size_t plane_size(size_t format, uint32_t plane) {
    return WIDTH * HEIGHT * formats[format].sample_size >> plane;
}

static void fill(uint8_t *bytes, size_t size, uint32_t seed) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(i * 7 + i / 256 + (size_t)seed * 31);
}

static void expect_filled(const uint8_t *bytes, size_t size, uint32_t seed) {
    uint8_t wanted[MOST_BYTES];
    fill(wanted, size, seed);
    EXPECT(memcmp(bytes, wanted, size) == 0);
}

static uint8_t *in_cuda(const tester *cuda, gbt_resource texture, uint32_t plane) {
    gbt_cuda_part part = {sizeof part};
    OK(gbt_cuda_get_part(cuda->port, texture, plane, 0, 0, &part));
    return double_array_bytes(part.array);
}

/* CUDA checks what the engine wrote with seeds 0 and 1, and writes seeds 2 and 3. */
static void exchange_in_cuda(const tester *cuda, gbt_resource texture, size_t format) {
    EXPECT(resource_info(hub, texture).format == formats[format].shared);
    OK(gbt_acquire(cuda->port, &texture, 1, GBT_WRITE));
    for (uint32_t plane = 0; plane < 2; plane++) {
        expect_filled(in_cuda(cuda, texture, plane), plane_size(format, plane), plane);
        fill(in_cuda(cuda, texture, plane), plane_size(format, plane), plane + 2);
    }
    OK(gbt_release(cuda->port, &texture, 1));
}

static ID3D11Resource *new_d3d11_texture(const tester *d3d11, size_t format, UINT bind) {
    ID3D11Resource *object;
    COM(gbt_d3d11_device(d3d11->port), CreateTexture2D,
        &(D3D11_TEXTURE2D_DESC){WIDTH, HEIGHT, 1, 1, formats[format].native, {1}, .BindFlags = bind}, NULL,
        (ID3D11Texture2D **)&object);
    return object;
}

/* The engine finds the seeds 2 and 3 in its own planes. */
static void expect_in_d3d11(const tester *d3d11, gbt_resource texture, ID3D11Resource *object,
                            size_t format) {
    ID3D11Resource *planes[] = {object, double_d3d11_plane(object, formats[format].planes[1])};
    uint8_t bytes[MOST_BYTES];
    OK(gbt_acquire(d3d11->port, &texture, 1, GBT_READ));
    EXPECT(gbt_d3d11_plane(d3d11->port, texture, 1) == object);
    for (uint32_t plane = 0; plane < 2; plane++) {
        ID3D11Resource *plain;
        COM(gbt_d3d11_device(d3d11->port), CreateTexture2D,
            &(D3D11_TEXTURE2D_DESC){
                WIDTH >> plane, HEIGHT >> plane, 1, 1, formats[format].planes[plane], {1}},
            NULL, (ID3D11Texture2D **)&plain);
        ID3D11DeviceContext_CopySubresourceRegion(gbt_d3d11_context(d3d11->port), plain, 0, 0, 0, 0,
                                                  planes[plane], 0, NULL);
        move_d3d11(plain, bytes, plane_size(format, plane), false);
        expect_filled(bytes, plane_size(format, plane), plane + 2);
        com_release(plain);
    }
    OK(gbt_release(d3d11->port, &texture, 1));
}

static void exchange_with_d3d11(const tester *d3d11, const tester *cuda, size_t format, UINT bind) {
    ID3D11Resource *object = new_d3d11_texture(d3d11, format, bind);
    gbt_resource texture;
    uint8_t bytes[MOST_BYTES];
    ID3D11Resource *planes[] = {object, double_d3d11_plane(object, formats[format].planes[1])};
    for (uint32_t plane = 0; plane < 2; plane++) {
        fill(bytes, plane_size(format, plane), plane);
        ID3D11DeviceContext_UpdateSubresource(gbt_d3d11_context(d3d11->port), planes[plane], 0, NULL, bytes,
                                              WIDTH * (UINT)formats[format].sample_size, 0);
    }
    REFUSED(gbt_d3d11_adopt(d3d11->port, object, NULL, &texture), INCOMPATIBLE_FORMAT,
            "GBT_RESOURCE_ALLOW_COPY");
    OK(gbt_d3d11_adopt(d3d11->port, object,
                       GBT_DESC(gbt_adopt_desc, .usage = bind ? GBT_USAGE_SAMPLED : 0,
                                .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object),
                       &texture));
    exchange_in_cuda(cuda, texture, format);
    expect_in_d3d11(d3d11, texture, object, format);
}

static void exchange_with_each_d3d11_texture(void) {
    const UINT binds[] = {0, D3D11_BIND_SHADER_RESOURCE,
                          D3D11_BIND_SHADER_RESOURCE | D3D11_BIND_RENDER_TARGET};
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    double_add_planes_to_d3d11(gbt_d3d11_device(d3d11->port), gbt_d3d11_context(d3d11->port));
    for (size_t format = 0; format < COUNT_OF(formats); format++)
        for (size_t i = 0; i < COUNT_OF(binds); i++)
            exchange_with_d3d11(d3d11, cuda, format, binds[i]);
}

static void direct3d_11_draws_the_planes_both_ways(void) {
    exchange_with_each_d3d11_texture();
}

static void the_planes_are_shared_where_two_channels_are(void) {
    doubles()->shares_two_channels = true;
    exchange_with_each_d3d11_texture();
}

static void a_decoder_writes_an_engines_texture(void) {
    const UINT binds[] = {0, D3D11_BIND_SHADER_RESOURCE};
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    gbt_decoder *decoder;
    double_add_planes_to_d3d11(gbt_d3d11_device(d3d11->port), gbt_d3d11_context(d3d11->port));
    OK(gbt_decoder_create(cuda->port, GBT_DESC(gbt_decoder_desc, .output = GBT_OUTPUT_PLANES), &decoder));
    gbt_resource picture = new_buffer(MOST_BYTES, 0), texture;
    OK(gbt_acquire(cuda->port, &picture, 1, GBT_WRITE));
    uint8_t *bytes = as_pointer(gbt_cuda_pointer(cuda->port, picture));
    for (uint32_t plane = 0; plane < 2; plane++)
        fill(bytes + plane * plane_size(0, 0), plane_size(0, plane), plane + 2);
    OK(gbt_release(cuda->port, &picture, 1));
    for (size_t i = 0; i < COUNT_OF(binds); i++) {
        ID3D11Resource *object = new_d3d11_texture(d3d11, 0, binds[i]);
        OK(gbt_d3d11_adopt(
            d3d11->port, object,
            GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object),
            &texture));
        OK(gbt_decoder_copy_picture(decoder,
                                    GBT_DESC(gbt_picture, .format = {WIDTH, HEIGHT, GBT_CHROMA_420, 8},
                                             .buffer = picture, .planes = {0, plane_size(0, 0)}),
                                    &texture, 1, &(gbt_video_frame){.struct_size = sizeof(gbt_video_frame)}));
        expect_in_d3d11(d3d11, texture, object, 0);
    }
    OK(gbt_decoder_destroy(decoder));
}

static void planes_get_no_keyed_mutex(void) {
    doubles()->shares_two_channels = doubles()->has_no_fences = true;
    tester *d3d11 = need(GBT_API_D3D11), *cuda = need_cuda();
    gbt_resource texture = new_texture(GBT_FORMAT_NV12, WIDTH, HEIGHT, 0);
    for (uint32_t plane = 0; plane < 2; plane++) {
        D3D11_TEXTURE2D_DESC desc;
        ID3D11Texture2D_GetDesc((ID3D11Texture2D *)gbt_d3d11_plane(d3d11->port, texture, plane), &desc);
        EXPECT(!(desc.MiscFlags & D3D11_RESOURCE_MISC_SHARED_KEYEDMUTEX) && in_cuda(cuda, texture, plane));
    }
}

static void move_d3d12_plane(const tester *d3d12, ID3D12Resource *object, size_t format, uint32_t plane,
                             uint8_t *bytes, bool writing) {
    ID3D12Device *device = gbt_d3d12_device(d3d12->port);
    D3D12_RESOURCE_DESC desc = {D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0,  WIDTH >> plane, HEIGHT >> plane, 1, 1,
                                formats[format].planes[plane],      {1}};
    ID3D12Resource *plain = d3d12_object_create(device, desc, D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_NONE);
    D3D12_TEXTURE_COPY_LOCATION ends[] = {{plain}, {object, .SubresourceIndex = plane}};
    const D3D12_RESOURCE_STATES states[] = {D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_COPY_SOURCE};
    if (writing)
        move_packed(plain, bytes, true);
    ID3D12GraphicsCommandList *list = d3d12_begin(device);
    for (int i = 0; i < 2; i++)
        d3d12_transition(list, ends[i].pResource, D3D12_RESOURCE_STATE_COMMON, states[i != writing]);
    ID3D12GraphicsCommandList_CopyTextureRegion(list, &ends[writing], 0, 0, 0, &ends[!writing], NULL);
    for (int i = 0; i < 2; i++)
        d3d12_transition(list, ends[i].pResource, states[i != writing], D3D12_RESOURCE_STATE_COMMON);
    d3d12_execute(gbt_d3d12_queue(d3d12->port), list);
    d3d12_finish(gbt_d3d12_queue(d3d12->port));
    if (!writing)
        move_packed(plain, bytes, false);
    com_release(list);
    com_release(plain);
}

static void direct3d_12_copies_the_planes_both_ways(void) {
    tester *d3d12 = need(GBT_API_D3D12), *cuda = need_cuda();
    ID3D12Device *device = gbt_d3d12_device(d3d12->port);
    double_add_planes_to_d3d12(device);
    for (size_t format = 0; format < COUNT_OF(formats); format++) {
        D3D12_RESOURCE_DESC desc = {
            D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0, WIDTH, HEIGHT, 1, 1, formats[format].native, {1}};
        ID3D12Resource *object =
            d3d12_object_create(device, desc, D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_FLAG_NONE);
        gbt_resource texture;
        uint8_t bytes[MOST_BYTES];
        for (uint32_t plane = 0; plane < 2; plane++) {
            fill(bytes, plane_size(format, plane), plane);
            move_d3d12_plane(d3d12, object, format, plane, bytes, true);
        }
        OK(gbt_d3d12_adopt(
            d3d12->port, GBT_DESC(gbt_d3d12_object, .resource = object),
            GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = com_release, object),
            &texture));
        exchange_in_cuda(cuda, texture, format);
        OK(gbt_acquire(d3d12->port, &texture, 1, GBT_READ));
        for (uint32_t plane = 0; plane < 2; plane++) {
            move_d3d12_plane(d3d12, object, format, plane, bytes, false);
            expect_filled(bytes, plane_size(format, plane), plane + 2);
        }
        OK(gbt_release(d3d12->port, &texture, 1));
    }
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(direct3d_11_draws_the_planes_both_ways),
                                 TEST(the_planes_are_shared_where_two_channels_are),
                                 TEST(a_decoder_writes_an_engines_texture), TEST(planes_get_no_keyed_mutex),
                                 TEST(direct3d_12_copies_the_planes_both_ways)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
