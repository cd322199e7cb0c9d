/* A call costs about the same among many resources as among few. `gpubaton bench` goes up to 100,000. */
#include "support/scaling.h"
#include "tests/fixtures/harness.h"

enum {
    FEW = 1000,
    MANY = 20000,
    MOST_RATIO = 4 /* Work that grew with the square would give twenty. */
};

#define EXPECT_FLAT(cost_of_count)                                            \
    do {                                                                      \
        uint32_t count = FEW;                                                 \
        double few = cost_of_count;                                           \
        count = MANY;                                                         \
        double many = cost_of_count;                                          \
        print_message("%.2f us among few, and %.2f among many\n", few, many); \
        assert_true(many < MOST_RATIO * few);                                 \
    } while (0)

CASE(adopting) {
    tester *vulkan = need(GBT_API_VULKAN);
    EXPECT_FLAT(cost_of_adopting(vulkan, count));
}

CASE(destroying_while_a_queue_is_busy) {
    tester *vulkan = need(GBT_API_VULKAN);
    EXPECT_FLAT(cost_of_destroying_while_busy(vulkan, count));
}

CASE(destroying_off_opengls_thread) {
    tester *opengl = need(GBT_API_OPENGL);
    EXPECT_FLAT(cost_of_destroying_off_thread(hub, opengl->port, count));
}

CASE(a_pool_of_many_sizes) {
    EXPECT_FLAT(cost_of_pool_sizes(count, MANY, 0));
    EXPECT_FLAT(cost_of_pool_sizes(count, MANY, 1 << 30));
}

#define UNVALIDATED(test) cmocka_unit_test_setup_teardown(test, start_unvalidated_test, end_test)
GROUP(scaling, UNVALIDATED(adopting), UNVALIDATED(destroying_while_a_queue_is_busy),
      UNVALIDATED(destroying_off_opengls_thread), UNVALIDATED(a_pool_of_many_sizes))
