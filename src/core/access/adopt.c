/* This file makes resources of the caller's own objects. */
#include "core/access/adopt.h"

#include <stdlib.h>
#include <string.h>

#include "core/access/access.h"
#include "core/memory/collect.h"
#include "core/memory/create.h"
#include "core/memory/planner.h"
#include "core/memory/replica.h"
#include "core/memory/retire.h"
#include "core/memory/view.h"
#include "core/state/adoption.h"
#include "core/state/context.h"
#include "core/state/external_memory.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"
#include "core/sync/handoff.h"
#include "core/sync/queue.h"

enum {
    MOST_PADDING = 256 /* Drivers may need this padding, so no other object is expected in it. */
};

/* If another object in the same external memory is adopted, this function adds a reference to that memory. */
static gbt_status find_known_external_memory_locked(const gbt_port *port, const gbti_foreign *foreign,
                                                    gbti_external_memory **out) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    gbti_map_entry *entry = NULL;
    do
        entry = gbti_map_find(&port->hub->external_memories, foreign->allocation_name, entry);
    while (entry && GBTI_OWNER(entry, gbti_external_memory, by_name)->owner != port->context);
    gbti_external_memory *external = *out = entry ? GBTI_OWNER(entry, gbti_external_memory, by_name) : NULL;
    if (external && (external->size != foreign->allocation.size || foreign->allocation.dedicated))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "its memory is adopted already, as a block of %llu bytes",
                         (unsigned long long)external->size);
    if (external)
        external->references++;
    return GBT_OK;
}

/* This function gives the caller a reference to the object's external memory. */
static gbt_status find_external_memory(const gbt_port *port, const gbti_foreign *foreign,
                                       gbti_external_memory **external) {
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = find_known_external_memory_locked(port, foreign, external);
    gbti_mutex_unlock(&port->hub->lock);
    if (status != GBT_OK || *external)
        return status;
    gbti_os_handle handle;
    GBTI_TRY(port->context->backend->adoption->export_foreign(port->context, foreign, &handle));
    GBTI_TRY(gbti_external_memory_create(handle, external));
    (*external)->owner = port->context;
    (*external)->name = foreign->allocation_name;
    (*external)->size = foreign->allocation.size;
    return GBT_OK;
}

/* gbti_view_describe must have been called on the view already. */
static void give_adoption_locked(gbti_view *view, gbti_adoption *adoption) {
    GBTI_ASSERT_HELD(&adoption->context->hub->lock);
    view->adoption = adoption->resource->adoption = adoption;
}

