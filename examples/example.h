/* The examples' error handling. */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stdio.h>
#include <stdlib.h>

/* 77 tells a test runner that this machine lacks an API. */
static inline void check(gbt_status status) {
    if (status == GBT_OK)
        return;
    fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
    exit(status == GBT_ERROR_UNSUPPORTED ? 77 : 1);
}

static inline void expect(const char *what, uint32_t got, uint32_t wanted) {
    printf("%s: %u\n", what, got);
    if (got == wanted)
        return;
    fprintf(stderr, "expected %u\n", wanted);
    exit(1);
}
