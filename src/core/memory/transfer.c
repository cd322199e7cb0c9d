/* This file makes blocking copies between a replica and the host, through the allocator's utility queue. */
#include "core/memory/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory/view.h"
#include "core/state/discard.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/sync/handoff.h"
#include "core/sync/queue.h"

enum {
    LARGEST_STAGING = 16 << 20, /* This size holds a row of the widest texture. */
    SMALLEST_STAGING = 64 << 10
};

static uint64_t row_size(const gbti_spec *spec, const gbti_transfer *transfer) {
    return spec->format ? (uint64_t)transfer->box.width * spec->format->texel_size : transfer->size;
}

static uint64_t packed_size(const gbti_spec *spec, const gbti_transfer *transfer) {
    return spec->format ? gbti_box_size(spec, &transfer->box) : transfer->size;
}

static void move_rows(const gbti_spec *spec, const gbti_transfer *transfer, uint8_t *memory,
                      uint64_t row_pitch, uint64_t slice_pitch) {
    uint32_t slices = spec->format ? transfer->box.depth : 1, rows = spec->format ? transfer->box.height : 1;
    for (uint32_t z = 0; z < slices; z++) {
        for (uint32_t y = 0; y < rows; y++) {
            uint8_t *host = transfer->data + z * transfer->slice_pitch + y * transfer->row_pitch;
            uint8_t *other = memory + z * slice_pitch + y * row_pitch;
            memmove(transfer->to_host ? host : other, transfer->to_host ? other : host,
                    row_size(spec, transfer));
        }
    }
}

gbti_claim gbti_internal_claim_locked(gbti_view *view, gbt_access access) {
    GBTI_ASSERT_HELD(&view->context->hub->lock);
    return (gbti_claim){.replica = view->replica,
                        .view = view,
                        .access = access,
                        .exclusive = access != GBT_READ || gbti_view_reads_alone(view),
                        .first_use = !view->used,
                        .copy_in = view->allocation->is_packed && access != GBT_DISCARD};
}

