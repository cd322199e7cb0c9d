/* An engine with a Vulkan device of its own reads a shared texture, and writes a shared buffer. */
#include <gpubaton/host.h>
#include <gpubaton/vulkan.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
        exit(1);
    }
}

int main(void) {
    /* The engine makes its instance. Vulkan's own results go unchecked here, to keep the program short. */
    VkInstance instance;
    VkPhysicalDevice gpu;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo instance_info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                          .pApplicationInfo = &application};
    vkCreateInstance(&instance_info, NULL, &instance);
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu);

    /* 1. The engine makes its device with the extensions and the feature that gpubaton needs. */
    gbt_vulkan_requirements needs = {.struct_size = sizeof needs};
    check(gbt_vulkan_get_requirements(NULL, instance, gpu, &needs));
    VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                 .timelineSemaphore = VK_TRUE};
    VkDeviceQueueCreateInfo queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = 0,
                                          .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                      &features,
                                      .queueCreateInfoCount = 1,
                                      .pQueueCreateInfos = &queue_info,
                                      .enabledExtensionCount = needs.extension_count,
                                      .ppEnabledExtensionNames = needs.extensions};
    VkDevice device;
    VkQueue queue;
    vkCreateDevice(gpu, &device_info, NULL, &device);
    vkGetDeviceQueue(device, 0, 0, &queue);

    /* 2. gpubaton attaches the engine's queue and a second port, and creates the resources. */
    gbt_hub *hub;
    gbt_port *vulkan, *host;
    gbt_resource picture, result;
    check(gbt_hub_create(NULL, &hub));
    gbt_vulkan_desc engine = {.struct_size = sizeof engine,
                              .instance = instance,
                              .physical_device = gpu,
                              .device = device,
                              .queue = queue,
                              .queue_family = 0,
                              .extension_count = needs.extension_count,
                              .extensions = needs.extensions};
    check(gbt_vulkan_attach(hub, &engine, &vulkan));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 1, .height = 1),
        &picture));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4), &result));

    /* 3. The engine records a pass with the resources' Vulkan handles. This one copies a texel. */
    VkCommandPool pool;
    VkCommandBuffer commands;
    vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL,
                        &pool);
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                       .commandBufferCount = 1};
    vkAllocateCommandBuffers(device, &one, &commands);
    vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {1, 1, 1}};
    vkCmdCopyImageToBuffer(commands, gbt_vulkan_image(vulkan, picture), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                           gbt_vulkan_buffer(vulkan, result), 1, &copy);
    vkEndCommandBuffer(commands);

    /* Another port writes the picture. */
    uint8_t orange[4] = {255, 128, 0, 255}, texel[4];
    check(gbt_host_write_texture(host, picture, NULL, orange, sizeof orange));

    /* 4. gbt_vulkan_submit takes the place of vkQueueSubmit, and lists what the pass uses. */
    gbt_use uses[] = {{picture, GBT_READ, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL}, {result, GBT_DISCARD}};
    check(gbt_vulkan_submit(vulkan, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 2, .uses = uses,
                                             .commands = &commands, .command_count = 1)));

    /* Another port reads the result. */
    check(gbt_host_read(host, result, 0, texel, sizeof texel));
    printf("The engine read green %d.\n", texel[1]);

    /* 5. The hub goes before the device. */
    check(gbt_hub_destroy(hub));
    vkDeviceWaitIdle(device);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return texel[1] != 128;
}
