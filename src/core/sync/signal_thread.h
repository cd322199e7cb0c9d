#pragma once

#include "core/base/backend.h"

/* This function fills in the wait by which `consumer` follows `producer`, or returns false if it cannot.
 * `consumer` must have a signal_semaphore. */
bool gbti_signal_thread_post_locked(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait);
/* This function tells whether a queue waits for a signal that the signal thread has yet to give. */
bool gbti_signal_thread_holds_up_locked(gbt_hub *hub);
/* This function returns once the signal thread has no more to do with the copy queue. */
void gbti_signal_thread_forget(const gbt_port *copy_queue);
void gbti_signal_thread_stop(gbt_hub *hub);
