/* A slow producer and a slow reader, with the library's waits and without them. */
#include <string.h>

#include "tests/fixtures/harness.h"
#include "tests/fixtures/taps.h"

static const char *const names[] = {"slow-producer", "slow-reader"};

static void expect_ordered(tester *from, tester *to) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        outcome result = scenario_run(scenario_named(names[i]), from, to, 0);
        if (!result.passed)
            fail_msg("%s, %s to %s: %s", names[i], gbt_api_name(from->api), gbt_api_name(to->api),
                     result.reason);
    }
}

/* The host has no queue to be late with, and OpenGL with host sync has finished by the end of its release. */
static bool can_be_late(const tester *slow, const tester *other) {
    if (slow->api != GBT_API_OPENGL)
        return slow->api != GBT_API_HOST;
    return route_of(slow, other, new_buffer(4, NULL)).sync == GBT_SYNC_GPU;
}

static unsigned expect_races(tester *from, tester *to) {
    unsigned races = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!(i ? can_be_late(to, from) : can_be_late(from, to)))
            continue;
        waits_removed = true;
        outcome result = scenario_run(scenario_named(names[i]), from, to, 0);
        waits_removed = false;
        if (result.passed || !strstr(result.reason, "wrong data"))
            fail_msg("%s, %s to %s, proves nothing: without the wait it gave '%s'", names[i],
                     gbt_api_name(from->api), gbt_api_name(to->api), result.reason);
        races++;
    }
    return races;
}

CASE(every_pair_is_ordered_and_races_without_the_wait) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    unsigned races = 0;
    for (size_t pair = 0; pair < count * count; pair++) {
        if (pair / count == pair % count)
            continue;
        expect_ordered(testers[pair / count], testers[pair % count]);
        races += expect_races(testers[pair / count], testers[pair % count]);
    }
    print_message("%u races without the wait\n", races);
    assert_true(races >= 4);
}

CASE(two_vulkan_devices_are_ordered) {
    tester *first = need(GBT_API_VULKAN), *second = need(GBT_API_VULKAN);
    expect_ordered(first, second);
    assert_int_equal(expect_races(first, second), 2);
}

CASE(two_streams_are_ordered_by_timelines_and_by_events) {
    for (int with_vulkan = 0; with_vulkan < 2; with_vulkan++) {
        restart_hub(with_vulkan ? 0 : GBT_API_BIT(GBT_API_VULKAN));
        tester *first = need(GBT_API_CUDA), *second = need(GBT_API_CUDA);
        expect_ordered(first, second);
        assert_int_equal(hub_counters(hub).host_waits, 0);
        assert_int_equal(expect_races(first, second), 2);
    }
}

CASE(a_write_waits_for_every_reader) {
    tester *slow = need(GBT_API_VULKAN), *quick = need(GBT_API_VULKAN), *writer = need(GBT_API_OPENGL);
    gbt_resource buffer = new_buffer(4096, NULL);
    write_pattern(writer, buffer, 1);
    OK(gbt_acquire(slow->port, &buffer, 1, GBT_READ));
    tester_stall(slow, 0.2);
    tester_snapshot(slow, buffer);
    OK(gbt_release(slow->port, &buffer, 1));
    expect_pattern(quick, buffer, 1); /* the last reader is not the slow one */
    write_pattern(writer, buffer, 2);
    assert_int_equal(tester_first_wrong_byte(slow, 1), -1);
}

/* More releases than binary semaphores are kept, none of them waited for until the last is made. */
CASE(a_reader_may_be_many_releases_behind) {
    tester *testers[API_COUNT];
    size_t devices = need_all(testers) - 1;
    gbt_resource buffers[12];
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_buffer(4096, NULL);
    for (uint32_t pair = 0; pair < devices * devices; pair++) {
        tester *writer = testers[pair / devices], *reader = testers[pair % devices];
        for (uint32_t i = 0; i < COUNT_OF(buffers); i++) {
            tester_stall(writer, 0.004);
            write_pattern(writer, buffers[i], 100 * pair + i + 1);
        }
        for (uint32_t i = 0; i < COUNT_OF(buffers); i++)
            expect_pattern(reader, buffers[i], 100 * pair + i + 1);
    }
    if (route_of(testers[0], testers[1], buffers[0]).sync == GBT_SYNC_GPU)
        assert_int_equal(hub_counters(hub).host_waits, 0);
}

CASE(a_port_that_attaches_after_a_release_still_waits_for_it) {
    tester *writer = need(GBT_API_OPENGL);
    gbt_resource buffer = new_buffer(4096, NULL);
    tester_stall(writer, 1.5);
    write_pattern(writer, buffer, 1);
    OK(gbt_opengl_make_current(writer->port, 0));
    expect_pattern(need(GBT_API_VULKAN), buffer, 1);
    OK(gbt_opengl_make_current(writer->port, 1));
}

CASE(one_port_sees_its_own_writes) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    for (size_t i = 0; i < count; i++)
        expect_usable(testers[i], testers[i]);
}

GROUP(ordering, TEST(every_pair_is_ordered_and_races_without_the_wait),
      OPENCL_TEST(every_pair_is_ordered_and_races_without_the_wait),
      BINARY_TEST(every_pair_is_ordered_and_races_without_the_wait), TEST(two_vulkan_devices_are_ordered),
      TEST(two_streams_are_ordered_by_timelines_and_by_events), TEST(a_write_waits_for_every_reader),
      OPENCL_TEST(a_write_waits_for_every_reader), BINARY_TEST(a_write_waits_for_every_reader),
      TEST(a_reader_may_be_many_releases_behind), OPENCL_TEST(a_reader_may_be_many_releases_behind),
      BINARY_TEST(a_reader_may_be_many_releases_behind),
      TEST(a_port_that_attaches_after_a_release_still_waits_for_it),
      BINARY_TEST(a_port_that_attaches_after_a_release_still_waits_for_it),
      TEST(one_port_sees_its_own_writes))
