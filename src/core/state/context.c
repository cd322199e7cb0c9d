/* This file keeps the hub's contexts, and the private devices that allocate for them. */
#include "core/state/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/device.h"
#include "core/base/registry.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/trial.h"

void *gbti_context_new(gbt_hub *hub, const gbti_backend *backend, size_t size) {
    gbti_context *context = calloc(1, size);
    if (context)
        *context = (gbti_context){.backend = backend, .caps = backend->caps, .hub = hub};
    return context;
}

static void link_context(gbt_hub *hub, gbti_context *context) {
    gbti_mutex_lock(&hub->lock);
    gbti_context **end = &hub->contexts;
    while (*end)
        end = &(*end)->next;
    *end = context;
    gbti_mutex_unlock(&hub->lock);
}

void gbti_context_remove(gbti_context *context) {
    GBTI_ASSERT_HELD(&context->hub->structure_lock);
    gbt_hub *hub = context->hub;
    gbti_mutex_lock(&hub->lock);
    gbti_context **link = &hub->contexts;
    while (*link != context)
        link = &(*link)->next;
    *link = context->next;
    gbti_mutex_unlock(&hub->lock);
}

static const gbti_private_api *first_enabled(const gbt_hub *hub, const gbti_private_api *best) {
    while (hub && best[1].backend && hub->desc.disabled_apis & GBT_API_BIT(best->backend->api))
        best++;
    return best;
}

const gbti_private_api *gbti_private_api_of(const gbt_hub *hub) {
    return hub && hub->private_api ? hub->private_api : first_enabled(hub, gbti_private_apis());
}

static gbt_status check_usable(const gbti_backend *backend) {
    if (!backend->private_device)
        return gbti_not_built(backend->api);
    return backend->private_device->check_usable ? backend->private_device->check_usable() : GBT_OK;
}

gbt_status gbti_private_api_choose(gbt_hub *hub) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    if (hub->private_api)
        return GBT_OK;
    const gbti_private_api *best = gbti_private_api_of(hub);
    for (gbt_status status; best[1].backend && (status = check_usable(best->backend)) != GBT_OK;) {
        if (status == GBT_ERROR_OUT_OF_MEMORY)
            return status;
        gbti_log(hub, GBT_LOG_INFO, "%s cannot allocate shared memory: %s", best->title,
                 gbt_last_error()->message);
        best = first_enabled(hub, best + 1);
    }
    gbti_mutex_lock(&hub->lock);
    hub->private_api = best;
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

static gbt_status open_private_device(gbt_hub *hub, const gbti_backend *backend,
                                      const gbti_device_choice *choice, gbti_context **private_device) {
    if (hub->desc.disabled_apis & GBT_API_BIT(backend->api))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s is in the hub's disabled_apis",
                         gbt_api_name(backend->api));
    if (!backend->private_device)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "this gpubaton was built without %s",
                         gbt_api_name(backend->api));
    GBTI_TRY(gbti_expect_handle_left());
    return backend->private_device->open(hub, choice, private_device);
}

static gbti_context *private_device_like(gbt_hub *hub, const gbti_backend *backend,
                                         const gbt_device_info *like) {
    for (gbti_context *each = hub->contexts; each; each = each->next)
        if (each->is_private_device && each->backend == backend && !each->gone &&
            (!like || gbti_same_device(like, &each->device)))
            return each;
    return NULL;
}

static gbt_status get_private_device(gbt_hub *hub, const gbti_backend *backend,
                                     const gbti_device_choice *choice, gbti_context **private_device) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    *private_device = private_device_like(hub, backend, choice->like);
    if (*private_device)
        return GBT_OK;
    GBTI_TRY(open_private_device(hub, backend, choice, private_device));
    (*private_device)->is_private_device = true;
    (*private_device)->private_device = *private_device;
    link_context(hub, *private_device);
    gbti_log(hub, GBT_LOG_INFO, "made a private %s device on %s", gbt_api_name(backend->api),
             (*private_device)->device.name);
    return GBT_OK;
}

gbt_status gbti_private_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                   gbti_context **private_device) {
    GBTI_TRY(gbti_private_api_choose(hub));
    return get_private_device(hub, gbti_private_api_of(hub)->backend, choice, private_device);
}

gbt_status gbti_fallback_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                    gbti_context **fallback_device) {
    const gbti_backend *backend = gbti_fallback_backend();
    return backend ? get_private_device(hub, backend, choice, fallback_device) : gbti_not_built(GBT_API_CUDA);
}

gbt_status gbti_private_or_fallback_device_get(gbt_hub *hub, const gbti_device_choice *choice,
                                               gbti_context **private_device) {
    const gbti_backend *fallback = gbti_fallback_backend();
    gbt_status status = gbti_private_device_get(hub, choice, private_device);
    if (status == GBT_OK || status == GBT_ERROR_OUT_OF_MEMORY || !fallback)
        return status;
    gbti_saved_error first;
    gbti_error_save(&first);
    gbt_status second = get_private_device(hub, fallback, choice, private_device);
    if (second == GBT_OK || second == GBT_ERROR_OUT_OF_MEMORY)
        return second;
    gbti_error_restore(&first);
    return status;
}

