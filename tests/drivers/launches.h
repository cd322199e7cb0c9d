/* What the tests of launches share. */
#pragma once

#include <string.h>

#include "tests/fixtures/modules.h"

enum {
    WORDS = 1 << 16
};

static gbt_port *host;
static gbt_module *module;

static inline tester *start(gbt_api api) {
    need_cuda_driver();
    tester *self = need(api);
    host = need(GBT_API_HOST)->port;
    module = load(&kernels_module);
    return self;
}

static inline uint32_t word_at(gbt_resource buffer, uint64_t index) {
    uint32_t word;
    OK(gbt_host_read(host, buffer, 4 * index, &word, sizeof word));
    return word;
}

#define LAUNCH(name, blocks, threads, ...)                                           \
    (gbt_launch_desc) {                                                              \
        sizeof(gbt_launch_desc), 0, kernel_of(module, name), {blocks}, {threads}, 0, \
            sizeof((gbt_arg[]){__VA_ARGS__}) / sizeof(gbt_arg), (gbt_arg[]) {        \
            __VA_ARGS__                                                              \
        }                                                                            \
    }

static inline gbt_route launch_route(gbt_port *port, const gbt_launch_desc *desc) {
    gbt_route route = {sizeof route};
    OK(gbt_launch_query(port, desc, &route));
    return route;
}

/* Launches, and checks that the route and the counter agree on where. `reason` is NULL for inline. */
static inline void expect_launch(gbt_port *port, gbt_launch_desc desc, const char *reason) {
    gbt_route route = launch_route(port, &desc);
    gbt_counters before = hub_counters(hub);
    OK(gbt_launch(port, &desc));
    assert_int_equal(route.sync, reason ? GBT_SYNC_GPU : GBT_SYNC_INLINE);
    assert_non_null(strstr(route.sync_reason, reason ? reason : ""));
    assert_int_equal(hub_counters(hub).stream_launches - before.stream_launches, reason != NULL);
    assert_int_equal(hub_counters(hub).host_waits, before.host_waits);
    desc.flags = GBT_LAUNCH_INLINE_ONLY;
    if (reason && !strstr(reason, "NO_INLINE"))
        REFUSED(gbt_launch(port, &desc), UNSUPPORTED, reason);
}

static inline gbt_status step(gbt_port *port, gbt_resource words, uint32_t factor, uint32_t flags) {
    gbt_launch_desc desc = LAUNCH("step", WORDS / 256, 256, GBT_POINTER(words, GBT_WRITE), GBT_VALUE(factor));
    desc.flags = flags;
    return gbt_launch(port, &desc);
}
