/* The test plays one end of a channel by hand, and does so wrongly, or dies at the worst moment. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "channel/folder.h"
#include "channel/protocol.h"
#include "tests/fixtures/taps.h"
#include "tests/processes/channels.h"

#define HELLO GBTI_MESSAGE(GBTI_SUBSCRIBE, .hello = {GBTI_PROTOCOL_VERSION, GBTI_PROTOCOL_VERSION})
#define WELCOME(slots) \
    GBTI_MESSAGE(GBTI_WELCOME, .welcome = {GBTI_PROTOCOL_VERSION, GBT_RING_EVERY_FRAME, slots})
#define FRAME(...) GBTI_MESSAGE(GBTI_FRAME, .frame = {__VA_ARGS__})
#define RELEASE(...) GBTI_MESSAGE(GBTI_RELEASE, .release = {__VA_ARGS__})

static void say(int socket, const gbti_message *message) {
    assert_int_equal(gbti_message_send(socket, message, NULL), 0);
}

static gbt_status hear(int socket, gbti_message *message, gbti_handle_set *handles) {
    gbti_watch_await(&(gbti_watch){PATIENCE_MS, 1, {socket}}, GBTI_NO_SOCKET);
    return gbti_message_receive(socket, message, handles);
}

static gbti_message expect_message(int socket, uint32_t type) {
    gbti_message message;
    gbti_handle_set handles;
    OK(hear(socket, &message, &handles));
    gbti_handle_set_close(&handles);
    assert_int_equal(message.type, type);
    return message;
}

static void expect_hang_up(int *socket) {
    REFUSED(hear(*socket, &(gbti_message){0}, &(gbti_handle_set){0}), PEER_LOST, "");
    gbti_socket_close(socket);
}

/* ---- As a subscriber ---- */

static int visit(void) {
    gbti_folder folder = {0};
    int socket;
    OK(gbti_folder_open(&folder));
    OK(gbti_folder_connect(&folder, CHANNEL, &socket, &(uint32_t){0}));
    gbti_folder_close(&folder);
    return socket;
}

static int join(void) {
    int socket = visit();
    say(socket, HELLO);
    expect_message(socket, GBTI_WELCOME);
    return socket;
}

CASE(neither_end_speaks_to_another_user) {
    need(GBT_API_HOST);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    client_is_a_stranger = true;
    int socket = visit();
    gbti_message_send(socket, HELLO, NULL); /* it may have hung up already */
    expect_hang_up(&socket);
    client_is_a_stranger = false;

    publisher_is_a_stranger = true;
    gbt_subscriber *subscriber = subscribe();
    REFUSED(gbt_subscriber_await_frame(subscriber, 300), TIMEOUT, "Permission denied");
    assert_int_equal(publisher_info(publisher).subscriber_count, 0);
    publisher_is_a_stranger = false;
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
}

CASE(a_publisher_outlives_bad_connections) {
    tester *self = need(GBT_API_HOST);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    int files = open_files(), socket, silent[20];
    const gbti_hello others[] = {{1, 1}, {2, 2}, {4, 7}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        socket = visit();
        say(socket, GBTI_MESSAGE(GBTI_SUBSCRIBE, .hello = others[i]));
        gbti_refusal refusal = expect_message(socket, GBTI_REFUSAL).refusal;
        assert_true(refusal.reason == GBTI_REFUSED_VERSION && refusal.oldest == 3 && refusal.newest == 3);
        expect_hang_up(&socket);
    }
    static const char noise[5000] = "GET / HTTP/1.1";
    const size_t sizes[] = {1, 16, sizeof noise};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        socket = visit();
        assert_int_equal(gbti_socket_send(socket, noise, sizes[i], &(gbti_handle_set){4, {2, 2, 2, 2}}), 0);
        expect_hang_up(&socket);
    }
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        silent[i] = visit();
    gbt_subscriber *subscriber = subscribe_to(publisher);
    send_frame(publisher, self, 1, 0);
    OK(gbt_subscriber_destroy(subscriber));
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        expect_hang_up(&silent[i]);
    assert_int_equal(publisher_info(publisher).subscribers_lost, 0);
    assert_in_range(open_files(), files, files + 4); /* what an import keeps for the device */
}

