/* Channels with both ends in one process: frames, policies, names and misuse. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/fixtures/staged_semaphores.h"
#include "tests/fixtures/taps.h"
#include "tests/processes/channels.h"

#define TEXTURE(format, width, height) GBT_DESC(gbt_texture_desc, GBT_FORMAT_##format, width, height)
#define EVENTUALLY(condition)                                         \
    for (double start = seconds_now(); !(condition); pause_briefly()) \
    assert_true(seconds_now() - start < PATIENCE_MS / 1000.0)

static bool has_semaphores(const tester *self) {
    return semaphores_are_staged || is_on_gpu(self->port);
}

CASE(every_port_reads_what_every_port_writes) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    testers[count++] = need(GBT_API_OPENCL);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 2);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    uint32_t seed = 0;
    for (int kind = 0; kind < 2; kind++) {
        for (size_t i = 0; i < count * count; i++) {
            send_frame(publisher, testers[i / count], ++seed, 0.003);
            assert_int_equal(expect_frame(subscriber, testers[i % count], seed).number, seed - 1);
        }
        OK(gbt_publisher_resize(publisher, NULL, TEXTURE(RGBA8_UNORM, 257, 129)));
    }
}

CASE(frames_come_in_order_with_their_data) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_subscriber *subscriber = subscribe();
    gbt_frame frame = new_frame(), got = new_frame();
    REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, 30, &got), TIMEOUT, "nobody publishes it");
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, GBT_MAX_CHANNEL_SLOTS);
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    for (uint32_t i = 0; i < GBT_MAX_CHANNEL_SLOTS; i++) {
        OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
        frame.timestamp = 1000 + i;
        frame.size = 1 + i;
        frame.user[GBT_FRAME_USER_SIZE - 1] = 77;
        finish_frame(publisher, writer, &frame, i, 0);
    }
    REFUSED(gbt_publisher_begin_write(publisher, writer->port, 20, &frame), TIMEOUT,
            "not finished with frame 0");
    REFUSED(gbt_publisher_await_slot(publisher, 0), TIMEOUT, "it is full");
    for (uint32_t i = 0; i < GBT_MAX_CHANNEL_SLOTS; i++) {
        got = expect_frame(subscriber, reader, i);
        assert_true(got.number == i && got.slot == i && got.timestamp == 1000 + i && got.size == 1 + i);
        assert_int_equal(got.user[GBT_FRAME_USER_SIZE - 1], 77);
        OK(gbt_subscriber_confirm(subscriber, i, PATIENCE_MS));
    }
    OK(gbt_publisher_await_slot(publisher, PATIENCE_MS));
    REFUSED(gbt_subscriber_await_frame(subscriber, 0), TIMEOUT, "channel 'test': no frame came");
    REFUSED(gbt_subscriber_begin_repeat(subscriber, reader->port, &got), CONTENTS_LOST, "no whole frame");
    gbt_subscriber_info info = subscriber_info(subscriber);
    assert_true(info.connected && info.process == (uint32_t)getpid() && !info.skipped && !info.invalid);
    assert_int_equal(publisher_info(publisher).written, GBT_MAX_CHANNEL_SLOTS);
    assert_int_equal(hub_counters(hub).bytes_copied, 0);
}

/* The two sides' stalls take turns, so that either would overtake the other if it did not wait. */
CASE(one_slot_is_ordered_both_ways) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    gbt_subscriber *subscriber = subscribe_with(GBT_CHANNEL_EARLY_FRAMES, publisher);
    tester_stall(writer, 0);
    tester_stall(reader, 0);
    send_frame(publisher, writer, 0, 0);
    expect_frame(subscriber, reader, 0);
    gbt_counters before = hub_counters(hub);
    send_frame(publisher, writer, 1, 0);
    for (uint32_t seed = 1; seed < 12; seed++) {
        gbt_frame frame = new_frame();
        unsigned long allocated = allocations;
        OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
        tester_stall(reader, seed % 2 ? 0.02 : 0);
        look_at(reader, &frame);
        OK(gbt_subscriber_end_read(subscriber));
        send_frame(publisher, writer, seed + 1, seed % 2 ? 0.04 : 0);
        assert_true(seed < 6 || allocations == allocated);
        expect_seen(reader, &frame);
    }
    gbt_sync_route sync = has_semaphores(reader) ? GBT_SYNC_GPU : GBT_SYNC_HOST;
    assert_int_equal(publisher_info(publisher).sync, sync);
    assert_int_equal(subscriber_info(subscriber).sync, sync);
    assert_int_equal(hub_counters(hub).host_waits == before.host_waits, sync == GBT_SYNC_GPU);
}

