/* Clears, and copies to and from staging memory. */
#include "opencl_backend.h"

#include <stdlib.h>

/* A buffer that stays mapped, which is how OpenCL gives pinned memory. */
typedef struct cl_staging {
    gbti_staging base;
    cl_mem buffer;
} cl_staging;

gbt_status gbti_cl_clear(gbt_port *port, gbti_view *view) {
    static const cl_uint zeros[4];
    for (; view; view = view->next_plane) {
        const gbti_spec *spec = view->spec;
        cl_mem object = ((gbti_cl_view *)view)->object;
        const size_t origin[3] = {0}, region[] = {spec->width, spec->height, spec->depth};
        GBTI_TRY(spec->format ? GBTI_CL(EnqueueFillImage, gbti_cl_queue_of(port), object, zeros, origin,
                                        region, 0, NULL, NULL)
                              : GBTI_CL(EnqueueFillBuffer, gbti_cl_queue_of(port), object, zeros,
                                        sizeof *zeros, 0, spec->padded_size, 0, NULL, NULL));
    }
    return GBT_OK;
}

static gbt_status enqueue_copy(cl_command_queue queue, const gbti_cl_view *view, const gbti_copy *copy) {
    void *host = (uint8_t *)copy->staging->data + copy->staging_offset;
    const gbti_box *box = &copy->box;
    const size_t origin[] = {box->x, box->y, box->z}, region[] = {box->width, box->height, box->depth};
    if (view->base.spec->format)
        return copy->to_staging ? GBTI_CL(EnqueueReadImage, queue, view->object, CL_FALSE, origin, region, 0,
                                          0, host, 0, NULL, NULL)
                                : GBTI_CL(EnqueueWriteImage, queue, view->object, CL_FALSE, origin, region, 0,
                                          0, host, 0, NULL, NULL);
    return copy->to_staging ? GBTI_CL(EnqueueReadBuffer, queue, view->object, CL_FALSE, copy->offset,
                                      copy->size, host, 0, NULL, NULL)
                            : GBTI_CL(EnqueueWriteBuffer, queue, view->object, CL_FALSE, copy->offset,
                                      copy->size, host, 0, NULL, NULL);
}

/* The caller's own work may come before and after, within one hold. */
gbt_status gbti_cl_copy(gbt_port *port, gbti_view *view, const gbti_copy *copy) {
    GBTI_TRY(gbti_cl_keep_order(port));
    GBTI_TRY(enqueue_copy(gbti_cl_queue_of(port), (const gbti_cl_view *)view, copy));
    return gbti_cl_keep_order(port);
}

static gbt_status fill_staging(const gbti_cl_context *context, cl_staging *staging) {
    GBTI_CL_MAKE(staging->buffer, CreateBuffer, context->handle, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                 staging->base.size, NULL);
    GBTI_CL_MAKE(staging->base.data, EnqueueMapBuffer, context->own_queue, staging->buffer, CL_TRUE,
                 CL_MAP_READ | CL_MAP_WRITE, 0, staging->base.size, 0, NULL, NULL);
    return GBT_OK;
}

gbt_status gbti_cl_staging_create(gbti_context *base, void *pages, uint64_t size, gbti_staging **staging) {
    (void)pages;
    cl_staging *made = malloc(sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    *made = (cl_staging){.base.size = size};
    gbt_status status = fill_staging(gbti_cl_context_of(base), made);
    if (status == GBT_OK)
        *staging = &made->base;
    else
        gbti_cl_staging_destroy(base, &made->base);
    return status;
}

void gbti_cl_staging_destroy(gbti_context *base, gbti_staging *staging) {
    cl_command_queue queue = gbti_cl_context_of(base)->own_queue;
    cl_staging *own = (cl_staging *)staging;
    if (staging->data &&
        gbti_cl.EnqueueUnmapMemObject(queue, own->buffer, staging->data, 0, NULL, NULL) == CL_SUCCESS)
        gbti_cl.Finish(queue);
    if (own->buffer)
        gbti_cl.ReleaseMemObject(own->buffer);
    free(own);
}
