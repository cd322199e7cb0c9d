#include "core/base/heap.h"

#include <stddef.h>

/* Either root may be NULL. */
static gbti_heap_node *merge(gbti_heap_node *a, gbti_heap_node *b) {
    if (!a || !b)
        return a ? a : b;
    gbti_heap_node *parent = b->key < a->key ? b : a, *child = parent == a ? b : a;
    child->previous = parent;
    child->sibling = parent->child;
    if (parent->child)
        parent->child->previous = child;
    parent->child = child;
    return parent;
}

/* Merging in pairs, and then from the last pair back, keeps the average cost logarithmic. */
static gbti_heap_node *merge_siblings(gbti_heap_node *first) {
    gbti_heap_node *pairs = NULL, *root = NULL;
    while (first) {
        gbti_heap_node *second = first->sibling, *rest = second ? second->sibling : NULL;
        gbti_heap_node *pair = merge(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    for (gbti_heap_node *next; pairs; pairs = next) {
        next = pairs->sibling;
        root = merge(root, pairs);
    }
    return root;
}

void gbti_heap_add(gbti_heap_node **heap, gbti_heap_node *node, uint64_t key) {
    *node = (gbti_heap_node){.key = key};
    *heap = merge(*heap, node);
}

void gbti_heap_remove(gbti_heap_node **heap, gbti_heap_node *node) {
    if (node == *heap) {
        *heap = NULL;
    } else {
        *(node->previous->child == node ? &node->previous->child : &node->previous->sibling) = node->sibling;
        if (node->sibling)
            node->sibling->previous = node->previous;
    }
    *heap = merge(*heap, merge_siblings(node->child));
}