CASE(a_subscriber_that_breaks_the_protocol_is_lost_and_keeps_its_slot) {
    const struct {
        const gbti_message *message;
        const char *words;
    } cases[] = {{RELEASE(63), "slot 63, which it does not have"},
                 {RELEASE(64), "RELEASE has a field"},
                 {RELEASE(0, 0, UINT64_MAX), "out of range"},
                 {HELLO, "SUBSCRIBE out of place"}};
    tester *self = need(GBT_API_VULKAN);
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int socket = join();
        gbt_frame frame = send_frame(publisher, self, 1, 0);
        gbt_resource held = frame.resource;
        expect_message(socket, GBTI_SLOT);
        expect_message(socket, GBTI_FRAME);
        say(socket, cases[i].message);
        expect_hang_up(&socket);
        REFUSED(gbt_publisher_begin_write(publisher, self->port, PATIENCE_MS, &frame), PEER_LOST,
                "peer lost");
        assert_true(times_logged(cases[i].words));
        assert_int_not_equal(send_frame(publisher, self, 2, 0).resource, held);
    }
}

CASE(a_queue_that_waits_for_a_dead_reader_drains) {
    tester *writer = need(compute_api());
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 1);
    int socket = join();
    send_frame(publisher, writer, 0, 0);
    expect_message(socket, GBTI_SLOT);
    for (uint64_t value = 1; value <= 3; value++) { /* none of which it signals */
        assert_int_equal(expect_message(socket, GBTI_FRAME).frame.value, value);
        say(socket, RELEASE(0, 0, value));
        send_frame(publisher, writer, 0, 0);
    }
    double start = seconds_now();
    gbti_socket_close(&socket);
    writer->ops->finish(writer);
    assert_in_range((seconds_now() - start) * 1000, 200, 1000);
    REFUSED(gbt_publisher_begin_write(publisher, writer->port, PATIENCE_MS, &(gbt_frame){sizeof(gbt_frame)}),
            PEER_LOST, "peer lost");
}

CASE(an_observer_that_stops_and_dies_fails_no_write) {
    tester *writer = need(compute_api());
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    int socket = visit();
    say(socket, GBTI_MESSAGE(GBTI_SUBSCRIBE, .hello = {GBTI_PROTOCOL_VERSION, GBTI_PROTOCOL_VERSION, true}));
    assert_int_equal(expect_message(socket, GBTI_WELCOME).welcome.policy, GBT_RING_LATEST_FRAME);
    for (uint32_t seed = 1; seed <= 30; seed++) {
        uint64_t waits = hub_counters(hub).host_waits;
        uint32_t slots = publisher_info(publisher).slot_count;
        send_frame(publisher, writer, seed, 0);
        if (seed > 3 && publisher_info(publisher).slot_count == slots) /* A new slot is cleared first. */
            assert_int_equal(hub_counters(hub).host_waits, waits);
    }
    assert_in_range(publisher_info(publisher).slot_count, 3, 5);
    gbti_socket_close(&socket);
    while (!publisher_info(publisher).subscribers_lost)
        send_frame(publisher, writer, 1, 0);
    send_frame(publisher, writer, 1, 0);
    assert_int_equal(times_logged("peer lost"), 0);
}

