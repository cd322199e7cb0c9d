/* Rings. A frame's pattern is seeded with its number, so a torn or a wrong one shows. */
#include <gpubaton/ring.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "tests/fixtures/own_vulkan.h"
#include "tests/fixtures/staged_semaphores.h"
#include "tests/fixtures/taps.h"

enum {
    SIZE = 256 << 10,
    FRAMES = 60,
    LONG_MS = 60000
};

static gbt_ring *new_ring(gbt_ring_policy policy, uint32_t consumers, uint32_t slots, uint32_t flags) {
    gbt_ring *ring;
    OK(gbt_ring_create(hub,
                       GBT_DESC(gbt_ring_desc, flags, policy, consumers, slots, .label = "frames",
                                .buffer = GBT_DESC(gbt_buffer_desc, .size = SIZE)),
                       &ring));
    return ring;
}

static gbt_ring_info ring_info(gbt_ring *ring) {
    gbt_ring_info info = {sizeof info};
    OK(gbt_ring_get_info(ring, &info));
    return info;
}

static gbt_status try_to_produce(gbt_ring *ring, tester *producer, uint32_t timeout_ms) {
    gbt_frame frame = {sizeof frame};
    TRY(gbt_ring_begin_write(ring, producer->port, timeout_ms, &frame));
    tester_fill(producer, frame.resource, (uint32_t)frame.number + 1);
    frame.timestamp = 40 * (int64_t)frame.number;
    memcpy(frame.user + GBT_FRAME_USER_SIZE - sizeof frame.number, &frame.number, sizeof frame.number);
    return gbt_ring_end_write(ring, &frame);
}

/* Leaves a snapshot, for is_whole. */
static gbt_status try_to_consume(gbt_ring *ring, uint32_t consumer, tester *reader, uint32_t timeout_ms,
                                 gbt_frame *frame) {
    *frame = (gbt_frame){sizeof *frame};
    TRY(gbt_ring_begin_read(ring, consumer, reader->port, timeout_ms, frame));
    tester_snapshot(reader, frame->resource);
    return gbt_ring_end_read(ring, consumer);
}

static bool is_whole(tester *reader, const gbt_frame *frame) {
    return tester_first_wrong_byte(reader, (uint32_t)frame->number + 1) < 0 &&
           frame->timestamp == 40 * (int64_t)frame->number &&
           memcmp(frame->user + GBT_FRAME_USER_SIZE - sizeof frame->number, &frame->number,
                  sizeof frame->number) == 0;
}

static gbt_frame expect_frame(gbt_ring *ring, uint32_t consumer, tester *reader, uint64_t number) {
    gbt_frame frame;
    OK(try_to_consume(ring, consumer, reader, 0, &frame));
    assert_int_equal(frame.number, number);
    assert_true(is_whole(reader, &frame));
    return frame;
}

static tester *need_producer(void) {
    return need(has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN);
}

CASE(every_frame_reaches_every_consumer_in_order) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_ring *ring = new_ring(GBT_RING_EVERY_FRAME, 2, 2, 0);
    for (uint64_t number = 0; number < 4 * count; number += 2) { /* each user changes port as it goes */
        tester_stall(testers[number / 2 % count], 0.01);
        OK(try_to_produce(ring, testers[number / 2 % count], 0));
        OK(try_to_produce(ring, testers[(number / 2 + 1) % count], 0));
        expect_frame(ring, 0, testers[(number + 1) % count], number);
        REFUSED(try_to_produce(ring, testers[0], 0), TIMEOUT, "consumer 1 has not finished");
        expect_frame(ring, 0, testers[(number + 2) % count], number + 1);
        assert_int_equal(expect_frame(ring, 1, testers[number % count], number).slot, 0);
        assert_int_equal(expect_frame(ring, 1, testers[(number + 3) % count], number + 1).size, SIZE);
    }
    gbt_frame frame;
    double start = seconds_now();
    REFUSED(try_to_consume(ring, 0, testers[0], 30, &frame), TIMEOUT, "ring 'frames': no frame came");
    assert_true(seconds_now() - start >= 0.03);
    assert_int_equal(ring_info(ring).skipped + ring_info(ring).dropped, 0);
    OK(gbt_ring_destroy(ring));
    assert_int_equal(hub_counters(hub).resources, 0);
}

