/* A port reuses scratch memory from call to call, so that a hand-off allocates nothing. */
#include "core/base/scratch.h"

#include <stdlib.h>

void *gbti_scratch_reserve(gbti_scratch *scratch, size_t size) {
    if (scratch->data && size <= scratch->size)
        return scratch->data;
    size_t grown = size < 1024 ? 2048 : size * 2;
    void *data = malloc(grown);
    if (!data) {
        (void)GBTI_NO_MEMORY();
        return NULL;
    }
    free(scratch->data);
    *scratch = (gbti_scratch){.data = data, .size = grown};
    return data;
}
