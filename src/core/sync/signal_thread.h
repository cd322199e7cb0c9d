#pragma once

#include "core/base/backend.h"

/* Gives the wait by which `consumer`, which has a signal semaphore, follows `producer`; false if it cannot.
 */
bool gbti_signal_thread_post_locked(gbt_port *producer, uint64_t value, gbt_port *consumer, gbti_wait *wait);
/* Whether a queue waits for a signal that the thread has yet to give. */
bool gbti_signal_thread_holds_up_locked(gbt_hub *hub);
/* Returns once the signal thread has no more to do with the copy queue. */
void gbti_signal_thread_forget(const gbt_port *copy_queue);
void gbti_signal_thread_stop(gbt_hub *hub);
