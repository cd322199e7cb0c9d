/* Some drivers list an extension and then refuse the handle, so this file tries each advertised import. */
#include "core/state/trial.h"

#include <stdio.h>

#include "core/state/discard.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/resource.h"

typedef gbt_status trial(gbti_context *context, uint32_t variant);

static void destroy_view(gbti_context *context, void *view) {
    context->backend->memory->view_destroy(view);
}

static gbt_status draft_sample(gbti_context *private_device, uint32_t kind, gbti_replica *sample) {
    gbti_spec spec;
    GBTI_TRY(kind == GBTI_TRIAL_BUFFER
                 ? gbti_spec_from_buffer(GBT_DESC(gbt_buffer_desc, .size = 256), &spec)
                 : gbti_spec_from_texture(GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 16, 16), &spec));
    gbti_replica_draft(sample, private_device, &spec);
    return GBT_OK;
}

/* If no sample can be made, the import is assumed to work as the driver advertises. */
static gbt_status try_memory(gbti_context *context, uint32_t kind) {
    gbti_context *private_device = context->private_device;
    const gbti_backend *backend = context->backend;
    gbti_replica sample;
    gbti_view *original, *view;
    if (draft_sample(private_device, kind, &sample) != GBT_OK ||
        (backend->memory->check_view && backend->memory->check_view(context, sample.specs, sample.allocations,
                                                                    GBTI_HANDLE_OPAQUE) != GBT_OK) ||
        private_device->backend->memory->allocate(private_device, sample.specs, sample.allocations,
                                                  &original) != GBT_OK)
        return GBT_OK;
    gbti_view_describe(original, private_device, &sample, 0, GBT_MEMORY_SHARED);
    gbti_handle handle = {.kind = GBTI_HANDLE_OPAQUE};
    gbt_status status = GBT_OK;
    if (private_device->backend->memory->export_memory(original, &handle) == GBT_OK &&
        (status = backend->memory->import_memory(context, sample.specs, sample.allocations, &handle,
                                                 &view)) == GBT_OK) {
        gbti_view_describe(view, context, NULL, 0, GBT_MEMORY_SHARED);
        gbti_discard(context, destroy_view, view, 0);
    }
    private_device->backend->memory->view_destroy(original);
    return status;
}

static gbt_status try_semaphore(gbti_context *context, uint32_t is_binary) {
    gbti_context *private_device = context->private_device;
    gbti_os_handle handle;
    void *original, *imported;
    if (private_device->backend->private_device->semaphore_create(private_device, is_binary, &original) !=
        GBT_OK)
        return GBT_OK;
    gbt_status status = GBT_OK;
    if (private_device->backend->private_device->semaphore_export(private_device, original, &handle) ==
            GBT_OK &&
        (status = context->backend->semaphores->import_handle(context, is_binary, handle, &imported)) ==
            GBT_OK)
        gbti_discard(context, context->backend->semaphores->destroy, imported, 0);
    private_device->backend->semaphores->destroy(private_device, original);
    return status;
}

/* Drivers refuse with any error, even "out of memory". So an import is refused only if it fails twice. */
static bool is_refused(gbti_context *context, trial *try_import, uint32_t variant, uint32_t kind) {
    static const char *const names[] = {"a buffer", "a texture", "a semaphore"};
    for (int tries = 0; tries < 2; tries++)
        if (try_import(context, variant) == GBT_OK || !gbti_os_has_handle_left())
            return false;
    snprintf(context->refusals[kind], sizeof context->refusals[kind],
             "the %s driver offers to import %s, and then refuses to (%.150s)",
             gbt_api_name(context->backend->api), names[kind], gbt_last_error()->message);
    gbti_log(context->hub, GBT_LOG_WARNING, "%s", context->refusals[kind]);
    return true;
}

void gbti_context_try_imports(gbti_context *context) {
    GBTI_ASSERT_HELD(&context->hub->structure_lock);
    const gbti_context *private_device = context->private_device;
    is_refused(context, try_memory, GBTI_TRIAL_BUFFER, GBTI_TRIAL_BUFFER);
    is_refused(context, try_memory, GBTI_TRIAL_TEXTURE, GBTI_TRIAL_TEXTURE);
    /* If an import was refused, a device that the library has made can allocate its own copies. */
    if (context->backend == private_device->backend && context->caps.library_made)
        context->caps.allocates |=
            *context->refusals[GBTI_TRIAL_BUFFER] || *context->refusals[GBTI_TRIAL_TEXTURE];
    if (private_device->caps.shares_timelines && context->caps.shares_timelines)
        context->caps.shares_timelines = !is_refused(context, try_semaphore, false, GBTI_TRIAL_SEMAPHORE);
    if (private_device->caps.shares_binaries && context->caps.shares_binaries)
        context->caps.shares_binaries = !is_refused(context, try_semaphore, true, GBTI_TRIAL_SEMAPHORE);
    if (*context->refusals[GBTI_TRIAL_SEMAPHORE])
        context->caps.sync_reason = context->refusals[GBTI_TRIAL_SEMAPHORE];
}
