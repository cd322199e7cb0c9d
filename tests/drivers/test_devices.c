/* Choosing devices, ports that come later, and the copies that are made only on request. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "tests/fixtures/own_vulkan.h"

static gbt_status attach_named(const char *name, gbt_port **port) {
    return gbt_vulkan_attach(
        hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE, .device_name = name), port);
}

CASE(a_device_is_chosen_by_name_or_uuid) {
    gbt_device_info device;
    uint32_t count;
    OK(gbt_device_list(GBT_API_VULKAN, &device, 1, &count));
    char bare[33], prefixed[48], part[8];
    for (size_t i = 0; i < 16; i++)
        snprintf(bare + 2 * i, 3, "%02X", device.uuid[i]);
    snprintf(prefixed, sizeof prefixed, "GPU-%.8s-%s", bare, bare + 8);
    snprintf(part, sizeof part, "%.5s", device.name + 1);
    part[0] ^= 'a' ^ 'A';

    gbt_port *port;
    const char *const names[] = {bare, prefixed, part};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        OK(attach_named(names[i], &port));
        assert_string_equal(port_info(port).device.name, device.name);
    }
    bare[31] = '\0';
    REFUSED(attach_named(bare, &port), UNSUPPORTED, "no vulkan device matches");
    REFUSED(attach_named("no such card", &port), UNSUPPORTED, device.name);
    assert_int_equal(times_logged("made a private vulkan device"), 1);
}

static void expect_mismatch(tester *first, gbt_port *other) {
    gbt_resource buffer;
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64), &buffer), DEVICE_MISMATCH,
            port_info(other).device.name);
    assert_non_null(strstr(gbt_last_error()->message, "GBT_RESOURCE_ALLOW_COPY"));
    char start_of_name[9];
    snprintf(start_of_name, sizeof start_of_name, "%.8s", port_info(first->port).device.name);
    assert_non_null(strstr(gbt_last_error()->message, start_of_name));
    assert_int_equal(hub_counters(hub).views_created, 0);

    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .ports = &first->port, .port_count = 1),
                         &buffer));
    REFUSED(gbt_resource_register(other, buffer), DEVICE_MISMATCH, "");
    write_pattern(first, buffer, 2);
    expect_pattern(first, buffer, 2);
}

/* With a real second device if the machine has one, else with one that only claims to be another. */
CASE(ports_on_two_devices_are_a_mismatch) {
    tester *testers[API_COUNT];
    need_all(testers);
    gbt_port_info first = port_info(testers[0]->port);
    gbt_device_info devices[8];
    uint32_t count;
    gbt_port *other;
    OK(gbt_device_list(GBT_API_VULKAN, devices, COUNT_OF(devices), &count));
    for (uint32_t i = 0; i < count && i < COUNT_OF(devices); i++) {
        if (strcmp(devices[i].name, first.device.name) == 0)
            continue;
        printf("the second device is %s\n", devices[i].name);
        OK(attach_named(devices[i].name, &other));
        expect_mismatch(testers[0], other);
        return;
    }

    own_device own;
    own_device_open(&own);
    own.desc.loader = faulty_loader;
    faults.other_uuid = true;
    OK(gbt_vulkan_attach(hub, &own.desc, &other));
    expect_mismatch(testers[0], other);
    OK(gbt_port_detach(other));
    own_device_close(&own);
    expect_usable(testers[0], testers[1]);
}

CASE(opengl_on_another_device_than_cuda_is_a_mismatch) {
    tester *cuda = need(GBT_API_CUDA);
    gbt_port *other;
    if (gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, GBT_OPENGL_MAKE_CONTEXT, "llvmpipe"), &other) !=
        GBT_OK)
        skip_even_on_a_gpu("the machine has no llvmpipe");
    expect_mismatch(cuda, other);
    tester *opengl = adopt_port(other);
    assert_true(scenario_run(scenario_named("rgba8-257x129"), cuda, opengl, GBT_RESOURCE_ALLOW_COPY).passed);
    assert_true(scenario_run(scenario_named("rgba8-257x129"), opengl, cuda, GBT_RESOURCE_ALLOW_COPY).passed);
}

