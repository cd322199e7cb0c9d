/* Fences within one process. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "tests/fixtures/own_vulkan.h"
#include "tests/fixtures/staged_semaphores.h"
#include "tests/fixtures/taps.h"

static gbt_fence *local_fence(void) {
    gbt_fence *fence;
    OK(gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, .label = "frames"), &fence));
    return fence;
}

static uint64_t value_of(gbt_fence *fence) {
    uint64_t value;
    OK(gbt_fence_get_value(fence, &value));
    return value;
}

/* The hub takes an import for another resource, so only the fence orders the two. */
static gbt_resource alias_of(gbt_resource resource) {
    gbt_shared_resource description;
    gbt_os_handle handles[GBT_MAX_PLANES];
    gbt_resource alias;
    OK(gbt_resource_export(hub, resource, &description, handles));
    OK(gbt_resource_import(hub, GBT_DESC(gbt_resource_import_desc, 1, handles, &description), &alias));
    close((int)handles[0]);
    return alias;
}

static void expect_order_between_all(tester *const *testers, size_t count, gbt_fence *fence) {
    gbt_resource written = new_buffer(1 << 20, NULL), read = alias_of(written);
    uint32_t value = 0;
    for (size_t i = 0; i < count; i++) {
        tester_stall(testers[i], 0);
        expect_pattern(testers[i], written, 0);
        expect_pattern(testers[i], read, 0);
    }
    for (size_t i = 0; i < count * count; i++) {
        tester *from = testers[i / count], *to = testers[i % count];
        if (from == to)
            continue;
        tester_stall(from, 0.03);
        write_pattern(from, written, value += 10);
        OK(gbt_fence_signal(from->port, fence, value));
        OK(gbt_fence_wait(to->port, fence, value - 5));
        expect_pattern(to, read, value);
    }
    OK(gbt_fence_wait(testers[count - 1]->port, fence, value));
    assert_int_equal(value_of(fence), value);
    OK(gbt_fence_destroy(fence));
}

CASE(a_local_fence_orders_every_pair) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    expect_order_between_all(testers, count, local_fence());
}

CASE(an_exportable_fence_orders_every_pair) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    expect_order_between_all(testers, count, need_exportable_fence());
}

CASE(without_the_wait_the_reader_is_early) {
    tester *from = need(GBT_API_VULKAN), *to = need(GBT_API_HOST);
    gbt_resource written = new_buffer(64, NULL), read = alias_of(written);
    gate closed = gate_close(from->port);
    write_pattern(from, written, 1);
    expect_pattern(to, read, 0);
    gate_open(&closed);
}

static void expect_rules(gbt_fence *fence) {
    gbt_port *first = need(GBT_API_VULKAN)->port, *second = need(GBT_API_VULKAN)->port, *hasty;
    OK(gbt_host_attach(hub, GBT_DESC(gbt_host_desc, .timeout_ms = 30), &hasty));
    OK(gbt_fence_wait(first, fence, 0));
    REFUSED(gbt_fence_signal(first, fence, 0), OUT_OF_ORDER, "backward");
    REFUSED(gbt_fence_wait(first, fence, 1), OUT_OF_ORDER, "nobody has submitted");
    REFUSED(gbt_fence_wait(hasty, fence, 1), TIMEOUT, "30 ms");

    gate closed = gate_close(first);
    OK(gbt_fence_signal(first, fence, 5));
    REFUSED(gbt_fence_signal(second, fence, 5), OUT_OF_ORDER, "from 5");
    REFUSED(gbt_fence_signal(hasty, fence, 4), OUT_OF_ORDER, "from 5");
    REFUSED(gbt_fence_wait(second, fence, 6), OUT_OF_ORDER, "only of 5");
    REFUSED(gbt_fence_signal(hasty, fence, 6), TIMEOUT, ""); /* it may not overtake */
    assert_int_equal(value_of(fence), 0);
    gate_open(&closed);
    OK(gbt_fence_signal(second, fence, 6));
    OK(gbt_port_finish(second));
    assert_int_equal(value_of(fence), 6);
    OK(gbt_fence_signal(hasty, fence, 1ULL << 40));
    OK(gbt_fence_wait(first, fence, 1ULL << 39));
    assert_int_equal(value_of(fence), 1ULL << 40);
}

CASE(a_local_fence_only_grows_and_is_not_awaited_early) {
    expect_rules(local_fence());
}

CASE(so_does_an_exportable_one_until_it_is_exported) {
    need(GBT_API_VULKAN);
    expect_rules(need_exportable_fence());
}

static void *signal_later(void *fence) {
    gbt_port *host;
    must(gbt_host_attach(hub, NULL, &host));
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    must(gbt_fence_signal(host, fence, 5));
    return NULL;
}

CASE(one_thread_waits_and_another_signals_later) {
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_fence *fence = local_fence();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, signal_later, fence), 0);
    OK(gbt_fence_wait(host, fence, 5));
    assert_int_equal(value_of(fence), 5);
    pthread_join(thread, NULL);
}

