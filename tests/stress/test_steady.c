/* What a hand-off costs once everything has been seen. */
#include "tests/fixtures/harness.h"
#include "tests/fixtures/taps.h"

enum {
    RESOURCES = 40,
    FRAMES = 100
};

static void make_resources(gbt_resource *resources) {
    for (size_t i = 0; i < RESOURCES; i++)
        resources[i] = i % 2 ? new_buffer(256, NULL) : new_texture(8, 8);
}

static void pass_round(tester *const *testers, size_t count, const gbt_resource *resources) {
    for (size_t i = 0; i < count; i++) {
        OK(gbt_acquire(testers[i]->port, resources, RESOURCES, GBT_WRITE));
        OK(gbt_release(testers[i]->port, resources, RESOURCES));
        gbt_use use = {resources[1], GBT_WRITE};
        if (testers[i]->api == GBT_API_VULKAN)
            OK(gbt_vulkan_submit(testers[i]->port,
                                 GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1)));
    }
    testers[count - 1]->ops->finish(testers[count - 1]); /* as a display would hold the loop back */
}

static void expect_steady(tester *const *testers, size_t count) {
    gbt_resource resources[RESOURCES];
    make_resources(resources);
    for (int frame = 0; frame < FRAMES; frame++) /* binary semaphores take some frames to fill their pools */
        pass_round(testers, count, resources);

    gbt_counters before = hub_counters(hub);
    unsigned long allocated = allocations;
    for (int frame = 0; frame < FRAMES; frame++)
        pass_round(testers, count, resources);
    gbt_counters after = hub_counters(hub);
    assert_true(allocated > 0); /* the tap works */
    assert_int_equal(allocations, allocated);
    assert_int_equal(after.bytes_copied, 0);
    assert_int_equal(after.views_created, before.views_created);
    /* One wait for each hand-off, however many resources it has. */
    bool on_gpu = route_of(testers[0], testers[1], resources[0]).sync == GBT_SYNC_GPU;
    assert_int_equal(after.host_waits - before.host_waits, on_gpu ? 0 : count * FRAMES);
    uint64_t least = on_gpu ? count * FRAMES : 0, for_bridge = on_gpu ? FRAMES / 20 : 0;
    assert_in_range(after.gpu_waits - before.gpu_waits, least, least + for_bridge);
}

CASE(hand_offs_allocate_and_copy_nothing) {
    tester *testers[API_COUNT];
    size_t devices = need_all(testers) - 1;
    expect_steady(testers, devices);
}

CASE(the_registered_route_allocates_and_copies_nothing) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *testers[2];
    testers[0] = need(GBT_API_CUDA);
    testers[1] = need(GBT_API_OPENGL);
    gbt_resource resources[RESOURCES];
    make_resources(resources);
    pass_round(testers, 2, resources);
    unsigned long allocated = allocations;
    for (int frame = 0; frame < FRAMES; frame++)
        pass_round(testers, 2, resources);
    assert_int_equal(allocations, allocated);
    assert_int_equal(hub_counters(hub).host_waits + hub_counters(hub).bytes_copied, 0);
}

CASE(a_value_is_waited_for_once) {
    tester *writer = need(GBT_API_VULKAN), *reader = need(GBT_API_VULKAN);
    gbt_resource resources[RESOURCES];
    make_resources(resources);
    pass_round(&writer, 1, resources);
    gbt_counters before = hub_counters(hub);
    for (size_t i = 0; i < RESOURCES; i++)
        expect_pattern(reader, resources[(i + 1) % RESOURCES], 0); /* the latest write first */
    gbt_counters after = hub_counters(hub);
    assert_int_equal(after.gpu_waits + after.host_waits, before.gpu_waits + before.host_waits + 1);
}

GROUP(steady, TEST(hand_offs_allocate_and_copy_nothing), OPENCL_TEST(hand_offs_allocate_and_copy_nothing),
      BINARY_TEST(hand_offs_allocate_and_copy_nothing),
      TEST(the_registered_route_allocates_and_copies_nothing), TEST(a_value_is_waited_for_once))
