/* This is the only file of the core that names the backends. */
#include "core/base/registry.h"

const gbti_backend *gbti_backend_for(gbt_api api) {
    static const gbti_backend *const backends[] = {
        &gbti_host_backend,   &gbti_cuda_backend,  &gbti_vulkan_backend, &gbti_opengl_backend,
        &gbti_opencl_backend, &gbti_d3d12_backend, &gbti_d3d11_backend};
    for (size_t i = 0; i < sizeof backends / sizeof backends[0]; i++)
        if (backends[i]->api == api)
            return backends[i];
    return NULL;
}

const gbti_private_api *gbti_private_apis(void) {
    static const gbti_private_api apis[] = {
#ifdef _WIN32
        {.backend = &gbti_d3d12_backend, .title = "Direct3D 12", .has_d3d12_handles = true, .measures = true},
#endif
        {.backend = &gbti_vulkan_backend, .title = "Vulkan"},
        {0},
    };
    return apis;
}

const gbti_backend *gbti_fallback_backend(void) {
    return gbti_cuda_backend.private_device ? &gbti_cuda_backend : NULL;
}

gbt_status gbti_not_built(gbt_api api) {
    if (api == GBT_API_D3D11 && !GBTI_IS_WINDOWS)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D 11 is only on Windows");
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "this gpubaton was built without %s; install its headers and build again",
                     gbt_api_name(api));
}
