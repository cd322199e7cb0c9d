/* What the tests of channels share. Each has a runtime folder of its own. A frame's pattern has the seed that
 * stands in its user data. */
#pragma once

#include <gpubaton/channel.h>
#include <sys/types.h>

#include "tests/fixtures/harness.h"

#define CHANNEL "test"

enum {
    PATIENCE_MS = 30000,
    FRAME_BYTES = 256 << 10
};

int start_channel_test(void **state);
int start_staged_channel_test(void **state);
int start_cuda_alone_test(void **state);
int end_channel_test(void **state);
#define CHANNEL_TEST(test) cmocka_unit_test_setup_teardown(test, start_channel_test, end_channel_test)
/* With shared semaphores: see staged_semaphores.h. */
#define SEMAPHORE_TEST(test) \
    { #test "_with_semaphores", test, start_staged_channel_test, end_channel_test }
/* With Vulkan disabled, in the peers too. */
#define CUDA_ALONE_TEST(test) \
    { #test "_with_cuda_alone", test, start_cuda_alone_test, end_channel_test }
#define BOTH_WAYS(test) CHANNEL_TEST(test), SEMAPHORE_TEST(test)

extern bool is_cuda_alone;
/* Vulkan, unless that is disabled. */
gbt_api graphics_api(void);
/* Of a file in the channels' folder; it lasts until the next call. */
const char *channel_path(const char *name);
/* CUDA where there is a GPU, else Vulkan. */
gbt_api compute_api(void);

/* Of buffers of FRAME_BYTES. */
gbt_publisher *publish(gbt_ring_policy policy, uint32_t slot_count);
gbt_subscriber *subscribe(void);
/* With GBT_CHANNEL_* flags. If there is a `publisher`, it returns once that has the subscriber. */
gbt_subscriber *subscribe_with(uint32_t flags, gbt_publisher *publisher);
/* Returns once the publisher has it. */
gbt_subscriber *subscribe_to(gbt_publisher *publisher);
gbt_publisher_info publisher_info(gbt_publisher *publisher);
gbt_subscriber_info subscriber_info(gbt_subscriber *subscriber);

static inline gbt_frame new_frame(void) {
    return (gbt_frame){.struct_size = sizeof(gbt_frame)};
}

uint32_t seed_of(const gbt_frame *frame);
/* Fills a frame that is begun, behind a stall of that many seconds, and ends it. */
void finish_frame(gbt_publisher *publisher, tester *writer, gbt_frame *frame, uint32_t seed, double stall);
gbt_frame send_frame(gbt_publisher *publisher, tester *writer, uint32_t seed, double stall);
/* Enqueues a read of a frame that is held; and later waits for that, and checks it. */
void look_at(tester *reader, const gbt_frame *frame);
void expect_seen(tester *reader, const gbt_frame *frame);
/* Begins, looks, ends and checks. */
gbt_frame expect_frame(gbt_subscriber *subscriber, tester *reader, uint32_t seed);
/* The same for a repeat; gives the frame's seed. */
uint32_t expect_repeat(gbt_subscriber *subscriber, tester *reader);

/* This program again, which publishes or reads CHANNEL until it is killed, and exits if a frame is wrong. It
 * gets ready at once, and starts when it is let go. */
typedef struct channel_peer {
    pid_t process;
    int gate;
} channel_peer;

channel_peer start_publishing(gbt_api api, gbt_ring_policy policy);
channel_peer start_reading(gbt_api api);
enum {
    STUCK_SECONDS = 3
};
/* It writes frames 1 and 2, or reads one, and its queue stays in the last for that long. */
channel_peer start_stuck(gbt_api api, bool publishes);
void await_stuck(const channel_peer *other);
void let_go(const channel_peer *other);
/* Expects it to be alive until now. */
void kill_peer(const channel_peer *other);
int channel_peer_main(char **arguments);
