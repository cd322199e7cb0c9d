/* Errors that are not about the access rule or devices. The hub works after each. */
#include <string.h>

#include "tests/fixtures/own_vulkan.h"
#include "tests/fixtures/taps.h"

#define BUFFER(...) gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, __VA_ARGS__), &made)
#define TEXTURE(...) gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, __VA_ARGS__), &made)
#define RGBA8 .format = GBT_FORMAT_RGBA8_UNORM

CASE(every_status_has_its_own_name) {
    for (gbt_status a = GBT_OK; a <= GBT_ERROR_DRIVER; a++)
        for (gbt_status b = -1; b < a; b++)
            assert_string_not_equal(gbt_status_name(a), gbt_status_name(b));
    assert_string_equal(gbt_status_name(1000), "unknown");
}

CASE(bad_descriptors_name_the_field) {
    gbt_resource made = 1;
    REFUSED(BUFFER(.size = 4), BAD_ARGUMENT, "no port");
    assert_int_equal(made, 0);
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    REFUSED(BUFFER(.label = "empty"), BAD_ARGUMENT, "'empty': size is 0");
    REFUSED(BUFFER(.size = UINT64_MAX), BAD_ARGUMENT, "limit");
    REFUSED(BUFFER(.size = 10, .stride = 4), BAD_ARGUMENT, "stride");
    REFUSED(BUFFER(.size = 4, .usage = GBT_USAGE_SAMPLED), BAD_ARGUMENT, "not for a buffer");
    REFUSED(BUFFER(.size = 4, .usage = 1U << 30), BAD_ARGUMENT, "usage");
    REFUSED(BUFFER(.size = 4, .flags = 2), BAD_ARGUMENT, "flags");
    REFUSED(BUFFER(.size = 4, .later_apis = 1), BAD_ARGUMENT, "GBT_API_BIT");
    REFUSED(BUFFER(.size = 4, .port_count = 1), BAD_ARGUMENT, "ports");
    REFUSED(BUFFER(.size = 4, .native_usage[GBT_API_CUDA] = 1), BAD_ARGUMENT, "native_usage");
    REFUSED(BUFFER(.size = 4, .native_usage[GBT_API_VULKAN] = 1U << 31), BAD_ARGUMENT, "VkBufferUsageFlags");
    REFUSED(TEXTURE(RGBA8, .width = 4), BAD_ARGUMENT, "4x0");
    REFUSED(TEXTURE(RGBA8, .width = UINT32_MAX, .height = UINT32_MAX), BAD_ARGUMENT, "each side");
    REFUSED(TEXTURE(RGBA8, .width = 4, .height = 4, .usage = GBT_USAGE_VERTEX), BAD_ARGUMENT,
            "not for a texture");
    assert_int_equal(hub_counters(hub).bytes_allocated, 0);
    expect_usable(vulkan, host);
}

CASE(bad_arguments_are_named) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer = new_buffer(64, NULL), none = 0;
    gbt_port *port;
    uint32_t count;
    REFUSED(gbt_hub_create(NULL, NULL), BAD_ARGUMENT, "hub is NULL");
    gbt_hub *other;
    REFUSED(gbt_hub_create(GBT_DESC(gbt_hub_desc, .disabled_apis = GBT_API_VULKAN), &other), BAD_ARGUMENT,
            "GBT_API_BIT");
    REFUSED(gbt_acquire(NULL, &buffer, 1, GBT_READ), BAD_ARGUMENT, "port is NULL");
    REFUSED(gbt_acquire(vulkan->port, NULL, 1, GBT_READ), BAD_ARGUMENT, "resources is NULL");
    REFUSED(gbt_acquire(vulkan->port, &none, 1, GBT_READ), BAD_ARGUMENT, "is 0");
    REFUSED(gbt_acquire(vulkan->port, &buffer, 1, GBT_NO_ACCESS), BAD_ARGUMENT, "access 0");
    REFUSED(gbt_acquire_uses(opengl->port, &(gbt_use){buffer, GBT_READ, 1}, 1), BAD_ARGUMENT, "no states");
    REFUSED(gbt_device_list(99, NULL, 0, &count), BAD_ARGUMENT, "99");
    REFUSED(gbt_host_attach(NULL, NULL, &port), BAD_ARGUMENT, "hub is NULL");
    REFUSED(gbt_vulkan_attach(hub, NULL, &port), BAD_ARGUMENT, "GBT_VULKAN_MAKE_DEVICE");
    NO_VIEW(gbt_opengl_buffer(vulkan->port, buffer), BAD_ARGUMENT,
            "is for vulkan, and the call needs one for opengl");
    OK(gbt_acquire(vulkan->port, NULL, 0, GBT_READ));
    OK(gbt_release(vulkan->port, NULL, 0));
    expect_usable(vulkan, opengl);
}

