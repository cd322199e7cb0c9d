/* Stands in where the OpenCL backend is not built: every call answers "unsupported". */
#include <gpubaton/opencl.h>

#include "backend/core_calls.h"

const gbti_backend gbti_opencl_backend = {
    .api = GBT_API_OPENCL,
    .possible_imports = GBTI_HANDLE_OPAQUE,
};

gbt_status gbt_opencl_attach(gbt_hub *hub, const gbt_opencl_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_OPENCL, port));
    return gbti_not_built(GBT_API_OPENCL);
}

struct _cl_context *gbt_opencl_context(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}

struct _cl_device_id *gbt_opencl_device(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}

struct _cl_command_queue *gbt_opencl_queue(gbt_port *port) {
    (void)port;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}

struct _cl_mem *gbt_opencl_buffer(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}

struct _cl_mem *gbt_opencl_image(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}

struct _cl_mem *gbt_opencl_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane) {
    (void)port, (void)texture, (void)plane;
    gbti_not_built(GBT_API_OPENCL);
    return NULL;
}
