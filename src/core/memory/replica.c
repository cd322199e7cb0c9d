/* This file makes replicas, which are a resource's allocations. */
#include "core/memory/replica.h"

#include <stdlib.h>

#include "core/base/registry.h"
#include "core/memory/collect.h"
#include "core/memory/planner.h"
#include "core/memory/refresh.h"
#include "core/memory/retire.h"
#include "core/memory/view.h"
#include "core/state/adoption.h"
#include "core/state/context.h"
#include "core/state/fork.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/handoff.h"
#include "core/sync/keyed_mutex.h"
#include "core/sync/queue.h"

/* A hub with no device yet gets a private device if the descriptor says that device ports will come. */
static gbt_status plan(gbt_hub *hub, const gbti_resource *resource, uint64_t slots, gbti_replica *draft) {
    if (!resource->replicas && resource->spec.later_apis & ~GBT_API_BIT(GBT_API_HOST)) {
        gbt_device_info storage;
        gbti_device_choice choice = gbti_hub_device_choice(hub, NULL, &storage);
        gbti_context *private_device;
        gbt_status status = resource->is_for_export
                                ? gbti_private_or_fallback_device_get(hub, &choice, &private_device)
                                : gbti_private_device_get(hub, &choice, &private_device);
        if (status != GBT_OK && resource->is_for_export)
            gbti_error_prefix("a channel needs a %s driver%s: ", gbti_private_api_of(hub)->title,
                              gbti_fallback_backend() ? " or CUDA" : "");
        if (!slots || resource->is_for_export || status == GBT_ERROR_OUT_OF_MEMORY)
            GBTI_TRY(status);
    }
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_plan_replica_locked(hub, resource, slots, draft);
    gbti_mutex_unlock(&hub->lock);
    GBTI_TRY(status);
    GBTI_TRY(gbti_context_expect_usable(draft->allocator));
    return gbti_utility_queue_open(draft->allocator);
}

static gbt_status allocate_planes(gbti_replica *replica) {
    gbti_context *allocator = replica->allocator;
    gbti_view **end = &replica->origin;
    for (uint32_t plane = 0; plane < replica->plane_count; plane++) {
        GBTI_TRY(allocator->backend->memory->allocate(allocator, &replica->specs[plane],
                                                      &replica->allocations[plane], end));
        gbti_view_describe(*end, allocator, replica, plane, GBT_MEMORY_SHARED);
        (*end)->used = true;
        end = &(*end)->next_plane;
        replica->own_bytes += replica->allocations[plane].size;
    }
    return GBT_OK;
}

static gbt_status clear_on(gbt_port *utility_queue, gbti_claim *claim) {
    GBTI_TRY(gbti_port_check(utility_queue));
    GBTI_TRY(gbti_port_submitted(
        utility_queue, gbti_keyed_take(utility_queue, &(gbti_batch){.claims = claim, .claim_count = 1})));
    gbt_status status = gbti_port_submitted(
        utility_queue, utility_queue->context->backend->transfer->clear(utility_queue, claim->view));
    return status == GBT_OK ? gbti_handoff_give(utility_queue, claim)
                            : gbti_handoff_drain_after_failure(utility_queue, claim->replica, status);
}

static gbt_status clear(gbti_resource *resource, gbti_replica *replica) {
    gbt_port *utility_queue = replica->allocator->utility_queue;
    if (!utility_queue) /* The host's memory comes zeroed. */
        return GBT_OK;
    gbti_mutex_lock(&utility_queue->queue_lock);
    gbt_status status = clear_on(utility_queue, &(gbti_claim){.resource = resource,
                                                              .replica = replica,
                                                              .view = replica->origin,
                                                              .access = GBT_DISCARD,
                                                              .exclusive = true});
    gbti_mutex_unlock(&utility_queue->queue_lock);
    return status;
}

void gbti_replica_link_locked(gbt_hub *hub, gbti_resource *resource, gbti_replica *replica) {
    GBTI_ASSERT_HELD(&hub->lock);
    gbti_replica **end = &resource->replicas;
    while (*end)
        end = &(*end)->next;
    *end = replica;
    gbti_view_link_locked(hub, resource, replica->origin);
    hub->counters.bytes_allocated += replica->own_bytes;
}

/* This function takes over `replica` and `placeholder`. The replica is retired inside the placeholder, as a
 * failed clear may still be queued. */
static void give_up(gbt_hub *hub, const gbti_resource *resource, gbti_replica *replica,
                    gbti_resource *placeholder) {
    if (!replica->origin) {
        free(replica);
        free(placeholder);
        return;
    }
    *placeholder = (gbti_resource){.spec = resource->spec};
    gbti_mutex_lock(&hub->lock);
    gbti_copy_text(placeholder->label, sizeof placeholder->label, resource->label);
    gbti_replica_link_locked(hub, placeholder, replica);
    gbti_retire_locked(hub, placeholder);
    gbti_mutex_unlock(&hub->lock);
}

