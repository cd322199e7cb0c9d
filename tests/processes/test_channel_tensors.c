/* Frames that carry a shape, waits for several channels, and channels with CUDA and no Vulkan. */
#include <pthread.h>
#include <string.h>

#include "tests/processes/channels.h"

static void expect_refused_end(gbt_publisher *publisher, gbt_frame frame, gbt_element element, uint32_t rank,
                               uint64_t extent, const char *words) {
    frame.element = element;
    frame.rank = rank;
    frame.shape[0] = frame.shape[1] = extent;
    check_status(gbt_publisher_end_write(publisher, &frame), GBT_ERROR_BAD_ARGUMENT, words, __FILE__,
                 __LINE__);
}

CASE(each_frame_has_its_own_shape_and_element) {
    static const struct {
        gbt_element element;
        uint32_t rank;
        uint64_t shape[GBT_MAX_RANK], size;
    } sent[] = {{GBT_ELEMENT_F32, 4, {2, 3, 32, 50}, 38400},
                {GBT_ELEMENT_I64, 1, {7}, 56},
                {GBT_ELEMENT_NONE, 0, {0}, FRAME_BYTES},
                {GBT_ELEMENT_C128, 0, {0}, 16},
                {GBT_ELEMENT_BF16, 2, {0, 4}, 0},
                {GBT_ELEMENT_BOOL, 8, {1, 2, 1, 2, 1, 2, 1, 3}, 24}};
    tester *writer = need(compute_api()), *reader = need(graphics_api());
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 2);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    for (uint32_t i = 0; i < COUNT_OF(sent); i++) {
        gbt_frame frame = new_frame();
        OK(gbt_publisher_begin_write(publisher, writer->port, PATIENCE_MS, &frame));
        assert_true(!frame.element && !frame.rank);
        frame.element = sent[i].element;
        frame.rank = sent[i].rank;
        memset(frame.shape, 9, sizeof frame.shape);
        memcpy(frame.shape, sent[i].shape, sent[i].rank * sizeof *frame.shape);
        finish_frame(publisher, writer, &frame, i, 0);
        OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
        OK(gbt_subscriber_end_read(subscriber));
        assert_true(frame.element == sent[i].element && frame.rank == sent[i].rank &&
                    frame.size == sent[i].size);
        assert_memory_equal(frame.shape, sent[i].shape, sizeof frame.shape);
    }
}

CASE(a_wrong_shape_is_refused_and_the_write_stays_begun) {
    tester *writer = need(compute_api());
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    gbt_frame frame = new_frame();
    OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
    expect_refused_end(publisher, frame, GBT_ELEMENT_F32, 2, 257, "takes 264196 bytes");
    expect_refused_end(publisher, frame, GBT_ELEMENT_U8, 2, (uint64_t)1 << 32, "axis 1 is too long");
    expect_refused_end(publisher, frame, GBT_ELEMENT_U8, GBT_MAX_RANK + 1, 1, "at most 8");
    expect_refused_end(publisher, frame, GBT_ELEMENT_NONE, 2, 1, "element is 0");
    expect_refused_end(publisher, frame, 99, 2, 1, "element is 99");
    OK(gbt_publisher_end_write(publisher, &frame));
    OK(gbt_publisher_resize(publisher, NULL, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8)));
    OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
    expect_refused_end(publisher, frame, GBT_ELEMENT_U8, 2, 0, "is a texture");
    OK(gbt_publisher_cancel_write(publisher));
}

CASE(the_first_releases_frame_struct_is_not_overrun) {
    tester *both = need(compute_api());
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    gbt_frame frame = {.struct_size = offsetof(gbt_frame, element), .element = 99, .rank = 99};
    OK(gbt_publisher_begin_write(publisher, both->port, 0, &frame));
    finish_frame(publisher, both, &frame, 5, 0);
    OK(gbt_subscriber_begin_read(subscriber, both->port, PATIENCE_MS, &frame));
    OK(gbt_subscriber_end_read(subscriber));
    assert_true(seed_of(&frame) == 5 && frame.size == FRAME_BYTES && frame.element == 99 && frame.rank == 99);
}