CASE(other_ports_may_use_a_frame_between_begin_and_end) {
    tester *opener = need(GBT_API_VULKAN), *writer = need(compute_api());
    tester *closer = need(GBT_API_VULKAN), *reader = need(GBT_API_VULKAN);
    gbt_publisher *publisher;
    gbt_subscriber *subscriber;
    OK(gbt_publisher_create(hub,
                            GBT_DESC(gbt_publisher_desc, GBT_CHANNEL_NO_ACQUIRE, CHANNEL, .slot_count = 1,
                                     GBT_DESC(gbt_buffer_desc, .size = FRAME_BYTES)),
                            &publisher));
    OK(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, GBT_CHANNEL_NO_ACQUIRE, CHANNEL),
                             &subscriber));
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    gbt_frame frame = new_frame(), got = new_frame();
    for (uint32_t seed = 0; seed < 8; seed++) {
        OK(gbt_publisher_begin_write(publisher, opener->port, PATIENCE_MS, &frame));
        assert_int_equal(holder_count(frame.resource), 0);
        OK(gbt_acquire(writer->port, &frame.resource, 1, GBT_DISCARD));
        tester_stall(writer, seed % 2 ? 0 : 0.04);
        tester_fill(writer, frame.resource, seed);
        memcpy(frame.user, &seed, sizeof seed);
        REFUSED(gbt_publisher_end_write(publisher, &frame), CONFLICT, "still holds the frame");
        OK(gbt_release(writer->port, &frame.resource, 1));
        OK(gbt_publisher_end_write(publisher, &frame));
        if (seed)
            expect_seen(reader, &got);
        OK(gbt_subscriber_begin_read(subscriber, closer->port, PATIENCE_MS, &got));
        OK(gbt_acquire(reader->port, &got.resource, 1, GBT_READ));
        tester_stall(reader, seed % 4 ? 0 : 0.04);
        look_at(reader, &got);
        REFUSED(gbt_subscriber_end_read(subscriber), CONFLICT, "still holds the frame");
        OK(gbt_release(reader->port, &got.resource, 1));
        OK(gbt_subscriber_end_read(subscriber));
    }
    expect_seen(reader, &got);
}

CASE(a_port_may_be_detached_before_the_end) {
    tester *writer = need(GBT_API_VULKAN), *reader = need(GBT_API_VULKAN), *host = need(GBT_API_HOST);
    gbt_publisher *publisher;
    OK(gbt_publisher_create(
        hub,
        GBT_DESC(gbt_publisher_desc, .name = CHANNEL,
                 .buffer = GBT_DESC(gbt_buffer_desc, .size = FRAME_BYTES,
                                    .ports = (gbt_port *[]){writer->port, host->port}, 2)),
        &publisher));
    gbt_subscriber *subscriber = subscribe_to(publisher);
    gbt_frame frame = new_frame();
    OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
    tester_fill(writer, frame.resource, 0);
    OK(gbt_port_detach(dismiss(writer)));
    OK(gbt_publisher_end_write(publisher, &frame));
    expect_frame(subscriber, reader, 0);
    REFUSED(gbt_publisher_begin_write(publisher, need(GBT_API_VULKAN)->port, 0, &frame), NOT_REGISTERED, "");
    send_frame(publisher, host, 1, 0);
    OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
    OK(gbt_port_detach(dismiss(reader)));
    OK(gbt_subscriber_end_read(subscriber));
}

