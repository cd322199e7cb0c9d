/* This file decides whether one context can reach one replica, and gives the route or the refusal. */
#include "core/memory/plan_reach.h"

#include <stdio.h>
#include <string.h>

#include "core/base/device.h"
#include "core/state/context.h"

static const char *api_of(const gbti_context *context) {
    return gbt_api_name(context->backend->api);
}

static bool imports_opaque(const gbti_context *context) {
    return context->caps.imports & GBTI_HANDLE_OPAQUE;
}

static bool refuse_import(const gbti_context *allocator, const gbti_context *user, gbti_refusal *refusal) {
    GBTI_ASSERT(imports_opaque(user) || user->caps.memory_reason);
    if (!imports_opaque(user))
        return GBTI_REFUSE(refusal, CANNOT_IMPORT, api_of(user), user->caps.memory_reason);
    if (!user->private_device)
        return GBTI_REFUSE(refusal, NO_PRIVATE_DEVICE, api_of(user), api_of(allocator),
                           gbti_private_api_of(user->hub)->title, user->private_device_reason);
    return GBTI_REFUSE(refusal, ATTACHED_LATE, api_of(user), api_of(allocator));
}

static bool is_on_device_of(const gbti_context *allocator, const gbti_context *user, gbti_refusal *refusal) {
    const gbt_device_info *own = &user->device, *other = &allocator->device;
    if (allocator->caps.is_host || user->caps.is_host || gbti_same_device(other, own) ||
        (user->caps.is_cpu && allocator->caps.exports & GBTI_HANDLE_CPU_MEMORY))
        return true;
    if (allocator->caps.is_cpu && user->caps.is_cpu)
        return GBTI_REFUSE(refusal, NEEDS_HOST_PORT, NULL);
    if (allocator->caps.is_cpu) {
        refuse_import(allocator, user, refusal);
        refusal->status = GBT_ERROR_DEVICE_MISMATCH;
        return false;
    }
    const gbti_context *nameless = gbti_device_has_identity(own) ? allocator : user;
    if (!gbti_device_has_identity(&nameless->device) && !nameless->caps.is_cpu &&
        nameless->caps.memory_reason && !imports_opaque(nameless))
        return GBTI_REFUSE(refusal, NAMELESS_DEVICE, api_of(nameless),
                           gbti_device_describe(&nameless->device).text, nameless->caps.memory_reason);
    if (memcmp(other->uuid, own->uuid, sizeof own->uuid) == 0 && !GBTI_IS_WINDOWS && imports_opaque(user))
        return GBTI_REFUSE(refusal, OTHER_DRIVER, own->name, own->driver, other->driver);
    return GBTI_REFUSE(refusal, OTHER_DEVICE, api_of(user), gbti_device_describe(own).text,
                       gbti_device_describe(other).text);
}

/* The result is NULL unless the driver refused such memory in the trial at the attach. */
static const char *failed_trial(const gbti_context *user, const gbti_replica *replica) {
    bool is_image = replica->specs->format && !replica->allocations->is_packed;
    const char *text = user->refusals[is_image ? GBTI_TRIAL_TEXTURE : GBTI_TRIAL_BUFFER];
    return *text ? text : NULL;
}

/* This function gives the best kind of handle that both sides have, or 0. */
static uint32_t choose_kind(const gbti_replica *replica, const gbti_context *user) {
    GBTI_EACH_KIND (kind, replica->exports & user->caps.imports)
        if (!gbti_handle_kind_of(kind)->is_tried || !failed_trial(user, replica))
            return kind;
    return 0;
}

static bool refuse_every_kind(const gbti_replica *replica, const gbti_context *user, gbti_refusal *refusal) {
    const gbti_context *allocator = replica->allocator;
    if (replica->export_reason)
        return GBTI_REFUSE(refusal, NOT_EXPORTED, api_of(user), replica->export_reason);
    if (failed_trial(user, replica))
        return GBTI_REFUSE(refusal, FAILED_TRIAL, failed_trial(user, replica));
    if (user->caps.is_host)
        return GBTI_REFUSE(refusal, NOT_HOST_VISIBLE, api_of(allocator), allocator->private_device_reason);
    if (user->caps.imports & GBTI_HANDLE_CPU_MEMORY)
        return GBTI_REFUSE(refusal, TILED_ON_THE_CPU, api_of(user));
    return refuse_import(allocator, user, refusal);
}

