/* Who waits for whom, and by what means. An attach here has signalled 1, and a buffer's clear is a write. */
#include "tests/unit/unit.h"

CASE(a_read_waits_for_the_last_write_and_only_once) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_resource buffer = new_buffer(0);
    use(red, buffer, GBT_WRITE);
    EXPECT_CALLS("red acquires after utility 1; red signals 2");
    use(blue, buffer, GBT_READ);
    EXPECT_CALLS("blue acquires after red 2; blue signals 2");
    use(blue, buffer, GBT_READ);
    use(red, buffer, GBT_READ);
    EXPECT_CALLS("blue acquires; blue signals 3; red acquires; red signals 3");
}

CASE(a_write_or_a_discard_waits_for_every_read_since) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *left = attach_gpu(MOCK_BLUE, "left"),
             *right = attach_gpu(MOCK_BLUE, "right");
    gbt_resource buffer = new_buffer(0);
    use(red, buffer, GBT_WRITE);
    use(left, buffer, GBT_READ);
    use(right, buffer, GBT_READ);
    use(right, buffer, GBT_READ);
    mock_calls();
    use(red, buffer, GBT_WRITE);
    EXPECT_CALLS("red acquires after left 2 after right 3; red signals 3");
    use(left, buffer, GBT_READ);
    mock_calls();
    use(right, buffer, GBT_DISCARD);
    EXPECT_CALLS("right acquires after red 3 after left 3; right signals 4");
}

CASE(many_resources_cost_one_wait_for_each_port) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_resource buffers[] = {new_buffer(0), new_buffer(0), new_buffer(0)};
    for (size_t i = 3; i--;)
        use(red, buffers[i], GBT_WRITE);
    mock_calls();
    uint64_t waits = counters().host_waits;
    OK(gbt_acquire(blue, buffers, 3, GBT_READ));
    EXPECT_CALLS("blue acquires after red 4");
    assert_int_equal(counters().host_waits, waits);
}

CASE(a_refused_acquire_submits_nothing_and_holds_nothing) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_resource buffers[] = {new_buffer(0), new_buffer(0)};
    OK(gbt_acquire(red, &buffers[1], 1, GBT_WRITE));
    mock_calls();
    REFUSED(gbt_acquire(blue, buffers, 2, GBT_READ), CONFLICT, "port 'red' holds it for writing");
    REFUSED(gbt_acquire(red, &buffers[1], 1, GBT_READ), ALREADY_ACQUIRED, "");
    REFUSED(gbt_release(blue, buffers, 1), NOT_ACQUIRED, "");
    EXPECT_CALLS("");
    use(red, buffers[0], GBT_WRITE);
}

CASE(with_no_shared_semaphore_the_cpu_waits_and_counts_it) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL),
             *blue = ATTACH(MOCK_BLUE, .caps.imports = GBTI_HANDLE_OPAQUE, .device = 1);
    gbt_resource buffer = new_buffer(0);
    mock_stall(red, true);
    use(red, buffer, GBT_WRITE);
    mock_calls();
    uint64_t waits = counters().host_waits;
    REFUSED(gbt_acquire(blue, &buffer, 1, GBT_READ), TIMEOUT, "the work on port 'red'");
    EXPECT_CALLS("");
    assert_int_equal(counters().host_waits, waits + 1);
    mock_stall(red, false);
    use(blue, buffer, GBT_READ);
    EXPECT_CALLS("blue acquires; blue signals 2");
}

CASE(ports_of_one_api_use_its_own_means) {
    mock_has_private_device = false;
    mock_desc desc = {MOCK_RED, "first", .caps = {.allocates = true, .waits_within_context = true},
                      .device = 1};
    gbt_port *first = desc.beside = attach(desc);
    desc.label = "second";
    gbt_port *second = attach(desc);
    gbt_resource buffer = new_buffer(0);
    use(first, buffer, GBT_WRITE);
    mock_calls();
    use(second, buffer, GBT_READ);
    EXPECT_CALLS("second acquires after first 2 (own means); second signals 2");
}

static gbt_port *attach_binary(const char *label) {
    return ATTACH(MOCK_BLUE, label, .caps = {.imports = GBTI_HANDLE_OPAQUE, .shares_binaries = true},
                  .device = 1);
}

