/* Garbage: what no device uses any more, and a driver has yet to free. Each context keeps a list for each
 * combination of needs, so that a collector looks only at what it is able to free. */
#include "core/core.h"

#include <stdlib.h>

static void add_to(gbt_hub *hub, gbti_garbage_pile *pile, gbti_garbage *garbage, uint32_t needs) {
    garbage->pile = pile;
    garbage->needs = needs;
    pile->count++;
    pile->bytes += garbage->bytes;
    gbti_list_append(&pile->items, &garbage->node);
    hub->garbage_counts[needs & GBTI_NEEDS_CALLER]++;
}

static void add(gbti_garbage *garbage, gbti_context *keeper, uint32_t needs) {
    add_to(keeper->hub, &keeper->garbage[needs], garbage, needs);
}

void gbti_garbage_remove(gbt_hub *hub, gbti_garbage *garbage) {
    if (!garbage->pile)
        return;
    garbage->pile->count--;
    garbage->pile->bytes -= garbage->bytes;
    gbti_list_remove(&garbage->pile->items, &garbage->node);
    hub->garbage_counts[garbage->needs & GBTI_NEEDS_CALLER]--;
    garbage->pile = NULL;
}

void gbti_discard_locked(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes) {
    gbti_garbage *garbage = malloc(sizeof *garbage);
    if (!garbage) { /* stalling is better than leaking */
        destroy(context, object);
        return;
    }
    *garbage = (gbti_garbage){.context = context, .destroy = destroy, .object = object, .bytes = bytes};
    add(garbage, context,
        (context->needs_caller ? GBTI_NEEDS_CALLER : 0) |
            (context->backend->frees_when_idle ? GBTI_NEEDS_IDLE : 0));
    gbti_reaper_wake(context->hub);
}

void gbti_discard(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes) {
    gbti_mutex_lock(&context->hub->lock);
    gbti_discard_locked(context, destroy, object, bytes);
    gbti_mutex_unlock(&context->hub->lock);
}

/* The context that has to be current for the view to be freed. */
static gbti_context *keeper_of(const gbti_view *view) {
    return view->route == GBT_MEMORY_REGISTERED ? view->replica->allocator : view->context;
}

static uint32_t needs_of(const gbti_view *view) {
    bool (*free_waits)(const gbti_view *) = view->context->backend->view_free_waits;
    bool needs_caller = keeper_of(view)->needs_caller || (view->adoption && view->adoption->callbacks);
    return (needs_caller ? GBTI_NEEDS_CALLER : 0) | (free_waits && free_waits(view) ? GBTI_NEEDS_IDLE : 0);
}

/* An allocator's view is the last of its replica to go. */
static bool is_imported(const gbti_resource *resource, const gbti_view *view) {
    if (!view->replica || view->replica->origin != view)
        return false;
    for (const gbti_view *other = resource->views; other; other = other->next)
        if (other != view && other->replica == view->replica)
            return true;
    return false;
}

/* Views that need a caller go first, as the reaper can see to the rest later. */
static gbti_view *choose_next_view(const gbti_resource *resource) {
    static const int turns[] = {
        [GBTI_NEEDS_CALLER] = 0, [GBTI_NEEDS_CALLER | GBTI_NEEDS_IDLE] = 1, [0] = 2, [GBTI_NEEDS_IDLE] = 3};
    gbti_view *chosen = NULL;
    for (gbti_view *view = resource->views; view; view = view->next)
        if (!is_imported(resource, view) && (!chosen || turns[needs_of(view)] < turns[needs_of(chosen)]))
            chosen = view;
    return chosen;
}

void gbti_garbage_add_resource(gbt_hub *hub, gbti_resource *resource) {
    gbti_garbage *garbage = &resource->garbage;
    gbti_shuttle *shuttle = resource->shuttles;
    gbti_view *view = choose_next_view(resource);
    if (shuttle) {
        gbti_context *context = shuttle->contexts[shuttle->contexts[1]->backend->frees_when_idle];
        *garbage = (gbti_garbage){.context = context, .bytes = resource->spec.size};
        add(garbage, context, context->backend->frees_when_idle ? GBTI_NEEDS_IDLE : 0);
    } else if (view) {
        *garbage = (gbti_garbage){.context = view->context, .object = view, .bytes = resource->spec.size};
        add(garbage, keeper_of(view), needs_of(view));
    } else {
        add_to(hub, &hub->viewless, garbage, 0);
    }
}

/* The caller gets an adopted object back at once, while its twin may have to wait. */
static void leave_twin(gbti_resource *resource, gbti_view *view) {
    if (!view->twin)
        return;
    view->twin->next = resource->views;
    resource->views = view->twin;
    view->twin = NULL;
}

/* That is its shuttles, or one view. */
static void free_next_part(gbt_hub *hub, gbti_resource *resource) {
    gbti_shuttle *shuttles = resource->shuttles;
    gbti_view *view = resource->garbage.object;
    resource->shuttles = NULL;
    if (view) {
        gbti_view_unlink(resource, view);
        leave_twin(resource, view);
    }
    resource->is_being_freed = true;
    gbti_mutex_unlock(&hub->lock);
    gbti_shuttles_free(shuttles);
    if (view)
        gbti_view_free(hub, view);
    gbti_mutex_lock(&hub->lock);
    if (resource->is_being_freed) /* unless it has been adopted again meanwhile */
        gbti_garbage_add_resource(hub, resource);
    resource->is_being_freed = false;
}

void gbti_garbage_free(gbt_hub *hub, gbti_garbage *garbage) {
    gbti_resource *resource = garbage->destroy ? NULL : GBTI_OWNER(garbage, gbti_resource, garbage);
    if (resource && garbage->pile == &hub->viewless) {
        gbti_unretire(hub, resource);
        free(resource);
        return;
    }
    gbti_garbage_remove(hub, garbage);
    if (resource) {
        free_next_part(hub, resource);
        return;
    }
    gbti_mutex_unlock(&hub->lock);
    garbage->destroy(garbage->context, garbage->object);
    free(garbage);
    gbti_mutex_lock(&hub->lock);
}

void gbti_garbage_free_all(gbti_context *context) {
    gbti_mutex_lock(&context->hub->lock);
    for (uint32_t needs = 0; needs < GBTI_GARBAGE_PILES; needs++)
        while (context->garbage[needs].count)
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): each is taken off the list before it is freed. */
            gbti_garbage_free(context->hub,
                              GBTI_OWNER(context->garbage[needs].items.first, gbti_garbage, node));
    gbti_mutex_unlock(&context->hub->lock);
}
