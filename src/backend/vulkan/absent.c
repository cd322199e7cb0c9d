/* Stands in where the Vulkan backend is not built: every call answers "unsupported". */
#include <gpubaton/vulkan.h>

#include "backend/core_calls.h"

const gbti_backend gbti_vulkan_backend = {
    .api = GBT_API_VULKAN,
    .caps = {.has_native_usage = true},
};

gbt_status gbt_vulkan_get_requirements(gbt_vulkan_loader loader, struct VkInstance_T *instance,
                                       struct VkPhysicalDevice_T *physical_device,
                                       gbt_vulkan_requirements *requirements) {
    (void)loader, (void)instance, (void)physical_device, (void)requirements;
    return gbti_not_built(GBT_API_VULKAN);
}

gbt_status gbt_vulkan_get_requirements_for(gbt_vulkan_loader loader, struct VkInstance_T *instance,
                                           struct VkPhysicalDevice_T *physical_device, uint32_t flags,
                                           gbt_vulkan_requirements *requirements) {
    (void)flags;
    return gbt_vulkan_get_requirements(loader, instance, physical_device, requirements);
}

gbt_status gbt_vulkan_attach(gbt_hub *hub, const gbt_vulkan_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_VULKAN, port));
    return gbti_not_built(GBT_API_VULKAN);
}

gbt_status gbt_vulkan_get_handles(gbt_port *port, gbt_vulkan_handles *handles) {
    (void)port, (void)handles;
    return gbti_not_built(GBT_API_VULKAN);
}

struct VkBuffer_T *gbt_vulkan_buffer(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_VULKAN);
    return NULL;
}

uint64_t gbt_vulkan_address(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_VULKAN);
    return 0;
}

struct VkImage_T *gbt_vulkan_image(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_VULKAN);
    return NULL;
}

struct VkImageView_T *gbt_vulkan_image_view(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_VULKAN);
    return NULL;
}

gbt_status gbt_vulkan_submit(gbt_port *port, const gbt_vulkan_submit_desc *desc) {
    (void)port, (void)desc;
    return gbti_not_built(GBT_API_VULKAN);
}

struct VkImage_T *gbt_vulkan_plane_image(gbt_port *port, gbt_resource texture, uint32_t plane) {
    (void)port, (void)texture, (void)plane;
    gbti_not_built(GBT_API_VULKAN);
    return NULL;
}

struct VkImageView_T *gbt_vulkan_part_view(gbt_port *port, gbt_resource texture, uint32_t plane,
                                           uint32_t level, uint32_t layer) {
    (void)port, (void)texture, (void)plane, (void)level, (void)layer;
    gbti_not_built(GBT_API_VULKAN);
    return NULL;
}

gbt_status gbt_vulkan_adopt_buffer(gbt_port *port, struct VkBuffer_T *object,
                                   const struct VkBufferCreateInfo *info, const gbt_vulkan_memory *memory,
                                   const gbt_adopt_desc *desc, gbt_resource *buffer) {
    (void)port, (void)object, (void)info, (void)memory, (void)desc;
    if (buffer)
        *buffer = 0;
    return gbti_not_built(GBT_API_VULKAN);
}

gbt_status gbt_vulkan_adopt_image(gbt_port *port, struct VkImage_T *object,
                                  const struct VkImageCreateInfo *info, uint32_t layout,
                                  const gbt_vulkan_memory *memory, const gbt_adopt_desc *desc,
                                  gbt_resource *texture) {
    (void)port, (void)object, (void)info, (void)layout, (void)memory, (void)desc;
    if (texture)
        *texture = 0;
    return gbti_not_built(GBT_API_VULKAN);
}
