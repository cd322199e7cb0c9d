/* The planner picks a replica's allocator from what each context says it can export, import and view. */
#include "core/memory/planner.h"

#include <stdio.h>

#include "core/base/registry.h"
#include "core/state/context.h"
#include "core/state/resource.h"

/* A candidate records how well one replica would serve the ports. */
typedef struct candidate {
    gbti_context *allocator;
    bool is_packed;
    uint32_t served, unserved;
    uint32_t imported;   /* This many ports are served by a handle. */
    uint32_t registered; /* This many ports map the replica at each acquire. */
    gbti_refusal first;  /* This is the refusal for the first port that is not served. */
} candidate;

static bool could_import(const gbti_backend *later, const gbti_replica *draft) {
    bool lacks_measures = later->caps.needs_measures && !gbti_private_api_of(draft->owner->hub)->measures;
    GBTI_EACH_KIND (kind, draft->exports & later->possible_imports)
        if (!lacks_measures || !gbti_handle_kind_of(kind)->needs_measuring)
            return true;
    return false;
}

static void weigh_later_apis(candidate *weighed, const gbti_replica *draft) {
    const gbti_backend *owner = draft->owner->backend;
    bool needs_host = draft->specs->usage & GBT_USAGE_HOST_VISIBLE;
    for (gbt_api api = 0; api < GBT_API_SLOTS; api++) {
        const gbti_backend *later = gbti_backend_for(api);
        if (!later || later == owner ||
            !(later->caps.is_host ? needs_host : draft->specs->later_apis & GBT_API_BIT(api)) ||
            could_import(later, draft) || weighed->unserved++)
            continue;
        char lack[64];
        snprintf(lack, sizeof lack, "no %s driver can allocate instead",
                 gbti_private_api_of(draft->owner->hub)->title);
        (void)GBTI_REFUSE(&weighed->first, LATER_API, gbt_api_name(api), gbt_api_name(owner->api),
                          draft->export_reason ? draft->export_reason : lack);
    }
}

static void weigh_locked(candidate *weighed, const gbt_hub *hub, const gbti_replica *draft, uint64_t slots) {
    *weighed = (candidate){.allocator = draft->allocator, .is_packed = draft->allocations->is_packed};
    gbti_replica trial = *draft; /* The trial keeps what the earlier ports' imports would change. */
    GBTI_EACH_SLOT (slot, slots) {
        const gbti_context *user = hub->ports[slot]->context;
        gbti_reach reach;
        gbti_refusal later;
        if (!gbti_plan_can_reach_locked(&trial, user, &reach, weighed->unserved ? &later : &weighed->first)) {
            weighed->unserved++;
            continue;
        }
        if (reach.handle_kind && gbti_handle_kind_of(reach.handle_kind)->has_single_importer)
            trial.sole_importer = user;
        weighed->served++;
        weighed->imported += reach.handle_kind != 0;
        weighed->registered += reach.route == GBT_MEMORY_REGISTERED;
    }
    weigh_later_apis(weighed, draft);
}

gbt_status gbti_plan_expect_all_locked(gbt_hub *hub, const gbti_resource *resource,
                                       const gbti_replica *draft) {
    candidate weighed;
    weigh_locked(&weighed, hub, draft, gbti_resource_ports_locked(hub, resource));
    return gbti_plan_conclude_locked(hub, weighed.unserved ? gbti_refusal_report(&weighed.first, resource)
                                                           : GBT_OK);
}

/* Among equals, a private device wins, as it outlives every port. Next a device beats the host, and then the
 * oldest context wins. */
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

static void export_only(gbti_replica *draft, uint32_t kind) {
    draft->exports = kind;
    draft->export_reason = gbti_handle_kind_of(kind)->export_reason;
}

static void draft_candidate(gbti_replica *draft, gbti_context *allocator, const gbti_spec *spec,
                            bool is_packed) {
    gbti_replica_draft(draft, allocator, spec);
    if (is_packed)
        export_only(draft, GBTI_HANDLE_PACKED);
    for (uint32_t plane = 0; plane < draft->plane_count; plane++)
        draft->allocations[plane].is_packed = is_packed;
}

/* This function drafts what the context would allocate. If the context cannot share the texture and copies
 * are allowed, the draft is packed. */
