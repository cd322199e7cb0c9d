#pragma once

#include "core/base/backend.h"

/* Bytes in host memory, and the part of a resource that they stand for. A buffer is one row. */
typedef struct gbti_transfer {
    bool to_host;
    uint8_t *data;
    uint64_t row_pitch, slice_pitch;
    uint64_t offset, size;
    uint32_t plane;
    gbti_box box;
} gbti_transfer;

/* A claim for one of the library's own ports. */
gbti_claim gbti_internal_claim_locked(gbti_view *view, gbt_access access);
/* Blocks until the devices are done with `replica`, or `port`, which holds the resource, times out. */
gbt_status gbti_transfer_await(gbt_port *port, gbti_replica *replica, bool to_read);
/* Copies part of the replica to or from host memory, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_run(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer);
/* Copies all of the replica, packed, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_whole(gbt_port *port, gbti_replica *replica, bool to_host, uint8_t *data);
/* Copies one replica to another through host memory, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_replica(gbt_port *port, const gbti_resource *resource, gbti_replica *from,
                                 gbti_replica *to);
/* Passes what the CPU wrote in place through the allocator's queue, which every later user waits for. */
gbt_status gbti_transfer_publish_host_writes(gbti_replica *replica);
