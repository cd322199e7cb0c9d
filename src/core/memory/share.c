/* This file passes resources between processes, as OS handles and a description. */
#include <stdlib.h>
#include <string.h>

#include "core/memory/collect.h"
#include "core/memory/create.h"
#include "core/memory/planner.h"
#include "core/memory/replica.h"
#include "core/memory/retire.h"
#include "core/memory/view.h"
#include "core/state/external_memory.h"
#include "core/state/fork.h"
#include "core/state/log.h"
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "core/state/spare.h"
#include "core/sync/handoff.h"

_Static_assert(sizeof(gbt_shared_resource) == 384, "the description's layout is fixed");
_Static_assert((int)GBT_HANDLE_D3D11 == GBTI_MEMORY_D3D11_TEXTURE &&
                   (int)GBT_HANDLE_VULKAN_KMT == GBTI_MEMORY_OPAQUE_KMT,
               "a handle type is a kind of memory");

static void describe(const gbti_resource *resource, gbt_shared_resource *out) {
    const gbti_replica *replica = resource->replicas;
    /* The two specs can differ: a replica that was made as a copy may be tiled. */
    const gbti_spec *spec = &resource->spec, *laid_out = replica->specs;
    bool is_buffer = spec->kind == GBT_KIND_BUFFER;
    *out = (gbt_shared_resource){.version = GBT_SHARED_RESOURCE_VERSION,
                                 .handle_count = replica->plane_count,
                                 .size = is_buffer ? spec->size : 0,
                                 .kind = spec->kind,
                                 .stride = spec->stride,
                                 .padding = is_buffer ? (uint32_t)(laid_out->padded_size - spec->size) : 0,
                                 .format = is_buffer ? GBT_FORMAT_NONE : spec->format->id,
                                 .shape = spec->shape,
                                 .width = spec->width,
                                 .height = spec->height,
                                 .depth = spec->depth,
                                 .layers = spec->layers,
                                 .levels = spec->levels,
                                 .usage = spec->usage_is_default ? laid_out->usage & GBT_USAGE_HOST_VISIBLE
                                                                 : laid_out->usage,
                                 .flags = laid_out->flags & GBT_RESOURCE_LINEAR,
                                 .handle_type = replica->allocations->os_memory};
    if (GBTI_IS_WINDOWS)
        memcpy(out->device_luid, replica->allocator->device.luid, sizeof out->device_luid);
    memcpy(out->device_uuid, replica->allocator->device.uuid, sizeof out->device_uuid);
    memcpy(out->driver_uuid, replica->allocator->device.driver_uuid, sizeof out->driver_uuid);
    for (uint32_t plane = 0; plane < replica->plane_count; plane++) {
        const gbti_allocation *each = &replica->allocations[plane];
        out->memory[plane] =
            (gbt_shared_memory){.size = each->size,
                                .offset = each->offset,
                                .row_pitch = gbti_spec_is_linear(laid_out) ? each->row_pitch : 0,
                                .row_offset = each->row_offset,
                                .type = each->memory_type,
                                .dedicated = each->dedicated,
                                .vulkan_usage = each->object_usage,
                                .vulkan_flags = each->object_flags};
        memcpy(out->memory[plane].vulkan_formats, each->object_formats, sizeof each->object_formats);
    }
}

static gbt_status check_exportable_locked(const gbti_resource *resource) {
    const gbti_replica *replica = resource->replicas;
    if (!replica || !gbti_replica_current_locked(resource))
        return GBTI_FAIL(GBT_ERROR_CONTENTS_LOST, "its contents went with a port that was detached");
    bool has_copies = replica->next;
    for (const gbti_view *view = resource->views; view; view = view->next)
        has_copies |= view->twin != NULL;
    if (has_copies)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "it keeps a copy, which could not follow another process's writes");
    if (resource->adoption && replica->allocations->exposes_others && !resource->adoption->may_export_block)
        return GBTI_FAIL(
            GBT_ERROR_UNSUPPORTED,
            "the other process could read and write all %llu bytes of the block that it lies in; give it an "
            "allocation of its own, or adopt it with GBT_ADOPT_EXPORT_WHOLE_BLOCK",
            (unsigned long long)replica->allocations->size);
    if (replica->allocations->os_memory == GBTI_MEMORY_D3D12_HEAP)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "it is placed in a heap; make it a committed resource");
    if (replica->exports & GBTI_HANDLE_OPAQUE)
        return GBT_OK;
    if (replica->export_reason)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s", replica->export_reason);
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "%s allocated it, and only a Vulkan or Direct3D 12 driver's memory can be exported; "
                     "attach a device's port "
                     "first, or set later_apis",
                     gbt_api_name(replica->allocator->backend->api));
}