/* A child that kept its parent's sockets would hide the parent's death. */
CASE(a_forked_child_has_no_socket) {
    gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
    subscribe_to(publisher);
    int socket = join();
    pid_t child = fork();
    if (!child)
        _exit(fcntl(socket, F_GETFD) < 0 && errno == EBADF ? 0 : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(publisher_info(publisher).subscriber_count, 2);
    gbti_socket_close(&socket);
}

/* ---- As a publisher ---- */

/* From a subscriber that has read nothing, and so is no loss. */
static void expect_goodbye(int *socket) {
    expect_message(*socket, GBTI_GOODBYE);
    expect_hang_up(socket);
}

static int accept_subscriber(void) {
    gbti_listener listener;
    int socket;
    OK(gbti_listener_open(&listener, CHANNEL));
    gbti_watch_await(&(gbti_watch){PATIENCE_MS, 1, {listener.socket}}, GBTI_NO_SOCKET);
    assert_int_equal(gbti_socket_accept(listener.socket, &socket), 0);
    gbti_listener_close(&listener, CHANNEL);
    expect_message(socket, GBTI_SUBSCRIBE);
    return socket;
}

typedef void damage(gbt_shared_resource *description);

static void send_slot(int socket, uint32_t slot, gbt_resource resource, damage *spoil) {
    gbti_message message = *GBTI_MESSAGE(GBTI_SLOT, .slot = {slot, 0, 1});
    gbt_os_handle handles[GBT_MAX_PLANES];
    OK(gbt_resource_export(hub, resource, &message.slot.description, handles));
    if (spoil)
        spoil(&message.slot.description);
    gbti_handle_set set = {1, {(int)handles[0]}};
    assert_int_equal(gbti_message_send(socket, &message, &set), 0);
    gbti_handle_set_close(&set);
}

static void expect_end(gbt_subscriber *subscriber, const tester *reader, gbt_status status,
                       const char *words) {
    gbt_frame frame = new_frame();
    check_status(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame), status, words,
                 __FILE__, __LINE__);
}

CASE(a_subscriber_names_what_is_wrong_and_connects_again) {
    const struct {
        const gbti_message *messages[2];
        const char *words;
    } cases[] = {
        {{WELCOME(2)}, "WELCOME out of place"},
        {{FRAME(64)}, "out of range"},
        {{FRAME(1)}, "before its slot"},
        {{FRAME(0, .size = 65)}, "larger than its slot"},
        {{FRAME(0, .width = 1)}, "larger than its slot"},
        {{FRAME(0, .value = 1)}, "no semaphore"},
        {{FRAME(0), FRAME(0, .number = 1)}, "before that was released"},
        {{GBTI_MESSAGE(GBTI_SLOT, .slot = {1, .description.handle_count = 1})}, "came with 0 handles"},
        {{GBTI_MESSAGE(GBTI_FRAME,
                       .frame = {.size = 64, .element = GBT_ELEMENT_F32, .rank = 1, .shape = {17}})},
         "out of range"},
        {{GBTI_MESSAGE(GBTI_FRAME, .frame = {.size = 1, .element = GBT_ELEMENT_U8, .rank = 9})},
         "out of range"},
        {{RELEASE(0)}, "RELEASE out of place"}};
    tester *reader = need(GBT_API_VULKAN);
    gbt_resource buffer = new_buffer(64, NULL);
    gbt_subscriber *subscriber = subscribe();
    int files = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int socket = accept_subscriber();
        say(socket, WELCOME(2));
        send_slot(socket, 0, buffer, NULL);
        for (size_t k = 0; k < 2 && cases[i].messages[k]; k++)
            say(socket, cases[i].messages[k]);
        expect_goodbye(&socket);
        files = i ? files : open_files();
        assert_int_equal(open_files(), files);
        expect_end(subscriber, reader, GBT_ERROR_DAMAGED, cases[i].words);
    }
    int socket = accept_subscriber();
    say(socket, GBTI_MESSAGE(GBTI_REFUSAL, .refusal = {1, 1, GBTI_REFUSED_VERSION}));
    expect_end(subscriber, reader, GBT_ERROR_UNSUPPORTED, "versions 1 to 1");
    gbti_socket_close(&socket);
}

static void enlarge_resource(gbt_shared_resource *description) {
    description->size = 1 << 30;
}

static void enlarge_texture(gbt_shared_resource *description) {
    description->height = 4096;
}

static void move_past_the_end(gbt_shared_resource *description) {
    description->memory->offset = UINT64_MAX - 16;
}

static void enlarge_memory_too(gbt_shared_resource *description) {
    description->size = description->memory->size = 1 << 30;
}

