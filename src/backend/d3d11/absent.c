/* Stands in where the Direct3D 11 backend is not built: every call answers "unsupported". */
#include <gpubaton/d3d11.h>

#include "backend/core_calls.h"

const gbti_backend gbti_d3d11_backend = {
    .api = GBT_API_D3D11,
    .possible_imports = GBTI_HANDLE_OPAQUE,
};

gbt_status gbt_d3d11_attach(gbt_hub *hub, const gbt_d3d11_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_D3D11, port));
    return gbti_not_built(GBT_API_D3D11);
}

struct ID3D11Device *gbt_d3d11_device(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_D3D11);
    return NULL;
}

struct ID3D11DeviceContext *gbt_d3d11_context(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_D3D11);
    return NULL;
}

struct ID3D11Buffer *gbt_d3d11_buffer(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_D3D11);
    return NULL;
}

struct ID3D11Resource *gbt_d3d11_texture(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_D3D11);
    return NULL;
}

struct ID3D11Resource *gbt_d3d11_plane(gbt_port *port, gbt_resource texture, uint32_t plane) {
    (void)port, (void)texture, (void)plane;
    gbti_not_built(GBT_API_D3D11);
    return NULL;
}

gbt_status gbt_d3d11_adopt(gbt_port *port, struct ID3D11Resource *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource) {
    (void)port, (void)object, (void)desc;
    if (resource)
        *resource = 0;
    return gbti_not_built(GBT_API_D3D11);
}

gbt_status gbt_d3d11_adopt_fence(gbt_port *port, struct ID3D11Fence *object, const char *label,
                                 gbt_fence **fence) {
    (void)port, (void)object, (void)label;
    if (fence)
        *fence = NULL;
    return gbti_not_built(GBT_API_D3D11);
}
