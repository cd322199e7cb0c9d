#pragma once

#include "core/base/backend.h"

extern const gbti_backend gbti_host_backend, gbti_cuda_backend, gbti_vulkan_backend, gbti_opengl_backend,
    gbti_opencl_backend, gbti_d3d12_backend, gbti_d3d11_backend;
/* NULL for an unknown API. */
const gbti_backend *gbti_backend_for(gbt_api api);
/* For a backend that was not built. */
gbt_status gbti_not_built(gbt_api api);
