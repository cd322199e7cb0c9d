/* The other end of a channel is killed at a random moment, over 200 times in all, or is stopped. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/processes/channels.h"

enum {
    KILLS = 25,  /* of each end, with each policy, each way */
    STARTING = 2 /* peers that get ready meanwhile */
};

static double random_life(uint32_t round) {
    return pattern_word(round, 9) % 30000 * 1e-6;
}

/* On a GPU, CUDA and Vulkan take turns at both ends. */
static gbt_api api_of(uint32_t round) {
    return round % 2 ? graphics_api() : compute_api();
}

/* What must not grow from one peer to the next. */
typedef struct holdings {
    int files;
    uint64_t resources;
} holdings;

static void expect_no_growth(holdings *first, uint32_t round) {
    gbt_resource_destroy(hub, new_buffer(4, "frees what is retired"));
    holdings now = {open_files(), hub_counters(hub).resources + hub_counters(hub).retired};
    if (round < 4)
        *first = now;
    else if (now.files > first->files + 16 || now.resources > 8)
        fail_msg("after %u peers there are %d files, not %d, and %llu resources", round, now.files,
                 first->files, (unsigned long long)now.resources);
}

/* Reads until the peer is lost, and kills it on the way. Gives the seed of the last whole frame. */
static uint32_t read_through_a_kill(gbt_subscriber *subscriber, tester *reader, const channel_peer *other,
                                    double life) {
    gbt_frame frame = new_frame();
    uint32_t last_whole = 0;
    uint64_t invalid = subscriber_info(subscriber).invalid;
    double born = 0, killed = 0;
    gbt_status status;
    while ((status = gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame)) == GBT_OK) {
        look_at(reader, &frame);
        OK(gbt_subscriber_end_read(subscriber));
        if (born > 0 && killed == 0 && seconds_now() - born > life) {
            killed = seconds_now();
            kill_peer(other);
        }
        reader->ops->finish(reader); /* nothing on this thread lets the queue through */
        if (gbt_subscriber_confirm(subscriber, frame.number, PATIENCE_MS) == GBT_OK) {
            expect_seen(reader, &frame);
            last_whole = seed_of(&frame);
            born = born > 0 ? born : seconds_now();
        } else {
            REFUSED(last_status(), PEER_LOST, "is invalid");
            invalid++;
        }
    }
    REFUSED(status, PEER_LOST, "peer lost");
    assert_true(killed > 0 && seconds_now() - killed < 1);
    assert_int_equal(subscriber_info(subscriber).invalid, invalid);
    return last_whole;
}

static void kill_publishers(gbt_ring_policy policy) {
    tester *readers[] = {need(graphics_api()), need(compute_api())};
    gbt_subscriber *subscriber = subscribe();
    channel_peer peers[KILLS];
    holdings first = {0};
    for (uint32_t round = 0, started = 0; round < KILLS; round++) {
        for (; started < KILLS && started < round + STARTING; started++)
            peers[started] = start_publishing(api_of(started), policy);
        let_go(&peers[round]); /* it finds the last one's socket */
        tester *reader = readers[round / 2 % 2];
        uint32_t last_whole = read_through_a_kill(subscriber, reader, &peers[round], random_life(round));
        assert_int_equal(expect_repeat(subscriber, reader), last_whole);
        expect_no_growth(&first, round);
    }
    printf("%llu frames were invalid\n", (unsigned long long)subscriber_info(subscriber).invalid);
}

static void write_through_a_kill(gbt_publisher *publisher, tester *writer, const channel_peer *other,
                                 double life, bool is_latest) {
    gbt_frame frame = new_frame();
    uint64_t lost = publisher_info(publisher).subscribers_lost;
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    for (int i = 0; i < 6; i++) /* for every frame, it has read some once these are sent */
        send_frame(publisher, writer, (uint32_t)publisher_info(publisher).written, 0);
    for (double born = seconds_now(); seconds_now() - born < life; pause_briefly())
        send_frame(publisher, writer, (uint32_t)publisher_info(publisher).written, 0);
    double killed = seconds_now();
    kill_peer(other);
    gbt_status status = GBT_OK;
    while (status == GBT_OK && !(is_latest && publisher_info(publisher).subscribers_lost > lost)) {
        assert_true(seconds_now() - killed < 1);
        status = gbt_publisher_begin_write(publisher, writer->port, is_latest ? 0 : PATIENCE_MS, &frame);
        if (status == GBT_OK)
            finish_frame(publisher, writer, &frame, (uint32_t)frame.number, 0);
        writer->ops->finish(writer);
    }
    check_status(status, is_latest ? GBT_OK : GBT_ERROR_PEER_LOST, "peer lost", __FILE__, __LINE__);
    assert_true(seconds_now() - killed < 1);
    assert_int_equal(publisher_info(publisher).subscribers_lost, lost + 1);
}

