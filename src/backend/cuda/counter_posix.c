/* CUDA cannot make a semaphore that processes share. So a fallback device's timeline is a counter in shared
 * host memory, which streams write and wait for, and which the host can raise when a peer has died. */
#include "cuda_backend.h"

#include <stdlib.h>

#include "os/counter.h"

void gbti_cu_counter_close(gbti_context *context, gbti_cu_semaphore *semaphore) {
    gbti_cu_scope scope;
    if (semaphore->counter_address && gbti_cu_enter_to_free(context, &scope)) {
        gbti_cu.cuMemHostUnregister(semaphore->counter);
        gbti_cu_leave(&scope, GBT_OK);
    }
    if (semaphore->has_file)
        gbti_os_handle_close(semaphore->file);
    gbti_counter_unmap(semaphore->counter);
}

static gbt_status register_counter(gbti_cu_semaphore *semaphore) {
    GBTI_TRY(GBTI_CU(cuMemHostRegister, semaphore->counter, gbti_counter_page_size(),
                     CU_MEMHOSTREGISTER_DEVICEMAP));
    gbt_status status =
        GBTI_CU(cuMemHostGetDevicePointer, &semaphore->counter_address, semaphore->counter, 0);
    if (status != GBT_OK)
        gbti_cu.cuMemHostUnregister(semaphore->counter);
    return status;
}

static gbt_status register_in(gbti_context *context, gbti_cu_semaphore *semaphore) {
    GBTI_CU_RETURN_IN(context, register_counter(semaphore));
}

static gbt_status open_counter(gbti_context *context, bool is_for_queue, gbti_os_handle file, void **out) {
    gbti_cu_semaphore opened = {.counter = gbti_counter_map(file)};
    if (!opened.counter)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the handle cannot be mapped as a counter");
    gbti_cu_semaphore *semaphore = malloc(sizeof *semaphore);
    gbt_status status = !semaphore ? GBTI_NO_MEMORY() : is_for_queue ? register_in(context, &opened) : GBT_OK;
    if (status != GBT_OK) {
        gbti_counter_unmap(opened.counter);
        free(semaphore);
        return status;
    }
    *semaphore = opened;
    *out = semaphore;
    return GBT_OK;
}

static gbt_status import(gbti_context *context, bool is_for_queue, gbti_os_handle handle, void **semaphore) {
    gbt_status status = open_counter(context, is_for_queue, handle, semaphore);
    gbti_os_handle_close(handle);
    return status;
}

static gbt_status create(gbti_context *context, bool binary, void **out) {
    GBTI_ASSERT(!binary);
    (void)binary;
    gbti_os_handle file;
    if (!gbti_counter_file_create(&file))
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY,
                         "the process has no memory or file descriptor left for a counter");
    gbt_status status = open_counter(context, false, file, out);
    if (status != GBT_OK) {
        gbti_os_handle_close(file);
        return status;
    }
    gbti_cu_semaphore *semaphore = *out;
    semaphore->has_file = true;
    semaphore->file = file;
    return GBT_OK;
}

/* A counter is exported once, so the file is given away. */
static gbt_status export_file(gbti_context *context, void *semaphore, gbti_os_handle *handle) {
    (void)context;
    gbti_cu_semaphore *own = semaphore;
    GBTI_ASSERT(own->has_file);
    own->has_file = false;
    *handle = own->file;
    return GBT_OK;
}

static uint64_t value_of(const gbti_cu_semaphore *semaphore) {
    return __atomic_load_n(semaphore->counter, __ATOMIC_ACQUIRE);
}

static void raise_to(gbti_context *context, void *semaphore, uint64_t value) {
    (void)context;
    if (value > value_of(semaphore))
        __atomic_store_n(((gbti_cu_semaphore *)semaphore)->counter, value, __ATOMIC_RELEASE);
}

static gbt_status read_value(gbti_context *context, void *semaphore, uint64_t *value) {
    (void)context;
    *value = value_of(semaphore);
    return GBT_OK;
}

static gbt_status await_value(gbti_context *context, void *semaphore, uint64_t value, uint64_t timeout_ns) {
    (void)context;
    for (uint64_t start = gbti_now_ns(); value_of(semaphore) < value; gbti_back_off(start))
        if (gbti_now_ns() - start >= timeout_ns)
            return GBT_ERROR_TIMEOUT;
    return GBT_OK;
}

const gbti_private_device_ops gbti_cu_fallback_device_ops = {
    .open = gbti_cu_open_fallback_device,
    .semaphore_create = create,
    .semaphore_export = export_file,
    .semaphore_signal = raise_to,
    .semaphore_value = read_value,
    .semaphore_wait = await_value,
    .counter_import = import,
};
