/* Copies between devices. Where the second device is staged, it is the first under another UUID: every queue,
 * allocation and copy is real, and nothing is learnt about a bus between two cards. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "support/foreign.h"
#include "support/matrix.h"
#include "tests/fixtures/own_vulkan.h"
#include "tests/fixtures/taps.h"
#ifdef HAVE_CUDA
#include "support/cu.h"
#endif

static const char *const shapes_moved[] = {
    "rgba8-unorm/1d-array", "r8-uint/2d-levels", "rgba16-float/2d-array", "rg8-unorm/3d", "rgba32-float/cube",
    "depth32-float/2d",     "nv12/2d",           "r16-unorm/linear"};

static gbt_resource copied_buffer(uint64_t size) {
    gbt_resource buffer;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &buffer));
    return buffer;
}

static void expect_textures_between(tester *first, tester *second) {
    gbt_port *ports[] = {first->port, second->port};
    subject made;
    for (size_t index = 0; matrix_subject(index, &made); index++) {
        for (size_t i = 0; i < COUNT_OF(shapes_moved); i++) {
            if (strcmp(made.name, shapes_moved[i]) != 0)
                continue;
            gbt_resource texture;
            made.texture.flags |= GBT_RESOURCE_ALLOW_COPY;
            made.texture.ports = ports;
            made.texture.port_count = 2;
            OK(gbt_texture_create(hub, &made.texture, &texture));
            write_texels(first, texture, 1);
            expect_texels(second, texture, 1);
            write_texels(second, texture, 2);
            expect_texels(first, texture, 2);
            OK(gbt_resource_destroy(hub, texture));
        }
    }
}

/* Two buffers in turns, with the producer slow at first and then the consumer. */
static void expect_ping_pong(tester *from, tester *to, gbt_memory_route memory) {
    enum {
        SIZE = 1 << 20,
        FRAMES = 12
    };
    gbt_resource buffers[] = {copied_buffer(SIZE), copied_buffer(SIZE)};
    gbt_route route = route_of(from, to, buffers[0]);
    assert_int_equal(route.memory, memory);
    for (uint32_t i = 0; i < 2; i++) {
        tester_stall(i ? from : to, 0);
        write_pattern(from, buffers[i], 1);
        expect_pattern(to, buffers[i], 1);
    }
    gbt_counters before = hub_counters(hub);
    for (uint32_t frame = 2; frame < 2 + FRAMES; frame++) {
        tester_stall(frame < 8 ? from : to, 0.01);
        write_pattern(from, buffers[frame % 2], frame);
        OK(gbt_acquire(to->port, &buffers[frame % 2], 1, GBT_READ));
        tester_snapshot(to, buffers[frame % 2]);
        OK(gbt_release(to->port, &buffers[frame % 2], 1));
        write_pattern(from, buffers[frame % 2], 99); /* must not reach the reader */
        assert_int_equal(tester_first_wrong_byte(to, frame), -1);
    }
    gbt_counters after = hub_counters(hub);
    assert_int_equal(after.bytes_copied - before.bytes_copied,
                     (uint64_t)FRAMES * SIZE * (memory == GBT_MEMORY_HOST_COPY ? 2 : 1));
    assert_int_equal(after.host_waits == before.host_waits, route.sync == GBT_SYNC_GPU);
    OK(gbt_resource_destroy(hub, buffers[0]));
    OK(gbt_resource_destroy(hub, buffers[1]));
}

static void expect_copies_between(tester *first, tester *second, gbt_memory_route memory) {
    gbt_resource refused;
    assert_int_not_equal(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64), &refused), GBT_OK);
    expect_ping_pong(first, second, memory);
    expect_ping_pong(second, first, memory);
    expect_textures_between(first, second);
    for (size_t i = 0; i < 2 * scenario_count; i++) {
        outcome result = scenario_run(&scenarios[i / 2], i % 2 ? first : second, i % 2 ? second : first,
                                      GBT_RESOURCE_ALLOW_COPY);
        if (!result.passed)
            fail_msg("%s: %s", scenarios[i / 2].name, result.reason);
        assert_int_equal(result.memory, memory);
    }
    assert_int_equal(times_logged("will block"), 0);
}

