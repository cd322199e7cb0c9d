/* Each shared semaphore is a local one and a counter in a memory file. A thread keeps the two level. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "staged_semaphores.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/vulkan/vulkan_backend.h"
#include "harness.h"

bool semaphores_are_staged;

/* The validation layer now and then loses track of a queue that the double's thread has let through. */
int start_staged_test(void **state) {
    semaphores_are_staged = true;
    return has_cuda() ? start_test(state) : start_unvalidated_test(state);
}

int end_staged_test(void **state) {
    end_test(state);
    semaphores_are_staged = false;
    return 0;
}

typedef struct bridge {
    gbti_context *context;
    void *semaphore;
    int file;
    _Atomic uint64_t *counter;
} bridge;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bridge bridges[512];
static size_t count;
static bool is_running;

static bool is_staged(const gbti_context *context) {
    return semaphores_are_staged && context->device.flags & GBT_DEVICE_SOFTWARE;
}

static void level(const bridge *self) {
    uint64_t local, shared = *self->counter;
    must(gbti_vk_semaphore_value(self->context, self->semaphore, &local));
    while (local > shared && !atomic_compare_exchange_weak(self->counter, &shared, local))
        continue;
    if (shared > local)
        gbti_vk_semaphore_signal(self->context, self->semaphore, shared);
}

static void *keep_level(void *unused) {
    for (bool goes_on = true; goes_on; usleep(200)) {
        pthread_mutex_lock(&lock);
        for (size_t i = 0; i < count; i++)
            level(&bridges[i]);
        goes_on = is_running = count;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static bridge *find(const gbti_context *context, const void *semaphore) {
    for (size_t i = 0; i < count; i++)
        if (bridges[i].context == context && bridges[i].semaphore == semaphore)
            return &bridges[i];
    return NULL;
}

static gbt_status open_bridge(gbti_context *context, int file, void **semaphore) {
    VkSemaphore made;
    if (file < 0)
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "the process has no file descriptor left");
    must(gbti_vk_timeline_create_local(gbti_vk_context_of(context), &made));
    void *counter =
        ftruncate(file, 8) == 0 ? mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    pthread_t thread;
    pthread_mutex_lock(&lock);
    if (counter == MAP_FAILED || count == COUNT_OF(bridges) ||
        (!is_running && (pthread_create(&thread, NULL, keep_level, NULL) || pthread_detach(thread))))
        die("a semaphore cannot be staged");
    bridges[count++] = (bridge){context, *semaphore = made, file, counter};
    is_running = true;
    pthread_mutex_unlock(&lock);
    return GBT_OK;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(gbti_vk_state_capabilities) __real_gbti_vk_state_capabilities;
__typeof__(gbti_vk_semaphore_create) __real_gbti_vk_semaphore_create;
__typeof__(gbti_vk_semaphore_export) __real_gbti_vk_semaphore_export;
__typeof__(gbti_vk_semaphore_import) __real_gbti_vk_semaphore_import;
__typeof__(gbti_vk_semaphore_destroy) __real_gbti_vk_semaphore_destroy;

gbt_status __wrap_gbti_vk_state_capabilities(gbti_vk_context *context, const char *const *extensions,
                                             uint32_t extension_count, uint32_t features) {
    GBTI_TRY(__real_gbti_vk_state_capabilities(context, extensions, extension_count, features));
    context->base.shares_timelines |= is_staged(&context->base);
    return GBT_OK;
}

gbt_status __wrap_gbti_vk_semaphore_create(gbti_context *context, bool binary, void **semaphore) {
    return is_staged(context) ? open_bridge(context, memfd_create("semaphore", MFD_CLOEXEC), semaphore)
                              : __real_gbti_vk_semaphore_create(context, binary, semaphore);
}

gbt_status __wrap_gbti_vk_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                           void **semaphore) {
    return is_staged(context) ? open_bridge(context, handle, semaphore)
                              : __real_gbti_vk_semaphore_import(context, binary, handle, semaphore);
}

gbt_status __wrap_gbti_vk_semaphore_export(gbti_context *context, void *semaphore, gbti_os_handle *handle) {
    if (!is_staged(context))
        return __real_gbti_vk_semaphore_export(context, semaphore, handle);
    pthread_mutex_lock(&lock);
    int file = find(context, semaphore)->file;
    pthread_mutex_unlock(&lock);
    return gbti_handle_duplicate(file, handle);
}

void __wrap_gbti_vk_semaphore_destroy(gbti_context *context, void *semaphore) {
    pthread_mutex_lock(&lock);
    bridge *found = find(context, semaphore);
    if (found) {
        level(found);
        munmap((void *)found->counter, 8);
        close(found->file);
        *found = bridges[--count];
    }
    pthread_mutex_unlock(&lock);
    __real_gbti_vk_semaphore_destroy(context, semaphore);
}
/* NOLINTEND(bugprone-reserved-identifier) */
