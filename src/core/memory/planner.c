/* Picks allocators and routes, from what the contexts say they can export, import and view. */
#include "core/memory/planner.h"

#include <stdio.h>
#include <string.h>

#include "core/base/device.h"
#include "core/base/registry.h"
#include "core/state/context.h"
#include "core/state/objects.h"
#include "core/state/resource.h"

enum {
    WHY_SIZE = 800
};

/* Why a port cannot be served; status is GBT_OK if it can. */
typedef struct refusal {
    gbt_status status;
    char why[WHY_SIZE];
    bool bars_a_copy;
} refusal;

static void explain_import(const gbti_context *owner, const gbti_context *user, refusal *found) {
    const char *api = gbt_api_name(user->backend->api), *allocator = gbt_api_name(owner->backend->api);
    if (!(user->caps.imports & GBTI_HANDLE_OPAQUE))
        snprintf(found->why, sizeof found->why, "%s cannot import memory: %s", api, user->caps.memory_reason);
    else if (!user->private_device)
        snprintf(found->why, sizeof found->why,
                 "%s cannot import what %s allocates, and shareable memory needs a %s driver (%s)", api,
                 allocator, gbti_private_api_of(user->hub)->title, user->private_device_reason);
    else
        snprintf(found->why, sizeof found->why,
                 "%s cannot import what %s allocates; attach the port first, or name its API in later_apis",
                 api, allocator);
}