CASE(the_slowest_subscriber_sets_the_pace_until_it_leaves) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 2);
    send_frame(publisher, writer, 99, 0); /* to nobody */
    gbt_subscriber *fast = subscribe_to(publisher), *slow = subscribe_to(publisher);
    for (uint32_t seed = 0; seed < 2; seed++) {
        send_frame(publisher, writer, seed, 0);
        expect_frame(fast, reader, seed);
    }
    REFUSED(gbt_publisher_await_slot(publisher, 30), TIMEOUT, "frame 1");
    expect_frame(slow, reader, 0);
    send_frame(publisher, writer, 2, 0);
    OK(gbt_subscriber_destroy(slow));
    send_frame(publisher, writer, 3, 0);
    expect_frame(fast, reader, 2);
    expect_frame(fast, reader, 3);
    assert_int_equal(publisher_info(publisher).subscribers_lost, 0);
}

static void await_seed(gbt_subscriber *subscriber, tester *reader, uint32_t seed) {
    for (gbt_frame frame = new_frame(); seed_of(&frame) != seed;) {
        OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
        look_at(reader, &frame);
        OK(gbt_subscriber_end_read(subscriber));
        expect_seen(reader, &frame);
    }
}

CASE(the_latest_frame_leaves_a_held_one_alone) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN), *idler = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_LATEST_FRAME, 0);
    send_frame(publisher, writer, 1, 0);
    send_frame(publisher, writer, 2, 0.05);
    gbt_subscriber *holder = subscribe_to(publisher), *other = subscribe_to(publisher);
    expect_frame(other, reader, 2); /* a late subscriber gets the newest, once that is written */
    assert_int_equal(expect_repeat(other, reader), 2);
    gbt_frame held = new_frame(), frame = new_frame();
    OK(gbt_subscriber_begin_read(holder, idler->port, PATIENCE_MS, &held));
    for (uint32_t seed = 3; seed <= 100; seed++) {
        OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
        assert_int_not_equal(frame.slot, held.slot);
        finish_frame(publisher, writer, &frame, seed, 0);
    }
    await_seed(other, reader, 100);
    tester_stall(idler, 0.1); /* the read runs long after its end */
    look_at(idler, &held);
    OK(gbt_subscriber_end_read(holder));
    for (uint32_t seed = 101; seed <= 120; seed++)
        send_frame(publisher, writer, seed, 0);
    expect_seen(idler, &held);
    await_seed(holder, idler, 120);
    assert_true(subscriber_info(holder).skipped > 90);
    assert_in_range(publisher_info(publisher).slot_count, 2, 2 + 2 * 4);
    REFUSED(gbt_subscriber_begin_read(holder, idler->port, 10, &frame), TIMEOUT, "no frame came");
}

CASE(a_resize_reaches_the_subscriber_in_order_and_frees_the_old) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_OPENGL);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 3);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    send_frame(publisher, writer, 1, 0);
    gbt_frame frame = new_frame();
    OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
    OK(gbt_publisher_resize(publisher, NULL, TEXTURE(NV12, 64, 48)));
    finish_frame(publisher, writer, &frame, 2, 0);
    REFUSED(gbt_publisher_resize(publisher, NULL, TEXTURE(RGBA8_UNORM, 0, 4)), BAD_ARGUMENT,
            "channel 'test'");
    send_frame(publisher, writer, 3, 0);
    assert_int_equal(expect_frame(subscriber, reader, 1).size, FRAME_BYTES);
    assert_int_equal(expect_frame(subscriber, reader, 2).size, FRAME_BYTES);
    assert_int_equal(resource_info(hub, expect_frame(subscriber, reader, 3).resource).format,
                     GBT_FORMAT_NV12);
    for (uint32_t width = 4; width < 24; width++) {
        OK(gbt_publisher_resize(publisher, NULL, TEXTURE(RGBA16_FLOAT, width, 7)));
        send_frame(publisher, writer, width, 0);
        assert_int_equal(expect_frame(subscriber, reader, width).width, width);
    }
    assert_in_range(hub_counters(hub).resources, 2, 6);
}

