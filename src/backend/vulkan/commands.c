/* A port's command buffers. Those that pass ownership are kept and submitted again, so that a hand-off in
 * steady state records nothing. Between holds, a resource belongs to VK_QUEUE_FAMILY_EXTERNAL and an image
 * is in the GENERAL layout. */
#include "vulkan_backend.h"

#include <stdlib.h>

enum {
    RECORDINGS_KEPT = 64,
    BARRIERS_AT_ONCE = 16
};

typedef struct barrier_key {
    uint64_t view; /* its serial, which a later view never has */
    VkImageLayout layout;
    bool first_use;
} barrier_key;

struct gbti_vk_recording {
    gbti_vk_recording *next;
    VkCommandBuffer commands;
    uint64_t busy_until;
    bool acquiring;
    uint32_t key_count; /* 0: not for reuse */
    gbti_scratch keys;
};

static barrier_key key_of(const gbti_claim *claim, bool acquiring) {
    uint32_t layout = acquiring ? claim->entry_state : claim->exit_state;
    return (barrier_key){claim->view->serial, layout ? (VkImageLayout)layout : VK_IMAGE_LAYOUT_GENERAL,
                         acquiring && claim->first_use && claim->view->spec->kind == GBT_KIND_TEXTURE};
}

static bool matches(const gbti_vk_recording *recording, const gbti_batch *batch, bool acquiring) {
    if (recording->key_count != batch->claim_count || recording->acquiring != acquiring)
        return false;
    const barrier_key *keys = recording->keys.data;
    for (uint32_t i = 0; i < batch->claim_count; i++) {
        barrier_key key = key_of(&batch->claims[i], acquiring);
        if (key.view != keys[i].view || key.layout != keys[i].layout || key.first_use != keys[i].first_use)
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

static gbt_status add_recording(gbti_vk_context *context, gbti_vk_port *own) {
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, own->pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    gbti_vk_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return GBTI_NO_MEMORY();
    gbt_status status =
        gbti_vk_check(context->vk.AllocateCommandBuffers(context->device, &info, &recording->commands),
                      "vkAllocateCommandBuffers");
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

static const VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
static const VkAccessFlags any_write = VK_ACCESS_MEMORY_WRITE_BIT;
static const VkAccessFlags any_access = VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_MEMORY_READ_BIT;

typedef struct barriers {
    VkBufferMemoryBarrier buffers[BARRIERS_AT_ONCE];
    VkImageMemoryBarrier images[BARRIERS_AT_ONCE];
    uint32_t buffer_count, image_count;
} barriers;

static void record_barriers(const gbti_vk_context *context, VkCommandBuffer commands, const barriers *set) {
    if (set->buffer_count || set->image_count)
        context->vk.CmdPipelineBarrier(commands, all_stages, all_stages, 0, 0, NULL, set->buffer_count,
                                       set->buffers, set->image_count, set->images);
}

/* Each kind of access named costs a cache invalidation, so a buffer gets those that its usage allows. */
static VkAccessFlags buffer_access(const gbti_vk_context *context, const gbti_spec *spec) {
    if (spec->native_usage[GBT_API_VULKAN] || !context->is_universal)
        return any_access;
    return VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT |
           (spec->usage & GBT_USAGE_STORAGE ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (spec->usage & GBT_USAGE_UNIFORM ? VK_ACCESS_UNIFORM_READ_BIT : 0) |
           (spec->usage & GBT_USAGE_VERTEX ? VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT : 0) |
           (spec->usage & GBT_USAGE_INDEX ? VK_ACCESS_INDEX_READ_BIT : 0) |
           (spec->usage & GBT_USAGE_INDIRECT ? VK_ACCESS_INDIRECT_COMMAND_READ_BIT : 0);
}

/* Ownership passes in GENERAL, as both sides must name the same layouts; any change is a barrier apart. */
static void record_transfers(const gbti_vk_context *context, VkCommandBuffer commands,
                             const gbti_claim *claims, uint32_t count, bool acquiring) {
    uint32_t from = acquiring ? VK_QUEUE_FAMILY_EXTERNAL : context->family;
    uint32_t to = acquiring ? context->family : VK_QUEUE_FAMILY_EXTERNAL;
    barriers ownership = {0}, layouts = {0};
    bool for_host = false;
    for (uint32_t i = 0; i < count; i++) {
        const gbti_vk_view *view = (const gbti_vk_view *)claims[i].view;
        for_host |= view->base.spec->usage & GBT_USAGE_HOST_VISIBLE;
        if (view->buffer) {
            VkAccessFlags used = buffer_access(context, view->base.spec);
            VkAccessFlags written =
                used & (any_write | VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_SHADER_WRITE_BIT);
            ownership.buffers[ownership.buffer_count++] =
                (VkBufferMemoryBarrier){VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                        NULL,
                                        acquiring ? 0 : written,
                                        acquiring ? used : 0,
                                        from,
                                        to,
                                        view->buffer,
                                        0,
                                        VK_WHOLE_SIZE};
            continue;
        }
        /* The validation layer takes an imported image for UNDEFINED until it has seen its layout change. */
        barrier_key key = key_of(&claims[i], acquiring);
        VkImageLayout passing =
            key.first_use ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_GENERAL;
        VkImageMemoryBarrier *transfer = &ownership.images[ownership.image_count++];
        *transfer = gbti_vk_transition(view->image, VK_IMAGE_LAYOUT_GENERAL, passing);
        transfer->srcAccessMask = acquiring ? 0 : any_write;
        transfer->dstAccessMask = acquiring ? any_access : 0;
        transfer->srcQueueFamilyIndex = from;
        transfer->dstQueueFamilyIndex = to;
        if (key.layout != passing)
            layouts.images[layouts.image_count++] = gbti_vk_transition(
                view->image, acquiring ? passing : key.layout, acquiring ? key.layout : passing);
    }

    const VkPipelineStageFlags with_host = all_stages | VK_PIPELINE_STAGE_HOST_BIT;
    VkMemoryBarrier host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                            acquiring ? VK_ACCESS_HOST_WRITE_BIT : any_write,
                            acquiring ? any_access : VK_ACCESS_HOST_READ_BIT};
    if (for_host)
        context->vk.CmdPipelineBarrier(commands, with_host, with_host, 0, 1, &host, 0, NULL, 0, NULL);
    record_barriers(context, commands, acquiring ? &ownership : &layouts);
    record_barriers(context, commands, acquiring ? &layouts : &ownership);
}

static gbt_status record(gbt_port *port, const gbti_batch *batch, bool acquiring) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    GBTI_TRY(begin(port, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    gbti_vk_recording *recording = ((gbti_vk_port *)port->native)->recordings;
    for (uint32_t done = 0; done < batch->claim_count; done += BARRIERS_AT_ONCE) {
        uint32_t left = batch->claim_count - done;
        record_transfers(context, recording->commands, batch->claims + done,
                         left < BARRIERS_AT_ONCE ? left : BARRIERS_AT_ONCE, acquiring);
    }
    GBTI_VK_TRY(context, EndCommandBuffer, recording->commands);

    barrier_key *keys = gbti_scratch_reserve(&recording->keys, batch->claim_count * sizeof *keys);
    if (!keys)
        return GBT_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < batch->claim_count; i++)
        keys[i] = key_of(&batch->claims[i], acquiring);
    recording->key_count = batch->claim_count;
    recording->acquiring = acquiring;
    return GBT_OK;
}

gbt_status gbti_vk_commands_for(gbt_port *port, const gbti_batch *batch, bool acquiring,
                                VkCommandBuffer *commands) {
    gbti_vk_port *own = port->native;
    gbti_vk_recording **link = &own->recordings;
    while (*link && !matches(*link, batch, acquiring))
        link = &(*link)->next;
    if (*link)
        reserve(own, link);
    else
        GBTI_TRY(record(port, batch, acquiring));
    *commands = own->recordings->commands;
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