/* structure_lock must be held. The lock keeps the resource's replica alive. */
static gbt_status export_resource(gbt_hub *hub, gbti_resource *resource, gbt_os_handle *handles) {
    GBTI_ASSERT_HELD(&hub->structure_lock);
    gbti_replica *replica = resource->replicas;
    gbt_port *utility_queue = replica->allocator->utility_queue;
    gbti_mutex_lock(&hub->lock);
    uint64_t own_work =
        replica->users & GBTI_PORT_BIT(utility_queue) ? replica->last_use[utility_queue->slot] : 0;
    gbti_mutex_unlock(&hub->lock);
    GBTI_TRY(gbti_wait_on_host(utility_queue, own_work, gbti_hub_timeout_ns(hub)));

    for (uint32_t plane = 0; plane < replica->plane_count; plane++) {
        gbti_handle handle = {.kind = GBTI_HANDLE_OPAQUE};
        gbt_status status = gbti_replica_export(replica, plane, &handle);
        if (status != GBT_OK) {
            while (plane--) {
                gbti_os_handle_close((gbti_os_handle)handles[plane]);
                handles[plane] = -1;
            }
            return status;
        }
        handles[plane] = handle.os;
    }
    for (uint32_t plane = 0; plane < replica->plane_count; plane++)
        handles[plane] = gbti_os_handle_to_public((gbti_os_handle)handles[plane]);
    gbti_mutex_lock(&hub->lock);
    resource->is_external = replica->is_external = true;
    gbti_pool_forget_locked(resource);
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

gbt_status gbt_resource_export(gbt_hub *hub, gbt_resource resource, gbt_shared_resource *description,
                               gbt_os_handle handles[GBT_MAX_PLANES]) {
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(description);
    GBTI_REQUIRE(handles);
    for (size_t i = 0; i < GBT_MAX_PLANES; i++)
        handles[i] = -1;
    gbti_resource *found;
    gbti_mutex_lock(&hub->structure_lock);
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_resource_find_locked(hub, NULL, resource, &found);
    if (status == GBT_OK)
        status = gbti_blame(check_exportable_locked(found), found, NULL);
    if (status == GBT_OK)
        found->references++; /* A concurrent destroy must not return the resource to its pool. */
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK) {
        status = gbti_blame(export_resource(hub, found, handles), found, NULL);
        if (status == GBT_OK)
            describe(found, description);
        gbti_mutex_unlock(&hub->structure_lock);
        gbt_resource_destroy(hub, resource);
    } else {
        gbti_mutex_unlock(&hub->structure_lock);
    }
    return status;
}

static gbt_status draft_from(gbt_hub *hub, const gbt_resource_import_desc *desc, gbti_resource *draft) {
    const gbt_shared_resource *from = desc->description;
    if (from->version != GBT_SHARED_RESOURCE_VERSION)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "the description is of version %u, and gpubaton %s reads version %d", from->version,
                         gbt_version(), GBT_SHARED_RESOURCE_VERSION);
    GBTI_TRY(gbti_check_flags(from->flags, GBT_RESOURCE_LINEAR, "the description's flags"));
    if (from->kind == GBT_KIND_TEXTURE)
        return gbti_draft_texture(hub,
                                  GBT_DESC(gbt_texture_desc, from->format, from->width, from->height,
                                           from->shape, from->depth, from->layers, from->levels,
                                           .usage = from->usage, from->flags, desc->label, desc->ports,
                                           desc->port_count),
                                  draft);
    if (from->kind != GBT_KIND_BUFFER || from->padding > 3)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the description is damaged: its kind is %u and its padding %u", from->kind,
                         from->padding);
    GBTI_TRY(gbti_draft_buffer(hub,
                               GBT_DESC(gbt_buffer_desc, from->stride, from->size, from->usage, from->flags,
                                        desc->label, desc->ports, desc->port_count),
                               draft));
    draft->spec.padded_size = from->size + from->padding;
    return GBT_OK;
}

/* A Direct3D object describes its own memory, so a caller need not. */
static bool is_self_describing(const gbt_shared_resource *description) {
    return GBTI_IS_WINDOWS && description->handle_type < GBT_HANDLE_VULKAN && !description->memory->size;
}

static gbt_status open_plane(gbti_context *private_device, const gbt_shared_resource *from, uint32_t plane,
                             gbt_os_handle handle, const gbti_spec *spec, gbti_allocation *allocation) {
    const gbt_shared_memory *memory = &from->memory[plane];
    if (!is_self_describing(from) && (memory->size > GBTI_LARGEST_SIZE || memory->offset > memory->size ||
                                      spec->size > memory->size - memory->offset || memory->dedicated > 1 ||
                                      (memory->dedicated && memory->offset)))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "its %llu bytes do not fit at offset %llu of %llu bytes of%s memory",
                         (unsigned long long)spec->size, (unsigned long long)memory->offset,
                         (unsigned long long)memory->size, memory->dedicated ? " dedicated" : "");
    *allocation = (gbti_allocation){.size = memory->size,
                                    .offset = memory->offset,
                                    .memory_type = memory->type,
                                    .dedicated = memory->dedicated,
                                    .object_usage = memory->vulkan_usage,
                                    .object_flags = memory->vulkan_flags,
                                    .os_memory = (gbti_os_memory)from->handle_type};
    memcpy(allocation->object_formats, memory->vulkan_formats, sizeof allocation->object_formats);
    gbti_os_handle own;
    bool is_kmt = from->handle_type == GBT_HANDLE_D3D11_KMT || from->handle_type == GBT_HANDLE_VULKAN_KMT;
    GBTI_TRY(gbti_handle_accept(private_device, gbti_os_handle_from_public(handle, is_kmt), false, &own));
    uint64_t real_size = gbti_os_handle_size(own);
    /* Mesa's import seeks in the file, and other processes may be importing at the same time. */
    if (memory->size <= real_size)
        return gbti_external_memory_create(gbti_os_handle_unshare(own), &allocation->external);
    gbti_os_handle_close(own);
    return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "it does not fit its memory, which has %llu bytes and not %llu",
                     (unsigned long long)real_size, (unsigned long long)memory->size);
}

