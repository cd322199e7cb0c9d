#pragma once

#include "core/base/backend.h"

gbt_status gbti_expect_other_processes(void);
/* Under structure_lock. */
gbt_status gbti_service_for_import(gbt_hub *hub, const uint8_t *device_uuid, const uint8_t *driver_uuid,
                                   gbti_context **service);
/* Under structure_lock. Duplicates a handle from outside, if it is of the kind that the service's driver
 * makes. */
gbt_status gbti_handle_accept(gbti_context *service, gbt_os_handle handle, bool of_semaphore,
                              gbti_os_handle *own);
/* A new block takes over the handle, and has one reference. */
gbt_status gbti_block_create(gbti_os_handle handle, gbti_block **block);
/* Takes the lock. */
void gbti_block_drop(gbt_hub *hub, gbti_block *block);
/* Locked. Counts one more view in the context's import of the block. */
gbt_status gbti_block_enter(gbti_block *block, gbti_context *context, uint64_t size, gbti_block_import **out);
/* Locked. Counts one view less, and discards the import after the last. */
void gbti_block_leave(gbti_block_import *import);