static bool block_for_devices(const gbti_context *owner, const gbti_context *user, refusal *found) {
    if (owner->caps.is_host || user->caps.is_host || gbti_same_device(&owner->device, &user->device) ||
        (user->caps.is_cpu && owner->caps.exports & GBTI_HANDLE_CPU_MEMORY))
        return false;
    found->status = GBT_ERROR_DEVICE_MISMATCH;
    const gbti_context *nameless = gbti_device_has_identity(&user->device) ? owner : user;
    if (owner->caps.is_cpu && user->caps.is_cpu)
        snprintf(found->why, sizeof found->why,
                 "two contexts on the CPU can share only the host's memory; attach a host port first");
    else if (owner->caps.is_cpu)
        explain_import(owner, user, found);
    else if (!gbti_device_has_identity(&nameless->device) && !nameless->caps.is_cpu &&
             nameless->caps.memory_reason && !(nameless->caps.imports & GBTI_HANDLE_OPAQUE))
        snprintf(found->why, sizeof found->why, "%s is on %s, and cannot share memory: %s",
                 gbt_api_name(nameless->backend->api), gbti_device_describe(&nameless->device).text,
                 nameless->caps.memory_reason);
    else if (memcmp(owner->device.uuid, user->device.uuid, sizeof user->device.uuid) == 0 &&
             !GBTI_IS_WINDOWS && user->caps.imports & GBTI_HANDLE_OPAQUE)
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

/* NULL unless the driver has refused such memory when it was tried. */
static const char *refusal_of(const gbti_context *user, const gbti_replica *replica) {
    const char *text =
        user->refusals[replica->specs->format && !replica->allocations->is_packed ? GBTI_TRIAL_TEXTURE
                                                                                  : GBTI_TRIAL_BUFFER];
    return *text ? text : NULL;
}

static void block_for_handles(const gbti_replica *replica, const gbti_context *user, refusal *found) {
    const gbti_context *owner = replica->allocator;
    const char *api = gbt_api_name(user->backend->api), *allocator = gbt_api_name(owner->backend->api);
    found->status = GBT_ERROR_UNSUPPORTED;
    if (refusal_of(user, replica) && !replica->export_reason)
        gbti_copy_text(found->why, sizeof found->why, refusal_of(user, replica));
    else if (replica->export_reason)
        snprintf(found->why, sizeof found->why, "%s cannot import it: %s", api, replica->export_reason);
    else if (user->caps.is_host)
        snprintf(found->why, sizeof found->why, "%s cannot allocate host-visible memory (%s)", allocator,
                 owner->private_device_reason);
    else if (user->caps.imports & GBTI_HANDLE_CPU_MEMORY)
        snprintf(found->why, sizeof found->why,
                 "%s works on the CPU, where it can share only buffers and linear textures", api);
    else
        explain_import(owner, user, found);
}

/* Only one context can register a Direct3D 11 object. `sole_importer` may be NULL. */
static bool block_for_sole_importer(const gbti_context *sole_importer, const gbti_context *user,
                                    refusal *found) {
    if (!sole_importer || sole_importer == user)
        return false;
    found->status = GBT_ERROR_UNSUPPORTED;
    snprintf(found->why, sizeof found->why, "only one context can register it, and %s",
             sole_importer->is_kernel_context || user->is_kernel_context
                 ? "the stream that runs other ports' kernels counts as "
                   "a second; launch and convert on the CUDA port"
                 : "this is a second; attach streams of the first");
    return true;
}

/* Only Direct3D 12 can measure a texture that has a keyed mutex. */
static bool lacks_measures(const gbt_hub *hub, const gbti_backend *backend) {
    return backend->caps.needs_measures && !gbti_private_api_of(hub)->measures;
}

static bool block_for_measures(const gbti_context *user, refusal *found) {
    bool is_disabled = lacks_measures(user->hub, user->backend);
    if (!is_disabled && (user->private_device || !user->caps.needs_measures))
        return false;
    found->status = GBT_ERROR_UNSUPPORTED;
    snprintf(found->why, sizeof found->why,
             "%s needs the size of a texture with a keyed mutex, which only Direct3D 12 tells: %s",
             gbt_api_name(user->backend->api),
             is_disabled ? "it is in the hub's disabled_apis" : user->private_device_reason);
    return true;
}

/* The copy for a port that cannot have linear or host-visible memory is neither. */
static gbti_spec as_copy(gbti_spec spec) {
    spec.flags &= ~(uint32_t)GBT_RESOURCE_LINEAR;
    spec.usage &= ~(uint32_t)GBT_USAGE_HOST_VISIBLE;
    return spec;
}

/* A plan that took running out of memory for a refusal is no plan. */
static gbt_status conclude(gbt_hub *hub, gbt_status status) {
    if (hub->unanswered.error.status == GBT_OK)
        return status;
    gbti_error_restore(&hub->unanswered);
    hub->unanswered.error.status = GBT_OK;
    return GBT_ERROR_OUT_OF_MEMORY;
}

static gbt_status check_view(const gbti_context *context, const gbti_spec *spec,
                             const gbti_allocation *allocation, uint32_t kind) {
    gbt_status status = context->backend->memory->check_view(context, spec, allocation, kind);
    /* With no driver's code, it is an answer: the device is too small. */
    if (status == GBT_ERROR_OUT_OF_MEMORY && gbt_last_error()->driver_code)
        gbti_error_save(&context->hub->unanswered);
    return status;
}

/* `kind` is the handle that the context would import, or 0 if it would allocate. */
static bool can_view(const gbti_context *context, const gbti_replica *replica, uint32_t kind,
                     refusal *found) {
    for (uint32_t plane = 0; context->backend->memory->check_view && plane < replica->plane_count; plane++) {
        gbt_status status = check_view(context, &replica->specs[plane], &replica->allocations[plane], kind);
        if (status != GBT_OK) {
            found->status = status;
            gbti_copy_text(found->why, sizeof found->why, gbt_last_error()->message);
            gbti_spec copy = as_copy(replica->specs[plane]);
            found->bars_a_copy =
                check_view(context, &copy,
                           &(gbti_allocation){.os_memory = replica->allocations[plane].os_memory},
                           0) != GBT_OK;
            return false;
        }
    }
    return true;
}

static bool can_reach(const gbti_replica *replica, const gbti_context *user, gbti_reach *reach,
                      refusal *found) {
    *reach = (gbti_reach){.route = GBT_MEMORY_SHARED};
    found->bars_a_copy = false;
    if (user == replica->allocator || user == replica->owner)
        return true;
    if (block_for_devices(replica->allocator, user, found))
        return false;
    uint32_t refused = refusal_of(user, replica) ? GBTI_HANDLE_OPAQUE | GBTI_HANDLE_PACKED : 0;
    uint32_t kinds = replica->exports & user->caps.imports & ~refused;
    if (kinds) {
        reach->handle_kind = 1U << gbti_lowest_bit(kinds);
        if ((reach->handle_kind == GBTI_HANDLE_D3D11_OBJECT &&
             block_for_sole_importer(replica->sole_importer, user, found)) ||
            (reach->handle_kind == GBTI_HANDLE_KEYED && block_for_measures(user, found)))
            return false;
        if (reach->handle_kind & GBTI_HANDLES_REGISTERED)
            reach->route = GBT_MEMORY_REGISTERED;
        if (reach->handle_kind == GBTI_HANDLE_PACKED)
            reach->route = GBT_MEMORY_DEVICE_COPY;
        return can_view(user, replica, reach->handle_kind, found);
    }
    if (user->caps.is_host && !(replica->specs->usage & GBT_USAGE_HOST_VISIBLE)) {
        reach->route = GBT_MEMORY_HOST_COPY;
        return true;
    }
    if (!(user->caps.imports & GBTI_HANDLE_CPU_MEMORY) ||
        can_view(user, replica, GBTI_HANDLE_CPU_MEMORY, found))
        block_for_handles(replica, user, found);
    return false;
}

static gbt_status refuse(const refusal *found, const gbti_resource *resource) {
    bool could_copy =
        !(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY) && !resource->is_external && !found->bars_a_copy;
    return GBTI_FAIL(found->status, "%s%s", found->why,
                     could_copy ? "; or accept a copy with GBT_RESOURCE_ALLOW_COPY" : "");
}

/* How well one replica would serve. */
typedef struct candidate {
    gbti_context *allocator;
    bool is_packed;
    uint32_t served;
    uint32_t unserved;
    uint32_t imported;   /* those served by a handle, */
    uint32_t registered; /* and those of them that map it each time */
    refusal first;
} candidate;

static uint32_t later_imports(const gbt_hub *hub, const gbti_backend *backend) {
    return backend->possible_imports & ~(lacks_measures(hub, backend) ? GBTI_HANDLE_KEYED : 0U);
}

static void weigh_later_apis(candidate *weighed, const gbti_replica *draft) {
    const gbti_backend *owner = draft->owner->backend;
    bool needs_host = draft->specs->usage & GBT_USAGE_HOST_VISIBLE;
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        const gbti_backend *backend = gbti_backend_for(api);
        if (!backend || backend == owner ||
            !(backend->caps.is_host ? needs_host : draft->specs->later_apis & GBT_API_BIT(api)) ||
            draft->exports & later_imports(draft->owner->hub, backend) || weighed->unserved++)
            continue;
        weighed->first.status = GBT_ERROR_UNSUPPORTED;
        char lack[64];
        snprintf(lack, sizeof lack, "no %s driver can allocate instead",
                 gbti_private_api_of(draft->owner->hub)->title);
        snprintf(weighed->first.why, sizeof weighed->first.why,
                 "a later %s port could not import what %s allocates: %s", gbt_api_name(api),
                 gbt_api_name(owner->api), draft->export_reason ? draft->export_reason : lack);
    }
}

