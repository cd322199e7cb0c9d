/* CUDA moves particles in a vertex buffer, and Direct3D 11 draws them from it. */
#include "example_windows.h"

#include <d3d11.h>
#include <d3dcompiler.h>
#include <gpubaton/d3d11.h>

enum {
    COUNT = 16,
    SIDE = 64,
    FRAMES = 3
};

static ID3DBlob *compile(const char *entry, const char *profile) {
    static const char source[] =
        "float4 vertex(float2 at : POSITION) : SV_Position { return float4(at, 0, 1); }\n"
        "float4 pixel() : SV_Target { return float4(1, 1, 1, 1); }\n";
    ID3DBlob *code;
    check_com(D3DCompile(source, sizeof source - 1, NULL, NULL, NULL, entry, profile, 0, 0, &code, NULL));
    return code;
}

#define CODE(blob) ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob)

static void set_up_drawing(ID3D11Device *device, ID3D11DeviceContext *context) {
    ID3DBlob *vertex_code = compile("vertex", "vs_4_0"), *pixel_code = compile("pixel", "ps_4_0");
    ID3D11VertexShader *vertex;
    ID3D11PixelShader *pixel;
    ID3D11InputLayout *layout;
    D3D11_INPUT_ELEMENT_DESC position = {"POSITION", 0, DXGI_FORMAT_R32G32_FLOAT};
    check_com(device->lpVtbl->CreateVertexShader(device, CODE(vertex_code), NULL, &vertex));
    check_com(device->lpVtbl->CreatePixelShader(device, CODE(pixel_code), NULL, &pixel));
    check_com(device->lpVtbl->CreateInputLayout(device, &position, 1, CODE(vertex_code), &layout));
    ID3D11DeviceContext_VSSetShader(context, vertex, NULL, 0);
    ID3D11DeviceContext_PSSetShader(context, pixel, NULL, 0);
    ID3D11DeviceContext_IASetInputLayout(context, layout);
    ID3D11DeviceContext_IASetPrimitiveTopology(context, D3D11_PRIMITIVE_TOPOLOGY_POINTLIST);
    ID3D11DeviceContext_RSSetViewports(context, 1, (&(D3D11_VIEWPORT){0, 0, SIDE, SIDE, 0, 1}));
}

int main(void) {
    gbt_hub *hub;
    gbt_port *cuda, *d3d11, *host;
    gbt_resource points, canvas;
    check(gbt_hub_create(NULL, &hub));
    gbt_kernel *place = start_cuda(hub, "place", &cuda);
    check(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .flags = GBT_D3D11_MAKE_DEVICE), &d3d11));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .stride = 8, .size = COUNT * 8, .usage = GBT_USAGE_VERTEX), &points));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_R8_UNORM, .width = SIDE, .height = SIDE),
        &canvas));

    ID3D11DeviceContext *context = gbt_d3d11_context(d3d11);
    ID3D11Buffer *vertices = gbt_d3d11_buffer(d3d11, points);
    ID3D11RenderTargetView *target;
    check_com(ID3D11Device_CreateRenderTargetView(gbt_d3d11_device(d3d11), gbt_d3d11_texture(d3d11, canvas),
                                                  NULL, &target));
    set_up_drawing(gbt_d3d11_device(d3d11), context);
    ID3D11DeviceContext_OMSetRenderTargets(context, 1, &target, NULL);
    ID3D11DeviceContext_IASetVertexBuffers(context, 0, 1, &vertices, &(UINT){8}, &(UINT){0});

    for (uint64_t frame = 0; frame < FRAMES; frame++) {
        gbt_arg args[] = {GBT_POINTER(points, GBT_DISCARD), GBT_VALUE(frame)};
        check(gbt_launch(cuda, GBT_DESC(gbt_launch_desc, .kernel = place, .grid = {1}, .block = {COUNT},
                                        .arg_count = 2, .args = args)));

        check(gbt_acquire_uses(d3d11, (gbt_use[]){{points, GBT_READ}, {canvas, GBT_DISCARD}}, 2));
        ID3D11DeviceContext_ClearRenderTargetView(context, target, (float[4]){0});
        ID3D11DeviceContext_Draw(context, COUNT, 0);
        check(gbt_release(d3d11, (gbt_resource[]){points, canvas}, 2));
    }

    static uint8_t picture[SIDE][SIDE];
    check(gbt_host_read_texture(host, canvas, NULL, picture, sizeof picture));
    ID3D11DeviceContext_ClearState(context);
    ID3D11RenderTargetView_Release(target);
    check(gbt_hub_destroy(hub));
    expect("where the second particle started", picture[4][4], 0);
    expect("where it is now", picture[6][6], 255);
    return 0;
}
