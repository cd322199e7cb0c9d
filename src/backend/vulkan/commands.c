/* A port's command buffers. Those that pass ownership are kept and submitted again, so that a hand-off in
 * steady state records nothing. */
#include "vulkan_backend.h"

#include <stdlib.h>

enum {
    RECORDINGS_KEPT = 64
};

struct gbti_vk_recording {
    gbti_vk_recording *next;
    VkCommandBuffer commands;
    uint64_t busy_until;
    bool acquiring;
    uint32_t key_count; /* 0: not for reuse */
    gbti_scratch keys;
};

static bool matches(const gbti_vk_recording *recording, const gbti_batch *batch, bool acquiring) {
    if (recording->key_count != batch->claim_count || recording->acquiring != acquiring)
        return false;
    const gbti_vk_barrier_key *keys = recording->keys.data;
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        gbti_vk_barrier_key key = gbti_vk_key_of(&batch->claims[i], acquiring);
        if (key.view != keys[i].view || key.layout != keys[i].layout || key.first_use != keys[i].first_use ||
            key.copies != keys[i].copies)
            return false;
    }
    return true;
}

static gbti_vk_recording *reserve(gbti_vk_port *own, gbti_vk_recording **link) {
    gbti_vk_recording *recording = *link;
    *link = recording->next;
    recording->next = own->recordings;
    own->recordings = recording;
    recording->busy_until = own->signalled + 1;
    return recording;
}

/* An idle one that is not for reuse; else, once enough are kept, the idle one unused for longest. */
static gbti_vk_recording **find_spare(gbti_vk_port *own, uint64_t reached) {
    gbti_vk_recording **spare = NULL;
    for (gbti_vk_recording **link = &own->recordings; *link; link = &(*link)->next) {
        if ((*link)->busy_until > reached)
            continue;
        if (!(*link)->key_count)
            return link;
        if (own->recording_count >= RECORDINGS_KEPT)
            spare = link;
    }
    return spare;
}

gbt_status gbti_vk_commands_allocate(gbti_vk_context *context, gbti_vk_port *own, VkCommandBuffer *commands) {
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, own->pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    GBTI_VK_TRY(context, AllocateCommandBuffers, context->device, &info, commands);
    return GBT_OK;
}

static gbt_status add_recording(gbti_vk_context *context, gbti_vk_port *own) {
    gbti_vk_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return GBTI_NO_MEMORY();
    gbt_status status = gbti_vk_commands_allocate(context, own, &recording->commands);
    if (status != GBT_OK) {
        free(recording);
        return status;
    }
    recording->next = own->recordings;
    own->recordings = recording;
    own->recording_count++;
    return GBT_OK;
}

/* The recording that it begins is the port's first. */
static gbt_status begin(gbt_port *port, VkCommandBufferUsageFlags usage) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_port *own = port->native;
    uint64_t reached;
    GBTI_VK_TRY(context, GetSemaphoreCounterValue, context->device, own->timeline, &reached);
    gbti_vk_recording **spare = find_spare(own, reached);
    if (!spare) {
        GBTI_TRY(add_recording(context, own));
        spare = &own->recordings;
    }
    gbti_vk_recording *recording = reserve(own, spare);
    recording->key_count = 0;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    GBTI_VK_TRY(context, BeginCommandBuffer, recording->commands, &info);
    return GBT_OK;
}

gbt_status gbti_vk_commands_begin(gbt_port *port, VkCommandBuffer *commands) {
    GBTI_TRY(begin(port, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    *commands = ((gbti_vk_port *)port->native)->recordings->commands;
    return GBT_OK;
}

static gbt_status record(gbt_port *port, const gbti_batch *batch, bool acquiring, VkCommandBuffer *commands) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    GBTI_TRY(begin(port, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    gbti_vk_recording *recording = ((gbti_vk_port *)port->native)->recordings;
    gbti_vk_record_hand_off(port, recording->commands, batch, acquiring);
    GBTI_VK_TRY(context, EndCommandBuffer, recording->commands);

    gbti_vk_barrier_key *keys = gbti_scratch_reserve(&recording->keys, batch->claim_count * sizeof *keys);
    if (!keys)
        return GBT_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        keys[i] = gbti_vk_key_of(&batch->claims[i], acquiring);
    recording->key_count = batch->claim_count;
    recording->acquiring = acquiring;
    *commands = recording->commands;
    return GBT_OK;
}

gbt_status gbti_vk_commands_for(gbt_port *port, const gbti_batch *batch, bool acquiring,
                                VkCommandBuffer *commands) {
    gbti_vk_port *own = port->native;
    gbti_vk_recording **link = &own->recordings;
    while (*link && !matches(*link, batch, acquiring))
        link = &(*link)->next;
    if (!*link)
        return record(port, batch, acquiring, commands);
    *commands = reserve(own, link)->commands;
    return GBT_OK;
}

void gbti_vk_commands_free(gbt_port *port) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_port *own = port->native;
    if (!context->base.gone)
        context->vk.DestroyCommandPool(context->device, own->pool, NULL);
    while (own->recordings) {
        gbti_vk_recording *recording = own->recordings;
        own->recordings = recording->next;
        free(recording->keys.data);
        free(recording);
    }
}