static void weigh(candidate *weighed, const gbt_hub *hub, const gbti_replica *draft, uint64_t slots) {
    *weighed = (candidate){draft->allocator, draft->allocations->is_packed};
    gbti_replica trial = *draft; /* as the ports before would have left it */
    GBTI_EACH_SLOT (slot, slots) {
        const gbti_context *user = hub->ports[slot]->context;
        gbti_reach reach;
        refusal later, *found = weighed->unserved ? &later : &weighed->first;
        if (can_reach(&trial, user, &reach, found)) {
            if (reach.handle_kind == GBTI_HANDLE_D3D11_OBJECT)
                trial.sole_importer = user;
            weighed->served++;
            weighed->imported += reach.handle_kind != 0;
            weighed->registered += reach.route == GBT_MEMORY_REGISTERED;
        } else {
            weighed->unserved++;
        }
    }
    weigh_later_apis(weighed, draft);
}

gbt_status gbti_plan_expect_all(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *draft) {
    candidate weighed;
    weigh(&weighed, hub, draft, gbti_resource_ports(hub, resource));
    return conclude(hub, weighed.unserved ? refuse(&weighed.first, resource) : GBT_OK);
}

/* Among equals a private device wins, as it outlives every port; then a device beats the host; then the
 * oldest. */
