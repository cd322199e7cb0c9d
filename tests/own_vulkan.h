/* Vulkan objects of the test's own, as an engine would have them. */
#ifndef TESTS_OWN_VULKAN_H
#define TESTS_OWN_VULKAN_H

#include "harness.h"
#include "support/vk.h"

typedef struct own_device {
    gbt_vulkan_desc desc; /* ready to attach */
    gbt_vulkan_requirements requirements;
    VkDebugUtilsMessengerEXT messenger;
} own_device;

void own_device_open(own_device *own);
void own_device_close(own_device *own);

/* A vkGetInstanceProcAddr that passes on to the real driver, but for the faults that are switched on. It
 * reaches error paths; it says nothing about hardware. */
gbt_vulkan_function faulty_loader(VkInstance instance, const char *name);
extern struct faults {
    VkResult submit;
    VkResult allocate;
    bool other_uuid;
    bool offers_kernels;
} faults;

/* Holds up a Vulkan port's queue, for exactly as long as the test wants. */
typedef struct gate {
    vk_gpu gpu;
    VkSemaphore semaphore;
} gate;

gate gate_close(gbt_port *port);
void gate_open(gate *closed);

#endif