/* This function gives the resource a replica whose origin is `view`, the caller's object. */
static gbt_status use_as_origin(gbt_hub *hub, gbti_adoption *adoption, const gbti_replica *draft,
                                gbti_view *view) {
    GBTI_TRY(gbti_utility_queue_open(draft->allocator));
    gbti_replica *replica = malloc(sizeof *replica);
    if (!replica)
        return GBTI_NO_MEMORY();
    *replica = *draft;
    replica->origin = view;
    gbti_view_describe(view, draft->allocator, replica, 0, GBT_MEMORY_SHARED);
    gbti_mutex_lock(&hub->lock);
    give_adoption_locked(view, adoption);
    gbti_replica_link_locked(hub, adoption->resource, replica);
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

static gbt_status share_in_place(gbt_port *port, gbti_adoption *adoption, const gbti_foreign *foreign,
                                 gbti_replica *draft, gbti_view *view) {
    gbti_resource *resource = adoption->resource;
    gbt_hub *hub = port->hub;
    if (draft->allocator == port->context)
        return use_as_origin(hub, adoption, draft, view);
    GBTI_TRY(find_external_memory(port, foreign, &draft->allocations->external));
    gbt_status status = gbti_replica_on_external_memory(hub, resource, draft);
    gbti_external_memory_drop(hub, draft->allocations->external);
    GBTI_TRY(status);
    gbti_view_describe(view, port->context, resource->replicas, 0, GBT_MEMORY_SHARED);
    view->used = true;
    gbti_mutex_lock(&hub->lock);
    give_adoption_locked(view, adoption);
    gbti_view_link_locked(hub, resource, view);
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

static gbt_status share_by_twin(gbt_port *port, gbti_adoption *adoption, uint64_t slots, gbti_view *view) {
    gbti_resource *resource = adoption->resource;
    gbt_hub *hub = port->hub;
    gbti_context *context = port->context;
    GBTI_TRY(gbti_replica_create(hub, resource, slots));
    gbti_replica *replica = resource->replicas;
    gbti_view *twin;
    gbti_reach reach;
    gbti_mutex_lock(&hub->lock);
    gbt_status status = GBT_OK;
    if (replica->allocator == context) /* The twin is a second view of the context's own allocation. */
        reach = (gbti_reach){.handle_kind = replica->exports, .route = GBT_MEMORY_SHARED};
    else
        status = gbti_plan_reach_replica_locked(context, replica, &reach);
    if (status == GBT_OK)
        status = reach.handle_kind
                     ? gbti_view_import_locked(context, replica, reach.handle_kind, reach.route, &twin)
                     : GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "no shareable copy of it can be made on %s",
                                 context->device.name);
    if (status == GBT_OK) {
        gbti_view_describe(view, context, replica, 0, GBT_MEMORY_DEVICE_COPY);
        view->is_widened = adoption->is_widened;
        view->spec = &resource->spec;
        view->twin = twin;
        give_adoption_locked(view, adoption);
        gbti_view_link_locked(hub, resource, view);
    }
    gbti_mutex_unlock(&hub->lock);
    return status;
}

static gbt_status plan_adoption_locked(gbt_port *port, const gbti_resource *resource,
                                       const gbti_foreign *foreign, const gbti_adoption *adoption,
                                       const gbti_replica *draft, uint64_t *by_twin) {
    const char *copy_reason = foreign->allocation.copy_reason;
    gbt_status reached = gbti_plan_expect_all_locked(port->hub, resource, draft);
    if (!(resource->spec.flags & GBT_RESOURCE_ALLOW_COPY) || reached == GBT_ERROR_OUT_OF_MEMORY)
        return reached;
    gbti_saved_error refusal;
    gbti_error_save(&refusal);
    if (!(foreign->exports & GBTI_HANDLE_OPAQUE) && (!foreign->exports || reached != GBT_OK))
        GBTI_TRY(gbti_plan_twin_locked(port, resource, foreign->exports, by_twin));
    gbti_error_restore(&refusal);
    if (foreign->is_widened && !*by_twin)
        *by_twin = gbti_resource_ports_locked(port->hub, resource);
    if (!copy_reason && foreign->is_widened)
        return GBT_OK;
    if (!copy_reason)
        return gbti_plan_expect_copies_locked(port->hub, resource, draft,
                                              gbti_resource_ports_locked(port->hub, resource));
    if (!*by_twin && reached == GBT_OK)
        return GBT_OK;
    if (*by_twin)
        (void)GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "%s", adoption->reason);
    gbti_error_append("; and it cannot be copied, as %s", copy_reason);
    return gbt_last_error()->status;
}

/* This function fills `draft` if the object is shared in place. Otherwise *by_twin gets the twin's ports. */
static gbt_status choose(gbt_port *port, const gbti_resource *resource, const gbti_foreign *foreign,
                         const gbti_adoption *adoption, gbti_replica *draft, uint64_t *by_twin) {
    gbti_context *context = port->context, *private_device = context->private_device;
    bool may_copy = resource->spec.flags & GBT_RESOURCE_ALLOW_COPY;
    bool importable = foreign->exports & GBTI_HANDLE_OPAQUE;
    if (!private_device && (importable || !context->caps.allocates))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "adopting it needs a private %s device: %s",
                         gbti_private_api_of(port->hub)->title, context->private_device_reason);
    gbti_replica_draft(draft, importable ? private_device : context, &resource->spec);
    draft->owner = context;
    draft->exports = foreign->exports | (importable ? draft->exports & GBTI_HANDLE_CPU_MEMORY : 0);
    draft->export_reason = importable ? NULL : adoption->reason;
    draft->allocations[0] = foreign->allocation;
    draft->allocations->keys = adoption->keys;
    draft->allocations->exposes_others =
        importable && !foreign->allocation.dedicated &&
        (foreign->allocation.offset || foreign->allocation.size > foreign->footprint + MOST_PADDING);
    if (!foreign->exports && !may_copy)
        return GBTI_FAIL(foreign->is_widened ? GBT_ERROR_INCOMPATIBLE_FORMAT : GBT_ERROR_UNSUPPORTED,
                         "%s; or accept a copy with GBT_RESOURCE_ALLOW_COPY", adoption->reason);

    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = plan_adoption_locked(port, resource, foreign, adoption, draft, by_twin);
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

