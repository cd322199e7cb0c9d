/* The nodes of this pairing heap lie inside their items. A heap is a pointer to the node with the least key,
 * or NULL if the heap is empty. No call allocates. */
#pragma once

#include <stdint.h>

typedef struct gbti_heap_node {
    struct gbti_heap_node *child, *sibling;
    struct gbti_heap_node *previous; /* This is the previous sibling, or the parent of a first child. */
    uint64_t key;
} gbti_heap_node;

void gbti_heap_add(gbti_heap_node **heap, gbti_heap_node *node, uint64_t key);
void gbti_heap_remove(gbti_heap_node **heap, gbti_heap_node *node);
