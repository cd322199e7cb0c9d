/* What is particular to the Vulkan port. */
#include <string.h>

#include "tests/fixtures/own_vulkan.h"

static struct {
    int depth;
    int times;
} queue_lock;

static void lock_queue(void *user) {
    assert_ptr_equal(user, &queue_lock);
    assert_int_equal(queue_lock.depth++, 0);
    queue_lock.times++;
}

static void unlock_queue(void *user) {
    (void)user;
    assert_int_equal(--queue_lock.depth, 0);
}

static gbt_status submit_use(gbt_port *port, gbt_use use, VkCommandBuffer commands) {
    return gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1,
                                            .commands = &commands, .command_count = commands ? 1 : 0));
}

CASE(an_engines_device_is_used_under_its_lock_and_left_clean) {
    own_device own;
    own_device_open(&own);
    own.desc.lock_queue = lock_queue;
    own.desc.unlock_queue = unlock_queue;
    own.desc.queue_user = &queue_lock;
    gbt_port *port;
    OK(gbt_vulkan_attach(hub, &own.desc, &port));
    tester *engine = adopt_port(port), *others[API_COUNT];
    size_t count = need_all(others);
    for (size_t i = 0; i < count; i++)
        expect_usable(engine, others[i]);

    int before = queue_lock.times;
    gbt_resource texture = new_texture(8, 8);
    write_pattern(others[count - 1], texture, 1);
    assert_int_equal(queue_lock.times, before); /* creating and host copies leave the queue alone */
    OK(submit_use(port, (gbt_use){texture, GBT_WRITE}, NULL));
    assert_int_equal(queue_lock.times, before + 1);
    OK(gbt_port_detach(dismiss(engine)));
    own_device_close(&own);
}

CASE(a_device_is_taken_at_its_word_about_extensions) {
    own_device own;
    own_device_open(&own);
    gbt_port *port;
    gbt_vulkan_desc desc = own.desc;
    desc.queue_family = 99;
    REFUSED(gbt_vulkan_attach(hub, &desc, &port), BAD_ARGUMENT, "queue_family 99");
    desc.queue_family = desc.extension_count = 0;
    REFUSED(gbt_vulkan_attach(hub, &desc, &port), UNSUPPORTED, "VK_KHR_external_memory_fd");

    desc.extension_count = 1; /* memory, but no semaphores */
    OK(gbt_vulkan_attach(hub, &desc, &port));
    tester *engine = adopt_port(port), *other = need(GBT_API_VULKAN);
    gbt_route route = route_of(engine, other, new_buffer(4, NULL));
    assert_int_equal(route.sync, GBT_SYNC_HOST);
    assert_non_null(strstr(route.sync_reason, "port 'engine'"));
    assert_true(scenario_run(scenario_named("slow-producer"), engine, other, 0).passed);
    assert_true(scenario_run(scenario_named("slow-producer"), other, engine, 0).passed);
    OK(gbt_port_detach(dismiss(engine)));
    own_device_close(&own);
}

CASE(a_gpu_that_cuda_does_not_see_is_not_asked_for_kernels) {
    own_device own;
    own_device_open(&own);
    faults.offers_kernels = faults.other_uuid = true;
    gbt_vulkan_requirements needs = {.struct_size = sizeof needs};
    OK(gbt_vulkan_get_requirements(faulty_loader, own.desc.instance, own.desc.physical_device, &needs));
    for (uint32_t i = 0; i < needs.extension_count; i++)
        assert_null(strstr(needs.extensions[i], "NVX"));
    own_device_close(&own);

    faults.other_uuid = false;
    restart_hub(GBT_API_BIT(GBT_API_CUDA));
    gbt_port *port;
    OK(gbt_vulkan_attach(hub,
                         GBT_DESC(gbt_vulkan_desc,
                                  .flags = GBT_VULKAN_MAKE_DEVICE | GBT_VULKAN_INLINE_KERNELS,
                                  .loader = faulty_loader),
                         &port));
    NO_VIEW(gbt_vulkan_address(port, new_buffer(4, NULL)), UNSUPPORTED, "CUDA_VISIBLE_DEVICES");
}

CASE(ports_on_one_queue_share_views_and_wait_for_nothing) {
    own_device own;
    own_device_open(&own);
    gbt_port *ports[2];
    OK(gbt_vulkan_attach(hub, &own.desc, &ports[0]));
    OK(gbt_vulkan_attach(hub, &own.desc, &ports[1]));
    tester *first = adopt_port(ports[0]), *second = adopt_port(ports[1]);
    gbt_resource buffer = new_buffer(4096, NULL);
    VkBuffer view = gbt_vulkan_buffer(ports[0], buffer);
    write_pattern(first, buffer, 1);
    gbt_counters before = hub_counters(hub);
    expect_pattern(second, buffer, 1);
    assert_int_equal(hub_counters(hub).host_waits + hub_counters(hub).gpu_waits,
                     before.host_waits + before.gpu_waits);
    assert_true(scenario_run(scenario_named("overlapping-reads-texture"), first, second, 0).passed);
    OK(gbt_port_detach(dismiss(first)));
    assert_ptr_equal(gbt_vulkan_buffer(ports[1], buffer), view);
    OK(gbt_port_detach(dismiss(second)));
    own_device_close(&own);
}

