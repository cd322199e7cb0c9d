/* What is particular to the CUDA port. All but the first need an NVIDIA GPU, or the stand-in for its driver.
 */
#include <string.h>

#include "tests/stress/footprint.h"

CASE(cuda_is_there_or_says_why_not) {
    uint32_t count;
    gbt_port *port;
    gbt_status listed = gbt_device_list(GBT_API_CUDA, NULL, 0, &count);
    assert_int_equal(make_port(hub, GBT_API_CUDA, &port), listed);
    if (listed != GBT_OK)
        REFUSED(listed, UNSUPPORTED, "");
    assert_int_equal(count > 0, listed == GBT_OK);
    expect_usable(need(GBT_API_VULKAN), need(GBT_API_HOST));
}

#ifdef HAVE_CUDA
#include "support/cu.h"

static CUcontext current_context(void) {
    CUcontext context;
    CU(cuCtxGetCurrent, &context);
    return context;
}

/* Not the primary one. It is not left current. */
static CUcontext new_context(CUstream *stream) {
    CUcontext context;
    CU(cuCtxCreate_v2, &context, 0, 0);
    CU(cuStreamCreate, stream, CU_STREAM_NON_BLOCKING);
    cu_leave();
    return context;
}

CASE(a_stream_of_another_context_is_refused) {
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    CUstream stream;
    CUcontext other = new_context(&stream);
    gbt_port *port;
    REFUSED(gbt_cuda_attach(hub,
                            GBT_DESC(gbt_cuda_desc, .context = gbt_cuda_context(cuda->port), .stream = stream,
                                     .label = "mixed"),
                            &port),
            WRONG_CUDA_CONTEXT, "port 'mixed' belongs to context");
    REFUSED(gbt_cuda_attach(hub, NULL, &port), WRONG_CUDA_CONTEXT, "no CUDA context is current");
    REFUSED(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .stream = CU_STREAM_PER_THREAD), &port),
            BAD_ARGUMENT, "per-thread");
    CU(cuCtxDestroy, other);
    expect_usable(cuda, vulkan);
}

CASE(a_callers_context_works_whatever_is_current) {
    tester *primary = need(GBT_API_CUDA), *opengl = need(GBT_API_OPENGL);
    CUstream stream;
    CUcontext own = new_context(&stream);
    CUcontext currents[] = {NULL, gbt_cuda_context(primary->port), own};
    for (size_t i = 0; i < COUNT_OF(currents); i++) {
        CU(cuCtxSetCurrent, currents[i]);
        gbt_port *port; /* by its stream, or at last as the current one with the legacy stream */
        OK(gbt_cuda_attach(hub, currents[i] == own ? NULL : GBT_DESC(gbt_cuda_desc, .stream = stream),
                           &port));
        assert_ptr_equal(gbt_cuda_context(port), own);
        assert_ptr_equal(gbt_cuda_stream(port), currents[i] == own ? NULL : stream);
        tester *mine = adopt_port(port);
        expect_usable(mine, opengl);
        expect_usable(mine, primary);
        OK(gbt_port_detach(dismiss(mine)));
        assert_ptr_equal(current_context(), currents[i]);
    }
    CU(cuCtxSetCurrent, NULL);
    CU(cuCtxDestroy, own);
}

CASE(views_are_stable_shared_and_follow_the_usage) {
    tester *first = need(GBT_API_CUDA), *second = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(64, NULL), sampled, texture = new_texture(33, 17);
    assert_int_not_equal(gbt_cuda_pointer(first->port, buffer), 0);
    assert_int_equal(gbt_cuda_pointer(first->port, buffer), gbt_cuda_pointer(second->port, buffer));
    NO_VIEW(gbt_cuda_pointer(first->port, texture), INCOMPATIBLE_FORMAT, "a buffer's");
    OK(gbt_texture_create(hub,
                          GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 4,
                                   .height = 4, .usage = GBT_USAGE_SAMPLED),
                          &sampled));
    NO_VIEW(gbt_cuda_surface(first->port, sampled), INCOMPATIBLE_FORMAT, "GBT_USAGE_STORAGE");

    uint32_t got[17][33], expected[17][33];
    write_pattern(vulkan, texture, 5);
    OK(gbt_acquire(first->port, &texture, 1, GBT_READ));
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                          .srcArray = gbt_cuda_array(first->port, texture),
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = got,
                          .dstPitch = sizeof got[0],
                          .WidthInBytes = sizeof got[0],
                          .Height = 17};
    cu_enter(first->port);
    CU(cuMemcpy2DAsync, &rows, gbt_cuda_stream(first->port));
    cu_leave();
    OK(gbt_port_finish(first->port));
    pattern_bytes(expected, sizeof expected, false, 5);
    assert_memory_equal(got, expected, sizeof got);
}

