/* What is particular to the OpenGL port. GLX has a program of its own, since it needs a display. */
#include "backend/opengl/opengl_backend.h"
#include "support/gl.h"
#include "tests/fixtures/harness.h"

CASE(the_context_must_be_current) {
    tester *opengl = need(GBT_API_OPENGL), *vulkan = need(GBT_API_VULKAN);
    gbt_resource seen = new_buffer(64, NULL), unseen = new_buffer(64, NULL);
    GLuint name = gbt_opengl_buffer(opengl->port, seen);
    gbt_port *port;
    OK(gbt_opengl_make_current(opengl->port, 0));
    REFUSED(gbt_opengl_attach(hub, NULL, &port), WRONG_THREAD, "no OpenGL context is current");
    REFUSED(gbt_acquire(opengl->port, &seen, 1, GBT_READ), WRONG_THREAD, "port 'opengl'");
    NO_VIEW(gbt_opengl_buffer(opengl->port, unseen), WRONG_THREAD, "not current");
    assert_int_equal(gbt_opengl_buffer(opengl->port, seen), name);
    REFUSED(gbt_port_detach(opengl->port), WRONG_THREAD, "");
    REFUSED(gbt_hub_destroy(hub), BUSY, "not current");
    OK(gbt_opengl_make_current(opengl->port, 1));
    expect_usable(opengl, vulkan);
}

CASE(a_failed_attach_leaves_the_current_context) {
    tester *opengl = need(GBT_API_OPENGL);
    gbt_port *port;
    while (gbt_host_attach(hub, NULL, &port) == GBT_OK)
        continue;
    REFUSED(make_port(hub, GBT_API_OPENGL, &port), UNSUPPORTED, "at most");
    expect_usable(opengl, opengl);
}

CASE(attaching_the_current_context_again_shares_its_views) {
    tester *first = need(GBT_API_OPENGL);
    gbt_port *port;
    OK(gbt_opengl_attach(hub, NULL, &port));
    gbt_resource texture = new_texture(4, 4);
    assert_int_equal(gbt_opengl_texture(port, texture), gbt_opengl_texture(first->port, texture));
    expect_usable(first, adopt_port(port));
}

static void *destroy(void *resource) {
    must(gbt_resource_destroy(hub, *(gbt_resource *)resource));
    return NULL;
}

CASE(objects_are_deleted_on_the_contexts_thread) {
    tester *opengl = need(GBT_API_OPENGL);
    gbt_resource buffer = new_buffer(64, NULL), other = new_buffer(64, NULL);
    expect_pattern(opengl, buffer, 0);
    OK(gbt_port_finish(opengl->port));
    GLuint name = gbt_opengl_buffer(opengl->port, buffer);
    assert_int_not_equal(gbt_opengl_buffer(opengl->port, other), name);
    on_another_thread(destroy, &buffer);
    assert_true(gl.IsBuffer(name));
    assert_int_equal(hub_counters(hub).retired, 1);
    /* A release deletes it once the context is idle, which can take a while on a GPU that others use. */
    for (double start = seconds_now(); gl.IsBuffer(name) && seconds_now() - start < 5; pause_briefly())
        write_pattern(opengl, other, 1);
    assert_false(gl.IsBuffer(name));
    expect_freed_soon();
}

CASE(bindings_and_pixel_state_are_left_as_found) {
    static const GLenum stores[] = {GL_PACK_ROW_LENGTH,    GL_UNPACK_ROW_LENGTH, GL_PACK_SKIP_ROWS,
                                    GL_UNPACK_SKIP_PIXELS, GL_PACK_ALIGNMENT,    GL_UNPACK_ALIGNMENT};
    static const GLenum targets[][2] = {{GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
                                        {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
                                        {GL_ARRAY_BUFFER, GL_ARRAY_BUFFER_BINDING}};
    for (int with_vulkan = 0; with_vulkan < 2; with_vulkan++) {
        restart_hub(with_vulkan ? 0 : GBT_API_BIT(GBT_API_VULKAN));
        tester *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
        GLuint mine;
        GLint found;
        gl.CreateBuffers(1, &mine);
        for (size_t i = 0; i < COUNT_OF(stores); i++)
            gl.PixelStorei(stores[i], 8);
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            gl.BindBuffer(targets[i][0], mine);

        expect_usable(opengl, host);
        for (size_t i = 0; i < COUNT_OF(stores); i++) {
            gl.GetIntegerv(stores[i], &found);
            assert_int_equal(found, 8);
        }
        for (size_t i = 0; i < COUNT_OF(targets); i++) {
            gl.GetIntegerv(targets[i][1], &found);
            assert_int_equal(found, mine);
        }
        gl.GetIntegerv(GL_TEXTURE_BINDING_2D, &found);
        assert_int_equal(found, 0);
    }
}

CASE(the_callers_pending_error_is_logged_and_not_taken_for_ours) {
    tester *opengl = need(GBT_API_OPENGL);
    gl.Enable(0);
    expect_pattern(opengl, new_buffer(64, NULL), 0);
    assert_int_equal(times_logged("cleared GL_INVALID_ENUM"), 1);
}

CASE(memory_of_opengls_own_goes_with_its_context) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_resource buffer = new_buffer(64, "in opengl"), made;
    REFUSED(
        gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4, .usage = GBT_USAGE_HOST_VISIBLE), &made),
        UNSUPPORTED, "disabled_apis");
    write_pattern(opengl, buffer, 1);
    OK(gbt_acquire(host->port, &buffer, 1, GBT_READ));
    gbt_port *leaving = dismiss(opengl);
    REFUSED(gbt_port_detach(leaving), BUSY, "port 'host' holds it");
    OK(gbt_release(host->port, &buffer, 1));
    OK(gbt_port_detach(leaving));
    assert_int_equal(resource_info(hub, buffer).allocator, GBT_API_NONE);

    REFUSED(gbt_acquire(host->port, &buffer, 1, GBT_READ), CONTENTS_LOST, "'in opengl'");
    assert_int_equal(hub_counters(hub).bytes_allocated, 0);
    opengl = need(GBT_API_OPENGL);
    write_pattern(opengl, buffer, 2);
    expect_pattern(host, buffer, 2);
}

