/* An asynchronous read copies a few bytes on a device port's queue. Entry i of the hub's table uses cell i of
 * that port's staging memory. */
#include "core/access/async_read.h"

#include <string.h>

#include "core/access/access.h"
#include "core/access/host_io.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/handoff.h"
#include "core/sync/timeline.h"

static uint64_t cell_offset(const gbt_hub *hub, const gbti_async_read *read) {
    return (uint64_t)(read - hub->async_reads) * GBT_ASYNC_READ_MAX_SIZE;
}

static gbti_async_read *find_ticket(gbt_hub *hub, gbt_ticket ticket) {
    for (size_t i = 0; i < GBT_ASYNC_READ_MAX_PENDING; i++)
        if (hub->async_reads[i].ticket == ticket)
            return &hub->async_reads[i];
    return NULL;
}

static void settle(gbti_async_read *read, bool arrived) {
    gbt_port *source = read->source;
    if (arrived)
        memcpy(read->bytes, (uint8_t *)source->staging->data + cell_offset(source->hub, read), read->size);
    read->status = arrived ? GBT_OK : GBT_ERROR_CONTENTS_LOST;
    read->source = NULL;
}

void gbti_async_reads_drop_port_locked(gbt_port *port, bool finished) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    for (size_t i = 0; i < GBT_ASYNC_READ_MAX_PENDING; i++) {
        gbti_async_read *read = &port->hub->async_reads[i];
        if (read->host == port)
            *read = (gbti_async_read){0};
        else if (read->source == port)
            settle(read, finished);
    }
}

static gbt_status enqueue(gbt_port *source, gbt_resource buffer, gbti_copy *copy) {
    const gbti_backend *backend = source->context->backend;
    GBTI_TRY(gbti_port_check(source));
    if (!source->staging)
        GBTI_TRY(backend->transfer->staging_create(
            source->context, NULL, (uint64_t)GBT_ASYNC_READ_MAX_PENDING * GBT_ASYNC_READ_MAX_SIZE,
            &source->staging));
    copy->staging = source->staging;
    gbti_claim claim;
    bool borrowed;
    GBTI_TRY(gbti_access_borrow(source, buffer, GBT_READ, &claim, &borrowed));
    gbt_status status = gbti_port_submitted(source, backend->transfer->copy(source, claim.view, copy));
    if (status == GBT_OK && !borrowed)
        status = gbti_handoff_give(source, NULL);
    /* If the release only times out, the caller can repeat it, so the port is not marked lost. */
    return status == GBT_OK ? gbt_release(source, &buffer, borrowed)
                            : gbti_access_return(source, &buffer, borrowed, status);
}

static gbt_status check_request(gbt_port *port, gbt_port *source, gbt_resource buffer, uint64_t offset,
                                uint32_t size) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_HOST));
    if (source->hub != port->hub || source->context->caps.is_host)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "port '%s' is not a device port of this hub", source->label);
    if (!size || size > GBT_ASYNC_READ_MAX_SIZE)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "an asynchronous read is of 1 to %d bytes, not %u",
                         GBT_ASYNC_READ_MAX_SIZE, size);
    gbti_resource described;
    GBTI_TRY(gbti_host_describe(source, buffer, GBT_KIND_BUFFER, &described));
    return gbti_blame(gbti_host_check_range(&described.spec, offset, size), &described, source);
}

gbt_status gbt_host_read_async(gbt_port *port, gbt_port *source, gbt_resource buffer, uint64_t offset,
                               uint32_t size, gbt_ticket *ticket) {
    GBTI_REQUIRE(ticket);
    *ticket = 0;
    GBTI_REQUIRE(source);
    GBTI_TRY(check_request(port, source, buffer, offset, size));
    gbt_hub *hub = port->hub;

    gbti_mutex_lock(&hub->lock);
    gbti_async_read *read = find_ticket(hub, 0);
    if (read)
        *read = (gbti_async_read){.ticket = gbti_next_serial(), .host = port, .size = size};
    gbti_mutex_unlock(&hub->lock);
    if (!read)
        return GBTI_FAIL(GBT_ERROR_BUSY,
                         "%d asynchronous reads are pending; end one with gbt_host_read_result",
                         GBT_ASYNC_READ_MAX_PENDING);

    gbti_copy copy = {
        .to_staging = true, .staging_offset = cell_offset(hub, read), .offset = offset, .size = size};
    gbt_status status = enqueue(source, buffer, &copy);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK) {
        read->source = source;
        read->value = source->signalled;
        hub->counters.bytes_copied += size;
        *ticket = read->ticket;
    } else {
        *read = (gbti_async_read){0};
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

/* hub.lock is dropped during the wait. */
static gbt_status await_locked(gbt_port *port, gbti_async_read *read, bool wait) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_port *source = read->source;
    uint64_t value = read->value;
    source->pins++;
    gbti_mutex_unlock(&port->hub->lock);
    gbt_status status = wait ? gbti_wait_on_host(source, value, port->timeout_ns) : gbti_poll(source, value);
    if (status == GBT_ERROR_TIMEOUT && !wait)
        status = GBTI_FAIL(GBT_ERROR_BUSY, "the bytes have not yet arrived from port '%s'", source->label);
    gbti_mutex_lock(&port->hub->lock);
    if (read->source && (status == GBT_OK || status == GBT_ERROR_DRIVER))
        settle(read, status == GBT_OK && !source->context->gone);
    source->pins--;
    return read->source ? status : GBT_OK;
}

static gbt_status deliver_locked(gbt_port *port, gbt_ticket ticket, void *data, uint32_t size, bool wait) {
    gbti_async_read *read = ticket ? find_ticket(port->hub, ticket) : NULL;
    if (!read || read->host != port)
        return GBTI_FAIL(GBT_ERROR_STALE_HANDLE, "ticket %llu has ended, or is not port '%s''s",
                         (unsigned long long)ticket, port->label);
    if (size < read->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the read is of %u bytes, and there is room for %u",
                         read->size, size);
    if (read->source)
        GBTI_TRY(await_locked(port, read, wait));
    gbt_status status = read->status;
    if (status == GBT_OK)
        memcpy(data, read->bytes, read->size);
    *read = (gbti_async_read){0};
    return status == GBT_OK ? status : GBTI_FAIL(status, "the port that was to copy the bytes is lost");
}

gbt_status gbt_host_read_result(gbt_port *port, gbt_ticket ticket, void *data, uint32_t size, uint32_t wait) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_HOST));
    GBTI_REQUIRE(data);
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = deliver_locked(port, ticket, data, size, wait);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}
