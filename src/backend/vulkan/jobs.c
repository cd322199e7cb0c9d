/* The command buffers of launches and conversions, and the barriers around their work. They finish in the
 * order in which they were begun, so only the oldest is ever looked at. */
#include "vulkan_backend.h"

#include <stdlib.h>

static gbt_status take_oldest(gbti_vk_context *context, gbti_vk_port *own, gbti_vk_job **job) {
    *job = own->oldest_job;
    if (*job && (*job)->busy_until > own->reached)
        GBTI_VK_TRY(context, GetSemaphoreCounterValue, context->device, own->timeline, &own->reached);
    if (*job && (*job)->busy_until <= own->reached) {
        own->oldest_job = (*job)->next;
        return GBT_OK;
    }
    *job = calloc(1, sizeof **job);
    if (!*job)
        return GBTI_NO_MEMORY();
    gbt_status status = gbti_vk_commands_allocate(context, own, &(*job)->commands);
    if (status != GBT_OK)
        free(*job);
    return status;
}

gbt_status gbti_vk_job_begin(gbt_port *port, gbti_vk_job **out) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_port *own = port->native;
    gbti_vk_job *job;
    GBTI_TRY(take_oldest(context, own, &job));
    *(own->oldest_job ? &own->newest_job->next : &own->oldest_job) = job;
    *out = own->newest_job = job;
    job->next = NULL;
    job->busy_until = own->signalled + 1;
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, NULL,
                                     VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    GBTI_VK_TRY(context, BeginCommandBuffer, job->commands, &info);
    return GBT_OK;
}

gbt_status gbti_vk_job_end(gbt_port *port, gbti_vk_job *job, const void **work) {
    gbti_vk_port *own = port->native;
    GBTI_VK_TRY(gbti_vk_context_of(port->context), EndCommandBuffer, job->commands);
    own->job_work = (gbt_vulkan_submit_desc){.commands = &job->commands, .command_count = 1};
    *work = &own->job_work;
    return GBT_OK;
}

void gbti_vk_jobs_free(gbt_port *port) {
    gbti_vk_context *context = gbti_vk_context_of(port->context);
    gbti_vk_port *own = port->native;
    for (gbti_vk_job *next; own->oldest_job; own->oldest_job = next) {
        next = own->oldest_job->next;
        if (own->oldest_job->descriptors && !context->base.gone)
            context->vk.DestroyDescriptorPool(context->device, own->oldest_job->descriptors, NULL);
        free(own->oldest_job);
    }
}

void gbti_vk_record_job_barrier(const gbt_port *port, VkCommandBuffer commands, const gbti_touch *touches,
                                uint32_t count, bool before) {
    const gbti_vk_functions *vk = &gbti_vk_context_of(port->context)->vk;
    const VkAccessFlags own = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    VkAccessFlags others = own;
    for (const gbti_touch *touch = touches; touch < touches + count; touch++) {
        bool moves = touch->state && touch->state != VK_IMAGE_LAYOUT_GENERAL;
        for (const gbti_view *plane = touch->view; plane; plane = plane->next_plane) {
            const gbti_vk_view *view = (const gbti_vk_view *)plane;
            others |= gbti_vk_accesses(port->native, view);
            if (moves)
                gbti_vk_record_transition(vk, commands, view, before ? touch->state : VK_IMAGE_LAYOUT_GENERAL,
                                          before ? VK_IMAGE_LAYOUT_GENERAL : touch->state);
        }
    }
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                               (before ? others : own) & GBTI_VK_WRITES, before ? own : others};
    vk->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           0, 1, &barrier, 0, NULL, 0, NULL);
}
