/* Stands in where the CUDA backend is not built: every call answers "unsupported". */
#include <gpubaton/cuda.h>

#include "backend/core_calls.h"

const gbti_backend gbti_cuda_backend = {
    .api = GBT_API_CUDA,
    .possible_imports = GBTI_HANDLE_OPAQUE,
};

gbt_status gbt_cuda_attach(gbt_hub *hub, const gbt_cuda_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_CUDA, port));
    return gbti_not_built(GBT_API_CUDA);
}

struct CUctx_st *gbt_cuda_context(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_CUDA);
    return NULL;
}

struct CUstream_st *gbt_cuda_stream(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_CUDA);
    return NULL;
}

uint64_t gbt_cuda_pointer(gbt_port *port, gbt_resource resource) {
    (void)port, (void)resource;
    gbti_not_built(GBT_API_CUDA);
    return 0;
}

struct CUarray_st *gbt_cuda_array(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_CUDA);
    return NULL;
}

uint64_t gbt_cuda_surface(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_CUDA);
    return 0;
}

uint64_t gbt_cuda_texture(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_CUDA);
    return 0;
}

struct CUmipmappedArray_st *gbt_cuda_mipmapped_array(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_CUDA);
    return NULL;
}

gbt_status gbt_cuda_get_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                             uint32_t layer, gbt_cuda_part *part) {
    (void)port, (void)texture, (void)plane, (void)level, (void)layer, (void)part;
    return gbti_not_built(GBT_API_CUDA);
}

gbt_status gbt_cuda_adopt_buffer(gbt_port *port, uint64_t pointer, uint64_t size, const gbt_adopt_desc *desc,
                                 gbt_resource *buffer) {
    (void)port, (void)pointer, (void)size, (void)desc;
    if (buffer)
        *buffer = 0;
    return gbti_not_built(GBT_API_CUDA);
}