static bool may_import(const gbti_handle_kind *kind, const gbti_replica *replica, const gbti_context *user,
                       gbti_refusal *refusal) {
    const gbti_context *first = replica->sole_importer;
    if (kind->has_single_importer && first && first != user) {
        bool is_ours = kind->kernel_stream_reason && (first->is_kernel_context || user->is_kernel_context);
        return GBTI_REFUSE(refusal, SECOND_IMPORTER,
                           is_ours ? kind->kernel_stream_reason : kind->second_importer_reason);
    }
    bool can_measure = gbti_private_api_of(user->hub)->measures;
    if (kind->needs_measuring && user->caps.needs_measures && !(can_measure && user->private_device))
        return GBTI_REFUSE(refusal, NOT_MEASURED, api_of(user), kind->measuring_reason,
                           can_measure ? user->private_device_reason : "it is in the hub's disabled_apis");
    return true;
}

gbti_spec gbti_plan_spec_of_copy(gbti_spec spec) {
    spec.flags &= ~(uint32_t)GBT_RESOURCE_LINEAR;
    spec.usage &= ~(uint32_t)GBT_USAGE_HOST_VISIBLE;
    return spec;
}

gbt_status gbti_plan_conclude_locked(gbt_hub *hub, gbt_status status) {
    GBTI_ASSERT_HELD(&hub->lock);
    if (hub->unanswered.error.status == GBT_OK)
        return status;
    gbti_error_restore(&hub->unanswered);
    hub->unanswered.error.status = GBT_OK;
    return GBT_ERROR_OUT_OF_MEMORY;
}

static gbt_status check_view_locked(const gbti_context *context, const gbti_spec *spec,
                                    const gbti_allocation *allocation, uint32_t kind) {
    gbt_status status = context->backend->memory->check_view(context, spec, allocation, kind);
    /* "Out of memory" with no driver's code is a real answer: the device is too small. */
    if (status == GBT_ERROR_OUT_OF_MEMORY && gbt_last_error()->driver_code)
        gbti_error_save(&context->hub->unanswered);
    return status;
}

bool gbti_plan_can_view_locked(const gbti_context *context, const gbti_replica *replica, uint32_t kind,
                               gbti_refusal *refusal) {
    GBTI_ASSERT_HELD(&context->hub->lock);
    for (uint32_t plane = 0; context->backend->memory->check_view && plane < replica->plane_count; plane++) {
        gbt_status status =
            check_view_locked(context, &replica->specs[plane], &replica->allocations[plane], kind);
        if (status == GBT_OK)
            continue;
        (void)GBTI_REFUSE(refusal, CANNOT_VIEW, gbt_last_error()->message);
        refusal->status = status;
        gbti_spec copy = gbti_plan_spec_of_copy(replica->specs[plane]);
        gbti_allocation plain = {.os_memory = replica->allocations[plane].os_memory};
        refusal->bars_a_copy = check_view_locked(context, &copy, &plain, 0) != GBT_OK;
        return false;
    }
    return true;
}

bool gbti_plan_can_reach_locked(const gbti_replica *replica, const gbti_context *user, gbti_reach *reach,
                                gbti_refusal *refusal) {
    GBTI_ASSERT_HELD(&user->hub->lock);
    *reach = (gbti_reach){.route = GBT_MEMORY_SHARED};
    if (user == replica->allocator || user == replica->owner)
        return true;
    if (!is_on_device_of(replica->allocator, user, refusal))
        return false;
    if (replica->allocator->caps.is_fallback && user->backend != replica->allocator->backend &&
        !user->caps.is_host)
        return refuse_import(replica->allocator, user, refusal);
    reach->handle_kind = choose_kind(replica, user);
    if (reach->handle_kind) {
        const gbti_handle_kind *kind = gbti_handle_kind_of(reach->handle_kind);
        reach->route = kind->route;
        return may_import(kind, replica, user, refusal) &&
               gbti_plan_can_view_locked(user, replica, reach->handle_kind, refusal);
    }
    if (user->caps.is_host && !(replica->specs->usage & GBT_USAGE_HOST_VISIBLE)) {
        reach->route = GBT_MEMORY_HOST_COPY;
        return true;
    }
    if (user->caps.imports & GBTI_HANDLE_CPU_MEMORY &&
        !gbti_plan_can_view_locked(user, replica, GBTI_HANDLE_CPU_MEMORY, refusal))
        return false;
    return refuse_every_kind(replica, user, refusal);
}