CASE(a_struct_may_be_newer_but_not_short) {
    need(GBT_API_HOST);
    gbt_resource made;
    REFUSED(gbt_buffer_create(hub, &(gbt_buffer_desc){offsetof(gbt_buffer_desc, usage), .size = 8}, &made),
            BAD_ARGUMENT, "struct_size is 16");
    struct {
        gbt_buffer_desc known;
        uint64_t more;
    } newer = {{sizeof newer, .size = 8}};
    OK(gbt_buffer_create(hub, &newer.known, &made));
    newer.more = 1;
    REFUSED(gbt_buffer_create(hub, &newer.known, &made), UNSUPPORTED, "newer");
    REFUSED(gbt_buffer_create(hub, &(gbt_buffer_desc){.size = 8}, &made), BAD_ARGUMENT, "struct_size");

    REFUSED(gbt_hub_get_counters(hub, &(gbt_counters){offsetof(gbt_counters, retired)}), BAD_ARGUMENT,
            "struct_size");
}

CASE(nothing_is_written_past_the_struct_that_the_library_knows) {
    struct {
        gbt_counters known;
        uint8_t beyond[4096];
    } counters;
    memset(&counters, 0xAB, sizeof counters);
    counters.known.struct_size = 4096;
    OK(gbt_hub_get_counters(hub, &counters.known));
    assert_int_equal(counters.known.resources, 0);
    for (size_t i = 0; i < sizeof counters.beyond; i++)
        assert_int_equal(counters.beyond[i], 0xAB);
}

CASE(an_api_number_is_no_mask) {
    need(GBT_API_HOST);
    gbt_hub *other;
    gbt_resource made;
    REFUSED(gbt_hub_create(GBT_DESC(gbt_hub_desc, .disabled_apis = 1), &other), BAD_ARGUMENT, "GBT_API_BIT");
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4, .later_apis = 3), &made),
            BAD_ARGUMENT, "GBT_API_BIT");
}

CASE(incompatible_formats_give_the_way_out) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource made;
    REFUSED(TEXTURE(.format = 77, .width = 4, .height = 4), INCOMPATIBLE_FORMAT, "is not a gbt_format");
    REFUSED(TEXTURE(RGBA8, .width = 4, .height = 4,
                    .native_usage[GBT_API_VULKAN] = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT),
            INCOMPATIBLE_FORMAT, "rgba8-unorm");
    NO_VIEW(gbt_vulkan_buffer(vulkan->port, new_texture(4, 4)), INCOMPATIBLE_FORMAT, "a buffer's");
    NO_VIEW(gbt_opengl_texture(opengl->port, new_buffer(4, NULL)), INCOMPATIBLE_FORMAT, "a texture's");
    expect_usable(vulkan, opengl);
}

CASE(unsupported_says_what_is_missing) {
    restart_hub(GBT_API_BIT(GBT_API_OPENGL));
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_resource made;
    gbt_port *port;
    const char *extension = "VK_NONE_such";
    REFUSED(make_port(hub, GBT_API_OPENGL, &port), UNSUPPORTED, "disabled_apis");
    REFUSED(TEXTURE(RGBA8, .width = 1 << 20, .height = 1), UNSUPPORTED, "largest texture");
    REFUSED(TEXTURE(RGBA8, .width = 4, .height = 4, .usage = GBT_USAGE_HOST_VISIBLE), UNSUPPORTED,
            "GBT_RESOURCE_LINEAR");
    REFUSED(gbt_vulkan_attach(hub,
                              GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE,
                                       .extensions = &extension, .extension_count = 1),
                              &port),
            UNSUPPORTED, "lacks VK_NONE_such");
    expect_usable(vulkan, host);
}

CASE(more_than_the_device_has_is_out_of_memory) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_resource made;
    REFUSED(BUFFER(.size = 1ULL << 44, .label = "huge"), OUT_OF_MEMORY,
            "'huge': 17592186044416 bytes do not fit");
    expect_usable(vulkan, host);
}

CASE(a_device_that_is_too_small_leaves_the_others_their_turn) {
    gbt_port *host = need(GBT_API_HOST)->port;
    need(GBT_API_VULKAN);
    gbt_route route = {sizeof route};
    OK(gbt_buffer_query(
        host, host, GBT_DESC(gbt_buffer_desc, .size = 1ULL << 44, .ports = &host, .port_count = 1), &route));
    assert_int_equal(route.memory, GBT_MEMORY_SHARED);
}

static gbt_status create_and_pass(tester *const *testers, size_t count, gbt_resource *buffer) {
    uint32_t word = 7;
    TRY(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64), buffer));
    TRY(gbt_host_write(testers[count - 1]->port, *buffer, 0, &word, sizeof word));
    for (size_t i = 0; i < count; i++) {
        TRY(gbt_acquire(testers[i]->port, buffer, 1, GBT_WRITE));
        TRY(gbt_release(testers[i]->port, buffer, 1));
    }
    return GBT_OK;
}

CASE(each_failed_allocation_is_out_of_memory) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    unsigned long failures = 0;
    for (bool has_struck = true; has_struck; failures++) {
        gbt_resource buffer;
        failing_allocation = allocations + 1 + failures / 4; /* later tries need fewer, so advance slowly */
        gbt_status status = create_and_pass(testers, count, &buffer);
        has_struck = allocations >= failing_allocation; /* The library can do without some. */
        failing_allocation = 0;
        if (status != GBT_OK)
            REFUSED(status, OUT_OF_MEMORY, "memory");
        for (size_t i = 0; buffer && i < count; i++)
            gbt_release(testers[i]->port, &buffer, 1);
        if (buffer)
            OK(gbt_resource_destroy(hub, buffer));
    }
    assert_true(failures > 4 * count);
    for (size_t i = 1; i < count; i++)
        expect_usable(testers[0], testers[i]);
}

