/* Destroying, detaching, and what must not leak. */
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/vulkan/vulkan_backend.h"
#include "tests/fixtures/own_vulkan.h"

CASE(a_resource_lives_until_its_last_reference) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(64, NULL);
    OK(gbt_resource_retain(hub, buffer));
    OK(gbt_resource_destroy(hub, buffer));
    expect_pattern(vulkan, buffer, 0);
    OK(gbt_resource_destroy(hub, buffer));
    REFUSED(gbt_resource_retain(hub, buffer), STALE_HANDLE, "");
    OK(gbt_port_finish(vulkan->port));
    gbt_counters counters = hub_counters(hub);
    assert_int_equal(counters.resources + counters.retired + counters.bytes_allocated, 0);
}

CASE(memory_is_freed_only_when_unheld_and_the_gpu_is_done) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_resource buffer = new_buffer(4096, "doomed");
    write_pattern(host, buffer, 3);
    gate closed = gate_close(vulkan->port);
    OK(gbt_acquire(vulkan->port, &buffer, 1, GBT_READ));
    tester_snapshot(vulkan, buffer);
    OK(gbt_resource_destroy(hub, buffer));
    REFUSED(gbt_acquire(host->port, &buffer, 1, GBT_READ), STALE_HANDLE, "'doomed'");
    assert_non_null(gbt_vulkan_buffer(vulkan->port, buffer));
    OK(gbt_release(vulkan->port, &buffer, 1));
    OK(gbt_port_finish(host->port));
    assert_int_equal(hub_counters(hub).retired, 1);

    gate_open(&closed);
    assert_int_equal(tester_first_wrong_byte(vulkan, 3), -1);
    OK(gbt_port_finish(host->port));
    assert_int_equal(hub_counters(hub).retired, 0);
    assert_int_equal(hub_counters(hub).bytes_allocated, 0);
}

static struct { unsigned spared, refused; } submits;

static VkResult scarce_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
    if (submits.spared) {
        submits.spared--;
    } else if (submits.refused) {
        submits.refused--;
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    return vk.QueueSubmit(queue, count, infos, fence);
}

CASE(a_failed_creation_keeps_its_memory_until_its_clear_has_run) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    expect_usable(vulkan, host);
    gbti_context *private_device = vulkan->port->context->private_device;
    gbti_vk_context_of(private_device)->vk.QueueSubmit = scarce_submit;
    uint64_t usual_timeout = private_device->utility_queue->timeout_ns;
    for (unsigned refusals = 1; refusals <= 3; refusals++) {
        OK(gbt_port_finish(private_device->utility_queue));
        gbt_counters before = hub_counters(hub);
        gbt_resource buffer;
        gate closed = gate_close(private_device->utility_queue);
        private_device->utility_queue->timeout_ns = 100000000;
        submits.spared = 1;
        submits.refused = refusals;
        REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096), &buffer), OUT_OF_MEMORY,
                "vkQueueSubmit");
        private_device->utility_queue->timeout_ns = usual_timeout;
        uint64_t retired = hub_counters(hub).retired;
        gate_open(&closed);
        assert_int_equal(retired, before.retired + 1);
        OK(gbt_port_finish(private_device->utility_queue));
        assert_int_equal(hub_counters(hub).retired, before.retired);
        assert_int_equal(hub_counters(hub).bytes_allocated, before.bytes_allocated);
    }
    expect_usable(vulkan, host);
}

CASE(contents_survive_the_detaching_of_every_port) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_resource resources[] = {new_buffer(4097, NULL), new_texture(65, 33)};
    for (uint32_t seed = 1; seed <= count; seed++) {
        tester *writer = testers[seed - 1];
        OK(gbt_acquire(writer->port, resources, 2, GBT_WRITE)); /* the detach releases them */
        tester_fill(writer, resources[0], seed);
        tester_fill(writer, resources[1], seed);
        for (size_t i = 0; i < count; i++)
            OK(gbt_port_detach(dismiss(testers[i])));
        assert_int_equal(hub_counters(hub).ports, 0);
        need_all(testers);
        for (size_t i = 0; i < 2 * count; i++)
            expect_pattern(testers[i / 2], resources[i % 2], seed);
    }
}

CASE(a_producer_may_leave_while_its_reader_is_behind) {
    tester *reader = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(4096, NULL);
    for (uint32_t seed = 1; seed <= 4; seed++) {
        tester *writer = need(GBT_API_OPENGL);
        write_pattern(writer, buffer, seed);
        tester_stall(reader, 0.1);
        OK(gbt_acquire(reader->port, &buffer, 1, GBT_READ));
        tester_snapshot(reader, buffer);
        OK(gbt_release(reader->port, &buffer, 1));
        OK(gbt_port_detach(dismiss(writer)));
        assert_int_equal(tester_first_wrong_byte(reader, seed), -1);
    }
}

CASE(a_port_that_does_not_finish_keeps_the_hub_busy) {
    gbt_port *port;
    OK(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, .flags = GBT_VULKAN_MAKE_DEVICE, .timeout_ms = 500),
                         &port));
    gbt_resource buffer = new_buffer(64, NULL);
    OK(gbt_acquire(port, &buffer, 1, GBT_WRITE));
    gate closed = gate_close(port);
    REFUSED(gbt_port_detach(port), TIMEOUT, "500 ms");
    REFUSED(gbt_hub_destroy(hub), BUSY, "'vulkan' did not finish");
    assert_int_equal(holder_count(buffer), 1);
    gate_open(&closed);
    expect_usable(adopt_port(port), need(GBT_API_HOST));
}