CASE(a_slow_reader_on_the_device_is_not_overwritten) {
    tester *producer = need_producer(), *reader = need(GBT_API_VULKAN);
    gbt_ring *ring = new_ring(GBT_RING_EVERY_FRAME, 1, 1, 0);
    gbt_frame frame;
    OK(try_to_produce(ring, producer, 0));
    tester_stall(reader, 0.05);
    OK(try_to_consume(ring, 0, reader, 0, &frame));
    OK(try_to_produce(ring, producer, 0));
    assert_true(is_whole(reader, &frame));
}

CASE(the_latest_frame_skips_and_repeats) {
    tester *producer = need_producer(), *reader = need(GBT_API_OPENGL);
    gbt_ring *ring = new_ring(GBT_RING_LATEST_FRAME, 1, 0, GBT_RING_REPEAT);
    gbt_frame frame = {sizeof frame};
    REFUSED(try_to_consume(ring, 0, reader, 0, &frame), TIMEOUT, "no frame");
    for (int i = 0; i < 10; i++)
        OK(try_to_produce(ring, producer, LONG_MS));
    expect_frame(ring, 0, reader, 9);
    expect_frame(ring, 0, reader, 9);

    OK(gbt_ring_begin_read(ring, 0, reader->port, 0, &frame)); /* it stays whole however long it is held */
    for (int i = 0; i < 10; i++)
        OK(try_to_produce(ring, producer, LONG_MS));
    tester_snapshot(reader, frame.resource);
    OK(gbt_ring_end_read(ring, 0));
    assert_true(is_whole(reader, &frame));
    expect_frame(ring, 0, reader, 19);
    gbt_ring_info info = ring_info(ring);
    assert_int_equal(info.slot_count, 3);
    assert_int_equal(info.written, 20);
    assert_int_equal(info.skipped, 18);
}

CASE(the_producer_drops_sooner_than_wait_for_a_read) {
    tester *producer = need_producer(), *reader = need(GBT_API_VULKAN);
    gbt_ring *ring = new_ring(GBT_RING_LATEST_FRAME, 1, 3, 0);
    gbt_frame frame = {sizeof frame};
    gate closed = gate_close(reader->port);
    for (int i = 0; i < 3; i++) {
        OK(try_to_produce(ring, producer, 0));
        OK(gbt_ring_begin_read(ring, 0, reader->port, 0, &frame));
        OK(gbt_ring_end_read(ring, 0));
    }
    uint64_t waits = hub_counters(hub).host_waits;
    REFUSED(try_to_produce(ring, producer, LONG_MS), DROPPED, "still being read");
    assert_int_equal(hub_counters(hub).host_waits, waits);
    assert_int_equal(ring_info(ring).dropped, 1);
    gate_open(&closed);
    OK(try_to_produce(ring, producer, 0));
    expect_frame(ring, 0, reader, 3);
}

static void pass_unwritten_frames(gbt_ring *ring, const tester *producer, int count) {
    gbt_frame frame = {sizeof frame};
    for (int i = 0; i < count; i++) {
        OK(gbt_ring_begin_write(ring, producer->port, LONG_MS, &frame));
        OK(gbt_ring_end_write(ring, &frame));
    }
}

static void expect_no_drop_behind(tester *held_up, tester *next) {
    gbt_ring *ring;
    const gbt_buffer_desc *slot = GBT_DESC(gbt_buffer_desc, .size = SIZE, .flags = GBT_RESOURCE_ALLOW_COPY);
    OK(gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, .policy = GBT_RING_LATEST_FRAME, .buffer = slot), &ring));
    pass_unwritten_frames(ring, next, 3); /* makes the views */
    pass_unwritten_frames(ring, held_up, 3);
    OK(gbt_port_finish(next->port));
    OK(gbt_port_finish(held_up->port));
    gate closed = gate_close(held_up->port);
    pass_unwritten_frames(ring, held_up, 3);
    gbt_frame frame = {sizeof frame};
    for (int i = 0; i < 9 && gbt_ring_begin_write(ring, next->port, 0, &frame) == GBT_OK; i++)
        OK(gbt_ring_end_write(ring, &frame));
    gate_open(&closed);
    assert_int_equal(ring_info(ring).written, 10); /* four are queued */
    OK(try_to_produce(ring, next, LONG_MS));
    expect_frame(ring, 0, held_up, 10);
}

CASE(an_earlier_write_on_another_port_leaves_its_slot_free) {
    tester *held_up = need(GBT_API_VULKAN);
    expect_no_drop_behind(held_up, need_producer());
}

CASE(an_earlier_write_on_another_device_leaves_its_slot_free) {
    tester *held_up = need(GBT_API_VULKAN);
    expect_no_drop_behind(held_up, vulkan_on(STAGED_DEVICE));
}

