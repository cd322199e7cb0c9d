/* A thread for each port, all after one buffer, while another creates and destroys. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "harness.h"

enum {
    TURNS = 150
};

static gbt_resource contested;
static uint32_t latest; /* guarded by holding `contested` */
static atomic_uint wrong;
static atomic_bool stopping;

static void take(const actor *self, gbt_access access) {
    gbt_status status;
    while ((status = gbt_acquire(self->port, &contested, 1, access)) == GBT_ERROR_CONFLICT)
        sched_yield();
    must(status);
}

static void *take_turns(void *argument) {
    actor *self = argument;
    if (self->api == GBT_API_OPENGL)
        must(gbt_opengl_make_current(self->port, 1));
    for (int turn = 0; turn < TURNS; turn++) {
        gbt_access access = turn % 3 ? GBT_WRITE : GBT_READ;
        take(self, access);
        uint32_t expected = latest;
        actor_snapshot(self, contested);
        if (access == GBT_WRITE)
            actor_fill(self, contested, ++latest);
        must(gbt_release(self->port, &contested, 1));
        wrong += actor_first_wrong_byte(self, expected) >= 0;
    }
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
    actor *actors[API_COUNT];
    size_t count = need_all(actors);
    gbt_port *opengl = NULL;
    for (size_t i = 0; i < count; i++)
        opengl = actors[i]->api == GBT_API_OPENGL ? actors[i]->port : opengl;
    latest = 0;
    wrong = 0;
    stopping = false;
    contested = new_buffer(1 << 16, "contested");
    OK(gbt_opengl_make_current(opengl, 0));
    pthread_t threads[API_COUNT], churner;
    assert_int_equal(pthread_create(&churner, NULL, churn, NULL), 0);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, actors[i]), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    stopping = true;
    pthread_join(churner, NULL);
    OK(gbt_opengl_make_current(opengl, 1));
    assert_int_equal(wrong, 0);
    assert_int_equal(latest, count * TURNS * 2 / 3);
    expect_pattern(actors[0], contested, latest);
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

GROUP(threads, TEST(a_view_may_be_fetched_while_its_resource_is_destroyed),
      TEST(threads_pass_one_buffer_round), OPENCL_TEST(threads_pass_one_buffer_round),
      BINARY_TEST(threads_pass_one_buffer_round))
