/* The access rule, and the queries. */
#include <string.h>

#include "tests/fixtures/harness.h"

CASE(a_doubled_acquire_is_refused) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource points = new_buffer(64, "points"), twice[] = {points, points};
    REFUSED(gbt_acquire(vulkan->port, twice, 2, GBT_READ), ALREADY_ACQUIRED, "'points' on port 'vulkan'");
    assert_int_equal(holder_count(points), 0);
    OK(gbt_acquire(vulkan->port, &points, 1, GBT_READ));
    REFUSED(gbt_acquire(vulkan->port, &points, 1, GBT_READ), ALREADY_ACQUIRED, "'points'");
    assert_int_equal(gbt_last_error()->resource, points);
    OK(gbt_release(vulkan->port, &points, 1));
    expect_usable(vulkan, opengl);
}

CASE(a_stray_release_is_refused_and_releases_nothing) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource held = new_buffer(64, "held"), idle = new_buffer(64, "idle");
    OK(gbt_acquire(vulkan->port, &held, 1, GBT_WRITE));
    REFUSED(gbt_release(opengl->port, &held, 1), NOT_ACQUIRED, "'held' on port 'opengl'");
    REFUSED(gbt_release(vulkan->port, (gbt_resource[]){held, idle}, 2), NOT_ACQUIRED, "'idle'");
    REFUSED(gbt_release(vulkan->port, (gbt_resource[]){held, held}, 2), NOT_ACQUIRED, "twice");
    assert_int_equal(holder_count(held), 1);
    OK(gbt_release(vulkan->port, &held, 1));
    expect_usable(vulkan, opengl);
}

CASE(a_conflict_names_both_ports_and_takes_nothing) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource idle = new_buffer(64, "idle"), busy = new_buffer(64, "busy");
    for (gbt_access first = GBT_READ; first <= GBT_DISCARD; first++) {
        OK(gbt_acquire(vulkan->port, &busy, 1, first));
        for (gbt_access second = first == GBT_READ ? GBT_WRITE : GBT_READ; second <= GBT_DISCARD; second++) {
            REFUSED(gbt_acquire(opengl->port, (gbt_resource[]){idle, busy}, 2, second), CONFLICT,
                    "'busy' on port 'opengl'");
            assert_non_null(strstr(gbt_last_error()->message, "port 'vulkan' holds"));
            assert_int_equal(holder_count(idle), 0);
        }
        OK(gbt_release(vulkan->port, &busy, 1));
    }
    expect_usable(vulkan, opengl);
}

CASE(every_port_can_read_at_once) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_resource buffer = new_buffer(4096, NULL);
    write_pattern(testers[0], buffer, 5);
    for (size_t i = 0; i < count; i++) {
        OK(gbt_acquire(testers[i]->port, &buffer, 1, GBT_READ));
        tester_snapshot(testers[i], buffer);
    }
    gbt_holder holders[API_COUNT + 1] = {0};
    uint32_t found;
    OK(gbt_resource_get_holders(hub, buffer, holders, 1, &found));
    assert_int_equal(found, count);
    assert_null(holders[1].port);
    OK(gbt_resource_get_holders(hub, buffer, holders, COUNT_OF(holders), &found));
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(holders[i].port, testers[i]->port);
        assert_int_equal(holders[i].access, GBT_READ);
        assert_int_equal(tester_first_wrong_byte(testers[i], 5), -1);
    }
}

CASE(a_port_that_was_not_listed_must_register) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer;
    gbt_route route = {.struct_size = sizeof route};
    OK(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 64, .label = "mine", .ports = &vulkan->port, .port_count = 1),
        &buffer));
    write_pattern(vulkan, buffer, 3);
    REFUSED(gbt_acquire(opengl->port, &buffer, 1, GBT_READ), NOT_REGISTERED, "'mine' on port 'opengl'");
    NO_VIEW(gbt_opengl_buffer(opengl->port, buffer), NOT_REGISTERED, "gbt_resource_register");
    REFUSED(gbt_resource_get_route(vulkan->port, opengl->port, buffer, &route), NOT_REGISTERED, "");
    OK(gbt_resource_register(opengl->port, buffer));
    expect_pattern(opengl, buffer, 3);

    /* The next port in the same slot inherits nothing. */
    OK(gbt_port_detach(dismiss(opengl)));
    REFUSED(gbt_acquire(need(GBT_API_OPENGL)->port, &buffer, 1, GBT_READ), NOT_REGISTERED, "");
}

