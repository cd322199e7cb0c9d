/* A slow producer and a slow reader, with the library's waits and without them. */
#include <string.h>

#include "harness.h"
#include "taps.h"

static const char *const names[] = {"slow-producer", "slow-reader"};

static void expect_ordered(actor *from, actor *to) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        outcome result = scenario_run(scenario_named(names[i]), from, to, 0);
        if (!result.passed)
            fail_msg("%s, %s to %s: %s", names[i], gbt_api_name(from->api), gbt_api_name(to->api),
                     result.reason);
    }
}

/* The host has no queue to be late with, and OpenGL with host sync has finished by the end of its release. */
static bool can_be_late(const actor *slow, const actor *other) {
    if (slow->api != GBT_API_OPENGL)
        return slow->api != GBT_API_HOST;
    return route_of(slow, other, new_buffer(4, NULL)).sync == GBT_SYNC_GPU;
}

static unsigned expect_races(actor *from, actor *to) {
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
    actor *actors[API_COUNT];
    size_t count = need_all(actors);
    unsigned races = 0;
    for (size_t pair = 0; pair < count * count; pair++) {
        if (pair / count == pair % count)
            continue;
        expect_ordered(actors[pair / count], actors[pair % count]);
        races += expect_races(actors[pair / count], actors[pair % count]);
    }
    print_message("%u races without the wait\n", races);
    assert_true(races >= 4);
}

CASE(two_vulkan_devices_are_ordered) {
    actor *first = need(GBT_API_VULKAN), *second = need(GBT_API_VULKAN);
    expect_ordered(first, second);
    assert_int_equal(expect_races(first, second), 2);
}

CASE(two_streams_are_ordered_by_timelines_and_by_events) {
    for (int with_vulkan = 0; with_vulkan < 2; with_vulkan++) {
        restart_hub(with_vulkan ? 0 : GBT_API_BIT(GBT_API_VULKAN));
        actor *first = need(GBT_API_CUDA), *second = need(GBT_API_CUDA);
        expect_ordered(first, second);
        assert_int_equal(hub_counters(hub).host_waits, 0);
        assert_int_equal(expect_races(first, second), 2);
    }
}

CASE(a_write_waits_for_every_reader) {
    actor *slow = need(GBT_API_VULKAN), *quick = need(GBT_API_VULKAN), *writer = need(GBT_API_OPENGL);
    gbt_resource buffer = new_buffer(4096, NULL);
    write_pattern(writer, buffer, 1);
    OK(gbt_acquire(slow->port, &buffer, 1, GBT_READ));
    actor_stall(slow, 0.2);
    actor_snapshot(slow, buffer);
    OK(gbt_release(slow->port, &buffer, 1));
    expect_pattern(quick, buffer, 1); /* the last reader is not the slow one */
    write_pattern(writer, buffer, 2);
    assert_int_equal(actor_first_wrong_byte(slow, 1), -1);
}

CASE(one_port_sees_its_own_writes) {
    actor *actors[API_COUNT];
    size_t count = need_all(actors);
    for (size_t i = 0; i < count; i++)
        expect_usable(actors[i], actors[i]);
}

GROUP(ordering, TEST(every_pair_is_ordered_and_races_without_the_wait), TEST(two_vulkan_devices_are_ordered),
      TEST(two_streams_are_ordered_by_timelines_and_by_events), TEST(a_write_waits_for_every_reader),
      TEST(one_port_sees_its_own_writes))
