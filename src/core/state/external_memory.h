#pragma once

#include "core/base/backend.h"

enum {
    GBTI_COUNTER_HANDLE = 6 /* This is the gbt_handle_type of a fallback device's timeline. */
};

/* These fields of a resource's or a fence's description say where its handle comes from. */
typedef struct gbti_origin {
    gbt_handle_type handle_type;
    const uint8_t *device_uuid, *driver_uuid, *device_luid;
    bool is_of_fence;
    bool suits_fallback; /* The handle is of memory that a fallback device can import too. */
} gbti_origin;
#define GBTI_ORIGIN(description, ...)                                                                   \
    (&(gbti_origin){(description)->handle_type, (description)->device_uuid, (description)->driver_uuid, \
                    (description)->device_luid, __VA_ARGS__})
#define GBTI_ORIGIN_OF_FENCE(description) GBTI_ORIGIN(description, .is_of_fence = true)
#define GBTI_ORIGIN_OF_MEMORY(description)                                               \
    GBTI_ORIGIN(description, .suits_fallback = (description)->kind == GBT_KIND_BUFFER && \
                                               (description)->memory->type == GBTI_ANY_MEMORY_TYPE)

/* structure_lock must be held. */
gbt_status gbti_private_device_for_import(gbt_hub *hub, const gbti_origin *origin,
                                          gbti_context **private_device);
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