static gbt_status import_memory(gbt_hub *hub, const gbt_resource_import_desc *desc, gbti_resource *resource) {
    const gbt_shared_resource *from = desc->description;
    gbti_context *private_device;
    gbti_replica draft;
    GBTI_TRY(gbti_private_device_for_import(hub, GBTI_ORIGIN_OF_MEMORY(from), &private_device));
    gbti_replica_draft(&draft, private_device, &resource->spec);
    draft.is_external = true;
    draft.version = resource->version = 1;
    if (from->handle_count != draft.plane_count || desc->handle_count != draft.plane_count)
        return GBTI_FAIL(
            GBT_ERROR_BAD_ARGUMENT,
            "it needs one handle for each of its %u planes; the description says %u, and %u were given",
            draft.plane_count, from->handle_count, desc->handle_count);
    gbt_status status = GBT_OK;
    for (uint32_t plane = 0; status == GBT_OK && plane < draft.plane_count; plane++)
        status = open_plane(private_device, from, plane, desc->handles[plane], &draft.specs[plane],
                            &draft.allocations[plane]);
    if (status == GBT_OK)
        status = gbti_replica_on_external_memory(hub, resource, &draft);
    for (uint32_t plane = 0; plane < draft.plane_count; plane++)
        if (draft.allocations[plane].external)
            gbti_external_memory_drop(hub, draft.allocations[plane].external);
    return status;
}

/* The comparison also catches fields that should be 0, and a pitch that this driver would not give. */
static gbt_status expect_same_description(const gbti_resource *resource, const gbt_shared_resource *given) {
    gbt_shared_resource own = {0};
    if (is_self_describing(given)) /* The object has vouched for the earlier fields, and the rest are 0. */
        memcpy(&own, given, offsetof(gbt_shared_resource, reserved));
    else
        describe(resource, &own);
    memcpy(own.driver_uuid, given->driver_uuid, sizeof own.driver_uuid); /* CUDA knows no driver UUID. */
    for (size_t at = 0; at < sizeof own; at++)
        if (((const uint8_t *)&own)[at] != ((const uint8_t *)given)[at])
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "the description is damaged: byte %zu does not agree with the rest", at);
    return GBT_OK;
}

static gbt_status import_resource(gbt_hub *hub, const gbt_resource_import_desc *desc,
                                  const gbti_resource *draft, gbt_resource *out) {
    gbti_resource *resource = malloc(sizeof *resource);
    if (!resource)
        return GBTI_NO_MEMORY();
    *resource = *draft;
    resource->is_external = true;
    gbt_status status = import_memory(hub, desc, resource);
    if (status == GBT_OK)
        status = expect_same_description(resource, desc->description);
    gbti_mutex_lock(&hub->lock);
    if (status == GBT_OK)
        status = gbti_plan_expect_all_locked(hub, resource, resource->replicas);
    if (status == GBT_OK)
        status = gbti_table_reserve_locked(hub);
    if (status == GBT_OK)
        *out = gbti_table_enter_locked(hub, resource);
    gbti_mutex_unlock(&hub->lock);
    if (status != GBT_OK)
        gbti_resource_abort(hub, resource);
    return status;
}

gbt_status gbt_resource_import(gbt_hub *hub, const gbt_resource_import_desc *desc, gbt_resource *resource) {
    GBTI_REQUIRE(resource);
    *resource = 0;
    GBTI_REQUIRE_HUB(hub);
    GBTI_REQUIRE(desc);
    gbt_resource_import_desc given;
    GBTI_TRY(gbti_desc_read(&given, sizeof given, desc, "gbt_resource_import_desc"));
    GBTI_TRY(gbti_check_flags(given.reserved, 0, "gbt_resource_import_desc.reserved"));
    GBTI_REQUIRE(given.description);
    GBTI_REQUIRE(given.handles);
    /* The original may lie in memory that the peer can write. */
    const gbt_shared_resource description = *given.description;
    given.description = &description;
    gbti_resource draft;
    GBTI_TRY(draft_from(hub, &given, &draft));
    gbti_mutex_lock(&hub->structure_lock);
    gbt_status status = import_resource(hub, &given, &draft, resource);
    gbti_mutex_unlock(&hub->structure_lock);
    gbti_collect_retired(hub, GBTI_COLLECT_IN_CALL);
    return gbti_blame(status, &draft, NULL);
}
