#include "core/base/map.h"

#include <stdlib.h>

static gbti_map_entry **buckets_of(gbti_map *map) {
    return map->buckets ? map->buckets : map->first_buckets;
}

static size_t count_buckets(const gbti_map *map) {
    return map->buckets ? map->bucket_count : GBTI_FIRST_BUCKETS;
}

static size_t index_of(uint64_t key, size_t bucket_count) {
    return (size_t)gbti_map_mix(gbti_map_mix(key, 0), 0) & (bucket_count - 1);
}

static void push(gbti_map_entry **bucket, gbti_map_entry *entry) {
    entry->next = *bucket;
    entry->link = bucket;
    if (entry->next)
        entry->next->link = &entry->next;
    *bucket = entry;
}

static void grow(gbti_map *map) {
    size_t count = 4 * count_buckets(map);
    gbti_map_entry **buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return;
    for (size_t i = 0; i < count_buckets(map); i++) {
        for (gbti_map_entry *entry = buckets_of(map)[i], *next; entry; entry = next) {
            next = entry->next;
            push(&buckets[index_of(entry->key, count)], entry);
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void gbti_map_add(gbti_map *map, gbti_map_entry *entry, uint64_t key) {
    if (map->entry_count++ >= count_buckets(map))
        grow(map);
    entry->key = key;
    push(&buckets_of(map)[index_of(key, count_buckets(map))], entry);
}

void gbti_map_remove(gbti_map *map, gbti_map_entry *entry) {
    if (!entry->link)
        return;
    *entry->link = entry->next;
    if (entry->next)
        entry->next->link = entry->link;
    entry->link = NULL;
    map->entry_count--;
}

gbti_map_entry *gbti_map_find(gbti_map *map, uint64_t key, const gbti_map_entry *after) {
    gbti_map_entry *entry = after ? after->next : buckets_of(map)[index_of(key, count_buckets(map))];
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

void gbti_map_free(gbti_map *map) {
    free(map->buckets);
}
