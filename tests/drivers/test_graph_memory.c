/* Which memory a graph uses, and how long that lasts. */
#include "support/foreign.h"
#include "tests/drivers/graphs.h"
#include "tests/fixtures/own_vulkan.h"

#ifdef HAVE_CUDA
static gbt_resource adopt(uint64_t pointer, uint64_t size) {
    gbt_resource buffer;
    OK(gbt_cuda_adopt_buffer(cuda, pointer, size, NULL, &buffer));
    return buffer;
}

static cu_object *zeroed(uint64_t size, placement place) {
    cu_object *made = cu_object_create(cuda, size, place);
    cu_enter(cuda);
    CU(cuMemsetD8Async, made->pointer, 0, size, stream);
    CU(cuStreamSynchronize, stream);
    cu_leave();
    return made;
}

static uint32_t word_in(const cu_object *memory) {
    uint32_t word;
    OK(gbt_port_finish(vulkan));
    cu_enter(cuda);
    CU(cuMemcpyDtoH, &word, memory->pointer, sizeof word);
    cu_leave();
    return word;
}

CASE(memory_outside_resources_takes_the_stream_until_it_is_adopted) {
    start_graphs();
    cu_object *block = zeroed(4096, IN_A_BLOCK);
    gbt_graph *graph = advancing(block->pointer);
    assert_int_equal(info_of(graph).outside_pointer_count, 1);
    assert_int_equal(info_of(graph).outside_pointers[0], block->pointer);
    expect_run(vulkan, graph, "node 0, 'advance': its pointer 0x");
    assert_int_equal(word_in(block), 1);
    gbt_resource words = adopt(block->pointer, 4096);
    OK(gbt_graph_set_uses(graph, NULL, 0));
    expect_run(vulkan, graph, NULL);
    assert_int_equal(word_at(words, 0), 4);
    OK(gbt_resource_destroy(hub, words)); /* The graph keeps it. */
    expect_run(vulkan, graph, NULL);
    assert_int_equal(word_in(block), 13);
    OK(gbt_graph_destroy(graph));
    OK(gbt_port_finish(vulkan));
    OK(gbt_port_finish(cuda));
    cu_object_destroy(block);
}

CASE(a_pointer_to_a_copy_runs_only_on_cuda) {
    start_graphs();
    cu_object *plain = zeroed(4096, IN_PLAIN_MEMORY);
    gbt_resource words;
    OK(gbt_cuda_adopt_buffer(
        cuda, plain->pointer, 4096,
        GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY, .done = cu_object_destroy, .user = plain),
        &words));
    gbt_graph *graph = advancing(plain->pointer);
    REFUSED(gbt_graph_launch(vulkan, graph, 0), UNSUPPORTED, "is to a copy");
    OK(gbt_graph_launch(cuda, graph, 0));
    assert_int_equal(word_at(words, 0), 1);
}

CASE(a_graph_has_any_number_of_buffers_in_one_block) {
    enum {
        COUNT = 200
    };
    start_graphs();
    cu_object *block = zeroed(COUNT * 256, IN_A_BLOCK);
    gbt_resource parts[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        parts[i] = adopt(block->pointer + i * 256, 256);
    begin_capture();
    for (uint32_t i = 1; i < COUNT; i++)
        enqueue_advance(block->pointer + i * 256 + 252, 1, i);
    gbt_graph *graph = graph_of(end_capture(), NULL, 0);
    assert_int_equal(info_of(graph).use_count, COUNT - 1);
    OK(gbt_graph_launch(vulkan, graph, GBT_LAUNCH_NO_INLINE));
    expect_run(vulkan, graph, NULL);
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_int_equal(word_at(parts[i], 63), i ? i + 1 : 0);
        OK(gbt_resource_destroy(hub, parts[i]));
    }
    OK(gbt_graph_destroy(graph));
    OK(gbt_port_finish(vulkan));
    OK(gbt_port_finish(cuda));
    cu_object_destroy(block);
}

CASE(stored_biased_and_unread_pointers_are_handled) {
    start_graphs();
    gbt_resource table = new_buffer(8, "table"), words = new_buffer(4, "words"), sum = new_buffer(4, "sum");
    gbt_resource ones = new_buffer(4, "ones");
    cu_object *plain = zeroed(4096, IN_PLAIN_MEMORY);
    uint64_t stored = gbt_cuda_pointer(cuda, words), in_table = gbt_cuda_pointer(cuda, table);
    uint64_t total = gbt_cuda_pointer(cuda, sum), biased = gbt_cuda_pointer(cuda, ones) - 4000;
    struct {
        uint64_t words, unused;
        uint32_t amount;
    } padded = {total, plain->pointer, 9};
    OK(gbt_host_write(host, table, 0, &stored, sizeof stored));
    OK(gbt_host_write(host, ones, 0, &(uint32_t){1}, 4));
    begin_capture();
    ENQUEUE("follow", 1, 1, &in_table);
    ENQUEUE("add", 1, 1, &total, &biased, &(uint32_t){1000});
    ENQUEUE("add_amount", 1, 1, &padded);
    ENQUEUE("fold_sizes", 1, 1, (uint32_t[64]){7, 5}, &(int64_t){2}, &total);
    gbt_graph *graph = graph_of(end_capture(), (gbt_use[]){{words, GBT_WRITE}, {table, GBT_READ}}, 2);
    assert_int_equal(info_of(graph).use_count, 4);
    OK(gbt_acquire(cuda, &table, 1, GBT_READ));
    expect_run(vulkan, graph, NULL);
    OK(gbt_release(cuda, &table, 1));
    assert_int_equal(word_at(words, 0), 5);
    assert_int_equal(word_at(sum, 0), 35);
    cu_object_destroy(plain);
}

