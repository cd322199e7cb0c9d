/* The memory of a publisher's slots: made when it is first needed, and exported once. */
#include "channel/publisher.h"
#include "core/memory/create.h"
#include "core/state/external_memory.h"
#include "core/sync/queue.h"

static void free_slot(gbt_hub *hub, gbti_channel_slot *slot) {
    gbti_handle_set_close(&slot->handles);
    gbti_slots_destroy(hub, &slot->storage.resource, 1);
}

/* The first slot's device is the channel's. */
static gbt_status expect_device(gbt_publisher *self, const gbt_shared_resource *description) {
    gbt_hub *hub = self->endpoint.hub;
    gbti_context *private_device;
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status =
        gbti_private_device_for_import(hub, GBTI_ORIGIN_OF_MEMORY(description), &private_device);
    if (status == GBT_OK)
        status = gbti_utility_queue_open(private_device);
    gbti_mutex_unlock(&hub->structure_lock);
    GBTI_TRY(status);
    if (!self->private_device)
        self->private_device = private_device;
    if (private_device == self->private_device)
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_DEVICE_MISMATCH, "it is on %s, and the new slot would be on %s",
                     self->private_device->device.name, private_device->device.name);
}

/* Pinned. */
static gbt_status make_slot(gbt_publisher *self, const gbti_resource *draft, gbti_channel_slot *slot) {
    gbt_hub *hub = self->endpoint.hub;
    *slot = (gbti_channel_slot){.storage = gbti_storage_for(&draft->spec)};
    GBTI_TRY(gbti_resource_create(hub, draft, &slot->storage.resource));
    gbt_os_handle handles[GBT_MAX_PLANES];
    gbt_status status = gbt_resource_export(hub, slot->storage.resource, &slot->description, handles);
    if (status == GBT_OK && slot->description.handle_type == GBT_HANDLE_VULKAN_KMT)
        status = GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "an OpenCL port needs KMT handles, which end with their maker; give it a hub of its own");
    for (uint32_t i = 0; status == GBT_OK && i < slot->description.handle_count; i++) {
        slot->handles.handles[slot->handles.count++] = (gbti_os_handle)handles[i];
        gbti_os_handle_keep_from_children((gbti_os_handle)handles[i]);
    }
    if (status == GBT_OK)
        status = expect_device(self, &slot->description);
    if (status != GBT_OK)
        free_slot(hub, slot);
    return status;
}

/* Locked, but lets go of the lock. */
static void replace(gbt_publisher *self, gbti_channel_slot *slot, const gbti_channel_slot *with) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    gbti_channel_slot old = *slot;
    *slot = *with;
    gbti_endpoint_pin(&self->endpoint);
    free_slot(self->endpoint.hub, &old);
    gbti_endpoint_unpin(&self->endpoint);
}

static gbt_status draft_and_prove(gbt_publisher *self, const gbt_buffer_desc *buffer,
                                  const gbt_texture_desc *texture, gbti_resource *draft,
                                  gbti_channel_slot *proof) {
    GBTI_TRY(gbti_slot_draft(self->endpoint.hub, buffer, texture, draft));
    draft->is_for_export = true;
    draft->spec.later_apis |=
        GBT_API_BIT(GBT_API_VULKAN); /* Memory that Vulkan could import can be exported. */
    if (draft->spec.format && draft->spec.format->blue_first) /* A copy of OpenGL's could not be exported. */
        draft->spec.flags &= ~(uint32_t)GBT_RESOURCE_ALLOW_COPY;
    if (!(buffer ? buffer->label : texture->label))
        gbti_copy_text(draft->label, sizeof draft->label, self->endpoint.name);
    return make_slot(self, draft, proof);
}

gbt_status gbti_publisher_describe(gbt_publisher *self, const gbt_buffer_desc *buffer,
                                   const gbt_texture_desc *texture) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    gbti_resource draft;
    gbti_channel_slot proof;
    gbti_endpoint_pin(&self->endpoint);
    gbt_status status = draft_and_prove(self, buffer, texture, &draft, &proof);
    gbti_endpoint_unpin(&self->endpoint);
    GBTI_TRY(status);
    self->draft = draft;
    self->draft_serial = gbti_next_serial();
    self->generation++;
    replace(self, &self->spare, &proof);
    return GBT_OK;
}

static void forget_detached_ports(gbt_publisher *self) {
    gbt_hub *hub = self->endpoint.hub;
    gbti_mutex_lock(&hub->lock);
    GBTI_EACH_SLOT (slot, self->draft.listed_ports)
        if (!hub->ports[slot] || hub->ports[slot]->serial > self->draft_serial)
            self->draft.listed_ports &= ~GBTI_SLOT_BIT(slot);
    gbti_mutex_unlock(&hub->lock);
}

gbt_status gbti_publisher_furnish(gbt_publisher *self, gbti_channel_slot *slot, uint64_t unused) {
    GBTI_ASSERT_HELD(&self->endpoint.lock);
    GBTI_EACH_SLOT (index, unused)
        if (self->slots[index].storage.resource && self->slots[index].generation != self->generation)
            replace(self, &self->slots[index], &(gbti_channel_slot){0});
    if (slot->storage.resource && slot->generation == self->generation)
        return GBT_OK;
    gbti_channel_slot made = self->spare;
    self->spare = (gbti_channel_slot){0};
    if (!made.storage.resource) {
        forget_detached_ports(self);
        gbti_endpoint_pin(&self->endpoint);
        gbt_status status = make_slot(self, &self->draft, &made);
        gbti_endpoint_unpin(&self->endpoint);
        GBTI_TRY(status);
    }
    made.generation = self->generation;
    replace(self, slot, &made);
    return GBT_OK;
}

void gbti_publisher_clear(gbti_endpoint *endpoint, bool hub_ends) {
    gbt_publisher *self = (gbt_publisher *)endpoint;
    for (uint32_t i = 0; i <= GBTI_SLOTS; i++) {
        gbti_channel_slot *slot = i < GBTI_SLOTS ? &self->slots[i] : &self->spare;
        if (hub_ends)
            slot->storage.resource = 0;
        free_slot(endpoint->hub, slot);
    }
}
