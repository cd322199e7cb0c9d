/* A thread for each port, all after the same resources. */
#include <gpubaton/pool.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/fixtures/harness.h"

enum {
    TURNS = 150
};

static gbt_resource contested;
static uint32_t latest;
static atomic_uint wrong;
static atomic_bool stopping;

static void take(const tester *self, gbt_resource resource, gbt_access access) {
    gbt_status status;
    while ((status = gbt_acquire(self->port, &resource, 1, access)) == GBT_ERROR_CONFLICT)
        sched_yield();
    must(status);
}

/* Holding the buffer guards its seed. */
static void take_a_turn(tester *self, gbt_resource buffer, uint32_t *seed, gbt_access access) {
    take(self, buffer, access);
    uint32_t expected = *seed;
    tester_snapshot(self, buffer);
    if (access == GBT_WRITE)
        tester_fill(self, buffer, ++*seed);
    must(gbt_release(self->port, &buffer, 1));
    wrong += tester_first_wrong_byte(self, expected) >= 0;
}

static void *take_turns(void *argument) {
    tester *self = argument;
    if (self->api == GBT_API_OPENGL)
        must(gbt_opengl_make_current(self->port, 1));
    for (int turn = 0; turn < TURNS; turn++)
        take_a_turn(self, contested, &latest, turn % 3 ? GBT_WRITE : GBT_READ);
    if (self->api == GBT_API_OPENGL)
        must(gbt_opengl_make_current(self->port, 0));
    return NULL;
}

static void *churn(void *unused) {
    while (!stopping) {
        gbt_port *port;
        gbt_resource buffer;
        uint32_t word;
        must(gbt_host_attach(hub, NULL, &port));
        must(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4096), &buffer));
        must(gbt_host_read(port, buffer, 0, &word, sizeof word));
        wrong += word != 0;
        must(gbt_resource_destroy(hub, buffer));
        must(gbt_port_detach(port));
    }
    return unused;
}

CASE(threads_pass_one_buffer_round) {
    tester *testers[API_COUNT];
    size_t count = need_all(testers);
    gbt_port *opengl = NULL;
    for (size_t i = 0; i < count; i++)
        opengl = testers[i]->api == GBT_API_OPENGL ? testers[i]->port : opengl;
    latest = 0;
    wrong = 0;
    stopping = false;
    contested = new_buffer(1 << 16, "contested");
    OK(gbt_opengl_make_current(opengl, 0));
    pthread_t threads[API_COUNT], churner;
    assert_int_equal(pthread_create(&churner, NULL, churn, NULL), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, testers[i]), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    stopping = true;
    pthread_join(churner, NULL);
    OK(gbt_opengl_make_current(opengl, 1));
    assert_int_equal(wrong, 0);
    assert_int_equal(latest, count * TURNS * 2 / 3);
    expect_pattern(testers[0], contested, latest);
}

enum {
    THREADS = 8,
    STEPS = 200,
    COMMONS = 3
};

/* What the eight threads have in common. */
static struct {
    gbt_resource buffers[COMMONS];
    uint32_t seeds[COMMONS];
    gbt_pool *pool;
    gbt_port *neighbour; /* that nobody works on */
} commons;

typedef struct worker {
    tester *tester;
    uint32_t number;
    gbt_fence *fence;
    struct worker *next;
    _Atomic uint64_t signalled;
} worker;

static void use_and_drop(tester *self, gbt_resource own, uint32_t seed) {
    take(self, own, GBT_DISCARD);
    tester_fill(self, own, seed);
    must(gbt_release(self->port, &own, 1));
    take(self, own, GBT_READ);
    tester_snapshot(self, own);
    must(gbt_release(self->port, &own, 1));
    must(gbt_resource_destroy(hub, own));
    wrong += tester_first_wrong_byte(self, seed) >= 0;
}

static void ask_about(const tester *self, gbt_resource buffer) {
    gbt_route route = {sizeof route};
    gbt_holder holders[THREADS];
    uint32_t count;
    must(gbt_resource_retain(hub, buffer));
    must(gbt_resource_get_route(self->port, commons.neighbour, buffer, &route));
    must(gbt_resource_get_holders(hub, buffer, holders, THREADS, &count));
    for (uint32_t i = 0; i < count; i++)
        wrong += holders[i].port == self->port || (count > 1 && holders[i].access != GBT_READ);
    wrong += hub_counters(hub).resources < COMMONS;
    must(gbt_resource_destroy(hub, buffer));
}

