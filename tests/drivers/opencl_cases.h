/* Shared by the OpenCL tests. */
#pragma once

#include "support/cl.h"
#include "tests/fixtures/harness.h"

static inline tester *on_queue(cl_command_queue queue) {
    gbt_port *port;
    OK(gbt_opencl_attach(hub, GBT_DESC(gbt_opencl_desc, .queue = queue, .label = "mine"), &port));
    assert_ptr_equal(gbt_opencl_queue(port), queue);
    CL(ReleaseCommandQueue, queue); /* the port has retained it */
    return adopt_port(port);
}

static inline tester *on_a_second_queue(const tester *first) {
    return on_queue(
        CL_MAKE(CreateCommandQueue, gbt_opencl_context(first->port), gbt_opencl_device(first->port), 0));
}

static inline void expect_scenarios(tester *first, tester *second, uint32_t flags, gbt_memory_route memory) {
    const char *const names[] = {"buffer-4097", "rgba8-257x129", "slow-producer", "slow-reader-texture",
                                 "overlapping-reads-buffer"};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        outcome result =
            scenario_run(scenario_named(names[i / 2]), i % 2 ? second : first, i % 2 ? first : second, flags);
        if (!result.passed)
            fail_msg("%s: %s", names[i / 2], result.reason);
        assert_int_equal(result.memory, memory);
    }
}
