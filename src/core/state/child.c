/* This file tracks the objects that services keep in a hub. */
#include "core/state/child.h"

#include "core/state/objects.h"

static gbti_hub_child *child_of(gbti_node *node) {
    return GBTI_OWNER(node, gbti_hub_child, node);
}

void gbti_child_add(gbt_hub *hub, gbti_hub_child *child) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    gbti_list_append(&hub->children, &child->node);
}

void gbti_children_stop(gbt_hub *hub) {
    for (gbti_node *node = hub->children.first; node; node = node->next)
        if (child_of(node)->stop)
            child_of(node)->stop(child_of(node));
}

static void free_children(gbti_list *children, bool all) {
    for (gbti_node *node = children->first, *next; node; node = next) {
        gbti_hub_child *child = child_of(node);
        next = node->next;
        if (!all && !child->is_idle(child))
            continue;
        gbti_list_remove(children, node);
        child->free(child);
    }
}

void gbti_children_collect(gbt_hub *hub) {
    if (!gbti_mutex_try_lock(&hub->structure_lock))
        return;
    free_children(&hub->retired_children, false);
    gbti_mutex_unlock(&hub->structure_lock);
}

void gbti_children_free(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    free_children(&hub->children, true);
    free_children(&hub->retired_children, true);
}

void gbti_children_leave_context(gbti_context *context) {
    GBTI_ASSERT_HELD(&context->hub->structure_lock);
    const gbti_list *lists[] = {&context->hub->children, &context->hub->retired_children};
    for (size_t i = 0; i < 2; i++)
        for (gbti_node *node = lists[i]->first; node; node = node->next)
            if (child_of(node)->context_closes)
                child_of(node)->context_closes(child_of(node), context);
}