CASE(a_registered_view_exists_only_while_held_on_opengls_thread) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *cuda = need(GBT_API_CUDA), *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_resource buffer = new_buffer(64, NULL);
    gbt_route route = route_of(cuda, opengl, buffer);
    assert_int_equal(route.memory, GBT_MEMORY_REGISTERED);
    assert_int_equal(route.sync, GBT_SYNC_GPU);
    assert_non_null(strstr(route.memory_reason, "Vulkan driver"));
    NO_VIEW(gbt_cuda_pointer(cuda->port, buffer), NOT_ACQUIRED, "only while");

    OK(gbt_acquire(cuda->port, &buffer, 1, GBT_READ));
    REFUSED(gbt_acquire(opengl->port, &buffer, 1, GBT_READ), CONFLICT, "counts as a write");
    OK(gbt_opengl_make_current(opengl->port, 0));
    REFUSED(gbt_release(cuda->port, &buffer, 1), WRONG_THREAD, "opengl context");
    OK(gbt_opengl_make_current(opengl->port, 1));
    OK(gbt_release(cuda->port, &buffer, 1));
    OK(gbt_opengl_make_current(opengl->port, 0));
    REFUSED(gbt_acquire(cuda->port, &buffer, 1, GBT_READ), WRONG_THREAD, "opengl context");
    OK(gbt_opengl_make_current(opengl->port, 1));

    write_pattern(cuda, buffer, 3);
    expect_pattern(host, buffer, 3);
    OK(gbt_port_detach(dismiss(cuda)));
    expect_pattern(opengl, buffer, 3);
    cuda = need(GBT_API_CUDA);
    expect_pattern(cuda, buffer, 3);
    OK(gbt_port_detach(dismiss(opengl)));
    REFUSED(gbt_acquire(cuda->port, &buffer, 1, GBT_READ), CONTENTS_LOST, "");
    write_pattern(cuda, buffer, 4);
    expect_pattern(host, buffer, 4);
}

CASE(without_vulkan_opengl_must_attach_before_it_can_share) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *cuda = need(GBT_API_CUDA), *host = need(GBT_API_HOST);
    gbt_resource made;
    REFUSED(gbt_buffer_create(
                hub, GBT_DESC(gbt_buffer_desc, .size = 4, .later_apis = GBT_API_BIT(GBT_API_OPENGL)), &made),
            UNSUPPORTED, "later opengl port");
    assert_true(scenario_run(scenario_named("buffer-host-visible"), cuda, host, 0).passed);
    assert_true(scenario_run(scenario_named("buffer-host-visible"), host, cuda, 0).passed);
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &made));
    write_pattern(cuda, made, 1);
    tester *opengl = need(GBT_API_OPENGL);
    expect_pattern(opengl, made, 1);
    write_pattern(opengl, made, 2);
    expect_pattern(cuda, made, 2);
    assert_int_equal(route_of(cuda, opengl, made).memory, GBT_MEMORY_HOST_COPY);
}

CASE(a_capture_is_not_broken) {
    tester *capturing = need(GBT_API_CUDA), *other = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(64, NULL);
    CUstream stream = gbt_cuda_stream(capturing->port);
    CUgraph graph;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    REFUSED(gbt_acquire(capturing->port, &buffer, 1, GBT_WRITE), UNSUPPORTED, "graph capture");
    assert_int_equal(holder_count(buffer), 0);
    gbt_resource texture = new_texture(8, 8);
    write_pattern(other, texture, 1);
    write_pattern(other, buffer, 2);
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphDestroy, graph);
    expect_pattern(vulkan, texture, 1);
    expect_pattern(capturing, buffer, 2);
}

