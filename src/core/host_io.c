/* The host port's blocking reads and writes, and the checks that it shares with asynchronous reads. */
#include "core/core.h"

gbt_status gbti_host_describe(gbt_port *port, gbt_resource handle, gbt_resource_kind kind,
                              gbti_resource *copy) {
    gbti_resource *resource;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_resource_find(port->hub, port, handle, &resource);
    if (status == GBT_OK)
        *copy = *resource;
    gbti_mutex_unlock(&port->hub->lock);
    GBTI_TRY(status);
    if (copy->spec.kind != kind)
        return gbti_blame(GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the call is for a %s",
                                    kind == GBT_KIND_BUFFER ? "buffer" : "texture"),
                          copy, port);
    return GBT_OK;
}

gbt_status gbti_host_check_range(const gbti_spec *spec, uint64_t offset, uint64_t size) {
    if (offset > spec->size || size > spec->size - offset)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%llu bytes at offset %llu do not fit in its %llu",
                         (unsigned long long)size, (unsigned long long)offset,
                         (unsigned long long)spec->size);
    return GBT_OK;
}

static gbt_status run(gbt_port *port, const gbti_resource *described, const gbti_transfer *transfer,
                      bool whole) {
    gbt_access access = transfer->to_host ? GBT_READ : whole ? GBT_DISCARD : GBT_WRITE;
    gbti_claim claim;
    bool borrowed;
    GBTI_TRY(gbti_access_borrow(port, described->handle, access, &claim, &borrowed));
    gbt_status status = gbti_blame(gbti_transfer_run(port, claim.replica, transfer), described, port);
    return gbti_access_return(port, described->handle, borrowed, status);
}

static gbt_status transfer_buffer(gbt_port *port, gbt_resource buffer, const gbti_transfer *transfer) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_HOST));
    gbti_resource described;
    GBTI_TRY(gbti_host_describe(port, buffer, GBT_KIND_BUFFER, &described));
    GBTI_TRY(gbti_blame(gbti_host_check_range(&described.spec, transfer->offset, transfer->size), &described,
                        port));
    return transfer->size ? run(port, &described, transfer, transfer->size == described.spec.size) : GBT_OK;
}

gbt_status gbt_host_read(gbt_port *port, gbt_resource buffer, uint64_t offset, void *data, uint64_t size) {
    GBTI_REQUIRE(data);
    return transfer_buffer(port, buffer,
                           &(gbti_transfer){.to_host = true, .data = data, .offset = offset, .size = size});
}

gbt_status gbt_host_write(gbt_port *port, gbt_resource buffer, uint64_t offset, const void *data,
                          uint64_t size) {
    GBTI_REQUIRE(data);
    return transfer_buffer(port, buffer,
                           &(gbti_transfer){.data = (void *)data, .offset = offset, .size = size});
}

static gbt_status resolve_region(const gbti_spec *spec, const gbt_region *given, uint64_t room,
                                 gbti_transfer *transfer) {
    gbt_region region;
    GBTI_TRY(gbti_desc_read(&region, sizeof region, given, "gbt_region"));
    GBTI_TRY(gbti_check_flags(region.reserved, 0, "gbt_region.reserved"));
    if (region.x >= spec->width || region.y >= spec->height || region.width > spec->width - region.x ||
        region.height > spec->height - region.y)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%ux%u texels at (%u, %u) do not fit in its %ux%u",
                         region.width, region.height, region.x, region.y, spec->width, spec->height);
    transfer->x = region.x;
    transfer->y = region.y;
    transfer->width = region.width ? region.width : spec->width - region.x;
    transfer->height = region.height ? region.height : spec->height - region.y;

    uint64_t row = (uint64_t)transfer->width * spec->format->texel_size;
    transfer->row_pitch = region.row_pitch ? region.row_pitch : row;
    if (transfer->row_pitch < row)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "row_pitch %llu is less than a row's %llu bytes",
                         (unsigned long long)transfer->row_pitch, (unsigned long long)row);
    if (room < row || (room - row) / transfer->row_pitch < transfer->height - 1)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "%llu bytes are too few for %u rows of %llu bytes, %llu apart",
                         (unsigned long long)room, transfer->height, (unsigned long long)row,
                         (unsigned long long)transfer->row_pitch);
    return GBT_OK;
}

static gbt_status transfer_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                   uint64_t room, gbti_transfer *transfer) {
    GBTI_TRY(gbti_port_expect(port, GBT_API_HOST));
    gbti_resource described;
    GBTI_TRY(gbti_host_describe(port, texture, GBT_KIND_TEXTURE, &described));
    const gbti_spec *spec = &described.spec;
    GBTI_TRY(gbti_blame(resolve_region(spec, region, room, transfer), &described, port));
    return run(port, &described, transfer,
               transfer->width == spec->width && transfer->height == spec->height);
}

gbt_status gbt_host_read_texture(gbt_port *port, gbt_resource texture, const gbt_region *region, void *data,
                                 uint64_t size) {
    GBTI_REQUIRE(data);
    return transfer_texture(port, texture, region, size, &(gbti_transfer){.to_host = true, .data = data});
}

gbt_status gbt_host_write_texture(gbt_port *port, gbt_resource texture, const gbt_region *region,
                                  const void *data, uint64_t size) {
    GBTI_REQUIRE(data);
    return transfer_texture(port, texture, region, size, &(gbti_transfer){.data = (void *)data});
}
