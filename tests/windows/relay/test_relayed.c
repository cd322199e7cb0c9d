/* CUDA and Vulkan share memory in the Windows build, on whichever drivers the relays find. */
#include <gpubaton/share.h>

#include "tests/windows/harness.h"

static void cuda_and_vulkan_share_by_nt_handles(void) {
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    bool is_software = port_info(cuda->port).device.flags & GBT_DEVICE_SOFTWARE ||
                       port_info(vulkan->port).device.flags & GBT_DEVICE_SOFTWARE;
    gbt_sync_route sync = is_software ? GBT_SYNC_HOST : GBT_SYNC_GPU;
    expect_route(cuda, vulkan, new_buffer(4097, 0), GBT_MEMORY_SHARED, sync);
    expect_route(cuda, vulkan, new_texture(GBT_FORMAT_RGBA8_UNORM, 257, 129, 0), GBT_MEMORY_SHARED, sync);
}

/* No device's port has made the hub choose between Direct3D 12 and Vulkan. */
static void a_hub_with_only_the_host_exports_and_imports(void) {
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_hub *other;
    gbt_resource sent, got;
    gbt_shared_resource description;
    gbt_os_handle handles[GBT_MAX_PLANES];
    uint32_t word = 42;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4, .later_apis = GBT_API_BIT(GBT_API_VULKAN)),
                         &sent));
    OK(gbt_host_write(host, sent, 0, &word, sizeof word));
    OK(gbt_resource_export(hub, sent, &description, handles));
    OK(gbt_hub_create(NULL, &other));
    OK(gbt_host_attach(other, NULL, &host));
    OK(gbt_resource_import(other,
                           GBT_DESC(gbt_resource_import_desc, .handle_count = 1, .handles = handles,
                                    .description = &description),
                           &got));
    word = 0;
    OK(gbt_host_read(host, got, 0, &word, sizeof word));
    EXPECT(word == 42);
    OK(gbt_hub_destroy(other));
}

int main(void) {
    static const test tests[] = {TEST(cuda_and_vulkan_share_by_nt_handles),
                                 TEST(a_hub_with_only_the_host_exports_and_imports)};
    return run_tests(tests, COUNT_OF(tests), NULL, NULL);
}
