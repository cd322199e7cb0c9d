/* The other process of a channel's test. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fixtures/staged_semaphores.h"
#include "tests/processes/channels.h"
#include "tests/processes/peer.h"

static channel_peer start(gbt_api api, const char *role) {
    peer other = peer_spawn((const char *[]){"gpubaton_tests", "--channel-peer", gbt_api_name(api), role,
                                             is_cuda_alone           ? "cuda-alone"
                                             : semaphores_are_staged ? "staged"
                                                                     : "plain",
                                             NULL});
    return (channel_peer){other.process, other.socket};
}

channel_peer start_publishing(gbt_api api, gbt_ring_policy policy) {
    return start(api, policy == GBT_RING_LATEST_FRAME ? "latest" : "every");
}

channel_peer start_reading(gbt_api api) {
    return start(api, "read");
}

channel_peer start_stuck(gbt_api api, bool publishes) {
    return start(api, publishes ? "stuck-write" : "stuck-read");
}

void await_stuck(const channel_peer *other) {
    assert_int_equal(read(other->gate, &(char){0}, 1), 1);
}

void let_go(const channel_peer *other) {
    assert_int_equal(write(other->gate, "", 1), 1);
}

void kill_peer(const channel_peer *other) {
    int status;
    assert_int_equal(kill(other->process, SIGKILL), 0);
    assert_int_equal(waitpid(other->process, &status, 0), other->process);
    close(other->gate);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* Stalls keep work in flight, so that a kill can fall between a message and its signal. */
static double some_stall(uint32_t round) {
    return round % 3 ? 0 : 0.004;
}

static void keep_publishing(tester *self, gbt_ring_policy policy) {
    gbt_publisher *publisher = publish(policy, 0);
    OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
    for (uint32_t round = 0;; round++) {
        send_frame(publisher, self, (uint32_t)getpid() * 1000 + round, some_stall(round));
        if (round % 6 == 5)
            self->ops->finish(self);
    }
}

static void keep_reading(tester *self) {
    gbt_subscriber *subscriber = subscribe();
    for (uint32_t round = 0;; round++) {
        gbt_frame frame = new_frame();
        OK(gbt_subscriber_begin_read(subscriber, self->port, PATIENCE_MS, &frame));
        tester_stall(self, some_stall(round));
        look_at(self, &frame);
        OK(gbt_subscriber_end_read(subscriber));
        expect_seen(self, &frame);
    }
}

static void get_stuck(tester *self, bool publishes) {
    if (publishes) {
        gbt_publisher *publisher = publish(GBT_RING_EVERY_FRAME, 0);
        OK(gbt_publisher_await_subscribers(publisher, 1, PATIENCE_MS));
        send_frame(publisher, self, 1, 0);
        send_frame(publisher, self, 2, STUCK_SECONDS);
    } else {
        gbt_subscriber *subscriber = subscribe();
        OK(gbt_subscriber_begin_read(subscriber, self->port, PATIENCE_MS, &(gbt_frame){sizeof(gbt_frame)}));
        tester_stall(self, STUCK_SECONDS);
        OK(gbt_subscriber_end_read(subscriber));
    }
    assert_int_equal(write(STDIN_FILENO, "", 1), 1);
    pause();
}

int channel_peer_main(char **arguments) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    semaphores_are_staged = strcmp(arguments[2], "staged") == 0;
    is_cuda_alone = strcmp(arguments[2], "cuda-alone") == 0;
    /* With no validation, it starts sooner. */
    OK(gbt_hub_create(
        GBT_DESC(gbt_hub_desc, .disabled_apis = is_cuda_alone ? GBT_API_BIT(GBT_API_VULKAN) : 0), &hub));
    tester *self = need(api_named(arguments[0]));
    tester_stall(self, 0);
    if (read(STDIN_FILENO, &(char){0}, 1) != 1)
        return 1;
    if (strstr(arguments[1], "stuck"))
        get_stuck(self, strcmp(arguments[1], "stuck-write") == 0);
    if (strcmp(arguments[1], "read") == 0)
        keep_reading(self);
    keep_publishing(self, strcmp(arguments[1], "latest") == 0 ? GBT_RING_LATEST_FRAME : GBT_RING_EVERY_FRAME);
    return 1;
}