static void kill_subscribers(gbt_ring_policy policy) {
    tester *writers[] = {need(graphics_api()), need(compute_api())};
    gbt_publisher *publisher = publish(policy, 0);
    channel_peer peers[KILLS];
    holdings first = {0};
    for (uint32_t round = 0, started = 0; round < KILLS; round++) {
        for (; started < KILLS && started < round + STARTING; started++)
            peers[started] = start_reading(api_of(started));
        let_go(&peers[round]);
        tester *writer = writers[round / 2 % 2];
        write_through_a_kill(publisher, writer, &peers[round], random_life(round),
                             policy == GBT_RING_LATEST_FRAME);
        for (uint32_t seed = 0; seed < 3; seed++)
            send_frame(publisher, writer, seed, 0);
        writer->ops->finish(writer);
        expect_no_growth(&first, round);
    }
    assert_int_equal(times_logged("peer lost"), KILLS);
}

CASE(publishers_of_every_frame_are_killed) {
    kill_publishers(GBT_RING_EVERY_FRAME);
}

CASE(publishers_of_the_latest_frame_are_killed) {
    kill_publishers(GBT_RING_LATEST_FRAME);
}

CASE(subscribers_of_every_frame_are_killed) {
    kill_subscribers(GBT_RING_EVERY_FRAME);
}

CASE(subscribers_of_the_latest_frame_are_killed) {
    kill_subscribers(GBT_RING_LATEST_FRAME);
}

/* The tester's queue waits for a signal that does not come in time. Gives the seconds from the kill until it
 * has drained. */
static double kill_and_drain(tester *waiter, const channel_peer *other) {
    double killed = seconds_now();
    assert_int_equal(kill(other->process, SIGKILL), 0);
    waiter->ops->finish(waiter);
    double drained = seconds_now() - killed;
    kill_peer(other);
    print_message("%s drained after %.2f s, and the peer had ended after %.2f s\n", gbt_api_name(waiter->api),
                  drained, seconds_now() - killed);
    return drained;
}

/* Gives whether the second frame is invalid. */
static bool kill_in_a_write(gbt_subscriber *subscriber, gbt_api peers, tester *reader, double *drained) {
    channel_peer other = start_stuck(peers, true);
    gbt_frame frame = new_frame();
    let_go(&other);
    expect_frame(subscriber, reader, 1);
    OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
    look_at(reader, &frame);
    OK(gbt_subscriber_end_read(subscriber));
    *drained = kill_and_drain(reader, &other);
    gbt_status written = gbt_subscriber_confirm(subscriber, frame.number, PATIENCE_MS);
    if (written == GBT_OK)
        expect_seen(reader, &frame);
    else
        REFUSED(written, PEER_LOST, "is invalid");
    REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame), PEER_LOST, "peer lost");
    return written != GBT_OK;
}

CASE(a_frame_whose_publisher_is_killed_in_its_write_is_never_given) {
    gbt_subscriber *subscriber = subscribe();
    tester *reader = need(compute_api());
    channel_peer other = start_stuck(compute_api(), true);
    gbt_frame frame = new_frame();
    let_go(&other);
    expect_frame(subscriber, reader, 1);
    await_stuck(&other);
    REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, 100, &frame), TIMEOUT, "no frame came");
    kill_peer(&other);
    REFUSED(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame), PEER_LOST, "peer lost");
    assert_int_equal(subscriber_info(subscriber).invalid, 0);
}

CASE(a_publisher_is_killed_in_a_write_that_is_awaited) {
    gbt_subscriber *subscriber = subscribe_with(GBT_CHANNEL_EARLY_FRAMES, NULL);
    tester *readers[] = {need(graphics_api()), need(compute_api())};
    double drained;
    for (size_t i = 0; i < (has_cuda() ? 2 : 1); i++) {
        assert_true(kill_in_a_write(subscriber, compute_api(), readers[i], &drained));
        assert_true(drained < 1);
        assert_int_equal(expect_repeat(subscriber, readers[i]), 1);
    }
    if (!has_cuda() || is_cuda_alone)
        return;
    /* NVIDIA's driver keeps this one until its shader has ended, which must hold up nobody. */
    kill_in_a_write(subscriber, GBT_API_VULKAN, readers[1], &drained);
    assert_true(drained < 1);
}

CASE(a_subscriber_is_killed_in_a_read_that_is_awaited) {
    tester *writers[] = {need(graphics_api()), need(compute_api())};
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    for (size_t i = 0; i < (has_cuda() ? 2 : 1); i++) {
        channel_peer other = start_stuck(compute_api(), false);
        let_go(&other);
        OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
        send_frame(publisher, writers[i], 1, 0);
        await_stuck(&other);
        send_frame(publisher, writers[i], 2, 0);
        assert_true(kill_and_drain(writers[i], &other) < 1);
        REFUSED(gbt_publisher_begin_write(publisher, writers[i]->port, PATIENCE_MS,
                                          &(gbt_frame){sizeof(gbt_frame)}),
                PEER_LOST, "peer lost");
    }
}

