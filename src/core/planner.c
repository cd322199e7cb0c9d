/* Picks allocators and routes, from what the contexts say they can export and import. */
#include "core/core.h"

#include <stdio.h>
#include <string.h>

enum {
    WHY_SIZE = 800
};

/* Why a port cannot be served; status is GBT_OK if it can. */
typedef struct obstacle {
    gbt_status status;
    char why[WHY_SIZE];
} obstacle;

static uint32_t exports_for(const gbti_context *owner, const gbti_spec *spec) {
    bool mapped = owner->backend->is_host || spec->usage & GBT_USAGE_HOST_VISIBLE;
    return owner->exports & (mapped ? ~0U : ~(uint32_t)GBTI_HANDLE_HOST_POINTER);
}

static bool block_for_devices(const gbti_context *owner, const gbti_context *user, obstacle *found) {
    if (owner->backend->is_host || user->backend->is_host || gbti_same_device(&owner->device, &user->device))
        return false;
    found->status = GBT_ERROR_DEVICE_MISMATCH;
    if (memcmp(owner->device.uuid, user->device.uuid, sizeof user->device.uuid) == 0 &&
        user->imports & GBTI_HANDLE_OPAQUE)
        snprintf(found->why, sizeof found->why,
                 "on %s, '%s' cannot import from '%s'; use one driver for both", user->device.name,
                 user->device.driver, owner->device.driver);
    else
        snprintf(found->why, sizeof found->why,
                 "%s is on %s, and the memory is on %s; put all ports on one device",
                 gbt_api_name(user->backend->api), gbti_device_describe(&user->device).text,
                 gbti_device_describe(&owner->device).text);
    return true;
}

static void block_for_handles(const gbti_context *owner, const gbti_context *user, obstacle *found) {
    const char *api = gbt_api_name(user->backend->api), *allocator = gbt_api_name(owner->backend->api);
    found->status = GBT_ERROR_UNSUPPORTED;
    if (user->backend->is_host)
        snprintf(found->why, sizeof found->why, "%s cannot allocate host-visible memory (%s)", allocator,
                 owner->service_gap);
    else if (!(user->imports & GBTI_HANDLE_OPAQUE))
        snprintf(found->why, sizeof found->why, "%s cannot import memory: %s", api, user->memory_gap);
    else if (!user->service)
        snprintf(found->why, sizeof found->why,
                 "%s cannot import what %s allocates, and shareable memory needs a Vulkan driver (%s)", api,
                 allocator, user->service_gap);
    else
        snprintf(found->why, sizeof found->why,
                 "%s cannot import what %s allocates; attach the port first, or name its API in later_apis",
                 api, allocator);
}

static bool can_reach(const gbti_context *owner, const gbti_context *user, const gbti_spec *spec,
                      gbti_reach *reach, obstacle *found) {
    *reach = (gbti_reach){.route = GBT_MEMORY_SHARED};
    if (owner == user)
        return true;
    if (block_for_devices(owner, user, found))
        return false;
    uint32_t kinds = exports_for(owner, spec) & user->imports;
    if (kinds) {
        reach->handle_kind = 1U << gbti_lowest_bit(kinds);
        if (reach->handle_kind & GBTI_HANDLES_REGISTERED)
            reach->route = GBT_MEMORY_REGISTERED;
        return true;
    }
    if (user->backend->is_host && !(spec->usage & GBT_USAGE_HOST_VISIBLE)) {
        reach->route = GBT_MEMORY_HOST_COPY;
        return true;
    }
    block_for_handles(owner, user, found);
    return false;
}

static gbt_status refuse(const obstacle *found, const gbti_spec *spec) {
    return GBTI_FAIL(
        found->status, "%s%s", found->why,
        spec->flags & GBT_RESOURCE_ALLOW_COPY ? "" : "; or accept a copy with GBT_RESOURCE_ALLOW_COPY");
}

/* How well one allocator would serve. */
typedef struct offer {
    gbti_context *allocator;
    uint32_t served;
    uint32_t unserved;
    uint32_t registered;
    obstacle first;
} offer;

