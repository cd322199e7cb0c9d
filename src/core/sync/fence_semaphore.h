#pragma once

#include "core/base/backend.h"

/* Whether the port can wait for the fence's semaphore without the CPU. */
bool gbti_fence_is_on_gpu(const gbt_fence *fence, const gbt_port *port);
/* From now on, the fence's waits hold nothing up. The caller waits only for signals that are submitted, and
 * sees to those waits if the peer dies. */
void gbti_fence_take_as_promised(gbt_fence *fence);
/* The semaphore's value as the driver has it, even after the peer is lost. */
uint64_t gbti_fence_counter(gbt_fence *fence);
/* Whether a queue waits for a value that has not come. */
bool gbti_fence_is_awaited(gbt_fence *fence);
/* Sleeps until the value has come, or the time is up. */
void gbti_fence_observe(gbt_fence *fence, uint64_t value, uint64_t timeout_ns);
/* Keeps the value where the peer left it, and lets every queued wait through. */
void gbti_fence_lose_peer(gbt_fence *fence);
/* Lets go of the lock meanwhile. */
gbt_status gbti_semaphore_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* Lets go of the lock meanwhile. */
gbt_status gbti_semaphore_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
