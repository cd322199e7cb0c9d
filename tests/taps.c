#include "taps.h"

#include "core/core.h"

_Thread_local unsigned long allocations, failing_allocation;
bool waits_removed;

static bool may_allocate(void) {
    return ++allocations != failing_allocation;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
gbt_status __real_gbti_order_begin(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies);

void *__wrap_malloc(size_t size) {
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    return may_allocate() ? __real_realloc(memory, size) : NULL;
}

gbt_status __wrap_gbti_order_begin(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies) {
    uint32_t claims = batch->claim_count;
    if (waits_removed)
        batch->claim_count = 0;
    gbt_status status = __real_gbti_order_begin(port, batch, dependencies);
    batch->claim_count = claims;
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */
