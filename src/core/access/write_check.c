/* This file finds writes outside a hold. A resource's version grows only with a hold for writing, so all
 * snapshots of one version must be equal.
 *
 * A port takes a snapshot before each hold and after each write, in a read of its own. The copy runs in the
 * port's queue, so it follows the caller's stray work there, and the host never waits for it. */
#include "core/access/write_check.h"

#include <stdlib.h>
#include <string.h>

#include "core/access/access.h"
#include "core/state/discard.h"
#include "core/state/log.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/queue.h"
#include "core/sync/timeline.h"

enum {
    MOST_BYTES = 512 << 20, /* A port's snapshots in flight take at most this much memory. */
    LEAST_BYTES = 1 << 20   /* Each snapshot counts as at least this much, which bounds their number. */
};

static uint64_t sum_of(const uint8_t *bytes, uint64_t size) {
    uint64_t sum = 0;
    for (uint64_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < sizeof word ? size - at : sizeof word);
        sum = gbti_map_mix(sum, word);
    }
    return sum;
}

/* Snapshots with one key must be equal. A copy that may convert texels is compared only with its like. */
static uint64_t key_of(const gbti_claim *claim) {
    const gbti_format *format = claim->view->spec->format;
    bool may_convert = format && claim->view->context->caps.converts_texels &&
                       (format->blue_first || format->number == GBT_NUMBER_SNORM ||
                        format->number == GBT_NUMBER_FLOAT || format->number == GBT_NUMBER_DEPTH);
    return 2 * (claim->resource->version + 1) + may_convert;
}

static void compare(gbt_port *port, gbt_resource handle, gbti_checksum seen) {
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    if (gbti_resource_find_locked(port->hub, port, handle, &resource) == GBT_OK) {
        gbti_checksum *known = &resource->checksums[seen.key % GBTI_CHECKSUMS_KEPT];
        if (known->key == seen.key && known->sum != seen.sum)
            gbti_log(port->hub, GBT_LOG_ERROR,
                     "'%s' was written outside a hold for writing, as port '%s' has seen; acquire it before "
                     "each write, and if your engine batches its draws, flush them before the release",
                     resource->label, port->label);
        if (known->key <= seen.key)
            *known = seen;
    }
    gbti_mutex_unlock(&port->hub->lock);
}

void gbti_write_check_compare(gbt_port *port) {
    if (!port->snapshots.first)
        return;
    gbti_saved_error before;
    gbti_error_save(&before);
    while (port->snapshots.first) {
        const gbti_snapshot *oldest = GBTI_OWNER(port->snapshots.first, gbti_snapshot, node);
        if (oldest->value > port->signalled || gbti_poll(port, oldest->value) != GBT_OK)
            break;
        if (oldest->size)
            compare(port, oldest->resource,
                    (gbti_checksum){oldest->key, sum_of(oldest->staging->data, oldest->size)});
        gbti_port_drop_snapshot(port);
    }
    gbti_error_restore(&before);
}

/* A texture's snapshot has every layer of its first level and first plane. */
static void enqueue(gbt_port *port, const gbti_claim *claim) {
    const gbti_transfer_ops *ops = port->context->backend->transfer;
    const gbti_spec *spec = claim->view->spec;
    gbti_copy copy = {.to_staging = true, .size = spec->size};
    if (spec->format) {
        copy.box = gbti_spec_level(spec, 0);
        copy.size = gbti_box_size(spec, &copy.box);
    }
    uint64_t room = copy.size > LEAST_BYTES ? copy.size : LEAST_BYTES;
    gbti_snapshot *snapshot = port->snapshot_bytes + room <= MOST_BYTES ? malloc(sizeof *snapshot) : NULL;
    if (!snapshot || ops->staging_create(port->context, NULL, copy.size, &copy.staging) != GBT_OK) {
        free(snapshot);
        return;
    }
    /* A copy that has failed may still have been queued, so its memory waits like any other's. */
    bool is_queued = gbti_port_submitted(port, ops->copy(port, claim->view, &copy)) == GBT_OK;
    *snapshot = (gbti_snapshot){.resource = claim->resource->handle,
                                .key = key_of(claim),
                                .size = is_queued ? copy.size : 0,
                                .room = room,
                                .value = port->signalled + 1,
                                .staging = copy.staging};
    gbti_list_append(&port->snapshots, &snapshot->node);
    port->snapshot_bytes += room;
}

/* Another process may write external or keyed memory at any time, and the hub does not count those writes. */
static bool is_due(gbt_port *port, gbt_resource handle, gbti_moment moment) {
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    bool due = gbti_resource_find_locked(port->hub, NULL, handle, &resource) == GBT_OK &&
               !(resource->holders & GBTI_PORT_BIT(port)) && !resource->is_external && resource->replicas &&
               !resource->replicas->is_external && !resource->replicas->allocations->is_keyed &&
               !(resource->adoption && resource->adoption->is_aliased);
    gbti_view *view = due ? gbti_view_find(resource, port->context) : NULL;
    if (view && view->is_widened && !view->snapshot_version++)
        gbti_log(port->hub, GBT_LOG_INFO, "'%s' is resolved or widened, so writes outside a hold go unseen",
                 resource->label);
    if (view)
        due =
            !view->is_widened && (moment == GBTI_BEFORE_HOLD || view->snapshot_version != resource->version);
    gbti_mutex_unlock(&port->hub->lock);
    return due;
}

/* The CPU can make a stray write only to memory that it has in place. */
static void take(gbt_port *port, const gbti_claim *claim) {
    const gbti_view *view = claim->view;
    if (!port->context->caps.is_host && !view->allocation->copy_reason)
        enqueue(port, claim);
    else if (port->context->caps.is_host && view->replica && !view->spec->format)
        compare(port, claim->resource->handle,
                (gbti_checksum){key_of(claim), sum_of(view->allocation->mapped, view->spec->size)});
    gbti_mutex_lock(&port->hub->lock);
    claim->view->snapshot_version = claim->resource->version;
    gbti_mutex_unlock(&port->hub->lock);
}

void gbti_write_check_snapshot(gbt_port *port, gbt_resource handle, gbti_moment moment) {
    gbti_saved_error before;
    gbti_claim claim;
    bool borrowed;
    gbti_error_save(&before);
    if (is_due(port, handle, moment) &&
        gbti_access_borrow(port, handle, GBT_READ, &claim, &borrowed) == GBT_OK) {
        take(port, &claim);
        gbti_access_return(port, &handle, borrowed, GBT_OK);
        gbti_write_check_compare(port);
    }
    gbti_error_restore(&before);
}
