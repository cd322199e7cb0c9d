/* Pools. */
#include <gpubaton/pool.h>
#include <pthread.h>

#include "tests/fixtures/own_vulkan.h"
#include "tests/fixtures/taps.h"

#define TAKE(...) gbt_pool_take_buffer(pool, GBT_DESC(gbt_buffer_desc, __VA_ARGS__), &made)

static gbt_pool *new_pool(uint64_t byte_limit) {
    gbt_pool *pool;
    OK(gbt_pool_create(hub, GBT_DESC(gbt_pool_desc, .byte_limit = byte_limit, .label = "frames"), &pool));
    return pool;
}

static gbt_pool_stats stats_of(gbt_pool *pool) {
    gbt_pool_stats stats = {.struct_size = sizeof stats};
    OK(gbt_pool_get_stats(pool, &stats));
    return stats;
}

static gbt_resource take(gbt_pool *pool, uint64_t size) {
    gbt_resource made;
    OK(TAKE(.size = size));
    return made;
}

/* The read waits for the clear, so that the spare is idle. */
static void use_and_return(tester *host, gbt_resource resource) {
    OK(gbt_acquire(host->port, &resource, 1, GBT_READ));
    OK(gbt_release(host->port, &resource, 1));
    OK(gbt_resource_destroy(hub, resource));
}

CASE(a_spare_comes_back_with_its_views_under_a_new_handle) {
    tester *testers[API_COUNT];
    size_t devices = need_all(testers) - 1;
    gbt_pool *pool = new_pool(0);
    gbt_resource old = 0, texture;
    uint64_t views = 0;
    for (uint32_t frame = 0; frame < 20; frame++) {
        unsigned long allocated = allocations;
        OK(gbt_pool_take_texture(pool,
                                 GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 65,
                                          .height = 33, .label = frame % 2 ? "odd" : "even"),
                                 &texture));
        assert_int_equal(allocations > allocated, frame == 0);
        assert_string_equal(resource_info(hub, texture).label, frame % 2 ? "odd" : "even");
        if (old)
            REFUSED(gbt_acquire(testers[0]->port, &old, 1, GBT_READ), STALE_HANDLE, "");
        expect_pattern(testers[0], texture, frame);
        write_pattern(testers[frame % devices], texture, frame + 1);
        for (size_t i = 0; i < devices; i++)
            expect_pattern(testers[i], texture, frame + 1);
        for (size_t i = 0; i < devices; i++)
            OK(gbt_port_finish(testers[i]->port));
        OK(gbt_resource_destroy(hub, old = texture));
        views = frame ? views : hub_counters(hub).views_created;
    }
    assert_int_equal(hub_counters(hub).views_created, views);
    assert_int_equal(hub_counters(hub).resources + hub_counters(hub).retired, 0);
    gbt_pool_stats stats = stats_of(pool);
    assert_int_equal(stats.created, 1);
    assert_int_equal(stats.reused, 19);
    assert_int_equal(stats.spare_bytes, 65 * 33 * 4);
    assert_int_equal(stats.taken + stats.taken_bytes, 0);
}

CASE(nothing_is_reused_while_referenced_held_or_in_flight) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_pool *pool = new_pool(4096);
    gbt_resource buffer = take(pool, 4096), made;
    write_pattern(host, buffer, 1);
    OK(gbt_resource_retain(hub, buffer));
    OK(gbt_resource_destroy(hub, buffer));
    REFUSED(TAKE(.size = 4096), BUSY,
            "pool 'frames' has no room for 4096 bytes: of its 4096, 4096 are taken");

    gate closed = gate_close(vulkan->port);
    OK(gbt_acquire(vulkan->port, &buffer, 1, GBT_READ));
    tester_snapshot(vulkan, buffer);
    OK(gbt_resource_destroy(hub, buffer));
    REFUSED(TAKE(.size = 4096), BUSY, "4096 are taken");
    OK(gbt_release(vulkan->port, &buffer, 1));
    REFUSED(TAKE(.size = 4096), BUSY, "still using 4096");
    REFUSED(TAKE(.size = 4), BUSY, "still using 4096");
    gate_open(&closed);
    assert_int_equal(tester_first_wrong_byte(vulkan, 1), -1);
    OK(TAKE(.size = 4096));
    assert_int_equal(stats_of(pool).reused, 1);
}

CASE(only_an_equal_descriptor_gets_a_spare) {
    tester *vulkan = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_pool *pool = new_pool(0);
    gbt_resource made;
    use_and_return(host, take(pool, 64));
    OK(TAKE(.size = 60));
    OK(TAKE(.size = 64, .stride = 4));
    OK(TAKE(.size = 64, .usage = GBT_USAGE_VERTEX));
    OK(TAKE(.size = 64, .flags = GBT_RESOURCE_ALLOW_COPY));
    OK(TAKE(.size = 64, .native_usage[GBT_API_VULKAN] = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT));
    OK(gbt_pool_take_texture(
        pool, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 4, .height = 4), &made));
    assert_int_equal(stats_of(pool).reused, 0);
    OK(TAKE(.size = 64, .ports = &vulkan->port, .port_count = 1));
    assert_int_equal(stats_of(pool).reused, 1);
    REFUSED(gbt_acquire(host->port, &made, 1, GBT_READ), NOT_REGISTERED, "");
    REFUSED(TAKE(.label = "empty"), BAD_ARGUMENT, "'empty': size is 0");
    REFUSED(gbt_pool_take_buffer(NULL, NULL, &made), BAD_ARGUMENT, "gbt_pool_take_buffer: pool is NULL");
}