CASE(an_end_is_told_once_and_the_next_publisher_is_found) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_subscriber *subscriber = subscribe();
    gbt_frame frame = new_frame();
    for (uint32_t round = 0; round < 4; round++) {
        gbt_publisher *publisher = publish(round % 2, 0);
        OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
        send_frame(publisher, writer, round + 1, 0.05);
        OK(gbt_publisher_destroy(publisher));
        assert_int_equal(expect_frame(subscriber, reader, round + 1).number, 0);
        OK(gbt_subscriber_await_frame(subscriber, PATIENCE_MS));
        REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, 0, &frame), CLOSED, "closed the channel");
        REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, 0, &frame), TIMEOUT, "nobody publishes");
        assert_int_equal(expect_repeat(subscriber, reader), round + 1);
        assert_false(subscriber_info(subscriber).connected);
        assert_int_equal(hub_counters(hub).resources, 1);
    }
    OK(gbt_subscriber_destroy(subscriber));
    assert_int_equal(hub_counters(hub).resources, 0);
}

CASE(the_last_of_a_burst_arrives_before_the_end) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_LATEST_FRAME, 0);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    for (uint32_t seed = 1; seed <= 20; seed++)
        send_frame(publisher, writer, seed, seed == 1 ? 0.1 : 0);
    OK(gbt_publisher_destroy(publisher));
    await_seed(subscriber, reader, 20);
}

CASE(channels_go_with_their_hub) {
    int files = 0;
    for (int round = 0; round < 2; round++) {
        files = open_files();
        tester *self = need(GBT_API_VULKAN);
        gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
        gbt_subscriber *subscriber = subscribe_to(publisher);
        gbt_frame frame = send_frame(publisher, self, 1, 0);
        OK(gbt_subscriber_begin_read(subscriber, self->port, PATIENCE_MS, &frame));
        OK(gbt_publisher_begin_write(publisher, self->port, 0, &frame));
        restart_hub(0);
        assert_int_not_equal(access(channel_path(CHANNEL), F_OK), 0);
    }
    assert_int_equal(open_files(), files);
}

CASE(a_full_channel_refuses_and_takes_the_next_later) {
    tester *self = need(GBT_API_HOST);
    gbt_publisher *publisher = publish(GBT_RING_LATEST_FRAME, 0);
    gbt_subscriber *subscribers[GBT_MAX_SUBSCRIBERS];
    gbt_frame frame = new_frame();
    for (uint32_t i = 0; i < GBT_MAX_SUBSCRIBERS; i++) { /* each holds a slot of its own */
        subscribers[i] = subscribe_to(publisher);
        send_frame(publisher, self, i + 1, 0);
        OK(gbt_subscriber_begin_read(subscribers[i], self->port, PATIENCE_MS, &frame));
    }
    gbt_subscriber *late = subscribe();
    REFUSED(gbt_subscriber_begin_read(late, self->port, PATIENCE_MS, &frame), BUSY, "as many subscribers");
    OK(gbt_subscriber_destroy(late));
    OK(gbt_subscriber_end_read(subscribers[0]));
    OK(gbt_subscriber_destroy(subscribers[0]));
    EVENTUALLY(publisher_info(publisher).subscriber_count < GBT_MAX_SUBSCRIBERS);
    expect_frame(subscribe(), self, GBT_MAX_SUBSCRIBERS);
}

CASE(a_port_on_another_device_gets_a_mismatch_and_loses_no_frame) {
    tester *self = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    gbt_hub *other;
    gbt_port *near, *far;
    gbt_subscriber *subscriber;
    OK(gbt_hub_create(NULL, &other));
    OK(gbt_vulkan_attach(
        other, GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .device_name = STAGED_DEVICE), &far));
    OK(gbt_vulkan_attach(
        other,
        GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .device_name = port_info(self->port).device.name),
        &near));
    OK(gbt_subscriber_create(other, GBT_DESC(gbt_subscriber_desc, .name = CHANNEL), &subscriber));
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    gbt_frame frame = send_frame(publisher, self, 1, 0);
    REFUSED(gbt_subscriber_begin_read(subscriber, far, PATIENCE_MS, &frame), DEVICE_MISMATCH, STAGED_DEVICE);
    OK(gbt_subscriber_begin_read(subscriber, near, PATIENCE_MS, &frame));
    assert_int_equal(frame.number, 0);
    REFUSED(gbt_publisher_begin_write(publisher, near, 0, &frame), BAD_ARGUMENT, "another hub's");
    OK(gbt_hub_destroy(other));
}

