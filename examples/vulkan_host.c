/* Vulkan fills a host-visible buffer through the plain form, and the CPU reads it in place. */
#include <gpubaton/host.h>

#include "example_vulkan.h"

int main(void) {
    gbt_hub *hub;
    gbt_port *vulkan, *host;
    gbt_resource words;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_HOST_VISIBLE),
                            &words));

    recorder fill = begin_recording(vulkan);
    vkCmdFillBuffer(fill.commands, gbt_vulkan_buffer(vulkan, words), 0, VK_WHOLE_SIZE, 42);
    check_vulkan(vkEndCommandBuffer(fill.commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                           .pCommandBuffers = &fill.commands};

    check(gbt_acquire(vulkan, &words, 1, GBT_DISCARD));
    check_vulkan(vkQueueSubmit(fill.handles.queue, 1, &submit, VK_NULL_HANDLE));
    check(gbt_release(vulkan, &words, 1));

    check(gbt_acquire(host, &words, 1, GBT_READ)); /* waits for the fill */
    uint32_t last = ((const uint32_t *)gbt_host_pointer(host, words))[1023];
    check(gbt_release(host, &words, 1));

    free_recording(&fill);
    check(gbt_hub_destroy(hub));
    expect("the last word", last, 42);
    return 0;
}
