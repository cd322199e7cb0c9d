/* The nodes of these doubly linked lists lie inside their items. A zeroed list is empty. */
#pragma once

#include <stddef.h>

/* This macro gives the `type` whose `member` lies at `pointer`. */
#define GBTI_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

typedef struct gbti_node {
    struct gbti_node *previous, *next;
} gbti_node;

typedef struct gbti_list {
    gbti_node *first, *last;
} gbti_list;

static inline void gbti_list_append(gbti_list *list, gbti_node *node) {
    *node = (gbti_node){.previous = list->last, .next = NULL};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
}

static inline void gbti_list_remove(gbti_list *list, gbti_node *node) {
    *(list->first == node ? &list->first : &node->previous->next) = node->next;
    *(list->last == node ? &list->last : &node->next->previous) = node->previous;
}