CASE(a_table_of_pointers_is_followed) {
    enum {
        COUNT = 5000
    };
    start_graphs();
    gbt_resource table = new_buffer(8 * COUNT, "table"), words = new_buffer(4, "words");
    cu_object *plain = zeroed(4096, IN_PLAIN_MEMORY);
    uint64_t in_table = gbt_cuda_pointer(cuda, table), *stored = allocate(8 * COUNT);
    for (size_t i = 0; i < COUNT; i++)
        stored[i] = gbt_cuda_pointer(cuda, words);
    for (int has_outsider = 0; has_outsider < 2; has_outsider++) {
        stored[COUNT - 1] = has_outsider ? plain->pointer : 0;
        OK(gbt_host_write(host, table, 0, stored, 8 * COUNT));
        begin_capture();
        ENQUEUE("follow", 1, 1, &in_table);
        gbt_graph *graph = graph_of(end_capture(), NULL, 0);
        assert_int_equal(info_of(graph).use_count, 2);
        assert_int_equal(info_of(graph).outside_pointer_count, has_outsider);
        expect_run(vulkan, graph, has_outsider ? "in the table at byte 0" : NULL);
        assert_int_equal(word_at(words, 0), has_outsider ? 10 : 5);
    }
    free(stored);
    OK(gbt_port_finish(vulkan));
    cu_object_destroy(plain);
}

CASE(addresses_are_reused_by_later_buffers) {
    start_graphs();
    for (int round = 0; round < 20; round++) {
        gbt_resource words;
        OK(gbt_buffer_create(
            hub, GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = round % 3 ? 0 : GBT_USAGE_HOST_VISIBLE),
            &words));
        gbt_graph *graph = advancing(gbt_cuda_pointer(cuda, words));
        expect_run(vulkan, graph, NULL);
        assert_int_equal(word_at(words, 0), 1);
        OK(gbt_graph_destroy(graph));
        OK(gbt_resource_destroy(hub, words));
    }
    expect_freed_soon();
}

CASE(an_engine_records_a_graph_on_its_own_device) {
    start_graphs();
    own_device engine;
    gbt_port *port;
    vk_gpu gpu;
    own_device_open(&engine);
    OK(gbt_vulkan_attach(hub, &engine.desc, &port));
    vk_gpu_open(&gpu, port);
    gbt_resource words = new_buffer(4, "words");
    gbt_graph *graph = advancing(gbt_cuda_pointer(cuda, words));
    gbt_graph_info info = info_of(graph);
    VkCommandBuffer commands = vk_begin(vk_new_commands(&gpu));
    OK(gbt_vulkan_record_graph(port, commands, graph));
    OK(gbt_vulkan_record_graph(port, commands, graph));
    vk_end(commands);
    REFUSED(gbt_vulkan_submit(port, GBT_DESC(gbt_vulkan_submit_desc, 0, NULL, &commands, 1)), NOT_ACQUIRED,
            "'words'");
    for (int i = 0; i < 2; i++)
        OK(gbt_vulkan_submit(port,
                             GBT_DESC(gbt_vulkan_submit_desc, info.use_count, info.uses, &commands, 1)));
    assert_int_equal(word_at(words, 0), 40);
    vk_gpu_close(&gpu);
    OK(gbt_port_detach(port));
    engine.desc.features &= ~(uint32_t)GBT_VULKAN_FEATURE_ADDRESS_CAPTURE_REPLAY;
    OK(gbt_vulkan_attach(hub, &engine.desc, &port));
    expect_run(port, graph, "bufferDeviceAddressCaptureReplay");
    OK(gbt_port_detach(port));
    own_device_close(&engine);
    expect_run(vulkan, graph, NULL);
    assert_int_equal(word_at(words, 0), 364);
}

CASE(a_graph_of_another_context_runs_until_that_has_no_port) {
    start_graphs();
    CUcontext other;
    gbt_port *port;
    CU(cuCtxCreate_v2, &other, 0, 0);
    cu_leave();
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, GBT_CUDA_MAKE_STREAM, other), &port));
    gbt_port *primary = cuda;
    use_cuda_port(port);
    gbt_resource words = new_buffer(4, "words");
    gbt_graph *graph = advancing(gbt_cuda_pointer(port, words));
    expect_run(vulkan, graph, NULL);
    OK(gbt_graph_launch(vulkan, graph, GBT_LAUNCH_NO_INLINE));
    expect_run(port, graph, NULL);
    expect_run(primary, graph, NULL);
    assert_int_equal(word_at(words, 0), 40);
    OK(gbt_port_detach(port));
    CU(cuCtxDestroy, other);
    REFUSED(gbt_graph_launch(vulkan, graph, 0), PORT_LOST, "last port of its CUDA context");
    OK(gbt_graph_destroy(graph));
}

GROUP(graph_memory, TEST(memory_outside_resources_takes_the_stream_until_it_is_adopted),
      TEST(a_pointer_to_a_copy_runs_only_on_cuda), TEST(a_graph_has_any_number_of_buffers_in_one_block),
      TEST(stored_biased_and_unread_pointers_are_handled), TEST(a_table_of_pointers_is_followed),
      TEST(addresses_are_reused_by_later_buffers), TEST(an_engine_records_a_graph_on_its_own_device),
      TEST(a_graph_of_another_context_runs_until_that_has_no_port))
#else
GROUP(graph_memory, TEST(graphs_need_the_toolkit))
#endif