static bool can_allocate_locked(gbti_context *context, const gbti_spec *spec, gbti_replica *draft,
                                gbti_refusal *refusal) {
    gbti_refusal own, packed;
    draft_candidate(draft, context, spec, false);
    if (gbti_plan_can_view_locked(context, draft, 0, &own))
        return true;
    draft_candidate(draft, context, spec, true);
    bool can_pack = context->caps.packs_textures && spec->format && !gbti_spec_is_linear(spec) &&
                    gbti_plan_can_view_locked(context, draft, 0, &packed);
    if (can_pack && spec->flags & GBT_RESOURCE_ALLOW_COPY)
        return true;
    *refusal = own;
    refusal->bars_a_copy = !can_pack;
    return false;
}

static gbt_status plan_for_locked(gbt_hub *hub, const gbti_resource *resource, const gbti_spec *spec,
                                  uint64_t slots, gbti_replica *draft) {
    candidate best = {0}, weighed;
    /* `unable` keeps the first refusal that is due to the resource itself, and not to the ports. */
    gbti_refusal unable = {0}, later;
    for (gbti_context *context = hub->contexts; context; context = context->next) {
        if (!context->caps.allocates || context->gone || !serves_one_of(hub, context, slots) ||
            (context->caps.is_fallback && !resource->is_for_export) ||
            !can_allocate_locked(context, spec, draft, unable.status ? &later : &unable))
            continue;
        weigh_locked(&weighed, hub, draft, slots);
        if (!unable.status && weighed.first.status == GBT_ERROR_INCOMPATIBLE_FORMAT) {
            unable = weighed.first;
            unable.bars_a_copy = true;
        }
        if (!best.allocator || is_better(&weighed, &best))
            best = weighed;
    }
    if (best.allocator &&
        (!best.unserved || (spec->flags & GBT_RESOURCE_ALLOW_COPY && (!slots || best.served)))) {
        draft_candidate(draft, best.allocator, spec, best.is_packed);
        return GBT_OK;
    }
    bool is_natural =
        best.allocator &&
        (best.allocator->is_private_device ||
         (best.allocator->caps.is_host && spec->usage & GBT_USAGE_HOST_VISIBLE && !resource->is_for_export));
    if (unable.status && !is_natural)
        return gbti_refusal_report(&unable, resource);
    if (best.allocator)
        return gbti_refusal_report(&best.first, resource);
    if (slots)
        (void)GBTI_REFUSE(&unable, NO_ALLOCATOR, gbti_private_api_of(hub)->title,
                          hub->ports[gbti_lowest_bit(slots)]->context->private_device_reason);
    else
        (void)GBTI_REFUSE(&unable, NO_PORT, NULL);
    return gbti_refusal_report(&unable, NULL);
}

/* A software device gains nothing by tiling, and a port on the CPU can share only a linear texture. */
static bool plan_linear_locked(gbt_hub *hub, gbti_spec spec, uint64_t slots, gbti_replica *draft) {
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
    for (gbti_context *context = hub->contexts; context; context = context->next) {
        if (!context->is_private_device || !(context->caps.exports & GBTI_HANDLE_CPU_MEMORY))
            continue;
        candidate weighed;
        gbti_replica_draft(draft, context, &spec);
        if (!gbti_plan_can_view_locked(context, draft, 0, &weighed.first))
            continue;
        weigh_locked(&weighed, hub, draft, slots);
        if (!weighed.unserved)
            return true;
    }
    return false;
}

/* A context with no shared semaphore makes the CPU wait, unless every other port takes its keyed mutex. */
static bool plan_keyed_locked(gbt_hub *hub, const gbti_spec *spec, uint64_t slots, gbti_replica *draft) {
    if (gbti_spec_plane_count(spec) > 1) /* A hold takes one mutex, and each plane would have its own. */
        return false;
    GBTI_EACH_SLOT (slot, slots) {
        gbti_context *allocator = hub->ports[slot]->context;
        if (!allocator->caps.allocates_keyed || allocator->gone ||
            (allocator->caps.shares_timelines && allocator->private_device))
            continue;
        candidate weighed;
        gbti_replica_draft(draft, allocator, spec);
        export_only(draft, GBTI_HANDLE_KEYED);
        draft->allocations[0] = (gbti_allocation){
            .is_keyed = true, .os_memory = gbti_handle_kind_of(GBTI_HANDLE_KEYED)->os_memory};
        if (!gbti_plan_can_view_locked(allocator, draft, GBTI_HANDLE_KEYED, &weighed.first))
            continue;
        weigh_locked(&weighed, hub, draft, slots);
        if (!weighed.unserved && weighed.imported)
            return true;
    }
    return false;
}