/* Adoption counts as a write. The port has the object already, so it acquires only if there is a twin. */
static gbt_status publish(gbt_port *port, gbti_resource *resource, gbti_view *view, uint32_t state) {
    gbti_claim claim = {.resource = resource,
                        .replica = view->replica,
                        .view = view,
                        .access = GBT_DISCARD,
                        .entry_state = view->adoption->home_state,
                        .exclusive = true,
                        .first_use = true};
    if (view->twin)
        GBTI_TRY(gbti_handoff_take(port, &claim));
    claim.exit_state = state;
    GBTI_TRY(gbti_handoff_give(port, &claim));
    view->used = true;
    gbti_mutex_lock(&port->hub->lock);
    view->replica->version = view->twin_version = ++resource->version;
    view->adoption->is_away = view->adoption->goes_back;
    gbti_mutex_unlock(&port->hub->lock);
    return GBT_OK;
}

/* The view takes over the adoption. If no view can be linked to the resource, the adoption is ended. */
static gbt_status build(gbt_port *port, gbti_resource *resource, const gbti_foreign *foreign,
                        gbti_adoption *adoption) {
    const gbti_backend *backend = port->context->backend;
    gbti_replica draft;
    gbti_view *view = NULL;
    uint64_t by_twin = 0;
    gbt_status status = choose(port, resource, foreign, adoption, &draft, &by_twin);
    if (status == GBT_OK)
        status = backend->adoption->wrap_foreign(port->context, &resource->spec, foreign, &view);
    adoption->goes_back = foreign->goes_back && !by_twin;
    adoption->one_way_reason = by_twin ? foreign->one_way_reason : NULL;
    if (status == GBT_OK)
        status = by_twin ? share_by_twin(port, adoption, by_twin, view)
                         : share_in_place(port, adoption, foreign, &draft, view);
    if (status != GBT_OK) {
        if (view)
            backend->memory->view_destroy(view);
        gbti_adoption_end(adoption);
        return status;
    }
    return publish(port, resource, view, foreign->state);
}

static gbt_status adopt_anew(gbt_port *port, const gbti_resource *draft, const gbt_adopt_desc *desc,
                             const gbti_foreign *foreign, gbt_resource *out) {
    gbt_hub *hub = port->hub;
    gbti_resource *resource = malloc(sizeof *resource);
    gbti_adoption *adoption = malloc(sizeof *adoption);
    gbti_callback *callback = NULL;
    if (adoption)
        *adoption = (gbti_adoption){.resource = resource,
                                    .context = port->context,
                                    .object = foreign->object,
                                    .object_type = foreign->object_type,
                                    .home_state = foreign->home_state,
                                    .is_widened = foreign->is_widened,
                                    .keys = {desc->acquire_key, desc->release_key},
                                    .is_aliased = desc->flags & GBT_ADOPT_ALIASED,
                                    .may_export_block = desc->flags & GBT_ADOPT_EXPORT_WHOLE_BLOCK};
    gbti_mutex_lock(&hub->lock);
    bool has_memory =
        resource && adoption && gbti_adoption_add_callback_locked(adoption, desc, &callback) == GBT_OK;
    gbti_mutex_unlock(&hub->lock);
    if (!has_memory) {
        free(resource);
        free(adoption);
        return GBTI_NO_MEMORY();
    }
    *resource = *draft;
    memcpy(adoption->reason, foreign->reason, sizeof adoption->reason);
    gbt_status status = build(port, resource, foreign, adoption);
    if (status != GBT_OK) {
        gbti_resource_abort(hub, resource);
        return status;
    }
    gbti_mutex_lock(&hub->lock);
    gbti_adoption_enter_locked(adoption);
    gbti_callback_confirm_locked(callback);
    hub->counters.bytes_copied += gbti_view_find(resource, port->context)->twin ? resource->spec.size : 0;
    *out = gbti_table_enter_locked(hub, resource);
    gbti_mutex_unlock(&hub->lock);
    return GBT_OK;
}

