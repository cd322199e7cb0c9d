#pragma once

#include "core/base/backend.h"

/* This function blocks until `producer`, which the caller keeps alive, has reached `value`. */
gbt_status gbti_wait_on_host(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* This function is like gbti_wait_on_host, but also succeeds if the device has failed, since a failed device
 * touches no more memory. */
gbt_status gbti_wait_until_harmless(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* This function waits and acquires. If `work` is given, it also submits the work and releases. The call drops
 * hub.lock temporarily. */
gbt_status gbti_handoff_enter_locked(gbt_port *port, gbti_batch *batch, const void *work);
/* This function releases, signals and records the release. The call drops hub.lock temporarily. */
gbt_status gbti_handoff_leave_locked(gbt_port *port, gbti_batch *batch);
/* This function acquires one claim. */
gbt_status gbti_handoff_take(gbt_port *port, gbti_claim *claim);
/* This function releases one claim. With a NULL claim it only signals, behind all the port's work. */
gbt_status gbti_handoff_give(gbt_port *port, gbti_claim *claim);
/* This function waits for work that a failure has left in flight and unrecorded, and returns `status`. If the
 * wait fails, `replica`, which may be NULL, is kept alive for that work. */
gbt_status gbti_handoff_drain_after_failure(gbt_port *port, gbti_replica *replica, gbt_status status);
/* The CPU waits for all that an acquire of the claim would wait for. The call drops hub.lock temporarily. */
gbt_status gbti_handoff_await_locked(gbt_port *port, gbti_claim *claim);