CASE(a_submit_keeps_layouts_and_carries_the_callers_semaphores_and_fence) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    const VkImageLayout in = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                        out = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    gbt_resource texture = new_texture(300, 200);
    VkImage image = gbt_vulkan_image(vulkan->port, texture);
    vk_gpu gpu;
    vk_gpu_open(&gpu, vulkan->port);
    vk_host_buffer copy = vk_host_buffer_create(&gpu, 300ULL * 200 * 4);
    VkCommandBuffer commands = vk_begin(vk_new_commands(&gpu));
    vk.CmdCopyImageToBuffer(commands, image, in, copy.buffer, 1,
                            &(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                                 .imageExtent = {300, 200, 1}});
    vk_transition(commands, image, in, out);
    vk_barrier(commands);
    vk_end(commands);

    VkFence fence = vk_fence(&gpu, false);
    gbt_vulkan_semaphore chained = {vk_semaphore(&gpu, NULL)};
    for (uint32_t seed = 1; seed <= 100; seed++) {
        write_pattern(opengl, texture, seed);
        gbt_use use = {texture, GBT_READ, in, out};
        OK(gbt_vulkan_submit(vulkan->port, GBT_DESC(gbt_vulkan_submit_desc, .uses = &use, .use_count = 1,
                                                    .commands = &commands, .command_count = 1,
                                                    .waits = &chained, .wait_count = seed > 1,
                                                    .signals = &chained, .signal_count = 1, .fence = fence)));
        assert_int_equal(holder_count(texture), 0);
        VK(WaitForFences, gpu.device, 1, &fence, VK_TRUE, UINT64_MAX);
        VK(ResetFences, gpu.device, 1, &fence);
        assert_int_equal(((uint32_t *)copy.data)[300 * 200 - 1], pattern_word(300 * 200 - 1, seed));
        expect_pattern(seed % 2 ? opengl : vulkan, texture, seed);
    }
    vk_gpu_close(&gpu);
    vk.DestroyFence(gpu.device, fence, NULL);
    vk.DestroySemaphore(gpu.device, chained.semaphore, NULL);
    vk_host_buffer_destroy(&gpu, &copy);
}

CASE(a_read_that_changes_the_layout_counts_as_a_write) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource texture = new_texture(8, 8);
    gbt_use sampling = {texture, GBT_READ, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    OK(gbt_acquire(opengl->port, &texture, 1, GBT_READ));
    REFUSED(submit_use(vulkan->port, sampling, NULL), CONFLICT, "counts as a write");
    OK(gbt_release(opengl->port, &texture, 1));
    OK(gbt_acquire_uses(vulkan->port, &sampling, 1));
    REFUSED(gbt_acquire(opengl->port, &texture, 1, GBT_READ), CONFLICT, "counts as a write");
    REFUSED(submit_use(vulkan->port, sampling, NULL), ALREADY_ACQUIRED, "");
    OK(gbt_release(vulkan->port, &texture, 1));
    expect_pattern(vulkan, texture, 0);
}

CASE(a_bad_submit_submits_nothing) {
    gbt_port *port = need(GBT_API_VULKAN)->port;
    gbt_vulkan_semaphore none = {0};
    REFUSED(submit_use(port, (gbt_use){new_texture(8, 8), GBT_READ, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR}, NULL),
            BAD_ARGUMENT, "not a VkImageLayout");
    REFUSED(submit_use(port, (gbt_use){new_buffer(8, NULL), GBT_READ, VK_IMAGE_LAYOUT_GENERAL}, NULL),
            BAD_ARGUMENT, "no layout");
    REFUSED(gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, .command_count = 1)), BAD_ARGUMENT,
            "commands[0]");
    REFUSED(gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, .use_count = 1)), BAD_ARGUMENT, "uses");
    REFUSED(gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, .waits = &none, .wait_count = 1)),
            BAD_ARGUMENT, "waits[0]");
    assert_int_equal(hub_counters(hub).gpu_waits + hub_counters(hub).host_waits, 0);
}

CASE(more_sets_of_barriers_than_are_kept_still_work) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource resources[100];
    for (uint32_t i = 0; i < COUNT_OF(resources); i++)
        resources[i] = i % 2 ? new_buffer(64, NULL) : new_texture(4, 4);
    for (uint32_t round = 0; round < 3; round++) {
        for (uint32_t i = 0; i < COUNT_OF(resources); i++)
            write_pattern(vulkan, resources[i], round * 1000 + i);
        for (uint32_t i = 0; i < COUNT_OF(resources); i++)
            expect_pattern(opengl, resources[i], round * 1000 + i);
    }
}

CASE(native_usage_reaches_the_buffer) {
    tester *vulkan = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer;
    OK(gbt_buffer_create(hub,
                         GBT_DESC(gbt_buffer_desc, .size = 64,
                                  .native_usage[GBT_API_VULKAN] = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
                         &buffer));
    gbt_vulkan_handles handles = {.struct_size = sizeof handles};
    OK(gbt_vulkan_get_handles(vulkan->port, &handles));
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                      gbt_vulkan_buffer(vulkan->port, buffer)};
    PFN_vkGetBufferDeviceAddress address_of =
        (PFN_vkGetBufferDeviceAddress)vk.GetDeviceProcAddr(handles.device, "vkGetBufferDeviceAddress");
    assert_int_not_equal(address_of(handles.device, &info), 0);
    write_pattern(vulkan, buffer, 1);
    expect_pattern(opengl, buffer, 1);
}

GROUP(vulkan, TEST(an_engines_device_is_used_under_its_lock_and_left_clean),
      TEST(a_device_is_taken_at_its_word_about_extensions),
      TEST(a_gpu_that_cuda_does_not_see_is_not_asked_for_kernels),
      TEST(ports_on_one_queue_share_views_and_wait_for_nothing),
      TEST(a_submit_keeps_layouts_and_carries_the_callers_semaphores_and_fence),
      TEST(a_read_that_changes_the_layout_counts_as_a_write), TEST(a_bad_submit_submits_nothing),
      TEST(more_sets_of_barriers_than_are_kept_still_work), TEST(native_usage_reaches_the_buffer))
