/* A build without CUDA's headers. It can have no CUDA port, so only segment_allocate is ever reached. */
#include "cuda_services.h"
#include "paint/paint.h"

static gbt_status absent(void) {
    return fail(GBT_ERROR_UNSUPPORTED, 0, "gpubaton was built without CUDA");
}

gbt_status stream_create(gbt_port *port, bool is_blocking, struct CUstream_st **stream) {
    (void)port, (void)is_blocking, (void)stream;
    return absent();
}

gbt_status stream_expect_no_capture(gbt_port *port, struct CUstream_st *stream) {
    (void)port, (void)stream;
    return absent();
}

gbt_status stream_join(gbt_port *port, struct CUstream_st *first, struct CUstream_st *waiter) {
    (void)port, (void)first, (void)waiter;
    return absent();
}

gbt_status segment_allocate(uint64_t size, int device, uint64_t *base) {
    (void)size, (void)device, (void)base;
    return absent();
}

void segment_free(uint64_t base) {
    (void)base;
}

void segment_find(uint64_t pointer, uint64_t *base) {
    (void)pointer;
    *base = 0;
}

gbt_status segment_anchor(gbt_hub *hub, gbt_port *port, uint64_t base, gbt_resource *resource) {
    (void)hub, (void)port, (void)base, (void)resource;
    return absent();
}

gbt_status segment_adopt(gbt_port *port, uint64_t base, gbt_resource *resource) {
    (void)port, (void)base, (void)resource;
    return absent();
}

void segments_leave_hub(gbt_hub *hub) {
    (void)hub;
}

gbt_status painter_create(gbt_port *cuda, painter **made) {
    (void)cuda, (void)made;
    return absent();
}

gbt_status painter_run(gbt_port *cuda, const painter *self, const paint_job *job) {
    (void)cuda, (void)self, (void)job;
    return absent();
}

gbt_status painter_destroy(gbt_port *cuda, painter *self) {
    (void)cuda, (void)self;
    return absent();
}

gbt_status context_make_current(gbt_port *port) {
    (void)port;
    return absent();
}
