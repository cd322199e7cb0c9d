#include "support/app.h"

#include <gpubaton/cuda.h>
#include <gpubaton/d3d11.h>
#include <gpubaton/d3d12.h>
#include <gpubaton/host.h>
#include <gpubaton/opencl.h>
#include <gpubaton/opengl.h>
#include <gpubaton/vulkan.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const gbt_api all_apis[API_COUNT] = {GBT_API_CUDA,   GBT_API_VULKAN, GBT_API_OPENGL,
                                     GBT_API_OPENCL, GBT_API_D3D12,
#ifdef _WIN32
                                     GBT_API_D3D11,
#endif
                                     GBT_API_HOST};

void die(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++) /* a file's name may hold anything */
        if ((unsigned char)*c < ' ')
            *c = '?';
    fflush(stdout);
    fprintf(stderr, "gpubaton: %s\n", line);
    _Exit(1); /* drivers' exit handlers may wait for work that will never finish */
}

void must(gbt_status status) {
    if (status != GBT_OK)
        die("%s", gbt_last_error()->message);
}

void *allocate(size_t size) {
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        die("out of memory for %zu bytes", size);
    return memory;
}

gbt_status make_port(gbt_hub *hub, gbt_api api, gbt_port **port) {
    switch (api) {
    case GBT_API_CUDA:
        return gbt_cuda_attach(
            hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), port);
    case GBT_API_VULKAN:
        return gbt_vulkan_attach(
            hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS),
            port);
    case GBT_API_OPENGL:
        return gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), port);
    case GBT_API_OPENCL:
        return gbt_opencl_attach(hub, GBT_DESC(gbt_opencl_desc, .flags = GBT_OPENCL_MAKE_CONTEXT), port);
    case GBT_API_D3D12:
        return gbt_d3d12_attach(hub, GBT_DESC(gbt_d3d12_desc, .flags = GBT_D3D12_MAKE_DEVICE), port);
    case GBT_API_D3D11:
        return gbt_d3d11_attach(hub, GBT_DESC(gbt_d3d11_desc, .flags = GBT_D3D11_MAKE_DEVICE), port);
    default:
        return gbt_host_attach(hub, NULL, port);
    }
}

gbt_port_info port_info(gbt_port *port) {
    gbt_port_info info = {.struct_size = sizeof info};
    must(gbt_port_get_info(port, &info));
    return info;
}

gbt_resource_info resource_info(gbt_hub *hub, gbt_resource resource) {
    gbt_resource_info info = {.struct_size = sizeof info};
    must(gbt_resource_get_info(hub, resource, &info));
    return info;
}

gbt_counters hub_counters(gbt_hub *hub) {
    gbt_counters counters = {.struct_size = sizeof counters};
    must(gbt_hub_get_counters(hub, &counters));
    return counters;
}
