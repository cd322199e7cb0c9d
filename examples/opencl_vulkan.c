/* Vulkan fills two buffers, OpenCL runs saxpy on them, and Vulkan copies the result out. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gpubaton/host.h>
#include <gpubaton/opencl.h>

#include "example_vulkan.h"

static const char *source = "kernel void saxpy(float a, global const float *x, global float *y) {\n"
                            "    y[get_global_id(0)] += a * x[get_global_id(0)];\n"
                            "}\n";

static void check_opencl(cl_int result) {
    if (result == CL_SUCCESS)
        return;
    fprintf(stderr, "OpenCL error %d\n", result);
    exit(1);
}

static void submit(gbt_port *vulkan, recorder *work, const gbt_use uses[2]) {
    check_vulkan(vkEndCommandBuffer(work->commands));
    check(gbt_vulkan_submit(vulkan, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 2, .uses = uses,
                                             .commands = &work->commands, .command_count = 1)));
}

int main(void) {
    const size_t count = 1 << 20, size = count * sizeof(float);
    gbt_hub *hub;
    gbt_port *vulkan, *opencl, *host;
    gbt_resource x, y, result;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_opencl_attach(hub, GBT_DESC(gbt_opencl_desc, .flags = GBT_OPENCL_MAKE_CONTEXT), &opencl));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size), &x));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size), &y));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size, .usage = GBT_USAGE_HOST_VISIBLE),
                            &result));

    recorder fill = begin_recording(vulkan);
    vkCmdFillBuffer(fill.commands, gbt_vulkan_buffer(vulkan, x), 0, size, 0x41200000); /* 10 */
    vkCmdFillBuffer(fill.commands, gbt_vulkan_buffer(vulkan, y), 0, size, 0x40000000); /* 2 */
    submit(vulkan, &fill, (gbt_use[]){{x, GBT_DISCARD}, {y, GBT_DISCARD}});

    cl_program program = clCreateProgramWithSource(gbt_opencl_context(opencl), 1, &source, NULL, NULL);
    check_opencl(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel saxpy = clCreateKernel(program, "saxpy", NULL);
    check_opencl(clSetKernelArg(saxpy, 0, sizeof(float), &(float){4}));
    check_opencl(clSetKernelArg(saxpy, 1, sizeof(cl_mem), &(cl_mem){gbt_opencl_buffer(opencl, x)}));
    check_opencl(clSetKernelArg(saxpy, 2, sizeof(cl_mem), &(cl_mem){gbt_opencl_buffer(opencl, y)}));
    check(gbt_acquire_uses(opencl, (gbt_use[]){{x, GBT_READ}, {y, GBT_WRITE}}, 2));
    check_opencl(
        clEnqueueNDRangeKernel(gbt_opencl_queue(opencl), saxpy, 1, NULL, &count, NULL, 0, NULL, NULL));
    check(gbt_release(opencl, (gbt_resource[]){x, y}, 2));

    recorder copy = begin_recording(vulkan);
    vkCmdCopyBuffer(copy.commands, gbt_vulkan_buffer(vulkan, y), gbt_vulkan_buffer(vulkan, result), 1,
                    &(VkBufferCopy){.size = size});
    submit(vulkan, &copy, (gbt_use[]){{y, GBT_READ}, {result, GBT_DISCARD}});

    uint32_t right = 0;
    check(gbt_acquire(host, &result, 1, GBT_READ));
    const float *values = gbt_host_pointer(host, result);
    for (size_t i = 0; i < count; i++)
        right += values[i] == 42;
    check(gbt_release(host, &result, 1));

    check_opencl(clReleaseKernel(saxpy));
    check_opencl(clReleaseProgram(program));
    free_recording(&fill);
    free_recording(&copy);
    check(gbt_hub_destroy(hub));
    expect("elements that are 42", right, (uint32_t)count);
    return 0;
}
