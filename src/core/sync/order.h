#pragma once

#include "core/sync/binary.h"

/* An acquire needs these waits, at most one for each other port. */
typedef struct gbti_dependencies {
    bool host_only;   /* The caller sets this if the CPU itself is about to touch the memory. */
    bool no_binaries; /* A binary wait is barred until all that it depends on is submitted. */
    uint64_t slots;
    uint64_t on_host; /* The CPU waits for these slots. */
    uint64_t on_gpu;  /* The queue waits for these slots. It has already waited for those in neither mask. */
    uint64_t values[GBT_MAX_PORTS];
    gbt_port *producers[GBT_MAX_PORTS];
    gbti_wait waits[GBT_MAX_PORTS + GBTI_MOST_SPARE_WAITS + 1]; /* The last 1 is for a fence. */
} gbti_dependencies;

/* This function finds the ports that the batch has to wait for, and pins them. */
void gbti_order_begin_locked(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies);
/* This function adds one more producer, and pins it. */
void gbti_order_add_locked(gbti_dependencies *dependencies, gbt_port *producer, uint64_t value);
/* This function tells whether the port in `slot` has left no binary signal that `port` could wait for. */
bool gbti_order_needs_bridge_locked(const gbt_port *port, const gbti_dependencies *dependencies,
                                    uint64_t slot);
/* This function fills the batch's waits, and notes which ports the CPU has to wait for instead. */
gbt_status gbti_order_choose_waits_locked(gbt_port *port, gbti_batch *batch, gbti_dependencies *dependencies);
/* This function unpins the producers. */
void gbti_order_end_locked(gbt_port *port, gbti_batch *batch, const gbti_dependencies *dependencies,
                           bool submitted);
/* This function records a release whose signal is submitted. */
void gbti_order_publish_locked(gbt_port *port, const gbti_batch *batch);
/* This function gives the sync route between two ports for memory that both share. */
gbt_sync_route gbti_order_route(const gbt_port *from, const gbt_port *to, const gbti_replica *replica,
                                char *reason, size_t size);
/* This function tells whether each port can wait for any of the other's work without the CPU. */
bool gbti_order_is_on_gpu(const gbt_port *a, const gbt_port *b);
/* A port that no other thread could wait for later has to finish within its release. */
bool gbti_order_is_unwatchable(const gbt_port *port);
bool gbti_order_waits_at_release(const gbt_port *port, const gbti_replica *replica);
