/* What the tests share. Each runs on the real drivers that the machine has, with Vulkan validation on. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gpubaton/cuda.h>
#include <gpubaton/fence.h>
#include <gpubaton/host.h>
#include <gpubaton/opengl.h>
#include <gpubaton/vulkan.h>

#include "support/scenario.h"

enum {
    HUB_TIMEOUT_SECONDS = 60
};

/* The running test's hub. It is destroyed, and any validation message counted, after the test. */
extern gbt_hub *hub;

int start_test(void **state);
int end_test(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, start_test, end_test)
int start_unvalidated_test(void **state);
/* The same test with OpenGL held to binary semaphores; skipped where it has none. */
int start_binary_test(void **state);
#define BINARY_TEST(test) \
    { #test "_with_binary_semaphores", test, start_binary_test, end_test }
/* The same with OpenCL among need_all's actors; it is left out otherwise, as it has few kinds of texture. */
void include_opencl(void);
int start_opencl_test(void **state);
#define OPENCL_TEST(test) \
    { #test "_with_opencl", test, start_opencl_test, end_test }
#define GROUP(name, ...)                                              \
    int run_##name(void) {                                            \
        const struct CMUnitTest tests[] = {__VA_ARGS__};              \
        return cmocka_run_group_tests_name(#name, tests, NULL, NULL); \
    }
#define CASE(name) static void name(__attribute__((unused)) void **state)

/* Replaces the hub with one that does not load those APIs. */
void restart_hub(uint32_t disabled_apis);
void restart_hub_with(uint32_t disabled_apis, uint32_t flags);
/* For a long test that has got further. */
void renew_watchdog(void);
void count_problem(const char *message);
/* How many of this test's log messages had that text. */
unsigned times_logged(const char *text);
void forget_log(void);

/* An actor on a new port. Without the API the test is skipped, or fails if GBT_REQUIRE_GPU is set. */
actor *need(gbt_api api);
bool has_cuda(void);
static inline bool is_on_gpu(gbt_port *port) {
    return !(port_info(port).device.flags & GBT_DEVICE_SOFTWARE);
}
/* Skips the test where the driver has none. */
gbt_fence *need_exportable_fence(void);
void skip_because(const char *reason);
void skip_even_on_a_gpu(const char *reason);
/* An actor for each API that the machine has, CUDA first and the host last. Returns their number. */
size_t need_all(actor *actors[API_COUNT]);
actor *among(actor *const *actors, gbt_api api);
actor *adopt_port(gbt_port *port);
actor *vulkan_on(const char *device);
/* Closes the actor and gives its port, still attached. */
gbt_port *dismiss(actor *self);

void check_status(gbt_status got, gbt_status wanted, const char *words, const char *file, int line);
#define OK(call) check_status(call, GBT_OK, "", __FILE__, __LINE__)
/* The call fails with that status, and its message has those words. */
#define REFUSED(call, status, words) check_status(call, GBT_ERROR_##status, words, __FILE__, __LINE__)
static inline gbt_status last_status(void) {
    return gbt_last_error()->status;
}
/* The same for an accessor. */
#define NO_VIEW(call, status, words) REFUSED((call) ? GBT_OK : last_status(), status, words)

gbt_resource new_buffer(uint64_t size, const char *label);
gbt_resource new_texture(uint32_t width, uint32_t height);
gbt_route route_of(const actor *from, const actor *to, gbt_resource resource);
uint32_t holder_count(gbt_resource resource);
/* All that was destroyed is freed within a few seconds, with no call that collects. */
void expect_freed_soon(void);

/* Acquire, act and release. */
void write_pattern(actor *writer, gbt_resource resource, uint32_t seed);
void expect_pattern(actor *reader, gbt_resource resource, uint32_t seed);
/* The same for a texture of any format and shape, */
void write_texels(actor *writer, gbt_resource texture, uint32_t seed);
void expect_texels(actor *reader, gbt_resource texture, uint32_t seed);
/* and for that or a buffer. */
void write_anything(actor *writer, gbt_resource resource, uint32_t seed);
void expect_anything(actor *reader, gbt_resource resource, uint32_t seed);
/* What the reader sees, valid until it next reads. */
const void *contents_of(actor *reader, gbt_resource resource);
/* Starts a copy of every piece into the reader's snapshot. */
void get_texels(actor *reader, gbt_resource texture);
/* For a texture of one piece, with four bytes a texel. */
void expect_every_word(actor *reader, gbt_resource texture, uint32_t word);
/* Data passes both ways between the two. */
void expect_usable(actor *first, actor *second);

/* That variable of the environment, if it is a number above 0. */
uint32_t number_from(const char *variable, uint32_t otherwise);
int open_files(void);
void on_another_thread(void *(*function)(void *), void *argument);

#endif
