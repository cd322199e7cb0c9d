/* When memory is freed, by whom, and in which order. */
#include <gpubaton/pool.h>
#include <gpubaton/share.h>

#include "tests/unit/unit.h"

/* Gives the reaper time, and makes no call that collects. */
static bool is_freed_within(uint64_t ms) {
    for (uint64_t start = gbti_now_ns(); counters().retired; gbti_back_off(start))
        if (gbti_now_ns() - start > ms * 1000000)
            return false;
    return true;
}

static void expect_it_to_stay(void) {
    OK(gbt_hub_collect(hub));
    assert_false(is_freed_within(20));
    EXPECT_CALLS("");
}

static void destroy(gbt_resource resource) {
    mock_calls();
    OK(gbt_resource_destroy(hub, resource));
}

CASE(memory_stays_until_the_queue_is_done_and_then_goes_by_itself) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_resource buffer = new_buffer(0);
    mock_stall(red, true);
    use(red, buffer, GBT_READ);
    destroy(buffer);
    REFUSED(gbt_acquire(red, &buffer, 1, GBT_READ), STALE_HANDLE, "");
    expect_it_to_stay();
    mock_stall(red, false);
    assert_true(is_freed_within(5000));
    EXPECT_CALLS("red frees; private frees");
}

CASE(a_hold_or_a_reference_keeps_a_destroyed_resource) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_resource buffer = new_buffer(0);
    OK(gbt_resource_retain(hub, buffer));
    destroy(buffer);
    OK(gbt_acquire(red, &buffer, 1, GBT_READ));
    destroy(buffer);
    expect_it_to_stay();
    OK(gbt_release(red, &buffer, 1));
    assert_true(is_freed_within(5000));
}

CASE(a_view_is_freed_only_where_its_context_is_current) {
    gbt_port *red =
        ATTACH(MOCK_RED, .caps = {MOCK_SHARING, .needs_caller = true}, .device = 1, .is_thread_bound = true);
    gbt_resource buffer = new_buffer(0);
    mock_make_current(red, false);
    destroy(buffer);
    expect_it_to_stay();
    mock_make_current(red, true);
    assert_false(is_freed_within(20)); /* The reaper must not call that context. */
    OK(gbt_hub_collect(hub));
    assert_true(is_freed_within(5000));
}

CASE(a_free_that_would_stall_waits_for_an_idle_context) {
    gbt_port *red = ATTACH(MOCK_RED, .caps = {MOCK_SHARING, .frees_when_idle = true}, .device = 1);
    gbt_resource idle = new_buffer(0), busy = new_buffer(0);
    mock_stall(red, true);
    use(red, busy, GBT_WRITE);
    uint64_t waits = counters().host_waits;
    destroy(idle);
    expect_it_to_stay();
    mock_stall(red, false);
    assert_true(is_freed_within(5000));
    assert_int_equal(counters().host_waits, waits);
}

CASE(a_pool_reuses_only_what_the_queues_are_done_with) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    const gbt_buffer_desc *desc = GBT_DESC(gbt_buffer_desc, .size = 64);
    gbt_pool *pool;
    gbt_resource first, second, third;
    OK(gbt_pool_create(hub, NULL, &pool));
    OK(gbt_pool_take_buffer(pool, desc, &first));
    const uint32_t *memory = mock_words(red, first);
    mock_stall(red, true);
    use(red, first, GBT_WRITE);
    destroy(first);
    OK(gbt_pool_take_buffer(pool, desc, &second));
    assert_ptr_not_equal(mock_words(red, second), memory);
    mock_stall(red, false);
    mock_calls();
    OK(gbt_pool_take_buffer(pool, desc, &third));
    assert_ptr_equal(mock_words(red, third), memory);
    assert_int_not_equal(third, first);
    EXPECT_CALLS("");
}