CASE(a_ring_passes_a_shape_on_too) {
    tester *both = need(GBT_API_HOST);
    gbt_ring *ring;
    gbt_frame frame = new_frame(), got = new_frame();
    OK(gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, .buffer = GBT_DESC(gbt_buffer_desc, .size = 64)), &ring));
    OK(gbt_ring_begin_write(ring, both->port, 0, &frame));
    frame.element = GBT_ELEMENT_I16;
    frame.rank = 1;
    frame.shape[0] = 5;
    OK(gbt_ring_end_write(ring, &frame));
    OK(gbt_ring_begin_read(ring, 0, both->port, 0, &got));
    OK(gbt_ring_end_read(ring, 0));
    assert_true(got.element == GBT_ELEMENT_I16 && got.rank == 1 && got.shape[0] == 5 && got.size == 10);
}

typedef struct late_write {
    gbt_publisher *publisher;
    tester *writer;
} late_write;

static void *write_late(void *argument) {
    const late_write *job = argument;
    for (double start = seconds_now(); seconds_now() - start < 0.1;)
        pause_briefly();
    send_frame(job->publisher, job->writer, 1, 0.05);
    return NULL;
}

CASE(one_call_waits_for_several_channels) {
    static const char *const names[] = {"a", "b", "c"};
    tester *writer = need(compute_api()), *reader = need(graphics_api());
    gbt_publisher *publishers[3];
    gbt_subscriber *subscribers[3];
    for (size_t i = 0; i < 3; i++) {
        OK(gbt_publisher_create(hub,
                                GBT_DESC(gbt_publisher_desc, .name = names[i],
                                         .buffer = GBT_DESC(gbt_buffer_desc, .size = FRAME_BYTES)),
                                &publishers[i]));
        OK(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, .name = names[i]), &subscribers[i]));
        OK(gbt_publisher_await_subscribers(publishers[i], 1, PATIENCE_MS));
    }
    uint64_t ready;
    REFUSED(gbt_subscribers_await_frame(subscribers, 3, 20, &ready), TIMEOUT, "on 'a', 'b', 'c'");
    REFUSED(gbt_subscribers_await_frame(subscribers, 0, 20, &ready), BAD_ARGUMENT, "1 to 64");

    pthread_t thread;
    double start = seconds_now();
    assert_int_equal(pthread_create(&thread, NULL, write_late, &(late_write){publishers[1], writer}), 0);
    OK(gbt_subscribers_await_frame(subscribers, 3, PATIENCE_MS, &ready));
    pthread_join(thread, NULL);
    assert_true(ready == 2 && seconds_now() - start < PATIENCE_MS / 2000.0);
    OK(gbt_subscriber_await_frame(subscribers[1], 0));

    send_frame(publishers[2], writer, 2, 0);
    OK(gbt_subscriber_await_frame(subscribers[2], PATIENCE_MS));
    OK(gbt_subscribers_await_frame(subscribers, 3, 0, &ready));
    assert_int_equal(ready, 6);
    expect_frame(subscribers[1], reader, 1);
    expect_frame(subscribers[2], reader, 2);

    OK(gbt_publisher_destroy(publishers[0]));
    OK(gbt_subscribers_await_frame(subscribers, 3, PATIENCE_MS, &ready));
    assert_int_equal(ready, 1);
    REFUSED(gbt_subscriber_begin_read(subscribers[0], reader->port, 0, &(gbt_frame){sizeof(gbt_frame)}),
            CLOSED, "closed");
    REFUSED(gbt_subscribers_await_frame(subscribers, 3, 0, &ready), TIMEOUT, "'a' (no publisher), 'b',");
}

/* The two sides' stalls take turns, so that either would overtake the other if it did not wait. */
CASE(streams_wait_for_each_other_and_the_host_does_not) {
    tester *writer = need(GBT_API_CUDA), *reader = need(GBT_API_CUDA);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    gbt_subscriber *subscriber = subscribe_with(GBT_CHANNEL_EARLY_FRAMES, publisher);
    send_frame(publisher, writer, 0, 0.001);
    expect_frame(subscriber, reader, 0);
    uint64_t host_waits = hub_counters(hub).host_waits;
    send_frame(publisher, writer, 1, 0);
    for (uint32_t seed = 1; seed < 12; seed++) {
        gbt_frame frame = new_frame();
        OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
        tester_stall(reader, seed % 2 ? 0.02 : 0);
        look_at(reader, &frame);
        OK(gbt_subscriber_end_read(subscriber));
        send_frame(publisher, writer, seed + 1, seed % 2 ? 0.04 : 0);
        expect_seen(reader, &frame);
    }
    assert_int_equal(hub_counters(hub).host_waits, host_waits);
    assert_true(publisher_info(publisher).sync == GBT_SYNC_GPU &&
                subscriber_info(subscriber).sync == GBT_SYNC_GPU);
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
}

