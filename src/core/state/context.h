#pragma once

#include "core/base/backend.h"
#include "core/base/registry.h"

/* This function blocks while the context is busy, and counts a host wait. A driver call that waits for the
 * context can then go ahead without blocking other threads. */
void gbti_context_await_idle(gbti_context *context, uint64_t timeout_ns);
/* This function gives the API of the hub's private devices. `hub` may be NULL. */
const gbti_private_api *gbti_private_api_of(const gbt_hub *hub);
/* This function settles on the best API that works, before any context states its capabilities. */
gbt_status gbti_private_api_choose(gbt_hub *hub);
/* This function allocates a zeroed context of `size` bytes, which the backend frees, or returns NULL. */
void *gbti_context_new(gbt_hub *hub, const gbti_backend *backend, size_t size);
/* A new context goes on the device that `text` names, or else on the hub's device. */
gbti_device_choice gbti_hub_device_choice(gbt_hub *hub, const char *text, gbt_device_info *storage);
gbt_status gbti_context_expect_current(const gbti_context *context);
/* The context must be current, and must not have been destroyed. The check costs calls to the driver. */
gbt_status gbti_context_expect_usable(const gbti_context *context);
/* structure_lock must be held. *used becomes the hub's context of the same identity, which is `context`
 * itself if the identity is new. Otherwise, or on failure, `context` is closed. */
gbt_status gbti_context_add(gbt_hub *hub, gbti_context *context, gbti_context **used);
/* structure_lock must be held. */
void gbti_context_remove(gbti_context *context);
/* structure_lock must be held. This function finds or makes the private device for the chosen device. */
gbt_status gbti_private_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                   gbti_context **private_device);
/* structure_lock must be held. See gbti_caps.is_fallback. */
gbt_status gbti_fallback_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                    gbti_context **fallback_device);
/* structure_lock must be held. If neither can be made, the error is the private device's. */
gbt_status gbti_private_or_fallback_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                               gbti_context **private_device);
bool gbti_context_is_current(const gbti_context *context);
/* This function marks the context as gone if its backend can tell that it was destroyed. */
void gbti_context_notice_if_gone_locked(gbti_context *context);
/* This function calls gbti_context_notice_if_gone_locked for each of the hub's contexts. */
void gbti_contexts_notice_gone(gbt_hub *hub);
