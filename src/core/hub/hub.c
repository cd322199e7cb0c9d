/* This file creates and destroys a hub, and reads its counters. */
#include <stdlib.h>
#include <string.h>

#include "core/hub/detach.h"
#include "core/memory/collect.h"
#include "core/memory/pool.h"
#include "core/memory/reaper.h"
#include "core/memory/retire.h"
#include "core/state/child.h"
#include "core/state/context.h"
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/sync/fence_state.h"
#include "core/sync/signal_thread.h"
#include "core/sync/trace.h"

enum {
    DEFAULT_TIMEOUT_MS = 10000
};

gbt_status gbt_hub_create(const gbt_hub_desc *desc, gbt_hub **hub) {
    GBTI_REQUIRE(hub);
    *hub = NULL;
    gbt_hub_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_hub_desc"));
    GBTI_TRY(gbti_check_flags(
        given.flags, GBT_HUB_VALIDATE | GBT_HUB_NO_PEER_COPY | GBT_HUB_LOG_HAND_OFFS | GBT_HUB_NO_WRITE_CHECK,
        "gbt_hub_desc.flags"));
    const uint32_t drivers = GBT_API_BIT(GBT_API_SLOTS) - GBT_API_BIT(GBT_API_HOST + 1);
    GBTI_TRY(gbti_check_flags(given.disabled_apis, drivers, "gbt_hub_desc.disabled_apis (use GBT_API_BIT)"));
    if (given.device && strlen(given.device) >= sizeof(*hub)->device)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_hub_desc.device is longer than any device's name");

    gbt_hub *made = calloc(1, sizeof *made);
    if (!made)
        return GBTI_NO_MEMORY();
    made->desc = given;
    if (!given.timeout_ms)
        made->desc.timeout_ms = DEFAULT_TIMEOUT_MS;
    gbti_copy_text(made->device, sizeof made->device, given.device ? given.device : "");
    made->desc.device = made->device;
    gbti_mutex_init(&made->lock, GBTI_LOCK_HUB);
    gbti_mutex_init(&made->structure_lock, GBTI_LOCK_STRUCTURE);
    gbti_mutex_init(&made->copy_lock, GBTI_LOCK_COPY);
    gbti_mutex_init(&made->collect_lock, GBTI_LOCK_COLLECT);
    made->has_profiler = gbti_profiler_listens();
    made->fork_generation = gbti_fork_generation();
    gbti_reaper_start(made);
    *hub = made;
    return GBT_OK;
}

/* Nothing is released until every port has been seen to finish. */
static gbt_status quiesce_ports(gbt_hub *hub) {
    GBTI_EACH_SLOT (slot, hub->user_slots)
        if (!gbti_context_is_current(hub->ports[slot]->context))
            return GBTI_FAIL(GBT_ERROR_BUSY,
                             "the context of port '%s' is not current; make it current, detach the port "
                             "where it is or, if the context has been destroyed, call gbt_port_abandon",
                             hub->ports[slot]->label);
    GBTI_EACH_SLOT (slot, hub->port_slots)
        GBTI_TRY(gbti_port_quiesce(hub->ports[slot], false));
    GBTI_EACH_SLOT (slot, hub->user_slots)
        GBTI_TRY(gbti_port_quiesce(hub->ports[slot], true));
    /* The host's releases have given the utility queues more to do. */
    GBTI_EACH_SLOT (slot, hub->port_slots & ~hub->user_slots)
        GBTI_TRY(gbti_port_quiesce(hub->ports[slot], false));
    return GBT_OK;
}

/* Every port must be idle, or beyond help. */
static void free_everything(gbt_hub *hub) {
    gbti_mutex_lock(&hub->structure_lock);
    gbti_children_free(hub);
    gbti_mutex_lock(&hub->lock);
    gbti_fences_free_locked(hub);
    gbti_pools_close_locked(hub);
    for (uint32_t i = 0; i < hub->table_size; i++) {
        gbti_resource *resource = hub->table[i].resource;
        if (!resource)
            continue;
        resource->references = 0;
        resource->holders = 0;
        gbti_resource_settle_locked(hub, resource);
    }
    while (hub->awaited_slots[GBTI_WAITING_RETIRED])
        gbti_waiting_forget_port_locked(
            hub->ports[gbti_lowest_bit(hub->awaited_slots[GBTI_WAITING_RETIRED])]);
    gbti_mutex_unlock(&hub->lock);
    gbti_mutex_unlock(&hub->structure_lock);
    gbti_collect_retired(hub, GBTI_COLLECT_ALL);
}

gbt_status gbt_hub_destroy(gbt_hub *hub) {
    if (!hub)
        return GBT_OK;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    gbti_contexts_notice_gone(hub);
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = quiesce_ports(hub);
    if (status == GBT_ERROR_TIMEOUT && gbti_fences_give_up(hub))
        status = quiesce_ports(hub);
    gbti_mutex_unlock(&hub->structure_lock);
    if (status != GBT_OK) {
        char cause[GBTI_REASON_SIZE * 2];
        gbti_copy_text(cause, sizeof cause, gbt_last_error()->message);
        return GBTI_FAIL(GBT_ERROR_BUSY, "the hub cannot be destroyed yet: %s", cause);
    }
    gbti_children_stop(hub); /* This runs without structure_lock, which the children's threads may need. */
    gbti_reaper_stop(hub);
    gbti_signal_thread_stop(hub);
    free_everything(hub);
    gbti_mutex_lock(&hub->structure_lock);
    GBTI_EACH_SLOT (slot, hub->user_slots)
        gbti_port_remove(hub->ports[slot]); /* With every port idle, this cannot be refused. */
    gbti_mutex_unlock(&hub->structure_lock);
    gbti_collect_retired(hub, GBTI_COLLECT_ALL); /* Adopted objects have only now been given back. */
    gbti_mutex_lock(&hub->structure_lock);
    while (hub->contexts)
        gbti_context_close(hub->contexts);
    gbti_mutex_unlock(&hub->structure_lock);

    gbti_mutex_destroy(&hub->lock);
    gbti_mutex_destroy(&hub->structure_lock);
    gbti_mutex_destroy(&hub->copy_lock);
    gbti_mutex_destroy(&hub->collect_lock);
    gbti_condition_destroy(&hub->reaper.woken);
    gbti_map_free(&hub->adoptions);
    gbti_map_free(&hub->external_memories);
    gbti_map_free(&hub->own_views);
    free(hub->table);
    free(hub);
    return GBT_OK;
}

gbt_status gbt_hub_get_counters(gbt_hub *hub, gbt_counters *counters) {
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(counters);
    gbti_mutex_lock(&hub->lock);
    gbt_counters now = hub->counters;
    gbti_mutex_unlock(&hub->lock);
    now.host_waits = gbti_atomic_add(&hub->host_waits, 0);
    return gbti_desc_write(counters, &now, sizeof now, "gbt_counters");
}