/* A resource that was destroyed, but that the GPU still has, comes back under a new handle. */
static gbt_status revive_locked(gbt_hub *hub, gbti_resource *resource, const gbti_resource *draft) {

    if (!gbti_spec_equal(&resource->spec, &draft->spec))
        return GBTI_FAIL(GBT_ERROR_BUSY, "its adoption as '%s', with another usage or flags, has yet to end",
                         resource->label);
    if (!(draft->spec.flags & GBT_RESOURCE_ALLOW_COPY))
        GBTI_TRY(gbti_plan_expect_all_locked(hub, draft, resource->replicas));
    gbti_unretire_locked(hub, resource);
    gbti_resource_renew_locked(resource, draft);
    gbti_table_enter_locked(hub, resource);
    return GBT_OK;
}

/* The call drops hub.lock temporarily. */
static gbt_status adopt_again_locked(gbt_port *port, gbti_adoption *known, const gbti_resource *draft,
                                     const gbt_adopt_desc *desc, gbt_resource *out) {
    gbt_hub *hub = port->hub;
    gbti_resource *resource = known->resource;
    if (!gbti_spec_same_contents(&resource->spec, &draft->spec))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the object is still adopted as '%s', with another size or format", resource->label);
    if (known->keys.acquire != desc->acquire_key || known->keys.release != desc->release_key)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the object is still adopted as '%s', with other keys",
                         resource->label);
    bool is_revived = !resource->references;
    if (is_revived)
        GBTI_TRY(revive_locked(hub, resource, draft));
    if (is_revived)
        known->may_export_block = desc->flags & GBT_ADOPT_EXPORT_WHOLE_BLOCK;
    known->is_aliased |= (desc->flags & GBT_ADOPT_ALIASED) != 0;
    resource->references += !is_revived;
    resource->listed_ports |= GBTI_PORT_BIT(port);
    gbt_resource handle = resource->handle;
    gbt_status status = GBT_OK;
    if (is_revived) { /* The object's contents count, and not those of a twin or a copy. */
        bool is_back = known->goes_back && !known->is_away;
        gbti_view *view = gbti_view_find(resource, port->context);
        gbti_mutex_unlock(&hub->lock);
        status = is_back ? publish(port, resource, view, known->home_state)
                         : gbti_access_acquire(port, &handle, 1, GBT_DISCARD);
        if (status == GBT_OK && !is_back)
            status = gbti_access_return(port, &handle, 1, GBT_OK);
        gbti_mutex_lock(&hub->lock);
    }
    gbti_callback *callback;
    if (status == GBT_OK)
        status = gbti_adoption_add_callback_locked(known, desc, &callback);
    if (status != GBT_OK) {
        gbti_resource_unref_locked(hub, resource);
        return status;
    }
    gbti_callback_confirm_locked(callback);
    *out = handle;
    return GBT_OK;
}

static gbt_status make_draft(gbt_port *port, const gbt_adopt_desc *desc, const gbti_foreign *foreign,
                             gbti_resource *draft) {
    if (desc->usage & GBT_USAGE_HOST_VISIBLE || desc->flags & GBT_RESOURCE_LINEAR)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "adopting an object cannot make it host-visible or linear");
    GBTI_TRY(gbti_check_flags(desc->reserved | desc->reserved_2, 0, "gbt_adopt_desc.reserved"));
    if ((desc->acquire_key || desc->release_key) && !foreign->has_keyed_mutex)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                         "the descriptor has keys, and the object has no keyed mutex");
    if (desc->format && desc->format != foreign->texture.format)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the object is %s, and cannot be taken for %s",
                         foreign->size ? "a buffer" : gbt_format_name(foreign->texture.format),
                         gbt_format_name(desc->format));
    uint32_t flags = desc->flags & ~(uint32_t)(GBT_ADOPT_EXPORT_WHOLE_BLOCK | GBT_ADOPT_ALIASED);
    gbt_shape own = foreign->texture.shape, shape = desc->shape ? desc->shape : own;
    if (shape != own && !(foreign->takes_shape && gbti_shape_of_layer(shape) == gbti_shape_of_layer(own) &&
                          (!gbti_shape_is_cube(shape) || gbti_shape_is_cube(own))))
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the object cannot be taken for a %s texture",
                         gbt_shape_name(shape));
    if (foreign->size) {
        GBTI_TRY(gbti_draft_buffer(port->hub,
                                   GBT_DESC(gbt_buffer_desc, desc->stride, foreign->size, desc->usage, flags,
                                            desc->label, desc->ports, desc->port_count, desc->later_apis),
                                   draft));
        draft->spec.padded_size = draft->spec.size;
    } else {
        gbt_texture_desc texture = foreign->texture;
        texture.struct_size = sizeof texture;
        texture.shape = shape;
        texture.usage = desc->usage ? desc->usage | texture.usage : 0;
        texture.flags |= flags;
        texture.label = desc->label;
        texture.ports = desc->ports;
        texture.port_count = desc->port_count;
        texture.later_apis = desc->later_apis;
        GBTI_TRY(gbti_draft_texture(port->hub, &texture, draft));
    }
    draft->listed_ports |= GBTI_PORT_BIT(port);
    return GBT_OK;
}