static gbti_spec padded(gbti_spec spec) {
    spec.padded_size = (spec.size + 3) & ~(uint64_t)3; /* An adopted buffer has no padding. */
    return spec;
}

static gbt_status plan_copy_locked(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                                   gbti_replica *draft) {
    gbti_spec spec = padded(resource->spec);
    spec.later_apis = 0;
    gbt_status status = plan_for_locked(hub, resource, &spec, slots, draft);
    if (status != GBT_OK && (gbti_spec_is_linear(&spec) || spec.usage & GBT_USAGE_HOST_VISIBLE)) {
        spec = gbti_plan_spec_of_copy(spec);
        status = plan_for_locked(hub, resource, &spec, slots, draft);
    }
    return gbti_plan_conclude_locked(hub, status);
}

gbt_status gbti_plan_expect_copies_locked(gbt_hub *hub, const gbti_resource *resource,
                                          const gbti_replica *first, uint64_t slots) {
    bool may_copy = resource->spec.flags & GBT_RESOURCE_ALLOW_COPY;
    GBTI_EACH_SLOT (slot, may_copy && resource->lists_ports ? slots : 0) {
        gbti_replica copy;
        gbti_reach reach;
        gbti_refusal refusal;
        if (!gbti_plan_can_reach_locked(first, hub->ports[slot]->context, &reach, &refusal))
            GBTI_TRY(plan_copy_locked(hub, resource, GBTI_SLOT_BIT(slot), &copy));
    }
    return gbti_plan_conclude_locked(hub, GBT_OK);
}

gbt_status gbti_plan_replica_locked(gbt_hub *hub, const gbti_resource *resource, uint64_t slots,
                                    gbti_replica *draft) {
    gbti_spec spec = padded(resource->spec);
    if (resource->replicas)
        return plan_copy_locked(hub, resource, slots, draft);
    if (plan_linear_locked(hub, spec, slots, draft) || plan_keyed_locked(hub, &spec, slots, draft))
        return gbti_plan_conclude_locked(hub, GBT_OK);
    GBTI_TRY(gbti_plan_conclude_locked(hub, plan_for_locked(hub, resource, &spec, slots, draft)));
    return gbti_plan_expect_copies_locked(hub, resource, draft, slots);
}

static bool can_reach_a_new_locked(gbti_context *allocator, const gbti_spec *spec, const gbti_context *user) {
    gbti_replica draft;
    gbti_reach reach;
    gbti_refusal refusal;
    if (!allocator)
        return false;
    gbti_replica_draft(&draft, allocator, spec);
    return gbti_plan_can_view_locked(allocator, &draft, 0, &refusal) &&
           gbti_plan_can_reach_locked(&draft, user, &reach, &refusal);
}

static uint64_t twin_ports_locked(const gbt_port *port, const gbti_resource *resource, uint32_t exports) {
    gbti_context *own = port->context;
    GBTI_EACH_SLOT (slot, gbti_resource_ports_locked(port->hub, resource)) {
        gbti_context *other = port->hub->ports[slot]->context;
        if (gbti_driver_order_of(other->caps.exports & own->caps.imports) == GBTI_ORDERED_WITH_ALLOCATOR &&
            !other->backend->port->context_is_current &&
            !can_reach_a_new_locked(other->private_device, &resource->spec, other) &&
            can_reach_a_new_locked(other, &resource->spec, own))
            return GBTI_PORT_BIT(port) | GBTI_SLOT_BIT(slot);
    }
    if (!own->caps.allocates || can_reach_a_new_locked(own->private_device, &resource->spec, own))
        return GBTI_PORT_BIT(port);
    /* If no port can reach the object, one may still register a plainer object of the same context. */
    GBTI_EACH_SLOT (slot, exports ? 0 : gbti_resource_ports_locked(port->hub, resource)) {
        const gbti_context *other = port->hub->ports[slot]->context;
        if (gbti_driver_order_of(own->caps.exports & other->caps.imports) == GBTI_ORDERED_WITH_ALLOCATOR &&
            can_reach_a_new_locked(own, &resource->spec, other))
            return GBTI_PORT_BIT(port) | GBTI_SLOT_BIT(slot);
    }
    return 0;
}

gbt_status gbti_plan_twin_locked(const gbt_port *port, const gbti_resource *resource, uint32_t exports,
                                 uint64_t *slots) {
    *slots = twin_ports_locked(port, resource, exports);
    return gbti_plan_conclude_locked(port->hub, GBT_OK);
}
