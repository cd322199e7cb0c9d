#include "bench/rig.h"

#include "bench/os_handles.h"

extern const blob step_module;

void rig_open(rig *bench, gbt_hub *hub, gbt_port *cuda) {
    *bench = (rig){.hub = hub, .cuda = cuda, .stream = gbt_cuda_stream(cuda)};
    must(gbt_host_attach(hub, NULL, &bench->host));
    cu_enter(cuda);
    bench->module = cu_module(&step_module);
}

gbt_status rig_add_vulkan(rig *bench) {
    static const char *const for_baselines[] = {OS_NAME(VK_KHR_EXTERNAL_SEMAPHORE_, _EXTENSION_NAME),
                                                VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME};
    TRY(gbt_vulkan_attach(bench->hub,
                          GBT_DESC(gbt_vulkan_desc,
                                   .flags = GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS,
                                   .extensions = for_baselines, .extension_count = COUNT_OF(for_baselines)),
                          &bench->vulkan));
    vk_gpu_open(&bench->gpu, bench->vulkan);
    return GBT_OK;
}

gbt_status rig_add_opengl(rig *bench) {
    TRY(make_port(bench->hub, GBT_API_OPENGL, &bench->opengl));
    gl_load(bench->opengl);
    return GBT_OK;
}

gbt_status rig_add_inline(rig *bench) {
    TRY(gbt_module_load(bench->hub,
                        GBT_DESC(gbt_module_desc, .code = step_module.data, .size = step_module.size),
                        &bench->kernels));
    gbt_kernel *kernel;
    uint64_t no_counter = 0;
    TRY(gbt_module_get_kernel(bench->kernels, "step", &kernel));
    return gbt_launch_query(bench->vulkan,
                            GBT_DESC(gbt_launch_desc, GBT_LAUNCH_INLINE_ONLY, kernel, {1}, {1}, 0, 1,
                                     (gbt_arg[]){GBT_VALUE(no_counter)}),
                            &(gbt_route){sizeof(gbt_route)});
}

gbt_kernel *rig_kernel(const rig *bench, const char *name) {
    gbt_kernel *kernel;
    must(gbt_module_get_kernel(bench->kernels, name, &kernel));
    return kernel;
}

void rig_fill_randomly(const rig *bench, uint64_t floats, uint32_t count, uint32_t seed) {
    CU(cuLaunchKernel, cu_function(bench->module, "fill_randomly"), count / 256, 1, 1, 256, 1, 1, 0,
       bench->stream, (void *[]){&floats, &seed}, NULL);
}

void rig_shader_barrier(VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void rig_close(rig *bench) {
    if (bench->vulkan)
        vk_gpu_close(&bench->gpu);
    CU(cuModuleUnload, bench->module);
    cu_leave();
}

void rig_finish(const rig *bench) {
    if (bench->opengl)
        gl.Finish();
    else
        vk_finish(&bench->gpu);
    CU(cuStreamSynchronize, bench->stream);
}

gbt_resource rig_buffer(const rig *bench, gbt_port *peer, uint64_t size) {
    gbt_port *ports[] = {bench->cuda, peer, bench->host};
    gbt_resource buffer;
    must(gbt_buffer_create(bench->hub,
                           GBT_DESC(gbt_buffer_desc, .size = size, .usage = GBT_USAGE_STORAGE,
                                    .label = "counter", .ports = ports, .port_count = COUNT_OF(ports)),
                           &buffer));
    return buffer;
}

void expect_after_trips(const char *what, uint32_t value, uint32_t start, uint64_t trips) {
    uint32_t expected = start;
    for (uint64_t i = 0; i < trips; i++)
        expected = shader_step(cuda_step(expected));
    if (value != expected)
        die("%s gave 0x%08x after %llu round trips, not 0x%08x", what, value, (unsigned long long)trips,
            expected);
}

void expect_counter(const rig *bench, gbt_resource buffer, uint64_t trips) {
    uint32_t value;
    must(gbt_host_read(bench->host, buffer, 0, &value, sizeof value));
    expect_after_trips("a shared counter", value, 0, trips);
}
