/* Semaphores: making, sharing and waiting for them. */
#include "vulkan_backend.h"

static gbt_status create(gbti_vk_context *context, bool binary, const void *export, VkSemaphore *semaphore) {
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, export,
                                      binary ? VK_SEMAPHORE_TYPE_BINARY : VK_SEMAPHORE_TYPE_TIMELINE, 0};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    GBTI_TRY(gbti_vk_expect_spare_handle(context));
    GBTI_VK_TRY(context, CreateSemaphore, context->device, &info, NULL, semaphore);
    return GBT_OK;
}

gbt_status gbti_vk_timeline_create_local(gbti_vk_context *context, VkSemaphore *semaphore) {
    return create(context, false, NULL, semaphore);
}

gbt_status gbti_vk_semaphore_create(gbti_context *base, bool binary, void **semaphore) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    VkExportSemaphoreCreateInfo export = {
        VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL,
        gbti_vk_semaphore_handle(false, binary && base->allocates_as == GBTI_MEMORY_OPAQUE_KMT)};
    VkSemaphore made;
    GBTI_TRY(create(context, binary, base->caps.shares_timelines ? &export : NULL, &made));
    gbt_status status = base->caps.shares_timelines ? gbti_vk_begin_exports(context, VK_OBJECT_TYPE_SEMAPHORE,
                                                                            made, export.handleTypes)
                                                    : GBT_OK;
    if (status == GBT_OK)
        *semaphore = made;
    else
        gbti_vk_semaphore_destroy(base, made);
    return status;
}

gbt_status gbti_vk_semaphore_import(gbti_context *base, bool binary, gbti_os_handle handle,
                                    void **semaphore) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    VkSemaphore made = NULL;
    gbt_status status = create(context, binary, NULL, &made);
    if (status == GBT_OK) {
        status = gbti_vk_import_payload(context, made, handle);
        if (status != GBT_OK)
            gbti_vk_semaphore_destroy(base, made);
    }
    (status == GBT_OK ? gbti_os_handle_imported : gbti_os_handle_close)(handle);
    if (status == GBT_OK)
        *semaphore = made;
    return status;
}

void gbti_vk_semaphore_signal(gbti_context *base, void *semaphore, uint64_t value) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, semaphore, value};
    if (gbti_vk_semaphore_wait(base, semaphore, value, 0) == GBT_ERROR_TIMEOUT)
        context->vk.SignalSemaphore(context->device, &info);
}

gbt_status gbti_vk_semaphore_value(gbti_context *base, void *semaphore, uint64_t *value) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    GBTI_VK_TRY(context, GetSemaphoreCounterValue, context->device, semaphore, value);
    return GBT_OK;
}

gbt_status gbti_vk_semaphore_wait(gbti_context *base, void *semaphore, uint64_t value, uint64_t timeout_ns) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    VkSemaphore waited = semaphore;
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &waited, &value};
    VkResult result = context->vk.WaitSemaphores(context->device, &info, timeout_ns);
    return result == VK_TIMEOUT ? GBT_ERROR_TIMEOUT : gbti_vk_check(result, "vkWaitSemaphores");
}

void gbti_vk_semaphore_destroy(gbti_context *base, void *semaphore) {
    gbti_vk_context *context = gbti_vk_context_of(base);
    gbti_vk_end_exports(context, VK_OBJECT_TYPE_SEMAPHORE, semaphore);
    if (!base->gone)
        context->vk.DestroySemaphore(context->device, semaphore, NULL);
}