CASE(a_frame_that_a_port_cannot_view_goes_with_its_publisher) {
    tester *self = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    gbt_frame frame = send_frame(publisher, self, 1, 0);
    gbt_port *far;
    OK(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .device_name = STAGED_DEVICE),
                         &far));
    OK(gbt_publisher_destroy(publisher));
    REFUSED(gbt_subscriber_begin_read(subscriber, far, PATIENCE_MS, &frame), DEVICE_MISMATCH, STAGED_DEVICE);
    REFUSED(gbt_subscriber_begin_read(subscriber, far, PATIENCE_MS, &frame), CLOSED, "closed the channel");
}

CASE(a_publisher_on_a_device_that_is_not_here_is_a_mismatch) {
    gbt_hub *other;
    gbt_port *far;
    gbt_publisher *publisher;
    OK(gbt_hub_create(NULL, &other));
    OK(gbt_vulkan_attach(
        other, GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .device_name = STAGED_DEVICE), &far));
    OK(gbt_publisher_create(other,
                            GBT_DESC(gbt_publisher_desc, .name = CHANNEL, GBT_RING_LATEST_FRAME,
                                     .buffer = GBT_DESC(gbt_buffer_desc, .size = 64)),
                            &publisher));
    gbt_frame frame = new_frame();
    OK(gbt_publisher_begin_write(publisher, far, 0, &frame));
    OK(gbt_publisher_end_write(publisher, &frame));
    REFUSED(gbt_subscriber_begin_read(subscribe(), need(GBT_API_VULKAN)->port, PATIENCE_MS, &frame),
            DEVICE_MISMATCH, "channel 'test'");
    gbt_publisher_await_subscribers(publisher, 2, 50);
    assert_int_equal(publisher_info(publisher).subscribers_lost, 0);
    OK(gbt_hub_destroy(other));
}

CASE(misuse_is_refused_and_changes_nothing) {
    tester *self = need(GBT_API_VULKAN);
    gbt_publisher *publisher;
    const gbt_buffer_desc *buffer = GBT_DESC(gbt_buffer_desc, .size = 64);
#define CREATE(...) \
    gbt_publisher_create(hub, GBT_DESC(gbt_publisher_desc, .name = CHANNEL, __VA_ARGS__), &publisher)
    REFUSED(CREATE(0), BAD_ARGUMENT, "either a buffer's");
    REFUSED(CREATE(2, 0, buffer), BAD_ARGUMENT, "policy 2");
    REFUSED(CREATE(GBT_RING_EVERY_FRAME, 33, buffer), BAD_ARGUMENT, "at most 32");
    REFUSED(CREATE(GBT_RING_LATEST_FRAME, 3, buffer), BAD_ARGUMENT, "leave slot_count 0");
    REFUSED(CREATE(.buffer = buffer, .flags = 2), BAD_ARGUMENT, "flags");
    assert_null(publisher);
    publisher = publish(GBT_RING_EVERY_FRAME, 0);
    gbt_subscriber *subscriber = subscribe_to(publisher);
    gbt_frame frame = new_frame();
    REFUSED(gbt_publisher_await_subscribers(publisher, 2, 10), TIMEOUT, "only 1 of 2");
    REFUSED(gbt_publisher_await_subscribers(publisher, 16, 0), BAD_ARGUMENT, "at most 15");
    REFUSED(gbt_publisher_end_write(publisher, &frame), NOT_ACQUIRED, "no write is begun");
    REFUSED(gbt_publisher_cancel_write(publisher), NOT_ACQUIRED, "no write is begun");
    REFUSED(gbt_publisher_begin_write(publisher, NULL, 0, &frame), BAD_ARGUMENT, "port is NULL");
    REFUSED(gbt_publisher_begin_write(publisher, self->port, 0, &(gbt_frame){0}), BAD_ARGUMENT,
            "struct_size");
    OK(gbt_publisher_begin_write(publisher, self->port, 0, &frame));
    OK(gbt_publisher_cancel_write(publisher));
    OK(gbt_publisher_begin_write(publisher, self->port, 0, &frame));
    REFUSED(gbt_publisher_begin_write(publisher, self->port, 0, &frame), ALREADY_ACQUIRED, "begun already");
    REFUSED(gbt_publisher_destroy(publisher), BUSY, "a write is begun");
    frame.size++;
    REFUSED(gbt_publisher_end_write(publisher, &frame), BAD_ARGUMENT, "and its slot");
    frame.size--;
    finish_frame(publisher, self, &frame, 5, 0);

    REFUSED(gbt_subscriber_end_read(subscriber), NOT_ACQUIRED, "no read is begun");
    REFUSED(gbt_subscriber_confirm(subscriber, 0, 0), BAD_ARGUMENT, "has not given");
    OK(gbt_subscriber_begin_read(subscriber, self->port, PATIENCE_MS, &frame));
    assert_int_equal(frame.number, 0);
    REFUSED(gbt_subscriber_begin_read(subscriber, self->port, 0, &frame), ALREADY_ACQUIRED, "begun already");
    REFUSED(gbt_subscriber_destroy(subscriber), BUSY, "a read is begun");
    OK(gbt_release(self->port, &frame.resource, 1));
    REFUSED(gbt_acquire(self->port, &frame.resource, 1, GBT_WRITE), CONFLICT, "only its publisher writes");
    REFUSED(gbt_host_write(need(GBT_API_HOST)->port, frame.resource, 0, "x", 1), CONFLICT,
            "only its publisher");
    expect_pattern(self, frame.resource, 5);
    OK(gbt_subscriber_end_read(subscriber));
    OK(gbt_publisher_destroy(NULL));
    OK(gbt_subscriber_destroy(NULL));
}

