#pragma once

#include "core/base/backend.h"

gbt_status gbti_port_expect(const gbt_port *port, gbt_api api);

static inline bool gbti_port_imports_timelines(const gbt_port *port, const gbti_context *private_device) {
    return private_device->caps.shares_timelines && port->context->caps.shares_timelines &&
           (private_device->caps.is_fallback ? port->context->backend == private_device->backend
                                             : port->context->private_device == private_device);
}

/* If an inline kernel's assertion has failed, this function marks the port lost. */
gbt_status gbti_port_expect_no_failed_assertion(gbt_port *port);
/* Any resource may hold what came of a failed kernel, so none is given out until that port is detached. */
gbt_status gbti_hub_expect_no_failed_assertion_locked(const gbt_hub *hub);
/* This function checks that the port can take a hand-off on this thread. */
gbt_status gbti_port_check(gbt_port *port);
/* This function returns the status of a submission, and marks the port lost if the driver failed. */
gbt_status gbti_port_submitted(gbt_port *port, gbt_status status);
/* The result is NULL if the port was detached. */
gbt_port *gbti_port_by_serial_locked(const gbt_hub *hub, uint64_t serial);
