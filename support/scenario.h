/* Checks that data passes from one tester to another. `gpubaton verify` and the tests both run them. */
#pragma once

#include "support/tester.h"

typedef struct scenario scenario;

typedef struct outcome {
    bool passed;
    bool skipped;
    gbt_memory_route memory; /* 0 if the scenario did not get as far as a route */
    gbt_sync_route sync;
    char reason[1024];
} outcome;

typedef struct trial trial;

struct scenario {
    const char *name;
    bool (*play)(trial *run);
    uint32_t resource_count;
    gbt_usage usage;
    uint64_t size;     /* of a buffer */
    gbt_format format; /* of a texture */
    uint32_t width, height;
};

extern const scenario scenarios[];
extern const size_t scenario_count;

const scenario *scenario_named(const char *name);
/* `flags` are GBT_RESOURCE_*. Nothing stays held or alive afterwards. */
outcome scenario_run(const scenario *played, tester *from, tester *to, uint32_t flags);
