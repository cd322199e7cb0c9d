/* A bounce buffer is host memory that two contexts have both pinned, to copy one resource between them. */
#include "core/memory/bounce_buffer.h"

#include <stdlib.h>

#include "core/state/objects.h"

enum {
    PIECE_ALIGNMENT = 256
};

uint64_t gbti_bounce_buffer_room(uint64_t size) {
    return (size + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
}

void gbti_bounce_buffers_free(gbti_bounce_buffer *bounce_buffer) {
    for (gbti_bounce_buffer *next; bounce_buffer; bounce_buffer = next) {
        next = bounce_buffer->next;
        for (size_t i = 2; i--;)
            if (bounce_buffer->stagings[i])
                bounce_buffer->contexts[i]->backend->transfer->staging_destroy(bounce_buffer->contexts[i],
                                                                               bounce_buffer->stagings[i]);
        gbti_pages_free(bounce_buffer->pages);
        free(bounce_buffer);
    }
}

static gbt_status pin(gbti_bounce_buffer *bounce_buffer, const gbti_spec *spec) {
    uint64_t size = spec->size + (uint64_t)(spec->levels + GBTI_MAX_PLANES) * PIECE_ALIGNMENT;
    size = (size + GBTI_PAGES_ALIGNMENT - 1) / GBTI_PAGES_ALIGNMENT * GBTI_PAGES_ALIGNMENT;
    bounce_buffer->pages = gbti_pages_allocate(size);
    if (!bounce_buffer->pages)
        return GBTI_NO_MEMORY();
    for (size_t i = 0; i < 2; i++)
        GBTI_TRY(bounce_buffer->contexts[i]->backend->transfer->staging_create(
            bounce_buffer->contexts[i], bounce_buffer->pages, size, &bounce_buffer->stagings[i]));
    return GBT_OK;
}

static bool touches(const gbti_bounce_buffer *bounce_buffer, const gbti_context *context) {
    return bounce_buffer->contexts[0] == context || bounce_buffer->contexts[1] == context;
}

gbt_status gbti_bounce_buffer_get(gbti_resource *resource, gbti_context *a, gbti_context *b,
                                  gbti_bounce_buffer **out) {
    GBTI_ASSERT_HELD(&a->hub->copy_lock);
    gbti_bounce_buffer *bounce_buffer = resource->bounce_buffers;
    while (bounce_buffer && !(touches(bounce_buffer, a) && touches(bounce_buffer, b)))
        bounce_buffer = bounce_buffer->next;
    if (!bounce_buffer) {
        bounce_buffer = malloc(sizeof *bounce_buffer);
        if (!bounce_buffer)
            return GBTI_NO_MEMORY();
        *bounce_buffer = (gbti_bounce_buffer){.contexts = {a, b}};
        gbt_status status = pin(bounce_buffer, &resource->spec);
        if (status != GBT_OK) {
            gbti_bounce_buffers_free(bounce_buffer);
            return status;
        }
        gbti_mutex_lock(&a->hub->lock);
        bounce_buffer->next = resource->bounce_buffers;
        resource->bounce_buffers = bounce_buffer;
        gbti_mutex_unlock(&a->hub->lock);
    }
    *out = bounce_buffer;
    return GBT_OK;
}

void gbti_bounce_buffers_take_locked(gbti_resource *resource, const gbti_context *context,
                                     gbti_bounce_buffer **taken) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    for (gbti_bounce_buffer **link = &resource->bounce_buffers; *link;) {
        gbti_bounce_buffer *bounce_buffer = *link;
        if (!touches(bounce_buffer, context)) {
            link = &bounce_buffer->next;
            continue;
        }
        *link = bounce_buffer->next;
        bounce_buffer->next = *taken;
        *taken = bounce_buffer;
    }
}
