/* What is OpenCL's own. Other groups run their tests with it too. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "backend/opencl/opencl_backend.h"
#include "support/cl.h"
#include "support/foreign.h"
#include "tests/drivers/opencl_cases.h"

/* From a thread: NVIDIA's driver does not return from a release while a user event holds up the queue. */
static void *open_gate_later(void *gate) {
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    CL(SetUserEventStatus, gate, CL_COMPLETE);
    return NULL;
}

CASE(an_out_of_order_queue_in_a_context_of_several_devices) {
    tester *vulkan = need(GBT_API_VULKAN), *made = need(GBT_API_OPENCL);
    cl_device_id devices[2] = {gbt_opencl_device(made->port)};
    cl_uint count = 1, units;
    CL(GetDeviceInfo, *devices, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    if (!is_on_gpu(made->port) && units > 1) { /* a CPU can be split */
        const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, units - 1, 0, 0};
        CL(CreateSubDevices, gbt_opencl_device(made->port), halves, 2, devices, &count);
    }
    cl_context context = CL_MAKE(CreateContext, NULL, count, devices, NULL, NULL);
    tester *own = on_queue(
        CL_MAKE(CreateCommandQueue, context, devices[count - 1], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    assert_ptr_equal(gbt_opencl_context(own->port), context);
    assert_ptr_equal(gbt_opencl_device(own->port), devices[count - 1]);
    expect_scenarios(own, vulkan, 0, GBT_MEMORY_SHARED);

    /* Only the hand-offs order these: a user event holds up what came before. */
    gbt_resource buffer = new_buffer(1 << 20, "one queue");
    cl_event gate = CL_MAKE(CreateUserEvent, context);
    cl_mem view = gbt_opencl_buffer(own->port, buffer);
    expect_pattern(own, buffer, 0);
    OK(gbt_acquire(own->port, &buffer, 1, GBT_WRITE));
    CL(EnqueueFillBuffer, gbt_opencl_queue(own->port), view, &(uint32_t){7}, 4, 0, 4096, 1, &gate, NULL);
    pthread_t opener;
    assert_int_equal(pthread_create(&opener, NULL, open_gate_later, gate), 0);
    OK(gbt_release(own->port, &buffer, 1));
    write_pattern(own, buffer, 3);
    assert_int_equal(pthread_join(opener, NULL), 0);
    expect_pattern(vulkan, buffer, 3);
    CL(ReleaseEvent, gate);
    OK(gbt_port_detach(dismiss(own)));
    CL(ReleaseContext, context);
}

CASE(two_queues_of_a_context_are_ordered_by_the_device) {
    tester *first = need(GBT_API_OPENCL);
    need(GBT_API_VULKAN);
    tester *second = on_a_second_queue(first);
    assert_int_equal(route_of(first, second, new_buffer(4, NULL)).sync, GBT_SYNC_GPU);
    expect_scenarios(first, second, 0, GBT_MEMORY_SHARED);
}

CASE(several_readers_follow_one_write) {
    tester *testers[API_COUNT];
    size_t devices = need_all(testers) - 1;
    if (devices < 2) {
        fail_msg("no reader beside OpenCL");
        return;
    }
    tester *opencl = testers[devices - 1];
    gbt_resource buffer = new_buffer(4 << 20, "frame");
    for (size_t i = 0; i < devices; i++) {
        tester_stall(testers[i], 0);
        expect_pattern(testers[i], buffer, 0);
    }
    uint64_t waits = hub_counters(hub).host_waits;
    for (uint32_t seed = 1; seed < 80;
         seed += 2) { /* past the point where signals that nobody took are drained */
        tester_stall(seed % 16 == 1 ? opencl : testers[seed % devices], 0.002);
        write_pattern(opencl, buffer, seed);
        for (size_t i = 0; i < devices; i++) {
            OK(gbt_acquire(testers[i]->port, &buffer, 1, GBT_READ));
            tester_snapshot(testers[i], buffer);
        }
        for (size_t i = 0; i < devices; i++)
            OK(gbt_release(testers[i]->port, &buffer, 1));
        write_pattern(opencl, buffer, seed + 1);
        for (size_t i = 0; i < devices; i++)
            assert_int_equal(tester_first_wrong_byte(testers[i], seed), -1);
    }
    assert_int_equal(hub_counters(hub).host_waits == waits, is_on_gpu(opencl->port));
}

CASE(no_pitch_or_tiling_is_guessed) {
    tester *cuda = has_cuda() ? need(GBT_API_CUDA) : NULL;
    tester *vulkan = need(GBT_API_VULKAN), *opencl = need(GBT_API_OPENCL);
    const gbt_format formats[] = {GBT_FORMAT_R8_UNORM, GBT_FORMAT_RG8_UNORM, GBT_FORMAT_RGBA8_UNORM};
    const uint32_t widths[] = {1, 33, 722, 1922};
    unsigned shared = 0;
    for (uint32_t i = 0; i < 24; i++) {
        gbt_texture_desc desc = {sizeof desc, formats[i % 3], widths[i / 3 % 4], 17,
                                 .flags = i < 12 ? 0 : GBT_RESOURCE_LINEAR};
        gbt_resource texture;
        if (i >= 12 && is_on_gpu(opencl->port)) {
            REFUSED(gbt_texture_create(hub, &desc, &texture), UNSUPPORTED, "has no linear textures");
            desc.flags |= GBT_RESOURCE_ALLOW_COPY;
        }
        gbt_status status = gbt_texture_create(hub, &desc, &texture);
        if (status != GBT_OK) { /* PoCL has no two-channel images */
            REFUSED(status, INCOMPATIBLE_FORMAT, "has no image of rg8");
            continue;
        }
        write_texels(vulkan, texture, i + 1);
        expect_texels(opencl, texture, i + 1);
        if (cuda)
            expect_texels(cuda, texture, i + 1);
        write_texels(opencl, texture, i + 2);
        expect_texels(vulkan, texture, i + 2);
        NO_VIEW(gbt_opencl_buffer(opencl->port, texture), INCOMPATIBLE_FORMAT, "a buffer's");
        shared++;
    }
    assert_true(shared >= 16);
}

CASE(a_volume_is_shared_or_copied) {
    tester *vulkan = need(GBT_API_VULKAN), *opencl = need(GBT_API_OPENCL);
    gbt_texture_desc desc = {sizeof desc, GBT_FORMAT_RGBA16_FLOAT, 33, 17, GBT_SHAPE_3D, 9, .levels = 2};
    gbt_resource volume;
    REFUSED(gbt_texture_create(hub, &desc, &volume), UNSUPPORTED, "textures of one level");
    assert_null(strstr(gbt_last_error()->message, "ALLOW_COPY")); /* it would not help */
    desc.levels = 1;
    if (!is_on_gpu(opencl->port)) {
        REFUSED(gbt_texture_create(hub, &desc, &volume), UNSUPPORTED, "only buffers and linear textures");
        desc.flags = GBT_RESOURCE_ALLOW_COPY;
    }
    OK(gbt_texture_create(hub, &desc, &volume));
    write_texels(opencl, volume, 1);
    expect_texels(vulkan, volume, 1);
    assert_int_equal(hub_counters(hub).bytes_copied == 0, is_on_gpu(opencl->port));
}

CASE(neighbours_in_a_block_are_kept_apart) {
    enum {
        STEP = 4096
    };
    tester *vulkan = need(GBT_API_VULKAN), *opencl = need(GBT_API_OPENCL);
    const uint64_t offsets[] = {0, STEP, 2ULL * STEP, 3 * STEP + 64};
    gbt_resource buffers[COUNT_OF(offsets)];
    gbt_vulkan_memory block = {0};
    VkDevice device = NULL;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        vk_object *buffer = vk_object_create(vulkan->port, NULL, STEP, UNBOUND, 0);
        block = i ? block : vk_object_block(buffer, 5ULL * STEP, false);
        device = buffer->gpu.device;
        vk_object_bind(buffer, block, offsets[i]);
        OK(vk_object_adopt(
            vulkan->port, buffer,
            GBT_DESC(gbt_adopt_desc, .ports = &vulkan->port, 1, .done = vk_object_destroy, buffer),
            &buffers[i]));
    }
    REFUSED(gbt_resource_register(opencl->port, buffers[3]), UNSUPPORTED,
            "needs an offset that is a multiple");
    write_pattern(vulkan, buffers[3], 4);
    for (size_t i = 0; i < 3; i++)
        OK(gbt_resource_register(opencl->port, buffers[i]));
    OK(gbt_acquire(opencl->port, buffers, 3, GBT_WRITE));
    for (uint32_t i = 0; i < 3; i++)
        tester_fill(opencl, buffers[i], i + 1);
    OK(gbt_release(opencl->port, buffers, 3));
    for (uint32_t i = 0; i < COUNT_OF(buffers); i++)
        expect_pattern(vulkan, buffers[i], i + 1);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        OK(gbt_resource_destroy(hub, buffers[i]));
    OK(gbt_port_finish(opencl->port));
    OK(gbt_port_finish(vulkan->port));
    vk.FreeMemory(device, block.memory, NULL);
}

CASE(every_imported_fd_is_closed_once) {
    tester *vulkan = need(GBT_API_VULKAN);
    int files = 0;
    for (uint32_t round = 0; round < 6; round++) {
        tester *opencl = need(GBT_API_OPENCL);
        gbt_resource resources[] = {new_buffer(1 << 20, NULL), new_texture(64, 64)};
        int sentinels[32];
        for (size_t i = 0; i < COUNT_OF(resources); i++) {
            write_pattern(opencl, resources[i], round + 1);
            expect_pattern(vulkan, resources[i], round + 1);
        }
        for (size_t i = 0; i < COUNT_OF(sentinels); i++) /* they take the numbers that were freed */
            sentinels[i] = open("/dev/null", O_RDONLY | O_CLOEXEC);
        for (size_t i = 0; i < COUNT_OF(resources); i++) {
            write_pattern(vulkan, resources[i], 9);
            expect_pattern(opencl, resources[i], 9);
            OK(gbt_resource_destroy(hub, resources[i]));
        }
        OK(gbt_port_detach(dismiss(opencl)));
        OK(gbt_port_finish(vulkan->port));
        for (size_t i = 0; i < COUNT_OF(sentinels); i++)
            assert_int_equal(close(sentinels[i]), 0);
        files = round == 2 ? open_files() : files;
    }
    assert_int_equal(open_files(), files);
}

CASE(a_wait_for_a_stalled_queue_times_out) {
    tester *opencl = need(GBT_API_OPENCL);
    gbt_port *host;
    OK(gbt_host_attach(hub, GBT_DESC(gbt_host_desc, .timeout_ms = 30), &host));
    gbt_resource buffer = new_buffer(64, "late");
    uint32_t word;
    write_pattern(opencl, buffer, 1);
    gbt_fence *fence;
    OK(gbt_fence_create(hub, NULL, &fence));
    tester_stall(opencl, 0.5);
    OK(gbt_fence_signal(opencl->port, fence, 1));
    REFUSED(gbt_fence_wait(host, fence, 1), TIMEOUT, "");
    for (uint32_t seed = 2; seed < 200; seed++) /* more than it keeps events for */
        write_pattern(opencl, buffer, seed);
    OK(gbt_host_read(need(GBT_API_HOST)->port, buffer, 0, &word, sizeof word));
    assert_int_equal(word, pattern_word(0, 199));
}

CASE(a_texture_can_be_made_for_a_later_port) {
    tester *vulkan = need(GBT_API_VULKAN);
    gbt_resource texture;
    OK(gbt_texture_create(
        hub,
        GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 33, 17, .later_apis = GBT_API_BIT(GBT_API_OPENCL)),
        &texture));
    write_texels(vulkan, texture, 1);
    expect_texels(need(GBT_API_OPENCL), texture, 1);
}