CASE(a_staged_second_device_gets_its_own_copy) {
    tester *first = need(has_cuda() ? GBT_API_CUDA : GBT_API_OPENGL), *second = vulkan_on(STAGED_DEVICE);
    expect_copies_between(first, second, GBT_MEMORY_HOST_COPY);
    assert_int_equal(route_of(first, second, copied_buffer(4)).sync,
                     has_cuda() ? GBT_SYNC_GPU : GBT_SYNC_HOST);
}

CASE(opengl_follows_a_staged_second_device) {
    tester *first = need(GBT_API_OPENGL), *second = vulkan_on(STAGED_DEVICE);
    expect_ping_pong(first, second, GBT_MEMORY_HOST_COPY);
    expect_ping_pong(second, first, GBT_MEMORY_HOST_COPY);
}

CASE(a_real_second_device_gets_its_own_copy) {
    tester *first = need(has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN);
    gbt_device_info devices[8], own = port_info(first->port).device;
    uint32_t count;
    OK(gbt_device_list(GBT_API_VULKAN, devices, COUNT_OF(devices), &count));
    for (uint32_t i = 0; i < count && i < COUNT_OF(devices); i++) {
        if (strcmp(devices[i].name, own.name) == 0)
            continue;
        printf("the second device is %s\n", devices[i].name);
        expect_copies_between(first, vulkan_on(devices[i].name), GBT_MEMORY_HOST_COPY);
        return;
    }
    skip_even_on_a_gpu("the machine has one Vulkan device");
}

/* vkd3d keeps its own copy of a buffer. */
CASE(the_last_write_outlives_the_context_of_its_copy) {
    tester *vulkan = need(GBT_API_VULKAN), *d3d12 = need(GBT_API_D3D12);
    gbt_resource released = copied_buffer(4096), held = copied_buffer(4096);
    write_pattern(d3d12, released, 1);
    OK(gbt_acquire(d3d12->port, &held, 1, GBT_DISCARD));
    tester_fill(d3d12, held, 2);
    OK(gbt_port_detach(dismiss(d3d12)));
    expect_pattern(vulkan, released, 1);
    expect_pattern(vulkan, held, 2);
}

static void *detach(void *port) {
    gbt_status status;
    while ((status = gbt_port_detach(port)) == GBT_ERROR_BUSY) /* the other port got there first */
        pause_briefly();
    must(status);
    return NULL;
}

CASE(an_acquire_waits_while_the_contents_are_saved) {
    tester *vulkan = need(GBT_API_VULKAN), *d3d12 = need(GBT_API_D3D12);
    gbt_resource buffer = copied_buffer(8 << 20);
    pthread_t thread;
    OK(gbt_acquire(d3d12->port, &buffer, 1, GBT_DISCARD));
    OK(gbt_release(d3d12->port, &buffer, 1));
    assert_int_equal(pthread_create(&thread, NULL, detach, dismiss(d3d12)), 0);
    while (!holder_count(buffer) && hub_counters(hub).ports > 1)
        continue;
    write_pattern(vulkan, buffer, 2);
    pthread_join(thread, NULL);
    expect_pattern(vulkan, buffer, 2);
}

CASE(a_port_that_could_have_no_copy_is_refused_at_once) {
    gbt_port *ports[] = {need(GBT_API_OPENGL)->port, need(GBT_API_OPENCL)->port};
    gbt_texture_desc desc = {
        sizeof desc,    GBT_FORMAT_RGBA8_UNORM, 8, 8, GBT_SHAPE_2D, 1, 1, 3, .flags = GBT_RESOURCE_ALLOW_COPY,
        .ports = ports, .port_count = 2};
    gbt_resource texture;
    REFUSED(gbt_texture_create(hub, &desc, &texture), UNSUPPORTED, "OpenCL");
    REFUSED(gbt_opengl_adopt_texture(
                *ports, gl_object_create(&desc, 0),
                GBT_DESC(gbt_adopt_desc, .flags = desc.flags, .ports = ports, .port_count = 2), &texture),
            UNSUPPORTED, "OpenCL");
    desc.port_count = 1;
    OK(gbt_texture_create(hub, &desc, &texture));
}

CASE(a_port_leaves_with_its_copies_in_flight) {
    tester *first = need(GBT_API_VULKAN);
    gbt_resource buffer = copied_buffer(8 << 20);
    for (uint32_t seed = 1; seed < 4; seed++) {
        tester *second = vulkan_on(STAGED_DEVICE);
        tester_stall(second, 0.02);
        write_pattern(second, buffer, seed);
        OK(gbt_acquire(first->port, &buffer, 1, GBT_READ));
        OK(gbt_release(first->port, &buffer, 1));
        OK(gbt_port_detach(dismiss(second)));
        expect_pattern(first, buffer, seed);
    }
}