CASE(the_limit_and_trimming_drop_the_oldest_spares) {
    tester *host = need(GBT_API_HOST);
    gbt_pool *pool = new_pool(1000);
    gbt_resource made;
    for (uint64_t size = 100; size <= 400; size += 100)
        use_and_return(host, take(pool, size));
    REFUSED(TAKE(.size = 1001), OUT_OF_MEMORY, "limit of pool 'frames', 1000");
    gbt_resource kept = take(pool, 252);
    assert_int_equal(stats_of(pool).spare_bytes, 700);
    REFUSED(TAKE(.size = 800), BUSY, "252 are taken");
    assert_int_equal(stats_of(pool).dropped, 2);
    OK(gbt_pool_trim(pool, 699));
    assert_int_equal(hub_counters(hub).bytes_allocated, 400 + 252);

    OK(gbt_pool_destroy(pool));
    write_pattern(host, kept, 1);
    expect_pattern(host, kept, 1);
    OK(gbt_resource_destroy(hub, kept));
    assert_int_equal(hub_counters(hub).bytes_allocated + hub_counters(hub).retired, 0);
}

CASE(spares_follow_the_ports_that_come_and_go) {
    tester *host = need(GBT_API_HOST);
    gbt_pool *pool = new_pool(0);
    use_and_return(host, take(pool, 64));
    for (uint32_t round = 0; round < 2; round++) {
        tester *opengl = need(GBT_API_OPENGL);
        gbt_resource buffer = take(pool, 64); /* not the first one, which is in the host's memory */
        expect_pattern(opengl, buffer, round);
        write_pattern(opengl, buffer, round + 1);
        OK(gbt_resource_destroy(hub, buffer));
        OK(gbt_port_detach(dismiss(opengl)));
    }
    assert_int_equal(stats_of(pool).created, 2);
}

CASE(a_spare_that_may_copy_serves_only_the_ports_that_it_was_made_for) {
    tester *vulkan = need(GBT_API_VULKAN), *opencl = need(GBT_API_OPENCL);
    gbt_port *ports[] = {vulkan->port, opencl->port};
    gbt_pool *pool = new_pool(0);
    for (uint32_t turn = 0; turn < 4; turn++) {
        gbt_resource texture;
        OK(gbt_pool_take_texture(pool,
                                 GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8,
                                          .flags = GBT_RESOURCE_ALLOW_COPY, .ports = ports,
                                          .port_count = 1 + turn % 2),
                                 &texture));
        if (turn % 2)
            assert_int_equal(route_of(vulkan, opencl, texture).memory, GBT_MEMORY_SHARED);
        write_pattern(vulkan, texture, 1);
        OK(gbt_port_finish(vulkan->port));
        OK(gbt_resource_destroy(hub, texture));
    }
    assert_int_equal(stats_of(pool).created, 2);

    gbt_resource made;
    gbt_texture_desc levels = {sizeof levels, GBT_FORMAT_RGBA8_UNORM,          8, 8,
                               .levels = 3,   .flags = GBT_RESOURCE_ALLOW_COPY};
    OK(gbt_pool_take_texture(pool, &levels, &made));
    write_texels(vulkan, made, 1);
    OK(gbt_port_finish(vulkan->port));
    OK(gbt_resource_destroy(hub, made));
    levels.ports = ports;
    levels.port_count = 2;
    REFUSED(gbt_pool_take_texture(pool, &levels, &made), UNSUPPORTED, "OpenCL");
}

CASE(a_pool_with_no_limit_keeps_few_spares) {
    need(GBT_API_HOST);
    gbt_pool *pool;
    OK(gbt_pool_create(hub, NULL, &pool));
    for (uint64_t size = 1; size <= 2000; size++)
        OK(gbt_resource_destroy(hub, take(pool, size)));
    assert_in_range(stats_of(pool).spare, 1, 128);
    gbt_resource taken[500]; /* What a program really has at once is all used again. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(taken); i++)
            taken[i] = take(pool, 5000);
        for (size_t i = 0; i < COUNT_OF(taken); i++)
            OK(gbt_resource_destroy(hub, taken[i]));
    }
    assert_int_equal(stats_of(pool).reused, COUNT_OF(taken));
}

static void *take_and_check(void *pool) {
    gbt_port *host;
    must(gbt_host_attach(hub, NULL, &host));
    for (uint64_t turn = 0; turn < 300; turn++) {
        uint64_t mine = (uintptr_t)host + turn, found;
        gbt_resource made;
        must(TAKE(.size = 8 + 8 * (turn % 3)));
        must(gbt_host_write(host, made, 0, &mine, sizeof mine));
        must(gbt_host_read(host, made, 0, &found, sizeof found));
        must(gbt_resource_destroy(hub, made));
        if (found != mine)
            die("two threads were given one buffer");
        if (turn % 50 == 0)
            must(gbt_pool_trim(pool, 16));
    }
    return NULL;
}

CASE(threads_share_a_pool) {
    need(GBT_API_VULKAN);
    gbt_pool *pool = new_pool(0);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_and_check, pool), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    gbt_pool_stats stats = stats_of(pool);
    assert_int_equal(stats.reused + stats.created, 300 * COUNT_OF(threads));
    assert_int_equal(stats.created, stats.spare + stats.dropped);
    assert_true(stats.reused > stats.created);
}

GROUP(pool, TEST(a_pool_with_no_limit_keeps_few_spares),
      TEST(a_spare_comes_back_with_its_views_under_a_new_handle),
      OPENCL_TEST(a_spare_comes_back_with_its_views_under_a_new_handle),
      TEST(nothing_is_reused_while_referenced_held_or_in_flight), TEST(only_an_equal_descriptor_gets_a_spare),
      TEST(the_limit_and_trimming_drop_the_oldest_spares), TEST(spares_follow_the_ports_that_come_and_go),
      TEST(a_spare_that_may_copy_serves_only_the_ports_that_it_was_made_for), TEST(threads_share_a_pool))
