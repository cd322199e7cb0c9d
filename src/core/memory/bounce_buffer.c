/* Host memory that two contexts have both pinned, for one resource's way between them. */
#include "core/memory/bounce_buffer.h"

#include <stdlib.h>

#include "core/state/objects.h"

enum {
    PIECE_ALIGNMENT = 256
};

uint64_t gbti_shuttle_room(uint64_t size) {
    return (size + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
}

void gbti_shuttles_free(gbti_shuttle *shuttle) {
    for (gbti_shuttle *next; shuttle; shuttle = next) {
        next = shuttle->next;
        for (size_t i = 2; i--;)
            if (shuttle->stagings[i])
                shuttle->contexts[i]->backend->staging_destroy(shuttle->contexts[i], shuttle->stagings[i]);
        gbti_pages_free(shuttle->pages);
        free(shuttle);
    }
}

static gbt_status pin(gbti_shuttle *shuttle, const gbti_spec *spec) {
    uint64_t size = spec->size + (uint64_t)(spec->levels + GBTI_MAX_PLANES) * PIECE_ALIGNMENT;
    size = (size + GBTI_PAGES_ALIGNMENT - 1) / GBTI_PAGES_ALIGNMENT * GBTI_PAGES_ALIGNMENT;
    shuttle->pages = gbti_pages_allocate(size);
    if (!shuttle->pages)
        return GBTI_NO_MEMORY();
    for (size_t i = 0; i < 2; i++)
        GBTI_TRY(shuttle->contexts[i]->backend->staging_create(shuttle->contexts[i], shuttle->pages, size,
                                                               &shuttle->stagings[i]));
    return GBT_OK;
}

static bool touches(const gbti_shuttle *shuttle, const gbti_context *context) {
    return shuttle->contexts[0] == context || shuttle->contexts[1] == context;
}

gbt_status gbti_shuttle_get(gbti_resource *resource, gbti_context *a, gbti_context *b, gbti_shuttle **out) {
    gbti_shuttle *shuttle = resource->shuttles;
    while (shuttle && !(touches(shuttle, a) && touches(shuttle, b)))
        shuttle = shuttle->next;
    if (!shuttle) {
        shuttle = malloc(sizeof *shuttle);
        if (!shuttle)
            return GBTI_NO_MEMORY();
        *shuttle = (gbti_shuttle){.contexts = {a, b}};
        gbt_status status = pin(shuttle, &resource->spec);
        if (status != GBT_OK) {
            gbti_shuttles_free(shuttle);
            return status;
        }
        gbti_mutex_lock(&a->hub->lock);
        shuttle->next = resource->shuttles;
        resource->shuttles = shuttle;
        gbti_mutex_unlock(&a->hub->lock);
    }
    *out = shuttle;
    return GBT_OK;
}

void gbti_shuttles_take(gbti_resource *resource, const gbti_context *context, gbti_shuttle **taken) {
    for (gbti_shuttle **link = &resource->shuttles; *link;) {
        gbti_shuttle *shuttle = *link;
        if (!touches(shuttle, context)) {
            link = &shuttle->next;
            continue;
        }
        *link = shuttle->next;
        shuttle->next = *taken;
        *taken = shuttle;
    }
}
