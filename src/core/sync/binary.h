#pragma once

#include "core/base/backend.h"

enum {
    GBTI_MOST_SPARE_WAITS = 64 /* for binary semaphores that are only being made ready for reuse */
};

/* Whether the two ports are ordered by binary semaphores. */
bool gbti_binary_links(const gbt_port *producer, const gbt_port *consumer);
/* The utility queue that can wait for a port with no timeline, so that any thread can wait for the utility
 * queue. */
gbt_port *gbti_binary_bridge(const gbt_port *producer);
/* Whether the consumer has waited for `value`, or has a signal to wait for it with. */
bool gbti_binary_covers_locked(const gbt_port *producer, const gbt_port *consumer, uint64_t value);
/* Adds to the batch's waits the signal that covers `value`, if there is one, and earlier ones. */
gbt_status gbti_binary_begin_waits_locked(gbt_port *consumer, gbt_port *producer, uint64_t value,
                                          gbti_batch *batch);
void gbti_binary_end_wait_locked(const gbti_wait *wait, uint64_t next_value, bool submitted);
/* Frees what the port no longer needs. If *to_drain is not 0, the semaphore bridge has to wait for that value
 * first. */
gbt_status gbti_binary_prepare_pool_locked(gbt_port *port, uint64_t *to_drain);
/* Fills the batch's signals, which have room for GBT_MAX_PORTS. End them even if this fails. */
gbt_status gbti_binary_begin_signals_locked(gbt_port *port, gbti_batch *batch);
void gbti_binary_end_signals_locked(gbti_batch *batch, bool submitted);
/* Discards the port's imports: those whose other port has gone, or `all`. */
void gbti_binaries_let_go_locked(gbt_port *port, bool all);
