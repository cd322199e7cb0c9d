/* A texture that Direct3D 11 already has is the input of a CUDA kernel. */
#include "example_windows.h"

#include <d3d11.h>
#include <gpubaton/d3d11.h>

enum {
    WIDTH = 200,
    HEIGHT = 100
};

static void release(void *object) {
    IUnknown_Release((IUnknown *)object);
}

int main(void) {
    gbt_hub *hub;
    gbt_port *cuda, *d3d11, *host;
    gbt_resource picture, result;
    check(gbt_hub_create(NULL, &hub));
    gbt_kernel *brightness = start_cuda(hub, "brightness", &cuda);
    check(gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .flags = GBT_D3D11_MAKE_DEVICE), &d3d11));
    check(gbt_host_attach(hub, NULL, &host));

    /* What an engine has done already. */
    D3D11_TEXTURE2D_DESC desc = {
        WIDTH, HEIGHT, 1, 1, DXGI_FORMAT_R8G8B8A8_UNORM, {1}, .BindFlags = D3D11_BIND_RENDER_TARGET};
    ID3D11Resource *texture;
    ID3D11RenderTargetView *target;
    check_com(
        ID3D11Device_CreateTexture2D(gbt_d3d11_device(d3d11), &desc, NULL, (ID3D11Texture2D **)&texture));
    check_com(ID3D11Device_CreateRenderTargetView(gbt_d3d11_device(d3d11), texture, NULL, &target));

    check(gbt_d3d11_adopt(d3d11, texture, GBT_DESC(gbt_adopt_desc, .done = release, .user = texture),
                          &picture));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = WIDTH * HEIGHT * 4), &result));

    check(gbt_acquire(d3d11, &picture, 1, GBT_DISCARD));
    ID3D11DeviceContext_ClearRenderTargetView(gbt_d3d11_context(d3d11), target, ((float[]){1, 1, 0, 1}));
    check(gbt_release(d3d11, &picture, 1));

    gbt_arg args[] = {GBT_SURFACE(picture, GBT_READ), GBT_POINTER(result, GBT_DISCARD)};
    check(gbt_launch(cuda, GBT_DESC(gbt_launch_desc, .kernel = brightness, .grid = {1, HEIGHT},
                                    .block = {WIDTH}, .arg_count = 2, .args = args)));

    uint32_t last;
    check(gbt_host_read(host, result, (WIDTH * HEIGHT - 1) * sizeof last, &last, sizeof last));
    release(target);
    check(gbt_hub_destroy(hub));
    expect("the brightness of yellow", last, 170);
    return 0;
}