static bool is_better(const candidate *a, const candidate *b) {
    if (a->served != b->served)
        return a->served > b->served;
    if (a->unserved != b->unserved)
        return a->unserved < b->unserved;
    if (a->registered != b->registered)
        return a->registered < b->registered;
    if (a->allocator->is_private_device != b->allocator->is_private_device)
        return a->allocator->is_private_device;
    return b->allocator->caps.is_host;
}

static bool serves_one_of(const gbt_hub *hub, const gbti_context *context, uint64_t slots) {
    GBTI_EACH_SLOT (slot, slots)
        if (hub->ports[slot]->context == context)
            return true;
    return context->is_private_device;
}

static void draft_candidate(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec,
                            bool is_packed) {
    gbti_replica_draft(draft, allocator, spec);
    if (!is_packed)
        return;
    draft->exports = GBTI_HANDLE_PACKED;
    draft->export_reason =
        "the Vulkan driver cannot share such an image, so Vulkan's ports pass its texels through a buffer";
    for (uint32_t plane = 0; plane < draft->plane_count; plane++)
        draft->allocations[plane].is_packed = true;
}

/* Drafts what the context would allocate: if it cannot share the texture and copies are allowed, a packed
 * one. */
static bool can_allocate(gbti_context *context, const gbti_spec *spec, gbti_replica *draft, refusal *found) {
    refusal own, packed;
    draft_candidate(draft, context, spec, false);
    if (can_view(context, draft, 0, &own))
        return true;
    draft_candidate(draft, context, spec, true);
    bool can_pack = context->caps.packs_textures && spec->format && !gbti_spec_is_linear(spec) &&
                    can_view(context, draft, 0, &packed);
    if (can_pack && spec->flags & GBT_RESOURCE_ALLOW_COPY)
        return true;
    found->status = own.status;
    snprintf(found->why, sizeof found->why, "%.700s%s", own.why,
             can_pack ? "; or accept a copy with GBT_RESOURCE_ALLOW_COPY" : "");
    return false;
}

static gbt_status plan_for(gbt_hub *hub, const gbti_resource *resource, const gbti_spec *spec, uint64_t slots,
                           gbti_replica *draft) {
    candidate best = {0}, weighed;
    refusal unable = {0}, later; /* the first that comes of the resource itself, not of the ports */
    for (gbti_context *context = hub->contexts; context; context = context->next) {
        if (!context->caps.allocates || context->gone || !serves_one_of(hub, context, slots))
            continue;
        if (!can_allocate(context, spec, draft, unable.status ? &later : &unable))
            continue;
        weigh(&weighed, hub, draft, slots);
        if (!unable.status && weighed.first.status == GBT_ERROR_INCOMPATIBLE_FORMAT)
            unable = weighed.first;
        if (!best.allocator || is_better(&weighed, &best))
            best = weighed;
    }
    if (best.allocator &&
        (!best.unserved || (spec->flags & GBT_RESOURCE_ALLOW_COPY && (!slots || best.served)))) {
        draft_candidate(draft, best.allocator, spec, best.is_packed);
        return GBT_OK;
    }
    bool is_natural =
        best.allocator && (best.allocator->is_private_device ||
                           (best.allocator->caps.is_host && spec->usage & GBT_USAGE_HOST_VISIBLE));
    if (unable.status && !is_natural)
        return GBTI_FAIL(unable.status, "%s", unable.why);
    if (best.allocator)
        return refuse(&best.first, resource);
    if (!slots)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the hub has no port; attach one first, or set later_apis");
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "no port can allocate, nor could a private %s device: %s",
                     gbti_private_api_of(hub)->title,
                     hub->ports[gbti_lowest_bit(slots)]->context->private_device_reason);
}

/* A software device gains nothing by tiling, and only a linear texture can be shared with a port on the CPU.
 */