CASE(a_port_with_no_timelines_waits_for_a_binary_semaphore) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_binary("blue");
    gbt_resource buffer = new_buffer(0);
    use(red, buffer, GBT_WRITE);
    mock_calls();
    use(blue, buffer, GBT_WRITE);
    use(red, buffer, GBT_READ);
    EXPECT_CALLS("blue acquires after red 2 (binary); blue signals 2; red acquires after blue 2 (binary); "
                 "red signals 3");
}

CASE(the_semaphore_bridge_serves_a_port_that_was_left_no_signal) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_resource buffer = new_buffer(0);
    use(red, buffer, GBT_WRITE);
    gbt_port *late = attach_binary("late");
    uint64_t waits = counters().host_waits;
    use(late, buffer, GBT_READ);
    EXPECT_CALLS("late imports; utility acquires after red 2; utility signals 2; late acquires after utility "
                 "2 (binary); late signals 2");
    assert_int_equal(counters().host_waits, waits);
}

CASE(signals_that_nobody_waits_for_take_a_bounded_number_of_semaphores) {
    attach_gpu(MOCK_RED, NULL);
    gbt_port *blue = attach_binary("blue");
    gbt_resource buffer = new_buffer(0);
    int after_a_hundred = 0;
    for (int i = 1; i <= 1000; i++) {
        use(blue, buffer, GBT_WRITE);
        after_a_hundred = i == 100 ? mock_objects() : after_a_hundred;
    }
    assert_int_equal(mock_objects(), after_a_hundred);
}

CASE(a_release_that_fails_publishes_nothing_and_can_be_tried_again) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_resource buffer = new_buffer(0);
    OK(gbt_acquire(red, &buffer, 1, GBT_WRITE));
    mock_fail("red signals", GBT_ERROR_OUT_OF_MEMORY, 1);
    REFUSED(gbt_release(red, &buffer, 1), OUT_OF_MEMORY, "the mock has failed");
    REFUSED(gbt_acquire(blue, &buffer, 1, GBT_READ), CONFLICT, "");
    mock_calls();
    OK(gbt_release(red, &buffer, 1));
    use(blue, buffer, GBT_READ);
    EXPECT_CALLS("red signals 2; blue acquires after red 2; blue signals 2");
}

CASE(no_queue_waits_for_a_lost_port) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_resource written = new_buffer(0), other = new_buffer(0);
    use(red, written, GBT_WRITE);
    mock_fail("red acquires", GBT_ERROR_DRIVER, 1);
    REFUSED(gbt_acquire(red, &other, 1, GBT_READ), DRIVER, "port 'red' is lost");
    REFUSED(gbt_acquire(red, &other, 1, GBT_READ), PORT_LOST, "");
    mock_calls();
    use(blue, written, GBT_READ);
    EXPECT_CALLS("blue acquires; blue signals 2");
}

CASE(a_local_fence_is_a_value_on_its_signallers_timeline) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_fence *fence;
    OK(gbt_fence_create(hub, NULL, &fence));
    REFUSED(gbt_fence_wait(blue, fence, 5), OUT_OF_ORDER, "signal first");
    OK(gbt_fence_signal(red, fence, 5));
    OK(gbt_fence_wait(blue, fence, 5));
    EXPECT_CALLS("red signals 2; blue acquires after red 2");
}

GROUP(ordering, TEST(a_read_waits_for_the_last_write_and_only_once),
      TEST(a_write_or_a_discard_waits_for_every_read_since), TEST(many_resources_cost_one_wait_for_each_port),
      TEST(a_refused_acquire_submits_nothing_and_holds_nothing),
      TEST(with_no_shared_semaphore_the_cpu_waits_and_counts_it), TEST(ports_of_one_api_use_its_own_means),
      TEST(a_port_with_no_timelines_waits_for_a_binary_semaphore),
      TEST(the_semaphore_bridge_serves_a_port_that_was_left_no_signal),
      TEST(signals_that_nobody_waits_for_take_a_bounded_number_of_semaphores),
      TEST(a_release_that_fails_publishes_nothing_and_can_be_tried_again),
      TEST(no_queue_waits_for_a_lost_port), TEST(a_local_fence_is_a_value_on_its_signallers_timeline))