gbt_status gbti_transfer_await(gbt_port *port, gbti_replica *replica, bool to_read) {
    gbti_mutex_lock(&port->hub->lock);
    gbti_claim claim = gbti_internal_claim_locked(replica->origin, to_read ? GBT_READ : GBT_WRITE);
    gbt_status status = gbti_handoff_await_locked(port, &claim);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status run_in_place(gbt_port *port, const gbti_view *view, const gbti_transfer *transfer) {
    GBTI_TRY(gbti_transfer_await(port, view->replica, transfer->to_host));
    const gbti_spec *spec = view->spec;
    const gbti_box *box = &transfer->box;
    uint64_t start = transfer->offset, row = 0, slice = 0;
    if (spec->format) {
        gbti_box level = gbti_spec_level(spec, box->level);
        row = gbti_spec_is_linear(spec) ? view->allocation->row_pitch
                                        : (uint64_t)level.width * spec->format->texel_size;
        slice = row * level.height;
        start = gbti_spec_level_offset(spec, box->level) + box->z * slice + box->y * row +
                (uint64_t)box->x * spec->format->texel_size;
    }
    move_rows(spec, transfer, (uint8_t *)view->allocation->mapped + start, row, slice);
    return GBT_OK;
}

static gbt_status reserve_staging(gbt_port *utility_queue, uint64_t size) {
    if (utility_queue->staging && utility_queue->staging->size >= size)
        return GBT_OK;
    const gbti_backend *backend = utility_queue->context->backend;
    uint64_t rounded = SMALLEST_STAGING;
    while (rounded < size)
        rounded *= 2;
    gbti_staging *staging;
    GBTI_TRY(backend->transfer->staging_create(utility_queue->context, NULL, rounded, &staging));
    if (utility_queue->staging)
        gbti_staging_discard(utility_queue->context, utility_queue->staging);
    utility_queue->staging = staging;
    return GBT_OK;
}

/* The utility queue takes the replica, runs `copy` on `view` unless `copy` is NULL, and gives the replica
 * back. A write is left in flight, as later users wait for the utility queue like any other port. Another
 * process cannot wait for that queue, so a write to an external replica is finished here. */
static gbt_status pass_through(gbt_port *utility_queue, gbti_replica *replica, gbti_view *view,
                               const gbti_copy *copy) {
    bool reads = copy && copy->to_staging;
    gbti_mutex_lock(&utility_queue->hub->lock);
    gbti_claim claim = gbti_internal_claim_locked(replica->origin, reads ? GBT_READ : GBT_WRITE);
    gbt_status status =
        gbti_handoff_enter_locked(utility_queue, &(gbti_batch){.claims = &claim, .claim_count = 1}, NULL);
    claim.view->used |= status == GBT_OK;
    bool must_finish = reads || replica->is_external;
    gbti_mutex_unlock(&utility_queue->hub->lock);
    GBTI_TRY(status);
    if (copy)
        status = gbti_port_submitted(
            utility_queue, utility_queue->context->backend->transfer->copy(utility_queue, view, copy));
    GBTI_TRY(gbti_handoff_give(utility_queue, &claim));
    return status == GBT_OK && must_finish ? gbti_port_drain(utility_queue) : status;
}

static gbt_status run_piece(gbt_port *utility_queue, gbti_view *view, const gbti_transfer *piece) {
    const gbti_spec *spec = view->spec;
    uint64_t row = row_size(spec, piece), slice = row * piece->box.height;
    GBTI_TRY(gbti_port_drain(utility_queue)); /* The queue must be done with the staging memory. */
    GBTI_TRY(reserve_staging(utility_queue, packed_size(spec, piece)));
    if (!piece->to_host)
        move_rows(spec, piece, utility_queue->staging->data, row, slice);
    gbti_copy copy = {.to_staging = piece->to_host,
                      .staging = utility_queue->staging,
                      .staging_offset = 0,
                      .offset = piece->offset,
                      .size = packed_size(spec, piece),
                      .box = piece->box};
    GBTI_TRY(pass_through(utility_queue, view->replica, view, &copy));
    if (piece->to_host)
        move_rows(spec, piece, utility_queue->staging->data, row, slice);
    return GBT_OK;
}

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static gbt_status run_range_in_pieces(gbt_port *utility_queue, gbti_view *view,
                                      const gbti_transfer *transfer) {
    for (uint64_t done = 0; done < transfer->size; done += LARGEST_STAGING) {
        gbti_transfer piece = *transfer;
        piece.offset += done;
        piece.size = least(transfer->size - done, LARGEST_STAGING);
        piece.data += done;
        GBTI_TRY(run_piece(utility_queue, view, &piece));
    }
    return GBT_OK;
}

/* A piece is several whole slices, or some rows of one slice. */
static gbt_status run_box_in_pieces(gbt_port *utility_queue, gbti_view *view, const gbti_transfer *transfer) {
    const gbti_box *box = &transfer->box;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a box is never empty */
    uint32_t rows = (uint32_t)(LARGEST_STAGING / row_size(view->spec, transfer));
    uint32_t slices = rows >= box->height ? rows / box->height : 1;
    for (uint32_t z = 0; z < box->depth; z += slices) {
        for (uint32_t y = 0; y < box->height; y += rows) {
            gbti_transfer piece = *transfer;
            piece.box.y += y;
            piece.box.z += z;
            piece.box.height = (uint32_t)least(box->height - y, rows);
            piece.box.depth = (uint32_t)least(box->depth - z, slices);
            piece.data += z * transfer->slice_pitch + y * transfer->row_pitch;
            GBTI_TRY(run_piece(utility_queue, view, &piece));
        }
    }
    return GBT_OK;
}

gbt_status gbti_transfer_run(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer) {
    gbt_port *utility_queue = replica->allocator->utility_queue;
    gbti_view *view = gbti_view_plane(replica->origin, transfer->plane);
    gbt_status status;
    if (view->allocation->mapped) {
        status = run_in_place(port, view, transfer);
    } else {
        gbti_mutex_lock(&utility_queue->queue_lock);
        uint64_t own_timeout = utility_queue->timeout_ns;
        utility_queue->timeout_ns = port->timeout_ns;
        /* Between two pieces, another process could take a keyed mutex and write its next frame. */
        status = replica->exports & GBTI_HANDLE_KEYED ? run_piece(utility_queue, view, transfer)
                 : view->spec->format                 ? run_box_in_pieces(utility_queue, view, transfer)
                                                      : run_range_in_pieces(utility_queue, view, transfer);
        utility_queue->timeout_ns = own_timeout;
        gbti_mutex_unlock(&utility_queue->queue_lock);
    }
    GBTI_TRY(status);
    gbti_mutex_lock(&port->hub->lock);
    port->hub->counters.bytes_copied += packed_size(view->spec, transfer);
    gbti_mutex_unlock(&port->hub->lock);
    return GBT_OK;
}

gbt_status gbti_transfer_whole(gbt_port *port, gbti_replica *replica, bool to_host, uint8_t *data) {
    for (uint32_t plane = 0; plane < replica->plane_count; plane++) {
        const gbti_spec *spec = &replica->specs[plane];
        for (uint32_t level = 0; level < (spec->format ? spec->levels : 1); level++) {
            gbti_transfer transfer = {.to_host = to_host, .data = data, .size = spec->size, .plane = plane};
            if (spec->format)
                transfer.box = gbti_spec_level(spec, level);
            transfer.row_pitch = row_size(spec, &transfer);
            transfer.slice_pitch = transfer.row_pitch * transfer.box.height;
            GBTI_TRY(gbti_transfer_run(port, replica, &transfer));
            data += packed_size(spec, &transfer);
        }
    }
    return GBT_OK;
}

/* A GPU may cache host memory, and only a submission in the API that mapped the memory is bound to drop stale
 * lines. Without that submission, CUDA reads old data on NVIDIA's cards. */
gbt_status gbti_transfer_publish_host_writes(gbti_replica *replica) {
    gbt_port *utility_queue = replica->allocator->utility_queue;
    if (!utility_queue || !replica->allocations->mapped)
        return GBT_OK;
    gbti_mutex_lock(&utility_queue->queue_lock);
    gbt_status status = gbti_port_check(utility_queue);
    if (status == GBT_OK)
        status = pass_through(utility_queue, replica, NULL, NULL);
    gbti_mutex_unlock(&utility_queue->queue_lock);
    return status;
}

gbt_status gbti_transfer_replica(gbt_port *port, const gbti_resource *resource, gbti_replica *from,
                                 gbti_replica *to) {
    uint8_t *data = malloc(resource->spec.size);
    if (!data)
        return GBTI_NO_MEMORY();
    gbt_status status = gbti_transfer_whole(port, from, true, data);
    if (status == GBT_OK)
        status = gbti_transfer_whole(port, to, false, data);
    free(data);
    return status == GBT_OK ? gbti_transfer_publish_host_writes(to) : status;
}