CASE(a_graph_is_launched_between_acquire_and_release) {
    tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
    gbt_resource resources[] = {new_buffer(1 << 20, NULL), new_texture(33, 17)};
    CUstream stream = gbt_cuda_stream(cuda->port);
    CUgraph graph;
    CUgraphExec frame;
    tester_stall(cuda, 0);
    cu_enter(cuda->port);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    tester_stall(cuda, 0.01);
    tester_fill(cuda, resources[0], 7); /* the views are made during the capture */
    tester_fill(cuda, resources[1], 7);
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &frame, graph, 0);
    for (size_t i = 0; i < 6; i++) {
        write_pattern(vulkan, resources[i % 2], 1);
        OK(gbt_acquire(cuda->port, resources, 2, GBT_DISCARD));
        CU(cuGraphLaunch, frame, stream);
        OK(gbt_release(cuda->port, resources, 2));
        expect_pattern(vulkan, resources[i % 2], 7);
    }
    CU(cuGraphExecDestroy, frame);
    CU(cuGraphDestroy, graph);
    cu_leave();
}

CASE(a_port_is_abandoned_after_its_context_is_gone) {
    tester *vulkan = need(GBT_API_VULKAN);
    need(GBT_API_CUDA);
    CUstream stream;
    CUcontext own = new_context(&stream);
    gbt_port *port;
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .stream = stream), &port));
    tester *mine = adopt_port(port);
    gbt_resource finished = new_texture(9, 9), unfinished = new_buffer(64, NULL);
    write_pattern(mine, finished, 1);
    OK(gbt_acquire(port, &unfinished, 1, GBT_WRITE));
    dismiss(mine);
    CU(cuCtxDestroy, own);
    OK(gbt_port_abandon(port));
    expect_pattern(vulkan, finished, 1);
    REFUSED(gbt_acquire(vulkan->port, &unfinished, 1, GBT_READ), CONTENTS_LOST, "");
}

CASE(a_destroyed_context_is_noticed_when_the_hub_ends) {
    need(GBT_API_CUDA);
    CUstream stream;
    CUcontext first = new_context(&stream);
    gbt_port *port;
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .stream = stream), &port));
    tester *mine = adopt_port(port);
    expect_usable(mine, need(GBT_API_VULKAN));
    dismiss(mine);
    CU(cuCtxDestroy, first);
    CUcontext second = new_context(&stream);
    restart_hub(0);
    CU(cuStreamSynchronize, stream);
    CU(cuCtxDestroy, second);
}

static void *destroy(void *resource) {
    must(gbt_resource_destroy(hub, *(gbt_resource *)resource));
    return NULL;
}

static int64_t used_after_cycles(tester *const *testers, size_t count, int cycles) {
    for (int cycle = 0; cycle < cycles; cycle++) {
        gbt_resource resources[] = {new_buffer(64 << 20, NULL), new_texture(4096, 4096)};
        for (size_t i = 0; i < count; i++) {
            OK(gbt_acquire(testers[i]->port, resources, 2, GBT_WRITE));
            OK(gbt_release(testers[i]->port, resources, 2));
        }
        on_another_thread(destroy, &resources[cycle % 2]);
        destroy(&resources[1 - cycle % 2]);
        /* OpenGL's driver keeps as much memory as was ever in use at once, so cycles must not overlap. */
        for (size_t i = 0; i < count; i++)
            OK(gbt_port_finish(testers[i]->port));
    }
    OK(gbt_port_finish(testers[1]->port)); /* OpenGL frees at its next flush */
    assert_int_equal(hub_counters(hub).bytes_allocated, 0);
    return footprint_now(testers[0]->port).gpu;
}

static void need_video_memory(void) {
    if (strstr(port_info(need(GBT_API_CUDA)->port).device.name, "stand-in"))
        skip_because("the stand-in for CUDA has no video memory");
}

CASE(video_memory_is_given_back) {
    need_video_memory();
    for (size_t count = 2; count <= 3; count++) { /* registered, then shared */
        restart_hub(count == 2 ? GBT_API_BIT(GBT_API_VULKAN) : 0);
        const gbt_api apis[] = {GBT_API_CUDA, GBT_API_OPENGL, GBT_API_VULKAN};
        tester *testers[3];
        for (size_t i = 0; i < count; i++)
            testers[i] = need(apis[i]);
        int64_t before = used_after_cycles(testers, count, 1), after = used_after_cycles(testers, count, 200);
        print_message("free memory fell by %lld bytes\n", (long long)(after - before));
        assert_true(after <= before + (64 << 20));
    }
}

/* Gives how many blocks it took. */
static size_t hoard(CUdeviceptr *blocks, size_t most) {
    size_t count = 0;
    for (size_t size = (size_t)1 << 38; size >= 2 << 20 && count < most;)
        if (cu.cuMemAlloc(&blocks[count], size) == CUDA_SUCCESS)
            count++;
        else
            size /= 2;
    return count;
}

