#pragma once

#include "core/base/backend.h"

enum {
    /* An acquire adds at most this many waits that only make binary semaphores ready for reuse. */
    GBTI_MOST_SPARE_WAITS = 64
};

/* This function tells whether binary semaphores order the two ports. */
bool gbti_binary_links(const gbt_port *producer, const gbt_port *consumer);
/* This function gives the utility queue that can wait for a port with no timeline, or NULL. Any thread can
 * then wait for that queue in place of the port. */
gbt_port *gbti_binary_bridge(const gbt_port *producer);
/* This function tells whether the consumer has waited for `value`, or has a binary signal that covers it. */
bool gbti_binary_covers_locked(const gbt_port *producer, const gbt_port *consumer, uint64_t value);
/* This function adds to the batch a wait for the signal that covers `value`, if any, and earlier signals. */
gbt_status gbti_binary_begin_waits_locked(gbt_port *consumer, gbt_port *producer, uint64_t value,
                                          gbti_batch *batch);
void gbti_binary_end_wait_locked(const gbti_wait *wait, uint64_t next_value, bool submitted);
/* This function frees the semaphores that the port has finished with. If *to_drain is not 0, the semaphore
 * bridge has to wait for that value before the port signals again. */
gbt_status gbti_binary_prepare_pool_locked(gbt_port *port, uint64_t *to_drain);
/* This function fills batch->signals, which has room for GBT_MAX_PORTS. Call gbti_binary_end_signals_locked
 * even after a failure. */
gbt_status gbti_binary_begin_signals_locked(gbt_port *port, gbti_batch *batch);
void gbti_binary_end_signals_locked(gbti_batch *batch, bool submitted);
/* This function discards the port's imports whose other port has gone, or with `all`, every import. */
void gbti_binaries_let_go_locked(gbt_port *port, bool all);
