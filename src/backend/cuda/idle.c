/* The idle probe tells whether a context has work on any stream, even one that the library does not know. A
 * free in CUDA waits for all of that work, and blocks every other thread in the driver meanwhile. So the
 * collector asks the probe before it frees.
 *
 * The CUDA calls that query a whole context spoil any graph capture in it, and most that wait for one block
 * the other threads. Unloading a module also waits for the context, but does neither harm. So a thread
 * unloads an empty module, and the context is idle if that call returns at once. Loading a module does block
 * the other threads, so the modules are loaded ahead. */
#include "cuda_backend.h"

enum {
    AT_ONCE_NS = 300000
};

void gbti_cu_probe_init(gbti_cu_probe *probe) {
    gbti_mutex_init(&probe->lock, 0);
    gbti_condition_init(&probe->changed);
}

/* In the context, under the probe's lock. No module is loaded without a spare file descriptor, because CUDA
 * would fail that load of PTX and the next one too. */
static void restock(gbti_cu_probe *probe) {
    static const char empty[] = ".version 6.0\n.target sm_50\n.address_size 64\n";
    while (probe->stock < GBTI_CU_PROBE_MODULES && gbti_os_has_handle_left() &&
           gbti_cu.cuModuleLoadDataEx(&probe->modules[probe->stock], empty, 0, NULL, NULL) == CUDA_SUCCESS)
        probe->stock++;
}

void gbti_cu_probe_prepare(gbti_cu_probe *probe) {
    gbti_mutex_lock(&probe->lock);
    if (!probe->asked && !probe->stock)
        restock(probe);
    gbti_mutex_unlock(&probe->lock);
}

static uint64_t time_unloading(gbti_context *context, CUmodule module) {
    gbti_cu_scope scope;
    if (!gbti_cu_enter_to_free(context, &scope))
        return 0;
    uint64_t start = gbti_now_ns();
    gbti_cu.cuModuleUnload(module);
    uint64_t spent = gbti_now_ns() - start;
    gbti_cu_leave(&scope, GBT_OK);
    return spent;
}

static void *answer(void *argument) {
    gbti_cu_context *context = argument;
    gbti_cu_probe *probe = &context->probe;
    gbti_mutex_lock(&probe->lock);
    while (!probe->is_closing) {
        if (probe->answered == probe->asked) {
            gbti_condition_wait(&probe->changed, &probe->lock);
            continue;
        }
        CUmodule module = probe->modules[--probe->stock];
        gbti_mutex_unlock(&probe->lock);
        bool was_idle = time_unloading(&context->base, module) < AT_ONCE_NS;
        gbti_mutex_lock(&probe->lock);
        probe->was_idle = was_idle;
        probe->answered++;
        gbti_condition_wake_all(&probe->changed);
    }
    gbti_mutex_unlock(&probe->lock);
    return NULL;
}

static bool await_answer(gbti_cu_probe *probe, uint64_t deadline) {
    while (probe->answered != probe->asked && gbti_now_ns() < deadline)
        gbti_condition_wait_until(&probe->changed, &probe->lock, deadline);
    return probe->answered == probe->asked;
}

/* Under the probe's lock. */
static bool ask(gbti_cu_context *context, uint64_t patience_ns) {
    gbti_cu_probe *probe = &context->probe;
    uint64_t deadline = gbti_now_ns() + patience_ns;
    if (probe->answered != probe->asked) { /* an earlier question has found the context busy */
        await_answer(probe, patience_ns > GBTI_BRIEF_NS ? deadline : 0);
        return false;
    }
    probe->has_thread = probe->has_thread || gbti_thread_start(&probe->thread, answer, context);
    /* A context that is busy each time has used the modules up. Loading more waits until it is idle. */
    if (!probe->stock || !probe->has_thread) {
        if (probe->asked)
            gbti_count_host_wait(context->base.hub);
        return true;
    }
    probe->asked++;
    gbti_condition_wake_all(&probe->changed);
    return await_answer(probe, deadline) && probe->was_idle;
}

bool gbti_cu_context_is_idle(gbti_context *base, uint64_t patience_ns) {
    gbti_cu_context *context = gbti_cu_context_of(base);
    gbti_cu_scope scope;
    if (!gbti_cu_enter_to_free(base, &scope))
        return true;
    gbti_mutex_lock(&context->probe.lock);
    bool is_idle = ask(context, patience_ns);
    if (is_idle)
        restock(&context->probe);
    gbti_mutex_unlock(&context->probe.lock);
    gbti_cu_leave(&scope, GBT_OK);
    return is_idle;
}

void gbti_cu_probe_close(gbti_cu_context *context) {
    gbti_cu_probe *probe = &context->probe;
    gbti_mutex_lock(&probe->lock);
    probe->is_closing = true;
    gbti_condition_wake_all(&probe->changed);
    gbti_mutex_unlock(&probe->lock);
    if (probe->has_thread)
        gbti_thread_join(probe->thread);
    while (probe->stock)
        time_unloading(&context->base, probe->modules[--probe->stock]);
    gbti_condition_destroy(&probe->changed);
    gbti_mutex_destroy(&probe->lock);
}