CASE(the_number_of_ports_has_a_stated_limit) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_port *port, *last = NULL;
    for (int i = 2; i < GBT_MAX_PORTS; i++)
        OK(gbt_host_attach(hub, NULL, &last));
    REFUSED(gbt_host_attach(hub, NULL, &port), UNSUPPORTED, "at most 64 ports");
    expect_usable(vulkan, adopt_port(last));
}

/* A descriptor that is closed twice takes one of the sentinels with it. */
static void import_among_sentinels(gbt_port *const *ports, size_t count, gbt_port *faulty) {
    enum {
        EACH = 16
    };
    int sentinels[(API_COUNT + 1) * EACH];
    size_t opened = 0;
    gbt_resource buffer = new_buffer(1 << 20, NULL);
    faults.allocate = VK_ERROR_INVALID_EXTERNAL_HANDLE;
    REFUSED(gbt_resource_register(faulty, buffer), DRIVER, "VK_ERROR_INVALID_EXTERNAL_HANDLE");
    faults.allocate = VK_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        OK(gbt_resource_register(ports[i], buffer));
        while (opened < (i + 1) * EACH)
            sentinels[opened++] = open("/dev/null", O_RDONLY);
    }
    OK(gbt_acquire(ports[0], &buffer, 1, GBT_READ)); /* the host's: waits for the clear */
    OK(gbt_release(ports[0], &buffer, 1));
    OK(gbt_resource_destroy(hub, buffer));
    for (double start = seconds_now(); hub_counters(hub).retired; OK(gbt_hub_collect(hub)))
        assert_true(seconds_now() - start < 10);
    for (size_t i = 0; i < opened; i++)
        assert_int_equal(close(sentinels[i]), 0);
}

CASE(file_descriptors_are_closed_exactly_once) {
    own_device own;
    own_device_open(&own);
    own.desc.loader = faulty_loader;
    tester *testers[API_COUNT];
    gbt_port *ports[API_COUNT + 1];
    size_t count = need_all(testers);
    for (size_t i = 0; i < count; i++)
        ports[i] = testers[count - 1 - i]->port;
    OK(gbt_vulkan_attach(hub, &own.desc, &ports[count]));
    import_among_sentinels(ports, count + 1, ports[count]);

    int before = open_files();
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)before + 128, usual.rlim_max});
    for (int cycle = 0; cycle < 2000; cycle++)
        import_among_sentinels(ports, count + 1, ports[count]);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(open_files(), before);
    OK(gbt_port_detach(ports[count]));
    own_device_close(&own);
}

CASE(more_than_4_gib_is_whole_or_refused_by_name) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_port *host = testers[count - 1]->port;
    const uint64_t size = (1ULL << 32) + 4096;
    const uint64_t places[] = {0, 1ULL << 31, (1ULL << 32) - 8, 1ULL << 32, size - 8};
    gbt_resource buffer;
    gbt_status status = gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size), &buffer);
    if (status != GBT_OK) {
        if (status == GBT_ERROR_UNSUPPORTED)
            REFUSED(status, UNSUPPORTED, "the largest buffer on");
        else
            REFUSED(status, OUT_OF_MEMORY, port_info(testers[0]->port).device.name);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(places); i++)
        OK(gbt_host_write(host, buffer, places[i], &(uint64_t){~places[i]}, 8));
    for (size_t i = 0; i < COUNT_OF(places) * (count - 1); i++) {
        uint64_t place = places[i % COUNT_OF(places)], mark;
        gbt_ticket ticket;
        tester *reader = testers[i / COUNT_OF(places)];
        OK(gbt_host_read_async(host, reader->port, buffer, place, sizeof mark, &ticket));
        OK(gbt_host_read_result(host, ticket, &mark, sizeof mark, 1));
        if (mark != ~place)
            fail_msg("%s read a wrong mark at %llu", gbt_api_name(reader->api), (unsigned long long)place);
    }
}

GROUP(lifetime, TEST(a_resource_lives_until_its_last_reference),
      TEST(memory_is_freed_only_when_unheld_and_the_gpu_is_done),
      TEST(a_failed_creation_keeps_its_memory_until_its_clear_has_run),
      TEST(contents_survive_the_detaching_of_every_port),
      OPENCL_TEST(contents_survive_the_detaching_of_every_port),
      BINARY_TEST(contents_survive_the_detaching_of_every_port),
      TEST(a_producer_may_leave_while_its_reader_is_behind),
      BINARY_TEST(a_producer_may_leave_while_its_reader_is_behind),
      TEST(a_port_that_does_not_finish_keeps_the_hub_busy), TEST(the_number_of_ports_has_a_stated_limit),
      TEST(file_descriptors_are_closed_exactly_once), OPENCL_TEST(file_descriptors_are_closed_exactly_once),
      TEST(more_than_4_gib_is_whole_or_refused_by_name))
