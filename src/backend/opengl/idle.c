/* NVIDIA's OpenGL deletes imported memory only behind all of the context's work, and blocks until then. So
 * the collector first asks whether the context is idle. A sync object gives the answer, which covers work
 * that the library does not know. */
#include "opengl_backend.h"

enum {
    MOST_BUSY_ANSWERS = 8
};

bool gbti_gl_view_free_waits(const gbti_view *view) {
    return ((const gbti_gl_view *)view)->is_imported;
}

void gbti_gl_probe_destroy(gbti_gl_context *context) {
    if (context->probe && !context->base.gone)
        context->gl.DeleteSync(context->probe);
    context->probe = NULL;
}

static bool probe_has_run(gbti_gl_context *context, uint64_t patience_ns) {
    if (context->gl.ClientWaitSync(context->probe, GL_SYNC_FLUSH_COMMANDS_BIT, patience_ns) ==
        GL_TIMEOUT_EXPIRED)
        return false;
    gbti_gl_probe_destroy(context);
    return true;
}

bool gbti_gl_context_is_idle(gbti_context *base, uint64_t patience_ns) {
    gbti_gl_context *context = gbti_gl_context_of(base);
    if (base->gone || context->system.current_context() != context->handle)
        return true;
    /* One long piece of work counts as one answer, however often it is asked about. */
    if (context->probe && !probe_has_run(context, patience_ns > GBTI_BRIEF_NS ? patience_ns : 0))
        return false;
    context->probe = context->gl.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (context->probe && !probe_has_run(context, patience_ns)) {
        if (++context->busy_answers <= MOST_BUSY_ANSWERS)
            return false;
        gbti_count_host_wait(base->hub);
    }
    context->busy_answers = 0;
    return true;
}
