#pragma once

#include "core/base/backend.h"
#include "core/base/registry.h"

/* Blocks, and counts that, while the context is busy. A driver call that would wait for it can then go ahead
 * without blocking other threads. */
void gbti_context_await_idle(gbti_context *context, uint64_t timeout_ns);
/* The API of the hub's private devices. `hub` may be NULL. */
const gbti_private_api *gbti_private_api_of(const gbt_hub *hub);
/* A zeroed context of `size` bytes, which the backend frees. NULL if memory ran out. */
void *gbti_context_new(gbt_hub *hub, const gbti_backend *backend, size_t size);
/* The device for a new context: the one that `text` names, else the hub's. */
gbti_device_choice gbti_hub_device_choice(gbt_hub *hub, const char *text, gbt_device_info *storage);
gbt_status gbti_context_expect_current(const gbti_context *context);
/* The context must be current, and not have been destroyed. Telling that costs calls to the driver. */
gbt_status gbti_context_expect_usable(const gbti_context *context);
/* Under structure_lock. Gives the hub's context of that identity. That is `context` if it is new; else, or on
 * failure, it is closed. */
gbt_status gbti_context_add(gbt_hub *hub, gbti_context *context, gbti_context **used);
/* Under structure_lock. */
void gbti_context_remove(gbti_context *context);
/* Under structure_lock. Finds or makes the private device on a device. */
gbt_status gbti_private_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                   gbti_context **private_device);
bool gbti_context_is_current(const gbti_context *context);
/* Marks the context as gone if its backend can tell that it is. */
void gbti_context_notice_if_gone_locked(gbti_context *context);
/* Marks each context as gone if its backend can tell that it is. */
void gbti_contexts_notice_gone(gbt_hub *hub);
