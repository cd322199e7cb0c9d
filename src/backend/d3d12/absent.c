/* Stands in where the Direct3D 12 backend is not built: every call answers "unsupported". */
#include <gpubaton/d3d12.h>

#include "backend/core_calls.h"

const gbti_backend gbti_d3d12_backend = {
    .api = GBT_API_D3D12,
    .possible_imports = GBTI_HANDLE_OPAQUE,
};

gbt_status gbt_d3d12_attach(gbt_hub *hub, const gbt_d3d12_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_D3D12, port));
    return gbti_not_built(GBT_API_D3D12);
}

struct ID3D12Device *gbt_d3d12_device(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_D3D12);
    return NULL;
}

struct ID3D12CommandQueue *gbt_d3d12_queue(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_D3D12);
    return NULL;
}

struct ID3D12Resource *gbt_d3d12_buffer(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_D3D12);
    return NULL;
}

struct ID3D12Resource *gbt_d3d12_texture(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_D3D12);
    return NULL;
}

struct ID3D12Resource *gbt_d3d12_plane(gbt_port *port, gbt_resource texture, uint32_t plane) {
    (void)port, (void)texture, (void)plane;
    gbti_not_built(GBT_API_D3D12);
    return NULL;
}

gbt_status gbt_d3d12_submit(gbt_port *port, const gbt_d3d12_submit_desc *desc) {
    (void)port, (void)desc;
    return gbti_not_built(GBT_API_D3D12);
}

gbt_status gbt_d3d12_adopt(gbt_port *port, const gbt_d3d12_object *object, const gbt_adopt_desc *desc,
                           gbt_resource *resource) {
    (void)port, (void)object, (void)desc;
    if (resource)
        *resource = 0;
    return gbti_not_built(GBT_API_D3D12);
}

gbt_status gbt_d3d12_adopt_fence(gbt_port *port, struct ID3D12Fence *object, const char *label,
                                 gbt_fence **fence) {
    (void)port, (void)object, (void)label;
    if (fence)
        *fence = NULL;
    return gbti_not_built(GBT_API_D3D12);
}