typedef struct lane {
    tester *from, *to;
    gbt_resource buffer;
    int64_t wrong;
} lane;

static void *run_lane(void *argument) {
    lane *own = argument;
    for (uint32_t seed = 1; seed < 60 && own->wrong < 0; seed++) {
        must(gbt_acquire(own->from->port, &own->buffer, 1, GBT_DISCARD));
        tester_fill(own->from, own->buffer, seed);
        must(gbt_release(own->from->port, &own->buffer, 1));
        must(gbt_acquire(own->to->port, &own->buffer, 1, GBT_READ));
        tester_snapshot(own->to, own->buffer);
        must(gbt_release(own->to->port, &own->buffer, 1));
        own->wrong = tester_first_wrong_byte(own->to, seed);
    }
    return NULL;
}

CASE(two_threads_copy_in_opposite_directions) {
    tester *first = need(GBT_API_VULKAN), *second = need(GBT_API_VULKAN);
    lane lanes[] = {{first, vulkan_on(STAGED_DEVICE), 0, -1}, {vulkan_on(STAGED_DEVICE), second, 0, -1}};
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) {
        lanes[i].buffer = copied_buffer(1 << 16);
        assert_int_equal(pthread_create(&threads[i], NULL, run_lane, &lanes[i]), 0);
    }
    for (size_t i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(lanes[i].wrong, -1);
    }
}

#ifdef HAVE_CUDA
static void expect_two_contexts(uint32_t disabled_apis, uint32_t flags, bool staged,
                                gbt_memory_route memory) {
    restart_hub_with(disabled_apis, flags);
    tester *first = need(GBT_API_CUDA);
    CUcontext context;
    gbt_port *port;
    CU(cuCtxCreate_v2, &context, 0, 0);
    cu_leave();
    cuda_is_staged = staged;
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, GBT_CUDA_MAKE_STREAM, context), &port));
    cuda_is_staged = false;
    tester *second = adopt_port(port);
    expect_copies_between(first, second, memory);

    gbt_resource buffer = copied_buffer(8 << 20);
    assert_int_equal(route_of(first, second, buffer).sync, GBT_SYNC_GPU);
    tester_stall(second, 0.02);
    write_pattern(second, buffer, 5);
    OK(gbt_acquire(first->port, &buffer, 1, GBT_READ));
    OK(gbt_release(first->port, &buffer, 1));
    OK(gbt_port_detach(dismiss(second)));
    CU(cuCtxDestroy, context);
    expect_pattern(first, buffer, 5);
}

CASE(two_cuda_contexts_copy_as_peers) {
    expect_two_contexts(GBT_API_BIT(GBT_API_VULKAN), 0, false, GBT_MEMORY_DEVICE_COPY);
}

CASE(two_cuda_contexts_copy_through_pinned_memory) {
    expect_two_contexts(GBT_API_BIT(GBT_API_VULKAN), GBT_HUB_NO_PEER_COPY, false, GBT_MEMORY_HOST_COPY);
}

CASE(cuda_copies_shared_memory_to_a_staged_second_device) {
    expect_two_contexts(0, 0, true, GBT_MEMORY_DEVICE_COPY);
    expect_two_contexts(0, GBT_HUB_NO_PEER_COPY, true, GBT_MEMORY_HOST_COPY);
}
#define CUDA_TESTS                                                                               \
    , TEST(two_cuda_contexts_copy_as_peers), TEST(two_cuda_contexts_copy_through_pinned_memory), \
        TEST(cuda_copies_shared_memory_to_a_staged_second_device)
#else
#define CUDA_TESTS
#endif

GROUP(copies, TEST(a_staged_second_device_gets_its_own_copy), TEST(opengl_follows_a_staged_second_device),
      BINARY_TEST(opengl_follows_a_staged_second_device), TEST(a_real_second_device_gets_its_own_copy),
      TEST(the_last_write_outlives_the_context_of_its_copy),
      TEST(an_acquire_waits_while_the_contents_are_saved),
      TEST(a_port_that_could_have_no_copy_is_refused_at_once), TEST(a_port_leaves_with_its_copies_in_flight),
      TEST(two_threads_copy_in_opposite_directions) CUDA_TESTS)
