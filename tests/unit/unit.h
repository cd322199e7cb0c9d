/* What the unit tests share. Each has a new hub, and must leave no object of the mock's and fail no
 * assertion. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gpubaton/host.h>

#include "tests/unit/mock.h"

extern gbt_hub *hub;

int start_test(void **state);
int end_test(void **state);
#define CASE(name) static void name(__attribute__((unused)) void **state)
#define TEST(name) cmocka_unit_test_setup_teardown(name, start_test, end_test)
#define GROUP(name, ...)                                              \
    int run_##name(void) {                                            \
        const struct CMUnitTest tests[] = {__VA_ARGS__};              \
        return cmocka_run_group_tests_name(#name, tests, NULL, NULL); \
    }

void check_status(gbt_status got, gbt_status wanted, const char *words, const char *file, int line);
#define OK(call) check_status(call, GBT_OK, "", __FILE__, __LINE__)
/* The call fails with that status, and its message has those words. */
#define REFUSED(call, status, words) check_status(call, GBT_ERROR_##status, words, __FILE__, __LINE__)
/* These are all of the mock's calls since they were last looked at. */
#define EXPECT_CALLS(text) assert_string_equal(mock_calls(), text)

/* The library's assertions that have failed since this was last asked. */
unsigned take_failed_assertions(void);

gbt_port *attach(mock_desc desc);
#define ATTACH(...) attach((mock_desc){__VA_ARGS__})
/* A port on GPU 1 that shares memory and timelines. */
gbt_port *attach_gpu(gbt_api api, const char *label);
gbt_port *attach_host(void);
gbt_status try_buffer(uint32_t flags, gbt_resource *buffer);
/* Every port of the mock has its view of it already. */
gbt_resource new_buffer(uint32_t flags);
/* Acquires and releases. */
void use(gbt_port *port, gbt_resource resource, gbt_access access);
gbt_route route_of(gbt_port *from, gbt_port *to, gbt_resource resource);
gbt_counters counters(void);