static bool plan_linear(gbt_hub *hub, gbti_spec spec, uint64_t slots, gbti_replica *draft) {
    bool is_wanted = false;
    GBTI_EACH_SLOT (slot, slots)
        is_wanted |= hub->ports[slot]->context->caps.imports & GBTI_HANDLE_CPU_MEMORY;
    GBTI_EACH_SLOT (api, spec.later_apis) {
        const gbti_backend *later = gbti_backend_for((gbt_api)api);
        is_wanted |= later && later->possible_imports & GBTI_HANDLE_CPU_MEMORY;
    }
    if (!is_wanted || !gbti_spec_can_be_linear(&spec))
        return false;
    spec.flags |= GBT_RESOURCE_LINEAR;
    for (gbti_context *private_device = hub->contexts; private_device;
         private_device = private_device->next) {
        if (!private_device->is_private_device || !(private_device->caps.exports & GBTI_HANDLE_CPU_MEMORY))
            continue;
        candidate weighed;
        gbti_replica_draft(draft, private_device, &spec);
        if (!can_view(private_device, draft, 0, &weighed.first))
            continue;
        weigh(&weighed, hub, draft, slots);
        if (!weighed.unserved)
            return true;
    }
    return false;
}

/* A context with no shared semaphore would make the CPU wait, unless every other port takes its keyed mutex.
 */
static bool plan_keyed(gbt_hub *hub, const gbti_spec *spec, uint64_t slots, gbti_replica *draft) {
    GBTI_EACH_SLOT (slot, slots) {
        gbti_context *allocator = hub->ports[slot]->context;
        if (!allocator->caps.allocates_keyed || allocator->gone)
            continue;
        candidate weighed;
        gbti_replica_draft(draft, allocator, spec);
        draft->exports = GBTI_HANDLE_KEYED;
        draft->export_reason =
            "it has a keyed mutex, as Direct3D 11 has no fences here; attach the port first, or "
            "name its API in later_apis";
        draft->allocations[0] = (gbti_allocation){.is_keyed = true, .os_memory = GBTI_MEMORY_D3D11_TEXTURE};
        if (!can_view(allocator, draft, GBTI_HANDLE_KEYED, &weighed.first))
            continue;
        weigh(&weighed, hub, draft, slots);
        if (!weighed.unserved && weighed.imported)
            return true;
    }
    return false;
}

static gbti_spec padded(gbti_spec spec) {
    spec.padded_size = (spec.size + 3) & ~(uint64_t)3; /* an adopted buffer has no padding */
    return spec;
}

static gbt_status plan_copy(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                            gbti_replica *draft) {
    gbti_spec spec = padded(resource->spec);
    spec.later_apis = 0;
    gbt_status status = plan_for(hub, resource, &spec, slots, draft);
    if (status == GBT_OK || !(gbti_spec_is_linear(&spec) || spec.usage & GBT_USAGE_HOST_VISIBLE))
        return status;
    spec = as_copy(spec);
    return plan_for(hub, resource, &spec, slots, draft);
}

gbt_status gbti_plan_expect_copies(gbt_hub *hub, const gbti_resource *resource, const gbti_replica *first,
                                   uint64_t slots) {
    bool may_copy = resource->spec.flags & GBT_RESOURCE_ALLOW_COPY;
    GBTI_EACH_SLOT (slot, may_copy && resource->lists_ports ? slots : 0) {
        gbti_replica copy;
        gbti_reach reach;
        refusal found;
        if (!can_reach(first, hub->ports[slot]->context, &reach, &found))
            GBTI_TRY(conclude(hub, plan_copy(hub, resource, GBTI_SLOT_BIT(slot), &copy)));
    }
    return conclude(hub, GBT_OK);
}

gbt_status gbti_plan_replica(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                             gbti_replica *draft) {
    gbti_spec spec = padded(resource->spec);
    if (resource->replicas)
        return conclude(hub, plan_copy(hub, resource, slots, draft));
    if (plan_linear(hub, spec, slots, draft) || plan_keyed(hub, &spec, slots, draft))
        return conclude(hub, GBT_OK);
    GBTI_TRY(conclude(hub, plan_for(hub, resource, &spec, slots, draft)));
    return gbti_plan_expect_copies(hub, resource, draft, slots);
}