typedef struct ring_user {
    gbt_ring *ring;
    tester *self;
    uint32_t consumer;
    gbt_status status;
    uint64_t frames, wrong, last;
} ring_user;

static void *produce_all(void *argument) {
    ring_user *own = argument;
    while (own->frames < FRAMES && (own->status == GBT_OK || own->status == GBT_ERROR_DROPPED)) {
        if (own->frames == FRAMES / 2 && own->status == GBT_OK)
            must(gbt_ring_resize(own->ring, GBT_DESC(gbt_buffer_desc, .size = SIZE / 2), NULL));
        own->status = try_to_produce(own->ring, own->self, LONG_MS);
        own->frames += own->status == GBT_OK;
        nanosleep(&(struct timespec){.tv_nsec = 300000}, NULL);
    }
    gbt_ring_close(own->ring);
    return NULL;
}

static void *consume_all(void *argument) {
    ring_user *own = argument;
    gbt_frame frame;
    while ((own->status = try_to_consume(own->ring, own->consumer, own->self, LONG_MS, &frame)) == GBT_OK) {
        own->wrong += !is_whole(own->self, &frame) || (own->frames && frame.number <= own->last) ||
                      frame.size != (frame.number < FRAMES / 2 ? SIZE : SIZE / 2);
        own->last = frame.number;
        if (++own->frames % 8 == 0)
            tester_stall(own->self, 0.005);
    }
    return NULL;
}

static void run_on_threads(gbt_ring_policy policy) {
    ring_user users[] = {
        {.self = need_producer()}, {.self = need(GBT_API_VULKAN)}, {.self = need(GBT_API_OPENGL), 1}};
    gbt_ring *ring = users[0].ring = users[1].ring = users[2].ring = new_ring(policy, 2, 4, 0);
    pthread_t threads[2];
    assert_int_equal(pthread_create(&threads[0], NULL, produce_all, &users[0]), 0);
    assert_int_equal(pthread_create(&threads[1], NULL, consume_all, &users[1]), 0);
    consume_all(&users[2]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(users[0].status, GBT_OK);
    for (size_t i = 1; i < COUNT_OF(users); i++) {
        assert_int_equal(users[i].status, GBT_ERROR_CLOSED);
        assert_int_equal(users[i].wrong, 0);
        assert_int_equal(users[i].last, FRAMES - 1);
    }
    assert_int_equal(users[1].frames + users[2].frames + ring_info(ring).skipped, 2 * FRAMES);
    if (policy == GBT_RING_EVERY_FRAME)
        assert_int_equal(ring_info(ring).skipped, 0);
}

CASE(threads_get_every_frame) {
    run_on_threads(GBT_RING_EVERY_FRAME);
}

CASE(threads_get_whole_latest_frames) {
    run_on_threads(GBT_RING_LATEST_FRAME);
}

CASE(frames_in_flight_keep_their_size) {
    tester *producer = need_producer(), *reader = need(GBT_API_OPENGL);
    gbt_ring *ring = new_ring(GBT_RING_EVERY_FRAME, 1, 3, 0);
    OK(try_to_produce(ring, producer, 0));
    OK(try_to_produce(ring, producer, 0));
    REFUSED(gbt_ring_resize(ring, NULL, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGB8_UNORM, 8, 8)),
            INCOMPATIBLE_FORMAT, "rgba8");
    OK(gbt_ring_resize(ring, GBT_DESC(gbt_buffer_desc, .size = 64), NULL));
    OK(gbt_ring_resize(ring, NULL, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 33, 17)));
    gbt_ring_info info = ring_info(ring);
    for (uint64_t number = 0; number < 5; number++) {
        OK(try_to_produce(ring, producer, 0));
        gbt_frame frame = expect_frame(ring, 0, reader, number);
        assert_int_equal(frame.size, number < 2 ? SIZE : 0);
        assert_int_equal(frame.height, number < 2 ? 0 : 17);
        assert_int_equal(frame.resource == info.resources[frame.slot], number >= 2);
    }
    assert_int_equal(hub_counters(hub).resources, 3);
}

CASE(a_ring_allocates_nothing_as_it_turns) {
    tester *producer = need_producer(), *reader = need(GBT_API_VULKAN);
    gbt_ring *ring = new_ring(GBT_RING_LATEST_FRAME, 1, 3, 0);
    gbt_frame frame = {sizeof frame};
    unsigned long allocated = 0;
    for (int i = 0; i < FRAMES; i++) {
        allocated = i == 6 ? allocations : allocated;
        OK(gbt_ring_begin_write(ring, producer->port, 0, &frame));
        OK(gbt_ring_end_write(ring, &frame));
        OK(gbt_ring_begin_read(ring, 0, NULL, 0, &frame));
        OK(gbt_vulkan_submit(reader->port,
                             GBT_DESC(gbt_vulkan_submit_desc, 1, &(gbt_use){frame.resource, GBT_READ})));
        OK(gbt_ring_end_read(ring, 0));
        OK(gbt_port_finish(reader->port));
    }
    assert_int_equal(allocations, allocated);
}

