/* What the process holds, for tests that it does not grow. */
#pragma once

#include "tests/fixtures/harness.h"

typedef struct footprint {
    int64_t files, heap, resident, address_space;
    int64_t gpu; /* of every process, so such a test needs the GPU to itself */
} footprint;

/* `gpu` is zero unless the port is CUDA's. */
footprint footprint_now(gbt_port *port);
/* No more files, and no more memory but for what allocators keep in hand. */
void expect_flat(footprint before, footprint after);