/* A context does without a private device if none can be made, unless the cause is a lack of memory. */
static gbt_status find_private_device(gbt_hub *hub, gbti_context *context) {
    if (!(context->caps.imports & GBTI_HANDLE_OPAQUE))
        return GBT_OK;
    gbt_status status = gbti_private_device_get(hub, &(gbti_device_choice){.like = &context->device},
                                                &context->private_device);
    if (status == GBT_OK && context->caps.needs_kmt) {
        gbti_mutex_lock(&hub->lock);
        context->private_device->allocates_as = GBTI_MEMORY_OPAQUE_KMT;
        gbti_mutex_unlock(&hub->lock);
    }
    if (status == GBT_ERROR_OUT_OF_MEMORY)
        gbti_error_prefix("making a private device to share through: ");
    if (status == GBT_OK || status == GBT_ERROR_OUT_OF_MEMORY)
        return status;
    gbti_copy_text(context->private_device_reason, sizeof context->private_device_reason,
                   gbt_last_error()->message);
    bool is_as_asked = hub->desc.disabled_apis & GBT_API_BIT(gbti_private_api_of(hub)->backend->api);
    gbti_log(hub, is_as_asked ? GBT_LOG_INFO : GBT_LOG_WARNING,
             "no shareable memory can be allocated on %s: %s", context->device.name,
             context->private_device_reason);
    return GBT_OK;
}

gbt_status gbti_context_add(gbt_hub *hub, gbti_context *context, gbti_context **used) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    gbti_contexts_notice_gone(hub);
    for (*used = hub->contexts; *used; *used = (*used)->next)
        if ((*used)->backend == context->backend && !(*used)->gone &&
            (*used)->identity[0] == context->identity[0] && (*used)->identity[1] == context->identity[1])
            break;
    gbt_status status = *used ? GBT_OK : find_private_device(hub, context);
    if (*used || status != GBT_OK) {
        context->backend->port->context_close(context);
        return status;
    }
    link_context(hub, *used = context);
    if (context->private_device && !context->is_kernel_context)
        gbti_context_try_imports(context);
    return GBT_OK;
}

bool gbti_context_is_current(const gbti_context *context) {
    return context->gone || !context->backend->port->context_is_current ||
           context->backend->port->context_is_current(context);
}

gbt_status gbti_context_expect_current(const gbti_context *context) {
    if (gbti_context_is_current(context))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_WRONG_THREAD,
                     "the %s context on %s is needed, and is not current on this thread",
                     gbt_api_name(context->backend->api), context->device.name);
}

static bool was_destroyed(const gbti_context *context) {
    return context->backend->port->context_was_destroyed &&
           context->backend->port->context_was_destroyed(context);
}

gbt_status gbti_context_expect_usable(const gbti_context *context) {
    GBTI_TRY(gbti_context_expect_current(context));
    if (context->gone || !was_destroyed(context))
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_PORT_LOST, "the %s context on %s has been destroyed; detach its ports",
                     gbt_api_name(context->backend->api), context->device.name);
}

void gbti_context_notice_if_gone_locked(gbti_context *context) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    if (!context->gone && was_destroyed(context))
        context->gone = true;
}

void gbti_contexts_notice_gone(gbt_hub *hub) {
    gbti_mutex_lock(&hub->lock);
    for (gbti_context *context = hub->contexts; context; context = context->next)
        gbti_context_notice_if_gone_locked(context);
    gbti_mutex_unlock(&hub->lock);
}

gbti_device_choice gbti_hub_device_choice(gbt_hub *hub, const char *text, gbt_device_info *storage) {
    if (text && *text)
        return (gbti_device_choice){.text = text};
    gbti_device_choice choice = {.text = *hub->device ? hub->device : NULL};
    gbti_mutex_lock(&hub->lock);
    for (const gbti_context *context = hub->contexts; context && !choice.like; context = context->next) {
        if (gbti_device_has_identity(&context->device)) {
            *storage = context->device;
            choice.like = storage;
        }
    }
    gbti_mutex_unlock(&hub->lock);
    /* If a name fits several devices, stay on the device that is in use. */
    if (choice.text && choice.like && gbti_device_is_chosen(&choice, storage))
        choice.text = NULL;
    return choice;
}

void gbti_context_await_idle(gbti_context *context, uint64_t timeout_ns) {
    bool (*is_idle)(gbti_context *, uint64_t) = context->backend->port->context_is_idle;
    if (!is_idle || is_idle(context, GBTI_BRIEF_NS))
        return;
    gbti_count_host_wait(context->hub);
    is_idle(context, timeout_ns);
}