static gbt_status publish_as(const char *name, gbt_publisher **publisher) {
    return gbt_publisher_create(
        hub,
        GBT_DESC(gbt_publisher_desc, .name = name, GBT_RING_LATEST_FRAME, .texture = TEXTURE(R8_UNORM, 5, 3)),
        publisher);
}

CASE(names_stay_in_the_folder_and_are_plain_text) {
    char longest[GBT_CHANNEL_NAME_SIZE + 1] = "";
    memset(longest, 'x', GBT_CHANNEL_NAME_SIZE);
    const char *const bad[] = {
        NULL,      "",         "..",   "../up",    "/tmp/x",       ".hidden",       "a\n",
        "\033[2J", "\xC2\x9B", "\xFF", "\xC0\xAF", "\xED\xA0\x80", "a\xE2\x80\x8F", longest};
    gbt_publisher *publisher;
    gbt_subscriber *subscriber;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        REFUSED(publish_as(bad[i], &publisher), BAD_ARGUMENT, "the channel's name");
        REFUSED(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, .name = bad[i]), &subscriber),
                BAD_ARGUMENT, "the channel's name");
    }
    longest[GBT_CHANNEL_NAME_SIZE - 1] = '\0';
    const char *const good[] = {"%s %n", "Cam 1", "cam 1", longest, "\xE7\x94\xBB\xF0\x9F\x8E\xA5"};
    for (size_t i = COUNT_OF(good); i--;)
        OK(publish_as(good[i], &publisher));
    REFUSED(publish_as("Cam 1", &publisher), CONFLICT, "publishes it already");
    fclose(fopen(channel_path("notes"), "w"));
    REFUSED(publish_as("notes", &publisher), CONFLICT, "no socket");

    gbt_channel_info found[8];
    uint32_t count;
    OK(gbt_channel_list(found, 2, &count));
    assert_int_equal(count, COUNT_OF(good));
    OK(gbt_channel_list(found, COUNT_OF(found), &count));
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        const gbt_channel_info *each = &found[i];
        assert_string_equal(each->name, good[i]);
        assert_true(each->status == GBT_OK && each->process == (uint32_t)getpid() && *each->device);
        assert_true(each->policy == GBT_RING_LATEST_FRAME && each->format == GBT_FORMAT_R8_UNORM);
        assert_true(each->kind == GBT_KIND_TEXTURE && each->width == 5 && each->height == 3);
    }
}

