/* A kernel from NVRTC runs inside a Vulkan queue, between two of the queue's own commands. */
#include <gpubaton/host.h>
#include <nvrtc.h>

#include "example_vulkan.h"

static const char source[] = "extern \"C\" __global__ void scale(unsigned *words, unsigned factor) {\n"
                             "    words[blockIdx.x * blockDim.x + threadIdx.x] *= factor;\n"
                             "}\n";

static void compile(char *ptx, size_t room) {
    nvrtcProgram program;
    size_t size;
    if (nvrtcCreateProgram(&program, source, NULL, 0, NULL, NULL) || nvrtcCompileProgram(program, 0, NULL) ||
        nvrtcGetPTXSize(program, &size) || size > room || nvrtcGetPTX(program, ptx) ||
        nvrtcDestroyProgram(&program)) {
        fprintf(stderr, "NVRTC failed\n");
        exit(1);
    }
}

int main(void) {
    char ptx[4096];
    gbt_hub *hub;
    gbt_port *vulkan, *host;
    gbt_module *module;
    gbt_kernel *scale;
    gbt_resource words;
    compile(ptx, sizeof ptx);
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(
        hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS),
        &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    check(
        gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_STORAGE), &words));
    check(gbt_module_load(hub, GBT_DESC(gbt_module_desc, .code = ptx), &module));
    check(gbt_module_get_kernel(module, "scale", &scale));

    uint32_t factor = 7, first;
    gbt_arg args[] = {GBT_POINTER(words, GBT_WRITE), GBT_VALUE(factor)};
    VkBuffer buffer = gbt_vulkan_buffer(vulkan, words);
    recorder frame = begin_recording(vulkan);
    vkCmdFillBuffer(frame.commands, buffer, 0, VK_WHOLE_SIZE, 6);
    check(gbt_vulkan_record_launch(vulkan, frame.commands,
                                   GBT_DESC(gbt_launch_desc, .kernel = scale, .grid = {4}, .block = {256},
                                            .arg_count = 2, .args = args)));
    vkCmdCopyBuffer(frame.commands, buffer, buffer, 1, &(VkBufferCopy){.srcOffset = 4092, .size = 4});
    check_vulkan(vkEndCommandBuffer(frame.commands));
    check(gbt_vulkan_submit(vulkan, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 1,
                                             .uses = &(gbt_use){words, GBT_DISCARD},
                                             .commands = &frame.commands, .command_count = 1)));

    check(gbt_host_read(host, words, 0, &first, sizeof first));
    free_recording(&frame);
    check(gbt_hub_destroy(hub));
    expect("the first word", first, 42);
    return 0;
}