gbt_status gbti_replica_create(gbt_hub *hub, gbti_resource *resource, uint64_t slots) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    gbti_replica *replica = calloc(1, sizeof *replica);
    if (!replica)
        return GBTI_NO_MEMORY();
    /* The placeholder is allocated first, as there may be no memory by the time that it is needed. */
    gbti_resource *placeholder = malloc(sizeof *placeholder);
    gbt_status status = placeholder ? plan(hub, resource, slots, replica) : GBTI_NO_MEMORY();
    if (status == GBT_OK)
        status = allocate_planes(replica);
    if (status == GBT_OK)
        status = clear(resource, replica);
    if (status != GBT_OK) {
        give_up(hub, resource, replica, placeholder);
        return status;
    }
    free(placeholder);
    gbti_mutex_lock(&hub->lock);
    gbti_replica_link_locked(hub, resource, replica);
    gbti_mutex_unlock(&hub->lock);
    gbti_log(hub, GBT_LOG_INFO, "%s allocated %llu bytes for '%s' on %s",
             gbt_api_name(replica->allocator->backend->api), (unsigned long long)replica->own_bytes,
             resource->label, replica->allocator->device.name);
    return GBT_OK;
}

static gbt_status add_for(gbt_port *port, gbti_resource *resource) {
    gbt_hub *hub = port->hub;
    gbti_reach reach = {0};
    gbti_mutex_lock(&hub->structure_lock);
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_plan_reach_locked(port, resource, &reach);
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK && reach.needs_replica) {
        bool for_all = !resource->replicas && gbti_replica_create(hub, resource, hub->user_slots) == GBT_OK;
        if (!for_all)
            status = gbti_blame(gbti_replica_create(hub, resource, GBTI_PORT_BIT(port)), resource, port);
        if (status == GBT_OK && resource->replicas->next)
            gbti_copy_queues_open(hub);
    }
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}

/* This function makes a copy for this port, or new memory for a resource that lost its own. The call drops
 * hub.lock temporarily. */
static gbt_status add_replica_locked(gbt_port *port, gbti_resource *resource) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_hub *hub = port->hub;
    bool takes_reference = resource->references; /* With no references, the port's hold keeps the resource. */
    resource->references += takes_reference;
    gbti_mutex_unlock(&hub->lock);
    gbt_status status = add_for(port, resource);
    if (gbti_make_room(hub, status))
        status = add_for(port, resource);
    gbti_mutex_lock(&hub->lock);
    if (takes_reference)
        gbti_resource_unref_locked(hub, resource);
    return status;
}

gbt_status gbti_replica_on_external_memory(gbt_hub *hub, gbti_resource *resource, const gbti_replica *draft) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    gbti_replica *replica = malloc(sizeof *replica);
    if (!replica)
        return GBTI_NO_MEMORY();
    *replica = *draft;
    gbt_status status = gbti_utility_queue_open(replica->allocator);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        status = gbti_view_import_locked(replica->allocator, replica, GBTI_HANDLE_OPAQUE, GBT_MEMORY_SHARED,
                                         &replica->origin);
    if (status == GBT_OK) {
        for (uint32_t plane = 0; plane < replica->plane_count; plane++)
            replica->allocations[plane].external->references++;
        gbti_replica_link_locked(hub, resource, replica);
    }
    gbti_mutex_unlock(&hub->lock);
    if (status != GBT_OK)
        free(replica);
    return status;
}

gbt_status gbti_view_get_locked(gbt_port *port, gbt_resource handle, gbti_purpose purpose,
                                gbti_resource **resource, gbti_view **view) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbt_hub *hub = port->hub;
    for (bool has_waited = false;;) {
        GBTI_TRY(gbti_resource_find_locked(hub, port, handle, resource));
        if (purpose != GBTI_FOR_REGISTERING)
            GBTI_TRY(gbti_resource_expect_port_locked(*resource, port));
        if (purpose == GBTI_FOR_CONTENTS && (*resource)->adoption && (*resource)->adoption->has_changed)
            return gbti_blame(gbti_adoption_report_change(GBT_ERROR_CONTENTS_LOST), *resource, port);
        if (purpose == GBTI_FOR_CONTENTS && !gbti_replica_current_locked(*resource))
            return gbti_blame(
                GBTI_FAIL(GBT_ERROR_CONTENTS_LOST,
                          "its contents went with a port that was detached; acquire it with GBT_DISCARD"),
                *resource, port);
        *view = gbti_view_find(*resource, port->context);
        if (*view && (*resource)->replicas)
            return GBT_OK;
        gbti_reach reach;
        GBTI_TRY(gbti_blame(gbti_plan_reach_locked(port, *resource, &reach), *resource, port));
        if (reach.needs_replica) {
            GBTI_TRY(add_replica_locked(port, *resource));
        } else if (reach.route == GBT_MEMORY_REGISTERED && !has_waited) {
            has_waited = true; /* Registering waits for the context, which must not happen under hub.lock. */
            gbti_mutex_unlock(&hub->lock);
            gbti_context_await_idle(port->context, port->timeout_ns);
            gbti_mutex_lock(&hub->lock);
        } else {
            return gbti_blame(gbti_view_make_locked(port, *resource, &reach, view), *resource, port);
        }
    }
}

gbt_status gbt_resource_register(gbt_port *port, gbt_resource resource) {
    GBTI_REQUIRE_IN_HUB(port);
    gbti_resource *found;
    gbti_view *view;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_view_get_locked(port, resource, GBTI_FOR_REGISTERING, &found, &view);
    if (status == GBT_OK)
        found->listed_ports |= GBTI_PORT_BIT(port);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}