CASE(a_folder_that_others_can_reach_is_refused) {
    gbt_publisher *publisher;
    uint32_t count;
    char folder[400];
    snprintf(folder, sizeof folder, "%s/gpubaton", getenv("XDG_RUNTIME_DIR"));
    assert_int_equal(symlink("/tmp", folder), 0);
    REFUSED(publish_as("a", &publisher), UNSUPPORTED, "may not be a link");
    assert_true(unlink(folder) == 0 && mkdir(folder, 0700) == 0 && chmod(folder, 0750) == 0);
    REFUSED(publish_as("a", &publisher), UNSUPPORTED, "not this user's alone");
    REFUSED(gbt_channel_list(NULL, 0, &count), UNSUPPORTED, "mode 700");
    assert_int_equal(hub_counters(hub).resources, 0);
}

static gbt_status pass_one_frame(gbt_port *port, gbt_publisher **publisher, gbt_subscriber **subscriber) {
    gbt_frame frame = new_frame();
    TRY(publish_as(CHANNEL, publisher));
    TRY(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, .name = CHANNEL), subscriber));
    for (int i = 0; i < 2; i++) {
        TRY(gbt_publisher_begin_write(*publisher, port, 0, &frame));
        TRY(gbt_publisher_end_write(*publisher, &frame));
    }
    TRY(gbt_subscriber_begin_read(*subscriber, port, PATIENCE_MS, &frame));
    return gbt_subscriber_end_read(*subscriber);
}

CASE(each_failed_allocation_is_an_error_and_leaks_nothing) {
    gbt_port *port = need(GBT_API_VULKAN)->port;
    unsigned long failures = 0;
    for (unsigned long skipped = 1, has_failed = true; has_failed; skipped++) {
        gbt_publisher *publisher = NULL;
        gbt_subscriber *subscriber = NULL;
        failing_allocation = allocations + skipped;
        gbt_status status = pass_one_frame(port, &publisher, &subscriber);
        has_failed = allocations >= failing_allocation;
        failing_allocation = 0;
        failures += status != GBT_OK;
        if (status == GBT_ERROR_BUSY) /* this thread happened to greet the subscriber */
            assert_true(strstr(gbt_last_error()->message, "its log says why") && times_logged("memory"));
        else if (status != GBT_OK)
            REFUSED(status, OUT_OF_MEMORY, "memory");
        if (status != GBT_OK && subscriber) { /* whichever was begun */
            gbt_publisher_cancel_write(publisher);
            gbt_subscriber_end_read(subscriber);
        }
        OK(gbt_subscriber_destroy(subscriber));
        OK(gbt_publisher_destroy(publisher));
        assert_int_equal(hub_counters(hub).resources, 0);
    }
    assert_true(failures > 5);
}

CASE(observers_leave_room_for_other_subscribers) {
    tester *self = need(GBT_API_HOST);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    for (int i = 0; i < 8; i++)
        subscribe_with(GBT_CHANNEL_OBSERVE, publisher);
    gbt_subscriber *late = subscribe_with(GBT_CHANNEL_OBSERVE, NULL);
    gbt_frame frame = new_frame();
    REFUSED(gbt_subscriber_begin_read(late, self->port, PATIENCE_MS, &frame), BUSY, "up to 8 may observe");
    gbt_subscriber *recorder = subscribe_to(publisher);
    send_frame(publisher, self, 1, 0);
    expect_frame(recorder, self, 1);
}

CASE(an_observer_keeps_its_frame_whole_and_holds_up_nobody) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN), *watcher = need(GBT_API_VULKAN);
    for (uint32_t slots = 1; slots <= 3; slots += 2) {
        gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, slots);
        gbt_subscriber *subscriber = subscribe_to(publisher);
        send_frame(publisher, writer, 1, 0);
        expect_frame(subscriber, reader, 1);
        gbt_subscriber *observer = subscribe_with(GBT_CHANNEL_OBSERVE, publisher);
        gbt_frame held = new_frame();
        OK(gbt_subscriber_begin_read(observer, watcher->port, PATIENCE_MS, &held));
        for (uint32_t seed = 2; seed <= 20; seed++) {
            assert_int_equal(send_frame(publisher, writer, seed, 0).slot, (seed - 1) % slots);
            assert_int_equal(expect_frame(subscriber, reader, seed).slot, (seed - 1) % slots);
        }
        assert_in_range(publisher_info(publisher).slot_count, slots + 1, slots + 2);
        look_at(watcher, &held);
        OK(gbt_subscriber_end_read(observer));
        assert_int_equal(seed_of(&held), 1);
        expect_seen(watcher, &held);
        while (seed_of(&held) != 20) {
            OK(gbt_subscriber_begin_read(observer, watcher->port, PATIENCE_MS, &held));
            look_at(watcher, &held);
            OK(gbt_subscriber_end_read(observer));
            expect_seen(watcher, &held);
        }
        OK(gbt_subscriber_destroy(observer));
        OK(gbt_subscriber_destroy(subscriber));
        OK(gbt_publisher_destroy(publisher));
    }
}

