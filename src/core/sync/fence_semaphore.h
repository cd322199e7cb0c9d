#pragma once

#include "core/base/backend.h"

/* This function tells whether the port can wait for the fence's semaphore without the CPU. */
bool gbti_fence_is_on_gpu(const gbt_fence *fence, const gbt_port *port);
/* After this call, waits for the fence do not count as holding up a queue. The caller promises to wait only
 * for signals that are submitted, and to let those waits through if the peer dies. */
void gbti_fence_take_as_promised(gbt_fence *fence);
/* This function gives the semaphore's value as the driver has it, even after the peer is lost. */
uint64_t gbti_fence_counter(gbt_fence *fence);
/* This function tells whether a queue waits for a value that the fence has not reached. */
bool gbti_fence_is_awaited(gbt_fence *fence);
/* This function sleeps until the fence reaches `value`, or the time is up. */
void gbti_fence_observe(gbt_fence *fence, uint64_t value, uint64_t timeout_ns);
/* This function keeps the value where the peer left it, and lets every queued wait through. */
void gbti_fence_lose_peer(gbt_fence *fence);
/* The call drops hub.lock temporarily. */
gbt_status gbti_semaphore_fence_signal_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
/* The call drops hub.lock temporarily. */
gbt_status gbti_semaphore_fence_wait_locked(gbt_port *port, gbt_fence *fence, uint64_t value);
