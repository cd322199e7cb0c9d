/* A pairing heap whose nodes lie inside their items. A heap is a pointer to its node of the least key, and
 * NULL if it is empty. No call allocates. */
#pragma once

#include <stdint.h>

typedef struct gbti_heap_node {
    struct gbti_heap_node *child, *sibling;
    struct gbti_heap_node *previous; /* the sibling before it, or the parent of a first child */
    uint64_t key;
} gbti_heap_node;

void gbti_heap_add(gbti_heap_node **heap, gbti_heap_node *node, uint64_t key);
void gbti_heap_remove(gbti_heap_node **heap, gbti_heap_node *node);
