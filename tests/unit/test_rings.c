/* Waiting for a ring with no port. */
#include <gpubaton/ring.h>
#include <pthread.h>

#include "tests/unit/unit.h"

static gbt_ring *new_ring(uint32_t flags, uint32_t consumers) {
    gbt_ring *ring;
    OK(gbt_ring_create(hub,
                       GBT_DESC(gbt_ring_desc, .flags = flags,
                                .policy = flags ? GBT_RING_LATEST_FRAME : GBT_RING_EVERY_FRAME,
                                .consumer_count = consumers, .slot_count = flags ? 0 : 2,
                                .buffer = GBT_DESC(gbt_buffer_desc, .size = 64)),
                       &ring));
    return ring;
}

static void produce(gbt_ring *ring, gbt_port *port) {
    gbt_frame frame = {.struct_size = sizeof frame};
    OK(gbt_ring_begin_write(ring, port, 0, &frame));
    OK(gbt_ring_end_write(ring, &frame));
}

static gbt_status begin_read(gbt_ring *ring, uint32_t consumer, gbt_port *port) {
    return gbt_ring_begin_read(ring, consumer, port, 0, &(gbt_frame){.struct_size = sizeof(gbt_frame)});
}

static void *end_first_read(void *ring) {
    gbt_ring_end_read(ring, 0);
    return NULL;
}

CASE(a_producer_waits_for_a_slot_until_a_consumer_frees_one) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_ring *ring = new_ring(0, 1);
    for (int i = 0; i < 2; i++) {
        OK(gbt_ring_await_slot(ring, 0));
        produce(ring, red);
    }
    OK(begin_read(ring, 0, red));
    REFUSED(gbt_ring_await_slot(ring, 1), TIMEOUT, "it is full");
    pthread_t consumer;
    assert_int_equal(pthread_create(&consumer, NULL, end_first_read, ring), 0);
    OK(gbt_ring_await_slot(ring, 5000));
    pthread_join(consumer, NULL);
    produce(ring, red);
    OK(gbt_ring_close(ring));
    OK(gbt_ring_await_slot(ring, 5000));
}

CASE(a_consumer_waits_for_a_new_frame_and_not_for_a_repeat) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL);
    gbt_ring *ring = new_ring(GBT_RING_REPEAT, 1);
    REFUSED(gbt_ring_await_frame(ring, 1, 0), BAD_ARGUMENT, "no consumer 1");
    produce(ring, red);
    OK(gbt_ring_await_frame(ring, 0, 0));
    OK(begin_read(ring, 0, red));
    OK(gbt_ring_end_read(ring, 0));
    REFUSED(gbt_ring_await_frame(ring, 0, 1), TIMEOUT, "no frame came");
    OK(gbt_ring_leave(ring, 0));
    OK(gbt_ring_await_frame(ring, 0, 5000));
    REFUSED(begin_read(ring, 0, red), CLOSED, "has left");
}

CASE(a_consumer_that_missed_its_turn_waits_for_the_other_to_end) {
    gbt_port *red =
        ATTACH(MOCK_RED, .caps = {.imports = GBTI_HANDLES_OS, .allocates = true, .allocates_keyed = true},
               .device = 1);
    gbt_port *blue = ATTACH(MOCK_BLUE, .caps.imports = GBTI_HANDLES_OS, .device = 1);
    gbt_ring *ring = new_ring(0, 2);
    produce(ring, red);
    OK(begin_read(ring, 0, red));
    REFUSED(begin_read(ring, 1, blue), TIMEOUT, "the turn of consumer 1");
    REFUSED(gbt_ring_await_frame(ring, 1, 1), TIMEOUT, "the turn of consumer 1");
    OK(gbt_ring_end_read(ring, 0));
    OK(gbt_ring_await_frame(ring, 1, 0));
    OK(begin_read(ring, 1, blue));
}

GROUP(rings, TEST(a_producer_waits_for_a_slot_until_a_consumer_frees_one),
      TEST(a_consumer_waits_for_a_new_frame_and_not_for_a_repeat),
      TEST(a_consumer_that_missed_its_turn_waits_for_the_other_to_end))