gbt_status gbti_plan_reach(const gbt_port *port, const gbti_resource *resource, gbti_reach *reach) {
    refusal found = {0};
    for (gbti_replica *replica = resource->replicas; replica; replica = replica->next) {
        if (!can_reach(replica, port->context, reach, &found))
            continue;
        bool by_transfers = reach->route == GBT_MEMORY_HOST_COPY;
        /* A copy may not be host-visible, though the host was promised a pointer. */
        if (by_transfers && resource->spec.usage & GBT_USAGE_HOST_VISIBLE && !resource->is_external)
            continue;
        reach->replica = by_transfers ? NULL : replica;
        return conclude(port->hub, GBT_OK);
    }
    GBTI_TRY(conclude(port->hub, GBT_OK));
    if (resource->replicas && (!(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY) || resource->is_external))
        return refuse(&found, resource);
    if (resource->replicas && resource->replicas->allocations->copy_reason)
        return GBTI_FAIL(found.status, "%s; and it cannot be copied, as %s", found.why,
                         resource->replicas->allocations->copy_reason);
    if (resource->replicas && resource->replicas->allocator->backend->port->context_is_current &&
        port->context->backend->port->context_is_current)
        return GBTI_FAIL(found.status, "%s; and a copy would need both contexts current at once", found.why);
    *reach = (gbti_reach){.route = GBT_MEMORY_HOST_COPY, .needs_replica = true};
    return GBT_OK;
}

static bool can_reach_a_new(gbti_context *allocator, const gbti_spec *spec, const gbti_context *user) {
    gbti_replica draft;
    gbti_reach reach;
    refusal found;
    if (!allocator)
        return false;
    gbti_replica_draft(&draft, allocator, spec);
    return can_view(allocator, &draft, 0, &found) && can_reach(&draft, user, &reach, &found);
}

static uint64_t twin_ports(const gbt_port *port, const gbti_resource *resource) {
    const gbti_context *own = port->context;
    GBTI_EACH_SLOT (slot, gbti_resource_ports(port->hub, resource)) {
        gbti_context *other = port->hub->ports[slot]->context;
        if (other->caps.exports & own->caps.imports & GBTI_HANDLES_REGISTERED &&
            !other->backend->port->context_is_current &&
            !can_reach_a_new(other->private_device, &resource->spec, other) &&
            can_reach_a_new(other, &resource->spec, own))
            return GBTI_PORT_BIT(port) | GBTI_SLOT_BIT(slot);
    }
    return !own->caps.allocates || can_reach_a_new(own->private_device, &resource->spec, own)
               ? GBTI_PORT_BIT(port)
               : 0;
}

gbt_status gbti_plan_twin(const gbt_port *port, const gbti_resource *resource, uint64_t *slots) {
    *slots = twin_ports(port, resource);
    return conclude(port->hub, GBT_OK);
}

gbt_status gbti_plan_reach_replica(const gbti_context *context, gbti_replica *replica, gbti_reach *reach) {
    refusal found;
    if (can_reach(replica, context, reach, &found))
        reach->replica = replica;
    else
        *reach = (gbti_reach){0};
    return conclude(context->hub, GBT_OK);
}

void gbti_plan_explain(const gbti_context *context, const gbti_replica *replica, char *reason, size_t size) {
    const gbti_context *owner = replica->allocator;
    gbti_reach reach;
    refusal found = {0};
    bool can = can_reach(replica, context, &reach, &found);
    conclude(context->hub, GBT_OK); /* here, the failure is the reason */
    if (!can)
        gbti_copy_text(reason, size, found.why);
    else if (reach.route == GBT_MEMORY_HOST_COPY)
        snprintf(
            reason, size,
            "the memory is on the device; what is created with GBT_USAGE_HOST_VISIBLE is shared in place");
    else if (reach.route != GBT_MEMORY_SHARED && replica->export_reason)
        gbti_copy_text(reason, size, replica->export_reason);
    else if (reach.route == GBT_MEMORY_REGISTERED && refusal_of(owner, replica))
        gbti_copy_text(reason, size, refusal_of(owner, replica));
    else if (reach.route == GBT_MEMORY_REGISTERED && !(owner->caps.imports & GBTI_HANDLE_OPAQUE))
        snprintf(reason, size, "%s cannot import memory: %s", gbt_api_name(owner->backend->api),
                 owner->caps.memory_reason);
    else if (reach.route == GBT_MEMORY_REGISTERED)
        snprintf(reason, size, "shareable memory needs a %s driver (%s)",
                 gbti_private_api_of(owner->hub)->title, owner->private_device_reason);
}
