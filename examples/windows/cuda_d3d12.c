/* CUDA writes a buffer and a texture, and Direct3D 12 copies from both. */
#include "example_windows.h"

#include <d3d12.h>
#include <gpubaton/d3d12.h>

enum {
    WIDTH = 64, /* so that a row is 256 bytes */
    HEIGHT = 32,
    BYTES = WIDTH * HEIGHT * 4
};

int main(void) {
    gbt_hub *hub;
    gbt_port *cuda, *d3d12;
    gbt_resource picture, numbers;
    check(gbt_hub_create(NULL, &hub));
    gbt_kernel *paint = start_cuda(hub, "paint", &cuda);
    check(gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .flags = GBT_D3D12_MAKE_DEVICE), &d3d12));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = WIDTH, .height = HEIGHT),
        &picture));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = BYTES), &numbers));

    ID3D12Device *device = gbt_d3d12_device(d3d12);
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    ID3D12Resource *readback;
    D3D12_RESOURCE_DESC desc = {D3D12_RESOURCE_DIMENSION_BUFFER, 0, 2 * BYTES, 1, 1, 1, .SampleDesc = {1},
                                D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    check_com(ID3D12Device_CreateCommittedResource(device, &(D3D12_HEAP_PROPERTIES){D3D12_HEAP_TYPE_READBACK},
                                                   0, &desc, D3D12_RESOURCE_STATE_COPY_DEST, NULL,
                                                   &IID_ID3D12Resource, (void **)&readback));
    check_com(ID3D12Device_CreateCommandAllocator(device, D3D12_COMMAND_LIST_TYPE_DIRECT,
                                                  &IID_ID3D12CommandAllocator, (void **)&allocator));
    check_com(ID3D12Device_CreateCommandList(device, 0, D3D12_COMMAND_LIST_TYPE_DIRECT, allocator, NULL,
                                             &IID_ID3D12GraphicsCommandList, (void **)&list));
    D3D12_TEXTURE_COPY_LOCATION from = {gbt_d3d12_texture(d3d12, picture)};
    D3D12_TEXTURE_COPY_LOCATION to = {
        readback, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        .PlacedFootprint = {0, {DXGI_FORMAT_R8G8B8A8_UNORM, WIDTH, HEIGHT, 1, WIDTH * 4}}};
    ID3D12GraphicsCommandList_CopyTextureRegion(list, &to, 0, 0, 0, &from, NULL);
    ID3D12GraphicsCommandList_CopyBufferRegion(list, readback, BYTES, gbt_d3d12_buffer(d3d12, numbers), 0,
                                               BYTES);
    check_com(ID3D12GraphicsCommandList_Close(list));

    gbt_arg args[] = {GBT_SURFACE(picture, GBT_DISCARD), GBT_POINTER(numbers, GBT_DISCARD)};
    check(gbt_launch(cuda, GBT_DESC(gbt_launch_desc, .kernel = paint, .grid = {1, HEIGHT}, .block = {WIDTH},
                                    .arg_count = 2, .args = args)));

    gbt_use uses[] = {{picture, GBT_READ, D3D12_RESOURCE_STATE_COPY_SOURCE}, {numbers, GBT_READ}};
    check(gbt_d3d12_submit(d3d12, GBT_DESC(gbt_d3d12_submit_desc, .use_count = 2, .uses = uses,
                                           .lists = (ID3D12CommandList **)&list, .list_count = 1)));
    check(gbt_port_finish(d3d12));

    const uint32_t(*words)[HEIGHT][WIDTH];
    check_com(ID3D12Resource_Map(readback, 0, NULL, (void **)&words));
    expect("green at (5, 20)", words[0][20][5] >> 8 & 255, 20);
    expect("the number there", words[1][20][5], 2005);
    ID3D12Resource_Release(readback);
    ID3D12GraphicsCommandList_Release(list);
    ID3D12CommandAllocator_Release(allocator);
    check(gbt_hub_destroy(hub));
    return 0;
}
