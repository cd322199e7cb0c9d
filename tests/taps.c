#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "taps.h"

#include <string.h>
#include <sys/socket.h>

#include "call_paths.h"
#include "core/core.h"

_Thread_local unsigned long allocations, failing_allocation, stray_closes;
atomic_long heap_blocks;
bool waits_removed, cuda_is_staged;
atomic_bool publisher_is_a_stranger, visitor_is_a_stranger;

__attribute__((always_inline)) static inline bool may_allocate(void) {
    return !fault_strikes(++allocations, &failing_allocation, 1);
}

static void *counted(void *block) {
    heap_blocks += block != NULL;
    return block;
}

static void stage(gbt_device_info *device) {
    memset(device->uuid, 0xCD, sizeof device->uuid);
    memcpy(device->name, STAGED_DEVICE, sizeof STAGED_DEVICE);
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory);
gbt_status __real_gbti_order_begin(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies);

int __real_close(int file);

int __real_getsockopt(int socket, int level, int name, void *value, socklen_t *size);

/* Only an accepted socket has a name. */
int __wrap_getsockopt(int socket, int level, int name, void *value, socklen_t *size) {
    int result = __real_getsockopt(socket, level, name, value, size);
    struct sockaddr own = {0};
    socklen_t length = sizeof own;
    if (result == 0 && level == SOL_SOCKET && name == SO_PEERCRED && getsockname(socket, &own, &length) == 0)
        ((struct ucred *)value)->uid +=
            length > sizeof own.sa_family ? visitor_is_a_stranger : publisher_is_a_stranger;
    return result;
}

int __wrap_close(int file) {
    int result = __real_close(file);
    stray_closes += result != 0;
    return result;
}

void *__wrap_malloc(size_t size) {
    return may_allocate() ? counted(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate() ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    void *moved = may_allocate() ? __real_realloc(memory, size) : NULL;
    return memory ? moved : counted(moved);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return may_allocate() ? counted(__real_aligned_alloc(alignment, size)) : NULL;
}

void __wrap_free(void *memory) {
    heap_blocks -= memory != NULL;
    __real_free(memory);
}

gbt_status __wrap_gbti_order_begin(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies) {
    uint32_t claims = batch->claim_count;
    if (waits_removed)
        batch->claim_count = 0;
    gbt_status status = __real_gbti_order_begin(port, batch, dependencies);
    batch->claim_count = claims;
    return status;
}

gbt_status __real_gbti_vk_make_device(gbti_context *context, gbt_hub *hub, const gbti_device_choice *choice,
                                      const void *desc);

gbt_status __wrap_gbti_vk_make_device(gbti_context *context, gbt_hub *hub, const gbti_device_choice *choice,
                                      const void *desc) {
    const char *name = choice->text ? choice->text : choice->like ? choice->like->name : "";
    if (strcmp(name, STAGED_DEVICE) != 0)
        return __real_gbti_vk_make_device(context, hub, choice, desc);
    GBTI_TRY(__real_gbti_vk_make_device(context, hub, &(gbti_device_choice){0}, desc));
    stage(&context->device);
    return GBT_OK;
}

#ifdef HAVE_CUDA
gbt_status __real_gbti_cu_describe(int device, gbt_device_info *info);

gbt_status __wrap_gbti_cu_describe(int device, gbt_device_info *info) {
    GBTI_TRY(__real_gbti_cu_describe(device, info));
    if (cuda_is_staged)
        stage(info);
    return GBT_OK;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */
