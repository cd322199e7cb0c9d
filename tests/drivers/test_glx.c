/* A context of the caller's own, through GLX. Needs a display. */
#include <GL/glx.h>

#include "tests/fixtures/harness.h"

static Display *display;
static GLXPbuffer surface;

static GLXContext new_current_context(void) {
    int count;
    GLXFBConfig *configs = glXChooseFBConfig(display, DefaultScreen(display),
                                             (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count);
    assert_non_null(configs);
    if (!surface)
        surface =
            glXCreatePbuffer(display, configs[0], (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    GLXContext context = glXCreateNewContext(display, configs[0], GLX_RGBA_TYPE, NULL, True);
    XFree(configs);
    assert_true(glXMakeContextCurrent(display, surface, surface, context));
    return context;
}

static void destroy_context(GLXContext context) {
    glXMakeContextCurrent(display, None, None, NULL);
    glXDestroyContext(display, context);
}

static tester *attach_current(void) {
    gbt_port *port;
    OK(gbt_opengl_attach(hub, NULL, &port));
    return adopt_port(port);
}

CASE(a_glx_context_passes_every_scenario) {
    GLXContext context = new_current_context();
    tester *opengl = attach_current(), *vulkan = need(GBT_API_VULKAN);
    uint32_t devices;
    gbt_status listed = gbt_device_list(GBT_API_OPENGL, NULL, 0, &devices);
    if (listed != GBT_OK) /* NVIDIA's driver */
        REFUSED(listed, UNSUPPORTED, "while a GLX context is current");
    assert_ptr_equal(glXGetCurrentContext(), context);
    REFUSED(gbt_opengl_make_current(opengl->port, 1), BAD_ARGUMENT, "is yours");
    for (size_t i = 0; i < 2 * scenario_count; i++) {
        outcome result = scenario_run(&scenarios[i / 2], i % 2 ? opengl : vulkan, i % 2 ? vulkan : opengl, 0);
        if (!result.passed)
            fail_msg("%s: %s", scenarios[i / 2].name, result.reason);
    }
    OK(gbt_port_detach(dismiss(opengl)));
    destroy_context(context);
    OK(gbt_device_list(GBT_API_OPENGL, NULL, 0, &devices));
}

CASE(a_port_is_abandoned_after_its_context_is_gone) {
    GLXContext context = new_current_context();
    tester *opengl = attach_current(), *host = need(GBT_API_HOST);
    gbt_resource finished = new_texture(9, 9), unfinished = new_buffer(64, NULL);
    write_pattern(opengl, finished, 1);
    OK(gbt_acquire(opengl->port, &unfinished, 1, GBT_WRITE));
    gbt_port *port = dismiss(opengl);
    destroy_context(context);
    REFUSED(gbt_port_detach(port), WRONG_THREAD, "");
    OK(gbt_port_abandon(port));
    REFUSED(gbt_acquire(host->port, &unfinished, 1, GBT_READ), CONTENTS_LOST, "");

    context = new_current_context();
    opengl = attach_current();
    expect_pattern(opengl, finished, 1);
    OK(gbt_port_detach(dismiss(opengl)));
    destroy_context(context);
}

GROUP(glx, TEST(a_glx_context_passes_every_scenario), TEST(a_port_is_abandoned_after_its_context_is_gone))

int main(void) {
    display = XOpenDisplay(NULL);
    if (!display)
        die("the GLX tests need a display; run them under xvfb-run");
    int failed = run_glx();
    glXDestroyPbuffer(display, surface);
    XCloseDisplay(display);
    return failed;
}
