#pragma once

#include "core/base/backend.h"

/* Blocks until `producer`, which the caller keeps alive, has reached `value`. */
gbt_status gbti_wait_on_host(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* Like gbti_wait_on_host, but a device that has failed will touch no more memory, so that too is a success.
 */
gbt_status gbti_wait_until_harmless(gbt_port *producer, uint64_t value, uint64_t timeout_ns);
/* Lets go of the lock meanwhile. Waits and acquires. With `work`, it also submits that and releases. */
gbt_status gbti_handoff_enter_locked(gbt_port *port, gbti_batch *batch, const void *work);
/* Lets go of the lock meanwhile. Releases, signals and publishes. */
gbt_status gbti_handoff_leave_locked(gbt_port *port, gbti_batch *batch);
/* Acquires one claim. */
gbt_status gbti_handoff_take(gbt_port *port, gbti_claim *claim);
/* Releases one claim. With NULL it only signals, behind all the port's work. */
gbt_status gbti_handoff_give(gbt_port *port, gbti_claim *claim);
/* Waits for work that a failure has left in flight and unrecorded, and passes `status` on. If the wait fails,
 * `replica`, which may be NULL, is kept for that work. */
gbt_status gbti_handoff_drain_after_failure(gbt_port *port, gbti_replica *replica, gbt_status status);
/* Lets go of the lock meanwhile. The CPU waits for all that an acquire of the claim would wait for. */
gbt_status gbti_handoff_await_locked(gbt_port *port, gbti_claim *claim);
