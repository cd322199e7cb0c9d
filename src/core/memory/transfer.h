#pragma once

#include "core/base/backend.h"

/* A transfer pairs bytes in host memory with a part of a resource. A buffer is one row. */
typedef struct gbti_transfer {
    bool to_host;
    uint8_t *data;
    uint64_t row_pitch, slice_pitch;
    uint64_t offset, size;
    uint32_t plane;
    gbti_box box;
} gbti_transfer;

/* This function makes a claim for one of the library's own ports. */
gbti_claim gbti_internal_claim_locked(gbti_view *view, gbt_access access);
/* This function blocks until the devices are done with `replica`, for at most the timeout of `port`. That
 * port must hold the resource. */
gbt_status gbti_transfer_await(gbt_port *port, gbti_replica *replica, bool to_read);
/* This function copies part of the replica to or from host memory, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_run(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer);
/* This function copies all of the replica, with no padding, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_whole(gbt_port *port, gbti_replica *replica, bool to_host, uint8_t *data);
/* This function copies one replica to another through host memory, and blocks like gbti_transfer_await. */
gbt_status gbti_transfer_replica(gbt_port *port, const gbti_resource *resource, gbti_replica *from,
                                 gbti_replica *to);
/* This function passes the CPU's in-place writes through the allocator's queue, which later users follow. */
gbt_status gbti_transfer_publish_host_writes(gbti_replica *replica);