gbt_status gbti_adopt_begin(gbt_port *port, gbt_api api, gbt_resource *resource) {
    if (!resource)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the place for the adopted resource is NULL");
    *resource = 0;
    GBTI_TRY(gbti_port_expect(port, api));
    return gbti_port_check(port);
}

/* If the library's own view were adopted, nothing would order the two resources, or keep the first resource's
 * memory alive for the second. */
static gbt_status refuse_own_view_locked(const gbt_port *port, const gbti_foreign *foreign) {
    GBTI_ASSERT_HELD(&port->hub->lock);
    for (gbti_map_entry *entry = NULL;
         (entry = gbti_map_find(&port->hub->own_views, foreign->object, entry));) {
        const gbti_view *view = GBTI_OWNER(entry, gbti_view, by_object);
        if (view->context == port->context && !view->resource->spec.format != !foreign->size)
            return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT,
                             "it is the library's own view of '%s'; use that resource",
                             view->resource->label);
    }
    return GBT_OK;
}

/* *known gets the object's existing adoption, or NULL if the object needs a new adoption. The call may drop
 * hub.lock temporarily. */
static gbt_status find_earlier_locked(const gbt_port *port, const gbti_foreign *foreign,
                                      gbti_adoption **known) {
    for (uint64_t start = gbti_now_ns();
         (*known = gbti_adoption_find_locked(port, foreign)) && (*known)->is_returning;) {
        gbti_mutex_unlock(&port->hub->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&port->hub->lock);
    }
    const gbti_resource *resource = *known ? (*known)->resource : NULL;
    if (!resource)
        return refuse_own_view_locked(port, foreign);
    if (!resource->references && resource->holders)
        return GBTI_FAIL(GBT_ERROR_BUSY, "it was destroyed while port '%s' holds it; release it first",
                         port->hub->ports[gbti_lowest_bit(resource->holders)]->label);
    if (!resource->references && foreign->may_change_storage) {
        gbti_map_remove(&port->hub->adoptions, &(*known)->by_object);
        *known = NULL;
    }
    return GBT_OK;
}

static gbt_status try_adopt(gbt_port *port, const gbti_resource *draft, const gbt_adopt_desc *desc,
                            const gbti_foreign *foreign, gbt_resource *resource) {
    gbt_hub *hub = port->hub;
    gbti_adoption *known = NULL;
    gbti_mutex_lock(&hub->structure_lock);
    gbti_mutex_lock(&hub->lock);
    gbt_status status = gbti_table_reserve_locked(hub);
    if (status == GBT_OK)
        status = find_earlier_locked(port, foreign, &known);
    if (status == GBT_OK && known)
        status = adopt_again_locked(port, known, draft, desc, resource);
    gbti_mutex_unlock(&hub->lock);
    if (status == GBT_OK && !known)
        status = adopt_anew(port, draft, desc, foreign, resource);
    gbti_mutex_unlock(&hub->structure_lock);
    return status;
}

gbt_status gbti_adopt_read_desc(const gbt_adopt_desc *desc, gbt_adopt_desc *copy) {
    return gbti_desc_read_grown(copy, sizeof *copy, offsetof(gbt_adopt_desc, acquire_key), desc,
                                "gbt_adopt_desc");
}

gbt_status gbti_adopt(gbt_port *port, const gbt_adopt_desc *desc, const gbti_foreign *foreign,
                      gbt_resource *resource) {
    gbt_adopt_desc given;
    gbti_resource draft;
    GBTI_TRY(gbti_adopt_read_desc(desc, &given));
    GBTI_TRY(make_draft(port, &given, foreign, &draft));
    gbt_status status = try_adopt(port, &draft, &given, foreign, resource);
    if (status != GBT_OK)
        gbti_collect_retired(port->hub, GBTI_COLLECT_IN_CALL);
    return gbti_blame(status, &draft, port);
}
