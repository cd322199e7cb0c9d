/* This file answers questions about a resource, and changes nothing. */
#include "core/state/fork.h"
#include "core/state/objects.h"
#include "core/state/resource.h"

static gbt_resource_info describe(const gbti_resource *resource) {
    const gbti_spec *spec = &resource->spec;
    const gbti_replica *first = resource->replicas;
    gbt_resource_info info = {
        .kind = spec->kind,
        .size = spec->size,
        .stride = spec->stride,
        .format = spec->format ? spec->format->id : GBT_FORMAT_NONE,
        .width = spec->width,
        .height = spec->height,
        .shape = spec->shape,
        .depth = spec->depth,
        .layers = spec->layers,
        .levels = spec->levels,
        .usage = spec->usage,
        .flags = spec->flags,
        .allocator = first ? first->owner->backend->api : GBT_API_NONE,
        .later_apis = spec->later_apis,
    };
    for (uint32_t plane = 0; first && plane < first->plane_count; plane++) {
        info.allocation_size += first->allocations[plane].size;
        info.usage &= spec->usage_is_default ? ~first->allocations[plane].lacks : ~0U;
    }
    gbti_copy_text(info.label, sizeof info.label, resource->label);
    return info;
}

gbt_status gbt_resource_get_info(gbt_hub *hub, gbt_resource resource, gbt_resource_info *info) {
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(info);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find_locked(hub, NULL, resource, &found);
    if (status == GBT_OK) {
        gbt_resource_info value = describe(found);
        status = gbti_desc_write(info, &value, sizeof value, "gbt_resource_info");
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

gbt_status gbt_resource_get_holders(gbt_hub *hub, gbt_resource resource, gbt_holder *holders,
                                    uint32_t capacity, uint32_t *count) {
    GBTI_REQUIRE(count);
    *count = 0;
    GBTI_REQUIRE_HUB(hub);
    if (capacity)
        GBTI_REQUIRE(holders);
    gbti_resource *found;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find_locked(hub, NULL, resource, &found);
    GBTI_EACH_SLOT (slot, status == GBT_OK ? found->holders : 0) {
        if (*count < capacity)
            holders[*count] = (gbt_holder){.port = hub->ports[slot], .access = found->access};
        ++*count;
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}