CASE(a_later_port_shares_only_if_it_was_declared) {
    tester *host = need(GBT_API_HOST);
    gbt_resource undeclared = new_buffer(64, NULL), declared;
    OK(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 64, .later_apis = GBT_API_BIT(GBT_API_OPENGL)), &declared));
    assert_int_equal(resource_info(hub, undeclared).allocator, GBT_API_HOST);
    write_pattern(host, declared, 8);
    tester *opengl = need(GBT_API_OPENGL);
    REFUSED(gbt_acquire(opengl->port, &undeclared, 1, GBT_READ), UNSUPPORTED, "later_apis");
    expect_pattern(opengl, declared, 8);
}

CASE(a_copy_is_refreshed_only_when_stale) {
    enum {
        SIZE = 33 * 17 * 4
    };
    tester *host = need(GBT_API_HOST);
    gbt_resource texture;
    OK(gbt_texture_create(hub,
                          GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 33,
                                   .height = 17, .flags = GBT_RESOURCE_ALLOW_COPY),
                          &texture));
    write_pattern(host, texture, 1);
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    assert_int_equal(route_of(host, vulkan, texture).memory, GBT_MEMORY_HOST_COPY);

    uint64_t copied = hub_counters(hub).bytes_copied;
    expect_pattern(vulkan, texture, 1);
    assert_int_equal(hub_counters(hub).bytes_copied, copied += 2 * (uint64_t)SIZE); /* out, then in */
    expect_pattern(opengl, texture, 1);
    write_pattern(opengl, texture, 2);
    expect_pattern(vulkan, texture, 2);
    assert_int_equal(route_of(opengl, vulkan, texture).memory, GBT_MEMORY_SHARED);
    assert_int_equal(hub_counters(hub).bytes_copied, copied);

    expect_pattern(host, texture, 2);
    write_pattern(host, texture, 3);
    copied = hub_counters(hub).bytes_copied;
    write_pattern(vulkan, texture, 4); /* a discard needs no old contents */
    assert_int_equal(hub_counters(hub).bytes_copied, copied);
    expect_pattern(host, texture, 4);
}

static void *read_word(void *buffer) {
    gbt_port *host;
    uint32_t word;
    must(gbt_host_attach(hub, NULL, &host));
    must(gbt_host_read(host, *(gbt_resource *)buffer, 0, &word, sizeof word));
    return NULL;
}

CASE(a_copy_is_not_made_for_a_refused_acquire_and_holds_up_nobody) {
    tester *host = need(GBT_API_HOST);
    gbt_resource copied;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &copied));
    tester *vulkan = need(GBT_API_VULKAN);
    OK(gbt_acquire(host->port, &copied, 1, GBT_WRITE));
    REFUSED(gbt_acquire(vulkan->port, &copied, 1, GBT_READ), CONFLICT, "");
    assert_int_equal(hub_counters(hub).bytes_allocated, 64);
    OK(gbt_release(host->port, &copied, 1));

    gate closed = gate_close(vulkan->port);
    write_pattern(vulkan, copied, 1);
    uint64_t waits = hub_counters(hub).host_waits;
    pthread_t stalled;
    assert_int_equal(pthread_create(&stalled, NULL, read_word, &copied), 0);
    while (hub_counters(hub).host_waits == waits)
        sched_yield();
    double start = seconds_now();
    expect_pattern(host, new_buffer(64, "unrelated"), 0);
    assert_true(seconds_now() - start < 30);
    gate_open(&closed);
    pthread_join(stalled, NULL);
}

GROUP(devices, TEST(a_copy_is_not_made_for_a_refused_acquire_and_holds_up_nobody),
      TEST(a_device_is_chosen_by_name_or_uuid), TEST(ports_on_two_devices_are_a_mismatch),
      TEST(opengl_on_another_device_than_cuda_is_a_mismatch),
      TEST(a_later_port_shares_only_if_it_was_declared), TEST(a_copy_is_refreshed_only_when_stale))
