/* Memory that came from outside, kept as an OS handle. A context imports a block once, however many resources
 * lie in it. */
#include "core/core.h"

#include <stdlib.h>

gbt_status gbti_block_create(gbti_os_handle handle, gbti_block **block) {
    *block = malloc(sizeof **block);
    if (!*block) {
        gbti_os_handle_close(handle);
        return GBTI_NO_MEMORY();
    }
    gbti_os_handle_keep_from_children(handle);
    **block = (gbti_block){.handle = handle, .references = 1};
    return GBT_OK;
}

void gbti_block_drop(gbt_hub *hub, gbti_block *block) {
    gbti_mutex_lock(&hub->lock);
    bool is_last = --block->references == 0;
    gbti_mutex_unlock(&hub->lock);
    if (!is_last)
        return;
    gbti_os_handle_close(block->handle);
    free(block);
}

gbt_status gbti_block_enter(gbti_block *block, gbti_context *context, uint64_t size,
                            gbti_block_import **out) {
    gbti_block_import *import = block->imports;
    while (import && import->context != context)
        import = import->next;
    if (!import) {
        import = malloc(sizeof *import);
        if (!import)
            return GBTI_NO_MEMORY();
        *import = (gbti_block_import){block->imports, block, context, .size = size};
        block->imports = import;
    }
    import->views++;
    *out = import;
    return GBT_OK;
}

void gbti_block_leave(gbti_block_import *import) {
    if (--import->views)
        return;
    gbti_block_import **link = &import->block->imports;
    while (*link != import)
        link = &(*link)->next;
    *link = import->next;
    if (import->native)
        gbti_discard_locked(import->context, import->context->backend->block_destroy, import->native,
                            import->size);
    free(import);
}
