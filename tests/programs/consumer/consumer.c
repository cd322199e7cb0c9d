/* Passes a word through a Vulkan device. */
#include <gpubaton/host.h>
#include <gpubaton/vulkan.h>
#include <stdio.h>

#if !GBT_VERSION_AT_LEAST(0, 1, 999) ||                                               \
    !GBT_VERSION_AT_LEAST(GBT_VERSION_MAJOR, GBT_VERSION_MINOR, GBT_VERSION_PATCH) || \
    GBT_VERSION_AT_LEAST(GBT_VERSION_MAJOR, GBT_VERSION_MINOR, GBT_VERSION_PATCH + 1)
#error "GBT_VERSION_AT_LEAST compares wrongly"
#endif

int main(void) {
    gbt_hub *hub;
    gbt_port *host, *vulkan;
    gbt_resource buffer;
    uint32_t word = 42, back = 0;
    if (gbt_hub_create(NULL, &hub) || gbt_host_attach(hub, NULL, &host) ||
        gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE), &vulkan) ||
        gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4), &buffer) ||
        gbt_host_write(host, buffer, 0, &word, sizeof word) || gbt_acquire(vulkan, &buffer, 1, GBT_WRITE) ||
        gbt_release(vulkan, &buffer, 1) || gbt_host_read(host, buffer, 0, &back, sizeof back) ||
        gbt_hub_destroy(hub)) {
        puts(gbt_last_error()->message);
        return 1;
    }
    printf("%s %u\n", gbt_version(), back);
    return 0;
}