CASE(a_host_wait_times_out_and_can_be_tried_again) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_port *hasty;
    OK(gbt_host_attach(hub, GBT_DESC(gbt_host_desc, .timeout_ms = 50), &hasty));
    gbt_resource buffer = new_buffer(64, NULL);
    gate closed = gate_close(vulkan->port);
    write_pattern(vulkan, buffer, 9);

    double start = seconds_now();
    REFUSED(gbt_acquire(hasty, &buffer, 1, GBT_READ), TIMEOUT, "port 'vulkan' did not finish within 50 ms");
    assert_in_range((uint64_t)((seconds_now() - start) * 1000), 45, 5000);
    assert_int_equal(holder_count(buffer), 0);
    gate_open(&closed);
    OK(gbt_acquire(hasty, &buffer, 1, GBT_READ));
    expect_pattern(need(GBT_API_HOST), buffer, 9);
}

CASE(a_driver_failure_has_its_code_and_loses_only_that_port) {
    own_device own;
    own_device_open(&own);
    own.desc.loader = faulty_loader;
    gbt_port *port;
    OK(gbt_vulkan_attach(hub, &own.desc, &port));
    tester *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_resource written = new_buffer(64, NULL), read = new_buffer(64, NULL);
    write_pattern(opengl, read, 4);

    faults.submit = VK_ERROR_OUT_OF_DEVICE_MEMORY; /* Vulkan promises that nothing was submitted */
    REFUSED(gbt_acquire(port, &written, 1, GBT_WRITE), OUT_OF_MEMORY, "vkQueueSubmit");
    assert_false(port_info(port).lost);
    faults.submit = VK_SUCCESS;
    OK(gbt_acquire_uses(port, (gbt_use[]){{written, GBT_WRITE}, {read, GBT_READ}}, 2));
    VK(QueueWaitIdle, own.desc.queue);

    faults.submit = VK_ERROR_DEVICE_LOST;
    REFUSED(gbt_release(port, &written, 1), DRIVER, "vkQueueSubmit gave VK_ERROR_DEVICE_LOST");
    assert_int_equal(gbt_last_error()->api, GBT_API_VULKAN);
    assert_int_equal(gbt_last_error()->driver_code, VK_ERROR_DEVICE_LOST);
    assert_true(port_info(port).lost);
    REFUSED(gbt_release(port, &written, 1), PORT_LOST, "'engine' is lost");
    OK(gbt_port_detach(port));
    own_device_close(&own);

    expect_pattern(host, read, 4);
    REFUSED(gbt_acquire(opengl->port, &written, 1, GBT_READ), CONTENTS_LOST, "GBT_DISCARD");
    write_pattern(opengl, written, 6);
    expect_pattern(host, written, 6);
}

static void *fail_elsewhere(void *unused) {
    gbt_port_finish(NULL);
    return unused;
}

CASE(the_last_error_is_per_thread) {
    gbt_status status = gbt_resource_retain(hub, 12345);
    on_another_thread(fail_elsewhere, NULL);
    REFUSED(status, STALE_HANDLE, "0x3039");
}

CASE(a_lost_port_is_still_waited_for) {
    own_device own;
    own_device_open(&own);
    own.desc.loader = faulty_loader;
    own.desc.timeout_ms = 300;
    gbt_port *port;
    OK(gbt_vulkan_attach(hub, &own.desc, &port));
    gate closed = gate_close(port);
    faults.submit = VK_ERROR_UNKNOWN;
    REFUSED(gbt_port_finish(port), DRIVER, "is lost");
    REFUSED(gbt_port_detach(port), TIMEOUT, "gbt_port_abandon");
    REFUSED(gbt_hub_destroy(hub), BUSY, "did not finish");
    gate_open(&closed);
    OK(gbt_port_detach(port));
    own_device_close(&own);
}

GROUP(errors, TEST(a_lost_port_is_still_waited_for), TEST(every_status_has_its_own_name),
      TEST(bad_descriptors_name_the_field), TEST(bad_arguments_are_named),
      TEST(a_struct_may_be_newer_but_not_short),
      TEST(nothing_is_written_past_the_struct_that_the_library_knows), TEST(an_api_number_is_no_mask),
      TEST(incompatible_formats_give_the_way_out), TEST(unsupported_says_what_is_missing),
      TEST(more_than_the_device_has_is_out_of_memory),
      TEST(a_device_that_is_too_small_leaves_the_others_their_turn),
      TEST(each_failed_allocation_is_out_of_memory), OPENCL_TEST(each_failed_allocation_is_out_of_memory),
      TEST(a_host_wait_times_out_and_can_be_tried_again),
      TEST(a_driver_failure_has_its_code_and_loses_only_that_port), TEST(the_last_error_is_per_thread))
