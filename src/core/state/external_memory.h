#pragma once

#include "core/base/backend.h"

gbt_status gbti_expect_other_processes(void);
/* structure_lock must be held. */
gbt_status gbti_private_device_for_import(gbt_hub *hub, const uint8_t *device_uuid,
                                          const uint8_t *driver_uuid, gbti_context **private_device);
/* structure_lock must be held. This function duplicates a handle from outside, if the handle is of the kind
 * that the private device's driver makes. */
gbt_status gbti_handle_accept(gbti_context *private_device, gbt_os_handle handle, bool of_semaphore,
                              gbti_os_handle *own);
/* This function takes over the handle, and gives the caller one reference. */
gbt_status gbti_external_memory_create(gbti_os_handle handle, gbti_external_memory **external);
/* This function takes hub.lock. */
void gbti_external_memory_drop(gbt_hub *hub, gbti_external_memory *external);
/* This function counts one more view in the context's import of the memory. */
gbt_status gbti_external_memory_enter_locked(gbti_external_memory *external, gbti_context *context,
                                             uint64_t size, gbti_external_import **out);
/* This function counts one view less, and discards the import after the last view. */
void gbti_external_memory_leave_locked(gbti_external_import *import);