/* The port can reach none of the resource's replicas, and `cause` says why. */
static gbt_status expect_copy_possible(const gbt_port *port, const gbti_resource *resource,
                                       const gbti_refusal *cause) {
    const gbti_replica *first = resource->replicas;
    gbti_refusal refusal;
    if (!(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY) || resource->is_external)
        return gbti_refusal_report(cause, resource);
    if (first->allocations->copy_reason)
        (void)GBTI_REFUSE(&refusal, CANNOT_COPY, cause->why, first->allocations->copy_reason);
    else if (first->allocator->backend->port->context_is_current &&
             port->context->backend->port->context_is_current)
        (void)GBTI_REFUSE(&refusal, BOTH_BOUND_TO_THREADS, cause->why);
    else
        return GBT_OK;
    refusal.status = cause->status;
    return gbti_refusal_report(&refusal, NULL);
}

gbt_status gbti_plan_reach_locked(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach) {
    gbti_refusal refusal = {0};
    for (gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        if (!gbti_plan_can_reach_locked(replica, port->context, reach, &refusal))
            continue;
        bool by_transfers = reach->route == GBT_MEMORY_HOST_COPY;
        /* The host was promised a pointer, so a copy that is not host-visible will not do. */
        if (by_transfers && resource->spec.usage & GBT_USAGE_HOST_VISIBLE && !resource->is_external)
            continue;
        reach->replica = by_transfers ? NULL : replica;
        return gbti_plan_conclude_locked(port->hub, GBT_OK);
    }
    GBTI_TRY(gbti_plan_conclude_locked(port->hub, GBT_OK));
    if (resource->replicas)
        GBTI_TRY(expect_copy_possible(port, resource, &refusal));
    *reach = (gbti_reach){.route = GBT_MEMORY_HOST_COPY, .needs_replica = true};
    return GBT_OK;
}

gbt_status gbti_plan_reach_replica_locked(const gbti_context *context, gbti_replica *replica,
                                          gbti_reach *reach) {
    gbti_refusal refusal;
    if (gbti_plan_can_reach_locked(replica, context, reach, &refusal))
        reach->replica = replica;
    else
        *reach = (gbti_reach){0};
    return gbti_plan_conclude_locked(context->hub, GBT_OK);
}

void gbti_plan_explain_locked(const gbti_context *context, const gbti_replica *replica, char *reason,
                              size_t size) {
    const gbti_context *allocator = replica->allocator;
    gbti_reach reach;
    gbti_refusal refusal;
    bool can = gbti_plan_can_reach_locked(replica, context, &reach, &refusal);
    gbti_plan_conclude_locked(context->hub, GBT_OK); /* A driver's failure serves as the reason here. */
    if (!can)
        gbti_copy_text(reason, size, refusal.why);
    else if (reach.route == GBT_MEMORY_HOST_COPY)
        gbti_copy_text(
            reason, size,
            "the memory is on the device; what is created with GBT_USAGE_HOST_VISIBLE is shared in place");
    else if (reach.route != GBT_MEMORY_SHARED && replica->export_reason)
        gbti_copy_text(reason, size, replica->export_reason);
    else if (reach.route == GBT_MEMORY_REGISTERED && failed_trial(allocator, replica))
        gbti_copy_text(reason, size, failed_trial(allocator, replica));
    else if (reach.route == GBT_MEMORY_REGISTERED && !imports_opaque(allocator))
        snprintf(reason, size, "%s cannot import memory: %s", api_of(allocator),
                 allocator->caps.memory_reason);
    else if (reach.route == GBT_MEMORY_REGISTERED)
        snprintf(reason, size, "shareable memory needs a %s driver (%s)",
                 gbti_private_api_of(context->hub)->title, allocator->private_device_reason);
}
