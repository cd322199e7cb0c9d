#pragma once

#include "core/base/backend.h"

/* This function checks the arguments that every attach has, and clears *port. */
gbt_status gbti_attach_begin(gbt_hub *hub, gbt_api api, gbt_port **port);
/* This function takes over `context`, whatever the outcome, and closes it if the hub has a context of the
 * same identity. `desc` goes to the backend's `open`, and must not be NULL. */
gbt_status gbti_port_attach(gbt_hub *hub, gbti_context *context, const void *desc, const char *label,
                            uint32_t timeout_ms, gbt_port **port);
