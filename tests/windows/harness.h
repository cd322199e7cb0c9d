/* The Windows tests' harness. cmocka is not packaged for MinGW, so this prints as it does, and a failure ends
 * the program. */
#pragma once

#include <gpubaton/host.h>

#include "support/d3d.h"
#include "support/scenario.h"

/* The running test's. */
extern gbt_hub *hub;

typedef struct test {
    const char *name;
    void (*run)(void);
} test;
#define TEST(name) \
    { #name, name }
/* Runs those whose name has `only` in it, each in a hub of its own. `after` may be NULL. */
int run_tests(const test *tests, size_t count, const char *only, void (*after)(void));

#define EXPECT(condition) ((condition) ? (void)0 : die("%s:%d: expected %s", __FILE__, __LINE__, #condition))
void check_status(gbt_status got, gbt_status wanted, const char *words, const char *file, int line);
#define OK(call) check_status(call, GBT_OK, "", __FILE__, __LINE__)
#define REFUSED(call, status, words) check_status(call, GBT_ERROR_##status, words, __FILE__, __LINE__)

/* Each gives a tester that is closed after the test. */
tester *need(gbt_api api);
tester *keep(tester *self);

gbt_resource new_buffer(uint64_t size, uint32_t flags);
gbt_resource new_texture(gbt_format format, uint32_t width, uint32_t height, uint32_t flags);
gbt_texture_desc flat(gbt_format format, uint32_t width, uint32_t height);
ULONG references_of(void *object);

void write_pattern(tester *writer, gbt_resource resource, uint32_t seed);
void expect_pattern(tester *reader, gbt_resource resource, uint32_t seed);
/* A pattern passes each way, by that route. */
void expect_route(tester *first, tester *second, gbt_resource resource, gbt_memory_route memory,
                  gbt_sync_route sync);
