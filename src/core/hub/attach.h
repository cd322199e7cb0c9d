#pragma once

#include "core/base/backend.h"

/* Checks the arguments that every attach has, and clears *port. */
gbt_status gbti_attach_begin(gbt_hub *hub, gbt_api api, gbt_port **port);
/* Takes over `context`, whatever the outcome; it is closed if the hub has one of the same identity.
 * `desc` goes to the backend's `open`, and is not NULL. */
gbt_status gbti_port_attach(gbt_hub *hub, gbti_context *context, const void *desc, const char *label,
                            uint32_t timeout_ms, gbt_port **port);
