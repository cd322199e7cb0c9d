/* This file has the checks behind every API's accessors. */
#include "core/access/accessor.h"

#include "core/memory/replica.h"
#include "core/state/objects.h"
#include "core/state/port.h"
#include "core/state/resource.h"

static gbt_status check_kind(const gbti_spec *spec, gbti_asked_kind kind) {
    bool is_buffer = spec->kind == GBT_KIND_BUFFER;
    if (kind == GBTI_ASK_POINTER && !is_buffer && !gbti_spec_is_linear(spec))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "it is tiled, and a pointer is a buffer's or a GBT_RESOURCE_LINEAR texture's");
    if (kind != GBTI_ASK_POINTER && is_buffer != (kind == GBTI_ASK_BUFFER))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the view asked for is a %s's",
                         is_buffer ? "texture" : "buffer");
    if (kind == GBTI_ASK_TILED && gbti_spec_is_linear(spec))
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "it is linear, so it has a pointer in place of that view");
    return GBT_OK;
}

static gbt_status check_part(const gbti_spec *spec, const gbti_part *part) {
    uint32_t planes = gbti_spec_plane_count(spec);
    if (!part && planes > 1)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "%s has %u planes, each with its own view; ask for a part", spec->format->name,
                         planes);
    if (part && spec->kind == GBT_KIND_BUFFER)
        return part->plane ? GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "a buffer has no planes") : GBT_OK;
    if (part && (part->plane >= planes || part->level >= spec->levels ||
                 (part->layer >= spec->layers && part->layer != GBT_ALL_LAYERS)))
        return GBTI_FAIL(
            GBT_ERROR_BAD_ARGUMENT,
            "plane %u, level %u, layer %u is not within its planes (%u), levels (%u) and layers (%u)",
            part->plane, part->level, part->layer == GBT_ALL_LAYERS ? 0 : part->layer, planes, spec->levels,
            spec->layers);
    return GBT_OK;
}

static gbt_status check(const gbt_port *port, const gbti_resource *resource, const gbti_view *view,
                        const gbti_asked *asked) {
    GBTI_TRY(check_kind(view->spec, asked->kind));
    GBTI_TRY(check_part(&resource->spec, asked->part));
    if (asked->usage & ~resource->spec.usage)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT, "the view asked for needs GBT_USAGE_%s at creation",
                         asked->usage == GBT_USAGE_STORAGE   ? "STORAGE"
                         : asked->usage == GBT_USAGE_SAMPLED ? "SAMPLED"
                                                             : "HOST_VISIBLE");
    bool only_while_held = view->route == GBT_MEMORY_REGISTERED || port->context->caps.is_host;
    if (only_while_held && !asked->at_any_time && !(resource->holders & GBTI_PORT_BIT(port)))
        return GBTI_FAIL(GBT_ERROR_NOT_ACQUIRED, "this view exists only while the port holds the resource");
    return GBT_OK;
}

gbt_status gbti_view_read(gbt_port *port, gbt_resource resource, const gbti_asked *asked,
                          gbti_view_reader *read, void *out) {
    GBTI_TRY(gbti_port_expect(port, asked->api));
    gbti_resource *found;
    gbti_view *view;
    gbti_mutex_lock(&port->hub->lock);
    gbt_status status = gbti_view_get_locked(port, resource, GBTI_FOR_MEMORY, &found, &view);
    if (status == GBT_OK) {
        status = check(port, found, view, asked);
        if (status == GBT_OK)
            status = read(asked->part && view->replica ? gbti_view_plane(view, asked->part->plane) : view,
                          asked->part, out);
        gbti_blame(status, found, port);
    }
    gbti_mutex_unlock(&port->hub->lock);
    return status;
}

static gbt_status read_row_pitch(gbti_view *view, const gbti_part *part, void *out) {
    (void)part;
    if (!gbti_spec_is_linear(view->spec) || !view->replica || view->twin)
        return GBTI_FAIL(GBT_ERROR_INCOMPATIBLE_FORMAT,
                         "only a GBT_RESOURCE_LINEAR texture has a pitch, on a port that shares its memory");
    *(uint64_t *)out = view->allocation->row_pitch;
    return GBT_OK;
}

uint64_t gbt_texture_row_pitch(gbt_port *port, gbt_resource texture, uint32_t plane) {
    uint64_t pitch = 0;
    if (!port) {
        (void)GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "gbt_texture_row_pitch: port is NULL");
        return 0;
    }
    gbti_asked asked = {.api = port->context->backend->api,
                        .kind = GBTI_ASK_TEXTURE,
                        .part = &(gbti_part){.plane = plane},
                        .at_any_time = true};
    gbti_view_read(port, texture, &asked, read_row_pitch, &pitch);
    return pitch;
}
