/* CUDA and Vulkan take turns on one buffer, 100 times, and the CPU never waits for either.
 * The kernel adds 1 to the first word and stores it in the second; Vulkan copies that back to the first. */
#include <gpubaton/cuda.h>

#include "example_vulkan.h"

__global__ void count(uint32_t *words) {
    words[1] = words[0] + 1;
}

static recorder record_copy_back(gbt_port *vulkan, VkBuffer buffer) {
    recorder copy = begin_recording(vulkan);
    VkBufferCopy second_to_first = {4, 0, 4};
    vkCmdCopyBuffer(copy.commands, buffer, buffer, 1, &second_to_first);
    check_vulkan(vkEndCommandBuffer(copy.commands));
    return copy;
}

int main() {
    /* Sharing begins. */
    gbt_hub *hub;
    gbt_port *cuda, *vulkan;
    gbt_resource words;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT), &cuda));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 8), &words));
    uint32_t *pointer = (uint32_t *)gbt_cuda_pointer(cuda, words), result = 0;
    recorder copy = record_copy_back(vulkan, gbt_vulkan_buffer(vulkan, words));
    gbt_use use = {words, GBT_WRITE};

    for (int frame = 0; frame < 100; frame++) {
        check(gbt_acquire(cuda, &words, 1, GBT_WRITE));
        count<<<1, 1>>>(pointer);
        check(gbt_release(cuda, &words, 1));
        check(gbt_vulkan_submit(vulkan, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 1, .uses = &use,
                                                 .commands = &copy.commands, .command_count = 1)));
    }

    check(gbt_acquire(cuda, &words, 1, GBT_READ));
    cudaMemcpy(&result, pointer, sizeof result, cudaMemcpyDeviceToHost);
    free_recording(&copy);
    check(gbt_hub_destroy(hub));
    /* Sharing ends. */
    expect("round trips", result, 100);
}