CASE(stale_handles_are_caught) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_resource old = new_buffer(64, NULL);
    OK(gbt_resource_destroy(hub, old));
    assert_int_not_equal(new_buffer(64, "in the same entry"), old);
    REFUSED(gbt_acquire(vulkan->port, &old, 1, GBT_READ), STALE_HANDLE, "destroyed");
    assert_int_equal(gbt_last_error()->resource, old);
    REFUSED(gbt_release(vulkan->port, &old, 1), STALE_HANDLE, "");
    REFUSED(gbt_resource_destroy(hub, old), STALE_HANDLE, "");
    REFUSED(gbt_resource_retain(hub, UINT64_MAX), STALE_HANDLE, "");
    NO_VIEW(gbt_vulkan_buffer(vulkan->port, old), STALE_HANDLE, "");

    gbt_hub *other;
    gbt_port *other_host;
    gbt_resource foreign;
    OK(gbt_hub_create(NULL, &other));
    OK(gbt_host_attach(other, NULL, &other_host));
    OK(gbt_buffer_create(other, GBT_DESC(gbt_buffer_desc, .size = 64), &foreign));
    REFUSED(gbt_acquire(host->port, &foreign, 1, GBT_READ), STALE_HANDLE, "not this hub's");
    REFUSED(gbt_buffer_create(
                hub, GBT_DESC(gbt_buffer_desc, .size = 4, .ports = &other_host, .port_count = 1), &foreign),
            BAD_ARGUMENT, "not a port of this hub");
    OK(gbt_hub_destroy(other));
    expect_usable(vulkan, host);
}

CASE(a_resource_tells_its_descriptor) {
    need(GBT_API_VULKAN);
    gbt_resource buffer;
    OK(gbt_buffer_create(
        hub,
        GBT_DESC(gbt_buffer_desc, .size = 4097 * 3, .stride = 3, .usage = GBT_USAGE_VERTEX, .label = "rgb"),
        &buffer));
    gbt_resource_info info = resource_info(hub, buffer);
    assert_int_equal(info.kind, GBT_KIND_BUFFER);
    assert_int_equal(info.size, 4097 * 3);
    assert_true(info.allocation_size > info.size);
    assert_int_equal(info.stride, 3);
    assert_int_equal(info.usage, GBT_USAGE_VERTEX);
    assert_int_equal(info.allocator, GBT_API_VULKAN);
    assert_string_equal(info.label, "rgb");
    assert_int_equal(hub_counters(hub).bytes_allocated, info.allocation_size);
    assert_int_equal(times_logged("bytes for 'rgb'"), 1);

    info = resource_info(hub, new_texture(129, 67));
    assert_int_equal(info.size, 129 * 67 * 4);
    assert_int_equal(info.width, 129);
    assert_int_equal(info.height, 67);
    assert_int_equal(info.format, GBT_FORMAT_RGBA8_UNORM);
    assert_int_equal(info.usage, GBT_USAGE_SAMPLED | GBT_USAGE_STORAGE | GBT_USAGE_RENDER_TARGET);
}

CASE(a_long_label_is_cut_between_characters) {
    need(GBT_API_HOST);
    char label[200] = "";
    for (size_t i = 0; i < 198; i++)
        label[i] = "\xC3\xA9"[i % 2];
    assert_int_equal(strlen(resource_info(hub, new_buffer(4, label)).label), 62);
}

CASE(a_route_gives_a_reason_exactly_when_it_is_not_the_best) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_resource buffer = new_buffer(64, NULL);
    bool software = !is_on_gpu(testers[0]->port);
    for (size_t pair = 0; pair < count * count; pair++) {
        tester *from = testers[pair / count], *to = testers[pair % count];
        if (from == to)
            continue;
        gbt_route route = route_of(from, to, buffer);
        bool with_host = from->api == GBT_API_HOST || to->api == GBT_API_HOST;
        assert_int_equal(route.memory, with_host ? GBT_MEMORY_HOST_COPY : GBT_MEMORY_SHARED);
        if (with_host || software)
            assert_int_equal(route.sync, GBT_SYNC_HOST);
        else if (testers[0]->api == GBT_API_CUDA)
            assert_int_equal(route.sync, GBT_SYNC_GPU);
        assert_int_equal(!*route.memory_reason, route.memory == GBT_MEMORY_SHARED);
        assert_int_equal(!*route.sync_reason, route.sync == GBT_SYNC_GPU);
    }
    assert_int_equal(hub_counters(hub).views_created, 1); /* the allocator's: asking imports nothing */
}

GROUP(access, TEST(a_doubled_acquire_is_refused), TEST(a_stray_release_is_refused_and_releases_nothing),
      TEST(a_conflict_names_both_ports_and_takes_nothing), TEST(every_port_can_read_at_once),
      OPENCL_TEST(every_port_can_read_at_once), TEST(a_port_that_was_not_listed_must_register),
      TEST(stale_handles_are_caught), TEST(a_resource_tells_its_descriptor),
      TEST(a_long_label_is_cut_between_characters),
      TEST(a_route_gives_a_reason_exactly_when_it_is_not_the_best),
      OPENCL_TEST(a_route_gives_a_reason_exactly_when_it_is_not_the_best))
