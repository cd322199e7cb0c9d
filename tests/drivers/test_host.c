/* The host port. */
#include <stdlib.h>
#include <string.h>

#include "tests/fixtures/own_vulkan.h"

/* Runs `check` on memory from each allocator: the private Vulkan device, OpenGL, CUDA and the host. */
static void with_each_allocator(void (*check)(tester *peer, gbt_port *host)) {
    const gbt_api peers[] = {GBT_API_VULKAN, GBT_API_OPENGL, GBT_API_HOST, GBT_API_CUDA};
    uint32_t gpus;
    size_t count = COUNT_OF(peers) - (gbt_device_list(GBT_API_CUDA, NULL, 0, &gpus) != GBT_OK);
    for (size_t i = 0; i < count; i++) {
        restart_hub(peers[i] == GBT_API_VULKAN ? 0 : GBT_API_BIT(GBT_API_VULKAN));
        gbt_port *host = need(GBT_API_HOST)->port;
        tester *peer = need(peers[i]);
        assert_int_equal(resource_info(hub, new_buffer(4, NULL)).allocator, peers[i]);
        check(peer, host);
    }
}

static void check_buffer_parts(tester *peer, gbt_port *host) {
    enum {
        SIZE = (40 << 20) + 3 /* more than two pieces of staging memory */
    };
    uint8_t *expected = allocate(SIZE + 3), *got = allocate(SIZE);
    gbt_resource buffer = new_buffer(SIZE, NULL);
    pattern_bytes(expected, SIZE, false, 1);
    OK(gbt_host_write(host, buffer, 0, expected, 13));
    OK(gbt_host_write(host, buffer, 13, expected + 13, SIZE - 13));
    assert_int_equal(hub_counters(hub).bytes_copied, SIZE);
    expect_pattern(peer, buffer, 1);

    write_pattern(peer, buffer, 2);
    pattern_bytes(expected, SIZE, false, 2);
    memset(expected + 1001, 0x5A, 3);
    OK(gbt_host_write(host, buffer, 1001, expected + 1001, 3));
    OK(gbt_host_read(host, buffer, 7, got, SIZE - 7));
    assert_int_equal(memcmp(got, expected + 7, SIZE - 7), 0);
    free(expected);
    free(got);
}

CASE(parts_of_a_buffer_are_read_and_written) {
    with_each_allocator(check_buffer_parts);
}

static void check_texture_parts(tester *peer, gbt_port *host) {
    enum {
        WIDTH = 2301,
        HEIGHT = 2000, /* more than one piece of staging memory */
        SIZE = WIDTH * HEIGHT * 4
    };
    uint32_t *expected = allocate(SIZE), *got = allocate(SIZE);
    gbt_resource texture = new_texture(WIDTH, HEIGHT);
    expect_pattern(peer, texture, 0);
    write_pattern(peer, texture, 1);
    pattern_bytes(expected, SIZE, false, 1);

    const uint32_t patch[2][5] = {{1, 2, 3}, {4, 5, 6}};
    const gbt_region region = {sizeof region, .x = 5, .y = 1998, .width = 3, .row_pitch = sizeof patch[0]};
    OK(gbt_host_write_texture(host, texture, &region, patch, sizeof patch - 8));
    for (size_t row = 0; row < 2; row++)
        memcpy(&expected[(1998 + row) * WIDTH + 5], patch[row], 3 * sizeof(uint32_t));
    OK(gbt_host_read_texture(host, texture, NULL, got, SIZE));
    assert_int_equal(memcmp(got, expected, SIZE), 0);

    uint32_t again[2][5] = {0};
    OK(gbt_host_read_texture(host, texture, &region, again, sizeof again));
    assert_memory_equal(again, patch, sizeof patch);
    free(expected);
    free(got);
}

CASE(parts_of_a_texture_are_read_and_written) {
    with_each_allocator(check_texture_parts);
}

CASE(a_bad_range_is_refused_and_changes_nothing) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_resource buffer = new_buffer(16, NULL), texture = new_texture(4, 3);
    uint8_t bytes[64] = {1};
    REFUSED(gbt_host_write(host, buffer, 8, bytes, 9), BAD_ARGUMENT, "9 bytes at offset 8");
    REFUSED(gbt_host_write(host, buffer, UINT64_MAX, bytes, 2), BAD_ARGUMENT, "do not fit");
    REFUSED(gbt_host_read(host, texture, 0, bytes, 4), INCOMPATIBLE_FORMAT, "for a buffer");
    REFUSED(gbt_host_read(vulkan->port, buffer, 0, bytes, 4), BAD_ARGUMENT, "needs one for host");
    REFUSED(gbt_host_write_texture(host, texture, NULL, bytes, 47), BAD_ARGUMENT, "47 bytes are too few");
    REFUSED(
        gbt_host_write_texture(host, texture, GBT_DESC(gbt_region, .x = 1, .width = UINT32_MAX), bytes, 64),
        BAD_ARGUMENT, "do not fit");
    REFUSED(gbt_host_write_texture(host, texture, GBT_DESC(gbt_region, .row_pitch = 15), bytes, 64),
            BAD_ARGUMENT, "row_pitch");
    REFUSED(gbt_host_write_texture(host, texture, GBT_DESC(gbt_region, .row_pitch = 1ULL << 63), bytes, 64),
            BAD_ARGUMENT, "too few");
    OK(gbt_host_write(host, buffer, 16, bytes, 0));
    expect_pattern(vulkan, buffer, 0);
    expect_pattern(vulkan, texture, 0);
}