CASE(an_unpaced_publisher_of_the_latest_frame_stays_four_ahead) {
    tester *writer = need(compute_api());
    gbt_publisher *publisher = publish(GBT_RING_LATEST_FRAME, 0);
    tester_stall(writer, 0);
    for (uint32_t seed = 1; seed <= 45; seed++)
        send_frame(publisher, writer, seed, 0.033);
    double start = seconds_now();
    expect_frame(subscribe(), need(GBT_API_HOST), 45);
    assert_true(seconds_now() - start < 15 * 0.033);
}

CASE(the_next_publisher_finds_a_subscriber_that_has_not_heard_of_the_end) {
    tester *both = need(compute_api());
    gbt_subscriber *subscriber = subscribe();
    for (uint32_t seed = 1; seed <= 2; seed++) {
        gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
        OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
        send_frame(publisher, both, seed, 0);
        if (seed == 2)
            OK(gbt_publisher_mark_failed(publisher));
        OK(gbt_publisher_destroy(publisher));
    }
    gbt_frame frame = new_frame();
    expect_frame(subscriber, both, 1);
    REFUSED(gbt_subscriber_begin_read(subscriber, both->port, PATIENCE_MS, &frame), CLOSED, "has closed");
    expect_frame(subscriber, both, 2);
    REFUSED(gbt_subscriber_begin_read(subscriber, both->port, PATIENCE_MS, &frame), PEER_LOST, "has failed");
}

GROUP(channel, BOTH_WAYS(the_next_publisher_finds_a_subscriber_that_has_not_heard_of_the_end),
      BOTH_WAYS(an_observer_keeps_its_frame_whole_and_holds_up_nobody),
      CHANNEL_TEST(an_unpaced_publisher_of_the_latest_frame_stays_four_ahead),
      BOTH_WAYS(every_port_reads_what_every_port_writes), BOTH_WAYS(frames_come_in_order_with_their_data),
      BOTH_WAYS(one_slot_is_ordered_both_ways), BOTH_WAYS(other_ports_may_use_a_frame_between_begin_and_end),
      BOTH_WAYS(a_port_may_be_detached_before_the_end),
      BOTH_WAYS(the_slowest_subscriber_sets_the_pace_until_it_leaves),
      BOTH_WAYS(the_latest_frame_leaves_a_held_one_alone),
      BOTH_WAYS(a_resize_reaches_the_subscriber_in_order_and_frees_the_old),
      BOTH_WAYS(an_end_is_told_once_and_the_next_publisher_is_found),
      BOTH_WAYS(the_last_of_a_burst_arrives_before_the_end), BOTH_WAYS(channels_go_with_their_hub),
      CHANNEL_TEST(a_full_channel_refuses_and_takes_the_next_later),
      CHANNEL_TEST(observers_leave_room_for_other_subscribers),
      BOTH_WAYS(a_port_on_another_device_gets_a_mismatch_and_loses_no_frame),
      CHANNEL_TEST(a_frame_that_a_port_cannot_view_goes_with_its_publisher),
      BOTH_WAYS(a_publisher_on_a_device_that_is_not_here_is_a_mismatch),
      CHANNEL_TEST(misuse_is_refused_and_changes_nothing),
      CHANNEL_TEST(names_stay_in_the_folder_and_are_plain_text),
      CHANNEL_TEST(a_folder_that_others_can_reach_is_refused),
      CHANNEL_TEST(each_failed_allocation_is_an_error_and_leaks_nothing))