CASE(the_producer_and_consumers_can_leave) {
    tester *producer = need(GBT_API_VULKAN), *reader = need(GBT_API_HOST);
    gbt_ring *ring = new_ring(GBT_RING_EVERY_FRAME, 2, 1, 0);
    gbt_frame frame = {sizeof frame}, other;
    OK(try_to_produce(ring, producer, 0));
    expect_frame(ring, 0, reader, 0);
    OK(gbt_ring_leave(ring, 1));
    REFUSED(try_to_consume(ring, 1, reader, 0, &other), CLOSED, "has left");
    OK(gbt_ring_begin_write(ring, producer->port, 0, &frame));
    OK(gbt_ring_cancel_write(ring));
    assert_int_equal(holder_count(frame.resource), 0);

    OK(gbt_ring_begin_write(ring, producer->port, 0, &frame));
    tester_fill(producer, frame.resource, 7);
    OK(gbt_port_detach(dismiss(producer)));
    OK(gbt_ring_close(ring));
    REFUSED(try_to_consume(ring, 0, reader, 0, &other), TIMEOUT, "no frame");
    frame.size = 100;
    OK(gbt_ring_end_write(ring, &frame));
    REFUSED(try_to_produce(ring, reader, LONG_MS), CLOSED, "closed");
    OK(try_to_consume(ring, 0, reader, 0, &other));
    assert_true(other.number == 1 && other.size == 100 && other.timestamp > 0 &&
                tester_first_wrong_byte(reader, 7) < 0);
    REFUSED(try_to_consume(ring, 0, reader, LONG_MS, &other), CLOSED, "no frame left");
}

CASE(a_frame_that_is_lost_is_passed_over) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *producer = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_ring *ring = new_ring(GBT_RING_EVERY_FRAME, 1, 2, 0);
    gbt_frame frame;
    OK(try_to_produce(ring, producer, 0));
    OK(gbt_port_detach(dismiss(producer)));
    OK(try_to_produce(ring, host, 0));
    REFUSED(try_to_consume(ring, 0, host, 0, &frame), CONTENTS_LOST, "detached");
    expect_frame(ring, 0, host, 1);
}

static void *read_one(void *argument) {
    ring_user *own = argument;
    gbt_frame frame;
    own->status = try_to_consume(own->ring, 1, own->self, LONG_MS, &frame);
    own->wrong = own->status == GBT_OK && !is_whole(own->self, &frame);
    return NULL;
}

CASE(reads_that_count_as_writes_take_turns) {
    tester *first = need(GBT_API_VULKAN);
    ring_user second = {new_ring(GBT_RING_EVERY_FRAME, 2, 1, 0), need(GBT_API_VULKAN)};
    gbt_frame frame = {sizeof frame}, other;
    OK(gbt_ring_resize(second.ring, NULL, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8)));
    OK(try_to_produce(second.ring, first, 0));
    OK(gbt_ring_begin_read(second.ring, 0, NULL, 0, &frame));
    OK(gbt_acquire_uses(first->port,
                        &(gbt_use){frame.resource, GBT_READ, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL}, 1));
    REFUSED(try_to_consume(second.ring, 1, second.self, 5, &other), TIMEOUT, "counts as a write");
    REFUSED(gbt_ring_end_read(second.ring, 0), CONFLICT, "still holds");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_one, &second), 0);
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    OK(gbt_release(first->port, &frame.resource, 1));
    OK(gbt_ring_end_read(second.ring, 0));
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(second.status == GBT_OK && !second.wrong);
}