static void weigh_later_apis(offer *weighed, const gbti_spec *spec) {
    const gbti_context *owner = weighed->allocator;
    bool needs_host = spec->usage & GBT_USAGE_HOST_VISIBLE;
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        const gbti_backend *backend = gbti_backend_for(api);
        if (!backend || backend == owner->backend ||
            !(backend->is_host ? needs_host : spec->later_apis & GBT_API_BIT(api)) ||
            exports_for(owner, spec) & backend->possible_imports || weighed->unserved++)
            continue;
        weighed->first.status = GBT_ERROR_UNSUPPORTED;
        snprintf(
            weighed->first.why, sizeof weighed->first.why,
            "a later %s port could not import what %s allocates, and no Vulkan driver can allocate instead",
            gbt_api_name(api), gbt_api_name(owner->backend->api));
    }
}

static void weigh(offer *weighed, const gbt_hub *hub, const gbti_spec *spec, uint64_t slots) {
    GBTI_EACH_SLOT (slot, slots) {
        gbti_reach reach;
        obstacle later;
        if (can_reach(weighed->allocator, hub->ports[slot]->context, spec, &reach,
                      weighed->unserved ? &later : &weighed->first)) {
            weighed->served++;
            weighed->registered += reach.route == GBT_MEMORY_REGISTERED;
        } else {
            weighed->unserved++;
        }
    }
    weigh_later_apis(weighed, spec);
}

/* Among equals a service wins, as it outlives every port; then a device beats the host; then the oldest. */
static bool is_better(const offer *a, const offer *b) {
    if (a->served != b->served)
        return a->served > b->served;
    if (a->unserved != b->unserved)
        return a->unserved < b->unserved;
    if (a->registered != b->registered)
        return a->registered < b->registered;
    if (a->allocator->is_service != b->allocator->is_service)
        return a->allocator->is_service;
    return b->allocator->backend->is_host;
}

static bool serves_one_of(const gbt_hub *hub, const gbti_context *context, uint64_t slots) {
    GBTI_EACH_SLOT (slot, slots)
        if (hub->ports[slot]->context == context)
            return true;
    return context->is_service;
}

gbt_status gbti_plan_allocator(gbt_hub *hub, const gbti_spec *spec, uint64_t slots,
                               gbti_context **allocator) {
    offer best = {0};
    for (gbti_context *context = hub->contexts; context; context = context->next) {
        if (!context->allocates || context->gone || !serves_one_of(hub, context, slots))
            continue;
        offer weighed = {.allocator = context};
        weigh(&weighed, hub, spec, slots);
        if (!best.allocator || is_better(&weighed, &best))
            best = weighed;
    }
    if (!best.allocator && !slots)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the hub has no port; attach one first, or set later_apis");
    if (!best.allocator)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "no port can allocate, nor could a private Vulkan device: %s",
                         hub->ports[gbti_lowest_bit(slots)]->context->service_gap);
    if (best.unserved && (!(spec->flags & GBT_RESOURCE_ALLOW_COPY) || (slots && !best.served)))
        return refuse(&best.first, spec);
    *allocator = best.allocator;
    return GBT_OK;
}

gbt_status gbti_plan_reach(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach) {
    obstacle found = {0};
    for (gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        if (can_reach(replica->origin->context, port->context, &resource->spec, reach, &found)) {
            reach->replica = reach->route == GBT_MEMORY_HOST_COPY ? NULL : replica;
            return GBT_OK;
        }
    }
    if (resource->replicas && !(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY))
        return refuse(&found, &resource->spec);
    if (resource->replicas && resource->replicas->origin->context->backend->context_is_current &&
        port->context->backend->context_is_current)
        return GBTI_FAIL(found.status, "%s; and a copy would need both contexts current at once", found.why);
    *reach = (gbti_reach){.route = GBT_MEMORY_HOST_COPY, .needs_replica = true};
    return GBT_OK;
}

void gbti_plan_explain(const gbti_context *context, const gbti_replica *replica, char *reason, size_t size) {
    const gbti_context *owner = replica->origin->context;
    gbti_reach reach;
    obstacle found = {0};
    if (!can_reach(owner, context, replica->origin->spec, &reach, &found))
        gbti_copy_text(reason, size, found.why);
    else if (reach.route == GBT_MEMORY_HOST_COPY)
        snprintf(reason, size,
                 "the memory is on the device; a GBT_USAGE_HOST_VISIBLE buffer is shared in place");
    else if (reach.route == GBT_MEMORY_REGISTERED && !(owner->imports & GBTI_HANDLE_OPAQUE))
        snprintf(reason, size, "%s cannot import memory: %s", gbt_api_name(owner->backend->api),
                 owner->memory_gap);
    else if (reach.route == GBT_MEMORY_REGISTERED)
        snprintf(reason, size, "shareable memory needs a Vulkan driver (%s)", owner->service_gap);
}