/* Takes what CUDA could not have, until even `least` bytes are refused. */
static gbt_status take_the_rest(uint64_t least) {
    gbt_status status = GBT_OK;
    gbt_resource buffer;
    for (uint64_t size = 1 << 30, made = 0; size >= least && made < 2000; made++) {
        status = gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = size), &buffer);
        if (status == GBT_ERROR_OUT_OF_MEMORY)
            size /= 4;
        else if (status != GBT_OK)
            break;
    }
    return status;
}

CASE(memory_that_cuda_gives_back_can_be_had_after_a_refusal) {
    need_video_memory();
    const uint64_t sizes[] = {1 << 30, 16 << 20, 4096};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        restart_hub(0);
        tester *cuda = need(GBT_API_CUDA), *vulkan = need(GBT_API_VULKAN);
        expect_usable(cuda, vulkan);
        CUdeviceptr blocks[1024];
        cu_enter(cuda->port);
        size_t count = hoard(blocks, COUNT_OF(blocks));
        gbt_status status = take_the_rest(sizes[i]);
        while (count)
            CU(cuMemFree, blocks[--count]);
        cu_leave();
        REFUSED(status, OUT_OF_MEMORY, sizes[i] > 4096 ? "vkAllocateMemory" : "VK_ERROR_OUT_OF_");
        print_message("%s\n", gbt_last_error()->message);
        new_buffer(sizes[i], NULL);
        expect_usable(cuda, vulkan);
    }
}

CASE(the_host_sees_progress_on_a_stream_that_stays_far_behind) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *cuda = need(GBT_API_CUDA);
    gbt_port *host = need(GBT_API_HOST)->port;
    gbt_resource buffer = new_buffer(4, NULL);
    gbt_ticket ticket;
    uint32_t word;
    tester_stall(cuda, 0.05);
    OK(gbt_host_read_async(host, cuda->port, buffer, 0, 4, &ticket));
    gbt_status status = GBT_ERROR_BUSY;
    for (int frame = 0; frame < 5000 && status == GBT_ERROR_BUSY; frame++) {
        tester_stall(cuda, 0); /* slower than this loop, until CUDA's queue is full */
        write_pattern(cuda, buffer, 1);
        status = gbt_host_read_result(host, ticket, &word, 4, 0);
    }
    OK(status);
    assert_int_equal(word, 0);
}

CASE(a_context_destroyed_in_mid_frame_leaves_no_queue_waiting) {
    tester *vulkan = need(GBT_API_VULKAN);
    need(GBT_API_CUDA);
    CUstream stream;
    CUcontext own = new_context(&stream);
    gbt_port *port;
    OK(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .stream = stream, .timeout_ms = 500), &port));
    gbt_resource buffer = new_buffer(64, NULL);
    OK(gbt_acquire(port, &buffer, 1, GBT_WRITE));
    OK(gbt_release(port, &buffer, 1));
    OK(gbt_acquire(vulkan->port, &buffer, 1, GBT_READ));
    OK(gbt_release(vulkan->port, &buffer, 1));
    CU(cuCtxDestroy, own);
    OK(gbt_port_abandon(port));
    OK(gbt_port_finish(vulkan->port));
}

GROUP(cuda, TEST(a_destroyed_context_is_noticed_when_the_hub_ends),
      TEST(the_host_sees_progress_on_a_stream_that_stays_far_behind),
      TEST(a_context_destroyed_in_mid_frame_leaves_no_queue_waiting), TEST(cuda_is_there_or_says_why_not),
      TEST(a_stream_of_another_context_is_refused), TEST(a_callers_context_works_whatever_is_current),
      TEST(views_are_stable_shared_and_follow_the_usage),
      TEST(a_registered_view_exists_only_while_held_on_opengls_thread),
      TEST(without_vulkan_opengl_must_attach_before_it_can_share), TEST(a_capture_is_not_broken),
      TEST(a_graph_is_launched_between_acquire_and_release),
      TEST(a_port_is_abandoned_after_its_context_is_gone), TEST(video_memory_is_given_back),
      TEST(memory_that_cuda_gives_back_can_be_had_after_a_refusal))
#else
CASE(the_cuda_tests_are_built) {
    skip_because("built without the CUDA toolkit");
}

GROUP(cuda, TEST(cuda_is_there_or_says_why_not), TEST(the_cuda_tests_are_built))
#endif
