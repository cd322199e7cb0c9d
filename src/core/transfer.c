/* Copies between a replica and host memory, through the allocator's worker. */
#include "core/core.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_STAGING = 16 << 20, /* holds a row of the widest texture */
    SMALLEST_STAGING = 64 << 10
};

static uint64_t row_size(const gbti_spec *spec, const gbti_transfer *transfer) {
    return spec->format ? (uint64_t)transfer->width * spec->format->texel_size : transfer->size;
}

static uint32_t row_count(const gbti_spec *spec, const gbti_transfer *transfer) {
    return spec->format ? transfer->height : 1;
}

static void move_rows(const gbti_spec *spec, const gbti_transfer *transfer, uint8_t *memory, uint64_t pitch) {
    for (uint32_t row = 0; row < row_count(spec, transfer); row++) {
        uint8_t *host = transfer->data + row * transfer->row_pitch, *other = memory + row * pitch;
        memmove(transfer->to_host ? host : other, transfer->to_host ? other : host, row_size(spec, transfer));
    }
}

static gbti_claim claim_for(gbti_replica *replica, bool to_read) {
    return (gbti_claim){.replica = replica,
                        .view = replica->origin,
                        .access = to_read ? GBT_READ : GBT_WRITE,
                        .exclusive = !to_read || gbti_view_reads_alone(replica->origin)};
}

