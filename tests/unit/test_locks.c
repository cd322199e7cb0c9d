/* The assertions can fail. Every other test ends by expecting that none has. */
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "tests/unit/unit.h"

CASE(a_locked_function_notices_that_the_lock_is_not_held) {
    attach_gpu(MOCK_RED, NULL);
    gbt_resource buffer = new_buffer(0);
    gbti_resource *found;
    OK(gbti_resource_find_locked(hub, NULL, buffer, &found));
    assert_int_equal(take_failed_assertions(), 1);
}

CASE(taking_locks_in_the_wrong_order_is_noticed) {
    gbti_mutex outer, inner;
    gbti_mutex_init(&outer, GBTI_LOCK_STRUCTURE);
    gbti_mutex_init(&inner, GBTI_LOCK_HUB);
    gbti_mutex_lock(&inner);
    gbti_mutex_lock(&outer);
    assert_int_equal(take_failed_assertions(), 1);
    gbti_mutex_unlock(&outer);
    assert_true(gbti_mutex_try_lock(&outer)); /* This cannot deadlock, so it is allowed. */
    gbti_mutex_unlock(&inner);
    gbti_mutex_unlock(&outer);
    gbti_mutex_destroy(&inner);
    gbti_mutex_destroy(&outer);
}

GROUP(locks, TEST(a_locked_function_notices_that_the_lock_is_not_held),
      TEST(taking_locks_in_the_wrong_order_is_noticed))
