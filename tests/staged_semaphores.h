/* A double that lets a software Vulkan device share timeline semaphores, also between processes. It runs the
 * library's logic for them, and is no evidence about a driver. On a GPU it does nothing. */
#ifndef TESTS_STAGED_SEMAPHORES_H
#define TESTS_STAGED_SEMAPHORES_H

#include <stdbool.h>

/* Change it only while no hub has a Vulkan device. */
extern bool semaphores_are_staged;

int start_staged_test(void **state);
int end_staged_test(void **state);
#define STAGED_SEMAPHORE_TEST(test) \
    { #test "_with_semaphores", test, start_staged_test, end_staged_test }

#endif