CASE(mistakes_are_named_and_lose_no_frame) {
    tester *own = need(GBT_API_VULKAN), *other = need(GBT_API_HOST);
    const gbt_buffer_desc *buffer = GBT_DESC(gbt_buffer_desc, .size = 4);
    gbt_ring *ring;
#define CREATE(...) gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, __VA_ARGS__), &ring)
    REFUSED(CREATE(0), BAD_ARGUMENT, "either a buffer's");
    REFUSED(CREATE(.buffer = buffer, .policy = GBT_RING_LATEST_FRAME, 2, 3), BAD_ARGUMENT, "needs 4 slots");
    REFUSED(CREATE(.buffer = buffer, .slot_count = 65), BAD_ARGUMENT, "at most");
    REFUSED(CREATE(.buffer = buffer, .policy = 2), BAD_ARGUMENT, "policy 2");
    REFUSED(CREATE(.buffer = buffer, .flags = GBT_RING_REPEAT), BAD_ARGUMENT, "goes with");
    assert_null(ring);

    ring = new_ring(GBT_RING_EVERY_FRAME, 0, 2, 0);
    gbt_frame frame = {sizeof frame}, wrong = {0};
    REFUSED(gbt_ring_begin_write(ring, NULL, 0, &wrong), BAD_ARGUMENT, "struct_size");
    REFUSED(gbt_ring_end_write(ring, &frame), NOT_ACQUIRED, "no write");
    REFUSED(gbt_ring_end_read(ring, 0), NOT_ACQUIRED, "no read");
    REFUSED(gbt_ring_begin_read(ring, 1, NULL, 0, &frame), BAD_ARGUMENT, "no consumer 1");
    OK(gbt_ring_begin_write(ring, NULL, 0, &frame));
    REFUSED(gbt_ring_begin_write(ring, NULL, 0, &frame), ALREADY_ACQUIRED, "begun already");
    REFUSED(gbt_ring_destroy(ring), BUSY, "a write is begun");
    wrong = frame;
    wrong.size++;
    REFUSED(gbt_ring_end_write(ring, &wrong), BAD_ARGUMENT, "its slot 262144");
    wrong.number++;
    REFUSED(gbt_ring_end_write(ring, &wrong), BAD_ARGUMENT, "not the frame");
    OK(gbt_acquire(own->port, &frame.resource, 1, GBT_DISCARD));
    tester_fill(own, frame.resource, 1);
    REFUSED(gbt_ring_end_write(ring, &frame), CONFLICT, "still holds");
    OK(gbt_release(own->port, &frame.resource, 1));
    frame.timestamp = 0;
    OK(gbt_ring_end_write(ring, &frame));

    OK(gbt_acquire(other->port, &frame.resource, 1, GBT_WRITE));
    REFUSED(gbt_ring_begin_read(ring, 0, own->port, 0, &frame), CONFLICT, "port 'host'");
    OK(gbt_release(other->port, &frame.resource, 1));
    expect_frame(ring, 0, own, 0);

    uint64_t resources = hub_counters(hub).resources;
    failing_allocation = allocations + 1;
    REFUSED(gbt_ring_resize(ring, buffer, NULL), OUT_OF_MEMORY, "out of host memory");
    failing_allocation = 0;
    assert_int_equal(hub_counters(hub).resources, resources);
}

CASE(an_unpaced_producer_stays_four_frames_ahead) {
    tester *producer = need_producer(), *reader = need(GBT_API_VULKAN);
    gbt_ring *ring = new_ring(GBT_RING_LATEST_FRAME, 1, 0, 0);
    const double frame_seconds = 0.033;
    tester_stall(producer, 0);
    for (int i = 0; i < FRAMES; i++) {
        tester_stall(producer, frame_seconds);
        OK(try_to_produce(ring, producer, LONG_MS));
    }
    double start = seconds_now();
    expect_frame(ring, 0, reader, FRAMES - 1);
    assert_true(seconds_now() - start < FRAMES * frame_seconds / 3);
}

GROUP(ring, TEST(an_unpaced_producer_stays_four_frames_ahead),
      TEST(every_frame_reaches_every_consumer_in_order),
      OPENCL_TEST(every_frame_reaches_every_consumer_in_order),
      TEST(a_slow_reader_on_the_device_is_not_overwritten), TEST(the_latest_frame_skips_and_repeats),
      TEST(the_producer_drops_sooner_than_wait_for_a_read), TEST(threads_get_every_frame),
      TEST(threads_get_whole_latest_frames), BINARY_TEST(threads_get_whole_latest_frames),
      TEST(frames_in_flight_keep_their_size), TEST(a_ring_allocates_nothing_as_it_turns),
      STAGED_SEMAPHORE_TEST(an_earlier_write_on_another_port_leaves_its_slot_free),
      TEST(an_earlier_write_on_another_device_leaves_its_slot_free),
      TEST(the_producer_and_consumers_can_leave), TEST(a_frame_that_is_lost_is_passed_over),
      TEST(reads_that_count_as_writes_take_turns), TEST(mistakes_are_named_and_lose_no_frame))