static gbt_status wait_until_free(gbt_port *port, gbti_replica *replica, bool to_read) {
    gbti_claim claim = claim_for(replica, to_read);
    gbti_batch batch = {.claims = &claim, .claim_count = 1};
    gbti_dependencies dependencies;
    dependencies.host_only = true;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_order_begin(port, &batch, &dependencies);
    gbti_mutex_unlock(&port->hub->lock);
    GBTI_TRY(status);
    status = gbti_order_wait_on_host(port, &dependencies);
    gbti_mutex_lock(&port->hub->lock);
    gbti_order_end(port, &batch, &dependencies, false);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status run_in_place(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer) {
    GBTI_TRY(wait_until_free(port, replica, transfer->to_host));
    const gbti_spec *spec = replica->origin->spec;
    uint64_t texel = spec->format ? spec->format->texel_size : 0, pitch = spec->width * texel;
    uint64_t start = transfer->offset + transfer->y * pitch + transfer->x * texel;
    move_rows(spec, transfer, (uint8_t *)replica->allocation.mapped + start, pitch);
    return GBT_OK;
}

static gbt_status reserve_staging(gbt_port *worker, uint64_t size) {
    if (worker->staging && worker->staging->size >= size)
        return GBT_OK;
    const gbti_backend *backend = worker->context->backend;
    uint64_t rounded = SMALLEST_STAGING;
    while (rounded < size)
        rounded *= 2;
    gbti_staging *staging;
    GBTI_TRY(backend->staging_create(worker->context, rounded, &staging));
    if (worker->staging)
        backend->staging_destroy(worker->context, worker->staging);
    worker->staging = staging;
    return GBT_OK;
}

/* An upload is left in flight: later users wait for the worker like for any port. */
static gbt_status run_piece(gbt_port *worker, gbti_replica *replica, const gbti_transfer *piece) {
    const gbti_spec *spec = replica->origin->spec;
    uint64_t row = row_size(spec, piece);
    GBTI_TRY(gbti_port_drain(worker)); /* frees the staging memory */
    GBTI_TRY(reserve_staging(worker, row * row_count(spec, piece)));
    if (!piece->to_host)
        move_rows(spec, piece, worker->staging->data, row);

    gbti_claim claim = claim_for(replica, piece->to_host);
    gbti_copy copy = {piece->to_host, worker->staging, 0, piece->offset, piece->size, piece->x, piece->y,
                      piece->width,   piece->height};
    GBTI_TRY(gbti_handoff_take(worker, &claim));
    gbt_status copied =
        gbti_port_submitted(worker, worker->context->backend->copy(worker, claim.view, &copy));
    GBTI_TRY(gbti_handoff_give(worker, &claim));
    GBTI_TRY(copied);

    if (piece->to_host) {
        GBTI_TRY(gbti_port_drain(worker));
        move_rows(spec, piece, worker->staging->data, row);
    }
    return GBT_OK;
}

static gbt_status run_in_pieces(gbt_port *worker, gbti_replica *replica, const gbti_transfer *transfer) {
    const gbti_spec *spec = replica->origin->spec;
    uint64_t total = spec->format ? transfer->height : transfer->size;
    uint64_t step = spec->format ? LARGEST_STAGING / row_size(spec, transfer) : LARGEST_STAGING;
    for (uint64_t done = 0; done < total; done += step) {
        uint64_t amount = total - done < step ? total - done : step;
        gbti_transfer piece = *transfer;
        if (spec->format) {
            piece.y += (uint32_t)done;
            piece.height = (uint32_t)amount;
            piece.data += done * transfer->row_pitch;
        } else {
            piece.offset += done;
            piece.size = amount;
            piece.data += done;
        }
        GBTI_TRY(run_piece(worker, replica, &piece));
    }
    return GBT_OK;
}

gbt_status gbti_transfer_run(gbt_port *port, gbti_replica *replica, const gbti_transfer *transfer) {
    gbt_port *worker = replica->origin->context->worker;
    gbt_status status;
    if (replica->allocation.mapped) {
        status = run_in_place(port, replica, transfer);
    } else {
        gbti_mutex_lock(&worker->worker_lock);
        uint64_t own_timeout = worker->timeout_ns;
        worker->timeout_ns = port->timeout_ns;
        status = run_in_pieces(worker, replica, transfer);
        worker->timeout_ns = own_timeout;
        gbti_mutex_unlock(&worker->worker_lock);
    }
    GBTI_TRY(status);
    const gbti_spec *spec = replica->origin->spec;
    gbti_mutex_lock(&port->hub->lock);
    port->hub->counters.bytes_copied += row_size(spec, transfer) * row_count(spec, transfer);
    gbti_mutex_unlock(&port->hub->lock);
    return GBT_OK;
}

/* A GPU may cache host memory, and only a submit to the API that mapped it is bound to drop stale lines.
 * Without this, CUDA reads old data on NVIDIA's cards. */
gbt_status gbti_transfer_publish_host_writes(gbti_replica *replica) {
    gbt_port *worker = replica->origin->context->worker;
    if (!worker || !replica->allocation.mapped)
        return GBT_OK;
    gbti_claim claim = claim_for(replica, false);
    gbti_mutex_lock(&worker->worker_lock);
    gbt_status status = gbti_port_check(worker);
    if (status == GBT_OK)
        status = gbti_handoff_take(worker, &claim);
    if (status == GBT_OK)
        status = gbti_handoff_give(worker, &claim);
    gbti_mutex_unlock(&worker->worker_lock);
    return status;
}

static gbt_status copy_replica(gbt_port *port, gbti_replica *from, gbti_replica *to) {
    const gbti_spec *spec = to->origin->spec;
    gbti_transfer whole = {.to_host = true, .size = spec->size, .width = spec->width, .height = spec->height};
    whole.row_pitch = row_size(spec, &whole);
    whole.data = malloc(spec->size);
    if (!whole.data)
        return GBTI_NO_MEMORY();
    gbt_status status = gbti_transfer_run(port, from, &whole);
    whole.to_host = false;
    if (status == GBT_OK)
        status = gbti_transfer_run(port, to, &whole);
    free(whole.data);
    return status == GBT_OK ? gbti_transfer_publish_host_writes(to) : status;
}

/* The replica to copy from; NULL if `replica` is up to date. The caller's hold keeps one current. */
static gbti_replica *source_for(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *replica) {
    gbti_mutex_lock(&hub->lock);
    gbti_replica *source = replica->version == resource->version ? NULL : gbti_replica_current(resource);
    gbti_mutex_unlock(&hub->lock);
    return source;
}

gbt_status gbti_transfer_refresh(gbt_port *port, gbti_resource *resource, gbti_replica *replica) {
    gbt_hub *hub = port->hub;
    gbti_replica *source = source_for(hub, resource, replica);
    if (!source)
        return GBT_OK;
    /* First, so that a stalled producer holds up no lock and no worker that others need. */
    GBTI_TRY(gbti_blame(wait_until_free(port, source, true), resource, port));
    GBTI_TRY(gbti_blame(wait_until_free(port, replica, false), resource, port));

    gbti_mutex_lock(&hub->copy_lock); /* two readers may find the same replica stale */
    gbt_status status = source_for(hub, resource, replica) ? copy_replica(port, source, replica) : GBT_OK;
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        replica->version = resource->version;
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_unlock(&hub->copy_lock);
    return gbti_blame(status, resource, port);
}
