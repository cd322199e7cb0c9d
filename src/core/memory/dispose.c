/* This file frees one piece of garbage. */
#include "core/memory/dispose.h"

#include <stdlib.h>

#include "core/memory/bounce_buffer.h"
#include "core/memory/garbage.h"
#include "core/memory/retire.h"
#include "core/memory/view.h"
#include "core/state/discard.h"
#include "core/state/objects.h"

/* The twin may have to wait, so it stays on the resource while the caller gets the adopted object back. */
static void leave_twin(gbti_resource *resource, gbti_view *view) {
    if (!view->twin)
        return;
    view->twin->next = resource->views;
    resource->views = view->twin;
    view->twin = NULL;
}

/* A part is either the resource's bounce buffers or one view. */
static void free_next_part_locked(gbt_hub *hub, gbti_resource *resource) {
    gbti_bounce_buffer *bounce_buffers = resource->bounce_buffers;
    gbti_view *view = resource->garbage.object;
    resource->bounce_buffers = NULL;
    if (view) {
        gbti_view_unlink_locked(resource, view);
        leave_twin(resource, view);
    }
    resource->is_being_freed = true;
    gbti_mutex_unlock(&hub->lock);
    gbti_bounce_buffers_free(bounce_buffers);
    if (view)
        gbti_view_free(hub, view);
    gbti_mutex_lock(&hub->lock);
    if (resource->is_being_freed) /* The flag is clear if the object was adopted again meanwhile. */
        gbti_garbage_add_resource_locked(hub, resource);
    resource->is_being_freed = false;
}

void gbti_garbage_free_locked(gbt_hub *hub, gbti_garbage *garbage) {
    GBTI_ASSERT_HELD(&hub->collect_lock);
    GBTI_ASSERT_HELD(&hub->lock);
    gbti_resource *resource = garbage->destroy ? NULL : GBTI_OWNER(garbage, gbti_resource, garbage);
    if (resource && garbage->pile == &hub->viewless) {
        GBTI_ASSERT(!resource->views && !resource->replicas);
        gbti_unretire_locked(hub, resource);
        free(resource);
        return;
    }
    gbti_garbage_remove_locked(hub, garbage);
    if (resource) {
        free_next_part_locked(hub, resource);
        return;
    }
    gbti_mutex_unlock(&hub->lock);
    garbage->destroy(garbage->context, garbage->object);
    free(garbage);
    gbti_mutex_lock(&hub->lock);
}

void gbti_garbage_free_all(gbti_context *context) {
    GBTI_ASSERT_HELD(&context->hub->collect_lock);
    gbti_mutex_lock(&context->hub->lock);
    for (uint32_t needs = 0; needs < GBTI_GARBAGE_PILES; needs++)
        while (context->garbage[needs].count)
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): each is taken off the list before it is freed. */
            gbti_garbage_free_locked(context->hub,
                                     GBTI_OWNER(context->garbage[needs].items.first, gbti_garbage, node));
    gbti_mutex_unlock(&context->hub->lock);
}