CASE(a_description_that_does_not_fit_its_memory_is_refused) {
    damage *const damages[] = {enlarge_resource, enlarge_texture, move_past_the_end, enlarge_memory_too};
    tester *reader = need(GBT_API_VULKAN);
    gbt_subscriber *subscriber = subscribe();
    /* Only a GPU's driver knows the size behind its handle. */
    bool size_is_known = !is_on_gpu(reader->port);
    for (size_t i = 0; i < COUNT_OF(damages) - !size_is_known; i++) {
        int socket = accept_subscriber();
        say(socket, WELCOME(2));
        send_slot(socket, 0, damages[i] == enlarge_texture ? new_texture(64, 64) : new_buffer(4096, NULL),
                  damages[i]);
        say(socket, FRAME(0));
        expect_end(subscriber, reader, GBT_ERROR_DAMAGED, "not fit");
        expect_goodbye(&socket);
    }
}

/* Gives the one for writes. */
static gbt_fence *welcome_with_fences(int socket, gbt_ring_policy policy) {
    gbti_message message =
        *GBTI_MESSAGE(GBTI_WELCOME, .welcome = {GBTI_PROTOCOL_VERSION, policy, policy ? GBTI_SLOTS : 4});
    gbti_handle_set set = {0};
    gbt_fence *fences[] = {need_exportable_fence(), need_exportable_fence()};
    for (gbt_os_handle handle; set.count < 2; set.handles[set.count++] = (int)handle)
        OK(gbt_fence_export(fences[set.count], &message.welcome.fence, &handle));
    assert_int_equal(gbti_message_send(socket, &message, &set), 0);
    gbti_handle_set_close(&set);
    return fences[0];
}

/* Of four frames, with the seeds 1 to 4, only the first is ever signalled. */
static int promise_too_much(gbt_ring_policy policy, gbt_fence **writes) {
    tester *host = need(GBT_API_HOST);
    int socket = accept_subscriber();
    *writes = welcome_with_fences(socket, policy);
    for (uint8_t i = 0; i < 4; i++) {
        gbt_resource buffer = new_buffer(4096, NULL);
        write_pattern(host, buffer, i + 1U);
        send_slot(socket, i, buffer, NULL);
        say(socket, FRAME(i, 0, i + 1U, i, .size = 4096, .user = {(uint8_t)(i + 1)}));
    }
    OK(gbt_fence_signal(host->port, *writes, 1));
    return socket;
}

CASE(frames_that_a_dead_publisher_never_wrote_are_invalid) {
    tester *reader = need(compute_api());
    gbt_subscriber *subscriber = subscribe_with(GBT_CHANNEL_EARLY_FRAMES, NULL);
    int socket = promise_too_much(GBT_RING_EVERY_FRAME, &(gbt_fence *){0});
    expect_frame(subscriber, reader, 1);
    for (int i = 0; i < 2; i++) {
        gbt_frame frame = new_frame();
        OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &frame));
        look_at(reader, &frame);
        OK(gbt_subscriber_end_read(subscriber));
    }
    REFUSED(gbt_subscriber_confirm(subscriber, 1, 300), TIMEOUT, "not written in time");
    assert_int_equal(subscriber_info(subscriber).invalid, 0);
    double start = seconds_now();
    gbti_socket_close(&socket);
    reader->ops->finish(reader);
    assert_in_range((seconds_now() - start) * 1000, 200, 1000);
    expect_end(subscriber, reader, GBT_ERROR_PEER_LOST, "peer lost");
    assert_int_equal(subscriber_info(subscriber).invalid, 2);
    OK(gbt_subscriber_confirm(subscriber, 0, 0));
    REFUSED(gbt_subscriber_confirm(subscriber, 1, 0), PEER_LOST, "frame 1 is invalid");
    REFUSED(gbt_subscriber_confirm(subscriber, 2, 0), PEER_LOST, "frame 2 is invalid");
    assert_int_equal(expect_repeat(subscriber, reader), 1);
}