CASE(mistakes_are_named) {
    gbt_port *port, *vulkan = need(GBT_API_VULKAN)->port;
    cl_command_queue queue = gbt_opencl_queue(need(GBT_API_OPENCL)->port);
#define ATTACH(...) gbt_opencl_attach(hub, GBT_DESC(gbt_opencl_desc, __VA_ARGS__), &port)
    REFUSED(gbt_opencl_attach(hub, NULL, &port), BAD_ARGUMENT, "either a queue");
    REFUSED(ATTACH(GBT_OPENCL_MAKE_CONTEXT, queue), BAD_ARGUMENT, "either a queue");
    REFUSED(ATTACH(0, queue, "a name"), BAD_ARGUMENT, "goes with");
    REFUSED(ATTACH(GBT_OPENCL_MAKE_CONTEXT, .device = "voodoo"), UNSUPPORTED,
            "no opencl device matches 'voodoo'");
    NO_VIEW(gbt_opencl_queue(vulkan), BAD_ARGUMENT, "needs one for opencl");
    restart_hub(GBT_API_BIT(GBT_API_OPENCL));
    REFUSED(ATTACH(GBT_OPENCL_MAKE_CONTEXT), UNSUPPORTED, "disabled_apis");
}

CASE(the_programs_highest_descriptors_stay_open) {
    struct rlimit before, low;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    low = (struct rlimit){1024, before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &low), 0);
    tester *opencl = need(GBT_API_OPENCL);
    expect_usable(need(GBT_API_VULKAN), opencl);
    int own[64];
    for (size_t i = 0; i < COUNT_OF(own); i++)
        own[i] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 1024 - (int)COUNT_OF(own));
    restart_hub(0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        assert_int_equal(close(own[i]), 0);
}

GROUP(opencl, TEST(the_programs_highest_descriptors_stay_open),
      TEST(an_out_of_order_queue_in_a_context_of_several_devices),
      TEST(two_queues_of_a_context_are_ordered_by_the_device), OPENCL_TEST(several_readers_follow_one_write),
      TEST(no_pitch_or_tiling_is_guessed), TEST(a_volume_is_shared_or_copied),
      TEST(neighbours_in_a_block_are_kept_apart), TEST(every_imported_fd_is_closed_once),
      TEST(a_wait_for_a_stalled_queue_times_out), TEST(a_texture_can_be_made_for_a_later_port),
      TEST(mistakes_are_named))