/* Each exits if an import fails. */
CASE(subscribers_import_one_slot_at_the_same_moment) {
    tester *writer = need(GBT_API_HOST);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    channel_peer peers[3];
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        peers[i] = start_reading(GBT_API_HOST);
        let_go(&peers[i]);
    }
    OK(gbt_publisher_await_subscribers(publisher, COUNT_OF(peers), PATIENCE_MS));
    for (uint32_t seed = 0; seed < 1500; seed++) {
        OK(gbt_publisher_resize(publisher, GBT_DESC(gbt_buffer_desc, .size = 64), NULL));
        send_frame(publisher, writer, seed, 0);
    }
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        kill_peer(&peers[i]);
}

static void stop_peer(const channel_peer *other) {
    int status;
    assert_int_equal(kill(other->process, SIGSTOP), 0);
    assert_int_equal(waitpid(other->process, &status, WUNTRACED), other->process);
    assert_true(WIFSTOPPED(status));
}

/* It exits if the frame that it was stopped in has changed. */
CASE(a_stopped_subscriber_holds_up_no_latest_frame) {
    tester *writer = need(compute_api()), *reader = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_LATEST_FRAME, 0);
    channel_peer other = start_reading(GBT_API_VULKAN);
    let_go(&other);
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    gbt_subscriber *subscriber = subscribe_to(publisher);
    for (uint32_t seed = 1; seed <= 600; seed++) {
        if (seed % 60 == 40)
            stop_peer(&other);
        if (seed % 60 == 0)
            assert_int_equal(kill(other.process, SIGCONT), 0);
        gbt_frame frame = new_frame();
        OK(gbt_publisher_begin_write(publisher, writer->port, 0, &frame));
        finish_frame(publisher, writer, &frame, seed, 0);
        expect_frame(subscriber, reader, seed);
    }
    assert_in_range(publisher_info(publisher).slot_count, 2, 10);
    assert_int_equal(publisher_info(publisher).subscribers_lost, 0);
    stop_peer(&other);
    OK(gbt_publisher_destroy(publisher));
    kill_peer(&other);
}

CASE(a_stopped_publisher_keeps_its_name_and_holds_up_no_latest_frame) {
    tester *reader = need(GBT_API_VULKAN);
    gbt_subscriber *subscriber = subscribe();
    channel_peer other = start_publishing(compute_api(), GBT_RING_LATEST_FRAME);
    let_go(&other);
    gbt_frame frame = new_frame();
    for (int round = 0; round < 10; round++) {
        assert_int_equal(kill(other.process, SIGCONT), 0);
        OK(gbt_subscriber_await_frame(subscriber, PATIENCE_MS));
        stop_peer(&other);
        while (gbt_subscriber_begin_read(subscriber, reader->port, 20, &frame) == GBT_OK) {
            look_at(reader, &frame);
            OK(gbt_subscriber_end_read(subscriber));
            expect_seen(reader, &frame);
        }
        REFUSED(last_status(), TIMEOUT, "no frame came");
        assert_true(expect_repeat(subscriber, reader) >= seed_of(&frame));
    }
    gbt_channel_info info;
    uint32_t count;
    OK(gbt_channel_list(&info, 1, &count));
    assert_true(count == 1 && info.status == GBT_ERROR_TIMEOUT && info.process == (uint32_t)other.process);
    gbt_publisher *publisher;
    REFUSED(gbt_publisher_create(
                hub,
                GBT_DESC(gbt_publisher_desc, .name = CHANNEL, .buffer = GBT_DESC(gbt_buffer_desc, .size = 4)),
                &publisher),
            CONFLICT, "publishes it already");
    OK(gbt_subscriber_destroy(subscriber));
    kill_peer(&other);
    OK(gbt_channel_list(&info, 1, &count));
    assert_int_equal(count, 0);
    publish(GBT_RING_EVERY_FRAME, 0);
}

GROUP(channel_kills, CUDA_ALONE_TEST(a_frame_whose_publisher_is_killed_in_its_write_is_never_given),
      CUDA_ALONE_TEST(a_publisher_is_killed_in_a_write_that_is_awaited),
      CUDA_ALONE_TEST(a_subscriber_is_killed_in_a_read_that_is_awaited),
      CUDA_ALONE_TEST(publishers_of_every_frame_are_killed),
      SEMAPHORE_TEST(a_frame_whose_publisher_is_killed_in_its_write_is_never_given),
      CHANNEL_TEST(subscribers_import_one_slot_at_the_same_moment),
      SEMAPHORE_TEST(a_publisher_is_killed_in_a_write_that_is_awaited),
      SEMAPHORE_TEST(a_subscriber_is_killed_in_a_read_that_is_awaited),
      BOTH_WAYS(publishers_of_every_frame_are_killed), BOTH_WAYS(publishers_of_the_latest_frame_are_killed),
      BOTH_WAYS(subscribers_of_every_frame_are_killed), BOTH_WAYS(subscribers_of_the_latest_frame_are_killed),
      BOTH_WAYS(a_stopped_subscriber_holds_up_no_latest_frame),
      BOTH_WAYS(a_stopped_publisher_keeps_its_name_and_holds_up_no_latest_frame))