CASE(another_process_is_read_by_cuda_and_by_the_host) {
    tester *readers[] = {need(GBT_API_CUDA), need(GBT_API_HOST)};
    gbt_subscriber *subscriber = subscribe();
    channel_peer other = start_publishing(GBT_API_CUDA, GBT_RING_EVERY_FRAME);
    let_go(&other);
    for (uint32_t round = 0; round < 30; round++)
        expect_frame(subscriber, readers[round % 2], (uint32_t)other.process * 1000 + round);
    kill_peer(&other);
}

CASE(the_host_publishes_through_a_resize_and_the_old_slots_go) {
    need(GBT_API_CUDA);
    tester *writer = need(GBT_API_HOST), *reader = need(GBT_API_CUDA);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 2);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    for (uint32_t seed = 0; seed < 12; seed++) {
        if (seed % 3 == 0)
            OK(gbt_publisher_resize(publisher, GBT_DESC(gbt_buffer_desc, .size = 4096 * (seed + 1)), NULL));
        send_frame(publisher, writer, seed, 0);
        expect_frame(subscriber, reader, seed);
    }
    OK(gbt_subscriber_destroy(subscriber));
    OK(gbt_publisher_destroy(publisher));
    expect_freed_soon();
}

CASE(what_needs_vulkan_is_refused_by_name) {
    need(GBT_API_CUDA);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    REFUSED(gbt_publisher_resize(publisher, NULL, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8)),
            UNSUPPORTED, "a texture needs a Vulkan driver");
    REFUSED(gbt_resource_export(hub, new_buffer(64, "ordinary"), &(gbt_shared_resource){0},
                                (gbt_os_handle[GBT_MAX_PLANES]){0}),
            UNSUPPORTED, "cuda allocated it");
}

/* The publisher's hub has no Vulkan, and the subscriber's has. */
CASE(a_vulkan_port_reads_what_cuda_alone_has_published) {
    tester *reader = need(GBT_API_CUDA);
    if (!is_on_gpu(need(GBT_API_VULKAN)->port))
        skip_because("a software driver cannot import CUDA's memory");
    gbt_subscriber *subscriber = subscribe();
    is_cuda_alone = true;
    channel_peer other = start_publishing(GBT_API_CUDA, GBT_RING_EVERY_FRAME);
    tester *readers[] = {reader, need(GBT_API_VULKAN), need(GBT_API_OPENGL)};
    let_go(&other);
    for (uint32_t round = 0; round < 30; round++)
        expect_frame(subscriber, readers[round % 3], (uint32_t)other.process * 1000 + round);
    kill_peer(&other);
}

GROUP(channel_tensors, CHANNEL_TEST(each_frame_has_its_own_shape_and_element),
      CUDA_ALONE_TEST(each_frame_has_its_own_shape_and_element),
      CHANNEL_TEST(a_wrong_shape_is_refused_and_the_write_stays_begun),
      CHANNEL_TEST(the_first_releases_frame_struct_is_not_overrun),
      CHANNEL_TEST(a_ring_passes_a_shape_on_too), BOTH_WAYS(one_call_waits_for_several_channels),
      CUDA_ALONE_TEST(one_call_waits_for_several_channels),
      CUDA_ALONE_TEST(streams_wait_for_each_other_and_the_host_does_not),
      CUDA_ALONE_TEST(another_process_is_read_by_cuda_and_by_the_host),
      CUDA_ALONE_TEST(the_host_publishes_through_a_resize_and_the_old_slots_go),
      CUDA_ALONE_TEST(what_needs_vulkan_is_refused_by_name),
      CHANNEL_TEST(a_vulkan_port_reads_what_cuda_alone_has_published))