CASE(reads_and_writes_obey_the_access_rule) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_resource buffer = new_buffer(4, NULL);
    uint32_t word = 1;
    OK(gbt_acquire(vulkan->port, &buffer, 1, GBT_READ));
    REFUSED(gbt_host_write(host, buffer, 0, &word, 4), CONFLICT, "'vulkan'");
    OK(gbt_host_read(host, buffer, 0, &word, 4));
    OK(gbt_release(vulkan->port, &buffer, 1));
    OK(gbt_acquire(host, &buffer, 1, GBT_READ));
    REFUSED(gbt_host_write(host, buffer, 0, &word, 4), NOT_ACQUIRED, "reading only");
    assert_int_equal(holder_count(buffer), 1);
}

CASE(host_visible_memory_is_used_in_place) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    tester *host = testers[count - 1];
    gbt_resource buffer;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_HOST_VISIBLE),
                         &buffer));
    NO_VIEW(gbt_host_pointer(host->port, buffer), NOT_ACQUIRED, "only while");
    NO_VIEW(gbt_host_pointer(host->port, new_buffer(4, NULL)), INCOMPATIBLE_FORMAT, "HOST_VISIBLE");
    assert_int_equal(route_of(testers[0], host, buffer).memory, GBT_MEMORY_SHARED);
    /* Each read leaves the buffer in the GPU's cache for the next write to outdate. */
    for (uint32_t seed = 1; seed <= 600; seed++) {
        tester *device = testers[seed / 20 % (count - 1)];
        write_pattern(seed % 5 ? host : device, buffer, seed);
        expect_pattern(seed % 5 ? device : host, buffer, seed);
    }
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
}

CASE(an_asynchronous_read_does_not_stall_and_sees_its_moment) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_resource buffer = new_buffer(64, NULL);
    write_pattern(vulkan, buffer, 1);
    uint64_t waits = hub_counters(hub).host_waits;

    gate closed = gate_close(vulkan->port);
    gbt_ticket tickets[2];
    uint32_t word;
    OK(gbt_host_read_async(host, vulkan->port, buffer, 8, 4, &tickets[0]));
    OK(gbt_acquire(vulkan->port, &buffer, 1, GBT_WRITE));
    tester_fill(vulkan, buffer, 2);
    OK(gbt_host_read_async(host, vulkan->port, buffer, 8, 4, &tickets[1]));
    tester_fill(vulkan, buffer, 3);
    OK(gbt_release(vulkan->port, &buffer, 1));
    REFUSED(gbt_host_read_result(host, tickets[0], &word, 4, 0), BUSY, "not yet arrived");
    gate_open(&closed);

    REFUSED(gbt_host_read_result(host, tickets[1], &word, 3, 0), BAD_ARGUMENT, "room for 3");
    for (uint32_t i = 0; i < 2; i++) {
        OK(gbt_host_read_result(host, tickets[i], &word, 4, 0));
        assert_int_equal(word, pattern_word(2, i + 1));
    }
    REFUSED(gbt_host_read_result(host, tickets[0], &word, 4, 0), STALE_HANDLE, "has ended");
    assert_int_equal(hub_counters(hub).host_waits, waits);
}

static void check_pending_reads(tester *peer, gbt_port *host) {
    gbt_resource buffer = new_buffer(1024, NULL);
    gbt_ticket tickets[GBT_ASYNC_READ_MAX_PENDING], extra;
    if (peer->api == GBT_API_HOST) {
        REFUSED(gbt_host_read_async(host, peer->port, buffer, 0, 4, &extra), BAD_ARGUMENT,
                "not a device port");
        return;
    }
    REFUSED(gbt_host_read_async(host, peer->port, buffer, 0, 257, &extra), BAD_ARGUMENT, "1 to 256");
    REFUSED(gbt_host_read_async(host, peer->port, buffer, 1022, 4, &extra), BAD_ARGUMENT, "do not fit");
    for (uint32_t i = 0; i < COUNT_OF(tickets); i++) {
        write_pattern(peer, buffer, i + 1);
        OK(gbt_host_read_async(host, peer->port, buffer, 4ULL * i, GBT_ASYNC_READ_MAX_SIZE, &tickets[i]));
    }
    REFUSED(gbt_host_read_async(host, peer->port, buffer, 0, 4, &extra), BUSY, "64 asynchronous reads");
    OK(gbt_resource_destroy(hub, buffer));
    for (uint32_t i = 0; i < COUNT_OF(tickets); i++) {
        if (i == COUNT_OF(tickets) / 2)
            OK(gbt_port_detach(dismiss(peer)));
        uint32_t words[GBT_ASYNC_READ_MAX_SIZE / 4];
        OK(gbt_host_read_result(host, tickets[i], words, sizeof words, 1));
        assert_int_equal(words[0], pattern_word(i, i + 1));
        assert_int_equal(words[63], pattern_word(i + 63, i + 1));
    }
}

CASE(pending_reads_are_limited_and_outlive_their_buffer_and_source) {
    with_each_allocator(check_pending_reads);
}

GROUP(host, TEST(parts_of_a_buffer_are_read_and_written), TEST(parts_of_a_texture_are_read_and_written),
      TEST(a_bad_range_is_refused_and_changes_nothing), TEST(reads_and_writes_obey_the_access_rule),
      TEST(host_visible_memory_is_used_in_place),
      TEST(an_asynchronous_read_does_not_stall_and_sees_its_moment),
      OPENCL_TEST(an_asynchronous_read_does_not_stall_and_sees_its_moment),
      TEST(pending_reads_are_limited_and_outlive_their_buffer_and_source))
