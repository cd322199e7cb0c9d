/* This hash map takes 64-bit keys to entries that lie inside their items. Several entries may have one key. A
 * zeroed map is empty. A map must not move once it is used. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct gbti_map_entry {
    struct gbti_map_entry *next;
    struct gbti_map_entry **link; /* This is the pointer to the entry, or NULL if the entry is in no map. */
    uint64_t key;
} gbti_map_entry;

enum {
    GBTI_FIRST_BUCKETS = 64
};

typedef struct gbti_map {
    gbti_map_entry **buckets; /* This is NULL until the map outgrows `first_buckets`. */
    size_t bucket_count, entry_count;
    gbti_map_entry *first_buckets[GBTI_FIRST_BUCKETS];
} gbti_map;

/* Adding cannot fail: a map that finds no memory to grow only gets slower. */
void gbti_map_add(gbti_map *map, gbti_map_entry *entry, uint64_t key);
/* An entry that is in no map is ignored. */
void gbti_map_remove(gbti_map *map, gbti_map_entry *entry);
/* This function finds the next entry with `key` behind `after`, or the first if `after` is NULL. */
gbti_map_entry *gbti_map_find(gbti_map *map, uint64_t key, const gbti_map_entry *after);
void gbti_map_free(gbti_map *map);

/* This function makes one key of two numbers. */
static inline uint64_t gbti_map_mix(uint64_t a, uint64_t b) {
    a *= 0x9E3779B97F4A7C15U;
    return (a ^ a >> 32) + b;
}
