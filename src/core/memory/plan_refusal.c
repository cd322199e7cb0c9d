#include "core/memory/plan_refusal.h"

#include <stdio.h>

void gbti_refusal_write(gbti_refusal *refusal, gbti_refusal_id id, const gbti_refusal_words *words) {
#define ROW(name, status, text) {GBT_ERROR_##status, text},
    static const struct {
        gbt_status status;
        const char *format;
    } rows[] = {GBTI_REFUSALS(ROW)};
    const char *const *word = words->words;
    refusal->status = rows[id].status;
    refusal->bars_a_copy = false;
    snprintf(refusal->why, sizeof refusal->why, rows[id].format, word[0], word[1], word[2], word[3]);
}

gbt_status gbti_refusal_report(const gbti_refusal *refusal, const gbti_resource *resource) {
    bool could_copy = resource && !(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY) &&
                      !resource->is_external && !resource->is_for_export && !refusal->bars_a_copy;
    return GBTI_FAIL(refusal->status, "%s%s", refusal->why,
                     could_copy ? "; or accept a copy with GBT_RESOURCE_ALLOW_COPY" : "");
}