static void visit(gbt_resource buffer) {
    gbt_port *port;
    must(gbt_host_attach(hub, NULL, &port));
    must(gbt_resource_register(port, buffer));
    must(gbt_port_detach(port));
}

static void follow(worker *self, uint32_t step) {
    uint64_t awaited = self->next->signalled, reached;
    must(gbt_fence_signal(self->tester->port, self->fence, step));
    self->signalled = step;
    must(gbt_fence_wait(self->tester->port, self->next->fence, awaited));
    must(gbt_port_finish(self->tester->port));
    must(gbt_fence_get_value(self->next->fence, &reached));
    wrong += reached < awaited;
}

static void *do_everything(void *argument) {
    worker *self = argument;
    const gbt_buffer_desc *desc = GBT_DESC(gbt_buffer_desc, .size = 4096);
    if (self->tester->api == GBT_API_OPENGL)
        must(gbt_opengl_make_current(self->tester->port, 1));
    for (uint32_t step = 1; step <= STEPS; step++) {
        uint32_t choice = pattern_word(step, self->number) % 8, which = pattern_word(step, 99) % COMMONS;
        gbt_resource own;
        if (choice < 3) {
            take_a_turn(self->tester, commons.buffers[which], &commons.seeds[which],
                        choice ? GBT_READ : GBT_WRITE);
        } else if (choice < 5) {
            must(choice == 3 ? gbt_buffer_create(hub, desc, &own)
                             : gbt_pool_take_buffer(commons.pool, desc, &own));
            use_and_drop(self->tester, own, step);
        } else if (choice == 5) {
            ask_about(self->tester, commons.buffers[which]);
            must(gbt_pool_trim(commons.pool, 8192));
        } else if (choice == 6) {
            visit(commons.buffers[which]);
        } else {
            follow(self, step);
        }
    }
    if (self->tester->api == GBT_API_OPENGL)
        must(gbt_opengl_make_current(self->tester->port, 0));
    return NULL;
}

CASE(eight_threads_do_everything_at_once) {
    const gbt_api apis[THREADS] = {has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN,
                                   GBT_API_VULKAN,
                                   GBT_API_VULKAN,
                                   GBT_API_OPENCL,
                                   GBT_API_OPENCL,
                                   GBT_API_HOST,
                                   GBT_API_HOST,
                                   GBT_API_OPENGL};
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){need(apis[i]), i + 1, .next = &workers[(i + 1) % THREADS]};
        OK(gbt_fence_create(hub, NULL, &workers[i].fence));
    }
    commons.neighbour = need(GBT_API_HOST)->port;
    OK(gbt_pool_create(hub, NULL, &commons.pool));
    for (size_t i = 0; i < COMMONS; i++) {
        commons.buffers[i] = new_buffer(4096, NULL);
        commons.seeds[i] = 0;
    }
    wrong = 0;
    OK(gbt_opengl_make_current(workers[THREADS - 1].tester->port, 0));
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, do_everything, &workers[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    OK(gbt_opengl_make_current(workers[THREADS - 1].tester->port, 1));
    assert_int_equal(wrong, 0);
    for (size_t i = 0; i < COMMONS; i++) {
        assert_true(commons.seeds[i] > THREADS);
        expect_pattern(workers[i].tester, commons.buffers[i], commons.seeds[i]);
    }
}

static _Atomic gbt_resource doomed;

static void *fetch_views(void *port) {
    while (!stopping)
        if (!gbt_vulkan_buffer(port, doomed))
            wrong += last_status() != GBT_ERROR_STALE_HANDLE;
    return NULL;
}

CASE(a_view_may_be_fetched_while_its_resource_is_destroyed) {
    gbt_port *port = need(GBT_API_VULKAN)->port;
    doomed = new_buffer(64, NULL);
    wrong = 0;
    stopping = false;
    pthread_t fetcher;
    assert_int_equal(pthread_create(&fetcher, NULL, fetch_views, port), 0);
    for (int i = 0; i < 500; i++) {
        OK(gbt_resource_destroy(hub, doomed));
        doomed = new_buffer(64, NULL);
    }
    stopping = true;
    pthread_join(fetcher, NULL);
    assert_int_equal(wrong, 0);
}

GROUP(threads, TEST(eight_threads_do_everything_at_once),
      TEST(a_view_may_be_fetched_while_its_resource_is_destroyed), TEST(threads_pass_one_buffer_round),
      OPENCL_TEST(threads_pass_one_buffer_round), BINARY_TEST(threads_pass_one_buffer_round))
