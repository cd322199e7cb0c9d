/* No call waits behind a device's work on something else, and memory still comes back by itself. */
#include <gpubaton/pool.h>
#include <gpubaton/ring.h>

#include "backend/opengl/opengl_backend.h"
#include "tests/fixtures/harness.h"

static const double stall_seconds = 2, quick_seconds = 0.25;

/* The queue stays busy with a buffer of its own. */
static void start_long_work(tester *busy) {
    gbt_resource buffer = new_buffer(64, "busy");
    write_pattern(busy, buffer, 1);
    OK(gbt_acquire(busy->port, &buffer, 1, GBT_WRITE));
    tester_stall(busy, stall_seconds);
    OK(gbt_release(busy->port, &buffer, 1));
}

static tester *need_compute(void) {
    tester *self = need(has_cuda() ? GBT_API_CUDA : GBT_API_VULKAN);
    tester_stall(self, 0);
    return self;
}

static gbt_resource used_by(gbt_resource resource, tester *first, tester *second) {
    write_pattern(first, resource, 1);
    expect_pattern(second, resource, 1);
    OK(gbt_port_finish(second->port));
    return resource;
}

#define QUICKLY(call)                                  \
    do {                                               \
        double start = seconds_now();                  \
        call;                                          \
        double seconds = seconds_now() - start;        \
        print_message("%.4f s: %s\n", seconds, #call); \
        assert_true(seconds < quick_seconds);          \
    } while (0)

static void *create(void *resource) {
    *(gbt_resource *)resource = new_buffer(1 << 20, NULL);
    return NULL;
}

static void *destroy(void *resource) {
    must(gbt_resource_destroy(hub, *(gbt_resource *)resource));
    return NULL;
}

static void hand_off(const tester *self, gbt_resource resource) {
    OK(gbt_acquire(self->port, &resource, 1, GBT_READ));
    OK(gbt_release(self->port, &resource, 1));
}

CASE(destroying_and_creating_do_not_wait_for_other_work) {
    tester *compute = need_compute(), *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer = used_by(new_buffer(1 << 20, NULL), compute, opengl), made;
    gbt_resource texture = used_by(new_texture(64, 64), compute, opengl);
    gbt_resource off_thread = used_by(new_buffer(1 << 20, NULL), compute, opengl);
    gbt_resource kept = used_by(new_buffer(64, NULL), compute, opengl);
    const gbt_buffer_desc *slot = GBT_DESC(gbt_buffer_desc, .size = 1 << 20);
    gbt_ring *ring;
    gbt_pool *pool;
    gbt_frame frame = {sizeof frame};
    OK(gbt_ring_create(hub, GBT_DESC(gbt_ring_desc, .buffer = slot), &ring));
    OK(gbt_ring_begin_write(ring, compute->port, 0, &frame));
    OK(gbt_ring_cancel_write(ring));
    OK(gbt_pool_create(hub, NULL, &pool));
    OK(gbt_pool_take_buffer(pool, slot, &made));
    OK(gbt_resource_destroy(hub, used_by(made, compute, opengl)));

    start_long_work(compute);
    uint64_t waits = hub_counters(hub).host_waits;
    QUICKLY(destroy(&buffer));
    QUICKLY(destroy(&texture));
    QUICKLY(OK(gbt_ring_resize(ring, slot, NULL)));
    QUICKLY(on_another_thread(create, &made));
    QUICKLY(on_another_thread(destroy, &off_thread));

    QUICKLY(OK(gbt_pool_destroy(pool)));
    QUICKLY(OK(gbt_ring_destroy(ring)));
    assert_int_equal(hub_counters(hub).host_waits, waits);
    QUICKLY(hand_off(opengl, kept));
    QUICKLY(OK(gbt_port_finish(opengl->port)));
    compute->ops->finish(compute);
    expect_freed_soon();
}

CASE(work_that_the_library_cannot_see_is_not_waited_for) {
    tester *compute = need_compute();
    gbt_resource buffer = used_by(new_buffer(1 << 20, NULL), compute, need(GBT_API_VULKAN)), made;
    tester_stall(compute, stall_seconds);
    QUICKLY(destroy(&buffer));
    for (int i = 0; i < 10; i++) {
        QUICKLY(create(&made));
        QUICKLY(OK(gbt_resource_register(compute->port, made)));
        QUICKLY(destroy(&made));
    }
    compute->ops->finish(compute);
    expect_freed_soon();
    assert_int_equal(hub_counters(hub).bytes_allocated, 0);
}

CASE(a_busy_opengl_queue_holds_up_no_destroy) {
    tester *opengl = need(GBT_API_OPENGL), *vulkan = need(GBT_API_VULKAN);
    tester_stall(opengl, 0);
    gbt_resource buffer = used_by(new_buffer(1 << 20, NULL), vulkan, opengl);
    gbt_resource texture = used_by(new_texture(64, 64), vulkan, opengl);
    if (!is_on_gpu(opengl->port))
        skip_because("llvmpipe runs a compute shader within the call");
    tester_stall(opengl, stall_seconds);
    uint64_t waits = hub_counters(hub).host_waits;
    QUICKLY(destroy(&buffer));
    QUICKLY(destroy(&texture));
    for (int i = 0; i < 20; i++)
        QUICKLY(OK(gbt_hub_collect(hub)));
    assert_int_equal(hub_counters(hub).host_waits, waits);
    opengl->ops->finish(opengl);
    OK(gbt_port_finish(opengl->port));
    expect_freed_soon();
}

static GLenum APIENTRY never_in_time(GLsync sync, GLbitfield flags, GLuint64 timeout) {
    (void)sync, (void)flags, (void)timeout;
    return GL_TIMEOUT_EXPIRED;
}

CASE(opengl_views_are_kept_while_the_queue_says_that_it_is_busy) {
    tester *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer = used_by(new_buffer(1 << 20, NULL), need(GBT_API_VULKAN), opengl);
    gbti_gl_functions *functions = &gbti_gl_context_of(opengl->port->context)->gl;
    PFNGLCLIENTWAITSYNCPROC real = functions->ClientWaitSync;
    functions->ClientWaitSync = never_in_time;
    destroy(&buffer);
    for (int i = 0; i < 20; i++)
        OK(gbt_hub_collect(hub));
    functions->ClientWaitSync = real;
    assert_int_equal(hub_counters(hub).retired, 1);
    OK(gbt_port_finish(opengl->port));
    expect_freed_soon();
}

GROUP(stalls, TEST(destroying_and_creating_do_not_wait_for_other_work),
      TEST(a_busy_opengl_queue_holds_up_no_destroy),
      TEST(opengl_views_are_kept_while_the_queue_says_that_it_is_busy),
      TEST(work_that_the_library_cannot_see_is_not_waited_for))
