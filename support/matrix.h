/* Every format and shape, from every allocator, between every pair of APIs. */
#pragma once

#include "support/foreign.h"
#include "support/scenario.h"

/* Who makes the resource, and how. */
typedef struct allocator {
    const char *name;
    gbt_api owner; /* whose object is adopted; GBT_API_NONE if the library allocates */
    uint32_t apis; /* GBT_API_BITs of the ports that take part */
    placement place;
    uint32_t flags; /* GBT_RESOURCE_* */
    bool is_keyed;  /* Direct3D 11's texture has a keyed mutex */
} allocator;

/* A buffer, if the texture has no format. */
typedef struct subject {
    char name[48];
    gbt_texture_desc texture;
} subject;

/* Gives false once `index` is past the last. */
bool matrix_subject(size_t index, subject *out);
/* Whether the allocator's API has such a thing at all. */
bool matrix_applies(const allocator *maker, const subject *made);
/* GBT_API_BITs of the allocator's ports that have such a shape. */
uint32_t matrix_apis(const allocator *maker, const subject *made);

/* `testers` and `results` are indexed like all_apis. Fills the results of the pairs that have both testers.
 * Each tester writes in turn, with its API's own commands, and all the others read. */
void matrix_run(const allocator *maker, const subject *made, tester *const testers[API_COUNT],
                outcome results[API_COUNT][API_COUNT]);
