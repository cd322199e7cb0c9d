#pragma once

#include "core/base/backend.h"

extern const gbti_backend gbti_host_backend, gbti_cuda_backend, gbti_vulkan_backend, gbti_opengl_backend,
    gbti_opencl_backend, gbti_d3d12_backend, gbti_d3d11_backend;
/* The result is NULL for an unknown API. */
const gbti_backend *gbti_backend_for(gbt_api api);
/* This function sets and returns the error for a backend that was not built. */
gbt_status gbti_not_built(gbt_api api);

/* This struct describes an API whose backend may be the private device. */
typedef struct gbti_private_api {
    const gbti_backend *backend;
    const char *title;      /* Messages use this name. */
    bool has_d3d12_handles; /* The API's memory and timelines are Direct3D 12 resources and fences. */
    bool measures;          /* The API can state the size and uses of a texture with a keyed mutex. */
} gbti_private_api;

/* The result is NULL if no backend can make a fallback device. See gbti_caps.is_fallback. */
const gbti_backend *gbti_fallback_backend(void);
/* The best API comes first, and an entry with no backend ends the list. */
const gbti_private_api *gbti_private_apis(void);