CASE(a_resource_of_two_contexts_is_freed_by_each_in_turn) {
    gbt_port *ports[2];
    for (size_t i = 0; i < 2; i++)
        OK(make_port(hub, GBT_API_OPENGL, &ports[i]));
    gbt_resource buffer = new_buffer(64, NULL);
    for (size_t i = 0; i < 2; i++) {
        OK(gbt_opengl_make_current(ports[i], 1));
        OK(gbt_acquire(ports[i], &buffer, 1, GBT_WRITE));
        OK(gbt_release(ports[i], &buffer, 1));
    }
    OK(gbt_resource_destroy(hub, buffer));
    OK(gbt_port_finish(ports[1]));
    assert_int_equal(hub_counters(hub).retired, 1);
    OK(gbt_opengl_make_current(ports[0], 1));
    OK(gbt_port_finish(ports[0]));
    assert_int_equal(hub_counters(hub).retired + hub_counters(hub).bytes_allocated, 0);
    REFUSED(gbt_hub_destroy(hub), BUSY, "detach the port where it is or, if the context has been destroyed");
    OK(gbt_port_detach(ports[0]));
    OK(gbt_opengl_make_current(ports[1], 1));
}

CASE(memory_of_opengls_own_needs_its_context) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    gbt_port *first, *second, *host = need(GBT_API_HOST)->port;
    gbt_resource buffer;
    uint32_t word = 1;
    OK(make_port(hub, GBT_API_OPENGL, &first));
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4, .flags = GBT_RESOURCE_ALLOW_COPY),
                         &buffer));
    OK(make_port(hub, GBT_API_OPENGL, &second));
    REFUSED(gbt_acquire(second, &buffer, 1, GBT_READ), UNSUPPORTED, "both contexts current");
    OK(gbt_opengl_make_current(first, 1));
    OK(gbt_port_detach(first));

    /* A write that is refused must not make the lost contents count as valid. */
    OK(gbt_opengl_make_current(second, 1));
    OK(gbt_resource_register(second, buffer));
    OK(gbt_opengl_make_current(second, 0));
    REFUSED(gbt_host_write(host, buffer, 0, &word, 4), WRONG_THREAD, "");
    OK(gbt_opengl_make_current(second, 1));
    REFUSED(gbt_host_read(host, buffer, 0, &word, 4), CONTENTS_LOST, "");
}

static GLenum APIENTRY never_done(GLsync fence, GLbitfield flags, GLuint64 timeout) {
    (void)fence, (void)flags, (void)timeout;
    return GL_TIMEOUT_EXPIRED;
}

CASE(an_asynchronous_read_that_times_out_loses_no_port) {
    tester *opengl = need(GBT_API_OPENGL), *host = need(GBT_API_HOST);
    gbt_resource buffer = new_buffer(64, NULL);
    if (route_of(opengl, need(GBT_API_VULKAN), buffer).sync != GBT_SYNC_HOST)
        skip_even_on_a_gpu("with shared semaphores, a release waits for nothing");
    write_pattern(opengl, buffer, 1);
    gbti_gl_context *context = gbti_gl_context_of(opengl->port->context);
    PFNGLCLIENTWAITSYNCPROC real = context->gl.ClientWaitSync;
    context->gl.ClientWaitSync = never_done;
    gbt_status status = gbt_host_read_async(host->port, opengl->port, buffer, 0, 4, &(gbt_ticket){0});
    context->gl.ClientWaitSync = real;
    REFUSED(status, TIMEOUT, "did not finish");
    OK(gbt_release(opengl->port, &buffer, 1));
    expect_pattern(host, buffer, 1);
}

GROUP(opengl, TEST(an_asynchronous_read_that_times_out_loses_no_port),
      TEST(a_resource_of_two_contexts_is_freed_by_each_in_turn),
      TEST(memory_of_opengls_own_needs_its_context), TEST(the_context_must_be_current),
      TEST(a_failed_attach_leaves_the_current_context),
      TEST(attaching_the_current_context_again_shares_its_views),
      TEST(objects_are_deleted_on_the_contexts_thread), TEST(bindings_and_pixel_state_are_left_as_found),
      TEST(the_callers_pending_error_is_logged_and_not_taken_for_ours),
      TEST(memory_of_opengls_own_goes_with_its_context))
