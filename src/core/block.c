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
    **block = (gbti_block){.handle = handle, .references = 1};
    return GBT_OK;
}

void gbti_block_drop(gbti_block *block) {
    if (--block->references)
        return;
    gbti_os_handle_close(block->handle);
    free(block);
}

gbt_status gbti_block_enter(gbti_block *block, gbti_context *context, gbti_block_import **out) {
    gbti_block_import *import = block->imports;
    while (import && import->context != context)
        import = import->next;
    if (!import) {
        import = malloc(sizeof *import);
        if (!import)
            return GBTI_NO_MEMORY();
        *import = (gbti_block_import){block->imports, block, context};
        block->imports = import;
    }
    import->views++;
    *out = import;
    return GBT_OK;
}

bool gbti_block_leave(gbti_block_import *import) {
    if (--import->views)
        return false;
    gbti_block_import **link = &import->block->imports;
    while (*link != import)
        link = &(*link)->next;
    *link = import->next;
    return true;
}

void gbti_block_import_free(gbti_block_import *import) {
    if (import->native)
        import->context->backend->block_destroy(import->context, import->native);
    free(import);
}