CASE(a_fence_outlives_its_signaller_and_allocates_nothing_in_steady_state) {
    tester *leaving = need(GBT_API_VULKAN), *staying = need(GBT_API_OPENGL);
    gbt_fence *fence = local_fence();
    unsigned long allocated = 0;
    for (uint64_t value = 1; value <= 500; value++) {
        allocated = value == 100 ? allocations : allocated;
        OK(gbt_fence_signal(leaving->port, fence, value));
        OK(gbt_fence_wait(staying->port, fence, value));
        leaving->ops->finish(leaving);
        staying->ops->finish(staying);
    }
    assert_int_equal(allocations, allocated);
    OK(gbt_fence_signal(leaving->port, fence, 501));
    OK(gbt_port_detach(dismiss(leaving)));
    OK(gbt_fence_wait(staying->port, fence, 501));
    assert_int_equal(value_of(fence), 501);
}

CASE(a_fence_that_cannot_be_shared_says_why) {
    gbt_port *vulkan = need(GBT_API_VULKAN)->port;
    gbt_shared_fence description = {1};
    gbt_os_handle handle;
    gbt_fence *fence = local_fence(), *other;
    REFUSED(gbt_fence_export(fence, &description, &handle), BAD_ARGUMENT, "GBT_FENCE_EXPORTABLE");
    REFUSED(gbt_fence_watch_peer(fence, 0), BAD_ARGUMENT, "no peer");
    REFUSED(gbt_fence_import(hub, GBT_DESC(gbt_fence_import_desc, .description = &description), &other),
            UNSUPPORTED, "version 1");
    description.version = GBT_SHARED_FENCE_VERSION;
    REFUSED(gbt_fence_import(hub, GBT_DESC(gbt_fence_import_desc, .description = &description), &other),
            DEVICE_MISMATCH, "");
    if (!is_on_gpu(vulkan))
        REFUSED(gbt_fence_create(hub, GBT_DESC(gbt_fence_desc, GBT_FENCE_EXPORTABLE), &other), UNSUPPORTED,
                "a GPU's driver can");
    gbt_hub *elsewhere;
    OK(gbt_hub_create(NULL, &elsewhere));
    OK(gbt_fence_create(elsewhere, NULL, &other));
    REFUSED(gbt_fence_signal(vulkan, other, 1), BAD_ARGUMENT, "different hubs");
    OK(gbt_hub_destroy(elsewhere));
}

CASE(a_hub_is_destroyed_with_a_wait_that_nobody_will_answer) {
    need(GBT_API_CUDA);
    gbt_hub *closing;
    gbt_port *cuda;
    gbt_fence *fence;
    gbt_shared_fence description;
    gbt_os_handle handle;
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .timeout_ms = 300), &closing));
    OK(make_port(closing, GBT_API_CUDA, &cuda));
    OK(gbt_fence_create(closing, GBT_DESC(gbt_fence_desc, GBT_FENCE_EXPORTABLE, .port = cuda), &fence));
    OK(gbt_fence_export(fence, &description, &handle));
    REFUSED(gbt_fence_watch_peer(fence, handle), BAD_ARGUMENT, "not a socket");
    close((int)handle);
    OK(gbt_fence_wait(cuda, fence, 2));
    REFUSED(gbt_hub_destroy(closing), BUSY, "did not finish"); /* it can still be signalled */
    OK(gbt_fence_destroy(fence));
    OK(gbt_hub_destroy(closing));
}

CASE(a_queue_gets_past_its_wait_once_the_exporter_is_gone) {
    tester *waiter = need(has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN);
    gbt_hub *other;
    gbt_port *port;
    gbt_fence *exported, *imported;
    gbt_shared_fence description;
    gbt_os_handle handle;
    OK(gbt_hub_create(NULL, &other));
    OK(make_port(other, GBT_API_VULKAN, &port));
    OK(gbt_fence_create(other, GBT_DESC(gbt_fence_desc, GBT_FENCE_EXPORTABLE), &exported));
    OK(gbt_fence_export(exported, &description, &handle));
    OK(gbt_fence_import(hub, GBT_DESC(gbt_fence_import_desc, .handle = handle, .description = &description),
                        &imported));
    close((int)handle);
    OK(gbt_fence_wait(waiter->port, imported, 1));
    double start = seconds_now();
    OK(gbt_hub_destroy(other));
    waiter->ops->finish(waiter); /* by the API's own call */
    assert_in_range(1000 * (seconds_now() - start), 200, 5000);
    REFUSED(gbt_fence_wait(waiter->port, imported, 1), PEER_LOST, "");
}

GROUP(fence, STAGED_SEMAPHORE_TEST(a_queue_gets_past_its_wait_once_the_exporter_is_gone),
      TEST(a_local_fence_orders_every_pair), OPENCL_TEST(a_local_fence_orders_every_pair),
      BINARY_TEST(a_local_fence_orders_every_pair), TEST(an_exportable_fence_orders_every_pair),
      OPENCL_TEST(an_exportable_fence_orders_every_pair), BINARY_TEST(an_exportable_fence_orders_every_pair),
      TEST(without_the_wait_the_reader_is_early), TEST(a_local_fence_only_grows_and_is_not_awaited_early),
      TEST(so_does_an_exportable_one_until_it_is_exported), TEST(one_thread_waits_and_another_signals_later),
      TEST(a_fence_outlives_its_signaller_and_allocates_nothing_in_steady_state),
      TEST(a_fence_that_cannot_be_shared_says_why),
      TEST(a_hub_is_destroyed_with_a_wait_that_nobody_will_answer))