CASE(running_out_of_memory_frees_the_garbage_and_tries_again) {
    gbt_port *red = ATTACH(MOCK_RED, .caps = {MOCK_SHARING, .frees_when_idle = true}, .device = 1);
    gbt_resource idle = new_buffer(0), busy = new_buffer(0), made;
    mock_stall(red, true);
    use(red, busy, GBT_WRITE);
    destroy(idle);
    mock_fail("private allocates", GBT_ERROR_OUT_OF_MEMORY, 1);
    OK(try_buffer(0, &made));
    EXPECT_CALLS("red frees; private frees; private allocates; utility clears; utility signals 3");
    mock_stall(red, false);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

CASE(an_adopted_object_is_given_back_once_its_work_has_run) {
    gbt_port *red = ATTACH(MOCK_RED, .caps.allocates = true, .device = 1);
    gbt_resource buffer;
    int calls = 0;
    mock_stall(red, true);
    OK(mock_adopt(red, MOCK_HANDLE_NEW, NULL, GBT_DESC(gbt_adopt_desc, .done = count_call, .user = &calls),
                  &buffer));
    destroy(buffer);
    expect_it_to_stay();
    assert_int_equal(calls, 0);
    mock_stall(red, false);
    OK(gbt_port_finish(red));
    assert_int_equal(calls, 1);
}

CASE(a_detach_keeps_the_contents_or_reports_them_lost) {
    gbt_port *red = ATTACH(MOCK_RED, .caps = {.allocates = true, .memory_reason = "it is old"}, .device = 1);
    gbt_resource copied = new_buffer(GBT_RESOURCE_ALLOW_COPY), lost = new_buffer(0);
    gbt_port *blue = attach_gpu(MOCK_BLUE, NULL);
    OK(gbt_resource_register(blue, copied));
    OK(gbt_acquire(red, &copied, 1, GBT_WRITE));
    *mock_words(red, copied) = 9;
    OK(gbt_port_detach(red));
    OK(gbt_acquire(blue, &copied, 1, GBT_READ));
    assert_int_equal(*mock_words(blue, copied), 9);
    REFUSED(gbt_acquire(blue, &lost, 1, GBT_READ), CONTENTS_LOST, "acquire it with GBT_DISCARD");
    use(blue, lost, GBT_DISCARD);
}

CASE(a_busy_hub_is_not_destroyed) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_resource buffer = new_buffer(0);
    mock_stall(red, true);
    use(red, buffer, GBT_WRITE);
    REFUSED(gbt_hub_destroy(hub), BUSY, "the work on port 'red'");
    mock_stall(red, false);
    use(red, buffer, GBT_READ);
}

CASE(no_free_that_can_stall_starts_while_a_queue_waits_for_another_process) {
    ATTACH(MOCK_RED, .caps = {MOCK_SHARING, .frees_when_idle = true}, .device = 1);
    gbt_port *blue = attach_gpu(MOCK_BLUE, NULL), *host = attach_host();
    gbt_resource buffer = new_buffer(0);
    gbt_fence *fence;
    gbt_os_handle handle;
    OK(gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, GBT_FENCE_EXPORTABLE), &fence));
    OK(gbt_fence_export(fence, &(gbt_shared_fence){0}, &handle));
    gbti_os_handle_close((gbti_os_handle)handle);
    OK(gbt_fence_wait(blue, fence, 1));
    destroy(buffer);
    OK(gbt_hub_collect(hub));
    assert_false(is_freed_within(20));
    OK(gbt_fence_signal(host, fence, 1));
    assert_true(is_freed_within(5000));
}

GROUP(lifetime, TEST(memory_stays_until_the_queue_is_done_and_then_goes_by_itself),
      TEST(a_hold_or_a_reference_keeps_a_destroyed_resource),
      TEST(a_view_is_freed_only_where_its_context_is_current),
      TEST(a_free_that_would_stall_waits_for_an_idle_context),
      TEST(a_pool_reuses_only_what_the_queues_are_done_with),
      TEST(running_out_of_memory_frees_the_garbage_and_tries_again),
      TEST(an_adopted_object_is_given_back_once_its_work_has_run),
      TEST(a_detach_keeps_the_contents_or_reports_them_lost), TEST(a_busy_hub_is_not_destroyed),
      TEST(no_free_that_can_stall_starts_while_a_queue_waits_for_another_process))
