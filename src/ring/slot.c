#include "ring/slot.h"
#include "core/memory/create.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "ring/tensor.h"

enum {
    FIRST_FRAME_SIZE = offsetof(gbt_frame, element)
};

gbt_status gbti_check_policy(gbt_ring_policy policy) {
    if (policy > GBT_RING_LATEST_FRAME)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "policy %u is not a gbt_ring_policy", policy);
    return GBT_OK;
}

gbt_status gbti_slot_draft(gbt_hub *hub, const gbt_buffer_desc *buffer, const gbt_texture_desc *texture,
                           gbti_resource *draft) {
    if (!buffer == !texture)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "give either a buffer's descriptor or a texture's");
    return buffer ? gbti_draft_buffer(hub, buffer, draft) : gbti_draft_texture(hub, texture, draft);
}

gbti_storage gbti_storage_for(const gbti_spec *spec) {
    return spec->kind == GBT_KIND_BUFFER ? (gbti_storage){.size = spec->size}
                                         : (gbti_storage){.width = spec->width, .height = spec->height};
}

void gbti_slots_destroy(gbt_hub *hub, const gbt_resource *resources, uint32_t count) {
    gbti_saved_error before;
    gbti_error_save(&before);
    for (uint32_t i = 0; i < count; i++)
        if (resources[i])
            gbt_resource_destroy(hub, resources[i]);
    gbti_error_restore(&before);
}

gbt_frame gbti_frame_of(const gbti_storage *storage, uint32_t slot, uint64_t number) {
    return (gbt_frame){.struct_size = 0,
                       .slot = slot,
                       .resource = storage->resource,
                       .number = number,
                       .timestamp = (int64_t)gbti_now_ns(),
                       .size = storage->size,
                       .width = storage->width,
                       .height = storage->height};
}

gbt_status gbti_frame_check_begin(const gbt_hub *hub, const gbt_port *port, const gbt_frame *frame) {
    if (port && port->hub != hub)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "port '%s' is another hub's", port->label);
    if (frame->struct_size < FIRST_FRAME_SIZE || frame->struct_size % sizeof(uint64_t) ||
        frame->struct_size > 4096)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_frame.struct_size is %u; set it to sizeof(gbt_frame)",
                         frame->struct_size);
    return GBT_OK;
}

gbt_status gbti_frame_write(gbt_frame *out, const gbt_frame *value) {
    return gbti_desc_write_grown(out, value, sizeof *value, FIRST_FRAME_SIZE, "gbt_frame");
}

gbt_status gbti_frame_read_end(const gbt_frame *frame, const gbt_frame *begun, gbt_frame *given) {
    GBTI_TRY(gbti_desc_read_grown(given, sizeof *given, FIRST_FRAME_SIZE, frame, "gbt_frame"));
    if (given->resource != begun->resource || given->number != begun->number || given->slot != begun->slot)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "that is not the frame that the begin gave");
    if (given->element && !begun->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the frame is a texture, and only a buffer has an element type");
    if (given->element || given->rank)
        GBTI_TRY(gbti_tensor_size(given->element, given->rank, given->shape, &given->size));
    for (uint32_t axis = given->rank; axis < GBT_MAX_RANK; axis++)
        given->shape[axis] = 0;
    if (given->element && given->size > begun->size)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the frame's shape takes %llu bytes, and its slot has %llu; resize before the write",
                         (unsigned long long)given->size, (unsigned long long)begun->size);
    if (given->size > begun->size || given->width > begun->width || given->height > begun->height)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the frame has %llu bytes and %ux%u texels, and its slot %llu and %ux%u",
                         (unsigned long long)given->size, given->width, given->height,
                         (unsigned long long)begun->size, begun->width, begun->height);
    return GBT_OK;
}

gbt_status gbti_frame_expect_released(gbt_hub *hub, uint64_t port, gbt_resource handle) {
    gbti_resource *resource;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find_locked(hub, NULL, handle, &resource);
    GBTI_EACH_SLOT (slot, status == GBT_OK ? resource->holders : 0)
        if (hub->ports[slot]->serial != port)
            status = GBTI_FAIL(GBT_ERROR_CONFLICT, "port '%s' still holds the frame; release it first",
                               hub->ports[slot]->label);
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbti_frame_release(gbt_hub *hub, uint64_t port, gbt_resource handle) {
    gbti_resource *resource;
    gbti_mutex_lock(&hub->lock);
    gbt_port *holder = gbti_port_by_serial_locked(hub, port);
    bool held = holder && gbti_resource_find_locked(hub, holder, handle, &resource) == GBT_OK &&
                resource->holders & GBTI_PORT_BIT(holder);
    gbti_mutex_unlock(&hub->lock);
    return held ? gbt_release(holder, &handle, 1) : GBT_OK;
}