CASE(a_dead_publishers_work_that_runs_on_is_waited_for_or_noticed) {
    tester *reader = need(GBT_API_HOST);
    gbt_subscriber *subscriber = subscribe();
    gbt_fence *writes;
    int socket = promise_too_much(GBT_RING_EVERY_FRAME, &writes);
    expect_frame(subscriber, reader, 1);
    gbti_socket_close(&socket);
    for (uint32_t value = 2; value <= 3; value++) { /* together, past the first grace */
        nanosleep(&(struct timespec){.tv_nsec = 130000000}, NULL);
        OK(gbt_fence_signal(reader->port, writes, value));
    }
    expect_frame(subscriber, reader, 2);
    expect_frame(subscriber, reader, 3);
    expect_end(subscriber, reader, GBT_ERROR_PEER_LOST, "peer lost");
    assert_int_equal(expect_repeat(subscriber, reader), 3);
    OK(gbt_fence_signal(reader->port, writes, 4));
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    REFUSED(gbt_subscriber_begin_repeat(subscriber, reader->port, &(gbt_frame){sizeof(gbt_frame)}),
            CONTENTS_LOST, "no whole frame");
}

CASE(memory_is_freed_while_a_queue_waits_for_a_promised_write) {
    tester *reader = need(GBT_API_VULKAN), *opengl = need(GBT_API_OPENGL);
    gbt_resource other = new_buffer(64, NULL);
    write_pattern(opengl, other, 1);
    OK(gbt_port_finish(opengl->port));
    gbt_subscriber *subscriber = subscribe_with(GBT_CHANNEL_EARLY_FRAMES, NULL);
    gbt_fence *writes;
    int socket = promise_too_much(GBT_RING_EVERY_FRAME, &writes);
    expect_frame(subscriber, reader, 1);
    OK(gbt_subscriber_begin_read(subscriber, reader->port, PATIENCE_MS, &(gbt_frame){sizeof(gbt_frame)}));
    OK(gbt_subscriber_end_read(subscriber));
    gbti_socket_close(&socket); /* in case the driver's free waits for that queue */
    OK(gbt_resource_destroy(hub, other));
    expect_freed_soon();
}

CASE(the_latest_frame_is_never_one_that_is_not_written) {
    tester *reader = need(compute_api());
    gbt_subscriber *subscriber = subscribe();
    int socket = promise_too_much(GBT_RING_LATEST_FRAME, &(gbt_fence *){0});
    expect_frame(subscriber, reader, 1);
    REFUSED(gbt_subscriber_await_frame(subscriber, 50), TIMEOUT, "no frame came");
    gbti_socket_close(&socket);
    expect_end(subscriber, reader, GBT_ERROR_PEER_LOST, "peer lost");
    assert_int_equal(subscriber_info(subscriber).invalid, 0);
    assert_int_equal(expect_repeat(subscriber, reader), 1);
}

GROUP(channel_protocol, BOTH_WAYS(an_observer_that_stops_and_dies_fails_no_write),
      CHANNEL_TEST(neither_end_speaks_to_another_user), CHANNEL_TEST(a_publisher_outlives_bad_connections),
      BOTH_WAYS(a_subscriber_that_breaks_the_protocol_is_lost_and_keeps_its_slot),
      SEMAPHORE_TEST(a_queue_that_waits_for_a_dead_reader_drains), CHANNEL_TEST(a_forked_child_has_no_socket),
      CHANNEL_TEST(a_subscriber_names_what_is_wrong_and_connects_again),
      CHANNEL_TEST(a_description_that_does_not_fit_its_memory_is_refused),
      SEMAPHORE_TEST(frames_that_a_dead_publisher_never_wrote_are_invalid),
      SEMAPHORE_TEST(a_dead_publishers_work_that_runs_on_is_waited_for_or_noticed),
      SEMAPHORE_TEST(memory_is_freed_while_a_queue_waits_for_a_promised_write),
      SEMAPHORE_TEST(the_latest_frame_is_never_one_that_is_not_written))
